#include "core/config/table_config.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <zlib.h>

#include "common/checksum.h"
#include "common/error.h"
#include "common/text.h"
#include "core/config/file_names.h"

namespace parka {
namespace {

// Its value is "SIZE-CRC" of the lines after it. It is verified only if it is the first line. Java
// keeps the stale value when it changes other keys, but writes comments above it.
constexpr std::string_view kChecksumKey = "parka.properties.checksum";

// Throws kCorrupt for damage, but accepts a file that was edited by hand. An edit changes the size,
// which a flipped bit doesn't, and keeps hoodie.timeline.layout.version, the last of Hudi's keys,
// which a truncated file lacks.
void VerifyProperties(std::string_view bytes) {
  if (!absl::ConsumePrefix(&bytes, absl::StrCat(kChecksumKey, "="))) return;
  const std::string_view stored = bytes.substr(0, bytes.find('\n'));
  const std::string_view rest = bytes.substr(std::min(stored.size() + 1, bytes.size()));
  const std::string size = absl::StrCat(rest.size(), "-");
  const bool is_edited = !stored.starts_with(size) && std::ssize(stored) <= 2 * kChecksumDigits &&
                         rest.ends_with('\n') &&
                         absl::StrContains(rest, "hoodie.timeline.layout.version");
  if (is_edited || stored == size + ChecksumOf({rest})) return;
  Fail(ErrorKind::kCorrupt,
       "it doesn't match the checksum in its first line (if you edited it, delete that line)");
}

std::string CommentsAtTop(std::string_view bytes) {
  std::string comments;
  for (const std::string_view line : absl::StrSplit(bytes, '\n')) {
    if (!line.starts_with('#')) break;
    absl::StrAppend(&comments, line, "\n");
  }
  return comments;
}

}  // namespace

KeyGeneratorType ParseKeyGenerator(std::string_view name) {
  const std::string text = absl::AsciiStrToLower(name);
  const auto is = [&](std::string_view type, std::string_view class_prefix) {
    return text == type || text == absl::StrCat(type, "_avro") ||
           text.starts_with(absl::StrCat("org.apache.hudi.keygen.", class_prefix));
  };
  if (is("simple", "simple")) return KeyGeneratorType::kSimple;
  if (is("complex", "complex")) return KeyGeneratorType::kComplex;
  if (is("non_partition", "nonpartitioned")) return KeyGeneratorType::kNonPartitioned;
  if (is("timestamp", "timestampbased")) return KeyGeneratorType::kTimestamp;
  if (is("custom", "custom")) return KeyGeneratorType::kCustom;
  return KeyGeneratorType::kUnknown;
}

std::string TableConfig::Get(std::initializer_list<const char*> keys) const {
  for (const char* key : keys) {
    const auto found = properties.find(key);
    if (found != properties.end() && !found->second.empty()) return found->second;
  }
  return "";
}

std::string TableConfig::payload() const {
  const std::string recorded = Get({kPayloadKey});
  return recorded.empty() ? given_payload : recorded;
}

bool TableConfig::IsOn(const char* key) const { return absl::EqualsIgnoreCase(Get({key}), "true"); }

bool TableConfig::HasIndex(std::string_view name) const {
  return std::ranges::count(indexes, name) > 0;
}

TableConfig TableConfig::FromProperties(Properties properties) {
  TableConfig config{.properties = std::move(properties)};
  config.name = config.Get({"hoodie.table.name"});
  const std::string type = config.Get({"hoodie.table.type"});
  config.merge_on_read = type == "MERGE_ON_READ";
  if (!type.empty() && !config.merge_on_read && type != "COPY_ON_WRITE") {
    Fail(ErrorKind::kCorrupt, "its table type is ", Quoted(type));
  }
  if (config.name.empty() && type.empty()) Fail(ErrorKind::kCorrupt, "it names no table");
  const std::string version = config.Get({"hoodie.table.version"});
  if (!version.empty() && !absl::SimpleAtoi(version, &config.version)) {
    Fail(ErrorKind::kCorrupt, "its table version is ", Quoted(version));
  }
  if (version.empty() && config.Get({"hoodie.timeline.layout.version"}) == "2") {
    config.version = kNewestTableVersion;
  }

  config.features = TableFeatures::Of(config.version);
  config.initial_features = TableFeatures::OfProperty(config.Get({"hoodie.table.initial.version"}));
  config.key_fields = SplitList(config.Get({"hoodie.table.recordkey.fields"}));
  config.ordering_fields =
      SplitList(config.Get({"hoodie.table.ordering.fields", "hoodie.table.precombine.field"}));
  config.key_generator = ParseKeyGenerator(
      config.Get({"hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type"}));
  config.slashes_dates =
      config.IsOn("hoodie.datasource.write.slash.separated.date.partitioning") &&
      config.Get({"hoodie.table.partition.fields"}).find(',') == std::string::npos;
  for (const std::string& field : SplitList(config.Get({"hoodie.table.partition.fields"}))) {
    // The custom key generator appends ":SIMPLE" or ":TIMESTAMP".
    const bool is_literal = config.key_generator == KeyGeneratorType::kSimple ||
                            config.key_generator == KeyGeneratorType::kComplex ||
                            absl::EndsWithIgnoreCase(field, ":SIMPLE");
    if (is_literal && !config.slashes_dates &&
        config.literal_partition_fields == config.partition_fields.size())
      ++config.literal_partition_fields;
    config.partition_fields.push_back(field.substr(0, field.find(':')));
  }
  config.hive_style_partitioning = config.IsOn("hoodie.datasource.write.hive_style_partitioning");
  config.url_encode_partitioning = config.IsOn("hoodie.datasource.write.partitionpath.urlencode");
  config.drops_partition_columns = config.IsOn("hoodie.datasource.write.drop.partition.columns");
  config.has_meta_columns =
      !absl::EqualsIgnoreCase(config.Get({"hoodie.populate.meta.fields"}), "false");
  config.timeline_is_utc = config.Get({"hoodie.table.timeline.timezone"}) == "UTC";
  config.created_by_parka = config.properties.contains(kParkaVersionKey);
  config.indexes = SplitList(config.Get({kIndexesKey}));
  config.inflight_indexes = SplitList(config.Get({kInflightIndexesKey}));

  const auto folder = [&](std::string_view parent, const char* key, const char* fallback) {
    const std::string name = config.Get({key});
    return JoinPath(parent, name.empty() ? fallback : name);
  };
  if (config.features.has_timeline_folder) {
    config.timeline_folder = folder(kMetaFolder, "hoodie.timeline.path", "timeline");
    config.archive_folder =
        folder(config.timeline_folder, "hoodie.timeline.history.path", "history");
  } else {
    config.timeline_folder = kMetaFolder;
    config.archive_folder = folder(kMetaFolder, "hoodie.archivelog.folder", "archived");
  }
  return config;
}

std::optional<TableConfig> LoadTableConfig(Storage& storage, const std::string& table_path) {
  const std::string path = JoinPath(table_path, kPropertiesFile);
  // Java updates the file by writing a backup, rewriting the original, and deleting the backup.
  // So the backup stands in while the original is absent, empty, or lacks its checksum.
  std::optional<std::string> bytes = storage.ReadIfExists(path);
  if (!bytes || !absl::StrContains(*bytes, "hoodie.table.checksum")) {
    auto backup = storage.ReadIfExists(path + ".backup");
    bytes = backup && !backup->empty() ? std::move(backup) : storage.ReadIfExists(path);
  }
  if (!bytes) return std::nullopt;
  return DecodeFile(path, [&] {
    VerifyProperties(*bytes);
    Properties properties = ParseProperties(*bytes);
    properties.erase(std::string(kChecksumKey));
    TableConfig config = TableConfig::FromProperties(std::move(properties));
    config.comments = CommentsAtTop(*bytes);
    return config;
  });
}

Properties LayoutProperties(int version) {
  const std::string number = absl::StrCat(version);
  if (!TableFeatures::Of(version).has_timeline_folder)
    return {{"hoodie.table.version", number},
            {"hoodie.timeline.layout.version", "1"},
            {"hoodie.archivelog.folder", "archived"}};
  return {{"hoodie.table.version", number},
          {"hoodie.table.initial.version", number},
          {"hoodie.timeline.layout.version", "2"},
          {"hoodie.timeline.path", "timeline"},
          {"hoodie.timeline.history.path", "history"},
          {"hoodie.archivelog.folder", "history"}};
}

void MakeTableFolders(Storage& storage, const std::string& table_path, const TableConfig& config) {
  for (const std::string& folder :
       {config.archive_folder, std::string(kMarkerFolder), JoinPath(kMetaFolder, ".aux"),
        std::string(kSchemaHistoryFolder)}) {
    storage.MakeFolder(JoinPath(table_path, folder));
  }
}

std::string FormatTableProperties(const Properties& properties) {
  std::string lines = FormatProperties(properties);
  if (!properties.contains(kParkaVersionKey)) return lines;
  return absl::StrCat(kChecksumKey, "=", lines.size(), "-", ChecksumOf({lines}), "\n", lines);
}

void StoreTableProperties(Storage& storage, const std::string& table_path, Properties properties) {
  const std::string path = JoinPath(table_path, kPropertiesFile);
  properties["hoodie.table.checksum"] = TableChecksum(properties);
  const std::string comments = properties.contains(kParkaVersionKey)
                                   ? ""
                                   : CommentsAtTop(storage.ReadIfExists(path).value_or(""));
  storage.Replace(path, comments + FormatTableProperties(properties));
  // A Java writer that crashed during an update may have left this.
  storage.Delete(path + ".backup", Durability::kUnsynced);
}

std::string TableChecksum(const Properties& properties) {
  const TableConfig config{.properties = properties};
  const std::string name =
      absl::StrCat(config.Get({"hoodie.database.name"}), ".", config.Get({"hoodie.table.name"}));
  return absl::StrCat(crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size()));
}

}  // namespace parka
