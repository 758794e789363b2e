#include "catalog/sync/hive_schema.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "common/error.h"
#include "common/text.h"
#include "core/schema/value_text.h"
#include "format/avro/avro_schema.h"

namespace parka {
namespace {

// Of a type that has no children.
std::string SimpleHiveTypeOf(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::NA:
      return "void";
    case arrow::Type::BOOL:
      return "boolean";
    case arrow::Type::INT32:
    case arrow::Type::TIME32:
      return "int";
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
      return "bigint";
    case arrow::Type::FLOAT:
      return "float";
    case arrow::Type::DOUBLE:
      return "double";
    case arrow::Type::STRING:
      return "string";
    case arrow::Type::BINARY:
    case arrow::Type::FIXED_SIZE_BINARY:
      return "binary";
    case arrow::Type::DATE32:
      return "date";
    case arrow::Type::TIMESTAMP:
      return "timestamp";
    case arrow::Type::DECIMAL128:
    case arrow::Type::DECIMAL256: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return absl::StrCat("decimal(", decimal.precision(), ",", decimal.scale(), ")");
    }
    default:
      Fail(ErrorKind::kUnsupported, "Hive has no type for ", TypeName(type));
  }
}

const arrow::Field& ValuesOf(const arrow::DataType& map) {
  return *static_cast<const arrow::MapType&>(map).item_field();
}

const char* JsonFlag(bool flag) { return flag ? "true" : "false"; }

// Spaced as Java has it, so that neither sync finds the other's text changed.
std::string SparkTypeOf(const arrow::DataType& type) {
  if (type.id() == arrow::Type::STRUCT) return SparkSchemaOf(type.fields());
  if (type.id() == arrow::Type::LIST) {
    return absl::StrCat(R"({"type":"array", "elementType":)", SparkTypeOf(*type.field(0)->type()),
                        R"(,"containsNull":)", JsonFlag(type.field(0)->nullable()), "}");
  }
  if (type.id() == arrow::Type::MAP) {
    return absl::StrCat(R"({"type":"map", "keyType":"string","valueType":)",
                        SparkTypeOf(*ValuesOf(type).type()), R"(,"valueContainsNull":)",
                        JsonFlag(ValuesOf(type).nullable()), "}");
  }
  std::string name = SimpleHiveTypeOf(type);
  if (name == "int") name = "integer";
  if (name == "bigint") name = "long";
  if (name == "timestamp" && static_cast<const arrow::TimestampType&>(type).timezone().empty())
    name = "timestamp_ntz";
  return absl::StrCat("\"", name, "\"");
}

}  // namespace

std::string HiveTypeOf(const arrow::DataType& type, bool has_timestamps) {
  if (type.id() == arrow::Type::TIMESTAMP && !has_timestamps) return "bigint";
  if (type.id() == arrow::Type::LIST)
    return absl::StrCat("array<", HiveTypeOf(*type.field(0)->type(), has_timestamps), ">");
  if (type.id() == arrow::Type::MAP)
    return absl::StrCat("map<string,", HiveTypeOf(*ValuesOf(type).type(), has_timestamps), ">");
  if (type.id() != arrow::Type::STRUCT) return SimpleHiveTypeOf(type);
  std::vector<std::string> members;
  for (const FieldPtr& field : type.fields()) {
    members.push_back(absl::StrCat(
        absl::StrReplaceAll(LowerCaseName(field->name()), {{"$", "_dollar_"}, {"-", "_"}}), ":",
        HiveTypeOf(*field->type(), has_timestamps)));
  }
  return absl::StrCat("struct<", JoinList(members), ">");
}

std::string SparkSchemaOf(const arrow::FieldVector& fields) {
  std::vector<std::string> items;
  for (const FieldPtr& field : fields) {
    std::string item = R"({"name":)";
    AppendJsonString(field->name(), item);
    absl::StrAppend(&item, R"(,"type":)", SparkTypeOf(*field->type()), R"(,"nullable":)",
                    JsonFlag(field->nullable()), R"(,"metadata":{)");
    if (field->HasMetadata() && field->metadata()->Contains("comment"))
      AppendJsonString(Unwrap(field->metadata()->Get("comment")), item += R"("comment":)");
    items.push_back(item + "}}");
  }
  return absl::StrCat(R"({"type":"struct","fields":[)", JoinList(items), "]}");
}

}  // namespace parka
