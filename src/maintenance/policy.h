// How much history a table keeps and when its services are due, from the options and defaults.
#pragma once

#include <cstdint>
#include <string>

#include "maintenance/service.h"

namespace parka {

struct Policy {
  bool compacts = false;
  bool only_schedules_compaction = false;
  int64_t delta_commits = 0;

  bool cleans = false;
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
