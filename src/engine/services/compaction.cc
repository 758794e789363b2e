#include "engine/services/compaction.h"

#include <algorithm>

#include "common/text.h"
#include "core/filegroup/base_writer.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/slice_rewrite.h"
#include "core/timeline/archive.h"
#include "core/transaction/conflicts.h"
#include "core/transaction/starting_writes.h"
#include "engine/executors.h"
#include "engine/services/compaction_strategy.h"
#include "engine/services/last_service.h"
#include "engine/services/recovery.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

// The planned groups as they stood at the plan's time. A group that has been rewritten or replaced
// since needs nothing.
std::vector<FileSlice> SlicesToCompact(const Snapshot& snapshot, const InstantTime& time) {
  const Timeline& timeline = *snapshot.timeline;
  std::vector<FileSlice> slices = ListPlannedSlices(
      snapshot,
      timeline.PlanOf<CompactionPlan>({.time = time, .action = Action::kCompaction}).slices);
  for (FileSlice& slice : slices) {
    std::erase_if(slice.logs,
                  [&](const DataFile& log) { return FollowsPlan(timeline, log, time); });
  }
  std::erase_if(slices, [&](const FileSlice& slice) {
    return (!slice.base && slice.logs.empty()) || slice.instant() > time;
  });
  return slices;
}

// Below table version 8, its logs would be named for the slices that the plan ends.
void CheckNoWriteIsLogging(const Timeline& timeline) {
  for (const Instant& write : timeline.Pending()) {
    if (timeline.table().config.features.has_log_per_commit || write.action != Action::kDeltaCommit)
      continue;
    throw Blocked(write,
                  absl::StrCat("a compaction can't be planned until the write ", write.time,
                               " has ended. If its writer is dead, run `parka rollback TABLE ",
                               write.time, "`"));
  }
}

ServiceReport RunCompactionPlan(const ServiceRequest& request, const InstantTime& time,
                                const SliceCompactor& compact) {
  const std::unique_ptr<Transaction> transaction = ClaimPlan(request, time);
  if (!transaction) return {{LeftToOwner(Action::kCompaction, time)}};
  const Snapshot snapshot = Snapshot::ForPlan(std::make_shared<Timeline>(request.table), time);
  const std::vector<FileSlice> slices = SlicesToCompact(snapshot, time);
  CommitMetadata commit{.operation = "COMPACT", .compacted = true};
  if (const auto& executors = request.table->ctx->executors; executors && !compact) {
    std::vector<RewriteTask> tasks(slices.size());
    for (size_t i = 0; i < slices.size(); ++i) tasks[i].slices = {slices[i]};
    commit.files = executors->Rewrite(snapshot, tasks, request.options, *transaction);
  } else {
    commit.files = transaction->RunTasks("compacting", slices.size(), [&](size_t i) {
      return std::vector{
          compact ? compact(snapshot, slices[i], *transaction, i)
                  : CompactSlice(snapshot, slices[i], request.options, transaction->ForTasks(), i)};
    });
  }
  // No conflict check: a write that conflicts with a pending plan is the one that fails.
  transaction->Commit(commit, *snapshot.schema);
  return {{absl::StrCat("Compacted ", Counted(slices.size(), "file group"), " as ", time)}, {time}};
}

// Whether so long has passed since the last compaction, or with none since the first delta commit.
// `since` is that time as the active timeline has it.
bool HasTimeElapsed(const Timeline& timeline, const InstantTime& since, bool began_in_archive,
                    int64_t seconds) {
  const TableContext& table = timeline.table();
  // Java compares whole seconds.
  const InstantTime cutoff =
      table.InstantTimeAt((table.ctx->clock().NowMillis() / 1000 - seconds) * 1000 + 999);
  if (since <= cutoff) return true;
  if (!began_in_archive) return false;
  bool has_older_commit = false;
  for (const Instant& instant : ReadArchiveBackTo(table, cutoff)) {
    if (instant.completed_action() == Action::kCommit && instant.time > cutoff) return false;
    has_older_commit = has_older_commit || (instant.is_write() && instant.time <= cutoff);
  }
  return has_older_commit;
}

}  // namespace

