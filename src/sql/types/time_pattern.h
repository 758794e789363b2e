// Spark's datetime patterns, such as "yyyy-MM-dd HH:mm", which are java.time's in the US locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/types/datetime.h"

namespace parka::sql {

class TimePattern {
 public:
  // Throws for a pattern that Spark refuses.
  explicit TimePattern(std::string_view pattern);

  // `zone_name` is the one that `zone` was found by.
  std::string Format(int64_t micros, Zone zone, std::string_view zone_name) const;

  // Throws if the pattern has letters that are only for formatting.
  void CheckParses() const;
  // Nullopt unless all of `text` fits.
  std::optional<ParsedTimestamp> Parse(std::string_view text) const;
  // Whether Spark 2's SimpleDateFormat would take it: that allows any number of digits, and text
  // left over.
  bool ParsesInSpark2(std::string_view text) const;

  // A run of one letter; a bracket of an optional section; or, with no letter, literal text.
  struct Part {
    char letter = 0;
    int count = 0;
    std::string text;

    bool is_number() const;
  };

 private:
  std::string pattern_;
  std::vector<Part> parts_;
  bool has_era_ = false;
};

// In English, from January and from Monday.
std::string_view MonthName(int month);
std::string_view WeekdayName(int weekday);

}  // namespace parka::sql
