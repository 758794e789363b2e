// Gathers the entries of one commit to the metadata table, and writes each to its file group.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/spill/batch_buffer.h"
#include "core/transaction/transaction.h"
#include "engine/metadata_table/metadata_table.h"

namespace parka {

class EntryWriter {
 public:
  // Entries for one index, from one thread. Those that aren't flushed are lost.
  class Batch {
   public:
    // `partition` is the table's, which a partitioned record index needs.
    Batch(EntryWriter& writer, const std::string& index, const std::string& partition = "");

    // If a key is both put and deleted, it is put.
    void Put(std::string_view key, std::string_view value);
    void Delete(std::string_view key) { Put(key, ""); }
    // For a value that many keys have, which is then stored and sorted only as a number.
    int32_t Share(std::string value);
    void PutShared(std::string_view key, int32_t value) { Add(key, "", value); }
    void Flush();

   private:
    void Add(std::string_view key, std::string_view value, int32_t shared_value);

    EntryWriter& writer_;
    std::vector<BatchBuffer*> targets_;
    bool groups_by_value_;
    TextColumn keys_;
    TextColumn values_;
    std::vector<int32_t> shared_values_;
    std::vector<int32_t> groups_;
  };

  // One of the file groups of an index, or of its partition.
  struct GroupName {
    std::string index;
    std::string partition;
    size_t number = 0;
    size_t count = 0;
    bool is_built = false;  // It was added, and so gets a base file.
  };

  // The table must outlive it.
  explicit EntryWriter(const MetadataTable& table);

  // Begins an index, or a partition of one, with this many file groups.
  void AddGroups(const std::string& index, const std::string& partition, size_t count);

  // Groups that were added get base files, and the others logs. Throws kInvalidInput if a record
  // index that is being built has one key in two locations.
  std::vector<WriteStat> Write(Transaction& transaction);
  // The same in a task of a cluster.
  std::vector<WriteStat> Write(const TaskFiles& files);

  // In place of Write, hands each group's entries on. Another process's writer then Appends them.
  // `entries` may be null for a group that has none.
  void ForEachGroup(const std::function<void(const GroupName&, const BatchStream&)>& visit);
  void Append(const GroupName& name, const BatchPtr& entries);

  // Has Write look for a key that the record index would then have in two locations. `committed` is
  // the metadata table without what unfinished instants have left.
  void SeekRepeatedKey(Snapshot committed) { committed_ = std::move(committed); }
  const std::optional<std::string>& repeated_key() const { return repeated_key_; }

 private:
  struct Group {
    FileSlice slice;
    std::shared_ptr<BatchBuffer> entries;
    GroupName name;
  };

  std::vector<Group>& GroupsOf(const std::string& index, const std::string& partition,
                               size_t new_groups);
  std::vector<const Group*> SealChangedGroups();
  WriteStat WriteGroup(const Group& group, const TaskFiles& files, size_t number);

  const MetadataTable& table_;
  const std::map<FileGroupId, Instant> planned_;
  std::shared_ptr<SpillArea> area_;
  std::optional<Snapshot> committed_;
  std::optional<std::string> repeated_key_;
  std::mutex mutex_;
  std::vector<std::string> shared_values_;
  std::map<std::string, std::vector<Group>> groups_;  // By the start of their ids.
};

// Merges a file group's logs into a base file. It is a SliceCompactor.
WriteStat CompactEntries(const Snapshot& snapshot, const FileSlice& slice, Transaction& transaction,
                         size_t number);

}  // namespace parka
