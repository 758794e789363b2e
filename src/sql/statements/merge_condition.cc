#include "sql/statements/merge_condition.h"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>

#include "common/text.h"
#include "sql/parser/quoting.h"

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
  int depth = 0;  // Of brackets and CASE.
  bool is_in_between = false;
  for (size_t i = 0; i < whole.size(); ++i) {
    const Token& token = whole[i];
    if (i > 0 && whole[i - 1].Is(".")) continue;
    depth += int{token.opens() || token.Is("CASE")} -
             int{token.closes() || (token.Is("END") && depth > 0)};
    if (depth > 0) continue;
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

// The field of the target that these tokens name, or "".
std::string TargetFieldIn(Tokens side, const std::string& alias,
                          const std::vector<std::string>& source_columns) {
  std::vector<std::string> path;
  for (TokenCursor cursor(WithoutOuterBrackets(side)); !cursor.at_end();) {
    if ((!path.empty() && !cursor.Accept(".")) || cursor.at_end() || !cursor.rest()[0].is_name())
      return "";
    path.push_back(cursor.Name());
  }
  // The table's name may follow its database's.
  for (auto name = path.begin(); path.end() - name > 1; ++name) {
    if (absl::EqualsIgnoreCase(*name, alias)) return JoinList({name + 1, path.end()}, ".");
  }
  return path.size() == 1 && !HasName(source_columns, path[0]) ? path[0] : "";
}

// The target's field that the condition sets equal to something, or "".
std::string EquatedField(Tokens condition, const std::string& alias,
                         const std::vector<std::string>& source_columns) {
  TokenCursor cursor(condition);
  const Tokens left = cursor.Until({"=", "<", ">", "!", "OR", "NOT"});
  if (!cursor.AcceptAny({"= =", "=", "< = >"})) return "";
  const Tokens right = cursor.Until({"OR"});
  if (!cursor.at_end()) return "";
  const std::string field = TargetFieldIn(left, alias, source_columns);
  return field.empty() ? TargetFieldIn(right, alias, source_columns) : field;
}

}  // namespace

std::vector<ComposedSql> ConditionsOfDisagreement(const Merge& statement,
                                                  const std::vector<std::string>& key,
                                                  const std::vector<std::string>& partition,
                                                  const std::vector<std::string>& source_columns) {
  // UPDATE SET * and INSERT * both write the source row as it is.
  const bool is_upsert = statement.clauses.size() == 2 &&
                         std::ranges::all_of(statement.clauses, [](const MergeClause& clause) {
                           return clause.assigns_all && clause.condition.empty();
                         });
  if (is_upsert || key.empty()) return {};
  std::vector<Tokens> conjuncts;
  AddConjuncts(statement.on, conjuncts);
  ComposedSql by_key("true");
  std::vector<std::string> equated;
  bool has_rest = false;
  bool runs_in_java = true;
  for (const Tokens conjunct : conjuncts) {
    const std::string field = EquatedField(conjunct, statement.alias, source_columns);
    if (HasName(key, field) || HasName(partition, field)) {
      equated.push_back(field);
      by_key.Add(ComposedSql("AND (", conjunct, ")"));
      continue;
    }
    has_rest = true;
    runs_in_java = runs_in_java && !field.empty();
  }
  const auto in_on = std::ranges::count_if(key, std::bind_front(HasName, equated));
  // Java takes what ON doesn't give from the source's columns of the same names.
  for (const auto* fields : {&key, &partition}) {
    for (const std::string& field : *fields) {
      if (HasName(equated, field) || !HasName(source_columns, field)) continue;
      const auto text_in = [&](const std::string& table) {
        return absl::StrCat("CAST(", QuoteName(table), ".", QuoteName(field), " AS STRING)");
      };
      by_key.Add(absl::StrCat("AND ", text_in(statement.alias), " IS NOT DISTINCT FROM ",
                              text_in(statement.source_alias)));
    }
  }
  const auto but_not = [](const ComposedSql& met, const ComposedSql& failed) {
    return ComposedSql("(", met, ") AND NOT coalesce((", failed, "), false)");
  };
  const ComposedSql on(statement.on);
  // Even where Java wouldn't run it, an insert would replace the row that it didn't match.
  const bool inserts =
      std::ranges::count(statement.clauses, MergeClause::When::kNotMatched, &MergeClause::when) > 0;
  if (in_on == std::ssize(key) && has_rest && (runs_in_java || inserts))
    return {but_not(by_key, on)};
  if (in_on < std::ssize(key) && runs_in_java &&
      std::ranges::all_of(key, std::bind_front(HasName, source_columns)))
    return {but_not(by_key, on), but_not(on, by_key)};
  return {};
}

}  // namespace parka
