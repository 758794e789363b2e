#include "sql/parser/duckdb_text.h"

#include "sql/parser/error_positions.h"
#include "sql/parser/quoting.h"
#include "sql/parser/scan_sql.h"

namespace parka {
namespace {

// Whether DuckDB would read the two as one: `!=-` as an operator, and `$a$` or `e'` as a quote.
bool WouldJoin(const Token& first, const Token& second) {
  if (second.IsAnyOf({"-", "+"})) return first.IsAnyOf({"=", "%", "|", "&"});
  if (second.kind == Token::Kind::kString) return !first.IsAnyOf({"x", "b"});
  return second.Is("$");
}

bool AcceptAsOf(TokenCursor& cursor) {
  return cursor.AcceptAny(
      {"TIMESTAMP AS OF", "SYSTEM_TIME AS OF", "FOR TIMESTAMP AS OF", "FOR SYSTEM_TIME AS OF"});
}

std::string TimeArgument(TokenCursor& cursor) {
  if (cursor.rest().size() > 1 && cursor.rest()[1].kind == Token::Kind::kString)
    cursor.AcceptAny({"TIMESTAMP", "DATE"});
  if (cursor.Sees("("))
    return absl::StrCat(", as_of := CAST((", DuckDbText(cursor.Bracketed()), ") AS VARCHAR)");
  if (!cursor.at_end() &&
      (cursor.rest()[0].is_name() || cursor.rest()[0].kind == Token::Kind::kSymbol))
    cursor.FailExpecting("a time in quotes, or an expression in brackets");
  return ", as_of := " + QuoteText(cursor.Next("a time").value);
}

// "" with nothing consumed, unless a table's name with a hint or a time is next.
std::string HintedTable(TokenCursor& cursor) {
  TokenCursor after = cursor;
  for (int parts = 0; parts < 3 && !after.at_end() && after.rest()[0].is_name() &&
                      (after.Next(""), after.Accept("."));)
    ++parts;
  if (after.rest().size() == cursor.rest().size() ||
      !(after.Sees(kOptionsHint) || AcceptAsOf(after)))
    return "";
  const TableName table = ParseTableName(cursor);
  std::string arguments = OptionsArgument(ParseHint(cursor));
  if (AcceptAsOf(cursor)) arguments += TimeArgument(cursor);
  const bool has_alias =
      !cursor.at_end() && cursor.rest()[0].is_name() &&
      !cursor.SeesAny({"WHERE",   "GROUP",     "HAVING", "ORDER",  "LIMIT", "OFFSET",
                       "JOIN",    "INNER",     "LEFT",   "RIGHT",  "FULL",  "CROSS",
                       "NATURAL", "SEMI",      "ANTI",   "ON",     "USING", "UNION",
                       "EXCEPT",  "INTERSECT", "WINDOW", "QUALIFY"});
  return absl::StrCat("hudi_table(", QuoteText(table.ToString()), arguments, ")",
                      has_alias ? "" : " AS " + QuoteName(table.name));
}

}  // namespace

std::string DuckDbText(Tokens tokens) {
  std::string text;
  const Token* previous = nullptr;
  for (TokenCursor cursor(tokens); !cursor.at_end(); previous = cursor.rest().data() - 1) {
    const Token& token = cursor.rest()[0];
    if (previous != nullptr && (token.follows_space || WouldJoin(*previous, token))) text += ' ';
    if (previous == nullptr || token.follows_space || previous->Is(","))
      text += PlaceMark(token.offset);
    if (const std::string table = HintedTable(cursor); !table.empty()) {
      text += table;
      continue;
    }
    if (token.Is(kOptionsHint))
      FailAt(token.offset, "an OPTIONS hint belongs right after a table's name");
    const bool is_name = token.kind == Token::Kind::kQuotedName || cursor.Sees("default .");
    cursor.Next("");
    text += is_name                              ? QuoteName(token.value)
            : token.kind == Token::Kind::kString ? QuoteText(token.value)
                                                 : token.value;
  }
  return text;
}

}  // namespace parka
