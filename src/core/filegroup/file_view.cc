#include "core/filegroup/file_view.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/error.h"
#include "core/config/instant_time.h"
#include "core/timeline/archive_summary.h"
#include "core/timeline/retention_records.h"
#include "core/timeline/upgrade_state.h"

namespace parka {
namespace {

using GroupFiles = std::map<std::string, DataFile>;

// The commits whose files are checked. A snapshot that leaves out some commits may need a file
// that has been cleaned, and then the archived commits are needed too, to tell that it existed.
std::vector<Instant> CommitsToCheck(const Snapshot& snapshot) {
  const Timeline& timeline = *snapshot.timeline;
  const auto is_unseen = [&](const Instant& commit) { return !snapshot.Sees(commit.time); };
  const auto first_unseen = std::ranges::find_if(timeline.commits(), is_unseen);
  if (first_unseen == timeline.commits().end()) return timeline.commits();

  const InstantTime retained = timeline.EarliestRetained();
  // If the snapshot leaves out only active commits, any clean of the files that they superseded
  // came after them, and so is active too.
  const auto is_archived = [&](const auto& entry) { return timeline.IsArchived(entry.first); };
  const bool knows_cleans = snapshot.cutoff.kind == Cutoff::Kind::kNone
                                ? std::ranges::none_of(snapshot.exceptions, is_archived)
                                : !retained.empty();
  const bool is_retained =
      knows_cleans && first_unseen != timeline.commits().begin() && first_unseen->time >= retained;
  return is_retained ? timeline.commits() : timeline.CommitsWithArchive();
}

// Gathers each file group's files from the listing and from commit metadata, and then picks its
// slice. A file that only a commit names keeps the size -1, and is an error if the slice needs it.
class ViewBuilder {
 public:
  ViewBuilder(const Snapshot& snapshot, const SliceSelection& selection)
      : snapshot_(snapshot),
        selection_(selection),
        commits_(selection.checks_archive ? snapshot.timeline->CommitsWithArchive()
                                          : CommitsToCheck(snapshot)) {
    snapshot.table().ForEachInParallelIo(commits_.size(),
                                         [&](size_t i) { timeline().MetadataOf(commits_[i]); });
  }

  // Every partition that a commit wrote to.
  std::set<std::string> CommittedPartitions() const {
    std::set<std::string> partitions;
    if (const ArchiveSummary* archived = Summary())
      std::ranges::copy(archived->Partitions(), std::inserter(partitions, partitions.end()));
    if (selection_.expected != nullptr) {
      for (const auto& [partition, unused] : *selection_.expected) partitions.insert(partition);
    }
    for (const Instant& commit : commits_) {
      for (const WriteStat& file : timeline().MetadataOf(commit).files) {
        partitions.insert(file.group.partition);
      }
    }
    return partitions;
  }

  std::vector<FileSlice> Build(const Listing& listing) {
    for (const auto& [partition, entries] : listing) {
      for (const DirectoryEntry& entry : entries) {
        DataFile* file = entry.is_directory ? nullptr : Add(partition, entry.name);
        if (file != nullptr) file->size = entry.size;
      }
    }
    FindIndexBuilds();
    for (const Instant& commit : commits_) AddCommit(commit, listing);
    AddArchivedFiles(listing);
    AddFilesCleanedMeanwhile(listing);
    CheckCommitsAccountForFiles();
    std::vector<FileSlice> slices;
    for (const auto& [group, files] : groups_) {
      const auto replaced = replaced_by_.find(group);
      if (replaced != replaced_by_.end() && snapshot_.Sees(replaced->second)) continue;
      FileSlice slice = SliceOf(group, files);
      if (slice.base || !slice.logs.empty()) slices.push_back(std::move(slice));
    }
    std::erase_if(slices, [&](const FileSlice& slice) {
      return WasReplacedInArchive(slice) || !CheckSlice(slice);
    });
    return slices;
  }

 private:
  const Timeline& timeline() const { return *snapshot_.timeline; }

