// Puts names and text into DuckDB's SQL, so that they stay what they are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace parka {

std::string QuoteName(std::string_view name);
// A column, or a field within one: a.b
std::string QuoteField(std::string_view path);
// With commas between.
std::string QuoteNames(std::vector<std::string> names);
std::string QuoteText(std::string_view text);

}  // namespace parka
