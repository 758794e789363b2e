#include "engine/upgrade/unrecorded_keys.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/str_cat.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "engine/table_definition.h"
#include "engine/write/key_forms.h"

namespace parka {
namespace {

constexpr const char* kGeneratorClassKey = "hoodie.table.keygenerator.class";

Snapshot WithProperties(const Snapshot& snapshot, Properties properties) {
  auto table = std::make_shared<TableContext>(snapshot.table());
  table->config = TableConfig::FromProperties(std::move(properties));
  table->config.comments = snapshot.table().config.comments;
  table->config.given_payload = snapshot.table().config.given_payload;
  return Snapshot::At(std::make_shared<Timeline>(std::move(table)));
}

void CheckFieldsAreGiven(const Snapshot& snapshot, const Options& options) {
  const auto has_folder = [](const FileSlice& slice) { return !slice.group.partition.empty(); };
  std::vector<std::string> missing;
  if (options.Text(Option::kRecordKey).empty())
    missing.push_back(absl::StrCat("-o ", OptionKey(Option::kRecordKey), "=COLUMNS"));
  if (snapshot.table().config.partition_fields.empty() && !options.Has(Option::kPartitionFields) &&
      std::ranges::any_of(ListSlices(snapshot), has_folder))
    missing.push_back(absl::StrCat("-o ", OptionKey(Option::kPartitionFields), "=COLUMNS"));
  if (missing.empty()) return;
  Fail(ErrorKind::kInvalidInput, snapshot.table().path,
       " doesn't record its key and partition fields. Give them as its writers do, with ",
       JoinList(missing, " and "), ", and their ", OptionKey(Option::kOrderingFields),
       " too. Nothing was changed");
}

// The fields that the table records, or else those of the options.
Properties WithFields(const Snapshot& snapshot, Options options) {
  const TableConfig& config = snapshot.table().config;
  if (!config.key_fields.empty()) options.Set(Option::kRecordKey, JoinList(config.key_fields));
  if (!config.partition_fields.empty() && !options.Has(Option::kPartitionFields))
    options.Set(Option::kPartitionFields, JoinList(config.partition_fields));
  Properties found = KeyProperties(*snapshot.schema->data, options, config.features);
  // The generator that usually goes with such fields is only a guess.
  if (!options.Has(Option::kKeyGenerator) && !found.contains(kParkaPartitionKindsKey))
    found.erase(kGeneratorClassKey);
  Properties properties = config.properties;
  for (const auto& [key, value] : found) {
    if (!value.empty() && config.Get({key.c_str()}).empty()) properties[key] = value;
  }
  return properties;
}

void CheckKeysFollowFromRows(const Snapshot& snapshot, const Options& options) {
  if (KeysFollowFromRows(snapshot, options)) return;
  Fail(ErrorKind::kInvalidInput, "the stored keys of ", snapshot.table().path,
       " aren't made of the fields ", JoinList(snapshot.table().config.key_fields, ", "),
       ". Give the key as its writers do. Nothing was changed");
}

// The one of Hudi's generators that gives these keys and folders at every version, or "".
std::string_view ClassOf(const KeyGenerator& generator) {
  const bool has_times = std::ranges::count(generator.time_formatters, nullptr) !=
                         std::ssize(generator.time_formatters);
  if (has_times) return "";
  if (generator.partition_fields.empty() &&
      generator.names_fields == (generator.key_fields.size() > 1))
    return "org.apache.hudi.keygen.NonpartitionedKeyGenerator";
  if (generator.names_fields) return "org.apache.hudi.keygen.ComplexKeyGenerator";
  return generator.partition_fields.size() == 1 ? "org.apache.hudi.keygen.SimpleKeyGenerator" : "";
}

void RecordSpelling(const KeyGenerator& generator, Properties& properties) {
  const auto text = [](bool flag) { return flag ? "true" : "false"; };
  properties.emplace(OptionKey(Option::kHiveStylePartitioning), text(generator.hive_style));
  if (generator.is_escaping_known)
    properties.emplace(OptionKey(Option::kUrlEncodePartitioning), text(generator.url_encodes));
  if (const std::string_view name = ClassOf(generator); !name.empty())
    properties.emplace(kGeneratorClassKey, name);
}

}  // namespace

bool LacksKeyFields(const TableConfig& config) {
  return config.key_fields.empty() && !config.features.has_generated_keys;
}

bool GivesOrderingField(const TableConfig& config, const Options& options) {
  return !config.features.has_generated_keys && config.ordering_fields.empty() &&
         !options.Text(Option::kOrderingFields).empty();
}

Snapshot WithKeysRecorded(const Snapshot& snapshot, const Options& options,
                          std::vector<std::string>& messages) {
  const TableConfig& config = snapshot.table().config;
  const bool lacks_fields = LacksKeyFields(config);
  const bool gains_ordering = GivesOrderingField(config, options);
  if (!lacks_fields && !gains_ordering && config.features.records_key_generator) return snapshot;
  if (lacks_fields) CheckFieldsAreGiven(snapshot, options);
  Properties properties = WithFields(snapshot, options);
  if (gains_ordering) properties.merge(OrderingProperties(*snapshot.schema->data, options));
  const Snapshot with_fields = WithProperties(snapshot, properties);
  if (lacks_fields) {
    CheckKeysFollowFromRows(with_fields, options);
    messages.push_back("The table's key is " + JoinList(with_fields.table().config.key_fields));
  }
  try {
    // Without rows, the options alone would decide, and these may not be the writers'.
    if (!ListSlices(with_fields).empty())
      RecordSpelling(FindKeyGenerator(with_fields, options), properties);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    const TableConfig& given = with_fields.table().config;
    if (given.partition_fields != config.partition_fields ||
        given.key_generator != config.key_generator) {
      Fail(ErrorKind::kInvalidInput, "the folders of ", snapshot.table().path,
           " don't follow from the fields ", JoinList(given.partition_fields, ", "),
           ". Give the partition fields, the key generator and its options as its writers do. If "
           "they follow from no column, give an empty ",
           OptionKey(Option::kPartitionFields),
           ", and Parka will only read the table. Nothing was changed");
    }
    messages.push_back(
        absl::StrCat("How its folders are named stays unrecorded, and Parka ", error.what()));
  }
  return WithProperties(snapshot, std::move(properties));
}

}  // namespace parka
