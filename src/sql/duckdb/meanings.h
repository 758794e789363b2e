// Functions that the translator calls where Spark's and Flink's meaning depends on a type.
#pragma once

namespace duckdb {
class DatabaseInstance;
}

namespace parka {

// truncate_for_cast(x) drops a number's fraction, which DuckDB's cast to an integer would round.
// unzone_for_cast(x) drops a timestamp's zone, which DuckDB's cast to text would print.
// spark_index(i) turns an array index from 0 into one from 1. Other types pass through all three.
void RegisterMeanings(duckdb::DatabaseInstance& database);

}  // namespace parka
