// Spells a typed expression in DuckDB's SQL.
#pragma once

#include <string>

#include "sql/analyzer/analysis.h"

namespace parka::sql {

// What DuckDB does as Spark does stays plain SQL, which it can optimize and push down. Each other
// part becomes one Program.
std::string Lower(const ExprPtr& expression, Backend& backend);

// A call that DuckDB makes for every row, and never folds into a constant.
std::string LowerAsVolatile(const ExprPtr& constant, Backend& backend);

}  // namespace parka::sql
