#include "sql/types/decimal.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <arrow/util/basic_decimal.h>

namespace parka::sql {
namespace {

using Wide = arrow::BasicDecimal256;

Wide Widen(Int128 number) {
  return Wide(
      arrow::BasicDecimal128(static_cast<int64_t>(number >> 64), static_cast<uint64_t>(number)));
}

// `half` says how twice the remainder compares with the divisor. The remainder isn't zero.
bool RoundsAway(Rounding rounding, bool is_negative, int half, bool is_odd) {
  switch (rounding) {
    case Rounding::kHalfUp:
      return half >= 0;
    case Rounding::kHalfEven:
      return half > 0 || (half == 0 && is_odd);
    case Rounding::kFloor:
      return is_negative;
    case Rounding::kCeiling:
      return !is_negative;
    default:
      return false;
  }
}

std::optional<Int128> Narrow(const Wide& number, const Type& type) {
  if (!number.FitsInPrecision(type.precision())) return std::nullopt;
  const auto& words = number.little_endian_array();
  return static_cast<Int128>(static_cast<int64_t>(words[1])) << 64 | words[0];
}

// The quotient and the remainder, a bit at a time. Arrow's own division gives too little when a
// word of the quotient is all ones, as in 10^37 - 1.
std::pair<Wide, Wide> DivideWide(const Wide& dividend, const Wide& divisor) {
  Wide rest = Wide::Abs(dividend);
  Wide part = Wide::Abs(divisor);
  int shift = 0;
  for (; part <= rest >> 8; shift += 8) part <<= 8;
  for (; part <= rest >> 1; ++shift) part <<= 1;
  Wide quotient;
  for (; shift >= 0; --shift, part >>= 1) {
    quotient <<= 1;
    if (rest < part) continue;
    rest -= part;
    quotient += 1;
  }
  return {quotient * Wide(dividend.Sign() * divisor.Sign()), rest * Wide(dividend.Sign())};
}

// The dividend times ten to the `shift`, over the divisor, rounded half up.
std::optional<Int128> ShiftAndDivide(Wide dividend, int shift, Wide divisor, const Type& type) {
  constexpr int kWideDigits = 76;
  if (dividend == 0) return 0;
  if (shift < 0) divisor *= Wide::GetScaleMultiplier(-shift);
  if (shift > 0) {
    // Past this, even a divisor of 38 digits leaves more than 38.
    if (shift >= kWideDigits || !dividend.FitsInPrecision(kWideDigits - shift)) return std::nullopt;
    dividend *= Wide::GetScaleMultiplier(shift);
  }
  auto [quotient, remainder] = DivideWide(dividend, divisor);
  if (Wide::Abs(remainder + remainder) >= Wide::Abs(divisor))
    quotient += Wide(dividend.Sign() * divisor.Sign());
  return Narrow(quotient, type);
}

// The same, in 128 bits if they are enough.
std::optional<Int128> ShiftAndDivide(Int128 dividend, int shift, Int128 divisor, const Type& type) {
  Int128 shifted = 0;
  if (shift < 0 || shift > kMaxDecimalDigits ||
      __builtin_mul_overflow(dividend, PowerOfTen(shift), &shifted))
    return ShiftAndDivide(Widen(dividend), shift, Widen(divisor), type);
  const Int128 quotient = DivideRounding(shifted, divisor, Rounding::kHalfUp);
  return FitsDecimal(quotient, type) ? std::optional(quotient) : std::nullopt;
}

template <typename Real>
Real RealOf(const Digits& number) {
  const std::string text = absl::StrCat(number.is_negative ? "-0" : "0", number.digits, "e",
                                        std::clamp<int64_t>(number.exponent, -1e9, 1e9));
  Real real = 0;
  const auto result = absl::from_chars(text.data(), text.data() + text.size(), real);
  const bool overflows = result.ec == std::errc::result_out_of_range && std::abs(real) > 1;
  return overflows ? real * std::numeric_limits<Real>::infinity() : real;
}

}  // namespace

Int128 PowerOfTen(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Int128, kMaxDecimalDigits + 1> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers.at(i) = powers.at(i - 1) * 10;
    return powers;
  }();
  return kPowers.at(exponent);
}

