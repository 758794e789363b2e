// Dates and times in the proleptic Gregorian calendar, as java.time has them. A date is days since
// 1970, and a timestamp microseconds. A "local" time is what a zone's clocks show, counted as if in
// UTC. Whatever overflows throws kInvalidInput.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/time/time.h>

#include "sql/types/value.h"

namespace parka::sql {

using Zone = absl::TimeZone;

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

inline int64_t FloorDivide(int64_t number, int64_t divisor) {
  return number / divisor - int{number % divisor < 0};
}
inline int64_t FloorModulo(int64_t number, int64_t divisor) {
  return number % divisor + (number % divisor < 0 ? divisor : 0);
}
// The number, if it fits that many bits.
int64_t Exact(Int128 number, int bits = 64);

struct Date {
  int64_t year = 1970;
  int month = 1;
  int day = 1;

  static Date Of(int64_t days);
  bool is_valid() const;
  int64_t days() const;
  int month_length() const;
};

// 0 for Monday.
inline int Weekday(int64_t days) { return static_cast<int>(FloorModulo(days + 3, 7)); }
int DayOfYear(int64_t days);
// The Thursday of the date's week, which gives ISO's week its year and number.
inline int64_t IsoThursday(int64_t days) { return days - Weekday(days) + 3; }
// It keeps the day of the month, or takes the month's last.
int64_t AddMonths(int64_t days, int64_t months);

// What Spark takes: Europe/Oslo, PST, Z, +05:30, UTC+8.
std::optional<Zone> FindZone(std::string_view name);
// The same, but it throws kInvalidInput.
Zone ZoneNamed(std::string_view name);

int OffsetSeconds(int64_t micros, Zone zone);
int64_t ToLocal(int64_t micros, Zone zone);
// A time that summer time skips moves forward. Of one that comes twice it takes the first, unless
// the other has the offset of the time `near`.
int64_t FromLocal(Int128 local, Zone zone, std::optional<int64_t> near = {});
inline int64_t DateOf(int64_t micros, Zone zone) {
  return FloorDivide(ToLocal(micros, zone), kMicrosPerDay);
}
inline int64_t StartOfDay(int64_t days, Zone zone) {
  return FromLocal(Int128{days} * kMicrosPerDay, zone);
}
// Months and days move the zone's calendar, and then microseconds pass.
int64_t AddToTimestamp(int64_t micros, int64_t months, int64_t days, int64_t more_micros,
                       Zone zone);

// What a cast of text takes.
std::optional<int64_t> ParseDate(std::string_view text);
struct ParsedTimestamp {
  int64_t days = 0;
  int64_t micros_of_day = 0;
  bool has_date = true;
  std::optional<Zone> zone;

  Int128 local() const { return Int128{days} * kMicrosPerDay + micros_of_day; }
};
std::optional<ParsedTimestamp> ParseTimestamp(std::string_view text);

// What a cast to text gives.
std::string FormatDate(int64_t days);
std::string FormatLocalTime(int64_t local);
// ".25" for 250000, and "" for 0.
std::string FormatFraction(int64_t micros);

}  // namespace parka::sql
