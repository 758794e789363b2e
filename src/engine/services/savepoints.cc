#include "engine/services/savepoints.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/str_join.h>

#include "common/options/secrets.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/timeline_checks.h"
#include "core/timeline/archive.h"
#include "core/timeline/late_writes.h"
#include "core/transaction/conflicts.h"
#include "core/transaction/rollback.h"
#include "engine/services/recovery.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

const Instant& ActiveWrite(const Timeline& timeline, const InstantTime& time) {
  if (const Instant* write = timeline.FindWrite(time)) return *write;
  Fail(ErrorKind::kInvalidInput, "the active timeline of ", timeline.table().path,
       " has no write at ", Quoted(time.text()),
       ". `parka timeline` lists the instants; archived ones can't be used");
}

void CheckIsSavepoint(const Timeline& timeline, const InstantTime& time) {
  const std::vector<InstantTime> savepoints = timeline.Savepoints();
  if (savepoints.empty()) {
    Fail(ErrorKind::kInvalidInput, timeline.table().path,
         " has no savepoint. Make one with `parka savepoint`");
  }
  if (std::ranges::count(savepoints, time) == 0) {
    Fail(ErrorKind::kInvalidInput, Quoted(time.text()), " is not a savepoint. The table has ",
         absl::StrJoin(savepoints, ", "));
  }
}

void CheckHasNoOwner(const TableContext& table, const Instant& write) {
  if (write.completed() || OwnerOf(table, write.time) != Owner::kAlive) return;
  throw Blocked(write, absl::StrCat("a live process is working on the ", write.action, " ",
                                    write.time, ". Wait for it, or stop it"));
}

// For work that would end the write without naming it.
void CheckIsAbandoned(const ServiceRequest& request, const Instant& write) {
  CheckHasNoOwner(*request.table, write);
  if (write.completed() || IsAbandoned(request, write, /*was_asked=*/true)) return;
  Fail(ErrorKind::kConflict, "another program may be working on the ", write.action, " ",
       write.time, ". Wait for it, or if it is dead, run `parka rollback TABLE ", write.time, "`");
}

bool IsWaitingPlan(const Timeline& timeline, const Instant& write) {
  return write.state == InstantState::kRequested && IsLastingPlan(timeline, write);
}

// Nothing may be deleting files while the ones that a state needs are checked.
const Timeline& SettledTimeline(TimelineEditor& editor) {
  CheckNoRollbackIsPending(*editor.timeline());
  CheckNothingIsCleaned(*editor.timeline());
  return *editor.timeline();
}

void RedateServices(TimelineEditor& editor, ServiceReport& report) {
  for (const InstantTime& time : RedateFutureServices(editor))
    report.lines.push_back(
        absl::StrCat("Gave the present time to ", time, ", which was ahead of the clock"));
}

// Logs from before an upgrade that changed the merge rule would merge differently from then on.
void CheckRuleHoldsForLogs(const TimelinePtr& timeline, const Instant& oldest_removed) {
  const Snapshot state =
      Snapshot::At(timeline, {Cutoff::Kind::kCompletedBefore, oldest_removed.sort_time()});
  const MergeRule& old = *state.rule;
  const MergeRule now = MergeRule::For(timeline->table().config, *state.schema->stored_type);
  const auto has_logs = [](const FileSlice& slice) { return !slice.logs.empty(); };
  const bool is_same = old.is_as_hudi0 == now.is_as_hudi0 &&
                       old.ordering_fields == now.ordering_fields &&
                       old.advisory_fields == now.advisory_fields;
  if (is_same || std::ranges::none_of(ListSlices(state), has_logs)) return;
  Fail(ErrorKind::kInvalidInput,
       "that would bring back logs from before an upgrade that changed how they merge. ",
       old.is_as_hudi0 != now.is_as_hudi0 ? "First run `parka upgrade TABLE --to 5`, or read"
                                          : "Read",
       " those rows with --as-of, and overwrite the table with them");
}

