// The log records of a table that keeps Flink's changelog. Flink's streaming readers take each
// record for a row of their own changelog, and fail on a delete block.
#pragma once

#include <functional>

#include "core/filegroup/slice_rewrite.h"

namespace parka {

// Values of `_hoodie_operation`, as Java's HoodieOperation names them.
inline constexpr const char* kInsertOperation = "I";
inline constexpr const char* kUpdateBeforeOperation = "-U";
inline constexpr const char* kUpdateAfterOperation = "U";
inline constexpr const char* kDeleteOperation = "D";

// Gives what `incoming` does to the slice as stored rows: the old row of a delete, the old and then
// the new row of an update, and the new row of an insert. It reads the whole slice.
void ForEachChangelogBatch(const Snapshot& snapshot, const FileSlice& slice,
                           const IncomingChanges& incoming,
                           const std::function<void(const BatchPtr&)>& visit);

}  // namespace parka
