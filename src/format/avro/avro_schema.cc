#include "format/avro/avro_schema.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/ascii.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/text.h"

namespace parka {
namespace {

using Json = nlohmann::ordered_json;

struct Primitive {
  std::string_view name;
  std::string_view logical_name;
  AvroKind kind;
  TypePtr arrow_type;
};

// Logical types come before the plain type that they annotate.
const std::vector<Primitive>& Primitives() {
  using enum AvroKind;
  using arrow::TimeUnit;
  static const std::vector<Primitive> primitives = {
      {"null", "", kNull, arrow::null()},
      {"boolean", "", kBoolean, arrow::boolean()},
      {"int", "date", kInt, arrow::date32()},
      {"int", "time-millis", kInt, arrow::time32(TimeUnit::MILLI)},
      {"int", "", kInt, arrow::int32()},
      {"long", "time-micros", kLong, arrow::time64(TimeUnit::MICRO)},
      {"long", "timestamp-millis", kLong, arrow::timestamp(TimeUnit::MILLI, "UTC")},
      {"long", "timestamp-micros", kLong, arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {"long", "local-timestamp-millis", kLong, arrow::timestamp(TimeUnit::MILLI)},
      {"long", "local-timestamp-micros", kLong, arrow::timestamp(TimeUnit::MICRO)},
      {"long", "", kLong, arrow::int64()},
      {"float", "", kFloat, arrow::float32()},
      {"double", "", kDouble, arrow::float64()},
      {"bytes", "", kBytes, arrow::binary()},
      {"string", "", kString, arrow::utf8()},
  };
  return primitives;
}

FieldPtr FieldOf(const std::string& name, const AvroType& type) {
  return arrow::field(name, type.arrow_type, type.nullable());
}

std::string AttributeOf(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

class SchemaParser {
 public:
  AvroTypePtr Parse(const Json& json, const std::string& space, int depth) {
    Count(1, depth);
    if (json.is_array()) return ParseUnion(json, space, depth);
    if (json.is_object() && !json.at("type").is_string()) {
      return Parse(json.at("type"), space, depth + 1);
    }
    const std::string name = (json.is_object() ? json.at("type") : json).get<std::string>();
    auto type = std::make_shared<AvroType>();
    if (name == "record" || name == "enum" || name == "fixed") {
      return ParseNamed(json, name, space, depth);
    }
    if (name == "array" || name == "map") {
      type->kind = name == "array" ? AvroKind::kArray : AvroKind::kMap;
      type->children = {Parse(json.at(name == "array" ? "items" : "values"), space, depth + 1)};
      type->arrow_type = name == "array" ? arrow::list(FieldOf("element", *type->children[0]))
                                         : std::make_shared<arrow::MapType>(
                                               arrow::utf8(), FieldOf("value", *type->children[0]));
      return type;
    }
    for (const Primitive& primitive : Primitives()) {
      const std::string_view logical = primitive.logical_name;
      if (primitive.name == name &&
          (logical.empty() || logical == AttributeOf(json, "logicalType"))) {
        type->kind = primitive.kind;
        type->arrow_type = primitive.arrow_type;
        NoteLogicalType(json, *type);
        if (type->kind == AvroKind::kBytes) ApplyDecimal(json, *type);
        return type;
      }
    }
    return Reference(name, space, depth);
  }

 private:
  struct Named {
    AvroTypePtr type;  // Null while it is being defined.
    int64_t size = 0;
    int height = 0;
  };

  void Count(int64_t types, int depth) {
    size_ += types;
    deepest_ = std::max(deepest_, depth);
    // Each level of nesting may come wrapped in a union with null.
    if (depth > 2 * kMaxNesting + 2 || size_ > kMaxSchemaTypes) {
      Fail(ErrorKind::kUnsupported, "the schema nests deeper than ", kMaxNesting,
           " levels or has more than ", kMaxSchemaTypes, " types");
    }
  }

  static void NoteLogicalType(const Json& json, AvroType& type) {
    if (std::string name = AttributeOf(json, "logicalType"); !name.empty())
      type.names.push_back(std::move(name));
  }

  static void ApplyDecimal(const Json& json, AvroType& type) {
    if (AttributeOf(json, "logicalType") != "decimal") return;
    const int precision = json.at("precision").get<int>();
    const int scale = json.value("scale", 0);
    if (precision < 1 || precision > 38 || scale < 0 || scale > precision) {
      Fail(ErrorKind::kUnsupported, "the type DECIMAL(", precision, ",", scale,
           ") isn't supported");
    }
    type.arrow_type = arrow::decimal128(precision, scale);
  }

  AvroTypePtr Reference(const std::string& name, const std::string& space, int depth) {
    auto found = named_.find(absl::StrCat(space, ".", name));
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) Fail(ErrorKind::kCorrupt, "unknown Avro type ", Quoted(name));
    if (!found->second.type) {
      Fail(ErrorKind::kUnsupported, "the type ", Quoted(name), " contains itself");
    }
    Count(found->second.size, depth + found->second.height);
    return found->second.type;
  }

  AvroTypePtr ParseUnion(const Json& json, const std::string& space, int depth) {
    auto type = std::make_shared<AvroType>();
    type->kind = AvroKind::kUnion;
    arrow::FieldVector members;
    for (const Json& branch_json : json) {
      const AvroTypePtr branch = Parse(branch_json, space, depth + 1);
      if (branch->kind == AvroKind::kUnion || (branch->nullable() && type->nullable())) {
        Fail(ErrorKind::kCorrupt, "an Avro union holds a union, or null twice");
      }
      if (branch->kind == AvroKind::kNull) {
        type->null_branch = static_cast<int>(type->children.size());
      } else {
        members.push_back(arrow::field(absl::StrCat("member", members.size()), branch->arrow_type));
      }
      type->children.push_back(branch);
    }
    if (members.size() > 1) {
      type->arrow_type = arrow::struct_(members);
    } else {
      type->arrow_type = members.empty() ? arrow::null() : members[0]->type();
    }
    return type;
  }

  AvroTypePtr ParseNamed(const Json& json, const std::string& kind, std::string space, int depth) {
    std::string name = json.at("name").get<std::string>();
    if (const size_t dot = name.rfind('.'); dot != std::string::npos) {
      space = name.substr(0, dot);
    } else {
      if (json.contains("namespace")) space = AttributeOf(json, "namespace");
      if (!space.empty()) name = absl::StrCat(space, ".", name);
    }
    named_[name] = {};
    const int64_t size_before = size_;
    const int deepest_before = std::exchange(deepest_, depth);
    auto type = std::make_shared<AvroType>();
    if (kind == "enum") {
      type->kind = AvroKind::kEnum;
      type->names = json.at("symbols").get<std::vector<std::string>>();
      type->arrow_type = arrow::utf8();
    } else if (kind == "fixed") {
      constexpr int32_t kLargestFixed = 1 << 16;
      type->kind = AvroKind::kFixed;
      type->fixed_size = json.at("size").get<int32_t>();
      if (type->fixed_size < 1 || type->fixed_size > kLargestFixed) {
        Fail(ErrorKind::kUnsupported, "a fixed type of ", type->fixed_size, " bytes");
      }
      type->arrow_type = arrow::fixed_size_binary(type->fixed_size);
      NoteLogicalType(json, *type);
      ApplyDecimal(json, *type);
    } else {
      type->kind = AvroKind::kRecord;
      arrow::FieldVector fields;
      for (const Json& field : json.at("fields")) {
        type->names.push_back(field.at("name").get<std::string>());
        type->docs.push_back(AttributeOf(field, "doc"));
        type->defaults.push_back(field.value("default", Json()).dump());
        type->children.push_back(Parse(field.at("type"), space, depth + 1));
        fields.push_back(FieldOf(type->names.back(), *type->children.back()));
      }
      type->arrow_type = arrow::struct_(fields);
    }
    named_[name] = {type, size_ - size_before, deepest_ - depth};
    deepest_ = std::max(deepest_, deepest_before);
    return type;
  }

  std::map<std::string, Named> named_;
  int64_t size_ = 0;
  int deepest_ = 0;
};

Json RecordJson(const arrow::FieldVector& fields, const std::string& name,
                const std::string& space);

// `name` and `space` are for a record or fixed type within, as Spark names them.
Json TypeJson(const arrow::Field& field, const std::string& name, const std::string& space) {
  const arrow::DataType& type = *field.type();
  const auto fixed = [&](int32_t size) {
    return Json{
        {"type", "fixed"}, {"name", "fixed"}, {"namespace", space + "." + name}, {"size", size}};
  };
  Json json;
  if (type.id() == arrow::Type::STRUCT) {
    json = RecordJson(type.fields(), name, space);
  } else if (type.id() == arrow::Type::LIST) {
    json = {{"type", "array"}, {"items", TypeJson(*type.field(0), name, space)}};
  } else if (type.id() == arrow::Type::MAP) {
    const FieldPtr values = As<arrow::MapType>(type).item_field();
    json = {{"type", "map"}, {"values", TypeJson(*values, name, space)}};
  } else if (type.id() == arrow::Type::DECIMAL128) {
    const auto& decimal = As<arrow::DecimalType>(type);
    json = fixed(arrow::DecimalType::DecimalSize(decimal.precision()));
    json.update({{"logicalType", "decimal"},
                 {"precision", decimal.precision()},
                 {"scale", decimal.scale()}});
  } else {
    const auto found = std::ranges::find_if(Primitives(), [&](const Primitive& primitive) {
      return primitive.arrow_type->Equals(type);
    });
    if (found == Primitives().end()) {
      Fail(ErrorKind::kUnsupported, "Hudi has no type for ", type.ToString());
    }
    json = found->name;
    if (!found->logical_name.empty()) json = {{"type", json}, {"logicalType", found->logical_name}};
  }
  return field.nullable() ? Json::array({"null", json}) : json;
}

Json FieldJson(const arrow::Field& field, const std::string& space) {
  Json entry = {{"name", field.name()}, {"type", TypeJson(field, field.name(), space)}};
  if (field.HasMetadata() && field.metadata()->Contains("comment"))
    entry["doc"] = Unwrap(field.metadata()->Get("comment"));
  if (field.nullable()) entry["default"] = nullptr;
  return entry;
}

Json RecordJson(const arrow::FieldVector& fields, const std::string& name,
                const std::string& space) {
  Json json = {{"type", "record"}, {"name", name}, {"namespace", space}, {"fields", Json::array()}};
  for (const FieldPtr& field : fields)
    json["fields"].push_back(FieldJson(*field, space + "." + name));
  return json;
}

bool IsNameLetter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

// Negative for a byte that isn't UTF-8.
int32_t TakeCodePoint(std::string_view& text) {
  int32_t code_point = -1;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     std::ssize(text), &code_point);
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? code_point : -1;
}

}  // namespace

AvroTypePtr ParseAvroSchema(std::string_view json) {
  try {
    // Copying a JSON value recurses, so the depth is bounded while parsing.
    const auto bound_depth = [](int depth, Json::parse_event_t, Json&) {
      if (depth > 5 * kMaxNesting + 8) {
        Fail(ErrorKind::kUnsupported, "the schema nests deeper than ", kMaxNesting, " levels");
      }
      return true;
    };
    return SchemaParser().Parse(Json::parse(json, bound_depth), "", 0);
  } catch (const Json::exception& error) {
    Fail(ErrorKind::kCorrupt, "its Avro schema is malformed (", error.what(), ")");
  }
}

SchemaPtr ToArrowSchema(const AvroType& record) {
  if (record.kind != AvroKind::kRecord) Fail(ErrorKind::kCorrupt, "its schema is not a record");
  return arrow::schema(record.arrow_type->fields());
}

std::string ToAvroJson(const arrow::Schema& schema, std::string_view table_name) {
  std::string name(table_name);
  std::ranges::replace_if(name, std::not_fn(IsNameLetter), '_');
  if (!IsAvroName(name)) name.insert(0, "_");
  return RecordJson(schema.fields(), name + "_record", "hoodie." + name).dump(-1, ' ', true);
}

std::string ToAvroFieldJson(const FieldPtr& field, const std::string& space) {
  return FieldJson(*field, space).dump(-1, ' ', true);
}

bool IsAvroName(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) && std::ranges::all_of(name, IsNameLetter);
}

bool IsStorableName(std::string_view name) {
  for (std::string_view rest = name; !rest.empty();) {
    const bool is_first = rest.size() == name.size();
    const int32_t code_point = TakeCodePoint(rest);
    // Java tests each half of a surrogate pair by itself.
    if (code_point < 0 || code_point > 0xFFFF) return false;
    const std::string_view category = utf8proc_category_string(code_point);
    if (code_point != '_' && !category.starts_with('L') && (is_first || category != "Nd"))
      return false;
  }
  return !name.empty();
}

std::string LowerCaseName(std::string_view name) {
  std::string lower;
  while (!name.empty()) {
    std::array<uint8_t, 4> bytes{};
    const auto size = utf8proc_encode_char(utf8proc_tolower(TakeCodePoint(name)), bytes.data());
    lower.append(bytes.begin(), bytes.begin() + size);
  }
  return lower;
}

}  // namespace parka
