#include "sql/types/interval.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "sql/types/datetime.h"
#include "sql/types/decimal.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

IntervalUnit UnitAfter(IntervalUnit unit) {
  return static_cast<IntervalUnit>(static_cast<int>(unit) + 1);
}

// What comes before this unit's number, unless it is the first.
char SeparatorBefore(IntervalUnit unit) {
  return unit == IntervalUnit::kMonth ? '-' : unit == IntervalUnit::kHour ? ' ' : ':';
}

// Digits, perhaps with up to nine after a point, in millionths.
std::optional<Int128> Millionths(std::string_view text) {
  const size_t point = std::min(text.find('.'), text.size());
  if (text.find_first_not_of("0123456789.") != std::string_view::npos || text.size() - point > 10)
    return std::nullopt;
  const std::optional<Digits> number = Digits::Parse(text);
  return number ? number->In(Type::Decimal(25, 6), Rounding::kDown) : std::nullopt;
}

int TakeSign(std::string_view& text) {
  if (absl::ConsumePrefix(&text, "-")) return -1;
  absl::ConsumePrefix(&text, "+");
  return 1;
}

std::optional<Int128> ParseIntervalFields(std::string_view text, const Type& type) {
  const int sign = TakeSign(text);
  Int128 total = 0;
  for (IntervalUnit unit = type.first_unit(); unit <= type.last_unit(); unit = UnitAfter(unit)) {
    const size_t size =
        unit == type.last_unit() ? text.size() : text.find(SeparatorBefore(UnitAfter(unit)));
    const std::string_view field = text.substr(0, size);
    const std::optional<Int128> number = Millionths(field);
    if (size == std::string_view::npos || !number || field.starts_with('.') ||
        field.ends_with('.') || (unit != IntervalUnit::kSecond && !IsDigits(field)))
      return std::nullopt;
    const Int128 length = *number * LengthOf(unit) / kMicrosPerSecond;
    if (unit != type.first_unit()) {
      const auto above = static_cast<IntervalUnit>(static_cast<int>(unit) - 1);
      if (length >= LengthOf(above) ||
          (type.is(kDayTime) && field.substr(0, field.find('.')).size() > 2))
        return std::nullopt;
    }
    total += length;
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return sign * total;
}

std::string FormatCalendarInterval(const CalendarInterval& interval) {
  std::vector<std::string> parts;
  for (const auto& [count, unit] : {std::pair(interval.months / 12, " years"),
                                    {interval.months % 12, " months"},
                                    {interval.days, " days"},
                                    {interval.micros / kMicrosPerHour, " hours"},
                                    {interval.micros / kMicrosPerMinute % 60, " minutes"}}) {
    if (count != 0) parts.push_back(absl::StrCat(count, unit));
  }
  if (const int64_t rest = interval.micros % kMicrosPerMinute; rest != 0 || parts.empty()) {
    parts.push_back(absl::StrCat(rest < 0 ? "-" : "", std::abs(rest) / kMicrosPerSecond,
                                 FormatFraction(std::abs(rest) % kMicrosPerSecond), " seconds"));
  }
  return JoinList(parts, " ");
}

}  // namespace

int64_t LengthOf(IntervalUnit unit) {
  constexpr std::array<int64_t, 6> kLengths = {
      12, 1, kMicrosPerDay, kMicrosPerHour, kMicrosPerMinute, kMicrosPerSecond};
  return kLengths.at(static_cast<size_t>(unit));
}

std::optional<IntervalUnit> FindIntervalUnit(std::string_view word) {
  if (absl::EndsWithIgnoreCase(word, "s")) word.remove_suffix(1);
  for (auto unit = IntervalUnit::kYear; unit <= IntervalUnit::kSecond; unit = UnitAfter(unit)) {
    if (absl::EqualsIgnoreCase(word, NameOf(unit))) return unit;
  }
  return std::nullopt;
}

CalendarInterval CalendarInterval::Of(const Value& value, const Type& type) {
  if (type.is(kInterval)) return {value[0].integer(), value[1].integer(), value[2].integer()};
  if (type.is(kYearMonth)) return {.months = value.integer()};
  return {0, value.integer() / kMicrosPerDay, value.integer() % kMicrosPerDay};
}