// `writes` are newest first.
ServiceReport RemoveWrites(const ServiceRequest& request, TimelineEditor& editor,
                           const std::vector<Instant>& writes, const InstantTime& savepoint) {
  for (const Instant& write : writes) {
    CheckHasNoOwner(*request.table, write);
    if (std::ranges::count(editor.timeline()->Savepoints(), write.time) > 0) {
      Fail(ErrorKind::kInvalidInput, "that would remove the savepoint ", write.time,
           ". First run `parka savepoint TABLE ", write.time, " --delete`");
    }
    if (const std::string why = LateWriteObstacle(*request.table, write); !why.empty())
      Fail(ErrorKind::kInvalidInput, "the commit ", write.time, " ", why,
           ". Roll it back after that");
  }
  if (!writes.empty() && writes.back().completed()) {
    CheckFlinkIsStopped(*editor.timeline(), request.options.Flag(Option::kFlinkBootstrapsIndex),
                        "undo a commit");
    CheckRuleHoldsForLogs(editor.timeline(), writes.back());
  }
  RollbackPlan plan = PlanRollback(*editor.timeline(), writes);
  plan.savepoint = savepoint;
  ServiceReport report;
  for (const RollbackPlan::Target& target : plan.targets) {
    report.Add({{absl::StrCat(request.dry_run ? "Would roll back" : "Rolled back", " the ",
                              target.action, " ", target.time)},
                {},
                PathsOf(target.files)});
  }
  if (request.dry_run) return report;
  const bool is_ahead = request.table->IsAheadOfClock(editor.timeline()->NewestTime());
  report.instants = {ExecuteRollback(editor, plan)};
  if (is_ahead) RedateServices(editor, report);
  return report;
}

// The time of a commit whose logs would go with the compaction, or "".
InstantTime FindLogsNamedFor(const Timeline& timeline, const Instant& write) {
  if (timeline.table().config.features.has_log_per_commit || write.action != Action::kCompaction)
    return {};
  for (const Instant& commit : timeline.commits()) {
    if (commit.time < write.time) continue;
    for (const WriteStat& file : timeline.MetadataOf(commit).files) {
      if (const auto name = ParseDataFileName(file.file_name); name && name->instant == write.time)
        return commit.time;
    }
  }
  return {};
}

// It looks like a failed write, but others may have gone on from it.
void CheckCanRollBackLost(const TimelinePtr& timeline, const InstantTime& time) {
  bool is_needed = IsBuiltUpon(*timeline, time);
  ListSlices(Snapshot::At(timeline), {.on_damage = [&](const Error&) { is_needed = true; }});
  if (!is_needed) return;
  Fail(ErrorKind::kInvalidInput, "the commit ", time,
       " can't be rolled back: it had completed, and its files have since been built on, or those "
       "that it superseded cleaned. Its completed file is missing. Restore that from a copy, or "
       "see `parka check`");
}

// That of these groups, or of all, before the commit.
void CheckStateIsKept(const TimelinePtr& timeline, const Instant& commit,
                      const std::function<bool(const FileGroupId&)>& groups) {
  if (timeline->commits().front().time == commit.time &&
      !ReadArchive(timeline->table(), /*with_commits=*/false).empty()) {
    Fail(ErrorKind::kInvalidInput, commit.time,
         " is the only active commit, and the archived ones count only while there is one. It "
         "can't be rolled back");
  }
  try {
    ListSlices(Snapshot::At(timeline, {Cutoff::Kind::kCompletedBefore, commit.sort_time()}),
               {.group = groups, .checks_archive = true});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    Fail(error.kind(), "the commit ", commit.time,
         " can't be rolled back: the files that it superseded have been cleaned");
  }
}

void CheckCanRollBack(const TimelinePtr& timeline, const Instant& commit) {
  // It came last, whatever its time says.
  if (std::ranges::count(FindBackdatedCommits(*timeline), commit.time) > 0 &&
      !IsBuiltUpon(*timeline, commit.time))
    return;
  if (const Instant& last = timeline->commits().back(); last.time != commit.time) {
    Fail(ErrorKind::kInvalidInput, "only the commit that completed last, ", last.time,
         ", can be rolled back. Roll back the later ones first, or restore a savepoint");
  }
  for (const Instant& plan : timeline->Pending()) {
    if (plan.time < commit.sort_time() || timeline->InputsOf(plan).empty()) continue;
    Fail(ErrorKind::kInvalidInput, "the ", plan.action, " ", plan.time,
         " was planned on that commit. Roll that back first");
  }
  const std::set<FileGroupId> changed = timeline->MetadataOf(commit).Groups();
  CheckStateIsKept(timeline, commit,
                   [&](const FileGroupId& group) { return changed.contains(group); });
}

