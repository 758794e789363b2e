// Respells a query or an expression for DuckDB. It works on tokens, so users' text stays text.
#pragma once

#include <string>
#include <string_view>

#include "sql/dialect/tokens.h"

namespace parka {

std::string Translate(Tokens tokens, Dialect dialect);

std::string QuoteName(std::string_view name);
std::string QuoteText(std::string_view text);

}  // namespace parka
