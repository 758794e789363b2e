// A table's active timeline, with access to its archive and to commit metadata. Java's counterpart
// is HoodieActiveTimeline; changes are made in core/transaction.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/error.h"
#include "core/config/instant_time.h"
#include "core/timeline/commit_metadata.h"
#include "core/timeline/instant.h"
#include "core/timeline/rewrite_plans.h"
#include "core/timeline/table_context.h"

namespace parka {

class ArchiveSummary;

// The timeline as it stood at one moment. What it loads later is cached. Thread-safe.
class Timeline {
 public:
  explicit Timeline(TableContextPtr table);

  const TableContext& table() const { return *table_; }
  const TableContextPtr& table_ptr() const { return table_; }
  // The active instants by time, each in its furthest state. A rollback or restore takes effect
  // when it is requested, so the commits that it has yet to remove are shown as inflight.
  const std::vector<Instant>& instants() const { return instants_; }
  // The active completed writes, in the order that they completed.
  const std::vector<Instant>& commits() const { return commits_; }
  // The archived commits, with their metadata, and then the active ones.
  std::vector<Instant> CommitsWithArchive() const;

  // The live files that archived commits wrote, loaded on first use. It lives as long as the
  // timeline.
  const ArchiveSummary& archive_summary() const;
  // The time of the oldest commit that counts as active, or empty.
  const InstantTime& first_active() const { return first_active_; }
  // The active write of this time, or null.
  const Instant* FindWrite(const InstantTime& time) const;
  // Those that have not completed, by time.
  std::vector<Instant> Pending() const;
  // The times of the savepointed commits, in order.
  std::vector<InstantTime> Savepoints() const;
  // One for each file that the instant has, in the order that they were written.
  std::vector<Instant> FilesOf(const Instant& instant) const;
  // When one of those was written, by the storage's clock.
  int64_t ModifiedMillis(const Instant& file) const {
    return listing_.at(file.FileName()).modified_millis;
  }
  // Whether an unfinished rollback or restore is going to remove this write.
  bool IsBeingRolledBack(const InstantTime& time) const {
    return being_rolled_back_.contains(time);
  }

  // Whether files named for this time count: it has completed, or precedes the active timeline.
  bool IsCommitted(const InstantTime& time) const;
  bool IsArchived(const InstantTime& time) const;
  // Instant::sort_time for a committed time, from the archive if need be.
  InstantTime SortTimeOf(const InstantTime& time) const;
  // Whether any archived commit may have a sort time later than this.
  bool ArchiveReachesPast(const InstantTime& time) const;
  // The newest time in any file's name, or empty.
  InstantTime NewestTime() const;

  // The result lives as long as the timeline.
  const CommitMetadata& MetadataOf(const Instant& commit) const;
  // What `parse` makes of the file of the instant in this state. If the file is empty or has gone,
  // its result's default.
  template <typename Parse>
  auto Read(const Instant& instant, const Parse& parse) const -> decltype(parse("")) {
    const std::string path = table_->TimelinePathOf(instant.FileName());
    const auto bytes = table_->storage->ReadIfExists(path);
    if (!bytes || bytes->empty()) return {};
    return DecodeFile(path, [&] { return parse(*bytes); });
  }
  template <typename Plan>
  Plan PlanOf(const Instant& instant) const {
    return Read(PlanFileOf(instant), Plan::Parse);
  }
  // The instant in the state whose file holds its plan. That is the request, but where the table's
  // version has none for a rollback or restore, Parka keeps the plan in the inflight file.
  Instant PlanFileOf(const Instant& instant) const;

  // What an unfinished compaction or clustering is going to rewrite. Empty for any other instant.
  std::vector<PlannedSlice> InputsOf(const Instant& instant) const;
  // The file groups in pending compaction and clustering plans, each with its plan's instant.
  std::map<FileGroupId, Instant> PlannedGroups() const;
  // A time from which on the active cleans have left everything readable, or empty if there are
  // none.
  InstantTime EarliestRetained() const;

 private:
  // Marks the targets of pending rollbacks and restores, and shows completed ones as inflight.
  void SuspendRolledBackCommits();
  std::string ContentOf(const Instant& commit) const;

  TableContextPtr table_;
  std::vector<Instant> files_;  // By time.
  std::vector<Instant> instants_;
  std::vector<Instant> commits_;
  std::map<InstantTime, const Instant*> writes_;
  std::set<InstantTime> being_rolled_back_;
  InstantTime first_active_;
  std::map<std::string, DirectoryEntry> listing_;  // By name.

  mutable std::mutex mutex_;
  mutable std::map<InstantTime, std::shared_ptr<const CommitMetadata>> metadata_;
  mutable std::map<InstantTime, InstantTime> archived_sort_times_;
  mutable std::optional<InstantTime> last_archived_sort_time_;
  mutable std::optional<std::vector<Instant>> archive_;
  mutable std::mutex summary_mutex_;
  mutable std::shared_ptr<const ArchiveSummary> archive_summary_;
};

using TimelinePtr = std::shared_ptr<const Timeline>;

}  // namespace parka
