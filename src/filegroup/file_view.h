// Builds a snapshot's file slices from a listing, and checks them against what commits recorded.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "filegroup/file_slice.h"
#include "filegroup/snapshot.h"

namespace parka {

struct SliceSelection {
  // Whether to take this partition; with `or_below`, whether to look inside its folder at all.
  std::function<bool(std::string_view path, bool or_below)> partition;
  std::function<bool(const FileGroupId&)> group;
  bool without_logs = false;
};

// Slices are ordered by group. A file that a commit names and that is gone or cut short is an
// error, never fewer rows; if it was cleaned, the error names the earliest time that can be read.
std::vector<FileSlice> ListSlices(const Snapshot& snapshot, const SliceSelection& selection = {});

// The same for known partitions, without walking the table's folders.
std::vector<FileSlice> ListSlicesIn(const Snapshot& snapshot,
                                    const std::vector<std::string>& partitions,
                                    const SliceSelection& selection = {});

}  // namespace parka
