// Lists a table's partitions and files from storage, whether or not they are committed. Java's
// counterpart is FileSystemBackedTableMetadata.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/file_names.h"
#include "core/timeline/commit_metadata.h"
#include "core/timeline/table_context.h"

namespace parka {

using Listing = std::map<std::string, std::vector<DirectoryEntry>>;  // By partition.

// Whether to take this partition; with `or_below`, whether to look inside its folder at all.
using PartitionFilter = std::function<bool(std::string_view path, bool or_below)>;

Listing ListFolders(const TableContext& table, const std::vector<std::string>& folders);

// Walks the table. A partition is a folder that is marked as one, or is among `known`.
Listing ListPartitions(const TableContext& table, const std::set<std::string>& known = {},
                       const PartitionFilter& filter = {});

struct ListedFile {
  std::string name;
  DataFileName parts;
};

// Base, log and change files.
std::map<FileGroupId, std::vector<ListedFile>> FilesByGroup(const Listing& listing);

// Runs `read` on a listed file, and returns false if the file is gone. A write that gives up
// deletes its files, and a remote one can go even after it was opened.
bool ReadUnlessDeleted(const std::function<void()>& read);

}  // namespace parka
