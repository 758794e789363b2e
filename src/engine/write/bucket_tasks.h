// Plans a write under a bucket index, where each bucket is one file group, whatever its size.
#pragma once

#include <string>
#include <vector>

#include "engine/write/group_task.h"

namespace parka {

// A task for each bucket that gets rows.
std::vector<GroupTask> PlanBucketTasks(const OperationContext& ctx, const WriteSettings& settings,
                                       const std::string& key_column,
                                       const std::vector<RoutedPartition>& partitions);

}  // namespace parka
