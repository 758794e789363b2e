// format_string and format_number, which are Java's Formatter and DecimalFormat in the US locale.
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "format/utf16.h"
#include "sql/functions/registry.h"
#include "sql/types/java_numbers.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

std::string Grouped(std::string digits, int64_t group_size) {
  std::string text;
  for (int64_t i = 0; i < std::ssize(digits); ++i) {
    if (i > 0 && group_size > 0 && (std::ssize(digits) - i) % group_size == 0) text += ',';
    text += digits[i];
  }
  return text;
}

// %[index$][flags][width][.precision]conversion
class Specifier {
 public:
  // `rest` follows the percent sign.
  explicit Specifier(std::string_view& rest) : text_(rest) {
    const auto take = [&](std::string_view letters) {
      const size_t size = std::min(rest.find_first_not_of(letters), rest.size());
      return std::exchange(rest, rest.substr(size)).substr(0, size);
    };
    const auto take_number = [&] {
      int32_t number = -1;
      return absl::SimpleAtoi(take("0123456789"), &number) ? number : -1;
    };
    index = take_number();
    if (!absl::ConsumePrefix(&rest, "$")) {
      index = -1;
      rest = text_;
    }
    flags_ = take("-+ 0,(<");
    width_ = take_number();
    if (absl::ConsumePrefix(&rest, ".")) precision_ = take_number();
    conversion = rest.empty() ? '\0' : rest[0];
    rest.remove_prefix(rest.empty() ? 0 : 1);
    text_.remove_suffix(rest.size());
    CheckByteCount(std::max(width_, precision_));
    if (index == 0 || ((Has('-') || Has('0')) && width_ < 0) || (Has('-') && Has('0')) ||
        (Has('+') && Has(' ')))
      Refuse();
  }

  bool Has(char flag) const { return absl::StrContains(flags_, flag); }

  [[noreturn]] void Refuse() const {
    FailOnValue(
        "the format ", Quoted(absl::StrCat("%", text_)),
        " is malformed or unsupported, or doesn't suit its value. "
        "Use %s for any plain value, %d, %x or %o for an integer, and %f or %e for a double");
  }

  std::string Format(const Value& value, const Type& type) const {
    std::string text = conversion == '%' ? "%" : conversion == 'n' ? "\n" : Convert(value, type);
    if (absl::ascii_isupper(conversion)) text = ToUpper(text);
    const std::string padding(
        std::max<int64_t>(width_ - std::ssize(ToUtf16(WithValidUtf8(text))), 0), ' ');
    return Has('-') ? text + padding : padding + text;
  }

  int64_t index = -1;
  char conversion = 0;

 private:
  std::string Convert(const Value& value, const Type& type) const {
    // Spark hands Java what it holds, so a date is its number.
    const bool is_integer = type.is_integral() || type.is_datetime() || type.is_ansi_interval();
    const char letter = absl::ascii_tolower(conversion);
    if (conversion == 0 || !absl::StrContains("sSbBcdxXofeE", conversion)) Refuse();
    if (letter == 's' || letter == 'b' || value.is_null()) {
      if ((letter == 's' || letter == 'b') &&
          flags_.find_first_not_of("-<") != std::string_view::npos)
        Refuse();
      if (letter == 's' && !value.is_null() && (type.is_nested() || type.is(kBinary))) Refuse();
      const bool is_true = !value.is_null() && (!type.is(kBoolean) || value.is_true());
      const std::string text = letter == 'b' ? (is_true ? "true" : "false")
                                             : ToText(value, is_integer ? kLong : type, {});
      return precision_ < 0 ? text : std::string(Utf16Prefix(text, precision_));
    }
    if (letter == 'c') {
      std::string text;
      if (!is_integer || type.bits() > 32 || value.integer() < 0 || value.integer() >= 0xD800 ||
          precision_ >= 0)
        Refuse();
      AppendCodePoint(static_cast<char32_t>(value.integer()), text);
      return text;
    }
    if (letter == 'f' || letter == 'e')
      return type.is_floating() ? OfReal(value.real()) : (Refuse(), "");
    if (!is_integer || precision_ >= 0 ||
        (letter != 'd' && flags_.find_first_of("+ ,(") != std::string_view::npos))
      Refuse();
    if (letter == 'd')
      return Signed(value.integer() < 0, Whole(Digits::Of({value.integer()})), /*fills=*/true);
    const uint64_t bits =
        static_cast<uint64_t>(value.integer()) & (UINT64_MAX >> (64 - type.bits()));
    return Signed(false, letter == 'o' ? absl::StrFormat("%o", bits) : absl::StrFormat("%x", bits),
                  /*fills=*/true);
  }

  std::string Whole(const Digits& digits) const {
    return Grouped(digits.Whole().empty() ? "0" : digits.Whole(), Has(',') ? 3 : 0);
  }

  std::string OfReal(double number) const {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return Signed(number < 0, "Infinity", /*fills=*/false);
    const int64_t count = precision_ < 0 ? 6 : precision_;
    Digits digits = JavaDigits(number);
    std::string suffix;
    if (conversion != 'f') {
      const auto leading = [&] {
        return number == 0 ? 0 : std::ssize(digits.digits) + digits.exponent - 1;
      };
      digits = digits.Rounded(count - leading(), Rounding::kHalfUp);
      suffix = absl::StrFormat("e%+03d", leading());
      digits.exponent -= leading();
    }
    digits = digits.Rounded(count, Rounding::kHalfUp);
    return Signed(digits.is_negative,
                  absl::StrCat(Whole(digits), count > 0 ? "." : "", digits.Fraction(count), suffix),
                  /*fills=*/true);
  }

