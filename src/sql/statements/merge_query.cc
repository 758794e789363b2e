#include "sql/statements/merge_query.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/type.h>

#include "common/text.h"
#include "core/schema/columns.h"
#include "sql/parser/quoting.h"
#include "sql/parser/types.h"
#include "sql/statements/assignment.h"
#include "sql/statements/merge_condition.h"

namespace parka {
namespace {

using When = MergeClause::When;

constexpr const char* kSourceTable = "merge source";
constexpr const char* kSourceRow = "merge row";

class Builder {
 public:
  Builder(const Merge& statement, const Table& table, const Options& options,
          const Context& context)
      : statement_(statement),
        context_(context),
        config_(table.config()),
        snapshot_(table.snapshot()),
        columns_(*snapshot_.schema->data),
        queries_(context.queries()),
        later_row_wins_(options.Text(Option::kMergeMode) == "COMMIT_TIME_ORDERING"),
        has_global_index_(Index::For(snapshot_, table.WriterOptions(options)).is_global) {
    queries_.Begin(&table);
    source_ =
        queries_.Compile(ComposedSql(statement.with, "SELECT * FROM", statement.source).tokens(),
                         {}, /*describes=*/true);
    target_ =
        absl::StrCat("hudi_scan(", QuoteText(table.path()), ") AS ", QuoteName(statement.alias));
    for (const MergeClause& clause : statement.clauses) values_.push_back(ValuesOf(clause));
  }

  std::string Build() const {
    std::vector<std::string> parts;
    for (const When when : {When::kMatched, When::kNotMatched, When::kNotMatchedBySource}) {
      if (std::ranges::count(statement_.clauses, when, &MergeClause::when) > 0)
        parts.push_back(Part(when));
    }
    if (context_.dialect == Dialect::kSpark)
      std::ranges::move(Disagreements(), std::back_inserter(parts));
    return absl::StrCat("WITH ", QuoteName(kSourceTable),
                        " AS MATERIALIZED (SELECT *, row_number() OVER () AS ",
                        QuoteName(kSourceRow), " FROM (", source_.sql, ")) ",
                        JoinList(parts, " UNION ALL BY NAME "));
  }

 private:
  static ComposedSql Field(const std::string& alias, const std::string& field) {
    return ComposedSql(absl::StrCat(QuoteName(alias), ".", QuoteField(field)));
  }

  bool SourceHas(const std::string& field) const {
    return std::ranges::any_of(source_.columns, [&](const sql::Field& column) {
      return absl::EqualsIgnoreCase(column.name, field.substr(0, field.find('.')));
    });
  }

  // By the table's column.
  std::map<int, ComposedSql> ValuesOf(const MergeClause& clause) const {
    Assignments named = clause.assignments;
    if (!named.empty() && named[0].path.empty()) {
      const std::vector<std::string> in_order = context_.catalog.GetByNameOrPath(statement_.table)
                                                    .InOrder(columns_, config_.partition_fields)
                                                    ->field_names();
      if (named.size() != in_order.size()) {
        Fail(ErrorKind::kInvalidInput, "the INSERT has ", named.size(),
             " values, but these are needed: ", JoinList(in_order, ", "));
      }
      for (size_t i = 0; i < named.size(); ++i) named[i].path = {in_order[i]};
    }
    std::map<int, ComposedSql> values =
        AssignedValues(named, columns_, statement_.alias, context_.dialect);
    for (int i = 0; i < columns_.num_fields(); ++i) {
      const std::string& name = columns_.field(i)->name();
      if (clause.assigns_all && !SourceHas(name))
        Fail(ErrorKind::kInvalidInput, "* needs the column ", name,
             ", which the source lacks. Add it there, or name the columns to set");
      // A delete's ordering values are compared with the stored row's, as an update's are.
      const bool orders_delete =
          clause.deletes && clause.when == When::kMatched && SourceHas(name) &&
          std::ranges::any_of(snapshot_.rule->ordering_fields, [&](const std::string& field) {
            return RootColumnOf(columns_, field) == i;
          });
      if (clause.assigns_all || orders_delete) values[i] = Field(statement_.source_alias, name);
    }
    return values;
  }

  // A source row's ordering values: its columns of those names, or else what an update sets them
  // to. Empty if it has none.
  std::vector<ComposedSql> SourceOrdering(bool may_be_assigned) const {
    std::vector<ComposedSql> ordering;
    for (const std::string& field : config_.ordering_fields) {
      ComposedSql value = SourceHas(field) ? Field(statement_.source_alias, field) : ComposedSql();
      const int column = FindField(columns_.fields(), field);
      for (size_t i = 0; may_be_assigned && value.empty() && i < values_.size(); ++i) {
        if (statement_.clauses[i].when == When::kMatched && values_[i].contains(column))
          value = values_[i].at(column);
      }
      if (value.empty()) return {};
      ordering.push_back(value);
    }
    return ordering;
  }

