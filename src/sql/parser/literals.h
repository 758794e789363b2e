// The literals of Spark's SQL, with the types that it gives them.
#pragma once

#include <optional>

#include "sql/parser/syntax.h"
#include "sql/parser/tokens.h"

namespace parka::sql {

// A number with its minus sign, text, NULL, a truth value, an interval, or a typed literal such as
// DATE '2024-03-05'. Nullopt, with nothing consumed, if something else is next.
std::optional<syntax::Expression> ParseLiteral(TokenCursor& cursor, Dialect dialect);

// After INTERVAL, or after its text: DAY TO SECOND. Nullopt if no unit is next.
std::optional<Type> ParseIntervalUnits(TokenCursor& cursor);

}  // namespace parka::sql
