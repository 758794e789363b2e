// The HBase index: a row for each record key, in the HBase table that Java's SparkHoodieHBaseIndex
// keeps. GroupFinder looks keys up in it, and hbase_updates.h keeps it up.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "common/options/options.h"
#include "core/timeline/commit_metadata.h"
#include "engine/index/key_difference.h"

namespace parka {

class HBaseTable;

// It connects when it is first used. Thread-safe.
class HBaseIndex {
 public:
  struct Entry {
    // It is written before this commit completes, which may never happen.
    InstantTime commit;
    FileGroupId group;
  };

  // Throws kInvalidInput if the options don't say where it is. The context must outlive it.
  HBaseIndex(const OperationContext& ctx, const Options& options);
  ~HBaseIndex();

  // Throws unless HBase is up, and has the table with its column family.
  void CheckIsThere();
  // Calls `found` with the number of each key that has an entry.
  void Find(KeySpan keys, const std::function<void(size_t, const Entry&)>& found);
  void Put(KeySpan keys, const Entry& entry);
  // Leaves the entries that name another group.
  void RemoveFrom(KeySpan keys, const FileGroupId& group);

 private:
  std::mutex mutex_;
  std::unique_ptr<HBaseTable> table_;
  size_t keys_per_get_;
  size_t keys_per_put_;
};

}  // namespace parka
