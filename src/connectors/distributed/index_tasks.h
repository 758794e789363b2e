// A commit to the metadata table, on a cluster. Entry tasks read the table's files, and address
// their entries to the file groups of the indexes. Index tasks then write those groups' files.
#pragma once

#include <string>
#include <vector>

#include "connectors/distributed/task_setting.h"
#include "engine/metadata_table/index_update.h"

namespace parka {

// For the driver: what the tasks share, and each entry task's part of the change.
std::string PlanOfIndexing(const Snapshot& state, const CommitMetadata* commit,
                           const IndexUpdate& update);
std::vector<std::string> PlanEntryTasks(const IndexUpdate& update, int64_t cores);

BatchStream EntryTask(const TaskSetting& setting, std::string_view task);
// Returns a TaskResult.
std::string IndexTask(const TaskSetting& setting, const BatchStream& fragments);

}  // namespace parka
