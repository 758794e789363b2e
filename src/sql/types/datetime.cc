#include "sql/types/datetime.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "common/text.h"
#include "core/keys/joda.h"
#include "sql/types/java_numbers.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

constexpr absl::CivilDay kEpochDay(1970, 1, 1);
constexpr absl::CivilSecond kEpochSecond(1970, 1, 1);

// Takes all the digits at the start. Nullopt unless there are `min` to `max`.
std::optional<int> TakeNumber(std::string_view& text, size_t min, size_t max) {
  const auto size =
      static_cast<size_t>(std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin());
  int number = 0;
  if (size < min || size > max || !absl::SimpleAtoi(text.substr(0, size), &number))
    return std::nullopt;
  text.remove_prefix(size);
  return number;
}

// [+-]yyyy[-m[-d]]. It leaves text only after a day.
std::optional<int64_t> TakeDate(std::string_view& text, size_t max_year_digits) {
  const int sign = absl::ConsumePrefix(&text, "-") ? -1 : 1;
  if (sign > 0) absl::ConsumePrefix(&text, "+");
  const std::optional<int> year = TakeNumber(text, 4, max_year_digits);
  if (!year) return std::nullopt;
  Date date{int64_t{sign} * *year};
  for (int* part : {&date.month, &date.day}) {
    if (text.empty()) break;
    const auto number = absl::ConsumePrefix(&text, "-") ? TakeNumber(text, 1, 2) : std::nullopt;
    if (!number) return std::nullopt;
    *part = *number;
  }
  return date.is_valid() ? std::optional(date.days()) : std::nullopt;
}

// h[:m[:s[.fraction][zone]]]
bool ParseTimeOfDay(std::string_view text, ParsedTimestamp& time) {
  for (const auto& [unit, count] :
       {std::pair(kMicrosPerHour, 24), {kMicrosPerMinute, 60}, {kMicrosPerSecond, 60}}) {
    if (unit != kMicrosPerHour && !absl::ConsumePrefix(&text, ":")) return text.empty();
    const std::optional<int> number = TakeNumber(text, 1, 2);
    if (!number || *number >= count) return false;
    time.micros_of_day += *number * unit;
  }
  if (absl::ConsumePrefix(&text, ".")) {
    for (int64_t unit = kMicrosPerSecond / 10; !text.empty() && absl::ascii_isdigit(text[0]);
         unit /= 10, text.remove_prefix(1))
      time.micros_of_day += (text[0] - '0') * unit;
  }
  if (!text.empty()) time.zone = FindZone(JavaTrim(text));
  return text.empty() || time.zone;
}

// After its sign: h, hh, hhmm, hhmmss, h:m or h:mm:ss.
std::optional<int> OffsetOf(std::string_view text) {
  std::vector<std::string_view> parts = absl::StrSplit(text, ':');
  if (parts.size() == 1 && text.size() % 2 == 0) parts = absl::StrSplit(text, absl::ByLength(2));
  if (parts.size() > 3) return std::nullopt;
  int seconds = 0;
  for (size_t i = 0; i < 3; ++i) {
    std::string_view part = i < parts.size() ? parts[i] : "00";
    const auto number = TakeNumber(part, i > 0 && parts.size() == 3 ? 2 : 1, 2);
    if (!number || !part.empty() || *number >= 60) return std::nullopt;
    seconds = seconds * 60 + *number;
  }
  return seconds <= 18 * 3600 ? std::optional(seconds) : std::nullopt;
}

}  // namespace

int64_t Exact(Int128 number, int bits) {
  if (!Fits(number, bits))
    Fail(ErrorKind::kInvalidInput, "the result is out of the range of its type");
  return static_cast<int64_t>(number);
}

Date Date::Of(int64_t days) {
  // In eras of 400 years that begin on 1 March, so that a leap day comes last.
  constexpr int64_t kDaysPerEra = 146'097;
  const int64_t since_year_zero = days + 719'468;
  const int64_t day = FloorModulo(since_year_zero, kDaysPerEra);
  const int64_t year = (day - day / 1460 + day / 36'524 - day / 146'096) / 365;
  const auto of_year = static_cast<int>(day - (365 * year + year / 4 - year / 100));
  const int from_march = (5 * of_year + 2) / 153;
  return {FloorDivide(since_year_zero, kDaysPerEra) * 400 + year + int{from_march >= 10},
          (from_march + 2) % 12 + 1, of_year - (153 * from_march + 2) / 5 + 1};
}

int Date::month_length() const {
  constexpr std::array kLengths = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  const bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  return kLengths.at(month - 1) + int{month == 2 && is_leap};
}

bool Date::is_valid() const {
  return std::abs(year) < 1'000'000'000 && month >= 1 && month <= 12 && day >= 1 &&
         day <= month_length();
}

int64_t Date::days() const { return absl::CivilDay(year, month, day) - kEpochDay; }

int DayOfYear(int64_t days) {
  return static_cast<int>(days - Date{Date::Of(days).year}.days()) + 1;
}

int64_t AddMonths(int64_t days, int64_t months) {
  Date date = Date::Of(days);
  const int64_t total = date.year * 12 + date.month - 1 + months;
  date.year = FloorDivide(total, 12);
  date.month = static_cast<int>(FloorModulo(total, 12)) + 1;
  date.day = std::min(date.day, date.month_length());
  return date.days();
}

