#include "connectors/distributed/tasks.h"

#include <mutex>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "connectors/distributed/plan.h"
#include "connectors/distributed/shuffle_blocks.h"
#include "connectors/files/batch_file.h"
#include "connectors/files/write_files.h"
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
                     BatchStream rows = StreamOf({}))
      : plan(FromJson<StepPlan>(setting.plan)),
        files(Fit(setting, plan, schema ? schema : SchemaFromText(plan.columns), std::move(rows))),
        prepared(files.Prepare()) {
    prepared.snapshot.exceptions = plan.seen.UnseenIn(*prepared.snapshot.timeline);
  }

  const StepPlan plan;
  const FileWrite files;
  PreparedWrite prepared;

 private:
  static FileWrite Fit(const TaskSetting& setting, const StepPlan& plan, const SchemaPtr& schema,
                       BatchStream rows) {
    Options options = setting.options;
    for (const auto& [key, value] : plan.options) options.Set(key, value, setting.ctx.warn);
    const OperationContext& ctx = setting.ctx;
    const Location location = Locate(ctx, setting.table, setting.options);
    const std::string name = absl::StrCat("partition ", setting.index, " of the DataFrame");
    // The driver has seen no row, so no value may widen a column.
    return {ctx,
            location,
            Table::OpenIfExists(ctx, location),
            {{name, StreamBatches(schema, std::move(rows))}},
            options};
  }
};

// Collects the files of one attempt at a task. Thread-safe.
class Staging {
 public:
  Staging(const TableContext& table, const StepPlan& plan) : table_(table), plan_(plan) {
    if (table.storage->OpenIfExists(JoinPath(plan.staging_folder, kStagingProof))) return;
    Fail(ErrorKind::kIo, "this executor doesn't see the driver's ", plan.staging_folder,
         ". Keep the table on storage that they share");
  }

  TaskFiles ForTasks() {
    return {plan_.instant, plan_.attempt, std::bind_front(&Staging::Create, this)};
  }

  void Add(const WriteOutcome& outcome) {
    const std::scoped_lock lock(mutex_);
    result_.Add({outcome});
  }

  void Add(const TaskResult& result) { result_.Add(result); }
  std::string Finish() const { return ToJson(result_); }

 private:
  std::unique_ptr<OutputFile> Create(const std::string& partition, const DataFileName& name,
                                     bool has_group) {
    const StagedFile file{partition, name, has_group, table_.ctx->NewUuid()};
    const std::scoped_lock lock(mutex_);
    result_.staged.push_back(file);
    return table_.storage->Create(JoinPath(plan_.staging_folder, file.staged_name));
  }

  const TableContext& table_;
  const StepPlan& plan_;
  std::mutex mutex_;
  TaskResult result_;
};

// Buffers by name, in one budget.
template <typename Name>
class Buffers {
 public:
  explicit Buffers(const OperationContext& ctx)
      : area_(std::make_shared<SpillArea>(ctx, ctx.buffer_budget())) {}

  BatchBuffer& operator[](const Name& name) {
    std::shared_ptr<BatchBuffer>& buffer = buffers_[name];
    if (!buffer) buffer = std::make_shared<BatchBuffer>(area_);
    return *buffer;
  }

  std::map<Name, std::shared_ptr<BatchBuffer>> Seal() {
    for (const auto& [name, buffer] : buffers_) buffer->Seal();
    return std::move(buffers_);
  }

 private:
  std::shared_ptr<SpillArea> area_;
  std::map<Name, std::shared_ptr<BatchBuffer>> buffers_;
};

