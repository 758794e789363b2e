// Spark's functions that DuckDB lacks, or has under the same name with another meaning.
#pragma once

#include <string>
#include <vector>

#include "sql/dialect/tokens.h"

namespace parka {

// `name` is in lower case. Flink shares some of them.
bool HasSparkMeaning(const std::string& name, Dialect dialect);

// `arguments` and `clauses`, an aggregate's FILTER and OVER, are in DuckDB's spelling. With a
// number of arguments that has no entry, the call is DuckDB's.
std::string SpellSparkCall(const std::string& name, const std::vector<std::string>& arguments,
                           const std::string& clauses);

}  // namespace parka
