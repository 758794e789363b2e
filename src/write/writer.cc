#include "write/writer.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "filegroup/file_view.h"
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
  std::map<std::string, std::vector<FileSlice>> slices;
  for (const auto& [path, rows] : staged.partitions) {
    paths.push_back(path);
    slices[path];
  }
  for (FileSlice& slice : ListSlicesIn(snapshot, paths)) {
    slices[slice.group.partition].push_back(std::move(slice));
  }
  std::vector<RoutedPartition> routed(paths.size());
  snapshot.table().runtime->ForEach(paths.size(), [&](size_t i) {
    routed[i] =
        RoutePartition(snapshot, settings, staged, paths[i], std::move(slices.at(paths[i])));
    if (routed[i].groups.empty() && routed[i].inserts->rows() > 0) {
      CheckNotNested(snapshot.table(), staged, paths[i]);
    }
  });
  return routed;
}

}  // namespace

WriteSummary WriteStagedRows(const TableContextPtr& table, const Snapshot& snapshot,
                             const StagedRows& staged, const WriteSettings& settings,
                             Locking locking) {
  const std::vector<RoutedPartition> routed = Route(snapshot, staged, settings);
  WriteSummary summary{.rows = {.absent = staged.dropped_deletes},
                       .looked_up_keys = settings.looks_up_keys()};
  Assumptions assumptions;
  for (const RoutedPartition& partition : routed) {
    summary.rows += partition.counts;
    if (settings.looks_up_keys() && partition.counts.inserted > 0) {
      assumptions.partitions_with_new_keys.insert(partition.path);
    }
    for (const GroupChanges& group : partition.groups) {
      if (group.was_matched) assumptions.groups_read.insert(group.slice.group);
    }
  }
  const std::vector<GroupTask> tasks =
      PlanGroupTasks(snapshot, settings, staged.key_column, routed);

  Transaction transaction(table, snapshot.timeline, locking);
  const WriteJob job{snapshot, settings, staged.key_column, transaction.time(),
                     std::bind_front(&Transaction::CreateFile, &transaction)};
  std::vector<std::vector<WriteStat>> results(tasks.size());
  table->runtime->ForEach(tasks.size(),
                          [&](size_t i) { results[i] = RunGroupTask(job, tasks[i], i); });

  constexpr std::array kOperationNames = {"UPSERT", "INSERT", "BULK_INSERT", "DELETE"};
  CommitMetadata commit{.operation = kOperationNames.at(static_cast<size_t>(settings.operation)),
                        .extra = {{"schema", snapshot.schema->data_json}}};
  for (const std::vector<WriteStat>& files : results) {
    commit.files.insert(commit.files.end(), files.begin(), files.end());
  }
  transaction.Commit(commit, assumptions);
  summary.instant = transaction.time();
  return summary;
}

}  // namespace parka
