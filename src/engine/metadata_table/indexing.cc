#include "engine/metadata_table/indexing.h"

#include <algorithm>

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "common/text.h"
#include "core/config/instant_time.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_logs.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "core/transaction/conflicts.h"
#include "engine/metadata_table/entries.h"
#include "engine/metadata_table/expression_index.h"
#include "engine/metadata_table/index_update.h"
#include "engine/metadata_table/record_index_flags.h"
#include "engine/metadata_table/statistics.h"

namespace parka {
namespace {

bool IsSecondary(const std::string& index) { return index.starts_with(kSecondaryPrefix); }

// "" for `files`.
std::string NeedOf(const std::string& index) {
  if (index == kFilesIndex) return "";
  if (index == kPartitionStats) return kColumnStats;
  return IsSecondary(index) ? kRecordIndex : kFilesIndex;
}

// "" if the table can have the index.
std::string ObstacleToBuilding(const std::string& index, const TableConfig& config) {
  bool TableFeatures::* feature = &TableFeatures::lists_indexes;
  if (index == kRecordIndex) feature = &TableFeatures::has_record_index;
  if (index == kPartitionStats) feature = &TableFeatures::has_partition_stats;
  if (IsIndexOnColumn(index)) feature = &TableFeatures::has_secondary_indexes;
  if (!(config.features.*feature)) {
    const int version = TableFeatures::OldestVersionWith(feature);
    return absl::StrCat("that needs table version ", version,
                        " or later. Run `parka upgrade TABLE --to ", version, "`");
  }
  if (index == kPartitionStats && config.partition_fields.empty())
    return "the table has no partitions";
  if ((index == kRecordIndex || index == kBloomFilters) && !config.has_meta_columns)
    return "the table stores no record keys";
  return "";
}

// Holds the table's lock, and sees its properties as they are now.
class Indexer {
 public:
  explicit Indexer(const ServiceRequest& request)
      : lock_(request.table, request.locking()), table_(request.table), options_(request.options) {
    Reload();
  }

  ServiceReport Build(const IndexRequest& index) {
    if (table_->config.HasIndex(index.name) && MetadataContext(table_)) return {};
    const Snapshot state = Snapshot::At(std::make_shared<Timeline>(table_));
    CheckIsQuietForIndexing(*state.timeline);
    const IndexDefinition definition = Define(state, index);
    ServiceReport report;
    if (const std::string need = NeedOf(index.name); !need.empty())
      report = Build({need, need == kColumnStats ? index.fields : std::vector<std::string>()});
    if (index.name == kFilesIndex) CreateMetadataTable();
    Properties properties = table_->config.properties;
    IndexDefinitions definitions{{{index.name, definition}}, index.is_partitioned};
    if (index.name == kColumnStats || index.name == kRecordIndex || IsIndexOnColumn(index.name))
      definitions.Store(*table_, index.name, properties);
    const InstantTime time = Fill(state, index.name, definitions);
    if (index.name == kRecordIndex) FlagAsBuilt(*state.timeline);
    const std::string type = options_.Text(Option::kIndexType);
    if (index.name == kRecordIndex && !index.is_partitioned && type != "RECORD_INDEX" &&
        !type.starts_with("GLOBAL_") && !options_.Flag(Option::kIndexIsGlobal))
      AddFlag(*table_, RecordIndexFlag::kNotGlobal);
    std::vector<std::string> indexes = table_->config.indexes;
    indexes.push_back(index.name);
    std::ranges::sort(indexes);
    std::vector<std::string> unfinished = table_->config.inflight_indexes;
    std::erase(unfinished, index.name);
    List(std::move(properties), indexes, unfinished);
    report.Add({{"Built the index " + index.name}, {time}});
    return report;
  }

