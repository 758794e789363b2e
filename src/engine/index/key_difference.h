// Which keys a file group gains and loses, for the indexes that hold an entry for each row.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/filegroup/file_slice.h"
#include "core/filegroup/snapshot.h"

namespace parka {

// Each group's slice, which is empty if the snapshot has none.
std::map<FileGroupId, FileSlice> SlicesOf(const Snapshot& snapshot,
                                          const std::set<FileGroupId>& groups);

// A slice, which may be empty, as a snapshot sees it.
struct SliceState {
  const Snapshot& snapshot;
  const FileSlice& slice;
};

// The views last only for the call.
using KeySpan = std::span<const std::string_view>;
struct KeyVisitor {
  std::function<void(KeySpan)> added;
  std::function<void(KeySpan)> removed;
};

// Visits the keys that only one side has. `keys_of` makes them of rows that have these fields.
void CompareKeys(const SliceState& before, const SliceState& after,
                 const std::vector<std::string>& fields,
                 const std::function<ArrayPtr(const arrow::RecordBatch&)>& keys_of,
                 const KeyVisitor& visit);

}  // namespace parka
