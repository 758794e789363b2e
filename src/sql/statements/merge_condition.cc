#include "sql/statements/merge_condition.h"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <arrow/type.h>

#include "common/text.h"
#include "sql/parser/quoting.h"
#include "sql/parser/types.h"

namespace parka {
namespace {

Tokens WithoutOuterBrackets(Tokens tokens) {
  while (!tokens.empty() && tokens[0].Is("(")) {
    TokenCursor cursor(tokens);
    const Tokens inner = cursor.Bracketed();
    if (!cursor.at_end()) break;
    tokens = inner;
  }
  return tokens;
}

void AddConjuncts(Tokens condition, std::vector<Tokens>& conjuncts) {
  const Tokens whole = WithoutOuterBrackets(condition);
  std::vector<Tokens> parts;
  size_t start = 0;
  int brackets = 0;
  int cases = 0;  // Outside brackets.
  bool is_in_between = false;
  for (size_t i = 0; i < whole.size(); ++i) {
    const Token& token = whole[i];
    if (i > 0 && whole[i - 1].Is(".")) continue;
    brackets += int{token.opens()} - int{token.closes()};
    if (brackets == 0) cases += int{token.Is("CASE")} - int{token.Is("END") && cases > 0};
    if (brackets > 0 || cases > 0) continue;
    if (token.Is("OR")) return conjuncts.push_back(whole);
    if (token.Is("BETWEEN")) is_in_between = true;
    if (!token.Is("AND") || std::exchange(is_in_between, false)) continue;
    parts.push_back(whole.subspan(start, i - start));
    start = i + 1;
  }
  if (parts.empty()) return conjuncts.push_back(whole);
  parts.push_back(whole.subspan(start));
  for (const Tokens part : parts) AddConjuncts(part, conjuncts);
}

bool HasName(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::any_of(
      names, [&](const std::string& each) { return absl::EqualsIgnoreCase(each, name); });
}

// A condition that sets a field of the target equal to a value.
struct Equality {
  std::string field;  // Empty for any other condition.
  Tokens value;
};

class Equalities {
 public:
  Equalities(const std::string& alias, const arrow::Schema& columns,
             const std::vector<std::string>& source_columns)
      : alias_(alias), columns_(columns), source_columns_(source_columns) {}

  Equality In(Tokens condition) const {
    TokenCursor cursor(condition);
    const Tokens left = cursor.Until({"=", "<=>", "<", ">", "!", "OR", "NOT"});
    if (!cursor.AcceptAny({"= =", "=", "<=>"})) return {};
    const Tokens right = cursor.Until({"OR"});
    if (!cursor.at_end()) return {};
    const std::string field = TargetFieldIn(left);
    return field.empty() ? Equality{TargetFieldIn(right), left} : Equality{field, right};
  }

 private:
  // The field of the target that these tokens name, or "".
  std::string TargetFieldIn(Tokens side) const {
    std::vector<std::string> path;
    for (TokenCursor cursor(WithoutOuterBrackets(side)); !cursor.at_end();) {
      if ((!path.empty() && !cursor.Accept(".")) || cursor.at_end() || !cursor.rest()[0].is_name())
        return "";
      path.push_back(cursor.Name());
    }
    // The table's name may follow its database's.
    for (auto name = path.begin(); path.end() - name > 1; ++name) {
      if (absl::EqualsIgnoreCase(*name, alias_)) return JoinList({name + 1, path.end()}, ".");
    }
    const bool is_column = path.size() == 1 && FindField(columns_.fields(), path[0]) >= 0;
    return is_column && !HasName(source_columns_, path[0]) ? path[0] : "";
  }

  const std::string& alias_;
  const arrow::Schema& columns_;
  const std::vector<std::string>& source_columns_;
};

}  // namespace

bool IsUpsert(const Merge& statement) {
  return statement.clauses.size() == 2 &&
         std::ranges::all_of(statement.clauses, [](const MergeClause& clause) {
           return clause.assigns_all && clause.condition.empty();
         });
}

std::vector<ComposedSql> ConditionsOfDisagreement(const Merge& statement,
                                                  const arrow::Schema& columns,
                                                  const std::vector<std::string>& key,
                                                  const std::vector<std::string>& partition,
                                                  const std::vector<std::string>& source_columns) {
  if (IsUpsert(statement) || key.empty()) return {};
  const auto stored = [&](const std::string& field) {
    return absl::StrCat(QuoteName(statement.alias), ".", QuoteField(field));
  };
  const auto is_text = [&](const std::string& field) {
    const int column = FindField(columns.fields(), field);
    return column >= 0 && columns.field(column)->type()->id() == arrow::Type::STRING;
  };
  // Nulls have a partition too, which they share with empty text.
  const auto is_in_partition = [&](const std::string& field, const ComposedSql& value) {
    ComposedSql same(stored(field), "IS NOT DISTINCT FROM (", value, ")");
    if (is_text(field))
      same.Add(ComposedSql("OR coalesce(", stored(field), ", '') = '' AND coalesce(CAST((", value,
                           ") AS STRING), '') = ''"));
    return ComposedSql("AND (", same, ")");
  };
  std::vector<Tokens> conjuncts;
  AddConjuncts(statement.on, conjuncts);
  const Equalities equalities(statement.alias, columns, source_columns);
  ComposedSql by_key("true");
  std::vector<std::string> equated;
  std::vector<std::string> null_partitions;
  bool has_rest = false;
  for (const Tokens conjunct : conjuncts) {
    const auto [field, value] = equalities.In(conjunct);
    if (field.empty()) return {};  // Java takes only equalities.
    equated.push_back(field);
    if (HasName(key, field)) {
      by_key.Add(ComposedSql("AND (", conjunct, ")"));
    } else if (HasName(partition, field)) {
      by_key.Add(is_in_partition(field, ComposedSql(value)));
      null_partitions.push_back(stored(field) + " IS NULL");
      if (is_text(field)) null_partitions.push_back(stored(field) + " = ''");
    } else {
      has_rest = true;
    }
  }
  // Java takes what ON doesn't give from the source's columns of the same names.
  for (const auto* fields : {&key, &partition}) {
    for (const std::string& field : *fields) {
      if (HasName(equated, field) || !HasName(source_columns, field)) continue;
      const TypePtr type = columns.field(FindField(columns.fields(), field))->type();
      const ComposedSql value(absl::StrCat("CAST(", QuoteName(statement.source_alias), ".",
                                           QuoteName(field), " AS ",
                                           SparkTypeOfColumn(*type).ToSql(), ")"));
      by_key.Add(fields == &partition
                     ? is_in_partition(field, value)
                     : ComposedSql("AND", stored(field), "IS NOT DISTINCT FROM", value));
    }
  }
  const auto but_not = [](const ComposedSql& met, const ComposedSql& failed) {
    return ComposedSql("(", met, ") AND NOT coalesce((", failed, "), false)");
  };
  const ComposedSql on(statement.on);
  if (!std::ranges::all_of(key, std::bind_front(HasName, equated))) {
    if (!std::ranges::all_of(key, std::bind_front(HasName, source_columns))) return {};
    return {but_not(by_key, on), but_not(on, by_key)};
  }
  if (has_rest) return {but_not(by_key, on)};
  if (null_partitions.empty()) return {};
  // This lets the scan skip every other partition.
  by_key.Add(absl::StrCat("AND (", JoinList(null_partitions, " OR "), ")"));
  return {but_not(by_key, on)};
}

}  // namespace parka
