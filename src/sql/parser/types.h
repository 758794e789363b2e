// Spark's and Flink's type names, as the types that Hudi stores for them.
#pragma once

#include "common/arrow_util.h"
#include "sql/parser/tokens.h"
#include "sql/types/data_type.h"

namespace parka {

// One grammar serves both. Flink gives timestamps a precision, and its TIMESTAMP_LTZ is
// stored as Spark's TIMESTAMP_NTZ is.
TypePtr ParseType(TokenCursor& cursor);

// In DuckDB's spelling.
std::string DuckType(const arrow::DataType& type);

// Of a type that a table stores.
sql::Type SparkTypeOfColumn(const arrow::DataType& type);

}  // namespace parka
