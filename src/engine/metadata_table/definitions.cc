#include "engine/metadata_table/definitions.h"

#include <algorithm>

#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "common/checksum.h"
#include "common/error.h"
#include "common/row_builder.h"

namespace parka {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kPathKey = "hoodie.table.index.defs.path";
// Followed by an expression index's name. Java would drop it from the file of definitions.
constexpr std::string_view kIndexZonePrefix = "parka.timezone.";

std::string RelativePath(const TableConfig& config) {
  const std::string stored = config.Get({kPathKey});
  // Early releases stored it from the root, where the table may no longer be.
  const size_t start = stored.rfind(".hoodie/");
  return start == std::string::npos ? ".hoodie/.index_defs/index.json" : stored.substr(start);
}

Json LoadJson(const TableContext& table) {
  const std::string path = table.PathOf(RelativePath(table.config));
  const auto text = table.storage->ReadIfExists(path);
  const auto needs_definition = [](const std::string& index) {
    return index == kRecordIndex || IsIndexOnColumn(index);
  };
  if (!text && !table.config.Get({kPathKey}).empty() &&
      std::ranges::any_of(table.config.indexes, needs_definition)) {
    Fail(ErrorKind::kCorrupt, path,
         " is missing. Restore it from a copy, or run `parka index TABLE --drop files`");
  }
  if (!text || text->empty()) return Json::object();
  return DecodeFile(path, [&] {
    VerifyJsonChecksum(*text);
    return Json::parse(*text).at("indexDefinitions");
  });
}

}  // namespace

bool CanMaintain(std::string_view index) {
  return index == kFilesIndex || index == kColumnStats || index == kPartitionStats ||
         index == kBloomFilters || index == kRecordIndex || IsIndexOnColumn(index);
}

bool IsIndexOnColumn(std::string_view index) {
  return index.starts_with(kSecondaryPrefix) || index.starts_with(kExpressionPrefix);
}

IndexDefinitions IndexDefinitions::Load(const TableContext& table) {
  IndexDefinitions definitions;
  const Json all = LoadJson(table);
  DecodeFile(table.PathOf(RelativePath(table.config)), [&] {
    for (const auto& [name, entry] : all.items()) {
      definitions.by_name[name] = {entry.at("sourceFields"),
                                   entry.value("version", Json()) == "V2"};
      const Json options = entry.value("indexOptions", Json::object());
      if (name == kRecordIndex && options.is_object())
        definitions.partitions_record_index = options.value("isPartitioned", "") == "true";
      if (!name.starts_with(kExpressionPrefix)) continue;
      IndexExpression expression{entry.at("indexType")};
      if (options.is_object()) options.get_to(expression.options);
      if (entry.at("indexFunction") != expression.function())
        expression.options["expr"] = entry.at("indexFunction");
      const std::string zone_key = absl::StrCat(kIndexZonePrefix, name);
      expression.time_zone = NullIfEmpty(table.config.Get({zone_key.c_str()}));
      definitions.by_name[name].expression = std::move(expression);
    }
  });
  return definitions;
}

IndexDefinition IndexDefinitions::Of(const std::string& index, const TableConfig& config) const {
  const auto found = by_name.find(index == kPartitionStats ? kColumnStats : index);
  return found != by_name.end()
             ? found->second
             : IndexDefinition{.is_version_2 =
                                   config.features.has_index_versions && index != kRecordIndex};
}

void IndexDefinitions::Delete(const TableContext& table) {
  // Emptied, since Java reads the file for as long as the table's properties name it.
  if (table.config.Get({kPathKey}).empty()) return;
  table.storage->Replace(table.PathOf(RelativePath(table.config)), R"({"indexDefinitions":{}})");
}

void IndexDefinitions::StoreVersions(const TableContext& table) {
  Json all = LoadJson(table);
  if (all.empty()) return;
  for (Json& entry : all) {
    if (entry["version"].is_null()) entry["version"] = "V1";
  }
  table.storage->Replace(table.PathOf(RelativePath(table.config)),
                         JsonWithChecksum(Json{{"indexDefinitions", all}}.dump(2)));
}

void IndexDefinitions::ForgetZones(const std::vector<std::string>& kept, Properties& properties) {
  std::erase_if(properties, [&](const auto& property) {
    std::string_view index = property.first;
    return absl::ConsumePrefix(&index, kIndexZonePrefix) && std::ranges::count(kept, index) == 0;
  });
}

void IndexDefinitions::Store(const TableContext& table, const std::string& index,
                             Properties& properties) const {
  Json all = LoadJson(table);
  const auto found = by_name.find(index);
  const bool is_kept =
      found != by_name.end() && table.config.features.has_index_definitions &&
      (index != kRecordIndex || table.config.features.has_partitioned_record_index);
  if (!is_kept && all.erase(index) == 0) return;
  if (is_kept) {
    const bool is_secondary = index.starts_with(kSecondaryPrefix);
    Json& entry = all[index] = {
        {"indexName", index},
        {"indexType", is_secondary ? "secondary_index" : index},
        {"indexFunction", is_secondary ? "identity" : (index == kRecordIndex ? "" : index)},
        {"sourceFields", found->second.fields},
        {"indexOptions", Json::object()}};
    if (index == kRecordIndex)
      entry["indexOptions"]["isPartitioned"] = partitions_record_index ? "true" : "false";
    if (const auto& expression = found->second.expression) {
      entry.update({{"indexType", expression->type}, {"indexFunction", expression->function()}});
      for (const auto& [key, value] : expression->options) entry["indexOptions"][key] = value;
      if (expression->time_zone)
        properties[absl::StrCat(kIndexZonePrefix, index)] = *expression->time_zone;
    }
    if (table.config.features.has_index_versions)
      entry["version"] = found->second.is_version_2 ? "V2" : "V1";
  }
  properties.try_emplace(kPathKey, RelativePath(table.config));
  table.storage->Replace(table.PathOf(RelativePath(table.config)),
                         JsonWithChecksum(Json{{"indexDefinitions", all}}.dump(2)));
}

}  // namespace parka
