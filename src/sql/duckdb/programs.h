// The functions by which DuckDB calls back for what it doesn't do as Spark does:
//   spark_eval(NUMBER, inputs...)   spark_eval_volatile(NUMBER, inputs...)
//   spark_aggregate(NUMBER, inputs...)
#pragma once

#include <memory>
#include <vector>

#include "sql/analyzer/analysis.h"

namespace duckdb {
class DatabaseInstance;
}

namespace parka::sql {

// By their numbers. They are needed only while a statement is bound.
// DuckDB's hash of a call cancels equal arguments out, so numbers stay clear of a query's
// constants.
inline constexpr size_t kFirstProgramNumber = 1'234'000'000;

using Programs = std::vector<std::shared_ptr<const Program>>;

// `programs` must outlive the database.
void RegisterPrograms(duckdb::DatabaseInstance& database, const Programs& programs);

}  // namespace parka::sql
