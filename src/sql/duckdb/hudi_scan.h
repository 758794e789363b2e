// The table functions that read Hudi tables, and the lookup that puts one in place of a name.
#pragma once

#include "sql/table_functions.h"

namespace duckdb {
class DatabaseInstance;
}

namespace parka {

// The environment must outlive the database.
void RegisterHudiScans(duckdb::DatabaseInstance& database, ScanEnvironment& environment);

}  // namespace parka
