#include "engine/services/partition_ttl.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "common/options/service_options.h"
#include "common/text.h"
#include "core/config/instant_time.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/timeline_checks.h"
#include "core/keys/keys.h"
#include "core/schema/schema_change.h"
#include "core/timeline/archive_summary.h"
#include "core/transaction/rollback.h"
#include "engine/write/write_transaction.h"
#include "format/properties.h"

namespace parka {
namespace {

// Instant times, by partition.
using PartitionTimes = std::map<std::string, InstantTime>;

// As far as the names of its files tell.
InstantTime LastWriteTo(const FileSlice& slice, const Timeline& timeline) {
  InstantTime last = slice.instant();
  if (slice.logs.empty()) return last;
  last = std::max(last, slice.logs.back().parts.instant);
  // Below table version 8 a log is named for its slice, and any archived commit may have written
  // it.
  if (!timeline.table().config.features.has_log_per_commit &&
      !timeline.archive_summary().is_whole())
    last = std::max(last, timeline.first_active());
  return last;
}

// Raises each partition's time to that of the last commit that wrote to it. Java goes by base files
// alone, and so drops rows that have just been logged. Nor need a log still have the name that its
// commit gave it: Java renames those of a compaction that it unschedules.
void FindLastCommits(const Timeline& timeline, const InstantTime& cutoff, PartitionTimes& times) {
  for (const Instant& commit : timeline.commits()) {
    for (const WriteStat& file : timeline.MetadataOf(commit).files) {
      if (const auto found = times.find(file.group.partition); found != times.end())
        found->second = std::max(found->second, commit.sort_time());
    }
  }
  for (auto& [partition, time] : times) {
    if (time >= cutoff) continue;
    for (const CommittedFile& file : timeline.archive_summary().FilesIn(partition))
      time = std::max(time, file.sort_time);
  }
}

// "" if the partition's marker doesn't say.
InstantTime MarkedCreationOf(const TableContext& table, const std::string& partition) {
  const std::string path = JoinPath(table.PathOf(partition), kPartitionMarkerFile);
  const std::string bytes = table.storage->ReadIfExists(path).value_or("");
  return InstantTime(DecodeFile(path, [&] { return ParseProperties(bytes); })["commitTime"]);
}

// Each partition's first write since it was last dropped.
PartitionTimes FirstWrites(const Timeline& timeline) {
  PartitionTimes first;
  for (const Instant& commit : timeline.CommitsWithArchive()) {
    const CommitMetadata& metadata = timeline.MetadataOf(commit);
    std::set<std::string> written;
    for (const WriteStat& file : metadata.files) written.insert(file.group.partition);
    for (const std::string& partition : written) first.try_emplace(partition, commit.time);
    if (metadata.only_moves_rows()) continue;
    for (const FileGroupId& group : metadata.replaced) {
      if (!written.contains(group.partition)) first.erase(group.partition);
    }
  }
  return first;
}

// Changes the time of each partition's oldest slice into that of its creation, where it matters.
void FindCreationTimes(const Timeline& timeline, const InstantTime& cutoff, PartitionTimes& times) {
  const TableContext& table = timeline.table();
  std::vector<std::string> unsettled;
  for (const auto& [partition, time] : times) {
    if (time >= cutoff) unsettled.push_back(partition);
  }
  std::vector<InstantTime> marked(unsettled.size());
  table.ForEachInParallelIo(unsettled.size(),
                            [&](size_t i) { marked[i] = MarkedCreationOf(table, unsettled[i]); });
  if (std::ranges::all_of(marked, [&](const InstantTime& time) { return time >= cutoff; })) return;
  // A marker outlasts a drop, and a write that failed. By it alone, new rows would go at once.
  const PartitionTimes first = FirstWrites(timeline);
  for (size_t i = 0; i < unsettled.size(); ++i) {
    if (const auto found = first.find(unsettled[i]); found != first.end())
      times[unsettled[i]] = std::max(marked[i], found->second);
  }
}

// The partitions whose age counts from before `cutoff`, the oldest first.
std::vector<std::string> FindExpired(const Snapshot& snapshot, const Options& options,
                                     const InstantTime& cutoff) {
  const bool by_creation = ExpiresByCreationTime(options);
  const std::vector<std::string> selected = SplitList(options.Text(Option::kTtlPartitions));
  PartitionTimes times;
  for (const FileSlice& slice : ListSlices(snapshot, {.allows_damaged = true})) {
    const std::string& partition = slice.group.partition;
    if (partition.empty() || (!selected.empty() && std::ranges::count(selected, partition) == 0))
      continue;
    const InstantTime time = by_creation ? slice.instant() : LastWriteTo(slice, *snapshot.timeline);
    InstantTime& kept = times.try_emplace(partition, time).first->second;
    kept = by_creation ? std::min(kept, time) : std::max(kept, time);
  }
  if (by_creation) {
    FindCreationTimes(*snapshot.timeline, cutoff, times);
  } else {
    FindLastCommits(*snapshot.timeline, cutoff, times);
  }
  std::vector<std::string> expired;
  for (const auto& [partition, time] : times) {
    if (time < cutoff) expired.push_back(partition);
  }
  std::ranges::stable_sort(expired, {},
                           [&](const std::string& partition) { return times.at(partition); });
  return expired;
}

// A writer marks each file before it begins it: by a file of the same path within `root`, or in
// Java also by a line in one of the lists there.
void AddMarkedPartitions(const TableContext& table, const std::string& root,
                         const std::string& folder, std::set<std::string>& partitions) {
  for (const DirectoryEntry& entry : table.storage->List(JoinPath(root, folder))) {
    if (entry.is_directory) {
      AddMarkedPartitions(table, root, JoinPath(folder, entry.name), partitions);
    } else if (folder.empty() && entry.name.starts_with("MARKERS")) {
      const std::string list = table.storage->ReadIfExists(JoinPath(root, entry.name)).value_or("");
      for (const std::string_view path : absl::StrSplit(list, '\n'))
        partitions.emplace(ParentPath(path));
    } else {
      partitions.insert(folder);
    }
  }
}

// Where commits have written that `known` lacks, and where unfinished instants have files or plans.
std::set<std::string> BusyPartitions(const Timeline& now, const Timeline& known) {
  std::set<std::string> busy;
  for (const Instant& commit : now.commits()) {
    if (known.IsCommitted(commit.time)) continue;
    for (const WriteStat& file : now.MetadataOf(commit).files) busy.insert(file.group.partition);
  }
  for (const auto& [group, plan] : now.PlannedGroups()) busy.insert(group.partition);
  for (const Instant& instant : now.Pending()) {
    if (instant.is_write())
      AddMarkedPartitions(now.table(), MarkerFolder(now.table(), instant.time), "", busy);
  }
  return busy;
}

// Returns the commit's instant.
InstantTime Drop(const ServiceRequest& request, Snapshot snapshot,
                 const std::set<std::string>& partitions) {
  CheckNoRollbackIsPending(*snapshot.timeline);
  CheckTimeline(*snapshot.timeline);
  WriteSettings settings{.operation = Operation::kDeletePartition,
                         .is_flink_stopped = request.options.Flag(Option::kFlinkBootstrapsIndex),
                         .emptied_partitions = partitions};
  settings.commit_options.check = [&](const Timeline& now) {
    for (const std::string& partition : BusyPartitions(now, *snapshot.timeline)) {
      if (!partitions.contains(partition)) continue;
      Fail(ErrorKind::kConflict, "another writer has come to the expired partition ",
           Quoted(partition), ". Nothing was dropped; run this again");
    }
  };
  if (snapshot.schema->history)
    snapshot = snapshot.WithSchema(
        EvolveSchema(*snapshot.schema, {}, request.options.Flag(Option::kSchemaOnRead)));
  return WriteTransaction::RequestInstant(snapshot, settings, request.locking(), {})
      .Commit({})
      .instant;
}

}  // namespace

ServiceReport DropExpiredPartitions(const ServiceRequest& request, const Timeline& known) {
  const TableContext& table = *request.table;
  const int64_t days = request.options.Number(Option::kTtlDays);
  const int64_t cutoff_millis = table.ctx->clock().NowMillis() - days * kDayMillis;
  if (days <= 0 || cutoff_millis < 0 || table.config.partition_fields.empty()) return {};
  const auto timeline = std::make_shared<Timeline>(request.table);
  if (timeline->commits().empty()) return {};
  const Snapshot snapshot = Snapshot::At(timeline);
  std::vector<std::string> expired =
      FindExpired(snapshot, request.options, table.InstantTimeAt(cutoff_millis));
  if (expired.empty()) return {};

  const std::set<std::string> busy = BusyPartitions(*timeline, known);
  const size_t spared =
      std::erase_if(expired, [&](const std::string& path) { return busy.contains(path); });
  expired.resize(std::min(std::ssize(expired), request.options.Number(Option::kTtlMaxPartitions)));
  ServiceReport report{.removed = expired};
  const std::string counted = Counted(expired.size(), "expired partition");
  if (!expired.empty() && request.dry_run) {
    report.lines.push_back("Would drop " + counted);
  } else if (!expired.empty()) {
    report.instants.push_back(Drop(request, snapshot, {expired.begin(), expired.end()}));
    report.lines.push_back(absl::StrCat("Dropped ", counted, " as ", report.instants[0]));
  }
  if (spared > 0) {
    report.lines.push_back(absl::StrCat("Kept ", Counted(spared, "expired partition"),
                                        " that another write or a plan is using"));
  }
  return report;
}

}  // namespace parka
