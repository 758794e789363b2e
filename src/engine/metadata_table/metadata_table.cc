#include "engine/metadata_table/metadata_table.h"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "core/filegroup/file_view.h"
#include "core/filegroup/timeline_checks.h"
#include "core/keys/keys.h"
#include "core/transaction/listener.h"
#include "engine/metadata_table/entries.h"

namespace parka {
namespace {

// Keeps the metadata table's own services in step with its table.
class FollowsData : public TimelineListener {
 public:
  explicit FollowsData(TableContextPtr data) : data_(std::move(data)) {}

  InstantTime NewestTime(const TableContext& /*table*/) const override {
    return Timeline(data_).NewestTime();
  }

  // Java counts a log only while its commit is active, and looks for any that it may roll back.
  InstantTime ArchiveLimit(const Timeline& timeline) const override {
    const Timeline data(data_);
    const auto first = std::ranges::find_if(data.instants(), &Instant::is_write);
    return std::min(LastMetadataCompaction(timeline),
                    first == data.instants().end() ? InstantTime() : first->time);
  }

 private:
  TableContextPtr data_;
};

}  // namespace

TableContextPtr MetadataContext(const TableContextPtr& data) {
  const std::string path = data->PathOf(kMetadataTableFolder);
  std::optional<TableConfig> config = LoadTableConfig(*data->storage, path);
  if (!config) return nullptr;
  config->timeline_is_utc = data->config.timeline_is_utc;
  return std::make_shared<TableContext>(data->ctx, data->storage, path, *std::move(config),
                                        std::make_shared<FollowsData>(data), data->commit_cache,
                                        data->utc_offset_millis);
}

bool HasUnlistedMetadataTable(const TableContext& data) {
  return !data.config.features.ignores_unlisted_metadata_table &&
         !data.config.has_metadata_table() &&
         !data.storage->List(data.PathOf(kMetadataTableFolder)).empty();
}

void CheckMetadataTableIsKeptUp(const TableContext& data) {
  if (!HasUnlistedMetadataTable(data)) return;
  Fail(ErrorKind::kUnsupported, "can't write to ", data.path, ": it has a metadata table ",
       data.config.features.lists_indexes ? "that its properties don't list"
                                          : "from before Hudi 0.11",
       ", which Parka can't keep up. Drop that with `parka index ", data.path,
       " --drop files`. A Java writer that wants one builds it again");
}

InstantTime LastMetadataCompaction(const Timeline& metadata) {
  InstantTime time;
  for (const Instant& commit : metadata.commits()) {
    if (commit.action == Action::kCommit) time = std::max(time, commit.time);
  }
  return time;
}

MetadataTable::MetadataTable(const TableContext& data, TimelinePtr own)
    : data_config_(data.config),
      definitions_(IndexDefinitions::Load(data)),
      snapshot_{.timeline = std::move(own),
                .schema = EntrySchema(),
                .rule = std::make_shared<MergeRule>()} {
  CheckNoCommitIsLost(*snapshot_.timeline);
}

std::shared_ptr<const MetadataTable> MetadataTable::Open(const Timeline& data) {
  const TableContextPtr context =
      data.table().config.has_metadata_table() ? MetadataContext(data.table_ptr()) : nullptr;
  if (!context) return nullptr;
  const auto own = std::make_shared<Timeline>(context);
  if (own->commits().empty()) return nullptr;
  const auto table = std::make_shared<MetadataTable>(data.table(), own);
  // Listed after the metadata table's, so it has each instant that the other mirrors.
  const Timeline now(data.table_ptr());
  const std::optional<TableConfig> config =
      LoadTableConfig(*data.table().storage, data.table().path);
  table->is_ahead_ = !config || config->indexes != data.table().config.indexes;
  for (const Instant& instant : now.instants()) {
    if (instant.action == Action::kSavepoint) continue;
    if (!instant.completed()) table->snapshot_.exceptions[instant.time] = false;
    const std::vector<Instant> known = data.FilesOf(instant);
    const bool is_news = instant.completed() && (known.empty() || !known.back().completed());
    table->is_ahead_ = table->is_ahead_ ||
                       (instant.is_rollback_or_restore() && !instant.completed()) ||
                       (is_news && instant.action != Action::kClean);
  }
  return table;
}

std::string MetadataTable::FileIdPrefix(const std::string& index,
                                        const std::string& partition) const {
  if (index == kColumnStats) return "col-stats-";
  const bool has_partition = index == kRecordIndex && definitions_.partitions_record_index;
  return absl::StrCat(absl::StrReplaceAll(index, {{"_", "-"}}), "-",
                      has_partition ? UrlEncoded(partition, "_-") + "-" : "");
}

const std::vector<FileSlice>& MetadataTable::AllGroupsOf(const std::string& index) const {
  const std::scoped_lock lock(mutex_);
  if (!slices_.contains(index))
    slices_[index] =
        ListSlicesIn(snapshot_, {index}, {.are_indexes_listed = data_config_.HasIndex(index)});
  return slices_[index];
}

std::vector<FileSlice> MetadataTable::GroupsOf(const std::string& index,
                                               const std::string& partition) const {
  const bool has_partition = index == kRecordIndex && definitions_.partitions_record_index;
  const std::string prefix = has_partition ? FileIdPrefix(index, partition) : "";
  std::vector<FileSlice> groups;
  std::ranges::copy_if(AllGroupsOf(index), std::back_inserter(groups), [&](const FileSlice& slice) {
    return slice.group.file_id.starts_with(prefix);
  });
  return groups;
}

}  // namespace parka