  // Finds or adds the file. Null if it isn't a base or log file of a selected group.
  DataFile* Add(const std::string& partition, const std::string& name) {
    auto parts = ParseDataFileName(name);
    if (!parts || parts->is_change_file()) return nullptr;
    const FileGroupId group{partition, parts->file_id};
    if (selection_.group && !selection_.group(group)) return nullptr;
    return &groups_[group].try_emplace(name, name, std::move(*parts)).first->second;
  }

  // Null if the archived commits themselves are at hand.
  const ArchiveSummary* Summary() const {
    return commits_.size() > timeline().commits().size() ? nullptr : &timeline().archive_summary();
  }

  void FindIndexBuilds() {
    for (const Instant& commit : commits_) {
      const CommitMetadata& metadata = timeline().MetadataOf(commit);
      if (!BuildsIndex(snapshot_.table().config, metadata)) continue;
      for (const WriteStat& stat : metadata.files)
        index_built_at_[stat.group.partition] = commit.sort_time();
    }
  }

  void AddCommit(const Instant& commit, const Listing& listing) {
    const CommitMetadata& metadata = timeline().MetadataOf(commit);
    for (const FileGroupId& group : metadata.replaced) replaced_by_.emplace(group, commit.time);
    for (const WriteStat& stat : metadata.files) {
      if (listing.contains(stat.group.partition))
        AddCommittedFile(stat.group.partition, CommittedFile::Of(commit, stat), listing);
    }
  }

  void AddArchivedFiles(const Listing& listing) {
    const ArchiveSummary* archived = Summary();
    for (const auto& [partition, unused] : listing) {
      for (const CommittedFile& file :
           archived != nullptr ? archived->FilesIn(partition) : std::vector<CommittedFile>()) {
        if (timeline().IsArchived(file.commit)) AddCommittedFile(partition, file, listing);
      }
      if (selection_.expected == nullptr || !selection_.expected->contains(partition)) continue;
      for (const DirectoryEntry& entry : selection_.expected->at(partition)) {
        // Only that it is there: a log's name doesn't always say which commit wrote it.
        DataFile* file = Add(partition, entry.name);
        if (file != nullptr && file->size < 0 && timeline().IsArchived(file->parts.instant))
          file->commits.push_back(file->parts.instant);
      }
    }
  }

  bool MayHaveBeenDropped(const std::string& index, const CommittedFile& file,
                          const Listing& listing) const {
    const auto built = index_built_at_.find(index);
    return !selection_.are_indexes_listed || listing.at(index).empty() ||
           (built != index_built_at_.end() && file.sort_time < built->second);
  }

  void AddCommittedFile(const std::string& partition, const CommittedFile& committed,
                        const Listing& listing) {
    DataFile* file = Add(partition, committed.name);
    if (file == nullptr || !snapshot_.Sees(committed.commit)) return;
    if (file->size < 0 && snapshot_.table().config.is_metadata_table() &&
        MayHaveBeenDropped(partition, committed, listing))
      return;
    if (committed.has_content) file->commits.push_back(committed.commit);
    // Flink can write one base file several times in a commit, and a log only grows.
    const bool keeps_smallest = !file->parts.is_log() && file->committed_size > 0;
    file->committed_size = keeps_smallest ? std::min(file->committed_size, committed.size)
                                          : std::max(file->committed_size, committed.size);
  }

