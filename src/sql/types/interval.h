// Spark's three kinds of interval, to and from text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/types/value.h"

namespace parka::sql {

// The months or microseconds in one.
int64_t LengthOf(IntervalUnit unit);

// In any case, and in the singular or the plural.
std::optional<IntervalUnit> FindIntervalUnit(std::string_view word);

struct CalendarInterval {
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;

  // Of an interval of any kind.
  static CalendarInterval Of(const Value& value, const Type& type);
  // Throws if the months or days don't fit 32 bits.
  Value ToValue() const;
};

// Numbers with their units: "1 year -2 days".
struct IntervalOfUnits {
  CalendarInterval length;
  // The greatest and least that it names. A week counts as days, and what is finer as seconds.
  IntervalUnit first = IntervalUnit::kSecond;
  IntervalUnit last = IntervalUnit::kYear;
};
std::optional<IntervalOfUnits> ParseIntervalOfUnits(std::string_view text);

// The text for an interval of this type: "1 02:03", or "INTERVAL '1 02:03' DAY TO MINUTE".
std::optional<int64_t> ParseAnsiInterval(std::string_view text, const Type& type);

// What a cast to text gives.
std::string FormatInterval(const Value& value, const Type& type);

}  // namespace parka::sql
