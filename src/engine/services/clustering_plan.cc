#include "engine/services/clustering_plan.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include <arrow/type.h>

#include "common/java_pattern.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/index/buckets.h"
#include "engine/services/last_service.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

constexpr int kHoursPerDay = 24;

class ClusteringPlanner {
 public:
  ClusteringPlanner(const ServiceRequest& request, const Snapshot& snapshot)
      : request_(request),
        options_(request.options),
        snapshot_(snapshot),
        strategy_(options_.Text(Option::kClusterPlanStrategy)),
        target_bytes_(ClusteredFileFormat(options_, *request.table->ctx).max_file_bytes),
        plan_{.strategy = options_.Text(Option::kClusterExecutionStrategy),
              .sort_columns =
                  JoinList(SortFields(snapshot, options_.Text(Option::kClusterSortColumns))),
              .layout = options_.Text(Option::kClusterLayout)} {}

  ClusteringPlan Plan() {
    const std::map<FileGroupId, Instant> planned = snapshot_.timeline->PlannedGroups();
    const int64_t limit =
        NumberOr(Option::kClusterSmallFileLimit, sorts() ? INT64_MAX : target_bytes_);
    const bool weighs_logs = !options_.Has(Option::kClusterSmallFileLimit);
    std::map<std::string, std::vector<PlannedSlice>> candidates;
    for (const FileSlice& slice : ListSlices(snapshot_)) {
      std::vector<PlannedSlice>& slices = candidates[slice.group.partition];
      if (slice.bytes() - (weighs_logs ? 0 : slice.log_bytes()) < limit &&
          !planned.contains(slice.group))
        slices.push_back(slice.ForPlan());
    }
    const auto all = std::views::keys(candidates);
    const int64_t max_groups = NumberOr(Option::kClusterMaxGroups, INT64_MAX);
    for (const std::string& partition : Filter(Select({all.begin(), all.end()}))) {
      for (ClusteringPlan::Input& input : InputsOf(std::move(candidates[partition]))) {
        if (std::ssize(plan_.inputs) < max_groups) {
          plan_.inputs.push_back(std::move(input));
        } else {
          plan_.missing_partitions.insert(partition);
        }
      }
    }
    return std::move(plan_);
  }

 private:
  bool sorts() const { return !plan_.sort_columns.empty(); }

  int64_t NumberOr(Option option, int64_t otherwise) const {
    return options_.Has(option) ? options_.Number(option) : otherwise;
  }

  // The partitions that have been written since the last clustering, or that it left over. Nullopt
  // if there is none, or it sorted otherwise.
  std::optional<std::set<std::string>> ChangedPartitions() const {
    const Timeline& timeline = *snapshot_.timeline;
    const Instant* last = LastClustering(timeline);
    if (last == nullptr) return std::nullopt;
    auto plan = RequestedPlan<ClusteringPlan>(timeline, *last);
    const bool is_same_order = SplitList(plan.sort_columns) == SplitList(plan_.sort_columns) &&
                               (plan.layout.empty() || plan.layout == plan_.layout);
    if (plan.inputs.empty() || (sorts() && !is_same_order)) return std::nullopt;
    plan.missing_partitions.merge(PartitionsWrittenSince(timeline, *last));
    return std::move(plan.missing_partitions);
  }

  // By their names, or else by change and by the pattern.
  std::set<std::string> Select(const std::set<std::string>& all) {
    std::optional<std::set<std::string>> named = request_.partitions;
    if (const std::vector<std::string> listed =
            SplitList(options_.Text(Option::kClusterPartitions));
        !named && !listed.empty())
      named.emplace(listed.begin(), listed.end());
    if (named) {
      std::ranges::set_difference(
          ChangedPartitions().value_or(all), *named,
          std::inserter(plan_.missing_partitions, plan_.missing_partitions.end()));
      return *named;
    }
    // Under a limit, each run would otherwise take the same groups.
    const bool is_incremental =
        options_.Has(Option::kIncrementalServices)
            ? options_.Flag(Option::kIncrementalServices)
            : request_.is_automatic || options_.Has(Option::kClusterMaxGroups);
    std::set<std::string> partitions = is_incremental ? ChangedPartitions().value_or(all) : all;
    if (const std::string text = options_.Text(Option::kClusterPartitionPattern); !text.empty()) {
      const JavaPattern pattern(Option::kClusterPartitionPattern, text);
      std::erase_if(partitions, [&](const std::string& path) { return !pattern.Matches(path); });
    }
    return partitions;
  }

