// Merges file groups' logs into new base files. Writes go on meanwhile: a log that completes after
// the plan was made belongs to the new slice.
#pragma once

#include "maintenance/service.h"
#include "timeline/timeline.h"

namespace parka {

// Plans for every file group that has logs and is in no other plan.
ServiceReport ScheduleCompaction(const ServiceRequest& request);

// Runs the plans that are waiting, whoever made them, oldest first.
ServiceReport RunCompactionPlans(const ServiceRequest& request);

// Whether so many delta commits, with logs among them, have completed since the newest plan.
bool IsCompactionDue(const Timeline& timeline, int64_t delta_commits);

}  // namespace parka
