#include "core/schema/table_schema.h"

#include <algorithm>
#include <cstdio>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/text.h"
#include "core/schema/columns.h"

namespace parka {
namespace {

using Json = nlohmann::ordered_json;
using Node = SchemaHistory::Node;

// "decimal(6, 2)", "decimal_fixed(6, 2)[3]" and "fixed[16]" hold these numbers.
std::vector<int> NumbersIn(std::string_view text) {
  std::vector<int> numbers;
  for (const std::string_view word : absl::StrSplit(text, absl::ByAnyChar("()[], "))) {
    if (int number = 0; absl::SimpleAtoi(word, &number)) numbers.push_back(number);
  }
  return numbers;
}

Json PrimitiveToAvro(const std::string& name, int64_t id) {
  static const std::map<std::string, Json> renamed = {
      {"binary", "bytes"},
      {"uuid", "string"},
      {"date", {{"type", "int"}, {"logicalType", "date"}}},
      {"time", {{"type", "long"}, {"logicalType", "time-micros"}}},
      {"time-millis", {{"type", "int"}, {"logicalType", "time-millis"}}},
      {"timestamp", {{"type", "long"}, {"logicalType", "timestamp-micros"}}},
  };
  if (const auto found = renamed.find(name); found != renamed.end()) return found->second;
  const std::vector<int> numbers = NumbersIn(name);
  if (name.starts_with("decimal") && numbers.size() >= 2) {
    return {{"type", "bytes"},
            {"logicalType", "decimal"},
            {"precision", numbers[0]},
            {"scale", numbers[1]}};
  }
  if (name.starts_with("fixed") && !numbers.empty()) {
    return {{"type", "fixed"}, {"name", absl::StrCat("fixed", id)}, {"size", numbers[0]}};
  }
  if (name.find("timestamp") != std::string::npos) {
    std::string logical = name;
    std::ranges::replace(logical, '_', '-');
    return {{"type", "long"}, {"logicalType", logical}};
  }
  return name;
}

// Also fills `node` with the ids within, shaped like the Arrow type. Everything is nullable, since
// older files lack the newer columns.
Json ToAvro(const Json& type, Node& node, int depth) {
  if (depth > kMaxNesting) Fail(ErrorKind::kUnsupported, "its schema nests too deep");
  const auto child = [&](const Json& child_type, Node& parent, const Json& id, std::string name) {
    parent.children.push_back({id.get<int64_t>(), std::move(name)});
    return Json::array({"null", ToAvro(child_type, parent.children.back(), depth + 1)});
  };
  if (type.is_string()) return PrimitiveToAvro(type.get<std::string>(), node.id);
  if (type.at("type") == "array") {
    return {{"type", "array"},
            {"items", child(type.at("element"), node, type.at("element_id"), "element")}};
  }
  if (type.at("type") == "map") {
    Node& entries = node.children.emplace_back(-1, "entries", std::vector<Node>{{-1, "key"}});
    return {{"type", "map"},
            {"values", child(type.at("value"), entries, type.at("value_id"), "value")}};
  }
  Json record = {{"type", "record"},
                 {"name", absl::StrCat("record", depth, "_", node.id)},
                 {"fields", Json::array()}};
  for (const Json& field : type.at("fields")) {
    const auto name = field.at("name").get<std::string>();
    record["fields"].push_back({{"name", name},
                                {"type", child(field.at("type"), node, field.at("id"), name)},
                                {"doc", field.contains("doc") ? field["doc"] : ""}});
  }
  return record;
}

Json MetaField(const char* name) {
  return {{"name", name}, {"type", {"null", "string"}}, {"doc", ""}, {"default", nullptr}};
}

StoredName NamesOf(const Node& current, const Node& stored) {
  StoredName result{current.name, stored.name};
  for (const Node& child : current.children) {
    const auto same = std::ranges::find(stored.children, child.id, &Node::id);
    result.children.push_back(same == stored.children.end() ? StoredName{child.name}
                                                            : NamesOf(child, *same));
  }
  return result;
}

}  // namespace

SchemaHistory::SchemaHistory(std::string_view json) : json_(json) {
  const Json parsed = Json::parse(json);
  for (const Json& schema : parsed.at("schemas")) {
    Version& version = versions_[InstantTime(absl::StrCat(schema.at("version_id").get<int64_t>()))];
    version = {.json = schema.dump()};
    version.avro_json = ToAvro(schema, version.root, 0).dump();
  }
  if (versions_.empty()) Fail(ErrorKind::kCorrupt, "it holds no schema");
}

InstantTime SchemaHistory::VersionOf(std::string_view schema_json) {
  return InstantTime(absl::StrCat(Json::parse(schema_json).at("version_id").get<int64_t>()));
}

const SchemaHistory::Version& SchemaHistory::At(const InstantTime& instant) const {
  const auto later = versions_.upper_bound(instant);
  return (later == versions_.begin() ? later : std::prev(later))->second;
}

std::string SchemaHistory::AvroJsonAt(const InstantTime& instant) const {
  return At(instant).avro_json;
}

StoredName SchemaHistory::StoredNames(const InstantTime& read_instant,
                                      const InstantTime& file_instant) const {
  return NamesOf(At(read_instant).root, At(file_instant).root);
}

const StoredName* StoredName::Child(std::string_view current_name) const {
  const auto found = std::ranges::find(children, current_name, &StoredName::current);
  return found == children.end() ? nullptr : &*found;
}

void TableSchema::DropFromFiles(const std::vector<std::string>& columns) {
  Json record = Json::parse(stored_json);
  std::erase_if(record["fields"].get_ref<Json::array_t&>(), [&](const Json& field) {
    return std::ranges::count(columns, field.at("name").get<std::string>()) > 0;
  });
  without_partition_columns = std::make_shared<TableSchema>(Parse(record.dump()));
}

bool TableSchema::has_operation_column() const {
  return stored->GetFieldIndex(kOperationColumn) >= 0;
}

TableSchema TableSchema::WithOperationColumn() const {
  if (has_operation_column()) return *this;
  Json record = Json::parse(stored_json);
  record["fields"].push_back(MetaField(kOperationColumn));
  TableSchema revised = Parse(record.dump());
  revised.history = history;
  revised.instant = instant;
  return revised;
}

TableSchema TableSchema::Parse(std::string_view avro_json) {
  ToArrowSchema(*ParseAvroSchema(avro_json));  // Bounds the depth, and checks for a record.
  Json record = Json::parse(avro_json);
  Json meta_fields = Json::array();
  Json data_fields = Json::array();
  for (const char* name : kMetaColumns) meta_fields.push_back(MetaField(name));
  for (const Json& field : record.at("fields")) {
    const auto name = field.at("name").get<std::string>();
    if (name == kOperationColumn) meta_fields.push_back(field);
    if (!IsMetaColumn(name)) data_fields.push_back(field);
  }
  TableSchema schema;
  // ASCII, since Java decodes a log block's header with the platform's charset.
  record["fields"] = data_fields;
  schema.data_json = record.dump(-1, ' ', true);
  record["fields"].insert(record["fields"].begin(), meta_fields.begin(), meta_fields.end());
  schema.stored_json = record.dump(-1, ' ', true);
  schema.stored_type = ParseAvroSchema(schema.stored_json);
  schema.stored = ToArrowSchema(*schema.stored_type);
  const arrow::FieldVector& all = schema.stored->fields();
  schema.data = arrow::schema(arrow::FieldVector(all.begin() + std::ssize(meta_fields), all.end()));
  return schema;
}

}  // namespace parka
