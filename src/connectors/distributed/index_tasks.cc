#include "connectors/distributed/index_tasks.h"

#include "connectors/distributed/shuffle_blocks.h"
#include "engine/table.h"

namespace parka {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableChange::Rows, before, after, keeps_keys, keeps_values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableChange, time, added, removed, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexExpression, type, options, time_zone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexDefinition, fields, is_version_2, expression)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexDefinitions, by_name, partitions_record_index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EntryWriter::GroupName, index, partition, number, count,
                                   is_built)

namespace {

struct IndexingPlan {
  // Of the table's commit, if there is one. They give its columns.
  std::string operation;
  std::optional<std::map<std::string, std::string>> extra;
  std::optional<int64_t> utc_offset_millis;
  IndexDefinitions definitions;
  bool seeks_repeated_key = false;
};

struct EntryShare {
  std::vector<std::string> indexes;
  TableChange change;
  std::map<std::string, size_t> new_groups;
};

// NOLINTBEGIN(misc-use-internal-linkage): the macro's functions.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexingPlan, operation, extra, utc_offset_millis, definitions,
                                   seeks_repeated_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EntryShare, indexes, change, new_groups)
// NOLINTEND(misc-use-internal-linkage)

// The table and its metadata table as the driver, which holds the lock, sees them.
struct IndexedTable {
  explicit IndexedTable(const TaskSetting& setting)
      : plan(FromJson<IndexingPlan>(setting.plan.indexing)),
        state(StateOf(setting, plan)),
        metadata(state.table(), TimelineOfMetadata(state)) {}

  static Snapshot StateOf(const TaskSetting& setting, const IndexingPlan& plan) {
    const auto table = std::make_shared<TableContext>(
        *Table::Open(setting.ctx, setting.table, setting.options).context());
    table->utc_offset_millis = plan.utc_offset_millis;
    const auto timeline = std::make_shared<Timeline>(table);
    Snapshot state = plan.extra
                         ? Snapshot::After(timeline, setting.plan.instant,
                                           {.operation = plan.operation, .extra = *plan.extra})
                         : Snapshot::At(timeline);
    state.exceptions.merge(setting.plan.seen.UnseenIn(*timeline));
    return state;
  }

  static TimelinePtr TimelineOfMetadata(const Snapshot& state) {
    const TableContextPtr own = MetadataContext(state.timeline->table_ptr());
    if (!own) Fail(ErrorKind::kConflict, "the metadata table of ", state.table().path, " is gone");
    return std::make_shared<Timeline>(own);
  }

  const IndexingPlan plan;
  const Snapshot state;
  const MetadataTable metadata;
};

bool IsOfRows(const std::string& index) {
  return index == kRecordIndex || index.starts_with(kSecondaryPrefix);
}

// Adds a task for each of about `count` parts of the change. What `unit_of` names stays together.
void AddShares(const IndexUpdate& update, const std::vector<std::string>& indexes, int64_t count,
               const std::function<FileGroupId(const FileGroupId&)>& unit_of,
               std::vector<std::string>& tasks) {
  if (indexes.empty()) return;
  std::map<FileGroupId, size_t> numbers;
  std::vector<EntryShare> shares;
  const auto change_of = [&](const FileGroupId& group) -> TableChange& {
    const size_t share = numbers.emplace(unit_of(group), numbers.size()).first->second % count;
    if (share == shares.size())
      shares.push_back({indexes, {update.change.time}, update.new_groups});
    return shares[share].change;
  };
  if (!IsOfRows(indexes[0])) {
    for (const FileSlice& file : update.change.added) change_of(file.group).added.push_back(file);
  }
  if (indexes[0] != kFilesIndex) {
    for (const TableChange::Rows& rows : update.change.rows)
      change_of(rows.after.group).rows.push_back(rows);
  }
  for (const EntryShare& share : shares) tasks.push_back(ToJson(share));
}

}  // namespace

std::string PlanOfIndexing(const Snapshot& state, const CommitMetadata* commit,
                           const IndexUpdate& update) {
  IndexingPlan plan{.utc_offset_millis = state.table().utc_offset_millis,
                    .definitions = update.definitions,
                    .seeks_repeated_key = update.seeks_repeated_key};
  if (commit != nullptr) {
    plan.operation = commit->operation;
    plan.extra = commit->extra;
  }
  return ToJson(plan);
}

std::vector<std::string> PlanEntryTasks(const IndexUpdate& update, int64_t cores) {
  // An entry of `files` lists every partition, and those of statistics sum one up.
  std::vector<std::string> of_table;
  std::vector<std::string> of_partitions;
  std::vector<std::string> of_rows;
  for (const std::string& index : update.indexes) {
    if (IsOfRows(index)) {
      of_rows.push_back(index);
    } else {
      (index == kFilesIndex ? of_table : of_partitions).push_back(index);
    }
  }
  const auto partition_of = [](const FileGroupId& group) { return FileGroupId{group.partition}; };
  std::vector<std::string> tasks;
  AddShares(update, of_rows, 2 * cores, std::identity(), tasks);
  AddShares(update, of_partitions, cores, partition_of, tasks);
  AddShares(update, of_table, 1, partition_of, tasks);
  // Even with no files, new groups and the list of partitions are written.
  if (tasks.empty())
    tasks.push_back(
        ToJson(EntryShare{update.indexes, TableChange{update.change.time}, update.new_groups}));
  return tasks;
}

BatchStream EntryTask(const TaskSetting& setting, std::string_view task) {
  const IndexedTable table(setting);
  const auto share = FromJson<EntryShare>(task);
  EntryWriter writer(table.metadata);
  GatherEntries(table.state,
                {share.change, share.indexes, table.plan.definitions, share.new_groups}, writer);
  Buffers<std::pair<Address, std::string>> buffers(setting.ctx);
  writer.ForEachGroup([&](const EntryWriter::GroupName& name, const BatchStream& entries) {
    const Address address{table.metadata.FileIdPrefix(name.index, name.partition),
                          static_cast<int32_t>(name.number)};
    BatchBuffer& buffer = buffers[{address, ToJson(name)}];
    while (const BatchPtr batch = entries()) buffer.Append(batch);
  });
  std::vector<ShuffleBlock> blocks;
  for (const auto& [name, rows] : buffers.Seal()) {
    blocks.push_back(rows->rows() > 0 ? ShuffleBlock::Of(name.first, name.second, rows)
                                      : ShuffleBlock{name.first, name.second});
  }
  return Send(std::move(blocks), setting.index, setting.ctx.runtime().random());
}

std::string IndexTask(const TaskSetting& setting, const BatchStream& fragments) {
  const IndexedTable table(setting);
  EntryWriter writer(table.metadata);
  TaskResult result;
  result.received = Receive(fragments, [&](const ShuffleChunk& chunk) {
    writer.Append(FromJson<EntryWriter::GroupName>(chunk.header), chunk.rows);
  });
  if (table.plan.seeks_repeated_key) SeekRepeatedKey(*table.state.timeline, table.metadata, writer);
  Staging staging(table.state.table(), setting.plan);
  result.outcome.files = writer.Write(staging.ForTasks());
  result.repeated_key = writer.repeated_key().value_or("");
  staging.Add(result);
  return staging.Finish();
}

}  // namespace parka
