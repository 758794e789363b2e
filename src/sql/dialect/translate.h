// Respells a query or an expression for DuckDB. It works on tokens, so users' text stays text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/dialect/tokens.h"

namespace parka {

std::string Translate(Tokens tokens, Dialect dialect);
// For a condition that is given as text.
std::string TranslateCondition(std::string_view text, Dialect dialect);
// For what follows a FROM.
std::string TranslateTables(Tokens tokens, Dialect dialect);
// Each of those that commas separate.
std::vector<std::string> TranslateEach(Tokens tokens, Dialect dialect);

// Gives a query's unnamed columns the user's own text, in place of DuckDB's `names`.
void NameColumns(Tokens query, std::vector<std::string>& names);

std::string QuoteName(std::string_view name);
// With commas between.
std::string QuoteNames(std::vector<std::string> names);
std::string QuoteText(std::string_view text);

}  // namespace parka
