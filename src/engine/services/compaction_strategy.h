// Chooses the file groups of a compaction, as Hudi's strategy classes do.
#pragma once

#include <set>

#include "common/options/options.h"
#include "core/filegroup/snapshot.h"
#include "core/timeline/rewrite_plans.h"

namespace parka {

// Chooses among the groups that have logs and are in no other plan.
CompactionPlan PlanCompaction(const Snapshot& snapshot, const Options& options);
// Takes all of those that are among `groups`.
CompactionPlan PlanCompactionOf(const Snapshot& snapshot, const std::set<FileGroupId>& groups);

}  // namespace parka
