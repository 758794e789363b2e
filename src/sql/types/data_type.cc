#include "sql/types/data_type.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "common/error.h"

namespace parka::sql {
namespace {

constexpr int kMaxTypeDepth = 200;
constexpr int64_t kMaxTypeFields = 100'000;

std::string SpellType(const Type& type, bool is_sql) {
  constexpr std::array<std::string_view, 20> kNames = {
      "void",     "boolean",  "tinyint",  "smallint", "int",  "bigint",        "float",
      "double",   "decimal",  "string",   "binary",   "date", "timestamp_ntz", "timestamp",
      "interval", "interval", "interval", "array",    "map",  "struct"};
  std::string text(kNames.at(static_cast<size_t>(type.id())));
  if (type.is(kDecimal)) absl::StrAppend(&text, "(", type.precision(), ",", type.scale(), ")");
  if (type.is_ansi_interval()) {
    absl::StrAppend(&text, " ", NameOf(type.first_unit()));
    if (type.last_unit() != type.first_unit())
      absl::StrAppend(&text, " to ", NameOf(type.last_unit()));
  }
  if (is_sql) absl::AsciiStrToUpper(&text);
  if (!type.is_nested()) return text;
  text += '<';
  for (const Field& field : type.fields()) {
    if (&field != type.fields().data()) text += is_sql ? ", " : ",";
    if (type.is(kStruct)) absl::StrAppend(&text, field.name, is_sql ? ": " : ":");
    text += SpellType(field.type, is_sql);
  }
  return text + '>';
}

}  // namespace

struct Type::Children {
  std::vector<Field> fields;
  int depth = 1;
  int64_t count = 0;  // Of the fields at every level.
};

std::string_view NameOf(IntervalUnit unit) {
  constexpr std::array<std::string_view, 6> kNames = {"year", "month",  "day",
                                                      "hour", "minute", "second"};
  return kNames.at(static_cast<size_t>(unit));
}

Type::Type(TypeId id) : id_(id) {
  if (!is_ansi_interval()) return;
  first_ = static_cast<uint8_t>(id == kYearMonth ? IntervalUnit::kYear : IntervalUnit::kDay);
  second_ = static_cast<uint8_t>(id == kYearMonth ? IntervalUnit::kMonth : IntervalUnit::kSecond);
}

Type Type::Decimal(int precision, int scale) {
  Type type(kDecimal);
  type.first_ = static_cast<uint8_t>(std::min(precision, kMaxDecimalDigits));
  type.second_ = static_cast<uint8_t>(std::min(scale, kMaxDecimalDigits));
  return type;
}

Type Type::Interval(IntervalUnit first, IntervalUnit last) {
  Type type(first <= IntervalUnit::kMonth ? kYearMonth : kDayTime);
  type.first_ = static_cast<uint8_t>(first);
  type.second_ = static_cast<uint8_t>(last);
  return type;
}

Type Type::Nested(TypeId id, std::vector<Field> fields) {
  auto children = std::make_shared<Children>();
  for (const Field& field : fields) {
    const Children* inner = field.type.children_.get();
    children->depth = std::max(children->depth, inner == nullptr ? 1 : inner->depth + 1);
    children->count += inner == nullptr ? 1 : inner->count + 1;
  }
  if (children->depth > kMaxTypeDepth || children->count > kMaxTypeFields) {
    Fail(ErrorKind::kUnsupported, "a type has more than ", kMaxTypeDepth, " levels or ",
         kMaxTypeFields, " fields");
  }
  children->fields = std::move(fields);
  Type type(id);
  type.children_ = std::move(children);
  return type;
}

Type Type::Array(const Type& element) { return Nested(kArray, {{"", element}}); }
Type Type::Map(const Type& key, const Type& value) {
  return Nested(kMap, {{"", key}, {"", value}});
}
Type Type::Struct(std::vector<Field> fields) { return Nested(kStruct, std::move(fields)); }

const std::vector<Field>& Type::fields() const {
  static const std::vector<Field> none;
  return children_ ? children_->fields : none;
}

const Type& Type::element() const { return fields().at(0).type; }
const Type& Type::value() const { return fields().at(1).type; }
const Type& Type::item(size_t index) const {
  return children_->fields[id_ == kStruct ? index : id_ == kMap ? index % 2 : 0].type;
}

Type Type::WithChildren(const std::vector<Type>& children) const {
  std::vector<Field> changed = fields();
  for (size_t i = 0; i < changed.size(); ++i) changed[i].type = children.at(i);
  return Nested(id_, std::move(changed));
}

bool Type::Contains(TypeId id) const {
  return id_ == id ||
         std::ranges::any_of(fields(), [&](const Field& field) { return field.type.Contains(id); });
}

int Type::bits() const {
  if (is_integral()) return 8 << (static_cast<int>(id_) - static_cast<int>(kByte));
  return id_ == kDate || id_ == kYearMonth ? 32 : 64;
}

bool Type::operator==(const Type& other) const {
  return id_ == other.id_ && first_ == other.first_ && second_ == other.second_ &&
         (children_ == other.children_ ||
          std::ranges::equal(fields(), other.fields(), [](const Field& a, const Field& b) {
            return a.name == b.name && a.type == b.type;
          }));
}

bool Type::HasShapeOf(const Type& other) const {
  return id_ == other.id_ && first_ == other.first_ && second_ == other.second_ &&
         std::ranges::equal(fields(), other.fields(), [](const Field& a, const Field& b) {
           return a.type.HasShapeOf(b.type);
         });
}

std::string Type::ToString() const { return SpellType(*this, /*is_sql=*/false); }
std::string Type::ToSql() const { return SpellType(*this, /*is_sql=*/true); }

Type DecimalTypeFor(const Type& number) {
  switch (number.id()) {
    case kBoolean:
      return Type::Decimal(1, 0);
    case kByte:
      return Type::Decimal(3, 0);
    case kShort:
      return Type::Decimal(5, 0);
    case kInt:
      return Type::Decimal(10, 0);
    case kLong:
      return Type::Decimal(20, 0);
    case kFloat:
      return Type::Decimal(14, 7);
    case kDouble:
      return Type::Decimal(30, 15);
    case kDecimal:
      return number;
    default:
      return Type::Decimal(kMaxDecimalDigits, 18);
  }
}

}  // namespace parka::sql
