// Reads and writes hoodie.properties, and resolves the keys of every table version into one struct.
// Java's counterpart is HoodieTableConfig.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/table_features.h"
#include "format/properties.h"
#include "storage/storage.h"

namespace parka {

inline constexpr const char* kPayloadKey = "hoodie.compaction.payload.class";

enum class KeyGeneratorType { kUnknown, kSimple, kComplex, kNonPartitioned, kTimestamp, kCustom };

// Takes a type such as COMPLEX_AVRO, or one of Hudi's class names.
KeyGeneratorType ParseKeyGenerator(std::string_view name);

struct TableConfig {
  // As stored. A key that Parka doesn't know must survive an update.
  Properties properties;
  // The comments at the top of the file. Java writes a date there, which shows its time zone.
  std::string comments;
  // The payload class that a writer gives, for a table that leaves that to each write. Not stored.
  std::string given_payload;

  std::string name;
  int version = 0;
  TableFeatures features;
  // The features of the version that the table was created with. An upgrade doesn't rewrite data
  // files, so some may still be in that version's form.
  TableFeatures initial_features;
  bool merge_on_read = false;
  std::vector<std::string> key_fields;
  std::vector<std::string> partition_fields;
  std::vector<std::string> ordering_fields;
  KeyGeneratorType key_generator = KeyGeneratorType::kUnknown;
  // How many of the leading partition fields appear in the partition path as their plain value, and
  // not as a formatted time. Only these can be used to prune partitions.
  size_t literal_partition_fields = 0;
  bool hive_style_partitioning = false;
  bool url_encode_partitioning = false;
  bool slashes_dates = false;  // 2024/01/02 stands for 2024-01-02.
  bool drops_partition_columns = false;
  bool has_meta_columns = true;
  bool timeline_is_utc = false;
  bool created_by_parka = false;
  // The partitions of its metadata table: those that are complete, and those being built.
  std::vector<std::string> indexes;
  std::vector<std::string> inflight_indexes;
  // Relative to the table.
  std::string timeline_folder;
  std::string archive_folder;

  bool HasIndex(std::string_view name) const;
  bool is_metadata_table() const { return Get({kPayloadKey}).ends_with(".HoodieMetadataPayload"); }
  bool has_metadata_table() const { return HasIndex("files"); }

  // The payload class that the table records, or else the given one, or "".
  std::string payload() const;

  // The first of these properties that is set and not empty, or "".
  std::string Get(std::initializer_list<const char*> keys) const;
  bool IsOn(const char* key) const;

  static TableConfig FromProperties(Properties properties);
};

// Nullopt if there is no table at `table_path`.
std::optional<TableConfig> LoadTableConfig(Storage& storage, const std::string& table_path);

// The properties that make a new table one of this version.
Properties LayoutProperties(int version);
// Creates the folders below .hoodie that Java lists without checking that they exist.
void MakeTableFolders(Storage& storage, const std::string& table_path, const TableConfig& config);

// The bytes of hoodie.properties. If Parka created the table, they begin with a checksum.
std::string FormatTableProperties(const Properties& properties);

// Replaces hoodie.properties atomically. The caller holds the table's lock.
void StoreTableProperties(Storage& storage, const std::string& table_path, Properties properties);

inline constexpr const char* kIndexesKey = "hoodie.table.metadata.partitions";
inline constexpr const char* kInflightIndexesKey = "hoodie.table.metadata.partitions.inflight";

// Marks a table as created by Parka. Its value is the version of the writer options that Parka
// keeps in hoodie.properties.
inline constexpr const char* kParkaVersionKey = "parka.properties.version";

// Below table version 8, where Parka keeps the partition fields with their `:TIMESTAMP` or
// `:SIMPLE`.
inline constexpr const char* kParkaPartitionKindsKey = "parka.hoodie.table.partition.fields";

// The time zone of timestamps in record keys and partition paths, unless an option gives another.
// It is UTC in tables that Parka created.
inline constexpr const char* kParkaKeyZoneKey = "parka.keys.timezone";

// Hudi 0.x and 1.x put a key with a comma in different buckets. A version 6 table follows 0.x,
// unless this is "true". Parka sets it in a new bucket-index table whose version the user didn't
// choose.
inline constexpr const char* kBucketsAsHudi1Key = "parka.bucket.index.as.hudi1";

// In a merge-on-read table that was upgraded from below version 6, its newest instant then. Earlier
// snapshots keep the rules of Hudi 0.x.
inline constexpr const char* kLastHudi0InstantKey = "parka.merges.as.hudi0.until";

// The same for one whose ordering field an upgrade has recorded. Earlier snapshots merge without.
inline constexpr const char* kLastUnorderedInstantKey = "parka.merges.unordered.until";

// The value of hoodie.table.checksum.
std::string TableChecksum(const Properties& properties);

}  // namespace parka
