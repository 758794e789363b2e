// An external merge sort of Arrow batches.
#pragma once

#include <functional>

#include "common/arrow_util.h"
#include "common/operation_context.h"

namespace parka {

// For each row of a batch, text whose bytes compare as the rows should.
using SortKeyFunction = std::function<ArrayPtr(const arrow::RecordBatch&)>;

// Reads all of `input`, keeping within one task's memory by sorting it in runs that go to disk.
// Rows with equal keys keep their order.
BatchStream Sorted(const BatchStream& input, const SortKeyFunction& keys,
                   const OperationContext& ctx);

// The same for rows whose first column is that text.
BatchStream SortedByFirstColumn(const BatchStream& input, const OperationContext& ctx);

}  // namespace parka
