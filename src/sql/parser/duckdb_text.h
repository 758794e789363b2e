// A statement of the `duckdb` dialect, as the text that DuckDB parses.
#pragma once

#include <string>

#include "sql/parser/tokens.h"

namespace parka {

// Only what follows a table's name is respelled: an OPTIONS hint, and TIMESTAMP AS OF. Comments in
// the text say where in the script each part came from.
std::string DuckDbText(Tokens tokens);

}  // namespace parka
