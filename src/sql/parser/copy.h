// Finds the path that a statement would write to, so that it can be checked first.
#pragma once

#include <optional>
#include <string>

#include "sql/parser/tokens.h"

namespace parka {

// The file or folder that DuckDB's COPY TO or EXPORT DATABASE would write. Nullopt for any other
// statement. Throws if the path is computed, since it couldn't be checked.
std::optional<std::string> OutputPathOf(Tokens statement);

}  // namespace parka