  ServiceReport Drop(const std::string& name, bool dry_run) {
    std::vector<std::string> indexes = table_->config.indexes;
    std::vector<std::string> unfinished = table_->config.inflight_indexes;
    std::vector<std::string> dropped = indexes;
    dropped.insert(dropped.end(), unfinished.begin(), unfinished.end());
    if (dropped.empty() && HasUnlistedMetadataTable(*table_)) dropped = {kFilesIndex};
    if (std::ranges::count(dropped, name) == 0) {
      Fail(ErrorKind::kInvalidInput, table_->path, " has no index ", Quoted(name), ". It has ",
           dropped.empty() ? "none" : JoinList(dropped, ", "));
    }
    if (name != kFilesIndex) {
      for (const std::string& other : dropped) {
        if (NeedOf(other) == name)
          Fail(ErrorKind::kInvalidInput, "the index ", other, " needs ", name,
               ". Drop that one first");
      }
      dropped = {name};
    }
    const std::string folder = JoinPath(kMetadataTableFolder, name == kFilesIndex ? "" : name);
    ServiceReport report{
        {absl::StrCat(dry_run ? "Would drop " : "Dropped ", JoinList(dropped, ", "))},
        {},
        {folder}};
    if (dry_run) return report;
    for (const std::string& index : dropped) {
      std::erase(indexes, index);
      std::erase(unfinished, index);
    }
    Properties properties = table_->config.properties;
    if (table_->config.features.lists_indexes) List(properties, indexes, unfinished);
    if (name == kFilesIndex) {
      DeleteMetadataTable(*table_);
    } else {
      IndexDefinitions().Store(*table_, name, properties);
      table_->storage->DeleteFolder(table_->PathOf(folder), Durability::kSynced);
    }
    return report;
  }

 private:
  void Reload() {
    table_ = std::make_shared<TableContext>(
        table_->ctx, table_->storage, table_->path,
        LoadTableConfig(*table_->storage, table_->path).value_or(table_->config), table_->listener,
        nullptr, table_->utc_offset_millis);
  }

  // Readers trust an index from the moment that it is listed.
  void List(Properties properties, const std::vector<std::string>& indexes,
            const std::vector<std::string>& unfinished) {
    IndexDefinitions::ForgetZones(indexes, properties);
    properties[kIndexesKey] = JoinList(indexes);
    properties[kInflightIndexesKey] = JoinList(unfinished);
    StoreTableProperties(*table_->storage, table_->path, std::move(properties));
    Reload();
  }

  // Below table version 8, the logs of an unfinished write can't be told by their names.
  IndexDefinition Define(const Snapshot& state, const IndexRequest& index) const {
    const auto refuse = [&](const auto&... reason) {
      Fail(ErrorKind::kInvalidInput, "can't build the index ", index.name, ": ", reason...);
    };
    if (!CanMaintain(index.name) || !IsAvroName(index.name) || index.name == kSecondaryPrefix ||
        index.name == kExpressionPrefix) {
      refuse(
          "Parka builds files, column_stats, partition_stats, bloom_filters, record_index, and "
          "secondary_index_NAME. SQL's CREATE INDEX builds expression indexes");
    }
    if (const std::string obstacle = ObstacleToBuilding(index.name, table_->config);
        !obstacle.empty())
      refuse(obstacle);
    if (index.is_partitioned && !table_->config.features.has_partitioned_record_index)
      refuse("a partitioned one needs table version 9. Run `parka upgrade TABLE --to 9`");
    if (IsSecondary(index.name) && index.fields.size() != 1)
      refuse("name its one column with --columns");
    if (IsSecondary(index.name) && table_->config.HasIndex(kRecordIndex) &&
        IndexDefinitions::Load(*table_).partitions_record_index)
      refuse("it needs a record index that isn't partitioned");
    IndexDefinition definition = IndexDefinitions().Of(index.name, table_->config);
    const arrow::Schema& columns = *state.schema->in_files().stored;
    for (const std::string& field : index.fields) {
      const TypePtr type = TypeOfField(columns, field);
      if (!type)
        refuse("the table has no column ", Quoted(field), ".",
               Suggestion(field, columns.field_names()));
      const bool is_fit =
          HasStatistics(*type, IsIndexOnColumn(index.name) || definition.is_version_2) &&
          !(IsSecondary(index.name) &&
            (type->id() == arrow::Type::BINARY || type->id() == arrow::Type::FIXED_SIZE_BINARY));
      if (!is_fit) refuse("the column ", field, " is of type ", TypeName(*type));
      const int column = FindField(columns.fields(), field);
      definition.fields.push_back(column < 0 ? field : columns.field(column)->name());
    }
    if (index.name == kColumnStats && index.fields.empty())
      definition.fields = DefaultStatsFields(state, definition.is_version_2);
    if (index.name.starts_with(kExpressionPrefix)) {
      definition.expression = index.expression;
      if (const std::string obstacle = ObstacleToExpression(state, definition); !obstacle.empty())
        refuse(obstacle);
      CheckExpression(state, definition);
    }
    return definition;
  }

