// Between JSON text and typed values: from_json, to_json and schema_of_json.
#include <cmath>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "common/text.h"
#include "sql/functions/registry.h"
#include "sql/functions/text_options.h"
#include "sql/types/java_numbers.h"
#include "sql/types/json.h"

namespace parka::sql {
namespace {

using JsonKind = Json::Kind;

constexpr std::string_view kJsonSyntaxOptions =
    "allowsinglequotes allowunquotedcontrolchars allownonnumericnumbers allownumericleadingzeros";

JsonSyntax SyntaxOf(const TextOptions& options) {
  return {options.Flag("allowsinglequotes", true), options.Flag("allowunquotedcontrolchars", false),
          options.Flag("allownonnumericnumbers", true),
          options.Flag("allownumericleadingzeros", false)};
}

// A field that doesn't fit its type is null, and the rest of its struct is kept. An element that
// doesn't fit spoils its whole array or map.
class JsonConverter {
 public:
  explicit JsonConverter(const TextOptions& options) : options_(options) {}

  bool has_failed() const { return has_failed_; }

  std::optional<Value> Convert(const Json& json, const Type& type) {
    std::optional<Value> value = json.kind == JsonKind::kNull ? Value()
                                 : type.is_nested()           ? Nested(json, type)
                                                              : Plain(json, type);
    has_failed_ = has_failed_ || !value;
    return value;
  }

 private:
  std::optional<Value> Nested(const Json& json, const Type& type) {
    if (json.kind != (type.is(kArray) ? JsonKind::kArray : JsonKind::kObject)) return std::nullopt;
    Values items(type.is(kStruct) ? type.fields().size() : 0);
    for (const Json& item : json.items) {
      if (type.is(kStruct)) {
        const auto field = std::ranges::find(type.fields(), item.name, &Field::name);
        const std::optional<Value> value =
            field == type.fields().end() ? std::nullopt : Convert(item, field->type);
        if (value) items[field - type.fields().begin()] = *value;
        continue;
      }
      if (type.is(kMap)) items.push_back(Value::Text(item.name));
      const std::optional<Value> value = Convert(item, type.fields().back().type);
      if (!value) return std::nullopt;
      items.push_back(*value);
    }
    return Value::Items(std::move(items));
  }

  std::optional<Value> Plain(const Json& json, const Type& type) const {
    if (type.is(kString)) return Value::Text(json.ToText());
    const bool is_number = json.kind == JsonKind::kInteger || json.kind == JsonKind::kFraction;
    const auto cast = [&](std::string_view text, const Type& to) {
      return Cast(Value::BorrowedText(text), kString, to, CastMode::kTry, {});
    };
    Value value;
    if (json.kind == JsonKind::kString) {
      value = OfString(json.text, type);
    } else if (type.is(kBoolean)    ? json.kind == JsonKind::kBoolean
               : type.is_integral() ? json.kind == JsonKind::kInteger
                                    : type.is_numeric() && is_number) {
      value = cast(json.text, type.is(kByte) ? kShort : type);
      // Jackson takes a byte with or without a sign.
      if (type.is(kByte) && !value.is_null())
        value = value.integer() < -128 || value.integer() > 255
                    ? Value()
                    : Value::Integer(Wrap(value.integer(), 8));
    } else if (type.is(kTimestamp) && json.kind == JsonKind::kInteger) {
      value = cast(json.text, kLong);
      if (!value.is_null()) value = Value::Integer(Wrap(value.unscaled() * kMicrosPerSecond, 64));
    }
    return value.is_null() ? std::nullopt : std::optional(value);
  }

