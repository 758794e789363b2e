#include "sql/types/time_pattern.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>

#include "common/error.h"
#include "common/text.h"

namespace parka::sql {
namespace {

// The most times that a letter may be repeated, or 0 if Spark lacks it.
int MaxCountOf(char letter) {
  for (const auto& [letters, count] : {std::pair("aF", 1),
                                       {"dhHkKmsV", 2},
                                       {"D", 3},
                                       {"GMLEQqzO", 4},
                                       {"XxZ", 5},
                                       {"y", 6},
                                       {"S", 9}}) {
    if (absl::StrContains(letters, letter)) return count;
  }
  return 0;
}

std::string Padded(int64_t number, int width) { return absl::StrFormat("%0*d", width, number); }

// For the letters O, X, x and Z.
std::string FormatOffset(int seconds, char letter, int count) {
  const bool is_localized = letter == 'O' || (letter == 'Z' && count == 4);
  if (letter == 'Z' && !is_localized)
    return FormatOffset(seconds, count == 5 ? 'X' : 'x', count == 5 ? 5 : 2);
  const int size = std::abs(seconds) - (is_localized || count > 3 ? 0 : std::abs(seconds) % 60);
  if (size == 0 && letter != 'x') return is_localized ? "GMT" : "Z";
  const char* colon = is_localized || count == 3 || count == 5 ? ":" : "";
  std::string text = absl::StrCat(is_localized ? "GMT" : "", seconds < 0 && size > 0 ? "-" : "+",
                                  Padded(size / 3600, is_localized && count == 1 ? 1 : 2));
  if (count > 1 || size % 3600 != 0) absl::StrAppend(&text, colon, Padded(size / 60 % 60, 2));
  if (size % 60 != 0) absl::StrAppend(&text, colon, Padded(size % 60, 2));
  return text;
}

// Java takes zones' names from its own tables. These are the ones that the system spells alike.
std::string ShortZoneName(int64_t micros, Zone zone, std::string_view zone_name, int count) {
  std::string name = zone.At(absl::FromUnixMicros(micros)).zone_abbr;
  const bool is_american = zone_name.starts_with("America/") && name.size() == 3 &&
                           absl::StrContains("PST PDT MST MDT CST CDT EST EDT", name);
  if (zone_name == "UTC") return count < 4 ? name : "Coordinated Universal Time";
  if (count < 4 && is_american) return name;
  Fail(ErrorKind::kUnsupported, "the pattern letter z isn't supported for the zone ", zone_name,
       " in that form. Use VV for its name, or XXX for its offset");
}

std::string FormatYear(int64_t year, int count) {
  if (count == 2) return Padded(std::abs(year) % 100, 2);
  const std::string digits = Padded(std::abs(year), count);
  return (year < 0 ? "-" : count >= 4 && std::ssize(digits) > count ? "+" : "") + digits;
}

}  // namespace

std::string_view MonthName(int month) {
  constexpr std::array<std::string_view, 12> kNames = {
      "January", "February", "March",     "April",   "May",      "June",
      "July",    "August",   "September", "October", "November", "December"};
  return kNames.at(month - 1);
}

std::string_view WeekdayName(int weekday) {
  constexpr std::array<std::string_view, 7> kNames = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                      "Friday", "Saturday", "Sunday"};
  return kNames.at(weekday);
}

bool TimePattern::Part::is_number() const {
  return letter != 0 && (absl::StrContains("ydDFhHkKmsS", letter) ||
                         (absl::StrContains("MLQq", letter) && count < 3));
}

