#include "engine/services/archiving.h"

#include <algorithm>

#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/listing.h"
#include "core/timeline/archive_summary.h"
#include "core/timeline/archive_writer.h"
#include "core/timeline/late_writes.h"
#include "core/timeline/remembered_delete_list.h"
#include "core/timeline/schema_files.h"
#include "core/transaction/listener.h"
#include "core/transaction/rollback.h"
#include "engine/services/policy.h"
#include "engine/services/recovery.h"

namespace parka {
namespace {

// Only the active timeline tells readers that a group was replaced.
bool LeftReplacedFiles(const Timeline& timeline, const Instant& commit) {
  if (commit.action != Action::kReplaceCommit) return false;
  const std::vector<FileGroupId>& replaced = timeline.MetadataOf(commit).replaced;
  std::set<std::string> partitions;
  for (const FileGroupId& group : replaced) partitions.insert(group.partition);
  const auto groups =
      FilesByGroup(ListFolders(timeline.table(), {partitions.begin(), partitions.end()}));
  return std::ranges::any_of(replaced,
                             [&](const FileGroupId& group) { return groups.contains(group); });
}

// `next` is the commit that would become the first active one.
std::string ObstacleTo(const Timeline& timeline, const Instant& commit, const Instant& next,
                       const InstantTime& first_orphan) {
  for (const Instant& instant : timeline.instants()) {
    if (instant.action == Action::kSavepoint) {
      if (!instant.completed() || instant.time > commit.time) continue;
      return absl::StrCat("the savepoint ", instant.time,
                          ". Once it isn't needed, run `parka savepoint TABLE ", instant.time,
                          " --delete`");
    }

    if (!instant.completed() && (instant.is_rollback_or_restore() ||
                                 instant.time < std::max(next.time, commit.sort_time()))) {
      return absl::StrCat("the unfinished ", instant.action, " ", instant.time,
                          ". `parka check` says how to end it");
    }
  }
  if (!first_orphan.empty() && first_orphan < next.time) {
    return absl::StrCat("files of the instant ", first_orphan,
                        ", which was never committed. `parka rollback TABLE` deletes them");
  }
  if (const std::string why = LateWriteObstacle(timeline.table(), commit); !why.empty())
    return absl::StrCat("the commit ", commit.time, ", which ", why);
  if (LeftReplacedFiles(timeline, commit)) {
    return absl::StrCat("the files that ", commit.time,
                        " replaced. `parka clean` deletes them once they aren't retained");
  }
  return "";
}

// The newest of them holds all that the others do.
void DeleteOldSchemaFiles(const Timeline& timeline, const InstantTime& last_archived) {
  InstantTime newest;
  for (const Instant& file : ListSchemaFiles(timeline.table())) {
    if (file.completed() && file.time <= last_archived && timeline.IsCommitted(file.time))
      newest = file.time;
  }
  if (!newest.empty())
    DeleteSchemaFiles(timeline.table(), [&](const InstantTime& time) { return time < newest; });
}

// The groups that readers have, or get back if an active commit is rolled back. Throws if a file is
// gone.
std::set<FileGroupId> LiveGroups(const TimelinePtr& timeline) {
  std::set<FileGroupId> groups;
  for (const FileSlice& slice : ListSlices(Snapshot::At(timeline))) groups.insert(slice.group);
  for (const Instant& commit : timeline->commits()) {
    const std::vector<FileGroupId>& replaced = timeline->MetadataOf(commit).replaced;
    groups.insert(replaced.begin(), replaced.end());
  }
  return groups;
}

// A completed file goes last, or its instant would look failed; and the oldest goes first, or the
// files of a later one would stop counting.
void RemoveFromTimeline(const Timeline& timeline, const std::vector<Instant>& instants) {
  const TableContext& table = timeline.table();
  std::vector<std::string> earlier_states;
  for (const Instant& instant : instants) {
    for (const Instant& file : timeline.FilesOf(instant)) {
      if (!file.completed()) earlier_states.push_back(table.TimelinePathOf(file.FileName()));
    }
  }
  table.storage->DeleteFiles(earlier_states, *table.ctx);
  for (const Instant& instant : instants)
    table.storage->Delete(table.TimelinePathOf(instant.FileName()), Durability::kSynced);
}

}  // namespace

Archivable FindArchivable(const Timeline& timeline, int64_t commits_to_keep,
                          const InstantTime& first_orphan) {
  std::vector<Instant> by_time = timeline.commits();
  const int64_t surplus = std::ssize(by_time) - commits_to_keep;
  std::ranges::sort(by_time, {}, &Instant::time);
  Archivable found;
  const InstantTime limit =
      surplus > 0 ? TimelineListener::Of(timeline.table()).ArchiveLimit(timeline) : InstantTime();
  for (int64_t i = 0; i < surplus && by_time[i].sort_time() <
                                         std::min(limit, timeline.commits()[surplus].sort_time());
       ++i) {
    found.obstacle = ObstacleTo(timeline, by_time[i], by_time[i + 1], first_orphan);
    if (!found.obstacle.empty()) break;
    found.commits.push_back(by_time[i]);
  }
  return found;
}

bool SummarizeArchive(const Timeline& known, const Locking& locking) {
  if (known.archive_summary().is_stored()) return false;
  // Worked out before the lock is taken, since it may take long. Later commits don't invalidate it.
  const ArchiveSummary summary = known.archive_summary().is_whole()
                                     ? known.archive_summary()
                                     : ArchiveSummary::Load(known, INT64_MAX);
  if (!summary.is_whole()) return false;
  TimelineEditor editor(known.table_ptr(), locking);
  if (editor.timeline()->first_active() == known.first_active()) summary.Store(known.table());
  return true;
}

ServiceReport Archive(const ServiceRequest& request) {
  TimelineEditor editor(request.table, request.locking());
  const auto orphans =
      request.dry_run ? FindOrphans(request.table) : Sweep(editor, /*was_asked=*/false);
  const Timeline& timeline = *editor.timeline();
  const auto [commits, obstacle] =
      FindArchivable(timeline, Policy::Of(request).min_active_commits,
                     orphans.empty() ? InstantTime() : orphans.begin()->first);
  const std::set<FileGroupId> live =
      commits.empty() ? std::set<FileGroupId>() : LiveGroups(editor.timeline());
  ArchiveSummary summary = ArchiveSummary::Load(timeline, INT64_MAX);
  if (!commits.empty()) summary.Add(timeline, commits, live);
  if (!request.dry_run && (!commits.empty() || (summary.is_whole() && !summary.is_stored())))
    summary.Store(*request.table);
  ServiceReport report;
  std::vector<Instant> instants;
  for (const Instant& instant : timeline.instants()) {
    // Java leaves restores active too.
    const bool is_of_a_kind = instant.is_write() || instant.action == Action::kClean ||
                              instant.action == Action::kRollback;
    if (commits.empty() || instant.time > commits.back().time || !instant.completed() ||
        !is_of_a_kind)
      continue;
    instants.push_back(instant);
    report.removed.push_back(JoinPath(request.table->config.timeline_folder, instant.FileName()));
  }
  if (!instants.empty()) {
    if (!request.dry_run) {
      RemoveUnusedRememberedDeletes(request.table);
      AppendToArchive(timeline, instants);
      RemoveFromTimeline(timeline, instants);
      DeleteOldSchemaFiles(timeline, instants.back().time);
    }
    report.lines.push_back(absl::StrCat(request.dry_run ? "Would archive " : "Archived ",
                                        Counted(instants.size(), "instant"), ", up to ",
                                        instants.back().time));
  }
  if (!obstacle.empty()) report.lines.push_back("Archiving stops at " + obstacle);
  return report;
}

}  // namespace parka
