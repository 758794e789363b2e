#include "sql/types/cast.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "common/error.h"
#include "common/text.h"
#include "sql/types/interval.h"
#include "sql/types/java_numbers.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

// Nullopt for a value that is malformed or out of range.
using Converted = std::optional<Value>;

Converted IfPresent(std::optional<Int128> number) {
  return number ? Converted(Value::Unscaled(*number)) : std::nullopt;
}

std::string TextOfValue(const Value& value, const Type& type, bool is_plain, Zone zone) {
  if (value.is_null()) return "null";
  if (type.is_bytes()) return std::string(value.text());
  if (type.is_integral()) return absl::StrCat(value.integer());
  if (type.is_floating()) return JavaString(value.real(), type.is(kFloat));
  if (type.is_interval()) return FormatInterval(value, type);
  if (type.is(kBoolean)) return value.is_true() ? "true" : "false";
  if (type.is(kDate)) return FormatDate(value.integer());
  if (type.is_timestamp())
    return FormatLocalTime(ToLocal(value.integer(), type.is(kTimestamp) ? zone : Zone()));
  if (type.is(kDecimal)) {
    const Digits digits = Digits::Of({value.unscaled(), type.scale()});
    return is_plain ? digits.ToPlainString() : digits.ToString();
  }
  std::string text = type.is(kArray) ? "[" : "{";
  for (int64_t i = 0; i < value.size(); ++i) {
    if (i > 0) text += type.is(kMap) && i % 2 == 1 ? " -> " : ", ";
    text += TextOfValue(value[i], type.item(i), is_plain, zone);
  }
  return text + (type.is(kArray) ? "]" : "}");
}

std::optional<Int128> ParseWholeNumber(std::string_view text, bool drops_fraction) {
  text = TrimAll(text);
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  Int128 number = 0;
  bool is_fraction = false;
  for (const char letter : text) {
    if (letter == '.' && drops_fraction && !std::exchange(is_fraction, true)) continue;
    if (!absl::ascii_isdigit(letter) || number > UINT64_MAX) return std::nullopt;
    if (!is_fraction) number = number * 10 + (letter - '0');
  }
  return is_negative ? -number : number;
}

class Caster {
 public:
  Caster(const Value& value, const Type& from, const Type& to, CastMode mode,
         const SessionSettings& settings)
      : value_(value),
        from_(from),
        to_(to),
        mode_(mode),
        settings_(settings),
        is_legacy_(mode == CastMode::kLegacy) {}

  Converted Run() const {
    if (to_.is(kString) && !from_.is_bytes())
      return Value::Text(TextOfValue(value_, from_, !is_legacy_, settings_.zone));
    if (to_.is_bytes()) return from_.is_bytes() ? value_ : BytesOfInteger();
    if (to_.is_nested()) return OfItems();
    if (from_.is(kString)) return FromText(value_.text());
    if (from_.is_datetime() && to_.is_datetime()) return BetweenTimes();
    if (from_.is(kDate)) return Value();
    if (to_.is(kBoolean))
      return Value::Boolean(from_.is_floating() ? value_.real() != 0 : value_.unscaled() != 0);
    if (to_.is_integral()) return ToInteger();
    if (to_.is_floating()) return ToReal();
    if (to_.is(kDecimal)) return ToDecimal();
    if (to_.is(kTimestamp)) return NumberToTimestamp();
    return to_.is(kInterval) ? value_ : ToInterval();
  }

 private:
  Decimal decimal() const { return {value_.unscaled(), from_.is(kDecimal) ? from_.scale() : 0}; }
  double seconds() const { return static_cast<double>(value_.integer()) / kMicrosPerSecond; }

  Converted IfItFits(std::optional<Int128> number) const {
    return number && Fits(*number, to_.bits()) ? IfPresent(number) : std::nullopt;
  }

  Value BytesOfInteger() const {
    std::string bytes;
    for (int shift = from_.bits() - 8; shift >= 0; shift -= 8)
      bytes += static_cast<char>(value_.integer() >> shift);
    return Value::Text(bytes);
  }

  Converted OfItems() const {
    Values items;
    for (int64_t i = 0; i < value_.size(); ++i) {
      items.push_back(Cast(value_[i], from_.item(i), to_.item(i), mode_, settings_));
      if (to_.is(kMap) && i % 2 == 0 && items.back().is_null())
        Fail(ErrorKind::kInvalidInput, "the cast would make a key of a map null");
    }
    return Value::Items(std::move(items));
  }