TimePattern::TimePattern(std::string_view pattern) : pattern_(pattern) {
  const auto fail = [&](std::string_view problem) {
    Fail(ErrorKind::kInvalidInput, "the datetime pattern ", Quoted(pattern), " has ", problem,
         ". Spark's letters are GyQqMLdDEFaHhKkmsSVzOXxZ, and other text goes in single quotes");
  };
  bool is_quoted = false;
  int open_sections = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char letter = pattern[i];
    const bool opens_quote = !is_quoted && pattern.substr(i).starts_with("'''");
    if (opens_quote || (letter == '\'' && !pattern.substr(i).starts_with("''"))) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (letter == '[' || letter == ']')) {
      open_sections += letter == '[' ? 1 : -1;
      if (open_sections < 0 || open_sections > 100) fail("brackets that don't pair up");
      parts_.push_back({letter, 1});
    } else if (is_quoted || !(absl::ascii_isalpha(letter) || absl::StrContains("{}#", letter))) {
      i += int{letter == '\''};
      parts_.push_back({.text = {letter}});
    } else {
      const size_t end = std::min(pattern.find_first_not_of(letter, i), pattern.size());
      const auto count = static_cast<int>(end - i);
      if (count > MaxCountOf(letter) || (letter == 'V' && count != 2) ||
          (letter == 'O' && count != 1 && count != 4))
        fail(Quoted(pattern.substr(i, count)));
      parts_.push_back({letter, count});
      has_era_ = has_era_ || letter == 'G';
      i = end - 1;
    }
  }
  if (is_quoted) fail("a quote that isn't closed");
}

std::string TimePattern::Format(int64_t micros, Zone zone, std::string_view zone_name) const {
  const int64_t local = ToLocal(micros, zone);
  const int64_t days = FloorDivide(local, kMicrosPerDay);
  const int64_t time = FloorModulo(local, kMicrosPerDay);
  const int64_t hour = time / kMicrosPerHour;
  const Date date = Date::Of(days);
  const auto format = [&](char letter, int count) -> std::string {
    const auto name = [&](std::string_view full) {
      return std::string(count == 4 ? full : full.substr(0, 3));
    };
    constexpr std::array kOrdinals = {"1st", "2nd", "3rd", "4th"};
    const int quarter = (date.month + 2) / 3;
    switch (letter) {
      case 'G':
        if (count == 4) return date.year > 0 ? "Anno Domini" : "Before Christ";
        return date.year > 0 ? "AD" : "BC";
      case 'y':
        return FormatYear(has_era_ && date.year <= 0 ? 1 - date.year : date.year, count);
      case 'Q':
      case 'q':
        if (count == 4) return absl::StrCat(kOrdinals.at(quarter - 1), " quarter");
        return count == 3 ? absl::StrCat("Q", quarter) : Padded(quarter, count);
      case 'M':
      case 'L':
        return count > 2 ? name(MonthName(date.month)) : Padded(date.month, count);
      case 'd':
        return Padded(date.day, count);
      case 'D':
        return Padded(DayOfYear(days), count);
      case 'E':
        return name(WeekdayName(Weekday(days)));
      case 'F':
        return Padded((date.day - 1) % 7 + 1, count);
      case 'a':
        return hour < 12 ? "AM" : "PM";
      case 'H':
        return Padded(hour, count);
      case 'h':
        return Padded((hour + 11) % 12 + 1, count);
      case 'K':
        return Padded(hour % 12, count);
      case 'k':
        return Padded((hour + 23) % 24 + 1, count);
      case 'm':
        return Padded(time / kMicrosPerMinute % 60, count);
      case 's':
        return Padded(time / kMicrosPerSecond % 60, count);
      case 'S':
        return Padded(time % kMicrosPerSecond * 1000, 9).substr(0, count);
      case 'V':
        return std::string(zone_name);
      case 'z':
        return ShortZoneName(micros, zone, zone_name, count);
      case '[':
      case ']':
        return "";
      default:
        return FormatOffset(OffsetSeconds(micros, zone), letter, count);
    }
  };
  std::string text;
  for (const Part& part : parts_)
    text += part.letter == 0 ? part.text : format(part.letter, part.count);
  return text;
}

}  // namespace parka::sql
