#include "engine/iceberg/iceberg_schema.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <nlohmann/json.hpp>

#include "core/schema/columns.h"
#include "core/schema/value_text.h"

namespace parka {
namespace {

using nlohmann::json;

constexpr const char* kFieldIdKey = "PARQUET:field_id";

// Iceberg's times are in microseconds.
TypePtr PrimitiveTypeFor(const TypePtr& type) {
  if (type->id() == arrow::Type::TIME32) return arrow::time64(arrow::TimeUnit::MICRO);
  if (type->id() != arrow::Type::TIMESTAMP) return type;
  return arrow::timestamp(arrow::TimeUnit::MICRO, As<arrow::TimestampType>(*type).timezone());
}

// "" if Iceberg has no such type.
std::string PrimitiveName(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return "boolean";
    case arrow::Type::INT32:
      return "int";
    case arrow::Type::INT64:
      return "long";
    case arrow::Type::FLOAT:
      return "float";
    case arrow::Type::DOUBLE:
      return "double";
    case arrow::Type::DECIMAL128:
      return absl::StrCat("decimal(", As<arrow::DecimalType>(type).precision(), ", ",
                          As<arrow::DecimalType>(type).scale(), ")");
    case arrow::Type::DATE32:
      return "date";
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
      return "time";
    case arrow::Type::TIMESTAMP:
      return As<arrow::TimestampType>(type).timezone().empty() ? "timestamp" : "timestamptz";
    case arrow::Type::STRING:
      return "string";
    case arrow::Type::BINARY:
      return "binary";
    case arrow::Type::FIXED_SIZE_BINARY:
      return absl::StrCat("fixed[", type.byte_width(), "]");
    default:
      return "";
  }
}

bool IsIcebergPromotion(const std::string& from, const arrow::DataType& to) {
  if (to.id() == arrow::Type::INT64) return from == "int";
  if (to.id() == arrow::Type::DOUBLE) return from == "float";
  if (to.id() != arrow::Type::DECIMAL128) return false;
  const auto& decimal = As<arrow::DecimalType>(to);
  for (int precision = std::max(decimal.scale(), 1); precision < decimal.precision(); ++precision) {
    if (from == PrimitiveName(*arrow::decimal128(precision, decimal.scale()))) return true;
  }
  return false;
}

std::string KindOf(const arrow::DataType& type) {
  if (type.id() == arrow::Type::STRUCT && type.num_fields() > 0) return "struct";
  if (type.id() == arrow::Type::LIST) return "list";
  return type.id() == arrow::Type::MAP ? "map" : PrimitiveName(type);
}

// The id and type that a nested type gives a child. Null if it has no such child.
json EarlierChild(const json& parent, int index, const std::string& name) {
  if (!parent.is_object()) return nullptr;
  if (parent.at("type") != "struct") {
    const char* in_map = index == 0 ? "key" : "value";
    const std::string role = parent.at("type") == "list" ? "element" : in_map;
    return {{"id", parent.at(role + "-id")}, {"type", parent.at(role)}};
  }
  const json* found = nullptr;
  for (const json& field : parent.at("fields")) {
    const auto& known = field.at("name").get_ref<const std::string&>();
    if (known == name) return field;
    if (absl::EqualsIgnoreCase(known, name)) found = &field;
  }
  return found == nullptr ? json() : *found;
}

struct IdAssigner {
  int& last_id;
  bool is_promoted = false;

  arrow::FieldVector Children(const arrow::DataType& type, const json& earlier,
                              const StoredName* names, const std::string& path) {
    names = NamesOfChildren(type, names);
    arrow::FieldVector fields = IcebergChildrenOf(type);
    for (int i = 0; i < std::ssize(fields); ++i) {
      const std::string name = fields[i]->name();
      const StoredName* then = names == nullptr ? nullptr : names->Child(name);
      fields[i] = Field(*fields[i], EarlierChild(earlier, i, then == nullptr ? name : then->name),
                        then, path.empty() ? name : absl::StrCat(path, ".", name));
    }
    return fields;
  }