  void CreateMetadataTable() {
    const TableConfig& data = table_->config;
    if (!data.indexes.empty() || !data.inflight_indexes.empty()) List(data.properties, {}, {});
    Storage& storage = *table_->storage;
    const std::string path = table_->PathOf(kMetadataTableFolder);
    storage.DeleteFolder(path, Durability::kSynced);
    Properties properties = LayoutProperties(table_->config.version);
    properties.insert({{"hoodie.table.name", table_->config.name + "_metadata"},
                       {"hoodie.table.type", "MERGE_ON_READ"},
                       {kParkaVersionKey, "1"},
                       {"hoodie.table.base.file.format", "HFILE"},
                       {"hoodie.table.recordkey.fields", "key"},
                       {"hoodie.populate.meta.fields", "false"},
                       {"hoodie.datasource.write.drop.partition.columns", "false"},
                       {kPayloadKey, "org.apache.hudi.metadata.HoodieMetadataPayload"}});
    if (table_->config.features.has_key_generator_type) {
      properties.emplace("hoodie.table.keygenerator.type", "HOODIE_TABLE_METADATA");
    } else {
      properties.emplace("hoodie.table.keygenerator.class",
                         "org.apache.hudi.metadata.HoodieTableMetadataKeyGenerator");
    }
    if (table_->config.features.has_merge_modes) {
      properties.insert({{"hoodie.record.merge.mode", "CUSTOM"},
                         {"hoodie.record.merge.strategy.id", kPayloadStrategy}});
    } else {
      properties.emplace("hoodie.compaction.record.merger.strategy", kEventTimeStrategy);
    }
    MakeTableFolders(storage, path, TableConfig::FromProperties(properties));
    StoreTableProperties(storage, path, std::move(properties));
  }

  // Every committed file, for reads of the past, and the rows of the newest slices.
  TableChange WholeTable(const Snapshot& state, const InstantTime& time) const {
    TableChange change{time};
    for (const auto& [partition, entries] : ListPartitions(*table_)) {
      for (const DirectoryEntry& entry : entries) {
        const auto name = entry.is_directory ? std::nullopt : ParseDataFileName(entry.name);
        if (!name) continue;
        const Instant* write = state.timeline->FindWrite(name->instant);
        const bool is_named_for_plan =
            write != nullptr && name->is_log() && !table_->config.features.has_log_per_commit;
        if (state.Sees(name->instant) || is_named_for_plan)
          change.AddFile({partition, name->file_id}, entry.name, entry.size);
      }
    }
    for (const FileSlice& slice : ListSlices(state)) change.rows.push_back({{slice.group}, slice});
    return change;
  }

  // The number of an index's file groups can never change, so indexes of rows get spare ones.
  static std::map<std::string, size_t> CountGroups(const Snapshot& state, const TableChange& change,
                                                   const std::string& index, bool is_partitioned) {
    constexpr int64_t kRowsPerGroup = 4'000'000;
    constexpr int64_t kMinGroups = 4;
    if (index != kRecordIndex && !IsSecondary(index)) return {{"", 1}};
    std::map<std::string, int64_t> rows;
    if (!is_partitioned) rows[""] = 0;
    for (const TableChange::Rows& group : change.rows)
      rows[is_partitioned ? group.after.group.partition : ""] += EstimatedRows(state, group.after);
    std::map<std::string, size_t> groups;
    for (const auto& [partition, count] : rows)
      groups[partition] = std::max(count / kRowsPerGroup + 1, is_partitioned ? 1 : kMinGroups);
    return groups;
  }

