#include "connectors/distributed/tasks.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "connectors/distributed/shuffle_blocks.h"
#include "connectors/files/batch_file.h"
#include "connectors/files/write_files.h"
#include "connectors/statements/statement_rows.h"
#include "core/keys/key_map.h"
#include "core/schema/columns.h"
#include "engine/index/remembered_deletes.h"
#include "engine/services/clustering.h"
#include "engine/services/compaction.h"
#include "engine/write/write_plan.h"
#include "format/schema_text.h"

namespace parka {
namespace {

using nlohmann::json;

// A write as the driver prepared it.
class TaskWrite {
 public:
  explicit TaskWrite(const TaskSetting& setting, const SchemaPtr& schema = nullptr,
                     BatchStream rows = StreamOf({})) {
    const StepPlan& plan = setting.plan;
    const Options options = setting.AllOptions();
    const Location location = Locate(setting.ctx, setting.table, setting.options);
    if (plan.statement.changes_rows()) {
      table.emplace(Table::Open(setting.ctx, location));
      prepared_ = table->PrepareChange(options, plan.statement.merge.inserts());
    } else {
      const bool retypes = plan.statement.RetypesColumns(options);
      const NamedFile input{
          absl::StrCat("partition ", setting.index, " of the DataFrame"),
          StreamBatches(schema ? schema : SchemaFromText(plan.columns), std::move(rows),
                        retypes ? Retyping::kAsChecked : Retyping::kByValues)};
      files_.emplace(setting.ctx, location, Table::OpenIfExists(setting.ctx, location),
                     std::vector{input}, options);
      table.emplace(files_->table());
      prepared_ = files_->Prepare();
    }
    prepared_->snapshot.exceptions = plan.seen.UnseenIn(*prepared_->snapshot.timeline);
  }

  const PreparedWrite& prepared() const { return prepared_.value(); }
  WriteInput InputOfRows() const { return AsGiven(files_.value().Input()); }
  WriteInput AsGiven(WriteInput input) const {
    if (!prepared().options.Flag(Option::kSparkDefaults)) return input;
    return AsSparkWouldRead(std::move(input), table.value());
  }

  std::optional<Table> table;

