#include "connectors/distributed/driver.h"

#include <absl/cleanup/cleanup.h>

#include "connectors/distributed/plan.h"
#include "connectors/files/batch_file.h"
#include "connectors/files/write_files.h"
#include "core/config/instant_time.h"
#include "core/timeline/checkpoint_commits.h"
#include "engine/write_session.h"
#include "format/schema_text.h"

namespace parka {
namespace {

// Has a folder for each instant. Java would take any file among the markers for one of them.
constexpr std::string_view kStagingFolder = ".hoodie/.parka-staging";
constexpr const char* kQueryKey = "parka.spark.query";
constexpr const char* kBatchKey = "parka.spark.batch";

class BatchIsWritten : public Error {
 public:
  BatchIsWritten() : Error(ErrorKind::kInvalidInput, "the table has this batch") {}
};

void CheckIsNew(const Timeline& timeline, const StreamBatch& batch) {
  const auto is_own = [&](const ExtraMetadata& extra) {
    return extra.contains(kQueryKey) && extra.at(kQueryKey) == batch.query;
  };
  const std::optional<Instant> last = CheckpointCommits(timeline, is_own).Next();
  if (last && std::stoll(timeline.MetadataOf(*last).extra.at(kBatchKey)) >= batch.number)
    throw BatchIsWritten();
}

// Deletes the staged files that dead drivers have left, or tasks that outlived their driver.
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

// Has the cluster run a step, and moves the files that its tasks staged into the transaction.
// There are no `tasks` if the cluster divides the work itself.
WriteOutcome RunAndAdopt(const Snapshot& snapshot, Transaction& transaction, StepPlan plan,
                         const StepRunner& run, const std::string& step,
                         const std::optional<std::vector<std::string>>& tasks = {}) {
  const TableContext& table = snapshot.table();
  SweepStaging(snapshot.timeline->table_ptr());
  plan.seen = SeenCommits::Of(*snapshot.timeline);
  plan.instant = transaction.time();
  plan.attempt = transaction.ForTasks().attempt;
  plan.staging_folder = absl::StrCat(table.PathOf(kStagingFolder), "/", transaction.time(), "-",
                                     table.ctx->NewUuid());
  const absl::Cleanup remove_the_rest = [&] {
    try {
      table.storage->DeleteFolder(plan.staging_folder, Durability::kUnsynced);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next driver sweeps it.
    }
  };
  // An executor that can't see this file knows that it doesn't share the driver's storage.
  table.storage->PublishIfAbsent(JoinPath(plan.staging_folder, kStagingProof), "",
                                 Durability::kUnsynced);
  const std::vector<std::string> results =
      run(step, ToJson(plan), tasks.value_or(std::vector<std::string>()));
  if (tasks && results.size() != tasks->size())
    Fail(ErrorKind::kIo, "only ", results.size(), " of ", tasks->size(), " tasks answered");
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
  return std::move(all.outcome);
}

}  // namespace

std::optional<WriteSummary> DistributedWrite(const OperationContext& ctx, const WriteTarget& target,
                                             const SchemaPtr& columns,
                                             const std::optional<StreamBatch>& batch,
                                             const StepRunner& run) try {
  const Options& options = target.options;
  if (target.existing && batch) CheckIsNew(target.existing->timeline(), *batch);
  const FileWrite files(ctx, target.location, target.existing,
                        {{"the DataFrame", StreamBatches(columns, StreamOf({}))}}, options);
  PreparedWrite write = files.Prepare();
  write.settings.commit_options = target.commit_options;
  write.settings.commit_options.skips_services = true;
  if (batch) {
    write.settings.commit_options.extra_metadata = {{kQueryKey, batch->query},
                                                    {kBatchKey, absl::StrCat(batch->number)}};
    write.settings.commit_options.check = [&](const Timeline& now) { CheckIsNew(now, *batch); };
  }
  const StepPlan staging{SeenCommits::Of(*write.snapshot.timeline), SchemaToText(*columns),
                         options.ToMap()};
  std::set<std::string> partitions;
  const bool needs_shuffle = write.settings.operation != Operation::kBulkInsert ||
                             write.settings.combines_keys || write.settings.index.buckets;
  if (needs_shuffle && !write.settings.partitions_to_delete) {
    for (const std::string& line : run("stage", ToJson(staging), {}))
      partitions.insert(FromJson<std::string>(line));
  }
  WriteSession session(files.table(), std::move(write));
  session.StageElsewhere(
      std::move(partitions), [&](const Snapshot& snapshot, Transaction& transaction) {
        return RunAndAdopt(snapshot, transaction, staging, run, needs_shuffle ? "write" : "load");
      });
  WriteSummary summary = session.Run();
  try {
    summary.Add(files.table().Refreshed().RunDueServices(
        {.options = options, .runs_elsewhere = DistributedRewrites(run)}));
  } catch (const Error& error) {
    ctx.warn(
        absl::StrCat("the write is committed, but the services after it stopped: ", error.what()));
    summary.failures.push_back({"table services", error.what()});
  }
  return summary;
} catch (const BatchIsWritten&) {
  return std::nullopt;
}

RewriteRunner DistributedRewrites(const StepRunner& run) {
  return [run](const Snapshot& snapshot, Transaction& transaction,
               const std::vector<RewriteTask>& tasks) {
    std::vector<std::string> texts(tasks.size());
    std::ranges::transform(tasks, texts.begin(), ToJson<RewriteTask>);
    return RunAndAdopt(snapshot, transaction, {}, run, "rewrite", texts).files;
  };
}

}  // namespace parka
