// The options of table services: compaction, clustering, partition time-to-live, cleaning and
// archiving.
#include "common/options/service_options.h"

#include <algorithm>
#include <array>

#include <absl/strings/numbers.h>

#include "common/error.h"
#include "common/java_pattern.h"
#include "common/options/option_registry.h"
#include "common/text.h"

namespace parka {
namespace {

using enum Option;
using enum OptionScope;
using enum OptionType;

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts the rows.
constexpr OptionSpec kServiceSpecs[] = {
    {kServicesEnabled, "hoodie.table.services.enabled", "", kWriter, kFlag, "true",
     "If false, no table service follows a write, whatever the other options say."},
    {kIncrementalServices, "hoodie.table.services.incremental.enabled", "", kWriter, kFlag, "",
     "Clustering and day-based compaction choose among the partitions that have been written since "
     "their last run, or that it left over. By default they do, except for a clustering that is "
     "asked for with no limit on its groups."},
    {kCompactInline, "hoodie.compact.inline", "", kWriter, kFlag, "",
     "Compact after a write, when it is due. By default, on tables that Parka created, or if the "
     "trigger or one of its two numbers is set."},
    {kCompactSchedule, "hoodie.compact.schedule.inline", "", kWriter, kFlag, "false",
     "Only plan a compaction that is due, for `parka compact` or Java to run. None is planned "
     "while another waits."},
    {kCompactDeltaCommits, "hoodie.compact.inline.max.delta.commits", "compaction.delta_commits",
     kWriter, kCount, "5", "The delta commits after which compaction is due."},
    {kCompactSeconds, "hoodie.compact.inline.max.delta.seconds", "compaction.delta_seconds",
     kWriter, kCount, "3600",
     "The seconds after which compaction is due, if the trigger goes by time."},
    {kCompactTrigger, "hoodie.compact.inline.trigger.strategy", "compaction.trigger.strategy",
     kWriter, kChoice, "",
     "Whether commits, time, both or either make compaction due. They count from the last "
     "compaction that completed. By default, and with the second value, commits count from the "
     "last one that was planned.",
     "NUM_COMMITS|NUM_COMMITS_AFTER_LAST_REQUEST|TIME_ELAPSED|NUM_AND_TIME|NUM_OR_TIME"},
    {kCompactStrategy, "hoodie.compaction.strategy", "", kWriter, kText, "",
     "Which file groups a compaction takes: one or more of [Hudi's "
     "classes](services.md#compaction). By default, all that have logs and pass the threshold of "
     "size."},
    {kCompactTargetIo, "hoodie.compaction.target.io", "compaction.target_io", kWriter, kCount,
     "512000",
     "The megabytes of reading and writing after which a compaction takes no more file groups. The "
     "default holds only if a strategy is named."},
    {kCompactLogBytes, "hoodie.compaction.logfile.size.threshold", "", kWriter, kBytes, "0",
     "The size that a file group's logs must reach, under the strategy that goes by size."},
    {kCompactLogFiles, "hoodie.compaction.logfile.num.threshold", "", kWriter, kCount, "0",
     "The logs that a file group must have, under the strategy that goes by their number."},
    {kCompactDayPartitions, "hoodie.compaction.daybased.target.partitions", "", kWriter, kCount,
     "10",
     "The partitions that the day-based strategy takes, or the days that the partition-aware ones "
     "look back."},
    {kCompactPartitionPattern, "hoodie.compaction.partition.path.regex", "", kWriter, kText, "",
     "The regex strategy takes the partitions in whose path this is found."},
    {kClusterInline, "hoodie.clustering.inline", "hoodie.datasource.clustering.inline.enable",
     kWriter, kFlag, "false", "Cluster after a write, when it is due."},
    {kClusterSchedule, "hoodie.clustering.schedule.inline", "clustering.schedule.enabled", kWriter,
     kFlag, "false",
     "Only plan a clustering that is due, for `parka cluster` or Java to run. None is planned "
     "while another waits."},
    {kClusterAsync, "hoodie.clustering.async.enabled",
     "hoodie.datasource.clustering.async.enable,clustering.async.enabled", kWriter, kFlag, "false",
     "Plan and run a clustering that is due: after a write, or beside a stream."},
    {kClusterAsyncCommits, "hoodie.clustering.async.max.commits", "", kWriter, kCount, "",
     "The commits after which the two options above find clustering due. By default, the next "
     "option's."},
    {kClusterCommits, "hoodie.clustering.inline.max.commits", "clustering.delta_commits", kWriter,
     kCount, "4", "The commits after which clustering is due."},
    {kClusterSortColumns, "hoodie.clustering.plan.strategy.sort.columns",
     "clustering.plan.strategy.sort.columns", kWriter, kText, "",
     "The columns that clustering sorts each partition by, nulls first."},
    {kClusterSmallFileLimit, "hoodie.clustering.plan.strategy.small.file.limit",
     "clustering.plan.strategy.small.file.limit[MB]", kWriter, kBytes, "",
     "Clustering takes the file groups whose base file is below this size. By default, all if it "
     "sorts, and otherwise those below its target."},
    {kClusterTargetSize, "hoodie.clustering.plan.strategy.target.file.max.bytes",
     "clustering.plan.strategy.target.file.max.bytes", kWriter, kBytes, "",
     "The size that clustered files aim for. By default, that of other base files."},
    {kClusterLayout, "hoodie.layout.optimize.strategy", "", kWriter, kChoice, "LINEAR",
     "Whether clustering sorts by one column after another, or along a curve that keeps rows close "
     "in all of them.",
     "LINEAR|ZORDER=z-order|HILBERT"},
    {kClusterCurveMethod, "hoodie.layout.optimize.curve.build.method", "", kWriter, kChoice,
     "DIRECT",
     "With either value, Parka places a value on the curve by its rank in a sample of its column.",
     "DIRECT|SAMPLE"},
    {kClusterPlanStrategy, "hoodie.clustering.plan.strategy.class",
     "clustering.plan.strategy.class", kWriter, kChoice, "",
     "By default, the first. The next two set the filter mode, and the last rewrites each file "
     "group by itself. Their twins for Flink and Java are taken too.",
     "org.apache.hudi.client.clustering.plan.strategy.SparkSizeBasedClusteringPlanStrategy="
     "org.apache.hudi.client.clustering.plan.strategy.FlinkSizeBasedClusteringPlanStrategy="
     "org.apache.hudi.client.clustering.plan.strategy.JavaSizeBasedClusteringPlanStrategy|"
     "org.apache.hudi.client.clustering.plan.strategy.SparkRecentDaysClusteringPlanStrategy="
     "org.apache.hudi.client.clustering.plan.strategy.FlinkRecentDaysClusteringPlanStrategy="
     "org.apache.hudi.client.clustering.plan.strategy.JavaRecentDaysClusteringPlanStrategy|"
     "org.apache.hudi.client.clustering.plan.strategy."
     "SparkSelectedPartitionsClusteringPlanStrategy="
     "org.apache.hudi.client.clustering.plan.strategy."
     "FlinkSelectedPartitionsClusteringPlanStrategy|"
     "org.apache.hudi.client.clustering.plan.strategy.SparkSingleFileSortPlanStrategy"},
    {kClusterExecutionStrategy, "hoodie.clustering.execution.strategy.class", "", kWriter, kChoice,
     "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy",
     "The class that a plan names, for Java to run it with.",
     "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy|"
     "org.apache.hudi.client.clustering.run.strategy.JavaSortAndSizeExecutionStrategy|"
     "org.apache.hudi.client.clustering.run.strategy.SparkSingleFileSortExecutionStrategy"},
    {kClusterPartitions, "hoodie.clustering.plan.strategy.partition.selected",
     "clustering.plan.strategy.partition.selected", kWriter, kText, "",
     "The only partitions to cluster."},
    {kClusterPartitionPattern, "hoodie.clustering.plan.strategy.partition.regex.pattern",
     "clustering.plan.strategy.partition.regex.pattern", kWriter, kText, "",
     "Unless partitions are listed, cluster only those whose whole path matches this."},
    {kClusterFilterMode, "hoodie.clustering.plan.partition.filter.mode",
     "clustering.plan.partition.filter.mode", kWriter, kChoice, "NONE",
     "Of those partitions in the order of their paths, cluster all, the last few, a range, or "
     "every 24th from the hour of the day.",
     "NONE|RECENT_DAYS|SELECTED_PARTITIONS|DAY_ROLLING"},
    {kClusterDayPartitions, "hoodie.clustering.plan.strategy.daybased.lookback.partitions",
     "clustering.plan.strategy.daybased.lookback.partitions", kWriter, kText, "2",
     "The partitions that `RECENT_DAYS` takes. Zero or less means all."},
    {kClusterSkippedPartitions,
     "hoodie.clustering.plan.strategy.daybased.skipfromlatest.partitions",
     "clustering.plan.strategy.daybased.skipfromlatest.partitions", kWriter, kText, "0",
     "The last partitions, which `RECENT_DAYS` leaves for later."},
    {kClusterFirstPartition, "hoodie.clustering.plan.strategy.cluster.begin.partition",
     "clustering.plan.strategy.cluster.begin.partition", kWriter, kText, "",
     "The first partition that `SELECTED_PARTITIONS` takes."},
    {kClusterLastPartition, "hoodie.clustering.plan.strategy.cluster.end.partition",
     "clustering.plan.strategy.cluster.end.partition", kWriter, kText, "",
     "The last partition that `SELECTED_PARTITIONS` takes."},
    {kClusterGroupBytes, "hoodie.clustering.plan.strategy.max.bytes.per.group", "", kWriter, kBytes,
     "",
     "The most bytes of base files that are rewritten and sorted together. By default, a whole "
     "partition."},
    {kClusterMaxGroups, "hoodie.clustering.plan.strategy.max.num.groups",
     "clustering.plan.strategy.max.num.groups", kWriter, kCount, "",
     "The most such groups in one clustering. By default there is no limit."},
    {kClusterSliceOrder, "hoodie.clustering.plan.strategy.file.slices.sort.by", "", kWriter,
     kChoice, "SIZE", "Whether the largest or the oldest base files fill those groups first.",
     "SIZE|INSTANT_TIME|SIZE,INSTANT_TIME=SIZE, INSTANT_TIME|INSTANT_TIME,SIZE=INSTANT_TIME, SIZE"},
    {kClusterSingleGroups, "hoodie.clustering.plan.strategy.single.group.clustering.enabled", "",
     kWriter, kFlag, "",
     "Whether a clustering that doesn't sort rewrites one file group into one. By default it "
     "does in Spark's SQL, and otherwise rewrites only what comes to fewer files."},
    // No table keeps these, or it would go on losing rows after a job has stopped asking for that.
    {kTtlInline, "hoodie.partition.ttl.inline", "", kCall, kFlag, "false",
     "Drop the partitions that have expired after each write."},
    {kTtlDays, "hoodie.partition.ttl.strategy.days.retain", "", kCall, kText, "-1",
     "The days after which a partition expires. With zero or less, none does."},
    {kTtlStrategy, "hoodie.partition.ttl.management.strategy.type", "", kCall, kChoice,
     "KEEP_BY_TIME",
     "Whether those days count from a partition's last write, compaction or clustering, or from "
     "its first write.",
     "KEEP_BY_TIME|KEEP_BY_CREATION_TIME"},
    {kTtlStrategyClass, "hoodie.partition.ttl.strategy.class", "", kCall, kText, "",
     "The same by the name of Hudi's class, which takes precedence."},
    {kTtlPartitions, "hoodie.partition.ttl.strategy.partition.selected", "", kCall, kText, "",
     "The only partitions that may expire."},
    {kTtlMaxPartitions, "hoodie.partition.ttl.strategy.max.delete.partitions", "", kCall, kCount,
     "1000", "The most partitions that are dropped at once, the oldest first."},
    {kCleanAutomatic, "hoodie.clean.automatic", "clean.async.enabled", kWriter, kFlag, "",
     "Clean after each write. By default, on tables that Parka created, or if a policy, what it "
     "retains or how often it runs is set."},
    {kCleanTrigger, "hoodie.clean.trigger.strategy", "", kWriter, kChoice, "NUM_COMMITS",
     "What makes cleaning due.", "NUM_COMMITS"},
    {kCleanMaxCommits, "hoodie.clean.trigger.max.commits", "hoodie.clean.max.commits", kWriter,
     kCount, "1", "The commits since the last clean after which another is due."},
    {kCleanPolicy, "hoodie.clean.policy", "hoodie.cleaner.policy,clean.policy", kWriter, kChoice,
     "",
     "What cleaning keeps. By default it follows from which of the next three is set. With none of "
     "the four, it keeps 10 commits and at least an hour.",
     "KEEP_LATEST_COMMITS|KEEP_LATEST_FILE_VERSIONS|KEEP_LATEST_BY_HOURS"},
    {kCleanCommits, "hoodie.clean.commits.retained",
     "hoodie.cleaner.commits.retained,clean.retain_commits", kWriter, kCount, "10",
     "Keep what is needed to read the table before and after each of the last so many commits."},
    {kCleanVersions, "hoodie.clean.fileversions.retained",
     "hoodie.cleaner.fileversions.retained,clean.retain_file_versions", kWriter, kCount, "3",
     "Keep so many slices of each file group."},
    {kCleanHours, "hoodie.clean.hours.retained", "hoodie.cleaner.hours.retained,clean.retain_hours",
     kWriter, kCount, "24", "Keep what is needed to read the table as it was in the last hours."},
    {kArchiveAutomatic, "hoodie.archive.automatic", "", kWriter, kFlag, "",
     "Archive after a write, when it is due. By default, on tables that Parka created, or if one "
     "of "
     "the next two is set."},
    {kKeepMinCommits, "hoodie.keep.min.commits", "archive.min_commits", kWriter, kCount, "20",
     "The commits that archiving leaves on the active timeline. It leaves more if cleaning retains "
     "them, or compaction is counting them."},
    {kKeepMaxCommits, "hoodie.keep.max.commits", "archive.max_commits", kWriter, kCount, "30",
     "Archiving is due when the active timeline has more commits than this."},
};

constexpr std::string_view kCompactionPackage = "org.apache.hudi.table.action.compact.strategy.";
// In the order of CompactionStrategy.
constexpr auto kCompactionClasses = std::to_array<std::string_view>({
    "LogFileSizeBasedCompactionStrategy",
    "LogFileNumBasedCompactionStrategy",
    "BoundedIOCompactionStrategy",
    "UnBoundedCompactionStrategy",
    "DayBasedCompactionStrategy",
    "BoundedPartitionAwareCompactionStrategy",
    "UnBoundedPartitionAwareCompactionStrategy",
    "PartitionRegexBasedCompactionStrategy",
});

constexpr std::string_view kTtlPackage = "org.apache.hudi.table.action.ttl.strategy.";
constexpr auto kTtlClasses =
    std::to_array<std::string_view>({"KeepByTimeStrategy", "KeepByCreationTimeStrategy"});

// The index of the class with this full name.
size_t FindClass(Option option, std::string_view name, std::string_view package,
                 std::span<const std::string_view> classes) {
  const auto found = name.starts_with(package)
                         ? std::ranges::find(classes, name.substr(package.size()))
                         : classes.end();
  if (found == classes.end()) {
    Fail(ErrorKind::kInvalidInput, "option ", OptionKey(option), " can't name ", Quoted(name),
         ": Parka takes ", package, " followed by ",
         JoinList({classes.begin(), classes.end()}, " or "));
  }
  return found - classes.begin();
}

}  // namespace

std::span<const OptionSpec> ServiceOptionSpecs() { return kServiceSpecs; }

std::vector<CompactionStrategy> ParseCompactionStrategies(std::string_view classes) {
  std::vector<CompactionStrategy> strategies;
  for (const std::string& name : SplitList(classes)) {
    strategies.push_back(static_cast<CompactionStrategy>(
        FindClass(kCompactStrategy, name, kCompactionPackage, kCompactionClasses)));
  }
  return strategies;
}

bool ExpiresByCreationTime(const Options& options) {
  const std::string name = options.Text(kTtlStrategyClass);
  return name.empty() ? options.Text(kTtlStrategy) == "KEEP_BY_CREATION_TIME"
                      : name.ends_with(kTtlClasses.back());
}

void CheckServiceOption(Option option, std::string_view value) {
  if (option == kCompactStrategy) {
    ParseCompactionStrategies(value);
  } else if (option == kTtlStrategyClass && !value.empty()) {
    FindClass(option, value, kTtlPackage, kTtlClasses);
  } else if (option == kCompactPartitionPattern || option == kClusterPartitionPattern) {
    const JavaPattern checked(option, value);
  } else if (option == kTtlDays || option == kClusterDayPartitions ||
             option == kClusterSkippedPartitions) {
    if (int32_t number = 0; !absl::SimpleAtoi(value, &number)) {
      Fail(ErrorKind::kInvalidInput, "option ", OptionKey(option), " can't be ", Quoted(value),
           ": Parka takes a whole number, of up to 32 bits");
    }
  }
}

}  // namespace parka
