// The tasks of a write, a compaction and a clustering.
#pragma once

#include <string>

#include "connectors/distributed/task_setting.h"

namespace parka {

// The steps of a write. Each reads all its input before it returns; see shuffle_blocks.h for the
// fragments. Checks and keys the user's rows, and gives fragments that are addressed to their
// partitions.
BatchStream StageTask(const TaskSetting& setting, const SchemaPtr& schema, const BatchStream& rows);
// Divides the targets that are too large for one task among their shards, by key.
BatchStream ShardTask(const TaskSetting& setting, const BatchStream& fragments);
// Looks keys up, writes new file groups, and addresses the changes to the groups that exist.
BatchStream RouteTask(const TaskSetting& setting, const BatchStream& fragments);
// Writes those changes. Returns a TaskResult, which includes those of the step before.
std::string ChangeTask(const TaskSetting& setting, const BatchStream& fragments);

// A whole bulk insert of the user's rows, into file groups of its own. Returns a TaskResult.
std::string LoadTask(const TaskSetting& setting, const SchemaPtr& schema, BatchStream rows);

// Runs a RewriteTask, and returns a TaskResult.
std::string RunRewriteTask(const TaskSetting& setting, std::string_view task);

}  // namespace parka