Value CalendarInterval::ToValue() const {
  return Value::Items(
      {Value::Integer(Exact(months, 32)), Value::Integer(Exact(days, 32)), Value::Integer(micros)});
}

std::optional<IntervalOfUnits> ParseIntervalOfUnits(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(TrimAll(text));
  const std::vector<std::string_view> words =
      absl::StrSplit(lower, absl::ByAnyChar(" \t\n\r\f\v"), absl::SkipEmpty());
  size_t at = !words.empty() && words[0] == "interval" ? 1 : 0;
  if (at == words.size()) return std::nullopt;
  IntervalOfUnits result;
  while (at < words.size()) {
    std::string_view digits = words[at++];
    const int sign = TakeSign(digits);
    if (digits.empty() && at < words.size()) digits = words[at++];
    const std::optional<Int128> millionths = Millionths(digits);
    if (!millionths || at == words.size()) return std::nullopt;
    const std::string_view word = absl::StripSuffix(words[at++], "s");
    const bool is_fine = word == "millisecond" || word == "microsecond";
    const std::optional<IntervalUnit> unit = is_fine          ? IntervalUnit::kSecond
                                             : word == "week" ? IntervalUnit::kDay
                                                              : FindIntervalUnit(word);
    if (!unit || (word != "second" && *millionths % kMicrosPerSecond != 0)) return std::nullopt;
    int64_t length = *unit == IntervalUnit::kDay ? (word == "week" ? 7 : 1) : LengthOf(*unit);
    if (is_fine) length = word == "millisecond" ? 1000 : 1;
    int64_t& part = *unit < IntervalUnit::kDay    ? result.length.months
                    : *unit == IntervalUnit::kDay ? result.length.days
                                                  : result.length.micros;
    const Int128 sum = part + sign * *millionths * length / kMicrosPerSecond;
    if (!Fits(sum, *unit <= IntervalUnit::kDay ? 32 : 64)) return std::nullopt;
    part = static_cast<int64_t>(sum);
    result.first = std::min(result.first, *unit);
    result.last = std::max(result.last, *unit);
  }
  return result;
}

std::optional<int64_t> ParseAnsiInterval(std::string_view text, const Type& type) {
  text = TrimAll(text);
  int sign = 1;
  constexpr std::string_view kWord = "interval";
  if (absl::StartsWithIgnoreCase(text, kWord)) {
    const std::vector<std::string_view> parts = absl::StrSplit(text.substr(kWord.size()), '\'');
    if (parts.size() != 3) return std::nullopt;
    std::string_view before = absl::StripLeadingAsciiWhitespace(parts[0]);
    sign = TakeSign(before);
    std::string units = absl::StrCat(kWord, parts[2]);
    absl::RemoveExtraAsciiWhitespace(&units);
    if (!before.empty() || !absl::EqualsIgnoreCase(units, type.ToString())) return std::nullopt;
    text = parts[1];
  }
  const std::optional<Int128> length = ParseIntervalFields(text, type);
  if (!length || !Fits(sign * *length, type.bits())) return std::nullopt;
  return static_cast<int64_t>(sign * *length);
}

std::string FormatInterval(const Value& value, const Type& type) {
  if (type.is(kInterval)) return FormatCalendarInterval(CalendarInterval::Of(value, type));
  std::string text = value.integer() < 0 ? "INTERVAL '-" : "INTERVAL '";
  Int128 rest = Abs(value.integer());
  for (IntervalUnit unit = type.first_unit(); unit <= type.last_unit(); unit = UnitAfter(unit)) {
    if (unit != type.first_unit()) text += SeparatorBefore(unit);
    absl::StrAppend(&text, absl::Dec(static_cast<int64_t>(rest / LengthOf(unit)),
                                     unit > IntervalUnit::kDay ? absl::kZeroPad2 : absl::kNoPad));
    rest %= LengthOf(unit);
    if (unit == IntervalUnit::kSecond) text += FormatFraction(static_cast<int64_t>(rest));
  }
  return absl::StrCat(text, "'", absl::StripPrefix(type.ToSql(), "INTERVAL"));
}

}  // namespace parka::sql