WriteStat CompactSlice(const Snapshot& snapshot, const FileSlice& slice, const Options& options,
                       const TaskFiles& files, size_t number) {
  const OperationContext& ctx = *snapshot.table().ctx;
  const DataFileName name =
      files.OwnName(BaseFileName(snapshot, slice.group.file_id, files.time, number));
  BaseFileWriter writer(files.create(slice.group.partition, name, /*has_group=*/true),
                        {slice.group.partition, name.ToString(), EstimatedRows(snapshot, slice)},
                        snapshot, BaseFileFormat::From(options, ctx));
  RewriteSlice(snapshot, slice, writer);
  return {.group = slice.group,
          .file_name = name.ToString(),
          .previous_commit = slice.instant(),
          .file_size = writer.Finish(),
          .rows = writer.rows()};
}

ServiceReport ScheduleCompaction(const ServiceRequest& request, const InstantTime& time) {
  // Under the lock, so that the plan has exactly the logs that completed before its time.
  TimelineEditor editor(request.table, request.locking());
  const TimelinePtr timeline = editor.timeline();
  CheckNoRollbackIsPending(*timeline);
  if (timeline->commits().empty()) return {};
  const CompactionPlan plan = request.groups
                                  ? PlanCompactionOf(Snapshot::At(timeline), *request.groups)
                                  : PlanCompaction(Snapshot::At(timeline), request.options);
  if (plan.slices.empty()) return {};
  // A running job always has a write open, so waiting for it would be of no use.
  if (const InstantTime open = OpenWriteOfFlink(*timeline);
      !open.empty() && !request.table->config.features.has_log_per_commit) {
    if (request.is_automatic) return {};
    return {{absl::StrCat("Planned no compaction, since a Flink job has the write ", open,
                          " open, and plans its own. If the job won't be resumed, run `parka "
                          "rollback TABLE ",
                          open, "`")}};
  }
  CheckNoWriteIsLogging(*timeline);
  CheckNoWriteIsStarting(*timeline);
  const Instant instant = time.empty() ? editor.NewInstant(Action::kCompaction)
                                       : Instant{.time = time, .action = Action::kCompaction};
  editor.Publish(instant, plan.Serialize());
  return {{absl::StrCat("Planned the compaction ", instant.time, " of ",
                        Counted(plan.slices.size(), "file group"))},
          {instant.time}};
}

ServiceReport RunCompactionPlans(const ServiceRequest& request, const SliceCompactor& compact) {
  ServiceReport report;
  for (const Instant& instant : Timeline(request.table).Pending()) {
    if (instant.action == Action::kCompaction && request.TakesPlan(instant.time))
      report.Add(RunCompactionPlan(request, instant.time, compact));
  }
  return report;
}

bool IsCompactionDue(const Timeline& timeline, const CompactionTrigger& trigger) {
  const Instant* last = LastCompaction(timeline, trigger.counts_from_plan);
  std::vector<Instant> deltas = timeline.commits();
  std::erase_if(deltas, [&](const Instant& commit) {
    return commit.action != Action::kDeltaCommit ||
           (last != nullptr && commit.sort_time() < last->time);
  });
  if (deltas.empty()) return false;
  // With no compaction in sight, the archive may have the rest of the count.
  const bool began_in_archive = last == nullptr && HasArchive(timeline.table());
  const bool has_commits = std::ssize(deltas) >= trigger.delta_commits || began_in_archive;
  const auto has_time = [&] {
    return HasTimeElapsed(timeline, last != nullptr ? last->time : deltas.front().time,
                          began_in_archive, *trigger.seconds);
  };
  bool is_due = has_commits;
  if (trigger.seconds)
    is_due = trigger.needs_both ? has_commits && has_time() : has_commits || has_time();
  if (!is_due) return false;

  // Planning lists the whole table, which a table that only gains rows is spared.
  const auto wrote_logs = [&](const Instant& commit) {
    return std::ranges::any_of(timeline.MetadataOf(commit).files, &WriteStat::is_log);
  };
  if (std::ranges::any_of(deltas, wrote_logs)) return true;
  if (last == nullptr) return began_in_archive && trigger.seconds.has_value();
  return trigger.may_leave_logs &&
         !RequestedPlan<CompactionPlan>(timeline, *last).missing_partitions.empty();
}

}  // namespace parka
