// Spark's types and values in DuckDB's vectors.
#pragma once

#include <vector>

#include <duckdb/common/types/vector.hpp>

#include "sql/analyzer/analysis.h"

namespace parka::sql {

// All three kinds of interval are DuckDB's INTERVAL, and void is an INTEGER.
duckdb::LogicalType DuckDbTypeOf(const Type& type);
BoundColumn ColumnOf(const std::string& name, const duckdb::LogicalType& type);

class VectorReader {
 public:
  // The vector must outlive this. Unless it `copies`, so must the text that is read from it.
  VectorReader(duckdb::Vector& vector, duckdb::idx_t count, const Type& type, bool copies);

  Value At(duckdb::idx_t row) const;

 private:
  const Type& type_;
  duckdb::PhysicalType physical_;
  bool copies_;
  duckdb::UnifiedVectorFormat format_;
  std::vector<VectorReader> children_;
};

// Into a flat vector.
void WriteValue(const Value& value, const Type& type, duckdb::Vector& vector, duckdb::idx_t row);

}  // namespace parka::sql
