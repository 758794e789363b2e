#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "timeline/commit_metadata.h"
#include "timeline/instant.h"
#include "timeline/table_context.h"

namespace parka {

// The timeline as it stood at one moment. What it loads later is cached. Thread-safe.
class Timeline {
 public:
  explicit Timeline(TableContextPtr table);

  const TableContext& table() const { return *table_; }
  // The active instants by time, each in its furthest state.
  const std::vector<Instant>& instants() const { return instants_; }
  // The active completed writes, in the order that they completed.
  const std::vector<Instant>& commits() const { return commits_; }
  // The archived commits, with their metadata, and then the active ones.
  std::vector<Instant> CommitsWithArchive() const;

  // Whether files named for this time count: it has completed, or precedes the active timeline.
  bool IsCommitted(const std::string& time) const;
  bool IsArchived(const std::string& time) const;
  // Instant::sort_time for a committed time, from the archive if need be.
  std::string SortTimeOf(const std::string& time) const;
  // Whether any archived commit may have a sort time later than this.
  bool ArchiveReachesPast(const std::string& time) const;
  // The newest time in any file's name, or "".
  std::string NewestTime() const;

  // The result lives as long as the timeline.
  const CommitMetadata& MetadataOf(const Instant& commit) const;
  // The groups that requested or inflight clustering is going to replace.
  std::set<FileGroupId> GroupsUnderClustering() const;
  // The groups that requested or inflight compaction is going to rewrite.
  std::set<FileGroupId> GroupsUnderCompaction() const;
  // A time from which on the newest clean has left everything readable, or "" if none is known.
  std::string EarliestRetained() const;

 private:
  const std::map<std::string, std::string>& ArchivedSortTimes() const;

  TableContextPtr table_;
  std::vector<Instant> instants_;
  std::vector<Instant> commits_;
  std::map<std::string, const Instant*> writes_;
  std::string first_active_;

  mutable std::mutex mutex_;
  mutable std::map<std::string, CommitMetadata> metadata_;
  mutable std::optional<std::map<std::string, std::string>> archived_sort_times_;
  mutable std::optional<std::vector<Instant>> archive_;
};

using TimelinePtr = std::shared_ptr<const Timeline>;

}  // namespace parka
