// How much history a table keeps and when its services are due, from the options and defaults.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/services/service.h"

namespace parka {

struct CompactionTrigger {
  int64_t delta_commits = 0;
  std::optional<int64_t> seconds;
  // With `seconds`: if not, either is enough.
  bool needs_both = true;
  // If not, both count from the last compaction that completed.
  bool counts_from_plan = true;
  // Whether a plan may leave file groups to the next, which is then due even with no new logs.
  bool may_leave_logs = false;
};

// Unless the options name a trigger, a plan that is still waiting starts the count again only for
// the compaction that follows a write. Java's procedure doesn't count from it either.
CompactionTrigger TriggerOf(const Options& options, bool is_inline);

struct Policy {
  bool compacts = false;
  bool only_schedules_compaction = false;
  // As Java's inline compaction does: even if no other is due.
  bool runs_waiting_compactions = false;
  CompactionTrigger compaction_trigger;

  bool clusters = false;
  bool only_schedules_clustering = false;
  int64_t commits_between_clusterings = 0;

  bool cleans = false;
  int64_t commits_between_cleans = 0;
  std::string clean_policy;  // Hudi's name for it.
  // If `versions` is 0, cleaning keeps both so many commits and so much time.
  int64_t versions = 0;
  int64_t commits = 0;
  int64_t millis = 0;

  bool archives = false;
  int64_t min_active_commits = 0;
  int64_t max_active_commits = 0;

  static Policy Of(const ServiceRequest& request);
};

}  // namespace parka
