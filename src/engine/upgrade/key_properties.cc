#include "engine/upgrade/key_properties.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_reader.h"
#include "core/schema/columns.h"
#include "engine/write/key_forms.h"

namespace parka {
namespace {

constexpr const char* kClassKey = "hoodie.table.keygenerator.class";
constexpr const char* kTypeKey = "hoodie.table.keygenerator.type";
constexpr const char* kPartitionFieldsKey = "hoodie.table.partition.fields";

struct Generator {
  std::string_view type;
  std::string_view java_class;
};

constexpr std::array kGenerators = {
    Generator{"SIMPLE", "org.apache.hudi.keygen.SimpleKeyGenerator"},
    Generator{"SIMPLE_AVRO", "org.apache.hudi.keygen.SimpleAvroKeyGenerator"},
    Generator{"COMPLEX", "org.apache.hudi.keygen.ComplexKeyGenerator"},
    Generator{"COMPLEX_AVRO", "org.apache.hudi.keygen.ComplexAvroKeyGenerator"},
    Generator{"TIMESTAMP", "org.apache.hudi.keygen.TimestampBasedKeyGenerator"},
    Generator{"TIMESTAMP_AVRO", "org.apache.hudi.keygen.TimestampBasedAvroKeyGenerator"},
    Generator{"CUSTOM", "org.apache.hudi.keygen.CustomKeyGenerator"},
    Generator{"CUSTOM_AVRO", "org.apache.hudi.keygen.CustomAvroKeyGenerator"},
    Generator{"NON_PARTITION", "org.apache.hudi.keygen.NonpartitionedKeyGenerator"},
    Generator{"NON_PARTITION_AVRO", "org.apache.hudi.keygen.NonpartitionedAvroKeyGenerator"},
    Generator{"GLOBAL_DELETE", "org.apache.hudi.keygen.GlobalDeleteKeyGenerator"},
    Generator{"GLOBAL_DELETE_AVRO", "org.apache.hudi.keygen.GlobalAvroDeleteKeyGenerator"},
    Generator{"AUTO_RECORD", "org.apache.hudi.keygen.AutoRecordGenWrapperKeyGenerator"},
    Generator{"AUTO_RECORD_AVRO", "org.apache.hudi.keygen.AutoRecordGenWrapperAvroKeyGenerator"},
    Generator{"SPARK_SQL", "org.apache.spark.sql.hudi.command.SqlKeyGenerator"},
    Generator{"SPARK_SQL_UUID", "org.apache.spark.sql.hudi.command.UuidKeyGenerator"},
    Generator{"SPARK_SQL_MERGE_INTO", "org.apache.spark.sql.hudi.command.MergeIntoKeyGenerator"}};

// Null if the property doesn't name one of Hudi's.
const Generator* FindGenerator(const Properties& properties, const char* key,
                               std::string_view Generator::* member) {
  const auto stored = properties.find(key);
  if (stored == properties.end()) return nullptr;
  const auto* found = std::ranges::find(kGenerators, stored->second, member);
  return found == kGenerators.end() ? nullptr : found;
}

// Gives the table the generator that has its folders, and spells a key of one field as its value.
void ReplaceComplexGenerator(const TableConfig& config, const TableFeatures& features,
                             Properties& properties, VersionChange& change) {
  const size_t fields = config.partition_fields.size();
  std::string type = fields == 0 ? "NON_PARTITION" : "SIMPLE";
  std::string given_as;
  if (fields > 1) {
    type = "CUSTOM";
    std::vector<std::string> with_kinds = config.partition_fields;
    for (std::string& field : with_kinds) field += ":SIMPLE";
    properties[features.has_partition_field_kinds ? kPartitionFieldsKey : kParkaPartitionKindsKey] =
        JoinList(with_kinds);
    given_as = ", and their partition fields as " + JoinList(with_kinds);
  }
  if (absl::StrContainsIgnoreCase(config.Get({kTypeKey, kClassKey}), "avro")) type += "_AVRO";
  const std::string_view name = std::ranges::find(kGenerators, type, &Generator::type)->java_class;
  properties.erase(kClassKey);
  if (features.has_key_generator_type) {
    properties[kTypeKey] = type;
  } else {
    properties[kClassKey] = name;
  }
  change.messages.push_back(absl::StrCat(
      "At this version Java's complex key generator wouldn't find the stored keys, so the table's "
      "becomes ",
      type, ". Jobs that name a key generator must name ", name, given_as));
}

bool HasOlderDefaultName(std::string_view folder) {
  return std::ranges::any_of(std::vector<std::string_view>(absl::StrSplit(folder, '/')),
                             [](std::string_view name) {
                               return name.substr(name.find('=') + 1) == kOlderDefaultPartition;
                             });
}

}  // namespace

std::optional<std::string> FindFolderOfNulls(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.table().config;
  if (config.partition_fields.empty()) return std::nullopt;
  KeyGenerator later(config);
  later.default_partition = kDefaultPartition;
  for (const FileSlice& slice : ListSlices(snapshot)) {
    if (!HasOlderDefaultName(slice.group.partition)) continue;
    const auto is_column = [&](const std::string& field) {
      return TypeOfField(*snapshot.schema->stored, field) != nullptr;
    };
    // A field that the rows lack is null in all of them.
    if (config.drops_partition_columns || !std::ranges::all_of(config.partition_fields, is_column))
      return slice.group.partition;
    const BatchStream batches = ReadSlice(
        snapshot, slice, ColumnsHolding(*snapshot.schema->stored, config.partition_fields));
    while (const BatchPtr rows = batches()) {
      const ArrayPtr paths = later.Paths(*rows);
      for (const std::string_view path : TextViews(*paths)) {
        if (absl::StrContains(path, kDefaultPartition)) return slice.group.partition;
      }
    }
  }
  return std::nullopt;
}

void KeysToVersion8(const Snapshot& snapshot, const Options& options, Properties& properties) {
  if (const Generator* generator = FindGenerator(properties, kClassKey, &Generator::java_class))
    properties[kTypeKey] = generator->type;
  const TableConfig& config = snapshot.table().config;
  if (config.key_generator != KeyGeneratorType::kCustom || config.partition_fields.empty()) return;
  const KeyGenerator generator = FindKeyGenerator(snapshot, options);
  std::vector<std::string> with_kinds = config.partition_fields;
  for (size_t i = 0; i < with_kinds.size(); ++i)
    with_kinds[i] += generator.time_formatters[i] ? ":TIMESTAMP" : ":SIMPLE";
  properties[kPartitionFieldsKey] = JoinList(with_kinds);
  properties.erase(kParkaPartitionKindsKey);
}

void KeysFromVersion9(Properties& properties) {
  // Hudi 1.0 has no type for a user's class.
  if (FindGenerator(properties, kTypeKey, &Generator::type) == nullptr) properties.erase(kTypeKey);
}

void KeysFromVersion8(Properties& properties) {
  if (const Generator* generator = FindGenerator(properties, kTypeKey, &Generator::type))
    properties.emplace(kClassKey, generator->java_class);
  properties.erase(kTypeKey);
  const auto fields = properties.find(kPartitionFieldsKey);
  if (fields == properties.end() || fields->second.find(':') == std::string::npos) return;
  properties[kParkaPartitionKindsKey] = fields->second;
  fields->second = JoinList(TableConfig::FromProperties(properties).partition_fields);
}

void KeepKeysFindable(const Snapshot& snapshot, const Options& options,
                      const TableFeatures& features, Properties& properties,
                      VersionChange& change) {
  const TableConfig& config = snapshot.table().config;
  if (config.key_generator != KeyGeneratorType::kComplex || config.key_fields.size() != 1 ||
      snapshot.timeline->commits().empty())
    return;
  const bool names_field = FindKeySpelling(snapshot, options).names_fields;
  if (features.names_single_complex_key_field && !names_field)
    ReplaceComplexGenerator(config, features, properties, change);
  const bool writers_name_field =
      options.Has(Option::kBareComplexKey) && !options.Flag(Option::kBareComplexKey);
  if (!features.names_single_complex_key_field && names_field && !writers_name_field) {
    change.lost_features.push_back(absl::StrCat(
        "keys that are spelled ", config.key_fields[0],
        ":VALUE, which Hudi 0.14.1 to 1.0.2 would write again as duplicates (if those releases "
        "will only read it, give -o ",
        OptionKey(Option::kBareComplexKey), "=false)"));
  }
}

}  // namespace parka