  // A clean that began after the timeline was read may have deleted a file that no active commit
  // names. Such files are taken from its plan. If that plan or the snapshot's newest commit has
  // left the timeline, this throws kConflict.
  void AddFilesCleanedMeanwhile(const Listing& listing) {
    if (timeline().commits().empty()) return;
    const std::string newest =
        std::ranges::max(timeline().commits(), {}, &Instant::time).FileName();
    const TableContext& table = snapshot_.table();
    std::map<InstantTime, Instant> cleans;
    for (const DirectoryEntry& entry : table.storage->List(table.TimelinePathOf(""))) {
      const auto instant = ParseInstantFileName(entry.name);
      if (!instant || instant->is_write() || !timeline().FilesOf(*instant).empty()) continue;
      may_be_stale_ = true;
      if (instant->action == Action::kClean) cleans[instant->time] = *instant;
    }
    for (const auto& [time, clean] : cleans) {
      const auto plan = timeline().PlanOf<CleanPlan>(clean);
      if (plan.policy.empty()) FailStaleSnapshot();
      for (const auto& [partition, names] : plan.files) {
        for (const std::string& name : names) {
          DataFile* file = listing.contains(partition) ? Add(partition, name) : nullptr;
          if (file != nullptr && file->size < 0) file->commits.push_back(file->parts.instant);
        }
      }
    }
    if (!table.storage->OpenIfExists(table.TimelinePathOf(newest))) FailStaleSnapshot();
  }

  [[noreturn]] void FailStaleSnapshot() const {
    CheckTimelineHasNotMoved(snapshot_.table());
    Fail(
        ErrorKind::kConflict, "the state of ", snapshot_.table().path,
        " that was being read has been cleaned, archived or rolled back meanwhile. Run this again");
  }

  void CheckCommitsAccountForFiles() const {
    std::map<InstantTime, const Instant*> known;
    for (const Instant& commit : commits_) known[commit.time] = &commit;
    const Cutoff& cutoff = snapshot_.cutoff;
    const InstantTime retained =
        cutoff.kind == Cutoff::Kind::kNone ? InstantTime() : timeline().EarliestRetained();
    for (const auto& [group, files] : groups_) {
      for (const auto& [name, file] : files) {
        const auto commit = known.find(file.parts.instant);
        // If the archive has no record of a base file that is newer than the cutoff, the files that
        // it superseded are unknown. The earliest retained time then says that they may be gone.
        if (commit == known.end() && timeline().IsArchived(file.parts.instant) &&
            cutoff.time < retained && timeline().IsArchived(cutoff.time) && !file.parts.is_log() &&
            file.parts.instant > cutoff.time) {
          FailCleaned("that time's files", retained);
        }
        // An empty commit file is valid, except for a replacecommit that wrote data files: it must
        // say which file groups they replace.
        if (commit != known.end() && commit->second->action == Action::kReplaceCommit &&
            !commit->second->archived_content &&
            timeline().MetadataOf(*commit->second).files.empty()) {
          Fail(ErrorKind::kCorrupt, snapshot_.table().TimelinePathOf(commit->second->FileName()),
               " is damaged: it doesn't name ", name, ", which it wrote. Restore it from a copy");
        }
      }
    }
  }

  [[noreturn]] void FailCleaned(const std::string& files, const InstantTime& earliest) const {
    if (snapshot_.cutoff.kind == Cutoff::Kind::kNone) {
      Fail(ErrorKind::kNotFound, "the cleaner has overtaken this read: ", files,
           " have been cleaned. Load the table again, or start a stream again from its rows, and "
           "have the table retain more commits");
    }
    const bool is_change = snapshot_.cutoff.kind == Cutoff::Kind::kCompletedBefore;
    Fail(ErrorKind::kNotFound, "the table can't be read as it was ", is_change ? "before " : "at ",
         snapshot_.cutoff.time, ": ", files, " have been cleaned. The earliest time that ",
         is_change ? "changes can be read since is " : "can be read is ", earliest);
  }

  // Whether the log belongs to the slice of this base file. From table version 8 it does if it
  // completed after the base file's instant, even if it began before.
  bool FollowsBase(const DataFile& log, const std::optional<DataFile>& base) const {
    const InstantTime& instant = log.parts.instant;
    if (!snapshot_.table().config.features.has_log_per_commit) {
      // The log is named for its slice's base instant, which may be a pending compaction's.
      const bool is_too_new =
          snapshot_.cutoff.kind != Cutoff::Kind::kNone && instant > snapshot_.cutoff.time;
      return !is_too_new && (!base || instant >= base->parts.instant);
    }
    return snapshot_.Sees(instant) && (!base || instant >= base->parts.instant ||
                                       timeline().SortTimeOf(instant) > base->parts.instant);
  }

