#include "sql/types/java_numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

namespace parka::sql {
namespace {

// A whole number of any size that isn't negative, with what generating digits needs.
class Natural {
 public:
  explicit Natural(uint64_t number)
      : words_{static_cast<uint32_t>(number), static_cast<uint32_t>(number >> 32)} {}

  void Multiply(uint32_t factor) {
    uint64_t carry = 0;
    for (uint32_t& word : words_) {
      carry += uint64_t{word} * factor;
      word = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
    if (carry > 0) words_.push_back(static_cast<uint32_t>(carry));
  }

  // A difference must not be negative.
  void Add(const Natural& other, int sign) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    int64_t carry = 0;
    for (size_t i = 0; i < words_.size(); ++i) {
      carry += words_[i] + sign * int64_t{other.At(i)};
      words_[i] = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
    if (carry > 0) words_.push_back(1);
  }

  int Compare(const Natural& other) const {
    for (size_t i = std::max(words_.size(), other.words_.size()); i-- > 0;) {
      if (At(i) != other.At(i)) return At(i) < other.At(i) ? -1 : 1;
    }
    return 0;
  }

  // Its low bits, as a signed integer of that size would hold them.
  int64_t Wrapped(int bits) const { return Wrap(uint64_t{At(1)} << 32 | At(0), bits); }

 private:
  uint32_t At(size_t index) const { return index < words_.size() ? words_[index] : 0; }

  std::vector<uint32_t> words_;
};

Natural TimesPowers(uint64_t number, int fives, int twos) {
  Natural product(number);
  for (int i = 0; i < fives; ++i) product.Multiply(5);
  for (; twos > 0; twos -= 31) product.Multiply(uint32_t{1} << std::min(twos, 31));
  return product;
}

// How many bits Java allows for a power of five.
int BitsForFives(int fives) {
  return fives < 27 ? static_cast<int>(std::ceil(fives * std::log2(5.0))) : fives * 3;
}

// A positive number: `odd` times a power of two, with its highest bit at `top`.
struct Binary {
  uint64_t odd;
  int top;
  int precision;  // In bits.
};

// Steele and White's method: digits are taken until the rest is within half a unit in the last
// place. Java has the same margin on both sides, and lets small cases overflow its integers.
Digits GenerateDigits(const Binary& number) {
  const int length = std::bit_width(number.odd);
  const double fraction = std::ldexp(static_cast<double>(number.odd), 1 - length);
  auto leading = static_cast<int>(
      std::floor((fraction - 1.5) * 0.289529654 + 0.176091259 + number.top * 0.301029995663981));
  const int rest_fives = std::max(0, -leading);
  const int unit_fives = std::max(0, leading);
  int rest_twos = rest_fives + number.top - (length - 1);
  int unit_twos = unit_fives;
  int margin_twos = rest_fives + number.top - number.precision - int{length == 1};
  const int common = std::min({rest_twos, unit_twos, margin_twos});
  for (int* twos : {&rest_twos, &unit_twos, &margin_twos}) *twos -= common;
  const int needed = std::max(length + rest_twos + BitsForFives(rest_fives),
                              unit_twos + 1 + BitsForFives(unit_fives + 1));
  const int bits = needed < 32 ? 32 : needed < 64 ? 64 : 0;

  Natural rest = TimesPowers(number.odd, rest_fives, rest_twos);
  Natural margin = TimesPowers(1, rest_fives, margin_twos);
  const Natural unit = TimesPowers(1, unit_fives, unit_twos);
  const Natural ten_units = TimesPowers(10, unit_fives, unit_twos);
  Digits result;
  bool is_low = false;
  bool is_high = false;
  for (bool is_first = true; !is_low && !is_high; is_first = false) {
    char digit = '0';
    for (; rest.Compare(unit) >= 0; ++digit) rest.Add(unit, -1);
    rest.Multiply(10);
    margin.Multiply(10);
    Natural sum = rest;
    sum.Add(margin, 1);
    if (bits == 0) {
      is_low = rest.Compare(margin) < 0;
      is_high = sum.Compare(ten_units) >= 0;
    } else {
      const bool has_overflowed = !is_first && margin.Wrapped(bits) <= 0;
      is_low = has_overflowed || rest.Wrapped(bits) < margin.Wrapped(bits);
      is_high = has_overflowed || sum.Wrapped(bits) > ten_units.Wrapped(bits);
    }
    if (is_first && digit == '0' && !is_high) {
      --leading;
    } else {
      result.digits += digit;
    }
    // With an exponent there are at least two digits.
    if (is_first && (leading < -3 || leading >= 8)) is_low = is_high = false;
  }
  rest.Multiply(2);
  const int half = rest.Compare(ten_units);
  const int64_t scale = std::ssize(result.digits) - 1 - leading;
  result.digits += !is_high ? '0' : !is_low || half > 0 ? '9' : half == 0 ? '5' : '0';
  result.digits.erase(0, result.digits.find_first_not_of('0'));
  result.exponent = -scale - 1;
  return result.Rounded(scale, Rounding::kHalfEven);
}

Digits DigitsOfPositive(double number, bool is_float) {
  int exponent = 0;
  const auto bits = static_cast<uint64_t>(std::ldexp(std::frexp(number, &exponent), 53));
  const Binary binary{bits >> std::countr_zero(bits), exponent - 1,
                      is_float ? std::min(24, exponent + 149) : std::min(53, exponent + 1074)};
  if (binary.top <= 62 && number == std::floor(number)) {
    // A whole number keeps all its digits but those that are well below its precision.
    const int noise = static_cast<int>(std::max(binary.top - binary.precision - 1, 0) * 0.30103);
    return Digits::Of({static_cast<int64_t>(number)}).Rounded(-noise, Rounding::kHalfUp);
  }
  if (!is_float && number >= 1e-3 && number < 1e15) {
    // Where 15 digits are enough, Java finds the fewest too.
    std::array<char, 32> text{};
    char* end = std::to_chars(text.data(), text.data() + text.size(), number).ptr;
    Digits fewest = Digits::Parse({text.data(), end}).value_or(Digits());
    if (fewest.digits.size() <= 15) return fewest;
  }
  return GenerateDigits(binary);
}

template <typename Real>
std::optional<double> ParseUnsigned(std::string_view text) {
  const bool is_hex = absl::StartsWithIgnoreCase(text, "0x");
  if (is_hex && text.find_first_of("pP") == std::string_view::npos) return std::nullopt;
  if (is_hex) text.remove_prefix(2);
  if (text.empty() ||
      !(text[0] == '.' || (is_hex ? absl::ascii_isxdigit(text[0]) : absl::ascii_isdigit(text[0]))))
    return std::nullopt;
  if (absl::StrContains("dDfF", text.back())) text.remove_suffix(1);
  Real real = 0;
  const char* end = text.data() + text.size();
  const auto result = absl::from_chars(
      text.data(), end, real, is_hex ? absl::chars_format::hex : absl::chars_format::general);
  if (result.ptr != end || result.ec == std::errc::invalid_argument) return std::nullopt;
  return result.ec == std::errc::result_out_of_range && real > 1 ? INFINITY : real;
}

}  // namespace

Digits JavaDigits(double number, bool is_float) {
  Digits digits = number == 0 ? Digits() : DigitsOfPositive(std::abs(number), is_float);
  digits.is_negative = std::signbit(number);
  for (; digits.digits.ends_with('0'); ++digits.exponent) digits.digits.pop_back();
  return digits;
}

std::string JavaString(double number, bool is_float) {
  if (std::isnan(number)) return "NaN";
  const char* sign = std::signbit(number) ? "-" : "";
  if (std::isinf(number)) return absl::StrCat(sign, "Infinity");
  const Digits digits = JavaDigits(number, is_float);
  const int64_t leading = std::ssize(digits.digits) + digits.exponent - 1;
  if (number == 0 || (leading >= -3 && leading < 7)) {
    return absl::StrCat(sign, leading < 0 ? "0" : digits.Whole(), ".",
                        digits.Fraction(std::max<int64_t>(-digits.exponent, 1)));
  }
  return absl::StrCat(sign, digits.digits.substr(0, 1), ".",
                      digits.digits.size() > 1 ? digits.digits.substr(1) : "0", "E", leading);
}

std::optional<double> ParseJavaReal(std::string_view text, bool is_float) {
  text = JavaTrim(text);
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "NaN") return NAN;
  if (text == "Infinity") return sign * INFINITY;
  const auto size = is_float ? ParseUnsigned<float>(text) : ParseUnsigned<double>(text);
  return size ? std::optional(sign * *size) : std::nullopt;
}

std::string_view JavaTrim(std::string_view text) {
  const auto is_blank = [](char letter) { return static_cast<unsigned char>(letter) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

int64_t Saturate(double number, int bits) {
  const int64_t max = INT64_MAX >> (64 - bits);
  if (std::isnan(number)) return 0;
  if (number >= static_cast<double>(max)) return max;
  return number <= static_cast<double>(-max - 1) ? -max - 1 : static_cast<int64_t>(number);
}

}  // namespace parka::sql
