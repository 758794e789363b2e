// The procedures that show a table's files.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <arrow/buffer.h>

#include "catalog/hudi_entries.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "sql/procedures/invocation.h"
#include "sql/procedures/reports.h"

namespace parka {
namespace {

constexpr std::string_view kSliceColumns =
    "partition STRING, file_id STRING, base_instant STRING, data_file STRING, "
    "data_file_size BIGINT, num_delta_files BIGINT, total_delta_file_size BIGINT, ";

// A glob, or "" for all.
std::string ChosenGlob(const Invocation& call) {
  for (const char* name : {"include_in_flight", "exclude_compaction"}) {
    if (call.Flag(name)) Refuse(absl::StrCat(name, " => true"), "Leave it out");
  }
  if (!call.Text("max_instant").empty() || !call.Flag("merge", true))
    Refuse("A view of files with max_instant, or without merge,", "Leave it out");
  if (call.Has("path_regex") && call.Has("partition_path"))
    Fail(ErrorKind::kInvalidInput, "give path_regex or partition_path, not both");
  const std::string glob = call.Text("path_regex") + call.Text("partition_path");
  return glob == "ALL_PARTITIONS" ? "" : glob;
}

// The first columns of both views.
std::vector<ResultTable::Cell> SliceCells(const Snapshot& snapshot, const FileSlice& slice,
                                          const InstantTime& time) {
  return {slice.group.partition,
          slice.group.file_id,
          time.text(),
          slice.base ? LocationOfPath(snapshot.PathOf(slice.group, slice.base->name)) : "",
          slice.base ? slice.base->size : 0,
          slice.logs.size(),
          slice.log_bytes()};
}

// Those that `is_wanted` picks, as Java prints a list of HoodieLogFile: the newest first.
std::string LogList(const Snapshot& snapshot, const FileSlice& slice, std::string_view separator,
                    const std::function<bool(const DataFile&)>& is_wanted) {
  std::vector<std::string> items;
  for (const DataFile& log : slice.logs) {
    if (is_wanted(log))
      items.push_back(absl::StrCat(
          "HoodieLogFile(pathStr=", LocationOfPath(snapshot.PathOf(slice.group, log.name)),
          ", fileSize=", log.size, ")"));
  }
  std::ranges::reverse(items);
  return "[" + JoinList(items, separator) + "]";
}

StatementResult ShowAllSlices(Invocation& call) {
  const Snapshot snapshot = call.table().snapshot();
  ResultTable rows = call.NewRows();
  for (const auto& [time, slice] : AllFileSlices(snapshot, ChosenGlob(call))) {
    std::vector<ResultTable::Cell> row = SliceCells(snapshot, slice, time);
    row.emplace_back(LogList(snapshot, slice, ", ", [](const DataFile&) { return true; }));
    rows.Add(row);
  }
  return call.Shown(rows, 10);
}

StatementResult ShowLatestSlices(Invocation& call) {
  const Snapshot snapshot = call.table().snapshot();
  ResultTable rows = call.NewRows();
  const std::string glob = ChosenGlob(call);
  for (const FileSlice& slice : ListSlices(snapshot)) {
    if (!IsPartitionLike(slice.group.partition, glob)) continue;
    std::vector<ResultTable::Cell> row = SliceCells(snapshot, slice, slice.instant());
    // In the sizes, Java calls every committed log scheduled. In the lists, only those that bear
    // the slice's instant.
    const auto ratio = [&](int64_t bytes) {
      return ResultTable::Cell::Real(
          slice.base ? static_cast<double>(bytes) / static_cast<double>(slice.base->size) : -1);
    };
    row.insert(row.end(), {slice.log_bytes(), int64_t{}, ratio(slice.log_bytes()), ratio(0)});
    for (const bool is_scheduled : {true, false}) {
      row.emplace_back(LogList(snapshot, slice, ",", [&](const DataFile& log) {
        return (log.parts.instant == slice.instant()) == is_scheduled;
      }));
    }
    rows.Add(row);
  }
  return call.Shown(rows, 10);
}

// As Dropwizard's histograms, which Java uses, define these.
std::vector<ResultTable::Cell> SizeStatistics(const std::string& label, std::vector<double> sizes) {
  const size_t files = sizes.size();
  if (sizes.empty()) sizes = {0};
  std::ranges::sort(sizes);
  const auto count = static_cast<double>(sizes.size());
  const auto quantile = [&](double share) {
    const double place = std::clamp(share * (count + 1), 1.0, count);
    const auto below = static_cast<size_t>(place) - 1;
    const double above = sizes[std::min(below + 1, sizes.size() - 1)];
    return ResultTable::Cell::Real(sizes[below] +
                                   (place - std::floor(place)) * (above - sizes[below]));
  };
  const double mean = std::accumulate(sizes.begin(), sizes.end(), 0.0) / count;
  double squares = 0;
  for (const double size : sizes) squares += (size - mean) * (size - mean);
  return {label,
          static_cast<int64_t>(sizes.front()),
          quantile(0.1),
          quantile(0.5),
          ResultTable::Cell::Real(mean),
          quantile(0.95),
          static_cast<int64_t>(sizes.back()),
          files,
          ResultTable::Cell::Real(files > 1 ? std::sqrt(squares / (count - 1)) : 0)};
}

StatementResult ShowFileSizes(Invocation& call) {
  const Table& table = call.table();
  const std::string glob =
      table.config().partition_fields.empty() ? "" : call.Text("partition_path");
  const size_t depth = table.config().partition_fields.size();
  if (!glob.empty() && std::cmp_less(std::ranges::count(FolderOf(glob), '/') + 1, depth))
    Fail(ErrorKind::kInvalidInput, "partition_path needs ", depth,
         " parts, one for each partition column. A part may be *");
  std::map<std::string, std::vector<double>> by_instant = {{"ALL", {}}};
  for (const auto& [partition, files] : ListPartitions(*table.context())) {
    for (const DirectoryEntry& file : files) {
      const std::optional<DataFileName> name = ParseDataFileName(file.name);
      if (!name || !IsPartitionLike(partition, glob)) continue;
      for (const std::string& label : {name->instant.text(), std::string("ALL")})
        by_instant[label].push_back(static_cast<double>(file.size));
    }
  }
  ResultTable rows = call.NewRows();
  for (const auto& [label, sizes] : by_instant) rows.Add(SizeStatistics(label, sizes));
  return call.Shown(rows, 10);
}

bool HasParquetMagic(InputFile& file) {
  constexpr std::string_view kMagic = "PAR1";
  constexpr int64_t kLeastSize = 12;  // Twice the magic, and the footer's length.
  return file.size() >= kLeastSize && std::string_view(*file.Read(file.size() - 4, 4)) == kMagic;
}

// As in Java, only those that don't end as Parquet files do. `parka check` reads files whole.
StatementResult ShowInvalidParquet(Invocation& call) {
  if (call.Flag("needdelete"))
    Refuse("needDelete => true", "Use `parka rollback` or `parka check`");
  const TableContext& table = *call.table().context();
  const std::vector<std::string> folders = SplitList(call.Text("partitions"));
  const std::vector<std::string> instants = SplitList(call.Text("instants"));
  ResultTable rows = call.NewRows();
  for (const auto& [partition, files] : ListPartitions(table)) {
    const auto holds = [path = partition + "/"](const std::string& folder) {
      return path.starts_with(FolderOf(folder) + "/");
    };
    if (!folders.empty() && std::ranges::none_of(folders, holds)) continue;
    for (const DirectoryEntry& file : files) {
      const std::optional<DataFileName> name = ParseDataFileName(file.name);
      if (!name || !file.name.ends_with(".parquet") ||
          (!instants.empty() && std::ranges::count(instants, name->instant.text()) == 0))
        continue;
      const std::string path = table.PathOf(JoinPath(partition, file.name));
      ReadUnlessDeleted([&] {
        if (!HasParquetMagic(*table.storage->Open(path))) rows.Add({LocationOfPath(path)});
      });
    }
  }
  return call.Shown(rows, 100);
}

}  // namespace

std::vector<Procedure> FileProcedures() {
  return {
      {"show_fsview_all",
       "table, path, max_instant, include_max, include_in_flight, exclude_compaction, limit, "
       "path_regex, filter",
       absl::StrCat(kSliceColumns, "delta_files STRING"), ShowAllSlices},
      {"show_fsview_latest",
       "table, path, max_instant, include_max, include_in_flight, exclude_compaction, limit, "
       "path_regex, filter, partition_path, merge",
       absl::StrCat(
           kSliceColumns,
           "delta_size_compaction_scheduled BIGINT, delta_size_compaction_unscheduled BIGINT, "
           "delta_to_base_radio_compaction_scheduled DOUBLE, "
           "delta_to_base_radio_compaction_unscheduled DOUBLE, "
           "delta_files_compaction_scheduled STRING, delta_files_compaction_unscheduled STRING"),
       ShowLatestSlices},
      {"show_invalid_parquet",
       "path!, parallelism, limit, needdelete, partitions, instants, filter", "path STRING",
       ShowInvalidParquet},
      {"stats_file_sizes", "table!, partition_path, limit",
       "commit_time STRING, min BIGINT, `10th` DOUBLE, `50th` DOUBLE, avg DOUBLE, "
       "`95th` DOUBLE, max BIGINT, num_files INT, std_dev DOUBLE",
       ShowFileSizes},
  };
}

}  // namespace parka