  // Whether it is an error that this log is missing. It isn't if the instant in its name has left
  // no trace: unscheduling a compaction removes that instant, and renames the logs that were named
  // for it.
  bool MustExist(const DataFile& log, const std::optional<DataFile>& base) const {
    const InstantTime& instant = log.parts.instant;
    if (log.commits.empty()) return false;
    if (!timeline().IsArchived(instant))
      return std::ranges::count(timeline().instants(), instant, &Instant::time) > 0;
    if (snapshot_.table().config.features.has_log_per_commit ||
        (base && base->parts.instant >= instant))
      return true;
    const std::vector<Instant> history = timeline().CommitsWithArchive();
    return history.empty() || history.front().time > instant ||
           std::ranges::count(history, instant, &Instant::time) > 0;
  }

  FileSlice SliceOf(const FileGroupId& group, const GroupFiles& files) const {
    FileSlice slice{group};
    // A retried task can leave a second file for one instant: the commit names the right one.
    const auto rank = [](const DataFile& file) {
      return std::tuple(file.parts.instant, !file.commits.empty(), file.size);
    };
    for (const auto& [name, file] : files) {
      if (!file.parts.is_log() && (file.size >= 0 || !file.commits.empty()) &&
          snapshot_.Sees(file.parts.instant) && (!slice.base || rank(file) > rank(*slice.base))) {
        slice.base = file;
      }
    }
    if (selection_.without_logs || !snapshot_.table().config.merge_on_read) return slice;
    bool has_renamed_log = false;
    for (const auto& [name, file] : files) {
      if (!file.parts.is_log()) continue;
      if (file.size >= 0 || MustExist(file, slice.base)) {
        if (FollowsBase(file, slice.base)) slice.logs.push_back(file);
      } else if (!file.commits.empty() && FollowsBase(file, slice.base)) {
        has_renamed_log = true;
      }
    }
    std::ranges::sort(slice.logs, {}, [](const DataFile& log) {
      return std::tie(log.parts.instant, log.parts.log_version, log.parts.write_token);
    });
    if (!snapshot_.table().config.features.has_log_per_commit && !has_renamed_log &&
        KnowsCommitsOf(slice)) {
      for (DataFile& log : slice.logs) log.is_named_by_no_commit = log.commits.empty();
    }
    return slice;
  }

  // Whether the record of commits is whole, and reaches back to the one that began the slice.
  bool KnowsCommitsOf(const FileSlice& slice) const {
    if (slice.logs.empty() || (Summary() != nullptr && !Summary()->is_whole())) return false;
    if (!timeline().IsArchived(slice.instant())) return true;
    const DataFile& first = slice.base ? *slice.base : slice.logs.front();
    return std::ranges::count(first.commits, slice.instant()) > 0;
  }

  // The commit after which the file was no longer needed, or "" if it still is.
  InstantTime SupersededAt(const FileGroupId& group, const DataFile& file) const {
    const auto replaced = replaced_by_.find(group);
    InstantTime time = replaced == replaced_by_.end() ? InstantTime() : replaced->second;
    for (const auto& [name, other] : groups_.at(group)) {
      const InstantTime& instant = other.parts.instant;
      if (!other.parts.is_log() && instant > file.parts.instant &&
          timeline().IsCommitted(instant) && (time.empty() || instant < time)) {
        time = instant;
      }
    }
    return time;
  }

  // The earliest time whose snapshot needs none of the missing files.
  InstantTime EarliestReadable() const {
    InstantTime earliest;
    for (const auto& [group, files] : groups_) {
      for (const auto& [name, file] : files) {
        if (file.size < 0) earliest = std::max(earliest, SupersededAt(group, file));
      }
    }
    return snapshot_.cutoff.kind == Cutoff::Kind::kRequestedBy ? earliest
                                                               : timeline().SortTimeOf(earliest);
  }

