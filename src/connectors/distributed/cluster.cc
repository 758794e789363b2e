#include "connectors/distributed/cluster.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>

#include "connectors/distributed/index_tasks.h"

namespace parka {
namespace {

// Has a folder for each instant. Java would take any file among the markers for one of them.
constexpr std::string_view kStagingFolder = ".hoodie/.parka-staging";

// Deletes the staged files that dead drivers and their tasks have left.
void SweepStaging(const TableContextPtr& table) {
  const std::string folder = table->PathOf(kStagingFolder);
  const std::vector<DirectoryEntry> entries = table->storage->List(folder);
  if (entries.empty()) return;
  const Timeline timeline(table);
  for (const DirectoryEntry& entry : entries) {
    const Instant* write =
        timeline.FindWrite(InstantTime(entry.name.substr(0, entry.name.find('-'))));
    if (write == nullptr || write->completed())
      table->storage->DeleteFolder(JoinPath(folder, entry.name), Durability::kUnsynced);
  }
}

}  // namespace

TaskResult Cluster::RunAndAdopt(Step step, const Snapshot& snapshot, const TableContextPtr& written,
                                Transaction& transaction) const {
  const TableContext& table = *written;
  SweepStaging(written);
  step.table = snapshot.table().path;
  StepPlan& plan = step.plan;
  plan.seen = SeenCommits::Of(*snapshot.timeline);
  plan.instant = transaction.time();
  plan.attempt = transaction.ForTasks().attempt;
  plan.staging_folder = absl::StrCat(table.PathOf(kStagingFolder), "/", transaction.time(), "-",
                                     table.ctx->NewUuid());
  const std::string proof = JoinPath(plan.staging_folder, kStagingProof);
  const absl::Cleanup remove_the_rest = [&] {
    try {
      // In this order, a task that is still running either has its files removed here, or finds
      // that it must remove them itself.
      table.storage->Delete(proof, Durability::kUnsynced);
      table.storage->DeleteFolder(plan.staging_folder, Durability::kUnsynced);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next driver sweeps it.
    }
  };
  table.storage->PublishIfAbsent(proof, "", Durability::kUnsynced);
  const std::vector<std::string> results = run_(step);
  const size_t expected = step.kind == Step::Kind::kRewrite ? step.tasks.size() : results.size();
  if (results.size() != expected)
    Fail(ErrorKind::kIo, "only ", results.size(), " of ", expected, " tasks answered");
  TaskResult all;
  for (const std::string& line : results) all.Add(FromJson<TaskResult>(line));
  if (all.received != 0)
    Fail(ErrorKind::kConflict,
         "the cluster kept mixing the rows of two attempts at one task, as it may when executors "
         "are lost. Nothing was committed; run this again");
  table.ForEachInParallelIo(all.staged.size(), [&](size_t i) {
    const StagedFile& file = all.staged[i];
    transaction.AdoptFile(file.partition, file.name, file.has_group,
                          JoinPath(plan.staging_folder, file.staged_name));
  });
  return all;
}

StagedSizes Cluster::Stage(const std::string& table, const StepPlan& plan) const {
  const std::vector<std::string> results = run_({Step::Kind::kStage, table, plan});
  StagedSizes sizes;
  for (size_t i = 0; i < results.size(); i += 2) {
    int64_t bytes = 0;
    if (i + 1 == results.size() || !absl::SimpleAtoi(results[i + 1], &bytes))
      Fail(ErrorKind::kUsage, "a stage step's results are targets, each followed by its bytes");
    sizes[results[i]] += bytes;
  }
  return sizes;
}

WriteOutcome Cluster::Write(const Snapshot& snapshot, StepPlan plan, const StagedSizes& staged,
                            Transaction& transaction) const {
  int64_t all_bytes = 0;
  int64_t all_shards = 0;
  for (const auto& [target, bytes] : staged) {
    all_bytes += bytes;
    if (bytes > bytes_per_task_)
      all_shards += plan.shards[target] = static_cast<int32_t>(1 + bytes / bytes_per_task_);
  }
  // Targets reach tasks by a hash, so there are more tasks than an even division would need.
  const int64_t routers = std::max({std::min<int64_t>(std::ssize(staged), 2 * cores_),
                                    2 * all_shards, 2 * all_bytes / bytes_per_task_, int64_t{1}});
  plan.last_tasks = std::max(routers, 2 * cores_);
  return RunAndAdopt({.kind = Step::Kind::kWrite, .plan = std::move(plan), .route_tasks = routers},
                     snapshot, snapshot.timeline->table_ptr(), transaction)
      .outcome;
}

WriteOutcome Cluster::Load(const Snapshot& snapshot, StepPlan plan,
                           Transaction& transaction) const {
  return RunAndAdopt({.kind = Step::Kind::kLoad, .plan = std::move(plan)}, snapshot,
                     snapshot.timeline->table_ptr(), transaction)
      .outcome;
}

std::vector<WriteStat> Cluster::Rewrite(const Snapshot& snapshot,
                                        const std::vector<RewriteTask>& tasks,
                                        const Options& options, Transaction& transaction) const {
  if (tasks.empty()) return {};
  Step step{Step::Kind::kRewrite};
  step.plan.options = options.ToMap();
  for (const RewriteTask& task : tasks) step.tasks.push_back(ToJson(task));
  return RunAndAdopt(std::move(step), snapshot, snapshot.timeline->table_ptr(), transaction)
      .outcome.files;
}

WrittenEntries Cluster::WriteEntries(const Snapshot& state, const CommitMetadata* commit,
                                     const MetadataTable& table, const IndexUpdate& update,
                                     Transaction& transaction) const {
  Step step{.kind = Step::Kind::kIndex, .tasks = PlanEntryTasks(update, cores_)};
  step.plan.indexing = PlanOfIndexing(state, commit, update);
  step.plan.last_tasks = 2 * cores_;
  TaskResult all =
      RunAndAdopt(std::move(step), state, table.snapshot().timeline->table_ptr(), transaction);
  WrittenEntries written{std::move(all.outcome.files)};
  if (!all.repeated_key.empty()) written.repeated_key = all.repeated_key;
  return written;
}

}  // namespace parka
