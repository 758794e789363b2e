#include "maintenance/policy.h"

#include <algorithm>

namespace parka {
namespace {

using enum Option;

constexpr int64_t kHourMillis = 3'600'000;
// Keeps sums and times in range. It means "for good" either way.
constexpr int64_t kMostCount = 1'000'000;

}  // namespace

Policy Policy::Of(const ServiceRequest& request) {
  const Options& options = request.options;
  const TableConfig& config = request.table->config;
  const auto is_on = [&](Option flag, bool is_configured) {
    return options.Has(flag) ? options.Flag(flag) : is_configured || config.created_by_parka;
  };
  const auto count = [&](Option option, int64_t least) {
    return std::clamp(options.Number(option), least, kMostCount);
  };
  Policy policy;
  policy.only_schedules_compaction =
      options.Flag(kCompactSchedule) && !options.Flag(kCompactInline);
  policy.compacts =
      config.merge_on_read && (policy.only_schedules_compaction ||
                               is_on(kCompactInline, options.Has(kCompactDeltaCommits)));
  policy.delta_commits = count(kCompactDeltaCommits, 1);

  policy.clean_policy = options.CleanPolicy();
  policy.cleans = is_on(kCleanAutomatic, !policy.clean_policy.empty());
  if (policy.clean_policy.empty()) {
    policy.clean_policy = "KEEP_LATEST_COMMITS";
    policy.millis = kHourMillis;
  }
  policy.commits = policy.clean_policy == "KEEP_LATEST_COMMITS" ? count(kCleanCommits, 1) : 1;
  if (policy.clean_policy == "KEEP_LATEST_BY_HOURS")
    policy.millis = count(kCleanHours, 0) * kHourMillis;
  if (policy.clean_policy == "KEEP_LATEST_FILE_VERSIONS")
    policy.versions = count(kCleanVersions, 1);

  policy.archives =
      is_on(kArchiveAutomatic, options.Has(kKeepMinCommits) || options.Has(kKeepMaxCommits));
  const int64_t most = count(kKeepMaxCommits, 2);
  const int64_t least = options.Has(kKeepMinCommits)
                            ? count(kKeepMinCommits, 2)
                            : std::min(count(kKeepMinCommits, 2), most - 1);
  // Cleaning and compaction count commits on the active timeline, so as many must stay there.
  const bool counts_commits =
      policy.cleans && (options.Has(kCleanCommits) || !options.Has(kKeepMinCommits));
  const bool counts_deltas = policy.compacts && options.Has(kCompactDeltaCommits);
  policy.min_active_commits = std::max({least, int64_t{2}, counts_commits ? policy.commits + 1 : 0,
                                        counts_deltas ? policy.delta_commits : 0});
  policy.max_active_commits = policy.min_active_commits + std::max<int64_t>(most - least, 1);
  return policy;
}

}  // namespace parka
