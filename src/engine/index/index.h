// Which index a write uses, and which file groups that leaves to be searched for its keys.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/filegroup/file_slice.h"
#include "core/keys/key_map.h"
#include "engine/index/buckets.h"
#include "engine/index/key_lookup.h"

namespace parka {

class HBaseIndex;

struct Index {
  // A key is unique in the table, and not only in its partition.
  bool is_global = false;
  // Under a global index, a row whose partition changes goes to the new one.
  bool moves_rows = false;
  bool uses_bloom_filters = true;
  bool uses_record_index = false;
  // Whether an option said so. If not, other writers may be using another index.
  bool is_named = false;
  // The table is another program's, and nothing says whether its keys are unique across partitions.
  bool may_be_global = false;
  std::shared_ptr<const Buckets> buckets;
  std::shared_ptr<HBaseIndex> hbase;

  // By the options, and then by what the table shows. Throws if they contradict each other.
  static Index For(const Snapshot& snapshot, const Options& options);
};

class MetadataTable;

// For one attempt at a write. The index must outlive it. Thread-safe.
class GroupFinder {
 public:
  GroupFinder(const Index& index, const Snapshot& snapshot);

  // For each slice, the keys that it may hold. The slices are all those of one partition, or under
  // a global index of the table.
  std::vector<SoughtKeys> Candidates(std::span<const FileSlice* const> slices,
                                     const KeyMap& keys) const;

 private:
  std::vector<SoughtKeys> InBuckets(std::span<const FileSlice* const> slices,
                                    const KeyMap& keys) const;
  std::vector<SoughtKeys> InRecordIndex(std::span<const FileSlice* const> slices,
                                        const KeyMap& keys) const;

  std::vector<SoughtKeys> InHBase(std::span<const FileSlice* const> slices,
                                  const KeyMap& keys) const;

  const Index& index_;
  Snapshot snapshot_;
  std::shared_ptr<const MetadataTable> metadata_;
  bool may_lack_live_keys_ = false;
  bool trusts_bucket_count_;
  bool uses_hbase_;
};

}  // namespace parka
