// Spark's functions that DuckDB lacks, or has under the same name with another meaning.
#pragma once

#include <string>
#include <vector>

namespace parka {

// `name` is in lower case.
bool HasSparkMeaning(const std::string& name);

// `arguments` are in DuckDB's spelling. With a number of them that has no entry, the call is
// DuckDB's.
std::string SpellSparkCall(const std::string& name, const std::vector<std::string>& arguments);

}  // namespace parka
