#include "sql/procedures/reports.h"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/timeline/archive.h"
#include "engine/metadata_table/entries.h"
#include "engine/metadata_table/group_reader.h"
#include "format/avro/avro_rows.h"
#include "sql/procedures/records.h"
#include "sql/statements/result_table.h"

namespace parka {
namespace {

// Puts the group's committed files into slices, by the instant that began each.
void AddToSlices(const Snapshot& snapshot, const FileGroupId& group, std::vector<ListedFile> files,
                 std::map<InstantTime, FileSlice>& slices) {
  std::erase_if(files, [&](const ListedFile& file) {
    return file.parts.is_change_file() || !snapshot.Sees(file.parts.instant);
  });
  std::ranges::sort(files, {}, [](const ListedFile& file) {
    return std::pair(file.parts.is_log(), file.parts.instant);
  });
  for (const ListedFile& listed : files) {
    const auto input = snapshot.table().storage->OpenIfExists(snapshot.PathOf(group, listed.name));
    if (!input) continue;
    const DataFile file{listed.name, listed.parts, input->size()};
    const InstantTime& time = file.parts.instant;
    if (!file.parts.is_log()) {
      slices[time].base = file;
      continue;
    }
    const auto later = slices.upper_bound(snapshot.timeline->SortTimeOf(time));
    (later == slices.begin() ? slices[time] : std::prev(later)->second).logs.push_back(file);
  }
}

}  // namespace

BatchPtr ReportTimeline(const Table& table, bool with_archive) {
  const Timeline& timeline = table.timeline();
  std::vector<Instant> instants;
  if (with_archive) instants = ReadArchive(timeline.table(), /*with_commits=*/true);
  instants.insert(instants.end(), timeline.instants().begin(), timeline.instants().end());
  ResultTable rows(
      "Timestamp STRING, Action STRING, State STRING, Completion_Time STRING, File_Name STRING, "
      "Total_Bytes_Written BIGINT, "
      "Total_Files_Updated BIGINT, Total_Partitions_Written BIGINT, Total_Records_Written BIGINT, "
      "Total_Updated_Records_Written BIGINT, Total_Write_Errors BIGINT");
  for (const Instant& instant : instants) {
    std::vector<ResultTable::Cell> row = {
        instant.time.text(), std::string(instant.action_name()), StateOf(instant),
        NullIfEmpty(instant.completed() ? instant.sort_time().text() : ""), instant.FileName()};
    if (instant.is_write() && instant.completed()) {
      const WriteTotals totals = WriteTotals::Of(RecordOf(timeline, instant));
      row.insert(row.end(), {totals.bytes, totals.updated_files, totals.partitions, totals.rows,
                             totals.updates, totals.errors});
    } else {
      row.insert(row.end(), 6, ResultTable::Cell(-1));
    }
    rows.Add(row);
  }
  return rows.Finish();
}

bool IsPartitionLike(const std::string& partition, const std::string& glob) {
  return glob.empty() || fnmatch(FolderOf(glob).c_str(), partition.c_str(), FNM_PATHNAME) == 0;
}

std::vector<std::pair<InstantTime, FileSlice>> AllFileSlices(const Snapshot& snapshot,
                                                             const std::string& glob) {
  std::set<FileGroupId> groups;
  std::set<std::string> folders;
  for (const FileSlice& slice : ListSlices(snapshot, {.allows_damaged = true})) {
    if (!IsPartitionLike(slice.group.partition, glob)) continue;
    groups.insert(slice.group);
    folders.insert(slice.group.partition);
  }
  const std::map<FileGroupId, Instant> planned = snapshot.timeline->PlannedGroups();
  std::vector<std::pair<InstantTime, FileSlice>> all;
  for (const auto& [group, files] :
       FilesByGroup(ListFolders(snapshot.table(), {folders.begin(), folders.end()}))) {
    if (!groups.contains(group)) continue;
    // A pending compaction begins a slice, which has no base file yet.
    std::map<InstantTime, FileSlice> slices;
    const auto plan = planned.find(group);
    if (plan != planned.end() && plan->second.action == Action::kCompaction)
      slices[plan->second.time];
    AddToSlices(snapshot, group, files, slices);
    for (auto& [time, slice] : std::views::reverse(slices)) {
      slice.group = group;
      all.emplace_back(time, std::move(slice));
    }
  }
  return all;
}

BatchPtr ReportFileSlices(const Table& table, const std::string& glob) {
  const Snapshot snapshot = table.snapshot();
  ResultTable rows(
      "File_ID STRING, Partition_Path STRING, Base_Instant_Time STRING, Base_File_Path STRING, "
      "Base_File_Size BIGINT, Log_File_Count BIGINT, Log_File_Size BIGINT, "
      "Log_File_Scheduled BIGINT, Log_File_Unscheduled BIGINT");
  for (const auto& [time, slice] : AllFileSlices(snapshot, glob)) {
    // Hudi's name for the logs that bear their slice's instant.
    int64_t scheduled = 0;
    for (const DataFile& log : slice.logs) scheduled += log.parts.instant == time ? log.size : 0;
    rows.Add({slice.group.file_id, slice.group.partition, time.text(),
              slice.base ? snapshot.PathOf(slice.group, slice.base->name) : "",
              slice.base ? slice.base->size : -1, slice.logs.size(), slice.log_bytes(), scheduled,
              slice.log_bytes() - scheduled});
  }
  return rows.Finish();
}

std::shared_ptr<const MetadataTable> OpenMetadataTable(const Table& table) {
  if (auto metadata = MetadataTable::Open(table.timeline())) return metadata;
  Fail(ErrorKind::kNotFound, table.path(),
       " has no metadata table. CALL create_metadata_table builds one");
}

SuppliedRows ReportMetadataEntries(const Table& table) {
  const std::shared_ptr<const MetadataTable> metadata = OpenMetadataTable(table);
  std::vector<FileSlice> slices;
  for (const std::string& index : table.config().indexes)
    std::ranges::copy(metadata->AllGroupsOf(index), std::back_inserter(slices));
  const TableSchema& entry = *EntrySchema();
  std::vector<int> fields(entry.data->num_fields());
  std::iota(fields.begin(), fields.end(), entry.stored->num_fields() - entry.data->num_fields());
  const auto open = [metadata, slices, fields](size_t index) {
    constexpr int64_t kBatchRows = 8192;
    AvroDecoder decoder(EntrySchema()->stored_type, fields);
    arrow::StringBuilder keys;  // A stored value may leave its key out.
    std::vector<BatchPtr> batches;
    const auto flush = [&] {
      const BatchPtr values = decoder.Finish();
      batches.push_back(
          Unwrap(values->SetColumn(0, values->schema()->field(0), Unwrap(keys.Finish()))));
    };
    ForEachEntry(metadata->snapshot(), slices[index],
                 [&](std::string_view key, std::string_view value) {
                   Check(keys.Append(key));
                   decoder.Append(value);
                   if (decoder.rows() == kBatchRows) flush();
                 });
    flush();
    return StreamOf(std::move(batches));
  };
  return {entry.data, Splits{slices.size(), open}};
}

}  // namespace parka