// The write of this time, which is ahead of the clock, and all later ones.
ServiceReport RollBackFutureWrites(const ServiceRequest& request, TimelineEditor& editor,
                                   const InstantTime& time) {
  const Timeline& timeline = SettledTimeline(editor);
  std::vector<Instant> writes;
  for (const Instant& write : std::views::reverse(timeline.instants())) {
    if (!write.is_write() || !request.table->IsAheadOfClock(write.time)) continue;
    writes.push_back(write);
  }
  // The indexes can be built again only once none is left.
  if (writes.back().time != time) {
    Fail(ErrorKind::kInvalidInput, "the earlier write ", writes.back().time,
         " is ahead of the clock too. Name that one, to roll back them all");
  }
  CheckStateIsKept(editor.timeline(), writes.back(), nullptr);
  ServiceReport report;
  for (const Instant& write : writes) report.Add(RemoveWrites(request, editor, {write}, {}));
  return report;
}

}  // namespace

ServiceReport CreateSavepoint(const ServiceRequest& request, InstantTime time,
                              const std::string& comment) {
  TimelineEditor editor(request.table, request.locking());
  const Timeline& timeline = SettledTimeline(editor);
  if (timeline.commits().empty())
    Fail(ErrorKind::kInvalidInput, request.table->path, " has no commit to save yet");
  if (time.empty()) time = std::ranges::max(timeline.commits(), {}, &Instant::time).time;
  if (!ActiveWrite(timeline, time).completed()) {
    Fail(ErrorKind::kInvalidInput, "the instant ", time, " hasn't completed. Choose one that has");
  }
  if (std::ranges::count(timeline.Savepoints(), time) > 0)
    return {{time.text() + " is a savepoint already"}, {time}};
  // It would become part of the saved state.
  for (const Instant& write : timeline.Pending()) {
    if (write.is_write() && write.time < time && timeline.InputsOf(write).empty())
      CheckIsAbandoned(request, write);
  }
  // Files that are older than the first commit with no savepoint count as committed.
  if (const auto orphans = FindOrphans(request.table); !orphans.empty()) {
    Fail(ErrorKind::kInvalidInput, "a savepoint could make the files of ", orphans.begin()->first,
         " count, which was never committed. First delete them with `parka rollback TABLE`");
  }
  SavepointRecord record{WithoutUrlSecrets(comment), request.table->ctx->clock().NowMillis()};
  for (const FileSlice& slice :
       ListSlices(Snapshot::At(editor.timeline(), {Cutoff::Kind::kRequestedBy, time}))) {
    std::vector<std::string>& names = record.files[slice.group.partition];
    if (slice.base) names.push_back(slice.base->name);
    for (const DataFile& log : slice.logs) names.push_back(log.name);
  }
  // Completed first, so that a kill leaves no unfinished savepoint.
  const Instant savepoint{
      .time = time, .action = Action::kSavepoint, .state = InstantState::kInflight};
  editor.Complete(savepoint, record.Serialize());
  editor.Publish(savepoint);
  return {{absl::StrCat("Made the savepoint ", time,
                        ". Cleaning spares its files, and archiving stops at it")},
          {time}};
}

ServiceReport DeleteSavepoint(const ServiceRequest& request, const InstantTime& time) {
  TimelineEditor editor(request.table, request.locking());
  const Timeline& timeline = *editor.timeline();
  CheckNoRollbackIsPending(timeline);
  CheckIsSavepoint(timeline, time);
  if (request.dry_run) return {{"Would delete the savepoint " + time.text()}};
  for (const Instant& file : timeline.FilesOf({.time = time, .action = Action::kSavepoint})) {
    request.table->storage->Delete(request.table->TimelinePathOf(file.FileName()),
                                   Durability::kSynced);
  }
  return {{"Deleted the savepoint " + time.text()}, {time}};
}

