// SHOW and DESCRIBE.
#include <fnmatch.h>

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/options/secrets.h"
#include "common/text.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/metadata_table/definitions.h"
#include "sql/functions/registry.h"
#include "sql/parser/quoting.h"
#include "sql/statements/partitions.h"
#include "sql/statements/result_table.h"
#include "sql/statements/statements.h"

namespace parka {
namespace {

// Spark's patterns: `*` for any text, and `|` between choices.
bool IsLike(const std::string& name, const std::string& pattern) {
  const std::vector<std::string> choices = absl::StrSplit(pattern, '|');
  return std::ranges::any_of(choices, [&](const std::string& choice) {
    return fnmatch(choice.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  });
}

// In quotes only if it needs them.
std::string Name(const std::string& name) {
  const bool is_plain =
      !name.empty() && !absl::ascii_isdigit(name[0]) && std::ranges::all_of(name, [](char letter) {
        return absl::ascii_isalnum(letter) || letter == '_';
      });
  return is_plain ? name : absl::StrCat("`", absl::StrReplaceAll(name, {{"`", "``"}}), "`");
}

class Describer {
 public:
  Describer(const ShowTable& statement, const Context& context)
      : statement_(statement),
        context_(context),
        name_(context.catalog.Qualify(statement.table)),
        entry_(context.catalog.Get(name_)),
        target_(context.Open(name_)),
        config_(target_.table.config()),
        scan_(target_.table.Read()) {}

  BatchPtr Columns() const {
    ResultTable rows("col_name STRING");
    for (const FieldPtr& column : columns_->fields()) {
      if (entry_.shows_meta_columns || !IsMetaColumn(column->name())) rows.Add({column->name()});
    }
    return rows.Finish();
  }

  BatchPtr Description(bool with_details) const {
    ResultTable rows("col_name STRING, data_type STRING, comment STRING");
    const auto add = [&](const arrow::Field& column) {
      rows.Add({column.name(), TypeName(*column.type()), NullIfEmpty(CommentOf(column))});
    };
    const bool is_sparks = entry_.shows_meta_columns || with_details;
    for (const FieldPtr& column : columns_->fields()) {
      if (is_sparks || !IsMetaColumn(column->name())) add(*column);
    }
    if (!config_.partition_fields.empty() && is_sparks) {
      rows.Add({"# Partition Information", "", ""});
      rows.Add({"# col_name", "data_type", "comment"});
      for (const std::string& field : config_.partition_fields) {
        if (const int column = RootColumnOf(*scan_.schema(), field); column >= 0)
          add(*scan_.schema()->field(column));
      }
    }
    if (!with_details) return rows.Finish();
    rows.Add({"", "", ""});
    rows.Add({"# Detailed Table Information", "", ""});
    for (const auto& [label, value] : Details()) rows.Add({label, value, ""});
    return rows.Finish();
  }

  KeyValues Details() const {
    std::vector<std::string> properties;
    for (const auto& [key, value] : AllProperties())
      properties.push_back(absl::StrCat(key, "=", value));
    KeyValues details = {{"Database", name_.database},
                         {"Table", name_.name},
                         {"Provider", "hudi"},
                         {"Comment", entry_.comment},
                         {"Table Version", absl::StrCat(config_.version)},
                         {"Table Properties", "[" + JoinList(properties, ", ") + "]"},
                         {"Location", entry_.path}};
    std::erase_if(details, [](const auto& detail) { return detail.second.empty(); });
    return details;
  }

  // Spark has no statistics either, unless it was told to gather them.
  BatchPtr OneColumn(bool with_statistics) const {
    if (statement_.column.size() > 1) Refuse("DESCRIBE of a nested field", "Describe its column");
    const int index = FindField(columns_->fields(), statement_.column[0]);
    if (index < 0)
      Fail(ErrorKind::kInvalidInput, "the table has no column ", Quoted(statement_.column[0]), ".",
           Suggestion(statement_.column[0], columns_->field_names()));
    const arrow::Field& column = *columns_->field(index);
    ResultTable rows("info_name STRING, info_value STRING");
    rows.Add({"col_name", statement_.column[0]});
    rows.Add({"data_type", TypeName(*column.type())});
    rows.Add({"comment", NullIfEmpty(CommentOf(column)).value_or("NULL")});
    for (const char* name :
         {"min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "histogram"}) {
      if (with_statistics) rows.Add({name, "NULL"});
    }
    return rows.Finish();
  }

  BatchPtr Properties() const {
    ResultTable rows("key STRING, value STRING");
    const DeclaredProperties all{AllProperties()};
    if (const auto& key = statement_.property) {
      rows.Add({*key, all.Find(*key).value_or(absl::StrCat("Table spark_catalog.", name_.ToString(),
                                                           " does not have property: ", *key))});
    } else {
      for (const auto& [name, value] : all.values) rows.Add({name, value});
    }
    return rows.Finish();
  }

  BatchPtr Partitions() const {
    ResultTable rows("partition STRING");
    for (const std::string& path :
         PartitionChooser(target_.table, target_.options, entry_.added_partitions)
             .Matching(ValuesOf(statement_.partition, context_))) {
      if (!path.empty()) rows.Add({path});
    }
    return rows.Finish();
  }

  BatchPtr Indexes() const {
    ResultTable rows("index_name STRING, index_type STRING, col_name STRING");
    const IndexDefinitions definitions = IndexDefinitions::Load(scan_.snapshot().table());
    for (const std::string& index : config_.indexes) {
      const IndexDefinition definition = definitions.Of(index, config_);
      if (IsIndexOnColumn(index)) {
        rows.Add({index, definition.expression ? definition.expression->type : "secondary_index",
                  JoinList(definition.fields)});
      } else if (index != kFilesIndex) {
        rows.Add({index, index, ""});
      }
    }
    return rows.Finish();
  }

  // In the form that declared it.
  BatchPtr Definition() const {
    const bool is_flink = !entry_.shows_meta_columns;
    const SchemaPtr declared =
        entry_.InOrder(*scan_.snapshot().schema->data, config_.partition_fields);
    std::vector<std::string> columns;
    for (const FieldPtr& column : declared->fields()) {
      columns.push_back(absl::StrCat(
          Name(column->name()), " ", Type(*column->type()), column->nullable() ? "" : " NOT NULL",
          CommentOf(*column).empty() ? "" : " COMMENT " + Text(CommentOf(*column))));
    }
    std::vector<std::string> properties;
    if (is_flink) properties = {"'connector' = 'hudi'", "'path' = " + Text(entry_.path)};
    for (const auto& [key, value] : AllProperties())
      properties.push_back(absl::StrCat(Text(key), " = ", Text(value)));
    std::string text = absl::StrCat("CREATE TABLE ", Name(name_.database), ".", Name(name_.name),
                                    " (\n  ", JoinList(columns, ",\n  "), ")\n");
    if (!is_flink) text += "USING hudi\n";
    if (!entry_.comment.empty()) absl::StrAppend(&text, "COMMENT ", Text(entry_.comment), "\n");
    std::vector<std::string> partitions = config_.partition_fields;
    std::ranges::transform(partitions, partitions.begin(), Name);
    if (!partitions.empty())
      absl::StrAppend(&text, "PARTITIONED BY (", JoinList(partitions, ", "), ")\n");
    absl::StrAppend(
        &text, is_flink ? "WITH" : absl::StrCat("LOCATION ", Text(entry_.path), "\nTBLPROPERTIES"),
        " (\n  ", JoinList(properties, ",\n  "), ")\n");
    ResultTable rows("createtab_stmt STRING");
    rows.Add({text});
    return rows.Finish();
  }

 private:
  std::string Text(const std::string& text) const {
    return absl::StrCat("'",
                        context_.dialect == Dialect::kSpark
                            ? absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}})
                            : absl::StrReplaceAll(text, {{"'", "''"}}),
                        "'");
  }

