#include "engine/services/compaction_strategy.h"

#include <algorithm>
#include <functional>
#include <optional>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/time/civil_time.h>

#include "common/java_pattern.h"
#include "common/options/service_options.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "engine/services/last_service.h"

namespace parka {
namespace {

using enum CompactionStrategy;
constexpr int64_t kMegabyte = 1 << 20;

// The date that a path such as 2024/01/31, 2024-01-31 or year=2024/month=1/day=31/hour=5 begins
// with.
absl::CivilDay DayOf(const std::string& partition) {
  std::vector<int> numbers;
  for (const std::string_view folder : absl::StrSplit(partition, '/')) {
    for (const std::string_view part : absl::StrSplit(folder.substr(folder.find('=') + 1), '-')) {
      int number = 0;
      numbers.push_back(absl::SimpleAtoi(part, &number) ? number : -1);
    }
  }
  numbers.resize(3, -1);
  const absl::CivilDay day(numbers[0], numbers[1], numbers[2]);
  if (numbers[0] < 0 || day.month() != numbers[1] || day.day() != numbers[2]) {
    Fail(ErrorKind::kInvalidInput, "the compaction strategy goes by dates, but the partition ",
         Quoted(partition), " is none such as 2024/01/31. Choose another ",
         OptionKey(Option::kCompactStrategy));
  }
  return day;
}

// As in Java's composite strategy, each strategy in turn narrows the partitions, and then each in
// turn orders and narrows their slices.
class CompactionPlanner {
 public:
  CompactionPlanner(const Snapshot& snapshot, const Options& options)
      : snapshot_(snapshot),
        options_(options),
        strategies_(ParseCompactionStrategies(options.Text(Option::kCompactStrategy))) {
    if (!strategies_.empty() || options.Has(Option::kCompactTargetIo))
      target_megabytes_ = options.Number(Option::kCompactTargetIo);
    if (strategies_.empty()) strategies_ = {kLogFileSizeBased};
  }

  CompactionPlan Plan() {
    const std::map<FileGroupId, Instant> planned = snapshot_.timeline->PlannedGroups();
    std::map<std::string, std::vector<PlannedSlice>> candidates;
    for (const FileSlice& slice : ListSlices(snapshot_)) {
      std::vector<PlannedSlice>& slices = candidates[slice.group.partition];
      if (!slice.logs.empty() && !planned.contains(slice.group)) slices.push_back(slice.ForPlan());
    }
    std::vector<std::string> partitions;
    partitions.reserve(candidates.size());
    for (const auto& [partition, slices] : candidates) partitions.push_back(partition);
    for (const CompactionStrategy strategy : strategies_) ChoosePartitions(strategy, partitions);
    for (const std::string& partition : partitions)
      std::ranges::move(candidates.at(partition), std::back_inserter(plan_.slices));
    for (const CompactionStrategy strategy : strategies_) ChooseSlices(strategy);
    return std::move(plan_);
  }

 private:
  void ChoosePartitions(CompactionStrategy strategy, std::vector<std::string>& partitions) const {
    const int64_t count = options_.Number(Option::kCompactDayPartitions);
    if (strategy == kPartitionRegexBased) {
      const JavaPattern pattern(Option::kCompactPartitionPattern,
                                options_.Text(Option::kCompactPartitionPattern));
      std::erase_if(partitions, [&](const std::string& path) { return !pattern.IsFoundIn(path); });
    } else if (strategy == kDayBased) {
      KeepChanged(partitions);
      std::ranges::stable_sort(partitions, std::greater(), DayOf);
      partitions.resize(std::min(std::ssize(partitions), count));
    } else if (strategy == kBoundedPartitionAware || strategy == kUnBoundedPartitionAware) {
      const absl::CivilDay earliest = Today() - count;
      std::erase_if(partitions, [&](const std::string& path) {
        return (DayOf(path) >= earliest) != (strategy == kBoundedPartitionAware);
      });
      std::ranges::stable_sort(partitions, std::greater(), DayOf);
    }
  }

  void KeepChanged(std::vector<std::string>& partitions) const {
    const Timeline& timeline = *snapshot_.timeline;
    const Instant* last = LastCompaction(timeline);
    if (last == nullptr || options_.Text(Option::kIncrementalServices) == "false") return;
    std::set<std::string> changed = PartitionsWrittenSince(timeline, *last);
    changed.merge(RequestedPlan<CompactionPlan>(timeline, *last).missing_partitions);
    std::erase_if(partitions, [&](const std::string& path) { return !changed.contains(path); });
  }

  // In the timeline's zone, which is that of Java's writers.
  absl::CivilDay Today() const {
    const TableContext& table = snapshot_.table();
    return absl::CivilDay() +
           (table.ctx->clock().NowMillis() + table.utc_offset_millis.value_or(0)) / kDayMillis;
  }

  void ChooseSlices(CompactionStrategy strategy) {
    if (strategy == kLogFileSizeBased) {
      KeepGreatest(std::mem_fn(&PlannedSlice::log_bytes),
                   options_.Number(Option::kCompactLogBytes));
    } else if (strategy == kLogFileNumBased) {
      KeepGreatest([](const PlannedSlice& slice) { return std::ssize(slice.logs); },
                   options_.Number(Option::kCompactLogFiles));
    } else if (strategy != kBoundedIo && strategy != kDayBased) {
      return;
    }
    if (target_megabytes_) KeepWithin(*target_megabytes_);
  }

  void KeepGreatest(const std::function<int64_t(const PlannedSlice&)>& measure, int64_t threshold) {
    std::vector<PlannedSlice>& slices = plan_.slices;
    std::ranges::stable_sort(slices, std::greater(), measure);
    KeepFirst(std::ranges::count_if(
        slices, [&](const PlannedSlice& slice) { return measure(slice) >= threshold; }));
  }

  // Java rounds each slice down to megabytes, and takes the one that passes the target too.
  void KeepWithin(int64_t megabytes) {
    size_t count = 0;
    for (; count < plan_.slices.size() && megabytes > 0; ++count) {
      const PlannedSlice& slice = plan_.slices[count];
      const int64_t written =
          slice.base.empty() ? options_.Number(Option::kMaxFileSize) : slice.base_bytes;
      megabytes -= (slice.base_bytes + slice.log_bytes) / kMegabyte + written / kMegabyte;
    }
    KeepFirst(count);
  }

  void KeepFirst(size_t count) {
    for (; plan_.slices.size() > count; plan_.slices.pop_back())
      plan_.missing_partitions.insert(plan_.slices.back().group.partition);
  }

  const Snapshot& snapshot_;
  const Options& options_;
  std::vector<CompactionStrategy> strategies_;
  std::optional<int64_t> target_megabytes_;
  CompactionPlan plan_;
};

}  // namespace

CompactionPlan PlanCompactionOf(const Snapshot& snapshot, const std::set<FileGroupId>& groups) {
  const std::map<FileGroupId, Instant> planned = snapshot.timeline->PlannedGroups();
  const auto is_wanted = [&](const FileGroupId& group) {
    return groups.contains(group) && !planned.contains(group);
  };
  CompactionPlan plan;
  for (const FileSlice& slice : ListSlices(snapshot, {.group = is_wanted})) {
    if (!slice.logs.empty()) plan.slices.push_back(slice.ForPlan());
  }
  return plan;
}

CompactionPlan PlanCompaction(const Snapshot& snapshot, const Options& options) {
  return CompactionPlanner(snapshot, options).Plan();
}

}  // namespace parka