ServiceReport Restore(const ServiceRequest& request, InstantTime time) {
  TimelineEditor editor(request.table, request.locking());
  const Timeline& timeline = SettledTimeline(editor);
  if (time.empty() && !timeline.Savepoints().empty()) time = timeline.Savepoints().back();
  CheckIsSavepoint(timeline, time);
  std::vector<Instant> later;
  for (const Instant& instant : std::views::reverse(timeline.instants())) {
    if (!instant.is_write() || instant.time <= time) continue;
    if (!IsWaitingPlan(timeline, instant)) CheckIsAbandoned(request, instant);
    later.push_back(instant);
  }
  for (const Instant& archived : ReadArchive(*request.table, /*with_commits=*/false)) {
    if (!archived.is_write() || archived.time <= time ||
        timeline.FindWrite(archived.time) != nullptr)
      continue;
    Fail(ErrorKind::kUnsupported, "commit ", archived.time,
         " was archived beyond the savepoint, and can't be rolled back. Read the table with "
         "--as-of ",
         time, " instead");
  }
  if (later.empty()) return {{"The table is at the savepoint " + time.text()}};
  ListSlices(Snapshot::At(editor.timeline(), {Cutoff::Kind::kRequestedBy, time}),
             {.checks_archive = true});
  ServiceReport report = RemoveWrites(request, editor, later, time);
  if (!request.dry_run) report.lines.push_back("Restored the savepoint " + time.text());
  return report;
}

ServiceReport RollBack(const ServiceRequest& request, const InstantTime& time) {
  TimelineEditor editor(request.table, request.locking());
  CheckNoRollbackIsPending(*editor.timeline());
  const Instant write = ActiveWrite(*editor.timeline(), time);
  if (write.completed() && request.table->IsAheadOfClock(write.time))
    return RollBackFutureWrites(request, editor, time);
  if (!write.completed() && std::ranges::count(FindLostCommits(*editor.timeline()), time) > 0)
    CheckCanRollBackLost(editor.timeline(), time);
  if (write.completed()) {
    SettledTimeline(editor);
    CheckCanRollBack(editor.timeline(), write);
  }
  const InstantTime dependent = FindLogsNamedFor(*editor.timeline(), write);
  if (dependent.empty()) return RemoveWrites(request, editor, {write}, {});
  if (write.state == InstantState::kRequested) {
    Fail(ErrorKind::kInvalidInput, "commit ", dependent,
         " has added logs to the slices of the compaction ", time,
         ", which would go with it. Run it with `parka compact` instead");
  }
  CheckHasNoOwner(*request.table, write);
  if (!request.dry_run) RollBackAttempt(editor, write);
  return {{absl::StrCat(request.dry_run ? "Would roll back" : "Rolled back",
                        " the attempt at the compaction ", time, ". Its plan stays, as commit ",
                        dependent, " has added logs to its slices")}};
}

ServiceReport RollBackFailures(const ServiceRequest& request) {
  ServiceReport report;
  if (!request.dry_run && request.table->IsAheadOfClock(Timeline(request.table).NewestTime())) {
    TimelineEditor editor(request.table, request.locking());
    RedateServices(editor, report);
  }
  report.Add(Recover(request, Timeline(request.table), /*was_asked=*/true));
  TimelineEditor editor(request.table, request.locking());
  for (const auto& [time, files] : FindOrphans(request.table)) {
    const std::vector<std::string> paths = PathsOf(files);
    report.Add(
        {{absl::StrCat(request.dry_run ? "Would delete " : "Deleted ",
                       Counted(paths.size(), "file"), " of ", time, ", which was never committed")},
         {},
         paths});
  }
  if (!request.dry_run) Sweep(editor, /*was_asked=*/true);
  const Timeline& timeline = *editor.timeline();
  for (const Instant& write : timeline.Pending()) {
    if (!write.is_write() || IsWaitingPlan(timeline, write) ||
        OwnerOf(*request.table, write.time) != Owner::kUnknown)
      continue;
    report.lines.push_back(absl::StrCat("Left the ", write.action, " ", write.time,
                                        ", which has no heartbeat and may be under way. If its "
                                        "writer is dead, run `parka rollback TABLE ",
                                        write.time, "`"));
  }
  return report;
}

}  // namespace parka
