// Sums, differences, products and quotients of whole vectors, which most queries spend their time
// on.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>

#include "sql/functions/expression.h"

namespace parka::sql {

// `input` has a program's number and then its inputs. Returns false if the program is not one such
// operation, or if a row overflows, needs rounding or divides by zero: the caller then goes row by
// row.
bool TryVectorArithmetic(const Expression& program, duckdb::DataChunk& input, duckdb::idx_t count,
                         duckdb::Vector& result);

}  // namespace parka::sql