  static std::string Type(const arrow::DataType& type) {
    return type.num_fields() == 0 ? absl::AsciiStrToUpper(TypeName(type)) : TypeName(type);
  }

  std::string CommentOf(const arrow::Field& column) const {
    return ColumnComment(*scan_.snapshot().schema, column.name());
  }

  std::map<std::string, std::string> AllProperties() const {
    std::map<std::string, std::string> all = AllPropertiesOf(entry_, config_);
    for (auto& [key, value] : all) value = ShownValue(key, value);
    return all;
  }

  const ShowTable& statement_;
  const Context& context_;
  const TableName name_;
  const CatalogEntry entry_;
  const Target target_;
  const TableConfig& config_;
  const Scan scan_;
  const SchemaPtr columns_ = entry_.InOrder(*scan_.schema(), config_.partition_fields);
};

// Tables and views, or views alone.
BatchPtr ListRelations(const ShowNames& statement, const std::string& database,
                       const Context& context) {
  const bool has_tables = statement.kind != ShowNames::Kind::kViews;
  const bool has_details = statement.kind == ShowNames::Kind::kTableDetails;
  ResultTable rows(absl::StrCat("namespace STRING, ", has_tables ? "tableName" : "viewName",
                                " STRING, isTemporary BOOLEAN",
                                has_details ? ", information STRING" : ""));
  const auto add = [&](const std::string& space, const std::string& name, bool is_view) {
    if (!IsLike(name, statement.pattern)) return;
    std::vector<ResultTable::Cell> row = {space, name, space.empty()};
    if (has_details) {
      const ShowTable table{{space, name}, ShowTable::Kind::kDetails};
      std::string text;
      for (const auto& [label, value] : is_view ? KeyValues{{"Table", name}, {"Type", "VIEW"}}
                                                : Describer(table, context).Details())
        absl::StrAppend(&text, label, ": ", value, "\n");
      row.emplace_back(text);
    }
    rows.Add(row);
  };
  const Catalog& catalog = context.catalog.external();
  std::map<std::string, bool> is_view;
  for (const std::string& name : catalog.ListViews(database)) is_view[name] = true;
  if (has_tables) {
    for (const auto& entry : catalog.ListTables(database)) is_view[entry.first] = false;
  }
  for (const auto& [name, it_is] : is_view) add(database, name, it_is);
  for (const std::string& name : context.queries().TemporaryNames()) add("", name, true);
  return rows.Finish();
}

// `stored` is null for a temporary one.
StatementResult DescribeView(const ShowTable& statement, const StoredView* stored,
                             const Context& context) {
  using enum ShowTable::Kind;
  const TableName name = context.catalog.Qualify(statement.table);
  if (stored != nullptr && statement.kind == kDefinition) {
    std::vector<std::string> columns;
    for (const StoredView::Column& column : stored->columns) columns.push_back(Name(column.name));
    ResultTable rows("createtab_stmt STRING");
    rows.Add({absl::StrCat("CREATE VIEW ", Name(name.database), ".", Name(name.name), " (\n  ",
                           JoinList(columns, ",\n  "), ")\nAS ", stored->query, "\n")});
    return {.rows = StatementResult::Of(rows.Finish()).rows, .is_text = true};
  }
  if (!statement.column.empty() ||
      (statement.kind != kDescription && statement.kind != kDetails && statement.kind != kColumns))
    Fail(ErrorKind::kInvalidInput, name.name, " is a view, and this statement needs a table");
  const ComposedSql query("TABLE", stored != nullptr ? QuoteName(name.database) + "." : "",
                          QuoteName(name.name));
  const BatchPtr columns = Execute(DescribeQuery{query.tokens()}, context).rows.batches();
  return StatementResult::Of(statement.kind == kColumns ? Unwrap(columns->SelectColumns({0}))
                                                        : columns);
}

}  // namespace

