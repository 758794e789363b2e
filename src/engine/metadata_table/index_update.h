// The files of one commit to the metadata table, written here or on a cluster's executors.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/metadata_table/index_entries.h"

namespace parka {

struct IndexUpdate {
  TableChange change;
  std::vector<std::string> indexes;
  IndexDefinitions definitions;
  // If its one index is being built: how many file groups each partition of that gets.
  std::map<std::string, size_t> new_groups;
  // See EntryWriter::SeekRepeatedKey.
  bool seeks_repeated_key = false;
};

struct WrittenEntries {
  std::vector<WriteStat> files;
  std::optional<std::string> repeated_key;
};

// `state` must see what the change's files hold. If it is the Snapshot::After a commit, that is
// `commit`.
WrittenEntries WriteEntries(const Snapshot& state, const CommitMetadata* commit,
                            const MetadataTable& table, const IndexUpdate& update,
                            Transaction& transaction);

// Its two halves, short of EntryWriter::Write. `data` is the timeline of the table itself.
void GatherEntries(const Snapshot& state, const IndexUpdate& update, EntryWriter& writer);
void SeekRepeatedKey(const Timeline& data, const MetadataTable& table, EntryWriter& writer);

}  // namespace parka