  // Whether the source's columns of the key's and partition's names are what every insert writes.
  bool InsertsSourceKeys(const std::vector<std::string>& fields) const {
    const auto keeps = [&](const MergeClause& clause, const std::string& field) {
      return clause.when != When::kNotMatched || clause.assigns_all ||
             std::ranges::any_of(clause.assignments, [&](const auto& assignment) {
               const Tokens value = assignment.value;
               return absl::EqualsIgnoreCase(JoinList(assignment.path, "."), field) &&
                      value.back().is_name() && absl::EqualsIgnoreCase(value.back().value, field) &&
                      (value.size() == 1 || (value.size() == 3 && value[1].Is(".")));
             });
    };
    return !config_.key_fields.empty() &&
           std::ranges::all_of(fields, [&](const std::string& field) {
             return SourceHas(field) &&
                    std::ranges::all_of(statement_.clauses, [&](const MergeClause& clause) {
                      return keeps(clause, field);
                    });
           });
  }

  // The expressions that identify the target row of a source row. Empty if the writer is to choose.
  std::vector<ComposedSql> Identity(When when) const {
    std::vector<std::string> fields = config_.key_fields;
    fields.insert(fields.end(), config_.partition_fields.begin(), config_.partition_fields.end());
    if (when == When::kNotMatchedBySource ||
        (when == When::kNotMatched &&
         (SourceOrdering(false).empty() || !InsertsSourceKeys(fields))))
      return {};
    if (when == When::kMatched && config_.has_meta_columns)
      fields = {kRecordKeyColumn, kPartitionColumn};
    std::vector<ComposedSql> values;
    for (const std::string& field : fields)
      values.push_back(
          Field(when == When::kMatched ? statement_.alias : statement_.source_alias, field));
    return values;
  }

  // `types` gets the column's type for the name of each assigned value.
  std::vector<ComposedSql> Selected(When when, std::map<std::string, TypePtr>& types) const {
    ComposedSql choice("CASE");
    bool has_subquery = false;
    for (size_t i = 0; i < values_.size(); ++i) {
      const Tokens condition = statement_.clauses[i].condition;
      if (statement_.clauses[i].when != when) continue;
      choice.Add(ComposedSql("WHEN (", condition, condition.empty() ? "true" : "",
                             absl::StrCat(") THEN ", i)));
      has_subquery = has_subquery || std::ranges::any_of(condition, [](const Token& token) {
                       return token.Is("SELECT");
                     });
    }
    choice.Add("END");
    std::vector<ComposedSql> items = {ComposedSql(choice, "AS", QuoteName(MergeColumns::kClause))};
    // DuckDB can't repeat a subquery by its alias.
    if (!has_subquery) choice = ComposedSql(QuoteName(MergeColumns::kClause));
    for (size_t i = 0; i < values_.size(); ++i) {
      for (const auto& [column, value] : values_[i]) {
        if (statement_.clauses[i].when != when) continue;
        const std::string name = MergeColumns::New(i, columns_.field(column)->name());
        items.emplace_back("CASE WHEN", choice, absl::StrCat("= ", i, " THEN ("), value, ") END AS",
                           QuoteName(name));
        types[name] = columns_.field(column)->type();
      }
    }
    if (when != When::kNotMatched) std::ranges::move(StoredValues(), std::back_inserter(items));
    return items;
  }

  std::vector<ComposedSql> StoredValues() const {
    std::vector<ComposedSql> items;
    std::vector<std::string> stored = columns_.field_names();
    if (config_.has_meta_columns) stored.insert(stored.end(), {kRecordKeyColumn, kPartitionColumn});
    for (const std::string& name : stored)
      items.emplace_back(QuoteName(statement_.alias), ".", QuoteName(name), "AS",
                         QuoteName(MergeColumns::Old(name)));
    return items;
  }

