// The parts of Spark's functions that DuckDB has nothing to build from.
#pragma once

namespace duckdb {
class DatabaseInstance;
}

namespace parka {

void RegisterFunctions(duckdb::DatabaseInstance& database);

}  // namespace parka
