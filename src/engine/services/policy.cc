#include "engine/services/policy.h"

#include <algorithm>

#include <absl/strings/match.h>

namespace parka {
namespace {

// A cap that keeps sums and times from overflowing. Any value this large means "forever".
constexpr int64_t kMaxCount = 1'000'000;
constexpr int64_t kMaxSeconds = 1'000'000'000;

}  // namespace

CompactionTrigger TriggerOf(const Options& options, bool is_inline) {
  const std::string name = options.Text(Option::kCompactTrigger);
  CompactionTrigger trigger{
      .delta_commits =
          name == "TIME_ELAPSED"
              ? 1
              : std::clamp<int64_t>(options.Number(Option::kCompactDeltaCommits), 1, kMaxCount),
      .needs_both = name != "NUM_OR_TIME",
      .counts_from_plan = name.empty() ? is_inline : name == "NUM_COMMITS_AFTER_LAST_REQUEST",
      .may_leave_logs = options.Has(Option::kCompactStrategy) ||
                        options.Has(Option::kCompactTargetIo) ||
                        options.Has(Option::kCompactLogBytes)};
  if (absl::StrContains(name, "TIME"))
    trigger.seconds = std::min(options.Number(Option::kCompactSeconds), kMaxSeconds);
  return trigger;
}

Policy Policy::Of(const ServiceRequest& request) {
  const Options& options = request.options;
  const TableConfig& config = request.table->config;
  const auto is_on = [&](Option flag, bool is_configured) {
    if (options.Has(flag)) return options.Flag(flag);
    return is_configured || config.created_by_parka || options.Flag(Option::kSparkDefaults);
  };
  const auto count = [&](Option option, int64_t least) {
    return std::clamp(options.Number(option), least, kMaxCount);
  };
  Policy policy;
  policy.only_schedules_compaction =
      options.Flag(Option::kCompactSchedule) && !options.Flag(Option::kCompactInline);
  const bool has_trigger = options.Has(Option::kCompactDeltaCommits) ||
                           options.Has(Option::kCompactSeconds) ||
                           options.Has(Option::kCompactTrigger);
  policy.compacts = config.merge_on_read && (policy.only_schedules_compaction ||
                                             is_on(Option::kCompactInline, has_trigger));
  policy.runs_waiting_compactions = options.Flag(Option::kCompactInline);
  policy.compaction_trigger = TriggerOf(options, /*is_inline=*/true);

  const bool runs_clustering =
      options.Flag(Option::kClusterInline) || options.Flag(Option::kClusterAsync);
  policy.only_schedules_clustering = options.Flag(Option::kClusterSchedule) && !runs_clustering;
  policy.clusters = runs_clustering || policy.only_schedules_clustering;
  const Option interval =
      options.Has(Option::kClusterAsyncCommits) && !options.Flag(Option::kClusterInline)
          ? Option::kClusterAsyncCommits
          : Option::kClusterCommits;
  policy.commits_between_clusterings = count(interval, 1);

  policy.clean_policy = options.CleanPolicy();
  policy.cleans = is_on(Option::kCleanAutomatic,
                        !policy.clean_policy.empty() || options.Has(Option::kCleanMaxCommits));
  policy.commits_between_cleans = count(Option::kCleanMaxCommits, 1);
  if (policy.clean_policy.empty()) {
    policy.clean_policy = "KEEP_LATEST_COMMITS";
    policy.millis = kHourMillis;
  }
  policy.commits =
      policy.clean_policy == "KEEP_LATEST_COMMITS" ? count(Option::kCleanCommits, 1) : 1;
  if (policy.clean_policy == "KEEP_LATEST_BY_HOURS")
    policy.millis = count(Option::kCleanHours, 0) * kHourMillis;
  if (policy.clean_policy == "KEEP_LATEST_FILE_VERSIONS")
    policy.versions = count(Option::kCleanVersions, 1);

  policy.archives = is_on(Option::kArchiveAutomatic, options.Has(Option::kKeepMinCommits) ||
                                                         options.Has(Option::kKeepMaxCommits));
  const int64_t most = count(Option::kKeepMaxCommits, 2);
  const int64_t least = options.Has(Option::kKeepMinCommits)
                            ? count(Option::kKeepMinCommits, 2)
                            : std::min(count(Option::kKeepMinCommits, 2), most - 1);
  // The other services count commits on the active timeline, so as many must stay there.
  const bool counts_commits = policy.cleans && (options.Has(Option::kCleanCommits) ||
                                                !options.Has(Option::kKeepMinCommits));
  const bool counts_deltas = policy.compacts && options.Has(Option::kCompactDeltaCommits);
  const bool counts_clusterings = policy.clusters && options.Has(interval);
  policy.min_active_commits =
      std::max({least, int64_t{2}, counts_commits ? policy.commits + 1 : 0,
                counts_deltas ? policy.compaction_trigger.delta_commits : 0,
                counts_clusterings ? policy.commits_between_clusterings : 0});
  policy.max_active_commits = policy.min_active_commits + std::max<int64_t>(most - least, 1);
  return policy;
}

}  // namespace parka
