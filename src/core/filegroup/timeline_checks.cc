#include "core/filegroup/timeline_checks.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <absl/strings/match.h>

#include "common/text.h"
#include "core/filegroup/listing.h"
#include "core/timeline/archive_summary.h"
#include "core/timeline/upgrade_state.h"

namespace parka {
namespace {

InstantTime PreviousOf(const CommitMetadata& commit) {
  const auto found = commit.extra.find(kPreviousCommitKey);
  return found == commit.extra.end() ? InstantTime() : InstantTime(found->second);
}

bool IsInflight(const Timeline& timeline, const InstantTime& time) {
  const Instant* write = timeline.FindWrite(time);
  return write != nullptr && write->state == InstantState::kInflight &&
         !timeline.IsBeingRolledBack(time);
}

// Whether Parka began the write and its heartbeat file is gone, which means that it completed. The
// file survives a crash: it is deleted only after the commit completes or the inflight file is
// removed. The timeline is listed again in case either has just happened, and the inflight file is
// read again in case it is another attempt's by now.
bool IsParkaWriteWithoutHeartbeat(const Timeline& timeline, const Instant& write) {
  const TableContext& table = timeline.table();
  const auto has_heartbeat = [&] {
    return table.storage->OpenIfExists(
               table.PathOf(JoinPath(kHeartbeatFolder, write.time.text()))) != nullptr;
  };
  if (has_heartbeat()) return false;
  const std::string path = table.TimelinePathOf(write.FileName());
  const auto content = table.storage->ReadIfExists(path);
  return content && absl::StrContains(*content, kWriterKey) && !has_heartbeat() &&
         IsInflight(Timeline(timeline.table_ptr()), write.time) &&
         table.storage->ReadIfExists(path) == content;
}

// All the instant's files are gone from the timeline, with no rollback, and its data files are not.
bool HasVanished(const Timeline& timeline, const InstantTime& time) {
  const auto may_have_rolled_back = [&](const Instant& instant) {
    return instant.is_rollback_or_restore() && instant.time > time;
  };
  if (timeline.FindWrite(time) != nullptr || timeline.IsArchived(time) ||
      time <= timeline.archive_summary().last_commit() ||
      std::ranges::any_of(timeline.instants(), may_have_rolled_back))
    return false;
  return std::ranges::any_of(
      FilesByGroup(ListPartitions(timeline.table())), [&](const auto& group) {
        return std::ranges::any_of(
            group.second, [&](const ListedFile& file) { return file.parts.instant == time; });
      });
}

// Whether the file sorts before the base file that it was meant to change, so that readers ignore
// it.
bool PrecedesItsBase(const TableConfig& config, const Instant& commit, const WriteStat& file) {
  if (!IsDigits(file.previous_commit.text())) return false;
  if (!file.is_log()) return commit.time < file.previous_commit;
  return config.features.has_log_per_commit && commit.sort_time() < file.previous_commit;
}

// Whether another writer's commit, at this index, has logs that merge before those of a Parka
// commit that really came first. Parka's commits record their predecessor, which shows whether they
// saw this one.
bool PrecedesEarlierLogs(const Timeline& timeline, size_t index) {
  const std::vector<Instant>& commits = timeline.commits();
  const CommitMetadata& own = timeline.MetadataOf(commits[index]);
  if (own.is_by_parka() || !timeline.table().config.features.has_log_per_commit) return false;
  // An upgrade puts the commits in the order that they began, whichever completed first.
  const auto rewrite = TimelineRewrite::Of(timeline.table().config);
  if (rewrite && commits[index].time <= rewrite->newest_time) return false;
  const auto later = commits | std::views::drop(index + 1);
  const auto next_of_parka = std::ranges::find_if(later, [&](const Instant& commit) {
    return timeline.MetadataOf(commit).extra.contains(kPreviousCommitKey);
  });
  if (next_of_parka == later.end()) return false;
  const InstantTime previous = PreviousOf(timeline.MetadataOf(*next_of_parka));
  const Instant* seen = timeline.FindWrite(previous);
  if (seen != nullptr ? seen->sort_time() >= commits[index].sort_time() : !previous.empty())
    return false;
  std::set<FileGroupId> logged;
  for (const WriteStat& file : own.files) {
    if (file.is_log()) logged.insert(file.group);
  }
  return std::ranges::any_of(later, [&](const Instant& commit) {
    const CommitMetadata& other = timeline.MetadataOf(commit);
    const bool came_first =
        commit.time == next_of_parka->time ||
        timeline.ModifiedMillis(commit) < timeline.ModifiedMillis(commits[index]);
    return other.is_by_parka() && came_first &&
           std::ranges::any_of(other.files,
                               [&](const WriteStat& file) { return logged.contains(file.group); });
  });
}

// Whether this active commit is older than an archived one. The archived commit's files are then
// hidden, since they count as committed only if they are older than every active commit.
bool PrecedesArchivedCommit(const Timeline& timeline, const Instant& commit) {
  const InstantTime& archived = timeline.archive_summary().last_commit();
  return commit.time >= timeline.first_active() && commit.time < archived &&
         timeline.FindWrite(archived) == nullptr &&
         archived < std::ranges::max(timeline.commits(), {}, &Instant::time).time;
}

// Throws kCorrupt if there are data files but no instants: the first instant is requested before
// any data file is made.
void CheckTimelineIsThere(const Timeline& timeline) {
  const TableContext& table = timeline.table();
  if (!timeline.instants().empty()) return;
  const auto groups = FilesByGroup(ListPartitions(table));
  if (groups.empty() || !Timeline(timeline.table_ptr()).instants().empty()) return;
  const auto& [group, files] = *groups.begin();
  // The write that made it may have given up meanwhile.
  if (!table.storage->OpenIfExists(table.PathOf(JoinPath(group.partition, files[0].name)))) return;
  Fail(ErrorKind::kCorrupt, "every instant is missing from ", table.TimelinePathOf(""),
       ", though the table has data files such as ", files[0].name,
       ". Restore it from a copy, or give those files up with `parka rollback TABLE`");
}

void LoadCommits(const Timeline& timeline) {
  const std::vector<Instant>& commits = timeline.commits();
  timeline.table().ForEachInParallelIo(commits.size(),
                                       [&](size_t i) { timeline.MetadataOf(commits[i]); });
}

}  // namespace

std::vector<InstantTime> FindLostCommits(const Timeline& timeline) {
  CheckTimelineIsThere(timeline);
  LoadCommits(timeline);
  std::set<InstantTime> lost;
  for (const Instant& commit : timeline.commits()) {
    const CommitMetadata& metadata = timeline.MetadataOf(commit);
    const InstantTime previous = PreviousOf(metadata);
    if (!previous.empty() && (IsInflight(timeline, previous) || HasVanished(timeline, previous)))
      lost.insert(previous);
    for (const WriteStat& file : metadata.files) {
      if (!file.is_log() && IsInflight(timeline, file.previous_commit) &&
          timeline.FindWrite(file.previous_commit)->action != Action::kCompaction)
        lost.insert(file.previous_commit);
    }
  }
  for (const Instant& write : timeline.Pending()) {
    if (write.is_write() && IsInflight(timeline, write.time) &&
        IsParkaWriteWithoutHeartbeat(timeline, write))
      lost.insert(write.time);
  }
  return {lost.begin(), lost.end()};
}

std::vector<InstantTime> FindBackdatedCommits(const Timeline& timeline) {
  LoadCommits(timeline);
  std::vector<InstantTime> backdated;
  for (size_t i = 0; i < timeline.commits().size(); ++i) {
    const Instant& commit = timeline.commits()[i];
    const CommitMetadata& metadata = timeline.MetadataOf(commit);
    const auto is_passed_over = [&](const WriteStat& file) {
      return PrecedesItsBase(timeline.table().config, commit, file);
    };
    const bool hides_changes =
        !metadata.only_moves_rows() &&
        (std::ranges::any_of(metadata.files, is_passed_over) || PrecedesEarlierLogs(timeline, i));
    const auto builds_on_one = [&](const WriteStat& file) {
      return std::ranges::count(backdated, file.previous_commit) > 0;
    };
    if (hides_changes ||
        (!metadata.is_by_parka() && (PrecedesArchivedCommit(timeline, commit) ||
                                     std::ranges::any_of(metadata.files, builds_on_one))))
      backdated.insert(backdated.begin(), commit.time);
  }
  return backdated;
}

bool IsBuiltUpon(const Timeline& timeline, const InstantTime& time) {
  return std::ranges::any_of(timeline.commits(), [&](const Instant& other) {
    return other.time != time && std::ranges::count(timeline.MetadataOf(other).files, time,
                                                    &WriteStat::previous_commit) > 0;
  });
}

std::string RemedyForLostCommit(const Timeline& timeline, const InstantTime& time) {
  const TableConfig& config = timeline.table().config;
  const std::string start = "Restore it from a copy. Failing that, ";
  if (config.is_metadata_table()) return start + "run `parka index TABLE --drop files`";
  const Instant* write = timeline.FindWrite(time);
  // An empty file is a valid commit, but doesn't say what an overwrite or clustering replaced.
  if (write != nullptr && write->completed_action() == Action::kReplaceCommit)
    return absl::StrCat(start, "`parka rollback TABLE ", time, "` gives that commit's rows up");
  const Action usual = config.merge_on_read ? Action::kDeltaCommit : Action::kCommit;
  const Instant file{time, config.features.has_completion_times ? time : InstantTime(),
                     write != nullptr ? write->completed_action() : usual,
                     InstantState::kCompleted};
  return absl::StrCat(start, "an empty file ", timeline.table().TimelinePathOf(file.FileName()),
                      " keeps that commit's rows");
}

void CheckNoCommitIsLost(const Timeline& timeline) {
  for (const InstantTime& time : FindLostCommits(timeline)) {
    Fail(ErrorKind::kCorrupt, "the file that completed commit ", time, " is missing from ",
         timeline.table().TimelinePathOf(""), ". ", RemedyForLostCommit(timeline, time));
  }
}

void CheckNoCommitIsBackdated(const Timeline& timeline) {
  for (const InstantTime& time : FindBackdatedCommits(timeline)) {
    Fail(ErrorKind::kCorrupt, "commit ", time, " of ", timeline.table().path,
         " sorts before commits that it came after, which hides rows. Its writer's clock or time "
         "zone is behind the table's, or it chose its instant well before it began. Run `parka "
         "rollback TABLE ",
         time, "`, and write its rows again from a JVM in the table's zone (-Duser.timezone)");
  }
}

}  // namespace parka