Int128 DivideRounding(Int128 dividend, Int128 divisor, Rounding rounding) {
  const Int128 quotient = dividend / divisor;
  const Int128 remainder = Abs(dividend - quotient * divisor);
  const bool is_negative = (dividend < 0) != (divisor < 0);
  const Int128 rest = Abs(divisor) - remainder;
  const int half = int{remainder > rest} - int{remainder < rest};
  if (remainder == 0 || !RoundsAway(rounding, is_negative, half, quotient % 2 != 0))
    return quotient;
  return quotient + (is_negative ? -1 : 1);
}

std::optional<Int128> Decimal::In(const Type& type, Rounding rounding) const {
  Int128 result = 0;
  if (type.scale() < scale) {
    result = DivideRounding(unscaled, PowerOfTen(scale - type.scale()), rounding);
  } else if (__builtin_mul_overflow(unscaled, PowerOfTen(type.scale() - scale), &result)) {
    return std::nullopt;
  }
  return FitsDecimal(result, type) ? std::optional(result) : std::nullopt;
}

std::optional<Int128> Calculate(Operator operation, Decimal left, Decimal right, const Type& type) {
  if (operation == Operator::kDivide) {
    return ShiftAndDivide(left.unscaled, type.scale() - left.scale + right.scale, right.unscaled,
                          type);
  }
  if (operation == Operator::kMultiply) {
    const int scale = left.scale + right.scale;
    if (Int128 product = 0; scale <= kMaxDecimalDigits &&
                            !__builtin_mul_overflow(left.unscaled, right.unscaled, &product))
      return Decimal{product, scale}.In(type);
    return ShiftAndDivide(Widen(left.unscaled) * Widen(right.unscaled), type.scale() - scale,
                          Wide(1), type);
  }
  const int scale = std::max(left.scale, right.scale);
  const Wide first = Widen(left.unscaled).IncreaseScaleBy(scale - left.scale);
  Wide second = Widen(right.unscaled).IncreaseScaleBy(scale - right.scale);
  if (operation == Operator::kSubtract) second.Negate();
  Wide result = first + second;
  if (operation == Operator::kQuotient || operation == Operator::kRemainder) {
    const auto [quotient, remainder] = DivideWide(first, second);
    if (operation == Operator::kQuotient) return Narrow(quotient, type);
    result = remainder;
  }
  if (scale == type.scale()) return Narrow(result, type);
  return ShiftAndDivide(result, type.scale() - scale, Wide(1), type);
}

Digits Digits::Of(Decimal number) {
  constexpr int kLowDigits = 18;
  const Int128 size = Abs(number.unscaled);
  Digits digits{.is_negative = number.unscaled < 0, .exponent = -number.scale};
  if (size > INT64_MAX) {
    digits.digits = absl::StrCat(
        Of({size / PowerOfTen(kLowDigits)}).digits,
        absl::Dec(static_cast<int64_t>(size % PowerOfTen(kLowDigits)), absl::kZeroPad18));
  } else if (size > 0) {
    digits.digits = absl::StrCat(static_cast<int64_t>(size));
  }
  return digits;
}

std::optional<Digits> Digits::Parse(std::string_view text) {
  Digits number{.is_negative = absl::ConsumePrefix(&text, "-")};
  if (!number.is_negative) absl::ConsumePrefix(&text, "+");
  bool has_point = false;
  bool has_digit = false;
  for (; !text.empty() && absl::ascii_tolower(text[0]) != 'e'; text.remove_prefix(1)) {
    if (text[0] == '.' && !std::exchange(has_point, true)) continue;
    if (!absl::ascii_isdigit(text[0])) return std::nullopt;
    has_digit = true;
    if (text[0] != '0' || !number.digits.empty()) number.digits += text[0];
    number.exponent -= int{has_point};
  }
  int32_t exponent = 0;
  if (!has_digit || (!text.empty() && (std::ranges::any_of(text, absl::ascii_isspace) ||
                                       !absl::SimpleAtoi(text.substr(1), &exponent))))
    return std::nullopt;
  number.exponent += exponent;
  return number;
}

