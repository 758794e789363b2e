#include "core/filegroup/listing.h"

#include <algorithm>

namespace parka {

Listing ListFolders(const TableContext& table, const std::vector<std::string>& folders) {
  Listing listing;
  for (const std::string& folder : folders) listing[folder];
  table.ForEachInParallelIo(folders.size(), [&](size_t i) {
    listing.at(folders[i]) = table.storage->List(table.PathOf(folders[i]));
  });
  return listing;
}

Listing ListPartitions(const TableContext& table, const std::set<std::string>& known,
                       const PartitionFilter& filter) {
  const auto wants = [&](std::string_view path, bool or_below) {
    return !filter || filter(path, or_below);
  };
  Listing partitions;
  // A partition whose whole folder is gone must be noticed too.
  for (const std::string& partition : known) {
    bool is_wanted = wants(partition, false);
    for (std::string_view folder = partition; !folder.empty(); folder = ParentPath(folder))
      is_wanted = is_wanted && wants(folder, true);
    if (is_wanted) partitions[partition];
  }
  for (std::vector<std::string> level = {""}; !level.empty();) {
    Listing listing = ListFolders(table, std::exchange(level, {}));
    for (auto& [folder, entries] : listing) {
      const auto holds = [&](std::string_view prefix) {
        return std::ranges::any_of(
            entries, [&](const DirectoryEntry& entry) { return entry.name.starts_with(prefix); });
      };
      const bool is_another_table =
          !folder.empty() && std::ranges::count(entries, kMetaFolder, &DirectoryEntry::name) > 0 &&
          table.storage->OpenIfExists(table.PathOf(JoinPath(folder, kPropertiesFile)));
      if (is_another_table) continue;
      for (const DirectoryEntry& entry : entries) {
        if (!entry.is_directory || entry.name == kMetaFolder) continue;
        if (std::string child = JoinPath(folder, entry.name); wants(child, true)) {
          level.push_back(std::move(child));
        }
      }
      if ((holds(kPartitionMarkerFile) || known.contains(folder)) && wants(folder, false)) {
        partitions[folder] = std::move(entries);
      }
    }
  }
  return partitions;
}

std::map<FileGroupId, std::vector<ListedFile>> FilesByGroup(const Listing& listing) {
  std::map<FileGroupId, std::vector<ListedFile>> groups;
  for (const auto& [partition, entries] : listing) {
    for (const DirectoryEntry& entry : entries) {
      const auto parts = entry.is_directory ? std::nullopt : ParseDataFileName(entry.name);
      if (parts) groups[{partition, parts->file_id}].push_back({entry.name, *parts});
    }
  }
  return groups;
}

bool ReadUnlessDeleted(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return false;
  }
}

}  // namespace parka
