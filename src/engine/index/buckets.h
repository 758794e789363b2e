// The simple bucket index: a hash of the key picks the one file group of its partition.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/options/options.h"
#include "core/filegroup/snapshot.h"

namespace parka {

bool IsBucket(const FileGroupId& group);

// Whether every writer gives its bucket this ID, as in non-blocking concurrency control.
bool HasFixedId(const FileGroupId& group);

// Whether the options or the table's files say so.
bool HasBuckets(const Snapshot& snapshot, const Options& options);

// For a file group that is no bucket. It never looks like one's.
std::string NewRandomFileId(const OperationContext& ctx);

// Java's releases take a complex key apart in different ways before they hash it.
enum class BucketHashing {
  kHudi011,  // Cuts a value at a comma or colon, and takes the fields in the option's order.
  kHudi013,  // Cuts it at a comma.
  kHudi1,    // Keeps it whole.
  kParka01,  // As kHudi013, but it also cuts a key that has no colon. Version 6 tables have such.
};

class Buckets {
 public:
  // Tables don't record how they hash, so the options are checked against stored rows, which also
  // supply what the options lack. Throws kInvalidInput if they disagree or can't tell.
  Buckets(const Snapshot& snapshot, const Options& options);

  int32_t CountIn(const std::string& partition) const;
  // Where a new key goes, and where a release of Java that hashes in the other way would put it.
  int32_t Of(std::string_view key, int32_t count) const { return Hash(key, hashing_) % count; }
  int32_t OtherOf(std::string_view key, int32_t count) const {
    const bool is_plain = key.find(':') == std::string_view::npos;
    return Hash(key,
                is_plain && may_have_parka01_keys_ ? BucketHashing::kParka01 : other_hashing_) %
           count;
  }

  // A stored key that this way of hashing would look for in another bucket. Reads them all.
  std::optional<std::string> FindKeyMissedBy(BucketHashing hashing, const Snapshot& snapshot) const;

  bool has_fixed_ids() const { return has_fixed_ids_; }

  // Throws kInvalidInput if the group is no bucket.
  static int32_t OfGroup(const FileGroupId& group);
  std::string NewFileId(const std::string& partition, int32_t bucket, bool overwrites,
                        const OperationContext& ctx) const;

 private:
  struct StoredKey {
    std::string key;
    FileGroupId group;
  };

  int32_t Hash(std::string_view key, BucketHashing hashing) const;
  void LoadPartitionRules(const Snapshot& snapshot);
  size_t Explained(const std::vector<StoredKey>& stored, BucketHashing hashing) const;
  void InferCount(const std::vector<StoredKey>& stored, const std::string& table_path);

  int32_t count_;
  std::vector<std::string> fields_;
  // The two that the table's version may have.
  BucketHashing hashing_ = BucketHashing::kHudi013;
  BucketHashing other_hashing_;
  bool may_have_parka01_keys_;
  // As non-blocking writers need.
  bool has_fixed_ids_;
  // Those with fixed IDs that a commit has replaced. Readers would ignore their new files.
  std::set<FileGroupId> replaced_;
  bool has_stored_count_ = false;
  // Each gives a partition's count, or 0 if it has no say.
  std::vector<std::function<int32_t(const std::string&)>> partition_rules_;
};

}  // namespace parka