Digits Digits::Rounded(int64_t scale, Rounding rounding) const {
  const int64_t dropped = -scale - exponent;
  if (dropped <= 0) return *this;
  const int64_t kept = std::ssize(digits) - dropped;
  Digits result{is_negative, digits.substr(0, std::max<int64_t>(kept, 0)), -scale};
  std::string_view rest = std::string_view(digits).substr(result.digits.size());
  rest = rest.substr(0, rest.find_last_not_of('0') + 1);
  const bool is_odd = !result.digits.empty() && result.digits.back() % 2 != 0;
  if (!rest.empty() &&
      RoundsAway(rounding, is_negative, kept < 0 ? -1 : rest.compare("5"), is_odd)) {
    result.digits.insert(0, 1, '0');
    const size_t raised = result.digits.find_last_not_of('9');
    ++result.digits[raised];
    std::fill(result.digits.begin() + static_cast<int64_t>(raised) + 1, result.digits.end(), '0');
    result.digits.erase(0, result.digits.find_first_not_of('0'));
  }
  return result;
}

std::optional<Int128> Digits::In(const Type& type, Rounding rounding) const {
  const Digits rounded = Rounded(type.scale(), rounding);
  if (rounded.digits.empty()) return 0;
  const int64_t zeros = rounded.exponent + type.scale();
  if (std::ssize(rounded.digits) + zeros > type.precision()) return std::nullopt;
  Int128 unscaled = 0;
  for (const char digit : rounded.digits) unscaled = unscaled * 10 + (digit - '0');
  return (is_negative ? -unscaled : unscaled) * PowerOfTen(static_cast<int>(zeros));
}

double Digits::ToDouble() const { return RealOf<double>(*this); }
float Digits::ToFloat() const { return RealOf<float>(*this); }

std::string Digits::Whole() const {
  if (exponent < 0 || digits.empty())
    return digits.substr(0,
                         std::max<int64_t>(std::ssize(digits) + std::min<int64_t>(exponent, 0), 0));
  CheckByteCount(exponent);
  return digits + std::string(exponent, '0');
}

std::string Digits::Fraction(int64_t count) const {
  CheckByteCount(count);
  std::string fraction(count, '0');
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = std::ssize(digits) + exponent + i;
    if (index >= 0 && index < std::ssize(digits)) fraction[i] = digits[index];
  }
  return fraction;
}

std::string Digits::ToPlainString() const {
  const std::string whole = Whole();
  return absl::StrCat(is_negative && !digits.empty() ? "-" : "", whole.empty() ? "0" : whole,
                      exponent < 0 ? "." + Fraction(-exponent) : "");
}

std::string Digits::ToString() const {
  const std::string shown = digits.empty() ? "0" : digits;
  const int64_t leading = exponent + std::ssize(shown) - 1;
  if (exponent <= 0 && leading >= -6) return ToPlainString();
  return absl::StrCat(is_negative && !digits.empty() ? "-" : "", shown.substr(0, 1),
                      shown.size() > 1 ? "." : "", shown.substr(1), leading < 0 ? "E" : "E+",
                      leading);
}

double ToDouble(Decimal number) {
  // Both are then exact as doubles, so their quotient is rounded only once.
  if (Abs(number.unscaled) < Int128{1} << 53 && number.scale <= 22) {
    return static_cast<double>(static_cast<int64_t>(number.unscaled)) /
           static_cast<double>(PowerOfTen(number.scale));
  }
  return Digits::Of(number).ToDouble();
}

std::string BigIntegerBytes(Int128 number) {
  std::string bytes;
  do {
    bytes.insert(0, 1, static_cast<char>(number));
    number >>= 8;
  } while (number != (static_cast<int8_t>(bytes[0]) < 0 ? -1 : 0));
  return bytes;
}

}  // namespace parka::sql
