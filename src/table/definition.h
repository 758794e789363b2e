// From a user's columns and options to a table's properties, and back.
#pragma once

#include <string>

#include "base/options.h"
#include "filegroup/snapshot.h"

namespace parka {

// The properties of a new table. `columns` have Hudi's types. Option::kRecordKey must be set, to
// "" for generated keys.
Properties DefineTable(const arrow::Schema& columns, const Options& options,
                       const std::string& path);

// Throws if a defining option contradicts the table.
void CheckAgrees(const Options& options, const Snapshot& snapshot);

}  // namespace parka
