// A table's hoodie.properties, with the spellings of every table version resolved.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/properties.h"
#include "storage/storage.h"

namespace parka {

inline constexpr int kNewestTableVersion = 9;

enum class KeyGeneratorType { kUnknown, kSimple, kComplex, kNonPartitioned, kTimestamp, kCustom };

struct TableConfig {
  // As stored. A key that Parka doesn't know must survive an update.
  Properties properties;

  std::string name;
  int version = 0;
  bool merge_on_read = false;
  std::vector<std::string> key_fields;
  std::vector<std::string> partition_fields;
  std::vector<std::string> ordering_fields;
  KeyGeneratorType key_generator = KeyGeneratorType::kUnknown;
  // How many of the leading partition fields have their own value as their folder's name.
  size_t literal_partition_fields = 0;
  bool hive_style_partitioning = false;
  bool url_encode_partitioning = false;
  bool drops_partition_columns = false;
  bool has_meta_columns = true;
  bool timeline_is_utc = false;
  bool created_by_parka = false;
  // Relative to the table.
  std::string timeline_folder;
  std::string archive_folder;

  // From version 8, instants have completion times, commit metadata is Avro, and a log file holds
  // the one commit in its name.
  bool has_completion_times() const { return version >= 8; }

  // The first of these properties that is set and not empty, or "".
  std::string Get(std::initializer_list<const char*> keys) const;
  bool IsOn(const char* key) const;

  static TableConfig FromProperties(Properties properties);
};

// Nullopt if there is no table at `table_path`.
std::optional<TableConfig> LoadTableConfig(Storage& storage, const std::string& table_path);

// What Parka writes into hoodie.properties to mark a table as its own, and the value's meaning:
// the version of the writer options that it keeps there.
inline constexpr const char* kParkaVersionKey = "parka.properties.version";

// The value of hoodie.table.checksum.
std::string TableChecksum(const Properties& properties);

}  // namespace parka
