// Hudi's metadata table: a merge-on-read table inside a table, with a folder for each index.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/config/instant_time.h"
#include "core/filegroup/file_slice.h"
#include "core/filegroup/snapshot.h"
#include "engine/metadata_table/definitions.h"

namespace parka {

// The metadata table of `data` as a table of its own, whether or not that lists it. Null if there
// is none. It has no lock but that of `data`.
TableContextPtr MetadataContext(const TableContextPtr& data);

// Whether the table has one that Java would use, though Parka doesn't keep it up.
bool HasUnlistedMetadataTable(const TableContext& data);
// Throws kUnsupported if so, since Java would miss every file that Parka adds.
void CheckMetadataTableIsKeptUp(const TableContext& data);

// The time of its newest completed compaction, or empty.
InstantTime LastMetadataCompaction(const Timeline& metadata);

// One state of it. Thread-safe.
class MetadataTable {
 public:
  // As it agrees with the table's timeline. Null if the table has none.
  static std::shared_ptr<const MetadataTable> Open(const Timeline& data);
  // With every commit that it has completed. For those who hold the lock.
  MetadataTable(const TableContext& data, TimelinePtr own);

  const Snapshot& snapshot() const { return snapshot_; }
  const TableConfig& data_config() const { return data_config_; }
  const IndexDefinitions& definitions() const { return definitions_; }
  // It has commits that the table's timeline lacked, so keys may not be where it says.
  bool is_ahead() const { return is_ahead_; }

  // What the ids of the file groups begin with. Only a partitioned record index heeds `partition`.
  std::string FileIdPrefix(const std::string& index, const std::string& partition) const;
  // In the order of their numbers.
  std::vector<FileSlice> GroupsOf(const std::string& index,
                                  const std::string& partition = "") const;
  // Those of every partition.
  const std::vector<FileSlice>& AllGroupsOf(const std::string& index) const;

 private:
  TableConfig data_config_;
  IndexDefinitions definitions_;
  Snapshot snapshot_;
  bool is_ahead_ = false;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::vector<FileSlice>> slices_;
};

}  // namespace parka