  // By the filter mode, which older jobs give as a class.
  std::vector<std::string> Filter(const std::set<std::string>& selected) {
    std::string mode = options_.Text(Option::kClusterFilterMode);
    if (strategy_.ends_with("RecentDaysClusteringPlanStrategy")) mode = "RECENT_DAYS";
    if (strategy_.ends_with("SelectedPartitionsClusteringPlanStrategy"))
      mode = "SELECTED_PARTITIONS";
    std::vector<std::string> partitions(selected.begin(), selected.end());
    if (mode == "RECENT_DAYS") {
      const int64_t skipped = std::clamp<int64_t>(
          options_.Number(Option::kClusterSkippedPartitions), 0, std::ssize(partitions));
      plan_.missing_partitions.insert(partitions.end() - skipped, partitions.end());
      partitions.resize(partitions.size() - skipped);
      const int64_t taken = options_.Number(Option::kClusterDayPartitions);
      if (taken > 0 && taken < std::ssize(partitions))
        partitions.erase(partitions.begin(), partitions.end() - taken);
    } else if (mode == "SELECTED_PARTITIONS") {
      const std::string first = options_.Text(Option::kClusterFirstPartition);
      const std::string last = options_.Text(Option::kClusterLastPartition);
      std::erase_if(partitions, [&](const std::string& path) {
        return path < first || (!last.empty() && path > last);
      });
    } else if (mode == "DAY_ROLLING") {
      const TableContext& table = snapshot_.table();
      const int64_t hours =
          (table.ctx->clock().NowMillis() + table.utc_offset_millis.value_or(0)) / kHourMillis;
      std::vector<std::string> due;
      for (size_t i = hours % kHoursPerDay; i < partitions.size(); i += kHoursPerDay)
        due.push_back(partitions[i]);
      return due;
    }
    return partitions;
  }

  // Java takes a slice that has only logs for a full base file.
  int64_t WeightOf(const PlannedSlice& slice) const {
    return slice.base.empty() ? options_.Number(Option::kMaxFileSize) : slice.base_bytes;
  }

  void OrderForGroups(std::vector<PlannedSlice>& slices) const {
    const std::vector<std::string> criteria = SplitList(options_.Text(Option::kClusterSliceOrder));
    for (const std::string& criterion : std::views::reverse(criteria)) {
      if (criterion == "SIZE") {
        std::ranges::stable_sort(slices, std::greater(),
                                 [&](const PlannedSlice& slice) { return WeightOf(slice); });
      } else {
        std::ranges::stable_sort(slices, {}, [](const PlannedSlice& slice) {
          return slice.base.empty() ? std::string_view() : std::string_view(slice.instant.text());
        });
      }
    }
  }

  // The slices are one partition's.
  std::vector<ClusteringPlan::Input> InputsOf(std::vector<PlannedSlice> slices) const {
    const bool takes_each_alone = strategy_.ends_with("SingleFileSortPlanStrategy");
    const int64_t max_bytes = NumberOr(Option::kClusterGroupBytes, INT64_MAX);
    if (options_.Has(Option::kClusterGroupBytes)) OrderForGroups(slices);
    std::vector<ClusteringPlan::Input> inputs;
    int64_t room = 0;
    for (PlannedSlice& slice : slices) {
      if (inputs.empty() || takes_each_alone || WeightOf(slice) > room) {
        inputs.emplace_back();
        room = max_bytes;
      }
      room -= std::min(room, WeightOf(slice));
      inputs.back().slices.push_back(std::move(slice));
    }
    if (takes_each_alone) return inputs;
    for (ClusteringPlan::Input& input : inputs) {
      int64_t bytes = 0;
      for (const PlannedSlice& slice : input.slices) bytes += slice.base_bytes + slice.log_bytes;
      input.output_files = (bytes - 1) / target_bytes_ + 1;
    }
    std::erase_if(inputs,
                  [&](const ClusteringPlan::Input& input) { return !IsWorthRewriting(input); });
    return inputs;
  }

  bool IsWorthRewriting(const ClusteringPlan::Input& input) const {
    if (sorts() || options_.Flag(Option::kClusterSingleGroups)) return true;
    if (options_.Has(Option::kClusterSingleGroups))
      return input.slices.size() > 1 || input.output_files > 1;
    return input.output_files < std::ssize(input.slices);
  }

  const ServiceRequest& request_;
  const Options& options_;
  const Snapshot& snapshot_;
  std::string strategy_;
  int64_t target_bytes_;
  ClusteringPlan plan_;
};

}  // namespace

ClusteringPlan PlanClustering(const ServiceRequest& request, const Snapshot& snapshot) {
  if (HasBuckets(snapshot, request.options)) {
    Fail(ErrorKind::kUnsupported, request.table->path,
         " has a bucket index, which fixes its file groups, so it can't be clustered. `parka "
         "compact` merges its logs");
  }
  CheckFlinkIsStopped(*snapshot.timeline, request.options.Flag(Option::kFlinkBootstrapsIndex),
                      "cluster rows");
  return ClusteringPlanner(request, snapshot).Plan();
}

std::vector<std::string> SortFields(const Snapshot& snapshot, const std::string& list) {
  const arrow::Schema& columns = *snapshot.schema->stored;
  std::vector<std::string> fields = SplitList(list);
  for (std::string& field : fields) {
    const TypePtr type = TypeOfField(columns, field);
    if (!type) {
      Fail(ErrorKind::kInvalidInput, "can't sort by ", Quoted(field),
           ": it is not among the columns ", JoinList(snapshot.schema->data->field_names(), ", "),
           ".", Suggestion(field, columns.field_names()));
    }
    if (!CanOrderBy(*type)) {
      Fail(ErrorKind::kInvalidInput, "can't sort by ", field, ", which is of type ",
           TypeName(*type), ". Choose columns of text, numbers or times");
    }
    if (const int column = FindField(columns.fields(), field); column >= 0)
      field = columns.field(column)->name();
  }
  return fields;
}

BaseFileFormat ClusteredFileFormat(Options options, const OperationContext& ctx) {
  if (options.Has(Option::kClusterTargetSize))
    options.Set(Option::kMaxFileSize, options.Text(Option::kClusterTargetSize));
  return BaseFileFormat::From(options, ctx);
}

}  // namespace parka
