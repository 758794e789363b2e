// The least and greatest values of columns, as `column_stats` and `partition_stats` hold them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "core/filegroup/file_slice.h"
#include "core/filegroup/snapshot.h"
#include "engine/metadata_table/definitions.h"
#include "format/parquet/parquet_reader.h"

namespace parka {

// The fields that have statistics unless a list is given: three meta columns, and the first others.
std::vector<std::string> DefaultStatsFields(const Snapshot& snapshot, bool is_version_2);
bool HasStatistics(const arrow::DataType& type, bool is_version_2);

// For each field, the stats member of an entry. `file` is a slice of one base or log file. As in
// SQL, NaN is the greatest number. Bounds on long text are loose.
std::vector<nlohmann::json> MeasureFile(const Snapshot& snapshot, const FileSlice& file,
                                        const std::vector<std::string>& fields, bool is_version_2);

// The same for batches of one column, which has the values of an expression of `field`.
nlohmann::json MeasureValues(const BatchStream& values, const arrow::DataType& type,
                             const std::string& field, const std::string& file_name,
                             bool is_version_2);

// The rows that `file` holds, whether or not later ones replace them. Both must outlive it.
BatchStream ReadFileRows(const Snapshot& snapshot, const FileSlice& file, const SchemaPtr& columns);

std::string StatsValue(const nlohmann::json& stats, bool of_partition);

// Makes `newer` stand for `older` too, as Java does when it reads them.
void MergeStats(const nlohmann::json& older, nlohmann::json& newer);

// For two bounds of a column, of which `stats` are any.
bool IsLesserBound(const nlohmann::json& a, const nlohmann::json& b, const nlohmann::json& stats);
// As Java prints what the "minValue" or "maxValue" wraps.
std::string BoundText(const nlohmann::json& stats, const char* side);

// What the stats are sure to say of a column that now has this type.
ColumnRange RangeOf(const nlohmann::json& stats, const arrow::DataType& type);

}  // namespace parka
