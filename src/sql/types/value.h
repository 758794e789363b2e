// One value of Spark SQL, as functions take and give it. Its type is known apart from it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/types/data_type.h"

namespace parka::sql {

__extension__ using Int128 = __int128;

// Limits on what one call of a function may build.
inline constexpr int64_t kMaxValueBytes = int64_t{256} << 20;
inline constexpr int64_t kMaxValueItems = 16 << 20;
// These throw kUnsupported past the limit.
void CheckByteCount(Int128 bytes);
void CheckItemCount(Int128 items);

class Value;
using Values = std::vector<Value>;

// Copies share their bytes and items, which never change.
//
//   integer()   booleans, integers, dates (days), timestamps (microseconds), and intervals of
//               months or of microseconds
//   real()      doubles, and floats
//   unscaled()  decimals, without their point
//   text()      strings and binaries
//   items()     an array's elements; a struct's fields; a map's keys and values in turn; the
//               months, days and microseconds of a kInterval
class Value {
 public:
  Value() = default;  // Null.
  Value(const Value& other) = default;
  Value(Value&& other) noexcept = default;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  static Value Integer(int64_t number) { return Unscaled(number); }
  static Value Boolean(bool is_true) { return Integer(is_true ? 1 : 0); }
  static Value Unscaled(Int128 number) {
    Value value;
    value.is_null_ = false;
    value.number_ = number;
    return value;
  }
  static Value Real(double number) {
    Value value;
    value.is_null_ = false;
    value.real_ = number;
    return value;
  }
  static Value Text(std::string text);
  // The bytes must outlive the value and its copies.
  static Value BorrowedText(std::string_view text);
  static Value Items(Values items);
  // Null for nullopt.
  static Value Integer(std::optional<int64_t> number) {
    return number ? Integer(*number) : Value();
  }

  bool is_null() const { return is_null_; }
  bool is_true() const { return !is_null_ && number_ != 0; }
  int64_t integer() const { return static_cast<int64_t>(number_); }
  Int128 unscaled() const { return number_; }
  double real() const { return real_; }
  std::string_view text() const { return {static_cast<const char*>(span_.data), span_.size}; }
  std::span<const Value> items() const {
    return {static_cast<const Value*>(span_.data), span_.size};
  }
  const Value& operator[](size_t index) const { return items()[index]; }
  // Of its text or its items.
  int64_t size() const { return static_cast<int64_t>(span_.size); }
  Values CopyItems() const { return {items().begin(), items().end()}; }
  // `part` lies within text(), and isn't copied.
  Value Part(std::string_view part) const;

 private:
  struct Span {
    const void* data;
    size_t size;
  };

  union {
    Int128 number_ = 0;
    double real_;
    Span span_;
  };
  std::shared_ptr<const void> owner_;
  bool is_null_ = true;
};

// Negative, zero or positive, in Spark's order: null is least, NaN is greatest and equals itself,
// and -0.0 equals 0.0.
int Compare(const Value& left, const Value& right, const Type& type);

// The greatest of those that aren't null, or with a `sign` of -1 the least.
Value Extreme(std::span<const Value> values, const Type& type, int sign);

// Keeps equal values in order. It is safe even if `is_less` contradicts itself.
void SortValues(Values& values, const std::function<bool(const Value&, const Value&)>& is_less);

// Bytes that compare as Compare does.
void AppendSortKey(const Value& value, const Type& type, std::string& out);
std::string SortKey(const Value& value, const Type& type);

// Whether nothing can tell the two apart.
bool AreIdentical(const Value& left, const Value& right, const Type& type);

// As Java narrows a number to that many bits.
int64_t Wrap(Int128 number, int bits);
inline bool Fits(Int128 number, int bits) { return Wrap(number, bits) == number; }

// Rounds a double to a float, if the type is that.
inline Value RealOfType(double number, const Type& type) {
  return Value::Real(type.is(kFloat) ? static_cast<float>(number) : number);
}

}  // namespace parka::sql