StatementResult Execute(const ShowNames& statement, const Context& context) {
  using enum ShowNames::Kind;
  if (statement.kind == kFunctions) {
    ResultTable rows("function STRING");
    for (const std::string& name : sql::Registry::Get().Names()) {
      const bool is_offered =
          context.dialect == Dialect::kSpark ||
          (context.dialect == Dialect::kFlink && sql::FindFlinkFunction(name) != nullptr);
      if (is_offered && IsLike(name, statement.pattern)) rows.Add({name});
    }
    return StatementResult::Of(rows.Finish());
  }
  const Catalog& catalog = context.catalog.external();
  if (statement.kind == kDatabases) {
    ResultTable rows("namespace STRING");
    for (const std::string& name : catalog.ListDatabases()) {
      if (IsLike(name, statement.pattern)) rows.Add({name});
    }
    return StatementResult::Of(rows.Finish());
  }
  const std::string& space =
      statement.database.empty() ? context.catalog.current_database() : statement.database;
  if (statement.kind == kDatabase) {
    const Database database = catalog.GetDatabase(space);
    ResultTable rows("info_name STRING, info_value STRING");
    for (const auto& [label, value] : KeyValues{{"Namespace Name", space},
                                                {"Comment", database.comment},
                                                {"Location", database.location}})
      rows.Add({label, value});
    return StatementResult::Of(rows.Finish());
  }
  return StatementResult::Of(ListRelations(statement, space, context));
}

StatementResult Execute(const DescribeQuery& statement, const Context& context) {
  QueryRunner& queries = context.queries();
  queries.Begin(nullptr);
  ResultTable rows("col_name STRING, data_type STRING, comment STRING");
  for (const auto& [name, type] : queries.Compile(statement.query).columns)
    rows.Add({name, type.ToString(), std::optional<std::string>()});
  return StatementResult::Of(rows.Finish());
}

StatementResult Execute(const ShowTable& statement, const Context& context) {
  using enum ShowTable::Kind;
  if (context.is_temporary(statement.table)) return DescribeView(statement, nullptr, context);
  if (const auto view =
          context.catalog.external().FindView(context.catalog.Qualify(statement.table)))
    return DescribeView(statement, &*view, context);
  const Describer describer(statement, context);
  if (!statement.column.empty())
    return StatementResult::Of(describer.OneColumn(statement.kind == kDetails));
  switch (statement.kind) {
    case kDefinition:
      return {.rows = StatementResult::Of(describer.Definition()).rows, .is_text = true};
    case kColumns:
      return StatementResult::Of(describer.Columns());
    case kProperties:
      return StatementResult::Of(describer.Properties());
    case kPartitions:
      return StatementResult::Of(describer.Partitions());
    case kIndexes:
      return StatementResult::Of(describer.Indexes());
    default:
      return StatementResult::Of(describer.Description(statement.kind == kDetails));
  }
}

}  // namespace parka
