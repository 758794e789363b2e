// From a change to a table's files, the entries that bring each index up to date.
#pragma once

#include <string>
#include <vector>

#include "core/config/instant_time.h"
#include "core/timeline/retention_records.h"
#include "engine/metadata_table/entry_writer.h"

namespace parka {

struct TableChange {
  // The rows of one file group on either side of the change. A side with no files has no rows.
  struct Rows {
    FileSlice before;
    FileSlice after;
    bool keeps_keys = false;
    bool keeps_values = false;
  };

  InstantTime time;
  // Each is a slice of one file, which for this purpose may be a change file.
  std::vector<FileSlice> added;
  PartitionFiles removed;
  std::vector<Rows> rows;

  void AddFile(const FileGroupId& group, const std::string& name, int64_t size);
};

// `state` must see what the files hold.
void AddEntries(const Snapshot& state, const TableChange& change,
                const std::vector<std::string>& indexes, const IndexDefinitions& definitions,
                EntryWriter& writer);

// The keys of the rows in a secondary index. Version 1 has none for a null.
ArrayPtr SecondaryKeys(const TableConfig& config, const arrow::RecordBatch& batch,
                       const IndexDefinition& definition);

inline const DataFile& FileOf(const FileSlice& slice) {
  return slice.base ? *slice.base : slice.logs.at(0);
}

// A slice of that one file. It has none if the name is of no data file.
FileSlice SliceOfFile(const FileGroupId& group, const std::string& name, int64_t size);

}  // namespace parka
