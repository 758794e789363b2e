#include "sql/parser/copy.h"

#include "common/text.h"
#include "sql/parser/clauses.h"

namespace parka {

std::optional<std::string> OutputPathOf(Tokens statement) {
  TokenCursor cursor(statement);
  if (cursor.Accept("PREPARE")) {
    cursor.Until({"AS"});
    cursor.Accept("AS");
  }
  if (cursor.Accept("EXPORT DATABASE")) {
    if (cursor.rest().size() > 1 && cursor.rest()[1].Is("TO")) cursor.Until({"TO"});
    cursor.Accept("TO");
  } else {
    if (!cursor.Accept("COPY")) return std::nullopt;
    cursor.Until({"TO", "FROM"});
    if (!cursor.Accept("TO")) return std::nullopt;
  }
  const Tokens rest = cursor.rest();
  if (rest.empty()) return std::nullopt;
  if (rest[0].kind == Token::Kind::kSymbol)
    Refuse("Writing to a computed path", "Give the path as text in quotes");
  const size_t size = rest.size() > 2 && rest[1].Is(".") ? 3 : 1;  // As in towns.csv.
  std::string path = ParseSettingText(rest.first(size));
  if (path.starts_with('~')) path.replace(0, 1, EnvironmentVariable("HOME").value_or("~"));
  return path;
}

}  // namespace parka
