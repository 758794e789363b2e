// From a user's columns and options to a table's properties, and back.
#pragma once

#include <string>

#include "common/options/options.h"
#include "core/filegroup/snapshot.h"

namespace parka {

// The properties of a new table. `columns` have Hudi's types. Option::kRecordKey must be set, to
// "" for generated keys.
Properties DefineTable(const arrow::Schema& columns, const Options& options,
                       const std::string& path);

// Those of them that name the key and partition fields and the key generator.
Properties KeyProperties(const arrow::Schema& columns, const Options& options,
                         const TableFeatures& features);
// The one that names the ordering field, below table version 9.
Properties OrderingProperties(const arrow::Schema& columns, const Options& options);

// What Java's users must know if such a table is created in this machine's time zone, or "".
std::string TimeZoneWarning(const Options& options, const TableFeatures& features);

// The version that the options name, or else the oldest that has the features that they ask for.
// Throws if the named one lacks any of those.
int TableVersionFor(const Options& options);

// Throws if a defining option contradicts the table.
void CheckAgrees(const Options& options, const Snapshot& snapshot);

}  // namespace parka