// Runs the tasks under numbers that no other task of the write has. `step` is 0 or 1.
void RunGroupTasks(const TaskSetting& setting, const TaskWrite& write,
                   const std::string& key_column, const std::vector<GroupTask>& tasks, int64_t step,
                   int64_t& tasks_run, Staging& staging) {
  const WriteJob job{write.prepared.snapshot, write.prepared.settings, key_column,
                     write.plan.instant, staging.ForTasks().create};
  const int64_t first = std::exchange(tasks_run, tasks_run + std::ssize(tasks));
  setting.ctx.ForEach(tasks.size(), [&](size_t i) {
    const size_t number = 2 * (setting.index + setting.count * (first + i)) + step;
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

BatchStream StageTask(const TaskSetting& setting, const SchemaPtr& schema, BatchStream rows) {
  const TaskWrite write(setting, schema, std::move(rows));
  WriteSettings settings = write.prepared.settings;
  const bool spans_partitions = settings.spans_partitions();
  // Each row is to keep its partition, and none is to be dropped yet.
  settings.index.is_global = settings.index.is_global && settings.operation == Operation::kDelete;
  settings.combines_keys = true;
  const StagedRows staged =
      StageRows(write.prepared.snapshot, write.files.Input(), settings, write.prepared.generator);
  std::vector<ShuffleBlock> blocks;
  for (const auto& [path, buffer] : staged.partitions) {
    blocks.push_back(ShuffleBlock::Of(
        {spans_partitions ? "" : path},
        json{{"partition", path}, {"key_column", staged.key_column}}.dump(), buffer));
  }
  return Send(std::move(blocks), setting.index, setting.ctx.runtime().random());
}

BatchStream ShardTask(const TaskSetting& setting, const std::map<std::string, int32_t>& shards,
                      const BatchStream& fragments) {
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
    const ArrayPtr paths = RepeatText(json::parse(chunk.header).at("partition").get<std::string>(),
                                      chunk.rows->num_rows());
    buffers[chunk.address].Append(
        Unwrap(chunk.rows->AddColumn(chunk.rows->num_columns(), kPartitionColumn, paths)),
        chunk.order);
  });
  const auto units = buffers.Seal();
  if (units.empty()) return StreamOf({});
  const TaskWrite write(setting);
  const auto& [changes, options, snapshot, settings, generator] = write.prepared;
  Staging staging(snapshot.table(), write.plan);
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
    staging.Add(WriteOutcome{.remembered_deletes = plan.deletes->Store(write.plan.instant)});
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
  Staging staging(write.prepared.snapshot.table(), write.plan);
  staging.Add(earlier);
  int64_t tasks_run = 0;
  RunGroupTasks(setting, write, key_column, tasks, /*step=*/1, tasks_run, staging);
  return staging.Finish();
}

std::string LoadTask(const TaskSetting& setting, const SchemaPtr& schema, BatchStream rows) {
  const TaskWrite write(setting, schema, std::move(rows));
  const Snapshot& snapshot = write.prepared.snapshot;
  const KeyGenerator& generator = write.prepared.generator;
  WriteSettings settings = write.prepared.settings;
  settings.small_file_bytes = 0;
  Staging staging(snapshot.table(), write.plan);
  const PlannedWrite plan = PlanWrite(
      snapshot, StageRows(snapshot, write.files.Input(), settings, generator), settings, generator);
  staging.Add(plan.outcome);
  const WriteJob job{snapshot, settings, plan.key_column, write.plan.instant,
                     staging.ForTasks().create};
  setting.ctx.ForEach(plan.tasks.size(), [&](size_t i) {
    // Cantor's pairing gives distinct numbers, though the count of tasks is unknown.
    const size_t sum = setting.index + i;
    staging.Add(WriteOutcome{.files = RunGroupTask(job, plan.tasks[i], sum * (sum + 1) / 2 + i)});
  });
  return staging.Finish();
}

std::string RunRewriteTask(const TaskSetting& setting, std::string_view task) {
  const auto plan = FromJson<StepPlan>(setting.plan);
  const auto rewrite = FromJson<RewriteTask>(task);
  const Table table = Table::Open(setting.ctx, setting.table, setting.options);
  Snapshot snapshot = Snapshot::ForPlan(table.snapshot().timeline, plan.instant);
  snapshot.exceptions = plan.seen.UnseenIn(*snapshot.timeline);
  const Options options = table.WriterOptions(setting.options);
  Staging staging(snapshot.table(), plan);
  staging.Add(WriteOutcome{
      .files = rewrite.clusters
                   ? ClusterSlices(snapshot, rewrite, options, staging.ForTasks(), setting.index)
                   : std::vector{CompactSlice(snapshot, rewrite.slices.at(0), options,
                                              staging.ForTasks(), setting.index)}});
  return staging.Finish();
}

}  // namespace parka
