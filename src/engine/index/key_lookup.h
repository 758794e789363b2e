// Finds keys by looking in a file slice, as every index does in the end.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/filegroup/file_slice.h"
#include "core/filegroup/snapshot.h"
#include "core/keys/key_map.h"
#include "format/log/log_file.h"

namespace parka {

// What a slice holds for a key. Either version is null if that side lacks the key.
struct StoredKey {
  int32_t key_number;
  const RecordVersion* in_base;
  const RecordVersion* in_logs;
  int64_t position = kNoPosition;  // Its row number in the base file.

  // What a read would find, which may be a delete.
  const RecordVersion& current() const {
    return in_logs != nullptr && (in_base == nullptr || Supersedes(*in_logs, *in_base)) ? *in_logs
                                                                                        : *in_base;
  }
};

// Ascending numbers in a KeyMap. Nullopt stands for all.
using SoughtKeys = std::optional<std::vector<int32_t>>;

// Calls `found` for each sought key that the slice holds, once for each copy. Of the base file it
// reads what its index or statistics leave, and with `use_bloom_filter` also the footer's key range
// and filter.
void FindKeys(const Snapshot& snapshot, const FileSlice& slice, const KeyMap& keys,
              const SoughtKeys& sought, bool use_bloom_filter,
              const std::function<void(const StoredKey&)>& found);

}  // namespace parka
