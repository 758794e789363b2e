#include "sql/types/value.h"

#include <bit>
#include <cmath>
#include <list>

#include "common/error.h"

namespace parka::sql {
namespace {

// An integer that orders as the double does.
int64_t OrderedBits(double number) {
  if (std::isnan(number)) return INT64_MAX;
  const auto bits = std::bit_cast<int64_t>(number + 0.0);
  return bits < 0 ? bits ^ INT64_MAX : bits;
}

void AppendOrdered(Int128 number, int bytes, std::string& out) {
  for (int i = bytes - 1; i >= 0; --i)
    out += static_cast<char>((number >> (8 * i)) ^ (i == bytes - 1 ? 0x80 : 0));
}

template <typename Number>
int Sign(Number left, Number right) {
  return int{left > right} - int{left < right};
}

const Type& TypeOfItem(const Type& type, size_t index) {
  static const Type integer(kLong);
  return type.is(kInterval) ? integer : type.item(index);
}

bool HasItems(const Type& type) { return type.is_nested() || type.is(kInterval); }

}  // namespace

void CheckByteCount(Int128 bytes) {
  if (bytes > kMaxValueBytes)
    Fail(ErrorKind::kUnsupported, "a value would be longer than ", kMaxValueBytes >> 20, " MiB");
}

void CheckItemCount(Int128 items) {
  if (items > kMaxValueItems)
    Fail(ErrorKind::kUnsupported, "an array would have more than ", kMaxValueItems, " elements");
}

// These are out of line so that the many small functions compile quickly.
Value::~Value() = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;

Value Value::BorrowedText(std::string_view text) {
  Value value;
  value.is_null_ = false;
  value.span_ = {text.data(), text.size()};
  return value;
}

Value Value::Text(std::string text) {
  CheckByteCount(text.size());
  auto owner = std::make_shared<const std::string>(std::move(text));
  Value value = BorrowedText(*owner);
  value.owner_ = std::move(owner);
  return value;
}

Value Value::Items(Values items) {
  CheckItemCount(items.size());
  auto owner = std::make_shared<const Values>(std::move(items));
  Value value;
  value.is_null_ = false;
  value.span_ = {owner->data(), owner->size()};
  value.owner_ = std::move(owner);
  return value;
}

Value Value::Part(std::string_view part) const {
  Value value = BorrowedText(part);
  value.owner_ = owner_;
  return value;
}

int Compare(const Value& left, const Value& right, const Type& type) {
  if (left.is_null() || right.is_null()) return int{right.is_null()} - int{left.is_null()};
  if (type.is_floating()) return Sign(OrderedBits(left.real()), OrderedBits(right.real()));
  if (type.is_bytes()) return left.text().compare(right.text());
  if (!HasItems(type)) return Sign(left.unscaled(), right.unscaled());
  for (int64_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (const int order = Compare(left[i], right[i], TypeOfItem(type, i)); order != 0) return order;
  }
  return Sign(left.size(), right.size());
}

Value Extreme(std::span<const Value> values, const Type& type, int sign) {
  Value best;
  for (const Value& value : values) {
    if (!value.is_null() && (best.is_null() || sign * Compare(value, best, type) > 0)) best = value;
  }
  return best;
}

void SortValues(Values& values, const std::function<bool(const Value&, const Value&)>& is_less) {
  std::list<Value> list(values.begin(), values.end());
  list.sort(is_less);
  values.assign(list.begin(), list.end());
}

void AppendSortKey(const Value& value, const Type& type, std::string& out) {
  out += value.is_null() ? '\1' : '\2';
  if (value.is_null()) return;
  if (type.is_floating()) {
    AppendOrdered(OrderedBits(value.real()), 8, out);
  } else if (type.is_bytes()) {
    for (const char byte : value.text()) {
      out += byte;
      if (byte == '\0') out += '\xFF';
    }
    out.append(2, '\0');
  } else if (HasItems(type)) {
    for (int64_t i = 0; i < value.size(); ++i) AppendSortKey(value[i], TypeOfItem(type, i), out);
    out += '\0';
  } else {
    AppendOrdered(value.unscaled(), type.is(kDecimal) ? 16 : 8, out);
  }
}

std::string SortKey(const Value& value, const Type& type) {
  std::string key;
  AppendSortKey(value, type, key);
  return key;
}

bool AreIdentical(const Value& left, const Value& right, const Type& type) {
  if (left.is_null() || right.is_null()) return left.is_null() == right.is_null();
  if (type.is_floating())
    return std::bit_cast<int64_t>(left.real()) == std::bit_cast<int64_t>(right.real());
  if (!type.is_nested()) return Compare(left, right, type) == 0;
  for (int64_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (!AreIdentical(left[i], right[i], type.item(i))) return false;
  }
  return left.size() == right.size();
}

int64_t Wrap(Int128 number, int bits) {
  const int unused = 64 - bits;
  return static_cast<int64_t>(static_cast<uint64_t>(number) << unused) >> unused;
}

}  // namespace parka::sql
