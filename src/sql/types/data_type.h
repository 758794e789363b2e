// The types of Spark SQL.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace parka::sql {

// The numbers are in the order in which Spark widens them.
enum class TypeId : uint8_t {
  kVoid,  // Of a bare NULL.
  kBoolean,
  kByte,
  kShort,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kString,
  kBinary,
  kDate,
  kTimestampNtz,
  kTimestamp,
  kYearMonth,
  kDayTime,
  kInterval,  // Months, days and microseconds together, as make_interval gives.
  kArray,
  kMap,
  kStruct,
};
using enum TypeId;

enum class IntervalUnit : uint8_t { kYear, kMonth, kDay, kHour, kMinute, kSecond };

// In lower case and the singular.
std::string_view NameOf(IntervalUnit unit);

inline constexpr int kMaxDecimalDigits = 38;

struct Field;

// Cheap to copy. Any value may be null: unlike Spark's, these types don't say which can't.
class Type {
 public:
  // An interval has all its units. Not for decimals and nested types.
  Type(TypeId id = kVoid);  // NOLINT(google-explicit-constructor)

  // Both numbers are cut to kMaxDecimalDigits.
  static Type Decimal(int precision, int scale);
  static Type Interval(IntervalUnit first, IntervalUnit last);
  // These throw kUnsupported for a type that is too deep or too large.
  static Type Array(const Type& element);
  static Type Map(const Type& key, const Type& value);
  static Type Struct(std::vector<Field> fields);

  TypeId id() const { return id_; }
  int precision() const { return first_; }
  int scale() const { return second_; }
  IntervalUnit first_unit() const { return static_cast<IntervalUnit>(first_); }
  IntervalUnit last_unit() const { return static_cast<IntervalUnit>(second_); }
  // An array has one, and a map two. Empty unless the type is nested.
  const std::vector<Field>& fields() const;
  const Type& element() const;
  const Type& key() const { return element(); }
  const Type& value() const;
  // The type of item `index` of a value: see Value::items.
  const Type& item(size_t index) const;
  // The same kind of nested type, with these inside.
  Type WithChildren(const std::vector<Type>& children) const;

  bool is(TypeId id) const { return id_ == id; }
  bool is_integral() const { return id_ >= kByte && id_ <= kLong; }
  bool is_floating() const { return id_ == kFloat || id_ == kDouble; }
  bool is_numeric() const { return id_ >= kByte && id_ <= kDecimal; }
  bool is_bytes() const { return id_ == kString || id_ == kBinary; }
  bool is_datetime() const { return id_ >= kDate && id_ <= kTimestamp; }
  bool is_timestamp() const { return id_ == kTimestamp || id_ == kTimestampNtz; }
  bool is_ansi_interval() const { return id_ == kYearMonth || id_ == kDayTime; }
  bool is_interval() const { return is_ansi_interval() || id_ == kInterval; }
  bool is_nested() const { return id_ >= kArray; }
  bool is_atomic() const { return id_ != kVoid && id_ < kInterval; }
  // Whether it is this kind of type, or has one inside.
  bool Contains(TypeId id) const;
  bool is_orderable() const { return !Contains(kMap) && !Contains(kInterval); }
  // Of an integral type, or of the integer that holds a date or an interval.
  int bits() const;

  bool operator==(const Type& other) const;
  // Equal but for the names of fields.
  bool HasShapeOf(const Type& other) const;

  // As DESCRIBE has it: "decimal(9,2)", "struct<a:int>".
  std::string ToString() const;
  // As messages and the names of columns have it: "DECIMAL(9,2)", "STRUCT<a: INT>".
  std::string ToSql() const;

 private:
  struct Children;
  static Type Nested(TypeId id, std::vector<Field> fields);

  TypeId id_;
  uint8_t first_ = 0;
  uint8_t second_ = 0;
  std::shared_ptr<const Children> children_;
};

struct Field {
  std::string name;
  Type type;
};

// The decimal that Spark takes a number of this type for.
Type DecimalTypeFor(const Type& number);

}  // namespace parka::sql