  FieldPtr Field(const arrow::Field& field, json earlier, const StoredName* names,
                 const std::string& path) {
    const std::string kind = KindOf(*field.type());
    if (kind.empty()) {
      Fail(ErrorKind::kUnsupported, "Iceberg has no type for the column ", path, ", which is ",
           TypeName(*field.type()), ". Change the column, or set parka.iceberg.enable=false");
    }
    if (!earlier.is_null()) {
      const json& type = earlier.at("type");
      const std::string old_kind = type.is_object() ? type.at("type") : type;
      if (IsIcebergPromotion(old_kind, *field.type())) {
        is_promoted = true;
      } else if (old_kind != kind) {
        earlier = nullptr;
      }
    }
    const int id = earlier.is_null() ? ++last_id : earlier.at("id").get<int>();
    const arrow::FieldVector children =
        Children(*field.type(), earlier.is_null() ? earlier : earlier.at("type"), names, path);
    TypePtr type = PrimitiveTypeFor(field.type());
    if (kind == "struct") type = arrow::struct_(children);
    if (kind == "list") type = arrow::list(children[0]);
    if (kind == "map")
      type = std::make_shared<arrow::MapType>(children[0]->WithNullable(false), children[1]);
    // All are optional, as in Spark's reads of Hudi: an older file may lack any of them.
    return WithIcebergId(arrow::field(field.name(), type, /*nullable=*/true, field.metadata()), id);
  }
};

json TypeAsJson(const arrow::DataType& type) {
  if (type.num_fields() == 0) return PrimitiveName(type);
  json result = {{"type", KindOf(type)}};
  const arrow::FieldVector& children = IcebergChildrenOf(type);
  for (const FieldPtr& field : children) {
    if (type.id() == arrow::Type::STRUCT) {
      json& entry = result["fields"].emplace_back(json{{"id", IcebergIdOf(*field)},
                                                       {"name", field->name()},
                                                       {"required", false},
                                                       {"type", TypeAsJson(*field->type())}});
      if (const auto comment = field->metadata()->Get("comment"); comment.ok())
        entry["doc"] = *comment;
      continue;
    }
    const char* in_map = field == children[0] ? "key" : "value";
    const std::string role = type.id() == arrow::Type::LIST ? "element" : in_map;
    result[role] = TypeAsJson(*field->type());
    result[role + "-id"] = IcebergIdOf(*field);
    if (role != "key") result[role + "-required"] = false;
  }
  return result;
}

}  // namespace

int IcebergIdOf(const arrow::Field& field) {
  return std::stoi(Unwrap(field.metadata()->Get(kFieldIdKey)));
}

FieldPtr WithIcebergId(const FieldPtr& field, int id) {
  return field->WithMergedMetadata(arrow::key_value_metadata({kFieldIdKey}, {absl::StrCat(id)}));
}

const arrow::FieldVector& IcebergChildrenOf(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
}

const StoredName* NamesOfChildren(const arrow::DataType& type, const StoredName* names) {
  if (names == nullptr || type.id() != arrow::Type::MAP) return names;
  return names->Child(type.field(0)->name());
}

IcebergSchema IcebergSchema::Evolve(const arrow::Schema& stored, const json& earlier,
                                    const StoredName& names, int& last_id) {
  IdAssigner assigner{last_id};
  const arrow::FieldVector fields =
      assigner.Children(*arrow::struct_(stored.fields()), earlier, &names, "");
  return {arrow::schema(fields), assigner.is_promoted};
}

json IcebergSchema::ToJson() const { return TypeAsJson(*arrow::struct_(columns->fields())); }

std::vector<int> IcebergPartitionColumns(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.table().config;
  const arrow::Schema& stored = *snapshot.schema->stored;
  std::vector<int> columns;
  std::string other;
  for (size_t i = 0; i < config.partition_fields.size(); ++i) {
    const int column = FindField(stored.fields(), config.partition_fields[i]);
    const auto type = column < 0 ? arrow::Type::NA : stored.field(column)->type()->id();
    const bool is_plain = type == arrow::Type::STRING || type == arrow::Type::BOOL ||
                          type == arrow::Type::DATE32 || arrow::is_integer(type);
    if (is_plain && i < config.literal_partition_fields) {
      if (std::ranges::count(columns, column) == 0) columns.push_back(column);
    } else {
      other = config.partition_fields[i];
    }
  }
  if (other.empty()) return columns;
  if (!config.has_meta_columns) {
    Fail(ErrorKind::kUnsupported, "Iceberg can't express how ", snapshot.table().path,
         " is partitioned by ", other, ", since the table doesn't store ", kPartitionColumn,
         ". Copy it to a table with meta columns, or set parka.iceberg.enable=false");
  }
  columns.push_back(kPartitionIndex);
  return columns;
}

}  // namespace parka
