// Leaves out the slices that an index shows to have no row that meets a predicate.
#pragma once

#include <vector>

#include "core/schema/predicate.h"
#include "engine/metadata_table/metadata_table.h"

namespace parka {

// `has_newest_rows` says that the slices are whole and the newest, as indexes of rows describe
// them. `on_step` is told what has just been skipped by, if it is set.
void SkipSlices(const MetadataTable& metadata, const Snapshot& snapshot, const Predicate& predicate,
                bool has_newest_rows, std::vector<FileSlice>& slices,
                const std::function<void(const std::string&)>& on_step = nullptr);

void SkipBuckets(const Snapshot& snapshot, const Predicate& predicate,
                 std::vector<FileSlice>& slices);

}  // namespace parka