 private:
  std::optional<FileWrite> files_;
  std::optional<PreparedWrite> prepared_;
};

int SourceOf(const arrow::Schema& rows, const std::string& name) {
  const int source = FindField(rows.fields(), name);
  if (source >= 0) return source;
  Fail(ErrorKind::kInvalidInput, "the statement's rows lack ", name,
       ", as the table's columns have just changed. Nothing was committed; run this again");
}

// A stage task's rows, in the order in which they must take effect.
std::vector<WriteInput> InputsOf(const TaskWrite& write, const WriteStatement& statement,
                                 const SchemaPtr& schema, const BatchStream& rows) {
  if (!statement.changes_rows()) return {write.InputOfRows()};
  const Table& table = write.table.value();
  if (statement.kind == WriteStatement::Kind::kMerge) {
    for (const FieldPtr& column : write.prepared().snapshot.schema->data->fields())
      SourceOf(*schema, MergeColumns::Old(column->name()));
    const MergedRows merged =
        ApplyMergeClauses(statement.merge, table, write.prepared().options, rows);
    return {write.AsGiven(InputOf(merged.changes)), write.AsGiven(InputOf(merged.inserts))};
  }
  const SchemaPtr targets =
      ColumnsOfChange(write.prepared().snapshot, statement.kind == WriteStatement::Kind::kUpdate);
  std::vector<int> sources;
  for (const FieldPtr& column : targets->fields())
    sources.push_back(SourceOf(*schema, column->name()));
  return {InputOf([=, spelling = SqlSpelling(table)] {
    const BatchPtr batch = rows();
    return batch ? Assign(*batch, targets, sources, spelling) : nullptr;
  })};
}

// Runs the tasks under numbers that no other task of the write has. `step` is 0 or 1.
void RunGroupTasks(const TaskSetting& setting, const TaskWrite& write,
                   const std::string& key_column, const std::vector<GroupTask>& tasks, int64_t step,
                   int64_t& tasks_run, Staging& staging) {
  const WriteJob job{write.prepared().snapshot, write.prepared().settings, key_column,
                     setting.plan.instant, staging.ForTasks().create};
  const int64_t first = std::exchange(tasks_run, tasks_run + std::ssize(tasks));
  setting.ctx.ForEach(tasks.size(), [&](size_t i) {
    const size_t number = 2 * (setting.index + setting.plan.last_tasks * (first + i)) + step;
    staging.Add(WriteOutcome{.files = RunGroupTask(job, tasks[i], number)});
  });
}

// Several shards may each have a share of what one group is to get.
void AddShuffleBlocks(const GroupTask& task, const std::string& key_column,
                      std::vector<ShuffleBlock>& blocks) {
  const std::string group =
      task.bucket >= 0 ? absl::StrCat(task.bucket) : task.changes.value().slice.group.file_id;
  const Address address{JoinPath(task.partition, group)};
  json header = {
      {"partition", task.partition}, {"bucket", task.bucket}, {"key_column", key_column}};
  if (const auto& changes = task.changes) {
    header.update({{"slice", changes->slice},
                   {"counts", changes->counts},
                   {"needs_rewrite", changes->needs_rewrite},
                   {"compaction", changes->compaction}});
    if (changes->rows) blocks.push_back(ShuffleBlock::Of(address, "rows", changes->rows));
    if (changes->outright_deletes)
      blocks.push_back(ShuffleBlock::Of(address, "outright_deletes", changes->outright_deletes));
  }
  if (task.insert_count > 0)
    blocks.push_back({address, "inserts", task.inserts, task.first_insert, task.insert_count});
  blocks.push_back({address, header.dump()});
}

void AddShare(const json& header, GroupTask& task) {
  task.partition = header.at("partition");
  task.bucket = header.at("bucket");
  if (!header.contains("slice")) return;
  if (!task.changes) task.changes = {.slice = header["slice"]};
  task.changes->counts += header["counts"].get<RowCounts>();
  task.changes->needs_rewrite = task.changes->needs_rewrite || header["needs_rewrite"].get<bool>();
  task.changes->compaction =
      std::max(task.changes->compaction, header["compaction"].get<InstantTime>());
}

}  // namespace

BatchStream StageTask(const TaskSetting& setting, const SchemaPtr& schema,
                      const BatchStream& rows) {
  const TaskWrite write(setting, schema, rows);
  const PreparedWrite& prepared = write.prepared();
  WriteSettings settings = prepared.settings;
  const bool spans_partitions = settings.spans_partitions();
  // Each row is to keep its partition, and none is to be dropped yet.
  settings.index.is_global = settings.index.is_global && settings.operation == Operation::kDelete;
  settings.combines_keys = true;
  std::vector<ShuffleBlock> blocks;
  bool is_last = false;
  for (const WriteInput& input : InputsOf(write, setting.plan.statement, schema, rows)) {
    const StagedRows staged = StageRows(prepared.snapshot, input, settings, prepared.generator);
    for (const auto& [path, buffer] : staged.partitions) {
      const json header = {
          {"partition", path}, {"key_column", staged.key_column}, {"is_last", is_last}};
      blocks.push_back(ShuffleBlock::Of({spans_partitions ? "" : path}, header.dump(), buffer));
    }
    is_last = true;
  }
  return Send(std::move(blocks), setting.index, setting.ctx.runtime().random());
}

BatchStream ShardTask(const TaskSetting& setting, const BatchStream& fragments) {
  const std::map<std::string, int32_t>& shards = setting.plan.shards;
  Buffers<std::pair<Address, std::string>> buffers(setting.ctx);
  Receive(fragments, [&](const ShuffleChunk& chunk) {
    const auto found = shards.find(chunk.address.target);
    const int32_t count = found == shards.end() ? 1 : found->second;
    std::vector<BatchBuffer*> targets(count);
    for (int32_t shard = 0; shard < count; ++shard)
      targets[shard] = &buffers[{{chunk.address.target, shard}, chunk.header}];
    const auto by_chunk = static_cast<int32_t>((setting.index + chunk.order % INT32_MAX) % count);
    std::vector<int32_t> groups(chunk.rows->num_rows(), by_chunk);
    // By the hash's low end, since a task that must divide its keys again goes by the high one.
    if (const ArrayPtr keys = chunk.rows->GetColumnByName(
            json::parse(chunk.header).at("key_column").get<std::string>()))
      std::ranges::transform(TextViews(*keys), groups.begin(),
                             [&](std::string_view key) { return ShardOf(key, INT32_MAX) % count; });
    AppendByGroup(chunk.rows, groups, targets, std::vector(count, chunk.order));
  });
  std::vector<ShuffleBlock> blocks;
  for (const auto& [name, rows] : buffers.Seal())
    blocks.push_back(ShuffleBlock::Of(name.first, name.second, rows));
  return Send(std::move(blocks), setting.index, setting.ctx.runtime().random());
}

BatchStream RouteTask(const TaskSetting& setting, const BatchStream& fragments) {
  Buffers<Address> buffers(setting.ctx);
  const uint64_t received = Receive(fragments, [&](const ShuffleChunk& chunk) {
    constexpr int64_t kAfterAllOthers = int64_t{1} << 62;
    const json header = json::parse(chunk.header);
    const ArrayPtr paths =
        RepeatText(header.at("partition").get<std::string>(), chunk.rows->num_rows());
    buffers[chunk.address].Append(
        Unwrap(chunk.rows->AddColumn(chunk.rows->num_columns(), kPartitionColumn, paths)),
        chunk.order + (header.at("is_last").get<bool>() ? kAfterAllOthers : 0));
  });
  const auto units = buffers.Seal();
  if (units.empty()) return StreamOf({});
  const TaskWrite write(setting);
  const auto& [changes, options, snapshot, settings, generator] = write.prepared();
  Staging staging(snapshot.table(), setting.plan);
  staging.Add(TaskResult{.received = received});
  std::vector<ShuffleBlock> blocks;
  int64_t tasks_run = 0;
  for (const auto& [address, rows] : units) {
    const WriteInput input{1, [&](size_t) { return rows->Read(); },
                           [](size_t, int64_t) { return "a row of the DataFrame"; }};
    WriteSettings own = settings;
    if (address.shard > 0) own.small_file_bytes = 0;  // Only one shard may fill small files.
    const PlannedWrite plan =
        PlanWrite(snapshot, StageRows(snapshot, input, own, generator), own, generator);
    staging.Add(plan.outcome);
    staging.Add(WriteOutcome{.remembered_deletes = plan.deletes->Store(setting.plan.instant)});
    std::vector<GroupTask> new_groups;
    for (const GroupTask& task : plan.tasks)
      task.changes || task.bucket >= 0 ? AddShuffleBlocks(task, plan.key_column, blocks)
                                       : new_groups.push_back(task);
    RunGroupTasks(setting, write, plan.key_column, new_groups, /*step=*/0, tasks_run, staging);
  }
  blocks.push_back({Address{"", static_cast<int32_t>(setting.index)}, staging.Finish()});
  return Send(std::move(blocks), setting.index, setting.ctx.runtime().random());
}

std::string ChangeTask(const TaskSetting& setting, const BatchStream& fragments) {
  Buffers<std::pair<std::string, std::string>> buffers(setting.ctx);
  std::map<std::string, GroupTask> by_target;
  std::string key_column;
  TaskResult earlier;
  const uint64_t received = Receive(fragments, [&](const ShuffleChunk& chunk) {
    if (chunk.rows)
      return buffers[{chunk.address.target, chunk.header}].Append(chunk.rows, chunk.order);
    if (chunk.address.target.empty()) return earlier.Add(FromJson<TaskResult>(chunk.header));
    const json header = json::parse(chunk.header);
    key_column = header.at("key_column");
    AddShare(header, by_target[chunk.address.target]);
  });
  earlier.received += received;
  if (by_target.empty()) return ToJson(earlier);
  for (const auto& [name, rows] : buffers.Seal()) {
    GroupTask& task = by_target.at(name.first);
    if (name.second == "inserts") {
      task.inserts = rows;
      task.insert_count = rows->rows();
    }
    if (name.second == "rows") task.changes.value().rows = rows;
    if (name.second == "outright_deletes") task.changes.value().outright_deletes = rows;
  }
  std::vector<GroupTask> tasks;
  tasks.reserve(by_target.size());
  for (auto& [target, task] : by_target) tasks.push_back(std::move(task));
  const TaskWrite write(setting);
  Staging staging(write.prepared().snapshot.table(), setting.plan);
  staging.Add(earlier);
  int64_t tasks_run = 0;
  RunGroupTasks(setting, write, key_column, tasks, /*step=*/1, tasks_run, staging);
  return staging.Finish();
}

std::string LoadTask(const TaskSetting& setting, const SchemaPtr& schema, BatchStream rows) {
  const TaskWrite write(setting, schema, std::move(rows));
  const Snapshot& snapshot = write.prepared().snapshot;
  const KeyGenerator& generator = write.prepared().generator;
  WriteSettings settings = write.prepared().settings;
  settings.small_file_bytes = 0;
  Staging staging(snapshot.table(), setting.plan);
  const PlannedWrite plan = PlanWrite(
      snapshot, StageRows(snapshot, write.InputOfRows(), settings, generator), settings, generator);
  staging.Add(plan.outcome);
  const WriteJob job{snapshot, settings, plan.key_column, setting.plan.instant,
                     staging.ForTasks().create};
  setting.ctx.ForEach(plan.tasks.size(), [&](size_t i) {
    // Cantor's pairing gives distinct numbers, though the count of tasks is unknown.
    const size_t sum = setting.index + i;
    staging.Add(WriteOutcome{.files = RunGroupTask(job, plan.tasks[i], sum * (sum + 1) / 2 + i)});
  });
  return staging.Finish();
}

std::string RunRewriteTask(const TaskSetting& setting, std::string_view task) {
  const StepPlan& plan = setting.plan;
  const auto rewrite = FromJson<RewriteTask>(task);
  const Table table = Table::Open(setting.ctx, setting.table, setting.options);
  Snapshot snapshot = Snapshot::ForPlan(table.snapshot().timeline, plan.instant);
  snapshot.exceptions = plan.seen.UnseenIn(*snapshot.timeline);
  const Options options = table.WriterOptions(setting.AllOptions());
  Staging staging(snapshot.table(), plan);
  staging.Add(WriteOutcome{
      .files = rewrite.clusters
                   ? ClusterSlices(snapshot, rewrite, options, staging.ForTasks(), setting.index)
                   : std::vector{CompactSlice(snapshot, rewrite.slices.at(0), options,
                                              staging.ForTasks(), setting.index)}});
  return staging.Finish();
}

}  // namespace parka
