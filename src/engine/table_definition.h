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

// Whether Hudi 1.x would misread such a table of version 6 in this machine's time zone. It tells a
// log's slice by the modification time of a commit's file, in the JVM's zone, and ours are in UTC.
bool IsMisreadAtVersion6(const Options& options);

// The version that the options name, or else the oldest that has the features that they ask for.
// Throws if the named one lacks any of those.
int TableVersionFor(const Options& options);

// Throws if a defining option contradicts the table.
void CheckAgrees(const Options& options, const Snapshot& snapshot);

}  // namespace parka