  // The join of the source and the table, which is in the user's dialect, as DuckDB's SQL.
  std::string Joined(When when, const ComposedSql& on, const std::vector<ComposedSql>& items,
                     const std::map<std::string, TypePtr>& types) const {
    const std::string source =
        absl::StrCat(QuoteName(kSourceTable), " AS ", QuoteName(statement_.source_alias));
    const std::string tables =
        when == When::kNotMatched
            ? absl::StrCat(source, " ANTI JOIN ", target_)
            : absl::StrCat(target_, when == When::kMatched ? " JOIN " : " ANTI JOIN ", source);
    QueryOptions options{.changed_table = context_.catalog.Qualify(statement_.table),
                         .outer_tables = {{kSourceTable, source_.columns}}};
    options.outer_tables[kSourceTable].push_back({kSourceRow, sql::kLong});
    options.targets = [&](const std::vector<std::string>& names) {
      std::vector<TypePtr> found;
      for (const std::string& name : names)
        found.push_back(types.contains(name) ? types.at(name) : nullptr);
      return found;
    };
    return queries_
        .Compile(ComposedSql(statement_.with, "SELECT", ComposedSql::List(items), "FROM", tables,
                             "ON (", on, ")")
                     .tokens(),
                 options)
        .sql;
  }

  // A query for each of ConditionsOfDisagreement.
  std::vector<std::string> Disagreements() const {
    std::vector<std::string> source_columns;
    for (const sql::Field& column : source_.columns) source_columns.push_back(column.name);
    std::vector<ComposedSql> items = StoredValues();
    items.emplace_back(
        absl::StrCat(MergeColumns::kDisagreement, " AS ", QuoteName(MergeColumns::kClause)));
    std::vector<std::string> parts;
    for (const ComposedSql& on : ConditionsOfDisagreement(
             statement_, columns_, config_.key_fields,
             has_global_index_ ? std::vector<std::string>() : config_.partition_fields,
             source_columns))
      parts.push_back(absl::StrCat("(", Joined(When::kMatched, on, items, {}), ")"));
    return parts;
  }

  // The source row with the greatest ordering value is chosen first, and only then its clause.
  std::string Part(When when) const {
    std::map<std::string, TypePtr> types;
    std::vector<ComposedSql> items = Selected(when, types);
    // Returns their names.
    const auto add = [&](const std::vector<ComposedSql>& values) {
      std::vector<std::string> names;
      for (const ComposedSql& value : values) {
        names.push_back(
            QuoteName(absl::StrCat("merge ", static_cast<int>(when), " ", items.size())));
        items.emplace_back("(", value, ") AS", names.back());
      }
      return names;
    };
    const std::string clause = QuoteName(MergeColumns::kClause);
    const std::string identity = JoinList(add(Identity(when)));
    std::vector<std::string> ordering =
        identity.empty() ? std::vector<std::string>() : add(SourceOrdering(when == When::kMatched));
    std::string match_count = "1";
    std::string filter = absl::StrCat("WHERE ", clause, " IS NOT NULL");
    if (!ordering.empty() || (later_row_wins_ && !identity.empty())) {
      for (size_t i = 0; i < ordering.size(); ++i)
        ordering[i] =
            absl::StrCat("CAST(", ordering[i], " AS ",
                         DuckType(*TypeOfField(columns_, config_.ordering_fields[i])), ")");
      ordering.push_back(add({Field(statement_.source_alias, kSourceRow)})[0]);
      filter = absl::StrCat("QUALIFY row_number() OVER (PARTITION BY ", identity, " ORDER BY ",
                            JoinList(ordering, " DESC NULLS LAST, "), " DESC) = 1 AND ", clause,
                            " IS NOT NULL");
    } else if (!identity.empty()) {
      // Two source rows may delete the same target row: the result is the same, so it is not an
      // ambiguous match.
      const bool only_deletes = std::ranges::all_of(
          statement_.clauses,
          [&](const MergeClause& each) { return each.when != when || each.deletes; });
      if (!only_deletes) match_count = absl::StrCat("count(*) OVER (PARTITION BY ", identity, ")");
      if (only_deletes)
        absl::StrAppend(&filter, " QUALIFY row_number() OVER (PARTITION BY ", identity, ") = 1");
    }
    return absl::StrCat("(SELECT *, ", match_count, "::BIGINT AS ",
                        QuoteName(MergeColumns::kMatchCount), " FROM (",
                        Joined(when, ComposedSql(statement_.on), items, types), ") ", filter, ")");
  }

  const Merge& statement_;
  const Context& context_;
  const TableConfig& config_;
  const Snapshot snapshot_;
  const arrow::Schema& columns_;
  QueryRunner& queries_;
  const bool later_row_wins_;
  const bool has_global_index_;
  sql::AnalyzedQuery source_;
  std::string target_;
  std::vector<std::map<int, ComposedSql>> values_;  // For each clause.
};

}  // namespace

Rows RunMergeQuery(const Merge& statement, const Table& table, const Options& options,
                   const Context& context) {
  const std::string sql = Builder(statement, table, options, context).Build();
  return context.queries().engine().Run(sql);
}

}  // namespace parka
