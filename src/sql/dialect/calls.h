// Calls of functions, and casts.
#pragma once

#include <optional>
#include <string>

#include "sql/dialect/tokens.h"

namespace parka {

// Nullopt, with nothing consumed, unless a call is next that DuckDB would take differently.
std::optional<std::string> TranslateCall(TokenCursor& cursor, Dialect dialect);

// A literal, a name, a call or a bracket.
Tokens TakeOperand(TokenCursor& cursor);

}  // namespace parka