  std::string Signed(bool is_negative, const std::string& digits, bool fills) const {
    const std::string before = is_negative         ? (Has('(') ? "(" : "-")
                               : Has('+')          ? "+"
                               : Has(' ') && fills ? " "
                                                   : "";
    const std::string after = is_negative && Has('(') ? ")" : "";
    const int64_t zeros = fills && Has('0') ? width_ - std::ssize(before + digits + after) : 0;
    return before + std::string(std::max<int64_t>(zeros, 0), '0') + digits + after;
  }

  std::string_view text_;
  std::string_view flags_;
  int64_t width_ = -1;
  int64_t precision_ = -1;
};

Value FormatString(const Arguments& a) {
  if (a[0].is_null()) return {};
  std::string text;
  size_t next = 1;
  size_t index = 0;
  for (std::string_view rest = a.text(0); !rest.empty();) {
    if (!absl::ConsumePrefix(&rest, "%")) {
      text += std::exchange(rest, rest.substr(1))[0];
      continue;
    }
    const Specifier specifier(rest);
    if (specifier.conversion == '%' || specifier.conversion == 'n') {
      text += specifier.Format({}, kVoid);
      continue;
    }
    if (!specifier.Has('<')) index = specifier.index > 0 ? specifier.index : next++;
    if (index == 0 || index >= a.size())
      FailOnValue("the format ", Quoted(a.text(0)), " needs more values");
    text += specifier.Format(a[index], a.type(index));
  }
  return Value::Text(std::move(text));
}

// Text, then digits as in #,##0.00#, then text.
struct DecimalPattern {
  explicit DecimalPattern(std::string_view text) {
    if (text.empty()) text = "#,##0";
    const size_t start = std::min(text.find_first_of("#0,."), text.size());
    const size_t end = std::min(text.find_first_not_of("#0,.", start), text.size());
    const std::string_view digits = text.substr(start, end - start);
    const std::string_view whole = digits.substr(0, digits.find('.'));
    const std::string_view fraction = digits.substr(std::min(whole.size() + 1, digits.size()));
    prefix = text.substr(0, start);
    suffix = text.substr(end);
    const std::string around = prefix + suffix;
    if (digits.empty() || around.find_first_of("#0,.;'E") != std::string::npos ||
        absl::StrContains(around, "¤") || absl::StrContains(around, "‰") ||
        fraction.find_first_of(",.") != std::string_view::npos ||
        absl::StrContains(fraction, "#0") || digits.ends_with('.') || whole.ends_with(',') ||
        whole.find('#', whole.find('0')) != std::string_view::npos)
      Fail(ErrorKind::kUnsupported, "the number pattern ", Quoted(text),
           " isn't supported. Use one such as $#,##0.00 or 0.#%");
    min_whole = std::ranges::count(whole, '0');
    if (!absl::StrContains(digits, '0') && !fraction.empty()) min_whole = int{!whole.empty()};
    group_size = absl::StrContains(whole, ',') ? std::ssize(whole.substr(whole.rfind(',') + 1)) : 0;
    min_fraction =
        !absl::StrContains(digits, '0') && whole.empty() ? 1 : std::ranges::count(fraction, '0');
    max_fraction = std::ssize(fraction);
    is_percent = absl::StrContains(around, '%');
  }

  std::string Format(const Value& value, const Type& type) const {
    const double real = type.is_floating() ? value.real() * (is_percent ? 100 : 1) : 0;
    if (std::isnan(real)) return "NaN";
    if (std::isinf(real)) return absl::StrCat(real < 0 ? "-" : "", prefix, "∞", suffix);
    Digits digits = type.is_floating()
                        ? JavaDigits(real)
                        : Digits::Of({value.unscaled(), type.scale() - (is_percent ? 2 : 0)});
    // What looks like a tie is settled by the double's exact value.
    if (type.is_floating() && digits.digits.ends_with('5') && digits.exponent == -max_fraction - 1)
      digits = Digits::Parse(absl::StrFormat("%.800e", real)).value_or(digits);
    digits = digits.Rounded(max_fraction, Rounding::kHalfEven);
    std::string fraction = digits.Fraction(max_fraction);
    fraction.resize(std::max<size_t>(fraction.find_last_not_of('0') + 1, min_fraction));
    std::string whole = digits.Whole();
    whole.insert(0,
                 std::max<int64_t>(
                     std::max<int64_t>(min_whole, int{fraction.empty()}) - std::ssize(whole), 0),
                 '0');
    return absl::StrCat(digits.is_negative ? "-" : "", prefix, Grouped(whole, group_size),
                        fraction.empty() ? "" : ".", fraction, suffix);
  }

  std::string prefix;
  std::string suffix;
  int64_t min_whole = 0;
  int64_t group_size = 0;
  int64_t min_fraction = 0;
  int64_t max_fraction = 0;
  bool is_percent = false;
};

}  // namespace

void AddFormatFunctions(Registry& registry) {
  registry.Add("format_string,printf", "string, any...",
               [](CallSite& call) { return call.Returns(kString, FormatString, Passing::kAll); });
  registry.Add("format_number", "!numeric, !int|string -> string", [](const Arguments& a) {
    if (a.type(1).is(kString))
      return Value::Text(a.Cached<DecimalPattern>(a.text(1)).Format(a[0], a.type(0)));
    if (a.integer(1) < 0) return Value();
    DecimalPattern pattern("");
    pattern.min_fraction = pattern.max_fraction =
        a.type(0).is(kDecimal) ? a.integer(1) : std::min<int64_t>(a.integer(1), 340);
    return Value::Text(pattern.Format(a[0], a.type(0)));
  });
}

}  // namespace parka::sql
