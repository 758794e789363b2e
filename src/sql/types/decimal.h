// Exact decimal numbers: arithmetic on those of up to 38 digits, and the digits of any number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/types/value.h"

namespace parka::sql {

// For 0 to 38.
Int128 PowerOfTen(int exponent);
inline Int128 Abs(Int128 number) { return number < 0 ? -number : number; }
inline bool FitsDecimal(Int128 unscaled, const Type& type) {
  return Abs(unscaled) < PowerOfTen(type.precision());
}

// The names of java.math.RoundingMode.
enum class Rounding { kHalfUp, kHalfEven, kDown, kFloor, kCeiling };

// `divisor` isn't zero.
Int128 DivideRounding(Int128 dividend, Int128 divisor, Rounding rounding);

struct Decimal {
  Int128 unscaled = 0;
  int scale = 0;

  // The unscaled value in that type, or nullopt if it doesn't fit.
  std::optional<Int128> In(const Type& type, Rounding rounding = Rounding::kHalfUp) const;
};

enum class Operator { kAdd, kSubtract, kMultiply, kDivide, kQuotient, kRemainder };

// Works exactly, and then rounds half up to `type`. Nullopt if the result doesn't fit. A divisor
// isn't zero.
std::optional<Int128> Calculate(Operator operation, Decimal left, Decimal right, const Type& type);

// A number of any size, as in Java's BigDecimal: `digits` times ten to the `exponent`.
struct Digits {
  bool is_negative = false;
  std::string digits;  // With no leading zero, so zero has none.
  int64_t exponent = 0;

  static Digits Of(Decimal number);
  // What BigDecimal's constructor takes: a sign, digits with a point, and an exponent.
  static std::optional<Digits> Parse(std::string_view text);

  // To that many digits after the point, which may be negative. It never adds zeros.
  Digits Rounded(int64_t scale, Rounding rounding) const;
  std::optional<Int128> In(const Type& type, Rounding rounding = Rounding::kHalfUp) const;
  double ToDouble() const;
  float ToFloat() const;
  // The digits before the point, of which zero has none; and the first `count` after it.
  std::string Whole() const;
  std::string Fraction(int64_t count) const;
  // BigDecimal's toPlainString and toString.
  std::string ToPlainString() const;
  std::string ToString() const;
};

double ToDouble(Decimal number);

// The two's complement in as few bytes as it takes, as BigInteger.toByteArray gives it.
std::string BigIntegerBytes(Int128 number);

}  // namespace parka::sql
