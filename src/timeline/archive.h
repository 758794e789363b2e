// Reads archived instants: a log file's Avro blocks below table version 8, then Parquet files.
#pragma once

#include <vector>

#include "timeline/instant.h"
#include "timeline/table_context.h"

namespace parka {

// Below table version 8, an archive file's name is this, a number, and a write token.
inline constexpr std::string_view kLogArchivePrefix = ".commits_.archive.";

bool HasArchive(const TableContext& table);

// The completed ones, by time. Those that are writes have their content if `with_commits` is set.
// If `around` is an instant's time, parts that can't hold it are left unread.
std::vector<Instant> ReadArchive(const TableContext& table, bool with_commits,
                                 const std::string& around = "");

}  // namespace parka
