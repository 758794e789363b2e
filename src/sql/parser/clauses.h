// Pieces that statements and queries share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "catalog/table_name.h"
#include "sql/parser/tokens.h"

namespace parka {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

// Both take the name of Spark's or Flink's own catalog in front.
TableName ParseTableName(TokenCursor& cursor);
std::string ParseDatabaseName(TokenCursor& cursor);

std::vector<std::string> ParseNames(Tokens list);
// A key, such as hoodie.index.type, or a value: in quotes, or bare.
std::string ParseSettingText(Tokens tokens);
// `key = value, ...`
KeyValues ParseOptions(Tokens list);
// None if no hint is next.
KeyValues ParseHint(TokenCursor& cursor);
// Removes the option, whatever its case.
std::optional<std::string> TakeOption(KeyValues& options, std::string_view key);

[[noreturn]] void Refuse(std::string_view statement, std::string_view remedy);

}  // namespace parka