std::optional<Zone> FindZone(std::string_view name) {
  if (name == "Z") return Zone();
  std::string_view rest = name;
  const bool has_prefix = absl::ConsumePrefix(&rest, "UTC") || absl::ConsumePrefix(&rest, "GMT") ||
                          absl::ConsumePrefix(&rest, "UT");
  if (has_prefix && rest.empty()) return Zone();
  if (rest.starts_with('+') || rest.starts_with('-')) {
    const std::optional<int> seconds = OffsetOf(rest.substr(1));
    if (!seconds) return std::nullopt;
    return absl::FixedTimeZone(rest[0] == '-' ? -*seconds : *seconds);
  }
  // The system has other files among its zones, such as `localtime`.
  if (name.size() < 2 || !absl::ascii_isupper(name[0])) return std::nullopt;
  try {
    return JavaTimeZone(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Zone ZoneNamed(std::string_view name) {
  if (const std::optional<Zone> zone = FindZone(name)) return *zone;
  Fail(ErrorKind::kInvalidInput, Quoted(name),
       " is not a time zone. Give one such as Europe/Oslo or +08:00");
}

int OffsetSeconds(int64_t micros, Zone zone) {
  return zone == Zone() ? 0 : zone.At(absl::FromUnixMicros(micros)).offset;
}

int64_t ToLocal(int64_t micros, Zone zone) {
  return Exact(Int128{micros} + OffsetSeconds(micros, zone) * kMicrosPerSecond);
}

int64_t FromLocal(Int128 local, Zone zone, std::optional<int64_t> near) {
  if (zone == Zone()) return Exact(local);
  const int64_t seconds = FloorDivide(Exact(local), kMicrosPerSecond);
  const Zone::TimeInfo found = zone.At(kEpochSecond + seconds);
  const bool takes_second = found.kind == Zone::TimeInfo::REPEATED && near &&
                            OffsetSeconds(*near, zone) == zone.At(found.post).offset;
  const int64_t shift = absl::ToUnixSeconds(takes_second ? found.post : found.pre) - seconds;
  return Exact(local + Int128{shift} * kMicrosPerSecond);
}

int64_t AddToTimestamp(int64_t micros, int64_t months, int64_t days, int64_t more_micros,
                       Zone zone) {
  const auto move_to = [&](int64_t date) {
    const int64_t time_of_day = FloorModulo(ToLocal(micros, zone), kMicrosPerDay);
    micros = FromLocal(Int128{date} * kMicrosPerDay + time_of_day, zone, micros);
  };
  if (months != 0) move_to(AddMonths(DateOf(micros, zone), months));
  if (days != 0) move_to(DateOf(micros, zone) + days);
  return Exact(Int128{micros} + more_micros);
}

std::optional<int64_t> ParseDate(std::string_view text) {
  text = TrimAll(text);
  const std::optional<int64_t> days = TakeDate(text, 7);
  const bool has_ended = text.empty() || text[0] == ' ' || text[0] == 'T';
  return days && has_ended && Fits(*days, 32) ? days : std::nullopt;
}

std::optional<ParsedTimestamp> ParseTimestamp(std::string_view text) {
  const bool has_time_mark = text.starts_with('T');
  text = TrimAll(text);
  ParsedTimestamp time;
  const size_t first_mark = text.find_first_not_of("0123456789");
  if (has_time_mark || (first_mark < text.size() && text[first_mark] == ':')) {
    time.has_date = false;
    text.remove_prefix(int{has_time_mark});
  } else {
    const std::optional<int64_t> days = TakeDate(text, 6);
    if (!days) return std::nullopt;
    time.days = *days;
    if (text.empty()) return time;
    if (!absl::ConsumePrefix(&text, " ") && !absl::ConsumePrefix(&text, "T")) return std::nullopt;
  }
  return ParseTimeOfDay(text, time) ? std::optional(time) : std::nullopt;
}

std::string FormatDate(int64_t days) {
  const Date date = Date::Of(days);
  return absl::StrCat(date.year < 0      ? "-"
                      : date.year > 9999 ? "+"
                                         : "",
                      absl::Dec(std::abs(date.year), absl::kZeroPad4), "-",
                      absl::Dec(date.month, absl::kZeroPad2), "-",
                      absl::Dec(date.day, absl::kZeroPad2));
}

std::string FormatFraction(int64_t micros) {
  if (micros == 0) return "";
  const std::string text = absl::StrCat(".", absl::Dec(micros, absl::kZeroPad6));
  return text.substr(0, text.find_last_not_of('0') + 1);
}

std::string FormatLocalTime(int64_t local) {
  const int64_t time = FloorModulo(local, kMicrosPerDay);
  return absl::StrFormat("%s %02d:%02d:%02d%s", FormatDate(FloorDivide(local, kMicrosPerDay)),
                         time / kMicrosPerHour, time / kMicrosPerMinute % 60,
                         time / kMicrosPerSecond % 60, FormatFraction(time % kMicrosPerSecond));
}

}  // namespace parka::sql
