// On an object store, a paused writer's request can land late, and recreate a timeline file that
// has since been deleted. This finds such files: see Storage::FindLateWrites.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/timeline/instant.h"
#include "core/timeline/table_context.h"

namespace parka {

// The names among the timeline's `files` that are to count as deleted. The answer holds only if a
// later listing is the same.
std::vector<std::string> LateWritesAmong(const TableContext& table,
                                         const std::map<std::string, DirectoryEntry>& files);

// Why the instant's file can't be deleted yet, to follow "the commit TIME"; or "" if it can.
std::string LateWriteObstacle(const TableContext& table, const Instant& instant);

}  // namespace parka
