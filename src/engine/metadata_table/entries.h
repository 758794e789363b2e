// The keys and values of the metadata table. A value is a HoodieMetadataRecord in Avro.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "core/config/instant_time.h"
#include "core/config/table_features.h"
#include "core/schema/table_schema.h"
#include "core/timeline/commit_metadata.h"

namespace parka {

// The newest release's, which the older ones can read.
const std::shared_ptr<const TableSchema>& EntrySchema();
// What a commit of the metadata table records. A Java writer refuses a schema with fields that its
// own lacks, though it can read entries that have them.
const TableSchema& RecordedEntrySchema(const TableFeatures& features);
std::string EncodeEntry(const nlohmann::json& record);

inline constexpr const char* kAllPartitionsKey = "__all_partitions__";
inline constexpr const char* kFilesMember = "filesystemMetadata";
inline constexpr const char* kStatsMember = "ColumnStatsMetadata";

// How keys name a partition: "." for that of an unpartitioned table.
std::string PartitionName(const std::string& partition);
// The same for StatsKey and BloomKey, where older versions leave the name empty.
std::string PartitionInIndexKeys(const TableFeatures& features, const std::string& partition);
// Names with their sizes. A negative size is of one that has been deleted.
std::string FilesValue(const std::map<std::string, int64_t>& sizes, bool of_partitions);

// The key of a partition's statistics. That of a file's goes on with FileHash.
std::string StatsKey(const std::string& column, const std::string& partition);
// That of a partition's bounds in an expression index, which has its files' too.
std::string ExpressionPartitionKey(const std::string& column, const std::string& partition);
std::string FileHash(std::string_view file_name);

std::string BloomKey(const std::string& partition, std::string_view file_name);
std::string BloomValue(std::string_view type, const InstantTime& instant, std::string_view base64);

std::string LocationValue(const FileGroupId& group, int64_t millis);
FileGroupId LocationIn(const nlohmann::json& record);

// The key of a secondary index is this, and then the escaped record key.
std::string SecondaryPrefix(std::optional<std::string_view> value);
std::string EscapeSecondary(std::string_view text);
std::string_view SecondaryPrefixOf(std::string_view key);
std::string RecordKeyOfSecondary(std::string_view key);
std::string SecondaryValue();

// Which of an index's file groups has the key.
size_t GroupNumber(std::string_view key, size_t groups);

}  // namespace parka
