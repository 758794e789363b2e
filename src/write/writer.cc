#include "write/writer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "filegroup/file_view.h"
#include "transaction/conflicts.h"
#include "transaction/transaction.h"
#include "write/file_sizing.h"

namespace parka {
namespace {

bool HoldsPartition(const TableContext& table, const std::string& folder, bool or_below) {
  return std::ranges::any_of(
      table.storage->List(table.PathOf(folder)), [&](const DirectoryEntry& entry) {
        return entry.is_directory
                   ? or_below && HoldsPartition(table, JoinPath(folder, entry.name), true)
                   : entry.name.starts_with(kPartitionMarkerFile);
      });
}

// Java stops listing at the first partition on a path, so one inside another would be hidden.
void CheckNotNested(const TableContext& table, const StagedRows& staged, const std::string& path) {
  const auto usual_slashes = std::ssize(table.config.partition_fields) - 1;
  bool is_nested =
      !path.empty() && HoldsPartition(table, path, true) && !HoldsPartition(table, path, false);
  for (std::string above(ParentPath(path));
       !is_nested && !above.empty() && std::ranges::count(above, '/') >= usual_slashes;
       above = ParentPath(above)) {
    is_nested = staged.partitions.contains(above) || HoldsPartition(table, above, false);
  }
  if (is_nested) {
    Fail(ErrorKind::kInvalidInput, "the partition ", Quoted(path),
         " would lie inside another or around one, where Java Hudi doesn't look. Change the "
         "value, or create the table with hoodie.datasource.write.partitionpath.urlencode=true");
  }
}

std::vector<RoutedPartition> Route(const Snapshot& snapshot, const StagedRows& staged,
                                   const WriteSettings& settings) {
  std::vector<std::string> paths;
  std::map<std::string, std::vector<GroupChanges>> groups;
  for (const auto& [path, rows] : staged.partitions) {
    paths.push_back(path);
    groups[path];
  }
  if (!settings.replaces_groups()) {
    const std::map<FileGroupId, Instant> planned = snapshot.timeline->PlannedGroups();
    for (const FileSlice& slice : ListSlicesIn(snapshot, paths)) {
      groups[slice.group.partition].push_back(
          {.slice = slice, .is_being_compacted = planned.contains(slice.group)});
    }
  }
  std::vector<RoutedPartition> routed(paths.size());
  snapshot.table().runtime->ForEach(paths.size(), [&](size_t i) {
    routed[i] =
        RoutePartition(snapshot, settings, staged, paths[i], std::move(groups.at(paths[i])));
    if (routed[i].groups.empty() && routed[i].inserts->rows() > 0) {
      CheckNotNested(snapshot.table(), staged, paths[i]);
    }
  });
  return routed;
}

// Returns the groups that an overwrite replaces, and notes that it counts on there being no others.
std::vector<FileGroupId> GroupsToReplace(const Snapshot& snapshot, const StagedRows& staged,
                                         const WriteSettings& settings, Assumptions& assumptions) {
  assumptions.replaces_table = settings.operation == Operation::kInsertOverwriteTable;
  std::set<std::string>& partitions = assumptions.partitions_replaced = settings.emptied_partitions;
  for (const auto& [path, rows] : staged.partitions) partitions.insert(path);
  std::vector<FileGroupId> groups;
  for (const FileSlice& slice : assumptions.replaces_table
                                    ? ListSlices(snapshot, {.takes_damaged = true})
                                    : ListSlicesIn(snapshot, {partitions.begin(), partitions.end()},
                                                   {.takes_damaged = true})) {
    groups.push_back(slice.group);
  }
  CheckNotUnderClustering(snapshot.timeline->PlannedGroups(), {groups.begin(), groups.end()});
  return groups;
}

std::unique_ptr<Transaction> Begin(const Snapshot& snapshot, const WriteSettings& settings,
                                   const Locking& locking) {
  TimelineEditor editor(snapshot.timeline->table_ptr(), locking);
  const TableContext& table = snapshot.table();
  if (settings.replaces_groups()) {
    return std::make_unique<Transaction>(editor, "replacecommit",
                                         ClusteringPlan().Serialize(table.path));
  }
  return std::make_unique<Transaction>(editor,
                                       table.config.merge_on_read ? "deltacommit" : "commit", "");
}

}  // namespace

WriteSummary WriteStagedRows(const Snapshot& snapshot, const StagedRows& staged,
                             const WriteSettings& settings, const Locking& locking) {
  const std::vector<RoutedPartition> routed = Route(snapshot, staged, settings);
  WriteSummary summary{.rows = {.absent = staged.dropped_deletes},
                       .looked_up_keys = settings.looks_up_keys()};
  Assumptions assumptions;
  for (const RoutedPartition& partition : routed) {
    summary.rows += partition.counts;
    if (settings.looks_up_keys() && partition.counts.inserted + partition.counts.absent > 0) {
      assumptions.partitions_lacking_keys.insert(partition.path);
    }
    for (const GroupChanges& group : partition.groups) {
      if (group.was_matched) assumptions.groups_read.insert(group.slice.group);
    }
  }
  const std::vector<GroupTask> tasks =
      PlanGroupTasks(snapshot, settings, staged.key_column, routed);

  CommitMetadata commit{.operation = std::string(OperationName(settings.operation)),
                        .extra = {{"schema", snapshot.schema->data_json}}};
  if (settings.replaces_groups())
    commit.replaced = GroupsToReplace(snapshot, staged, settings, assumptions);

  const std::unique_ptr<Transaction> transaction = Begin(snapshot, settings, locking);
  const WriteJob job{snapshot, settings, staged.key_column, transaction->time(),
                     std::bind_front(&Transaction::CreateFile, transaction.get())};
  commit.files = transaction->RunTasks("writing", tasks.size(),
                                       [&](size_t i) { return RunGroupTask(job, tasks[i], i); });
  transaction->Commit(commit, [&](const Timeline& now) {
    CheckConflicts(*snapshot.timeline, now, commit, assumptions);
  });
  summary.instant = transaction->time();
  summary.replaced_groups = std::ssize(commit.replaced);
  return summary;
}

}  // namespace parka