  Value OfString(std::string text, const Type& type) const {
    if (type.is_datetime()) {
      Value time = options_.ParseTime(text, type);
      // Spark 1.5 wrote a date as its number of days.
      int32_t days = 0;
      const bool is_count =
          type.is(kDate) && JavaTrim(text) == text && absl::SimpleAtoi(text, &days);
      return time.is_null() && is_count ? Value::Integer(days) : time;
    }
    if (type.is(kDecimal) && JavaTrim(text) != text) return {};
    if (std::string bytes; type.is(kBinary))
      return text.size() % 4 == 0 && absl::Base64Unescape(text, &bytes) ? Value::Text(bytes)
                                                                        : Value();
    if (type.is(kDecimal)) std::erase(text, ',');
    const bool is_special =
        absl::StrContains(" NaN +INF -INF Infinity +Infinity -Infinity ", " " + text + " ");
    const bool converts =
        type.is_interval() || type.is(kDecimal) || (type.is_floating() && is_special);
    return converts ? Cast(Value::BorrowedText(text), kString, type, CastMode::kTry, {}) : Value();
  }

  const TextOptions& options_;
  bool has_failed_ = false;
};

bool HasOnlyTextKeys(const Type& type) {
  return (!type.is(kMap) || type.key().is(kString)) &&
         std::ranges::all_of(type.fields(), HasOnlyTextKeys, &Field::type);
}

ExprPtr BindFromJson(CallSite& call) {
  const Type type = SchemaArgument(call, 1);
  if (!type.is_nested() || !HasOnlyTextKeys(type))
    call.Fail("needs a struct, an array or a map with string keys, not ", type.ToString());
  if (std::ranges::count(type.fields(), "_corrupt_record", &Field::name) > 0)
    call.Fail("doesn't support the column _corrupt_record");
  const TextOptions options(call, 2, kJsonSyntaxOptions);
  return call.Returns(type, [options, syntax = SyntaxOf(options)](const Arguments& a) {
    const Type& wanted = a.result_type();
    if (a.text(0).find_first_not_of(" \t\r\n") == std::string_view::npos) return Value();
    std::optional<Json> json = Json::Parse(a.text(0), syntax);
    if (json && json->kind == JsonKind::kObject && wanted.is(kArray) &&
        wanted.element().is(kStruct))
      json = Json{.kind = JsonKind::kArray, .items = {*json}};
    JsonConverter converter(options);
    const Value value = json ? converter.Convert(*json, wanted).value_or(Value()) : Value();
    if (options.fails_fast() && (value.is_null() || converter.has_failed()))
      FailOnValue(Quoted(a.text(0)), " is not JSON of the type ", wanted.ToString());
    return value.is_null() && wanted.is(kStruct) ? Value::Items(Values(wanted.fields().size()))
                                                 : value;
  });
}

// Spark writes what it holds a key as, so a date is its number.
std::string KeyText(const Value& key, const Type& type) {
  if (type.is(kStruct)) {
    std::vector<std::string> fields;
    for (int64_t i = 0; i < key.size(); ++i)
      fields.push_back(key[i].is_null() ? "null" : KeyText(key[i], type.item(i)));
    return "[" + JoinList(fields) + "]";
  }
  if (!type.is_atomic() || type.is(kBinary))
    Fail(ErrorKind::kUnsupported, "to_json can't write a key of the type ", type.ToString());
  return ToText(key, type.is_datetime() || type.is_interval() ? kLong : type, {});
}

void AppendJsonValue(const Value& value, const Type& type, const TextOptions& options,
                     std::string& out) {
  if (value.is_null() || type.is(kBoolean) ||
      (type.is_numeric() && (!type.is_floating() || std::isfinite(value.real())))) {
    out += ToText(value, type, {});
    return;
  }
  if (type.is_datetime()) return AppendJsonQuoted(options.FormatTime(value, type), out);
  if (!type.is_nested())
    return AppendJsonQuoted(
        type.is(kBinary) ? absl::Base64Escape(value.text()) : ToText(value, type, {}), out);
  out += type.is(kArray) ? '[' : '{';
  const size_t start = out.size();
  for (int64_t i = 0; i < value.size(); ++i) {
    if (type.is(kStruct) && value[i].is_null() && options.Flag("ignorenullfields", true)) continue;
    if (out.size() > start) out += ',';
    if (!type.is(kArray)) {
      AppendJsonQuoted(type.is(kStruct) ? type.fields()[i].name : KeyText(value[i], type.key()),
                       out);
      out += ':';
      i += int{type.is(kMap)};
    }
    AppendJsonValue(value[i], type.item(i), options, out);
  }
  out += type.is(kArray) ? ']' : '}';
}

Type MergedJsonType(const Type& left, const Type& right) {
  if (left.is(kArray) && right.is(kArray))
    return Type::Array(MergedJsonType(left.element(), right.element()));
  if (!left.is(kStruct) || !right.is(kStruct))
    return CommonType(left, right, Widening::kNumbers, false).value_or(kString);
  std::map<std::string, Type> by_name;
  for (const Type* side : {&left, &right}) {
    for (const Field& field : side->fields())
      by_name[field.name] = MergedJsonType(by_name[field.name], field.type);
  }
  std::vector<Field> fields;
  for (const auto& [name, type] : by_name) fields.push_back({name, type});
  return Type::Struct(std::move(fields));
}

Type InferJsonType(const Json& json) {
  if (json.kind == JsonKind::kInteger) {
    const Digits digits = Digits::Parse(json.text).value_or(Digits());
    const std::optional<Int128> number = digits.In(Type::Decimal(kMaxDecimalDigits, 0));
    return !number             ? kDouble
           : Fits(*number, 64) ? kLong
                               : Type::Decimal(static_cast<int>(digits.digits.size()), 0);
  }
  if (json.kind == JsonKind::kString) return json.text.empty() ? kVoid : kString;
  if (json.kind < JsonKind::kString)
    return json.kind == JsonKind::kNull      ? kVoid
           : json.kind == JsonKind::kBoolean ? kBoolean
                                             : kDouble;
  Type element;
  std::vector<Field> fields;
  for (const Json& item : json.items) {
    if (json.kind == JsonKind::kArray) element = MergedJsonType(element, InferJsonType(item));
    if (json.kind == JsonKind::kObject) fields.push_back({item.name, InferJsonType(item)});
  }
  std::ranges::stable_sort(fields, {}, &Field::name);
  return json.kind == JsonKind::kArray ? Type::Array(element) : Type::Struct(std::move(fields));
}

// Nullopt if nothing is left.
std::optional<Type> WithoutEmptyStructs(const Type& type) {
  std::vector<Field> fields;
  for (const Field& field : type.fields()) {
    if (const std::optional<Type> kept = WithoutEmptyStructs(field.type))
      fields.push_back({field.name, *kept});
  }
  if (!type.is_nested() || fields.empty())
    return type.is_nested() ? std::nullopt : std::optional(type);
  return type.is(kArray) ? Type::Array(fields[0].type) : Type::Struct(std::move(fields));
}

ExprPtr BindSchemaOfJson(CallSite& call) {
  const Value text = call.NotNullConstant(0);
  const std::optional<Json> json =
      Json::Parse(text.text(), SyntaxOf(TextOptions(call, 1, kJsonSyntaxOptions)));
  if (!json && !JavaTrim(text.text()).empty()) call.Fail("needs JSON, not ", Quoted(text.text()));
  const Type type = InferJsonType(json.value_or(Json()));
  return MakeText(SchemaText(WithoutEmptyStructs(type).value_or(
      type.is(kArray) ? Type::Array(Type::Struct({})) : Type::Struct({}))));
}

}  // namespace

void AddJsonFunctions(Registry& registry) {
  registry.Add("from_json", "!string, !string, !map?", BindFromJson);
  registry.Add("schema_of_json", "!string, !map?", BindSchemaOfJson);
  registry.Add("to_json", "any, !map?", [](CallSite& call) {
    if (!call.type(0).is_nested() && !call.type(0).is(kVoid)) call.FailOnTypes();
    return call.Returns(kString,
                        [options = TextOptions(call, 1, "ignorenullfields")](const Arguments& a) {
                          std::string text;
                          AppendJsonValue(a[0], a.type(0), options, text);
                          return Value::Text(std::move(text));
                        });
  });
}

}  // namespace parka::sql