  Converted FromText(std::string_view text) const {
    if (to_.is_integral()) return IfItFits(ParseWholeNumber(text, is_legacy_));
    if (to_.is_ansi_interval()) return IfPresent(ParseAnsiInterval(text, to_));
    if (to_.is(kDate)) return IfPresent(ParseDate(text));
    if (to_.is_timestamp()) return TextToTimestamp(text);
    if (to_.is(kDecimal)) {
      const std::optional<Digits> digits = Digits::Parse(WithAsciiDigits(JavaTrim(text)));
      // Spark first counts the digits before the point, even those of a zero.
      return digits && digits->exponent < kMaxDecimalDigits ? IfPresent(digits->In(to_))
                                                            : std::nullopt;
    }
    if (to_.is(kInterval)) {
      const std::optional<IntervalOfUnits> interval = ParseIntervalOfUnits(text);
      return interval ? interval->length.ToValue() : Value();
    }
    if (const auto real = to_.is_floating() ? ParseJavaReal(text, to_.is(kFloat)) : std::nullopt)
      return Value::Real(*real);
    const std::string word =
        absl::AsciiStrToLower(to_.is(kBoolean) ? TrimAll(text) : JavaTrim(text));
    const auto is_any = [&](std::initializer_list<std::string_view> words) {
      return std::ranges::count(words, word) > 0;
    };
    if (to_.is(kBoolean)) {
      if (is_any({"t", "true", "y", "yes", "1"})) return Value::Boolean(true);
      return is_any({"f", "false", "n", "no", "0"}) ? Converted(Value::Boolean(false))
                                                    : std::nullopt;
    }
    if (is_any({"inf", "+inf", "infinity", "+infinity"})) return Value::Real(INFINITY);
    if (is_any({"-inf", "-infinity"})) return Value::Real(-INFINITY);
    return word == "nan" ? Converted(Value::Real(NAN)) : std::nullopt;
  }

  Converted TextToTimestamp(std::string_view text) const {
    std::optional<ParsedTimestamp> time = ParseTimestamp(text);
    if (!time || (!time->has_date && to_.is(kTimestampNtz))) return std::nullopt;
    const Zone zone = to_.is(kTimestamp) ? time->zone.value_or(settings_.zone) : Zone();
    if (!time->has_date) time->days = DateOf(settings_.now_micros, zone);
    if (!Fits(time->local(), 64)) return std::nullopt;
    return Value::Integer(FromLocal(time->local(), zone));
  }

  Value BetweenTimes() const {
    const auto zone_of = [&](const Type& type) {
      return type.is(kTimestamp) ? settings_.zone : Zone();
    };
    if (from_.is(kDate)) return Value::Integer(StartOfDay(value_.integer(), zone_of(to_)));
    if (to_.is(kDate)) return Value::Integer(DateOf(value_.integer(), zone_of(from_)));
    return Value::Integer(FromLocal(ToLocal(value_.integer(), zone_of(from_)), zone_of(to_)));
  }

  Converted ToInteger() const {
    if (from_.is_ansi_interval()) return IfItFits(value_.integer() / LengthOf(from_.last_unit()));
    Int128 whole = 0;
    if (from_.is_floating()) {
      const double real = value_.real();
      if (!is_legacy_ && !(std::abs(real) <= 0x1p63)) return std::nullopt;
      whole = Saturate(real, is_legacy_ ? std::max(to_.bits(), 32) : 64);
    } else if (from_.is(kTimestamp)) {
      whole = FloorDivide(value_.integer(), kMicrosPerSecond);
    } else if (from_.is(kDecimal) && from_.precision() > 18 && to_.bits() < 64 && !is_legacy_) {
      whole = Saturate(ToDouble(decimal()), 64);  // As Spark's checked cast does.
    } else {
      whole = value_.unscaled() / PowerOfTen(decimal().scale);
    }
    return is_legacy_ ? Value::Integer(Wrap(whole, to_.bits())) : IfItFits(whole);
  }

  Value ToReal() const {
    if (from_.is_floating()) return RealOfType(value_.real(), to_);
    if (from_.is(kTimestamp)) return RealOfType(seconds(), to_);
    if (to_.is(kDouble)) return Value::Real(ToDouble(decimal()));
    return Value::Real(from_.is(kDecimal) ? Digits::Of(decimal()).ToFloat()
                                          : static_cast<float>(value_.integer()));
  }

  Converted ToDecimal() const {
    if (from_.is(kTimestamp)) return IfPresent(JavaDigits(seconds()).In(to_));
    if (from_.is_floating())
      return std::isfinite(value_.real()) ? IfPresent(JavaDigits(value_.real()).In(to_)) : Value();
    if (!from_.is_ansi_interval()) return IfPresent(decimal().In(to_));
    if (from_.last_unit() == IntervalUnit::kSecond)
      return IfPresent(Decimal{value_.integer(), 6}.In(to_));
    return IfPresent(Decimal{value_.integer() / LengthOf(from_.last_unit())}.In(to_));
  }

