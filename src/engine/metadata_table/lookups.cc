#include "engine/metadata_table/lookups.h"

#include <algorithm>

#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include "engine/metadata_table/entries.h"
#include "engine/metadata_table/group_reader.h"
#include "engine/metadata_table/statistics.h"

namespace parka {
namespace {

using nlohmann::json;
using VisitRecord = std::function<void(std::string_view key, const json& record)>;

// Visits one entry at a time. `is_hashed` says that each of `keys` is what picks its group.
void Find(const MetadataTable& metadata, const std::vector<FileSlice>& groups,
          std::vector<std::string_view> keys, KeyMatch match, bool is_hashed,
          const VisitRecord& visit) {
  if (groups.empty()) return;
  std::ranges::sort(keys);
  std::vector<std::vector<std::string_view>> by_group(groups.size());
  for (size_t i = 0; is_hashed && i < keys.size(); ++i)
    by_group[GroupNumber(keys[i], groups.size())].push_back(keys[i]);
  std::mutex mutex;
  metadata.snapshot().table().ctx->ForEach(groups.size(), [&](size_t i) {
    FindEntries(metadata.snapshot(), groups[i], is_hashed ? by_group[i] : keys, match,
                [&](std::string_view key, const json& record) {
                  const std::scoped_lock lock(mutex);
                  visit(key, record);
                });
  });
}

// An index that the table lists, but that has no files, must not be read as an empty one.
std::vector<FileSlice> RequiredGroups(const MetadataTable& metadata, const std::string& index) {
  std::vector<FileSlice> groups = metadata.AllGroupsOf(index);
  if (groups.empty()) {
    Fail(ErrorKind::kNotFound, metadata.snapshot().table().PathOf(index),
         " has no files. Run `parka index TABLE --drop ", index, "`, and build it again");
  }
  return groups;
}

}  // namespace

Listing ListByMetadata(const MetadataTable& metadata, const PartitionFilter& filter) {
  const std::vector<FileSlice> groups = RequiredGroups(metadata, kFilesIndex);
  std::vector<std::string> names;
  const auto folder = [](std::string_view name) { return name == "." ? "" : FolderOf(name); };
  Find(metadata, groups, {kAllPartitionsKey}, KeyMatch::kWhole, /*is_hashed=*/true,
       [&](std::string_view, const json& record) {
         for (const auto& [name, unused] : record.at(kFilesMember).items()) {
           if (!filter || filter(folder(name), false)) names.push_back(name);
         }
       });
  Listing listing;
  Find(metadata, groups, {names.begin(), names.end()}, KeyMatch::kWhole, /*is_hashed=*/true,
       [&](std::string_view key, const json& record) {
         std::vector<DirectoryEntry>& entries = listing[folder(key)];
         for (const auto& [name, file] : record.at(kFilesMember).items())
           entries.push_back({.name = name, .size = file.at("size")});
       });
  return listing;
}

bool MayLackLiveKeys(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.table().config;
  return config.merge_on_read && !config.ordering_fields.empty() &&
         !config.initial_features.record_index_respects_ordering;
}

void FindRecordLocations(const MetadataTable& metadata, std::vector<std::string_view> keys,
                         const std::string& partition,
                         const std::function<void(std::string_view, const FileGroupId&)>& found) {
  std::vector<FileSlice> groups = RequiredGroups(metadata, kRecordIndex);
  if (metadata.definitions().partitions_record_index)
    groups = metadata.GroupsOf(kRecordIndex, partition);
  Find(metadata, groups, std::move(keys), KeyMatch::kWhole, /*is_hashed=*/true,
       [&](std::string_view key, const json& record) { found(key, LocationIn(record)); });
}

std::optional<std::vector<std::string>> FindKeysByValue(const MetadataTable& metadata,
                                                        const std::string& index,
                                                        const std::vector<std::string>& values) {
  constexpr size_t kMaxKeys = 100'000;
  std::vector<std::string> prefixes(values.size());
  std::ranges::transform(values, prefixes.begin(), SecondaryPrefix);
  std::vector<std::string> keys;
  Find(metadata, RequiredGroups(metadata, index), {prefixes.begin(), prefixes.end()},
       KeyMatch::kPrefix, metadata.definitions().Of(index, metadata.data_config()).is_version_2,
       [&](std::string_view key, const json&) {
         if (keys.size() <= kMaxKeys) keys.push_back(RecordKeyOfSecondary(key));
       });
  return keys.size() <= kMaxKeys ? std::optional(std::move(keys)) : std::nullopt;
}

void FindFileStats(const MetadataTable& metadata, const std::string& column,
                   const std::set<std::string>& partitions,
                   const std::function<void(const std::string&, const json&)>& found) {
  std::map<std::string, std::string, std::less<>> by_prefix;
  std::vector<std::string_view> prefixes;
  prefixes.reserve(partitions.size());
  for (const std::string& partition : partitions) {
    const std::string name =
        PartitionInIndexKeys(metadata.snapshot().table().config.features, partition);
    prefixes.emplace_back(by_prefix.emplace(StatsKey(column, name), partition).first->first);
  }
  Find(metadata, metadata.GroupsOf(kColumnStats), prefixes, KeyMatch::kPrefix, /*is_hashed=*/false,
       [&](std::string_view key, const json& record) {
         found(by_prefix.find(key.substr(0, prefixes[0].size()))->second, record.at(kStatsMember));
       });
}

std::map<std::string, ColumnRange> FindRanges(const MetadataTable& metadata,
                                              const arrow::Field& column,
                                              const std::set<std::string>& partitions) {
  std::map<std::string, ColumnRange> ranges;
  FindFileStats(metadata, column.name(), partitions,
                [&](const std::string& partition, const json& stats) {
                  ranges[JoinPath(partition, BaseName(stats.at("fileName").get<std::string>()))] =
                      RangeOf(stats, *column.type());
                });
  return ranges;
}

}  // namespace parka
