// Lookups in the metadata table: file listings, record locations, secondary keys and statistics.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "core/filegroup/listing.h"
#include "engine/metadata_table/metadata_table.h"
#include "format/parquet/parquet_reader.h"

namespace parka {

Listing ListByMetadata(const MetadataTable& metadata, const PartitionFilter& filter);

// Hudi 0.x takes a key out of the record index even for a delete that loses to the stored row.
bool MayLackLiveKeys(const Snapshot& snapshot);

// By the record index. Unless that is partitioned, `partition` is ignored. `found` is called
// for one key at a time.
void FindRecordLocations(const MetadataTable& metadata, std::vector<std::string_view> keys,
                         const std::string& partition,
                         const std::function<void(std::string_view, const FileGroupId&)>& found);

// The record keys of the rows that have these values, by a secondary index. Nullopt if there are
// too many to be of use.
std::optional<std::vector<std::string>> FindKeysByValue(const MetadataTable& metadata,
                                                        const std::string& index,
                                                        const std::vector<std::string>& values);

// The stats member of a column's entry for each file of these partitions, one at a time.
void FindFileStats(
    const MetadataTable& metadata, const std::string& column,
    const std::set<std::string>& partitions,
    const std::function<void(const std::string& partition, const nlohmann::json& stats)>& found);

// What is known of a column in the files of these partitions, by their paths within the table.
std::map<std::string, ColumnRange> FindRanges(const MetadataTable& metadata,
                                              const arrow::Field& column,
                                              const std::set<std::string>& partitions);

}  // namespace parka
