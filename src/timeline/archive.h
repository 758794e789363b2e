// Reads archived instants: a log file's Avro blocks below table version 8, then Parquet files.
#pragma once

#include <vector>

#include "timeline/instant.h"
#include "timeline/table_context.h"

namespace parka {

// The completed ones, by time. Those that are writes have their content if `with_commits` is set.
std::vector<Instant> ReadArchive(const TableContext& table, bool with_commits);

}  // namespace parka