  void CheckPresent(const FileGroupId& group, const DataFile& file) const {
    const std::string path = snapshot_.PathOf(group, file.name);
    if (file.size < 0 && file.parts.is_log()) CheckLogsHaveNotMoved(snapshot_.table());
    if (file.size < 0 && !SupersededAt(group, file).empty()) {
      FailCleaned(absl::StrCat("files of that time, such as ", path, ","), EarliestReadable());
    }
    if (file.size < 0 && may_be_stale_) FailStaleSnapshot();
    if (file.size < 0) {
      Fail(ErrorKind::kCorrupt, path, " is missing, though commit ", file.commits.back(),
           " wrote it. Restore it from a copy, or give its rows up with `parka drop-partition` or "
           "an overwrite");
    }
    if (file.size < file.committed_size) {
      Fail(ErrorKind::kCorrupt, path, " is damaged: it has ", file.size, " of the ",
           file.committed_size, " bytes that were committed. Restore it from a copy");
    }
  }

  // A compaction may write to a group that an earlier overwrite, now archived, went on to replace.
  bool WasReplacedInArchive(const FileSlice& slice) const {
    const auto is_missing = [](const DataFile& file) { return file.size < 0; };
    if (!is_missing(slice.base ? *slice.base : slice.logs.front())) return false;
    return std::ranges::any_of(timeline().CommitsWithArchive(), [&](const Instant& commit) {
      return commit.action == Action::kReplaceCommit && snapshot_.Sees(commit.time) &&
             std::ranges::count(timeline().MetadataOf(commit).replaced, slice.group) > 0;
    });
  }

  // Whether to keep the slice. A missing or short file throws, unless the selection allows for it.
  bool CheckSlice(const FileSlice& slice) const {
    try {
      if (slice.base) CheckPresent(slice.group, *slice.base);
      for (const DataFile& log : slice.logs) CheckPresent(slice.group, log);
      return true;
    } catch (const Error& error) {
      if (selection_.allows_damaged && error.kind() == ErrorKind::kCorrupt) return true;
      if (!selection_.on_damage || error.kind() == ErrorKind::kConflict) throw;
      selection_.on_damage(error);
      return false;
    }
  }

  const Snapshot& snapshot_;
  const SliceSelection& selection_;
  std::vector<Instant> commits_;
  std::map<FileGroupId, GroupFiles> groups_;
  std::map<FileGroupId, InstantTime> replaced_by_;
  // In a metadata table, by partition.
  std::map<std::string, InstantTime> index_built_at_;
  // Whether an instant other than a write, such as a clean, began after the timeline was read.
  bool may_be_stale_ = false;
};

}  // namespace

std::vector<FileSlice> ListSlices(const Snapshot& snapshot, const SliceSelection& selection) {
  ViewBuilder builder(snapshot, selection);
  if (selection.listing != nullptr) return builder.Build(*selection.listing);
  return builder.Build(
      ListPartitions(snapshot.table(), builder.CommittedPartitions(), selection.partition));
}

std::vector<FileSlice> ListSlicesIn(const Snapshot& snapshot,
                                    const std::vector<std::string>& partitions,
                                    const SliceSelection& selection) {
  return ViewBuilder(snapshot, selection).Build(ListFolders(snapshot.table(), partitions));
}

bool FollowsPlan(const Timeline& timeline, const DataFile& log, const InstantTime& compaction) {
  return timeline.SortTimeOf(log.parts.instant) >= compaction;
}

std::vector<FileSlice> ListPlannedSlices(const Snapshot& snapshot,
                                         const std::vector<PlannedSlice>& planned) {
  std::set<FileGroupId> groups;
  std::set<std::string> partitions;
  for (const PlannedSlice& slice : planned) {
    groups.insert(slice.group);
    partitions.insert(slice.group.partition);
  }
  return ListSlicesIn(snapshot, {partitions.begin(), partitions.end()},
                      {.group = [&](const FileGroupId& group) { return groups.contains(group); }});
}

}  // namespace parka
