// How many rows a table has, roughly, for a query planner that orders joins.
#pragma once

#include <cstdint>

#include "core/filegroup/snapshot.h"

namespace parka {

// From the timeline alone: it lists no folder and opens no data file.
int64_t EstimateTableRows(const Snapshot& snapshot);

}  // namespace parka
