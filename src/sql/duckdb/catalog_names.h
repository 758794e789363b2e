// Lets a query in DuckDB's dialect name the catalog's tables.
#pragma once

#include <functional>
#include <string>

#include "sql/session_catalog.h"

namespace duckdb {
class SQLStatement;
}

namespace parka {

// Goes before the name of a database of the catalog, which no lookup of DuckDB's then finds.
inline constexpr std::string_view kOurDatabase = "hudi ";

// A view's tables get their database's name, so that a later USE doesn't change them.
void QualifyNames(duckdb::SQLStatement& statement, const SessionCatalog& catalog,
                  const std::function<bool(const std::string&)>& is_temporary);

}  // namespace parka
