#include "sql/statements/merge_condition.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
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
  // Under these, an AND doesn't divide the whole.
  if (TokenCursor(whole).Until({"OR", "BETWEEN", "CASE"}).size() < whole.size() ||
      TokenCursor(whole).Until({"AND"}).size() == whole.size())
    return conjuncts.push_back(whole);
  for (TokenCursor cursor(whole); !cursor.at_end(); cursor.Accept("AND"))
    AddConjuncts(cursor.Until({"AND"}), conjuncts);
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
  if (path.size() > 1 && absl::EqualsIgnoreCase(path[0], alias))
    return JoinList({path.begin() + 1, path.end()}, ".");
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
  std::set<std::string> key_fields;
  bool has_rest = false;
  bool runs_in_java = true;
  for (const Tokens conjunct : conjuncts) {
    const std::string field = EquatedField(conjunct, statement.alias, source_columns);
    if (HasName(key, field)) key_fields.insert(absl::AsciiStrToLower(field));
    if (HasName(key, field) || HasName(partition, field)) {
      by_key.Add(ComposedSql("AND (", conjunct, ")"));
      continue;
    }
    has_rest = true;
    runs_in_java = runs_in_java && !field.empty();
  }
  // An insert would replace the very row that it didn't match.
  const bool inserts =
      std::ranges::count(statement.clauses, MergeClause::When::kNotMatched, &MergeClause::when) > 0;
  const auto but_not = [](const ComposedSql& met, const ComposedSql& failed) {
    return ComposedSql("(", met, ") AND NOT coalesce((", failed, "), false)");
  };
  const ComposedSql on(statement.on);
  if (key_fields.size() == key.size() && has_rest && (runs_in_java || inserts))
    return {but_not(by_key, on)};
  if (!key_fields.empty() || !runs_in_java ||
      !std::ranges::all_of(key, std::bind_front(HasName, source_columns)))
    return {};
  for (const std::string& field : key)
    by_key.Add(absl::StrCat("AND ", QuoteName(statement.alias), ".", QuoteName(field), " = ",
                            QuoteName(statement.source_alias), ".", QuoteName(field)));
  return {but_not(by_key, on), but_not(on, by_key)};
}

}  // namespace parka