  // `built` has the index's definition, parts of which the table doesn't record yet.
  InstantTime Fill(const Snapshot& state, const std::string& index,
                   const IndexDefinitions& built) const {
    const TableContextPtr own = MetadataContext(table_);
    own->storage->DeleteFolder(own->PathOf(index),
                               Durability::kSynced);  // From an attempt that died.
    TimelineEditor editor(own, {.caller_lock = CallerLock{.is_held = true}});
    const MetadataTable table(*table_, editor.timeline());
    const Instant instant = editor.NewInstant(Action::kDeltaCommit);
    TableChange change = WholeTable(state, instant.time);
    // As in Java, it begins with only the newest slices.
    if (index.starts_with(kExpressionPrefix)) change.added.clear();
    const bool is_partitioned =
        index == kRecordIndex && table.definitions().partitions_record_index;
    const IndexUpdate update{
        .change = change,
        .indexes = {index},
        .definitions = index.starts_with(kExpressionPrefix) ? built : table.definitions(),
        .new_groups = CountGroups(state, change, index, is_partitioned)};
    Transaction transaction(editor, instant, "");
    transaction.Commit({.operation = "BULK_INSERT_PREPPED",
                        .files = WriteEntries(state, nullptr, table, update, transaction).files},
                       RecordedEntrySchema(table_->config.features));
    return instant.time;
  }

  TimelineEditor lock_;
  TableContextPtr table_;
  Options options_;
};

}  // namespace

std::vector<IndexRequest> MissingIndexes(const TableConfig& config, const Options& options) {
  const std::string type = options.Text(Option::kIndexType);
  const bool is_partitioned =
      type == "RECORD_LEVEL_INDEX" || options.Flag(Option::kPartitionedRecordIndex);
  const std::vector<std::string> columns = SplitList(options.Text(Option::kStatsColumns));
  std::vector<IndexRequest> wanted;
  if (options.Flag(Option::kMetadataTable)) wanted.push_back({kFilesIndex});
  if (options.Flag(Option::kColumnStats)) wanted.push_back({kColumnStats, columns});
  if (options.Flag(Option::kPartitionStats)) wanted.push_back({kPartitionStats, columns});
  if (options.Flag(Option::kBloomFilters)) wanted.push_back({kBloomFilters});
  if (options.Flag(Option::kRecordIndex) || type == "RECORD_INDEX" || is_partitioned)
    wanted.push_back({kRecordIndex, {}, is_partitioned});
  std::erase_if(wanted, [&](const IndexRequest& index) {
    return config.HasIndex(index.name) || !ObstacleToBuilding(index.name, config).empty();
  });
  return wanted;
}

ServiceReport BuildIndex(const ServiceRequest& request, const IndexRequest& index) {
  return Indexer(request).Build(index);
}

void DeleteMetadataTable(const TableContext& table) {
  IndexDefinitions::Delete(table);
  const std::string folder = table.PathOf(kMetadataTableFolder);
  // Java before 0.14 would use what is left of it, for as long as it opens.
  if (!table.config.features.ignores_unlisted_metadata_table)
    table.storage->Delete(JoinPath(folder, kPropertiesFile), Durability::kSynced);
  table.storage->DeleteFolder(folder, Durability::kSynced);
}

void CheckIsQuietForIndexing(const Timeline& timeline) {
  CheckNothingIsCleaned(timeline);
  for (const Instant& instant : timeline.Pending()) {
    if (!instant.is_rollback_or_restore() && (instant.action != Action::kDeltaCommit ||
                                              timeline.table().config.features.has_log_per_commit))
      continue;
    throw Blocked(
        instant,
        absl::StrCat("an index can't be built until the ", instant.action, " ", instant.time,
                     " has ended. If its writer is dead, run `parka rollback TABLE",
                     instant.is_write() ? " " + instant.time.text() : "", "`"));
  }
}

ServiceReport DropIndex(const ServiceRequest& request, const std::string& name) {
  return Indexer(request).Drop(name, request.dry_run);
}

}  // namespace parka
