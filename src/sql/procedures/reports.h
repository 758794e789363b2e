// A table's timeline, files and metadata table, for Hudi's table functions and procedures.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/metadata_table/metadata_table.h"
#include "engine/sql_runner.h"
#include "engine/table.h"

namespace parka {

// `glob` may be "", for all.
bool IsPartitionLike(const std::string& partition, const std::string& glob);
// Every slice that hasn't been cleaned, with the instant that began it. A group's newest is first.
std::vector<std::pair<InstantTime, FileSlice>> AllFileSlices(const Snapshot& snapshot,
                                                             const std::string& glob);
// Throws kNotFound if the table has none.
std::shared_ptr<const MetadataTable> OpenMetadataTable(const Table& table);

// The rows of hudi_query_timeline, hudi_filesystem_view and hudi_metadata.
BatchPtr ReportTimeline(const Table& table, bool with_archive);
BatchPtr ReportFileSlices(const Table& table, const std::string& glob);
SuppliedRows ReportMetadataEntries(const Table& table);

}  // namespace parka