  Converted NumberToTimestamp() const {
    if (from_.is(kBoolean)) return value_;
    if (from_.is_floating()) {
      const double micros = value_.real() * kMicrosPerSecond;
      if (!std::isfinite(value_.real()) || (!is_legacy_ && std::abs(micros) > 0x1p63))
        return std::nullopt;
      return Value::Integer(Saturate(micros, 64));
    }
    if (from_.is_integral()) {
      return Value::Unscaled(
          std::clamp<Int128>(value_.unscaled() * kMicrosPerSecond, INT64_MIN, INT64_MAX));
    }
    // Scala keeps 34 digits of the product, and then the low bits of its whole part.
    const Digits micros = Digits::Of({value_.unscaled(), from_.scale() - 6});
    Int128 low = 0;
    for (const char digit :
         micros.Rounded(34 - std::ssize(micros.digits) - micros.exponent, Rounding::kHalfEven)
             .Whole())
      low = Wrap(low * 10 + (digit - '0'), 64);
    return Value::Integer(Wrap(micros.is_negative ? -low : low, 64));
  }

  Converted ToInterval() const {
    const int64_t unit = LengthOf(to_.last_unit());
    if (from_.is_ansi_interval()) {
      const bool keeps_all = to_.last_unit() == IntervalUnit::kSecond;
      return Value::Integer(value_.integer() - (keeps_all ? 0 : value_.integer() % unit));
    }
    return IfItFits(Calculate(Operator::kMultiply, decimal(), {unit}, Type::Decimal(38, 0)));
  }

  const Value& value_;
  const Type& from_;
  const Type& to_;
  const CastMode mode_;
  const SessionSettings& settings_;
  const bool is_legacy_;
};

}  // namespace

bool CanCast(const Type& from, const Type& to, CastMode mode) {
  const bool is_legacy = mode == CastMode::kLegacy;
  if (from.is(kVoid) || to.is(kString)) return true;
  if (from.is_nested() || to.is_nested()) {
    return from.id() == to.id() &&
           std::ranges::equal(from.fields(), to.fields(), [&](const Field& a, const Field& b) {
             return CanCast(a.type, b.type, mode);
           });
  }
  if (to.is(kVoid)) return false;
  if (from.id() == to.id() || from.is(kString)) return true;
  const auto is_exact = [](const Type& type) { return type.is_integral() || type.is(kDecimal); };
  if (from.is_interval() || to.is_interval())
    return (from.is_ansi_interval() && is_exact(to)) || (to.is_ansi_interval() && is_exact(from));
  if (to.is(kBinary)) return is_legacy && from.is_integral();
  if (from.is_datetime() && to.is_datetime()) return true;
  if (to.is(kTimestamp)) return from.is_numeric() || (is_legacy && from.is(kBoolean));
  if (to.is_datetime() || from.is(kTimestampNtz) || from.is(kBinary)) return false;
  return is_legacy || !from.is_datetime() || (from.is(kTimestamp) && to.is_numeric());
}

Value Cast(const Value& value, const Type& from, const Type& to, CastMode mode,
           const SessionSettings& settings) {
  if (value.is_null() || from == to) return value;
  try {
    if (Converted converted = Caster(value, from, to, mode, settings).Run())
      return *std::move(converted);
  } catch (const Error& error) {
    if (mode != CastMode::kTry || error.kind() != ErrorKind::kInvalidInput) throw;
  }
  const bool is_always_checked = from.is_ansi_interval() || to.is_ansi_interval();
  if (mode == CastMode::kTry || (mode == CastMode::kLegacy && !is_always_checked)) return {};
  Fail(ErrorKind::kInvalidInput, "the ", from.ToSql(), " ", Quoted(ToText(value, from, settings)),
       from.is(kString) ? " is not a valid " : " is out of the range of ", to.ToSql(),
       ". TRY_CAST gives null for it");
}

std::string ToText(const Value& value, const Type& type, const SessionSettings& settings) {
  return TextOfValue(value, type, settings.is_ansi, settings.zone);
}

Value SpecialTime(std::string_view text, const Type& type, const SessionSettings& settings) {
  text = JavaTrim(text);
  const auto size =
      static_cast<size_t>(std::ranges::find_if_not(text, absl::ascii_isalpha) - text.begin());
  const std::string word = absl::AsciiStrToLower(text.substr(0, size));
  if (size < text.size() && (word == "now" || !FindZone(JavaTrim(text.substr(size))))) return {};
  if (word == "epoch") return Value::Integer(0);
  if (word == "now")
    return Cast(Value::Integer(settings.now_micros), kTimestamp, type, CastMode::kAnsi, settings);
  if (word != "yesterday" && word != "today" && word != "tomorrow") return {};
  const int64_t days = DateOf(settings.now_micros, settings.zone) + int{word == "tomorrow"} -
                       int{word == "yesterday"};
  return Cast(Value::Integer(days), kDate, type, CastMode::kAnsi, settings);
}

}  // namespace parka::sql
