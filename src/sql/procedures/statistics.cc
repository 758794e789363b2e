// The procedures that show the metadata table's statistics of columns.
#include "engine/metadata_table/statistics.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include <arrow/type.h>

#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "engine/metadata_table/lookups.h"
#include "sql/procedures/invocation.h"
#include "sql/procedures/records.h"
#include "sql/procedures/reports.h"

namespace parka {
namespace {

using nlohmann::json;

// The statistics of the newest base files, in some of the partitions.
class BaseFileStatistics {
 public:
  BaseFileStatistics(const Table& table, const std::function<bool(const std::string&)>& is_wanted)
      : metadata_(OpenMetadataTable(table)) {
    if (!table.config().HasIndex(kColumnStats))
      Fail(ErrorKind::kNotFound, table.path(),
           " has no statistics of columns. `parka index TABLE --build column_stats` builds them");
    for (const FileSlice& slice : ListSlices(table.snapshot())) {
      if (!is_wanted(slice.group.partition)) continue;
      partitions_.insert(slice.group.partition);
      ++slices_[slice.group.partition];
      if (slice.base) names_.insert(slice.base->name);
    }
  }

  int64_t SlicesIn(const std::string& partition) const { return slices_.at(partition); }

  // By partition.
  std::map<std::string, std::vector<json>> Of(const std::string& column) const {
    std::map<std::string, std::vector<json>> found;
    FindFileStats(*metadata_, column, partitions_,
                  [&](const std::string& partition, const json& stats) {
                    if (names_.contains(stats.at("fileName"))) found[partition].push_back(stats);
                  });
    return found;
  }

 private:
  std::shared_ptr<const MetadataTable> metadata_;
  std::set<std::string> partitions_;
  std::map<std::string, int64_t> slices_;
  std::set<std::string> names_;
};

std::set<std::string> ChosenColumns(const Invocation& call) {
  const std::vector<std::string> names = SplitList(call.Text("targetcolumns"));
  return {names.begin(), names.end()};
}

StatementResult ShowColumnStats(Invocation& call) {
  const std::vector<std::string> chosen = SplitList(call.Text("partition"));
  const BaseFileStatistics statistics(call.table(), [&](const std::string& partition) {
    return chosen.empty() || std::ranges::count(chosen, partition) > 0;
  });
  ResultTable rows = call.NewRows();
  for (const std::string& column : ChosenColumns(call)) {
    for (const auto& [partition, files] : statistics.Of(column)) {
      for (const json& stats : files)
        rows.Add({TextOfField(stats, "fileName"), column, BoundText(stats, "minValue"),
                  BoundText(stats, "maxValue"), TextOfField(stats, "nullCount")});
    }
  }
  return call.Filtered(rows.Finish());
}

// For each value that is some file's bound, the number of files whose range holds it. In order.
std::vector<int64_t> OverlapsIn(const std::vector<json>& files) {
  struct Point {
    const json* bound;
    bool is_max;
  };
  std::vector<Point> points;
  for (const json& stats : files) {
    if (stats.contains("minValue") && stats.contains("maxValue"))
      points.insert(points.end(), {{&stats["minValue"], false}, {&stats["maxValue"], true}});
  }
  const auto is_less = [&](const Point& a, const Point& b) {
    return IsLesserBound(*a.bound, *b.bound, files[0]);
  };
  std::ranges::sort(points, [&](const Point& a, const Point& b) {
    return is_less(a, b) || (!is_less(b, a) && !a.is_max && b.is_max);
  });
  std::vector<int64_t> overlaps;
  int64_t open = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    if (i == 0 || is_less(points[i - 1], points[i])) overlaps.push_back(open);
    open += points[i].is_max ? -1 : 1;
    overlaps.back() = std::max(overlaps.back(), open);
  }
  std::ranges::sort(overlaps);
  return overlaps;
}

StatementResult ShowOverlaps(Invocation& call) {
  const Table& table = call.table();
  const std::vector<std::string> prefixes = SplitList(call.Text("partition"));
  const BaseFileStatistics statistics(table, [&](const std::string& partition) {
    return prefixes.empty() || std::ranges::any_of(prefixes, [&](const std::string& prefix) {
             return partition.starts_with(prefix);
           });
  });
  std::set<std::string> columns = ChosenColumns(call);
  if (columns.empty()) {
    const std::vector<std::string> all = table.snapshot().schema->data->field_names();
    columns = {all.begin(), all.end()};
  }
  ResultTable rows = call.NewRows();
  for (const std::string& column : columns) {
    std::multimap<double, std::vector<ResultTable::Cell>> by_average;
    for (const auto& [partition, files] : statistics.Of(column)) {
      const std::vector<int64_t> overlaps = OverlapsIn(files);
      if (overlaps.empty()) continue;
      const auto count = static_cast<double>(overlaps.size());
      const double average = std::accumulate(overlaps.begin(), overlaps.end(), 0.0) / count;
      std::vector<ResultTable::Cell> row = {partition, column, ResultTable::Cell::Real(average),
                                            overlaps.back(), statistics.SlicesIn(partition)};
      for (const double percent : {50, 75, 95, 99})
        row.emplace_back(overlaps[static_cast<size_t>(percent / 100 * (count - 1))]);
      row.emplace_back(overlaps.size());
      by_average.emplace(average, row);
    }
    for (const auto& [average, row] : by_average) rows.Add(row);
  }
  return call.Filtered(rows.Finish());
}

}  // namespace

std::vector<Procedure> StatisticsProcedures() {
  return {
      {"show_metadata_table_column_stats", "table, path, partition, targetcolumns, filter",
       "file_name STRING, column_name STRING, min_value STRING, max_value STRING, "
       "null_number BIGINT",
       ShowColumnStats},
      {"show_metadata_column_stats_overlap", "table, path, partition, targetcolumns, filter",
       "`Partition path` STRING, `Field name` STRING, `Average overlap` DOUBLE, "
       "`Maximum file overlap` INT, `Total file number` INT, `50% overlap` INT, `75% overlap` INT, "
       "`95% overlap` INT, `99% overlap` INT, `Total value number` INT",
       ShowOverlaps},
  };
}

}  // namespace parka
