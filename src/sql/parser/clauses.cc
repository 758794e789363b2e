#include "sql/parser/clauses.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "common/error.h"

namespace parka {
namespace {

void SkipCatalog(TokenCursor& cursor) {
  TokenCursor after = cursor;
  if (after.at_end() || !after.rest()[0].is_name()) return;
  const std::string name = absl::AsciiStrToLower(after.Name());
  if ((name == "spark_catalog" || name == "default_catalog") && after.Accept(".")) cursor = after;
}

}  // namespace

std::string ParseDatabaseName(TokenCursor& cursor) {
  SkipCatalog(cursor);
  const std::string name = absl::AsciiStrToLower(cursor.Name("a database"));
  return name == "default_database" ? kDefaultDatabase : name;
}

TableName ParseTableName(TokenCursor& cursor) {
  SkipCatalog(cursor);
  TableName table;
  if (cursor.rest().size() > 1 && cursor.rest()[1].Is(".")) {
    table.database = ParseDatabaseName(cursor);
    cursor.Expect(".");
  }
  table.name = cursor.Name("a table's name");
  if (cursor.Sees(".")) Refuse("A second catalog", "Use another --warehouse");
  return table;
}

std::vector<std::string> ParseNames(Tokens list) {
  TokenCursor cursor(list);
  std::vector<std::string> names = cursor.Names();
  cursor.ExpectEnd();
  return names;
}

std::string ParseSettingText(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens)
    absl::StrAppend(&text, token.follows_space && !text.empty() ? " " : "", token.value);
  return text;
}

KeyValues ParseOptions(Tokens list) {
  KeyValues options;
  for (TokenCursor cursor(list); !cursor.at_end(); cursor.Accept(",")) {
    TokenCursor entry(cursor.Until({","}));
    Tokens key = entry.Until({"="});
    Tokens value = entry.Accept("=") ? entry.rest() : Tokens();
    if (value.empty() && key.size() > 1 && !key.back().Is(".") && key.back().follows_space) {
      value = key.last(1);  // Spark lets the = be left out.
      key = key.first(key.size() - 1);
    }
    if (key.empty() || value.empty()) TokenCursor(key).FailExpecting("an option, as key = 'value'");
    if (key.size() > 1 && std::ranges::count(key, Token::Kind::kString, &Token::kind) > 0)
      TokenCursor(key.subspan(1)).FailExpecting("an option, as key = 'value'");
    if (value.size() > 1 && value[0].kind == Token::Kind::kString)
      TokenCursor(value.subspan(1)).FailExpecting("a comma");
    options.emplace_back(ParseSettingText(key), ParseSettingText(value));
  }
  return options;
}

KeyValues ParseHint(TokenCursor& cursor) {
  return cursor.Accept(kOptionsHint) ? ParseOptions(cursor.Bracketed()) : KeyValues();
}

std::optional<std::string> TakeOption(KeyValues& options, std::string_view key) {
  const auto found = std::ranges::find_if(
      options, [&](const auto& option) { return absl::EqualsIgnoreCase(option.first, key); });
  if (found == options.end()) return std::nullopt;
  std::string value = found->second;
  options.erase(found);
  return value;
}

void Refuse(std::string_view statement, std::string_view remedy) {
  Fail(ErrorKind::kUnsupported, statement, " isn't supported. ", remedy);
}

}  // namespace parka
