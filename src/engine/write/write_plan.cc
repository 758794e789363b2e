#include "engine/write/write_plan.h"

#include <algorithm>

#include "core/config/instant_time.h"
#include "core/filegroup/file_view.h"
#include "engine/index/remembered_deletes.h"
#include "engine/write/file_sizing.h"
#include "engine/write/flink_jobs.h"
#include "engine/write/key_collisions.h"
#include "engine/write/nested_partitions.h"
#include "engine/write/omitted_columns.h"
#include "engine/write/other_indexes.h"
#include "engine/write/partial_rows.h"

namespace parka {
namespace {

// By the path that their rows are staged under.
std::map<std::string, std::vector<GroupChanges>> GroupsFor(const Snapshot& snapshot,
                                                           const std::vector<std::string>& paths,
                                                           const WriteSettings& settings) {
  std::map<std::string, std::vector<GroupChanges>> groups;
  for (const std::string& path : paths) groups[path];
  if (settings.replaces_groups() || paths.empty()) return groups;
  const std::map<FileGroupId, Instant> planned = snapshot.timeline->PlannedGroups();
  for (const FileSlice& slice :
       settings.spans_partitions() ? ListSlices(snapshot) : ListSlicesIn(snapshot, paths)) {
    const auto plan = planned.find(slice.group);
    const bool awaits_compaction =
        plan != planned.end() && plan->second.action == Action::kCompaction;
    // Below table version 8, the logs of a write that never committed make a slice too.
    if (!awaits_compaction && !snapshot.Sees(slice.instant())) continue;
    groups[settings.spans_partitions() ? "" : slice.group.partition].push_back(
        {.slice = slice, .compaction = awaits_compaction ? plan->second.time : InstantTime()});
  }
  return groups;
}

std::vector<RoutedPartition> Route(const Snapshot& snapshot, const StagedRows& staged,
                                   const WriteSettings& settings, const GroupFinder& finder,
                                   RememberedDeletes& deletes) {
  std::vector<std::string> paths;
  for (const auto& [path, rows] : staged.partitions) paths.push_back(path);
  std::map<std::string, std::vector<GroupChanges>> groups = GroupsFor(snapshot, paths, settings);

  std::vector<std::vector<RoutedPartition>> results(paths.size());
  int64_t max_bytes = 0;
  for (const auto& [path, rows] : staged.partitions) {
    int64_t bytes = rows->bytes();
    for (const GroupChanges& group : groups.at(path)) bytes += group.slice.bytes();
    max_bytes = std::max(max_bytes, kHeldBytesPerByte * bytes);
  }
  const auto route = [&](size_t i) {
    results[i] = RouteRows(snapshot, settings, finder, deletes, staged, paths[i],
                           std::move(groups.at(paths[i])));
    for (const RoutedPartition& partition : results[i]) {
      if (partition.groups.empty() && partition.inserts && partition.inserts->rows() > 0)
        CheckNotNested(snapshot.table(), staged, partition.path);
    }
  };
  snapshot.table().ForEachInParallelIo(paths.size(), route, max_bytes);
  std::vector<RoutedPartition> routed;
  for (std::vector<RoutedPartition>& some : results)
    std::ranges::move(some, std::back_inserter(routed));
  return routed;
}

MatchedSlices MatchedIn(const std::vector<RoutedPartition>& routed, const StagedRows& staged,
                        const WriteSettings& settings) {
  MatchedSlices matched;
  for (const auto& [path, rows] : staged.partitions) matched[path];
  for (const RoutedPartition& partition : routed) {
    for (const GroupChanges& group : partition.groups) {
      if (group.was_matched)
        matched[settings.spans_partitions() ? "" : partition.path].push_back(&group.slice);
    }
  }
  return matched;
}

Assumptions AssumptionsOf(const std::vector<RoutedPartition>& routed,
                          const WriteSettings& settings) {
  Assumptions assumptions;
  for (const RoutedPartition& partition : routed) {
    // Two writers mustn't both begin one bucket, even with different keys.
    if ((settings.looks_up_keys() || settings.checks_duplicates() || settings.index.buckets) &&
        partition.counts.inserted + partition.counts.absent > 0) {
      assumptions.partitions_lacking_keys.insert(partition.path);
      assumptions.table_lacks_keys = settings.spans_partitions();
    }
    for (const GroupChanges& group : partition.groups) {
      if (group.was_matched) assumptions.groups_read.insert(group.slice.group);
    }
  }
  return assumptions;
}

int64_t RowsIn(const StagedRows& staged) {
  int64_t rows = 0;
  for (const auto& [path, buffer] : staged.partitions) rows += buffer->rows();
  return rows;
}

}  // namespace

PlannedWrite PlanWrite(const Snapshot& snapshot, const StagedRows& staged,
                       const WriteSettings& settings, const KeyGenerator& generator) {
  // Merge the rows of each key, where they take values from each other. They do under partial
  // updates, and under MySQL's ordering, where a row of an incremental snapshot lacks its position
  // in the binlog.
  const bool has_partial_updates =
      (snapshot.rule->fill != MergeRule::Fill::kNothing ||
       (snapshot.rule->orders_by_binlog() && settings.looks_up_keys())) &&
      settings.combines_keys && settings.operation != Operation::kDelete &&
      !settings.changes_chosen_rows;
  const StagedRows merged =
      has_partial_updates ? MergePartialRows(snapshot, staged, settings, generator) : staged;

  // Route: keep one row for each key, and find the file group that has the key.
  const GroupFinder finder(settings.index, snapshot);
  const auto deletes = std::make_shared<RememberedDeletes>(
      snapshot, settings.index.is_global, settings.delete_retention_millis.value_or(0));
  const std::vector<RoutedPartition> routed = Route(snapshot, merged, settings, finder, *deletes);

  // Count the rows, and refuse a write that would confuse keys, erase values or repeat a key.
  const MatchedSlices matched = MatchedIn(routed, staged, settings);
  CheckNoKeysCollide(snapshot, staged, settings, generator, matched);
  CheckOmissionsEraseNothing(snapshot, staged, settings, matched);
  RowCounts rows{.superseded = has_partial_updates ? RowsIn(staged) - RowsIn(merged) : 0,
                 .absent = staged.dropped_deletes};
  for (const RoutedPartition& partition : routed) rows += partition.counts;
  // A delete under a global index names no partition.
  const bool may_change_partition = settings.spans_partitions()
                                        ? settings.operation != Operation::kDelete
                                        : rows.inserted + rows.absent > 0;
  if (settings.index.may_be_global && (settings.looks_up_keys() || settings.checks_duplicates()) &&
      may_change_partition)
    CheckNoKeyChangesPartition(snapshot, staged, settings, finder);

  // Size the files: share the new rows among small groups and new ones, with a task for each.
  std::vector<GroupTask> tasks = PlanGroupTasks(snapshot, settings, merged.key_column, routed);
  // Not only at the commit: a job that starts would take up a new bucket's uncommitted log.
  const auto adds_bucket = [](const GroupTask& task) { return task.bucket >= 0 && !task.changes; };
  if (settings.logs_new_keys && std::ranges::any_of(tasks, adds_bucket) &&
      !settings.index.buckets->has_fixed_ids())
    CheckFlinkIsStopped(*snapshot.timeline, settings.is_flink_stopped, "add buckets");
  return {WriteOutcome{rows, AssumptionsOf(routed, settings)}, merged.key_column, std::move(tasks),
          deletes};
}

}  // namespace parka
