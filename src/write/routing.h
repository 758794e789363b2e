// The second stage of a write: keep one row for each key, and find the file group that has it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "filegroup/file_slice.h"
#include "write/staging.h"

namespace parka {

// What a write does to the keys that one file group already knows.
struct GroupChanges {
  FileSlice slice;
  // Null if there are none. At most one row for each key, and none that is stale.
  std::shared_ptr<BatchBuffer> rows;
  // Its inserts are of keys that the group has deleted.
  RowCounts counts;
  // Whether it has any of the write's keys, even if only stale ones.
  bool was_matched = false;
  // Whether readers would merge the rows to the wrong result if they went into a log.
  bool needs_rewrite = false;
  // Whether a compaction is about to move the rows of its earlier logs into a base file.
  bool is_being_compacted = false;
};

struct RoutedPartition {
  std::string path;
  std::vector<GroupChanges> groups;
  std::shared_ptr<BatchBuffer> inserts;
  RowCounts counts;
};

// `groups` are all those of the partition, with no changes yet.
RoutedPartition RoutePartition(const Snapshot& snapshot, const WriteSettings& settings,
                               const StagedRows& staged, const std::string& path,
                               std::vector<GroupChanges> groups);

}  // namespace parka
