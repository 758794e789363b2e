#include "engine/metadata_table/entries.h"

#include <array>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>
#include <nlohmann/json.hpp>
#include <openssl/evp.h>

#include "format/avro/avro_json.h"
#include "format/hash_id.h"
#include "format/utf16.h"

namespace parka {
namespace {

using nlohmann::json;

// The numbers are stored.
enum class EntryType {
  kPartitions = 1,
  kFiles = 2,
  kBloomFilter = 4,
  kRecordLocation = 5,
  kSecondary = 7
};

// $0 and $1 are the branches of a bound, defined and then named. TEXT is a string that Java decodes
// as its own class, and `?` ends a field that is null by default.
constexpr std::string_view kSchema = R"({"type":"record","name":"HoodieMetadataRecord",
"namespace":"org.apache.hudi.avro.model","fields":[
{"name":"key","type":TEXT},
{"name":"type","type":"int"},
{"name":"filesystemMetadata","type":["null",{"type":"map","avro.java.string":"String","values":
{"type":"record","name":"HoodieMetadataFileInfo","fields":[
{"name":"size","type":"long"},
{"name":"isDeleted","type":"boolean"}]}}]},
{"name":"BloomFilterMetadata","type":["null",
{"type":"record","name":"HoodieMetadataBloomFilter","fields":[
{"name":"type","type":TEXT},
{"name":"timestamp","type":TEXT},
{"name":"bloomFilter","type":"bytes"},
{"name":"isDeleted","type":"boolean"}]}]?,
{"name":"ColumnStatsMetadata","type":["null",
{"type":"record","name":"HoodieMetadataColumnStats","fields":[
{"name":"fileName","type":["null",TEXT]?,
{"name":"columnName","type":["null",TEXT]?,
{"name":"minValue","type":["null"$0]?,
{"name":"maxValue","type":["null"$1]?,
{"name":"valueCount","type":["null","long"]?,
{"name":"nullCount","type":["null","long"]?,
{"name":"totalSize","type":["null","long"]?,
{"name":"totalUncompressedSize","type":["null","long"]?,
{"name":"isDeleted","type":"boolean"},
{"name":"isTightBound","type":"boolean","default":false},
{"name":"valueType","type":["null",{"type":"record","name":"HoodieValueTypeInfo","fields":[
{"name":"typeOrdinal","type":"int"},
{"name":"additionalInfo","type":["null",TEXT]?]}]?]}]?,
{"name":"recordIndexMetadata","type":["null",
{"type":"record","name":"HoodieRecordIndexInfo","fields":[
{"name":"partitionName","type":["null",TEXT]?,
{"name":"fileIdHighBits","type":["null","long"]?,
{"name":"fileIdLowBits","type":["null","long"]?,
{"name":"fileIndex","type":["null","int"]?,
{"name":"fileId","type":["null",TEXT]?,
{"name":"instantTime","type":["null","long"]?,
{"name":"fileIdEncoding","type":"int","default":0},
{"name":"position","type":["null","long"]?]}]?,
{"name":"SecondaryIndexMetadata","type":["null",
{"type":"record","name":"HoodieSecondaryIndexInfo","fields":[
{"name":"isDeleted","type":"boolean"}]}]?]})";

// In the order of their branches.
constexpr std::array<std::pair<const char*, const char*>, 12> kWrappers = {{
    {"Boolean", R"("boolean")"},
    {"Int", R"("int")"},
    {"Long", R"("long")"},
    {"Float", R"("float")"},
    {"Double", R"("double")"},
    {"Bytes", R"("bytes")"},
    {"String", "TEXT"},
    {"Date", R"("int")"},
    {"Decimal", R"({"type":"bytes","logicalType":"decimal","precision":30,"scale":15})"},
    {"TimeMicros", R"({"type":"long","logicalType":"time-micros"})"},
    {"TimestampMicros", R"("long")"},
    {"LocalDate", R"("int")"},
}};

std::string SchemaJson() {
  std::string defined;
  std::string named;
  for (const auto& [name, type] : kWrappers) {
    absl::SubstituteAndAppend(
        &defined, R"(,{"type":"record","name":"$0Wrapper","fields":[{"name":"value","type":$1}]})",
        name, type);
    absl::SubstituteAndAppend(&named, R"(,"$0Wrapper")", name);
  }
  // Parka writes no such bound. But Java's hudi_metadata() fails unless the schema equals its own.
  absl::StrAppend(&defined, R"(,{"type":"record","name":"ArrayWrapper","fields":[)",
                  R"({"name":"wrappedValues","type":["null",{"type":"array","items":["null")",
                  named, "]}]?]}");
  named += R"(,"ArrayWrapper")";
  return absl::StrReplaceAll(
      absl::Substitute(kSchema, defined, named),
      {{"TEXT", R"({"type":"string","avro.java.string":"String"})"}, {"?", R"(,"default":null})"}});
}

// As Hudi 0.11 to 0.13 have it: each of these lists has since gained its last two items.
std::string OlderSchemaJson() {
  nlohmann::ordered_json schema = nlohmann::ordered_json::parse(SchemaJson());
  const std::string stats = "/fields/4/type/1/fields";
  for (const std::string& path :
       {stats + "/2/type", stats + "/3/type", stats, std::string("/fields")}) {
    auto& list = schema.at(nlohmann::ordered_json::json_pointer(path));
    list.erase(list.end() - 2, list.end());
  }
  return schema.dump();
}

std::string Encode(EntryType type, const char* member, json value) {
  return EncodeEntry({{"key", ""}, {"type", static_cast<int>(type)}, {member, std::move(value)}});
}

std::string NameHash(std::string_view name) {
  std::string bytes;
  AppendBigEndian(HashId64(name), bytes);
  return absl::Base64Escape(bytes);
}

std::string UuidText(uint64_t high, uint64_t low) {
  return absl::StrFormat("%08x-%04x-%04x-%04x-%012x", high >> 32, high >> 16 & 0xFFFF,
                         high & 0xFFFF, low >> 48, low & 0xFFFFFFFFFFFF);
}

}  // namespace

const std::shared_ptr<const TableSchema>& EntrySchema() {
  static const auto schema = std::make_shared<const TableSchema>(TableSchema::Parse(SchemaJson()));
  return schema;
}

const TableSchema& RecordedEntrySchema(const TableFeatures& features) {
  if (features.has_record_index) return *EntrySchema();
  static const TableSchema older = TableSchema::Parse(OlderSchemaJson());
  return older;
}

std::string EncodeEntry(const json& record) {
  std::string bytes;
  EncodeAvroValue(*EntrySchema()->stored_type, record, bytes);
  return bytes;
}

std::string PartitionName(const std::string& partition) {
  return partition.empty() ? "." : partition;
}

std::string FilesValue(const std::map<std::string, int64_t>& sizes, bool of_partitions) {
  json files = json::object();
  for (const auto& [name, size] : sizes)
    files[name] = {{"size", std::max<int64_t>(size, 0)}, {"isDeleted", size < 0}};
  return Encode(of_partitions ? EntryType::kPartitions : EntryType::kFiles, kFilesMember,
                std::move(files));
}

std::string PartitionInIndexKeys(const TableFeatures& features, const std::string& partition) {
  return features.names_root_in_index_keys ? PartitionName(partition) : partition;
}

std::string StatsKey(const std::string& column, const std::string& partition) {
  return NameHash(column) + NameHash(partition);
}

std::string ExpressionPartitionKey(const std::string& column, const std::string& partition) {
  return StatsKey(column, "__partition_stat__") + NameHash(PartitionName(partition));
}

std::string FileHash(std::string_view file_name) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest;
  unsigned int size = 0;
  if (EVP_Digest(file_name.data(), file_name.size(), digest.data(), &size, EVP_md5(), nullptr) !=
      1) {
    Fail(ErrorKind::kUnsupported,
         "the metadata table's keys need MD5, which this machine's OpenSSL refuses");
  }
  return absl::Base64Escape({reinterpret_cast<const char*>(digest.data()), size});
}

std::string BloomKey(const std::string& partition, std::string_view file_name) {
  return NameHash(partition) + FileHash(file_name);
}

std::string BloomValue(std::string_view type, const InstantTime& instant, std::string_view base64) {
  return Encode(EntryType::kBloomFilter, "BloomFilterMetadata",
                {{"type", type},
                 {"timestamp", instant.text()},
                 {"bloomFilter", base64},
                 {"isDeleted", false}});
}

std::string LocationValue(const FileGroupId& group, int64_t millis) {
  constexpr size_t kUuidSize = 36;
  json location = {{"partitionName", group.partition},
                   {"instantTime", millis},
                   {"fileId", ""},
                   {"fileIdEncoding", 0}};
  const std::string digits = absl::StrReplaceAll(group.file_id.substr(0, kUuidSize), {{"-", ""}});
  uint64_t high = 0;
  uint64_t low = 0;
  int32_t number = -1;
  const bool is_parsed = digits.size() == 32 && absl::SimpleHexAtoi(digits.substr(0, 16), &high) &&
                         absl::SimpleHexAtoi(digits.substr(16), &low) &&
                         (group.file_id.size() <= kUuidSize ||
                          absl::SimpleAtoi(group.file_id.substr(kUuidSize + 1), &number));
  location.update({{"fileIdHighBits", static_cast<int64_t>(high)},
                   {"fileIdLowBits", static_cast<int64_t>(low)},
                   {"fileIndex", number}});
  if (!is_parsed || LocationIn({{"recordIndexMetadata", location}}) != group)
    location.update({{"fileId", group.file_id}, {"fileIdEncoding", 1}});
  return Encode(EntryType::kRecordLocation, "recordIndexMetadata", std::move(location));
}

FileGroupId LocationIn(const json& record) {
  const json& location = record.at("recordIndexMetadata");
  const std::string partition = FolderOf(location.at("partitionName").get<std::string>());
  if (location.at("fileIdEncoding") != 0) return {partition, location.at("fileId")};
  const int64_t number = location.at("fileIndex");
  return {partition, UuidText(location.at("fileIdHighBits").get<int64_t>(),
                              location.at("fileIdLowBits").get<int64_t>()) +
                         (number < 0 ? "" : absl::StrCat("-", number))};
}

std::string EscapeSecondary(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\\' || letter == '$' || letter == '\0') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string SecondaryPrefix(std::optional<std::string_view> value) {
  return (value ? EscapeSecondary(*value) : std::string(1, '\0')) + "$";
}

std::string_view SecondaryPrefixOf(std::string_view key) {
  size_t end = 0;
  while (end < key.size() && key[end] != '$') end += key[end] == '\\' ? 2 : 1;
  return key.substr(0, end + 1);
}

std::string RecordKeyOfSecondary(std::string_view key) {
  std::string text;
  for (size_t i = SecondaryPrefixOf(key).size(); i < key.size(); ++i)
    text += key[key[i] == '\\' && i + 1 < key.size() ? ++i : i];
  return text;
}

std::string SecondaryValue() {
  return Encode(EntryType::kSecondary, "SecondaryIndexMetadata", {{"isDeleted", false}});
}

size_t GroupNumber(std::string_view key, size_t groups) {
  return std::abs(int64_t{JavaHash(key)}) % groups;
}

}  // namespace parka
