// Reads text by a TimePattern, as strictly as java.time does.
#include <algorithm>
#include <array>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "common/text.h"
#include "sql/types/decimal.h"
#include "sql/types/time_pattern.h"

namespace parka::sql {
namespace {

using Part = TimePattern::Part;
using Parts = std::span<const Part>;

class PatternReader {
 public:
  PatternReader(std::string_view text, bool is_spark2) : rest_(text), is_spark2_(is_spark2) {}

  bool at_end() const { return rest_.empty(); }

  // Up to the end, or to the bracket that closes a section.
  bool Read(Parts parts) {
    for (; !parts.empty(); parts = parts.subspan(1)) {
      if (parts[0].letter == ']' && !is_spark2_) return true;
      if (parts[0].letter != '[' || is_spark2_) {
        if (!ReadPart(parts[0], parts.subspan(1))) return false;
        continue;
      }
      if (PatternReader attempt = *this; attempt.Read(parts.subspan(1))) *this = attempt;
      for (int depth = 1; depth > 0 && parts.size() > 1;) {
        parts = parts.subspan(1);
        depth += int{parts[0].letter == '['} - int{parts[0].letter == ']'};
      }
    }
    return true;
  }

  std::optional<ParsedTimestamp> Result() const {
    const std::optional<int64_t> days = Days();
    const std::optional<int64_t> hour = Hour();
    if (!days || !hour || Get('m', 0) > 59 || Get('s', 0) > 59) return std::nullopt;
    return ParsedTimestamp{*days,
                           *hour * kMicrosPerHour + Get('m', 0) * kMicrosPerMinute +
                               Get('s', 0) * kMicrosPerSecond + Get('S', 0) / 1000,
                           true, zone_};
  }

 private:
  bool Has(char letter) const { return fields_.at(letter - 'A').has_value(); }
  int64_t Get(char letter, int64_t otherwise) const {
    return fields_.at(letter - 'A').value_or(otherwise);
  }

  // A field that is given twice must agree with itself.
  bool Set(char letter, int64_t number) {
    if (letter == 'L') letter = 'M';
    if (Get(letter, number) != number && !is_spark2_) return false;
    fields_.at(letter - 'A') = number;
    return true;
  }

  bool Take(std::string_view word) {
    if (!absl::StartsWithIgnoreCase(rest_, word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  int64_t DigitCount() const {
    return std::ranges::find_if_not(rest_, absl::ascii_isdigit) - rest_.begin();
  }

  std::optional<int64_t> TakeDigits(int64_t count) {
    int64_t number = 0;
    if (count < 1 || count > DigitCount() || !absl::SimpleAtoi(rest_.substr(0, count), &number))
      return std::nullopt;
    rest_.remove_prefix(count);
    return number;
  }

  bool ReadPart(const Part& part, Parts later) {
    if (part.letter == 0)
      return is_spark2_ ? absl::ConsumePrefix(&rest_, part.text) : Take(part.text);
    if (is_spark2_) rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    if (part.is_number()) return is_spark2_ ? ReadAnyNumber(part, later) : ReadNumber(part, later);
    switch (part.letter) {
      case 'M':
      case 'L':
        for (int month = 1; month <= 12; ++month) {
          if (((part.count == 4 || is_spark2_) && Take(MonthName(month))) ||
              ((part.count == 3 || is_spark2_) && Take(MonthName(month).substr(0, 3))))
            return Set('M', month);
        }
        return false;
      case 'a':
        return Take("AM") ? Set('a', 0) : Take("PM") && Set('a', 1);
      case 'G':
        if (Take(part.count == 4 ? "Anno Domini" : "AD")) return Set('G', 1);
        return Take(part.count == 4 ? "Before Christ" : "BC") && Set('G', 0);
      case 'V':
      case 'z':
        return ReadZone(part);
      case '[':
      case ']':
        return false;
      default:
        return ReadOffset(part.letter, part.count);
    }
  }

  // The digits that a number always has, or 0 if that varies.
  static int FixedWidthOf(const Part& part) {
    if (part.letter == 'S') return part.count == 1 ? 1 : 0;
    return part.is_number() && part.count == (part.letter == 'D' ? 3 : 2) ? part.count : 0;
  }

  bool ReadNumber(const Part& part, Parts later) {
    if (part.letter == 'S') {
      const int64_t count = std::min<int64_t>(DigitCount(), part.count);
      const std::optional<int64_t> number = TakeDigits(count);
      return number &&
             Set('S', *number * static_cast<int64_t>(PowerOfTen(9 - static_cast<int>(count))));
    }
    if (FixedWidthOf(part) > 0) {
      const std::optional<int64_t> number = TakeDigits(part.count);
      return number && Set(part.letter, *number + (part.letter == 'y' ? 2000 : 0));
    }
    const bool is_long_year = part.letter == 'y' && part.count >= 4;
    const bool is_negative = part.letter == 'y' && Take("-");
    const bool has_plus = is_long_year && !is_negative && Take("+");
    // The numbers that follow with nothing between get their digits first.
    int64_t count = DigitCount();
    for (size_t i = 0; i < later.size() && FixedWidthOf(later[i]) > 0; ++i)
      count -= FixedWidthOf(later[i]);
    count = std::clamp<int64_t>(count, part.count, part.letter == 'D' && part.count == 2 ? 3 : 19);
    const std::optional<int64_t> number = TakeDigits(count);
    if (!number || (is_negative ? *number == 0 : is_long_year && has_plus != (count > part.count)))
      return false;
    return Set(part.letter, is_negative ? -*number : *number);
  }

  bool ReadAnyNumber(const Part& part, Parts later) {
    const bool is_adjacent = !later.empty() && later[0].is_number();
    if (is_adjacent && std::ssize(rest_) < part.count) return false;
    const int64_t count = is_adjacent ? std::min<int64_t>(DigitCount(), part.count) : DigitCount();
    const std::optional<int64_t> number = TakeDigits(count);
    if (!number || (part.letter == 'S' && *number > 999)) return false;
    if (part.letter != 'y') return Set(part.letter, *number);
    return part.count <= 2 && count == 2 ? Set('y', *number + 2000)
                                         : *number > 0 && Set('y', *number);
  }

  bool ReadOffset(char letter, int count) {
    const bool is_localized = letter == 'O' || (letter == 'Z' && count == 4);
    if (letter == 'Z' && !is_localized)
      return ReadOffset(count == 5 ? 'X' : 'x', count == 5 ? 5 : 2);
    if (is_localized && !Take("GMT")) return false;
    zone_ = Zone();
    const int sign = Take("-") ? -1 : Take("+") ? 1 : 0;
    if (sign == 0) return is_localized || (letter == 'X' && Take("Z"));
    const bool has_colons = is_localized || count == 3 || count == 5;
    const int64_t hour_digits = is_localized && count == 1 ? std::min<int64_t>(DigitCount(), 2) : 2;
    const std::optional<int64_t> hours = TakeDigits(hour_digits);
    const auto take_part = [&]() -> std::optional<int64_t> {
      const std::string_view before = rest_;
      const auto number = !has_colons || Take(":") ? TakeDigits(2) : std::nullopt;
      if (number && *number < 60) return number;
      rest_ = before;
      return std::nullopt;
    };
    const std::optional<int64_t> minutes = take_part();
    if (!hours || (!minutes && count > 1)) return false;
    const int64_t seconds = *hours * 3600 + minutes.value_or(0) * 60 +
                            (minutes && (is_localized || count > 3) ? take_part().value_or(0) : 0);
    zone_ = absl::FixedTimeZone(static_cast<int>(sign * seconds));
    return seconds <= int64_t{18} * 3600;
  }

  bool ReadZone(const Part& part) {
    const auto is_of_name = [](char letter) {
      return absl::ascii_isalnum(letter) || absl::StrContains("/_+-:", letter);
    };
    const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, is_of_name));
    const bool is_abbreviation = name.size() > 1 && name != "UTC" && name != "GMT" &&
                                 std::ranges::all_of(name, absl::ascii_isalpha);
    if (is_abbreviation && (part.letter == 'z' || FindZone(name))) {
      Fail(ErrorKind::kUnsupported, "the zone's name ", Quoted(name),
           " can't be parsed by a pattern. Replace it with an offset, or a name such as "
           "Europe/Oslo");
    }
    rest_.remove_prefix(name.size());
    // An offset needs its colon here.
    const size_t sign =
        absl::StrContains(name, '/') ? std::string_view::npos : name.find_first_of("+-");
    const bool is_short = sign != std::string_view::npos && name.find(':') != sign + 3;
    zone_ = is_abbreviation || is_short ? std::nullopt : FindZone(name);
    return zone_.has_value();
  }

  std::optional<int64_t> Days() const {
    if (Has('G') && Get('y', 1) < 1) return std::nullopt;
    if (Get('M', 1) > 12 || Get('d', 1) > 31) return std::nullopt;
    Date date{Has('y') && Get('G', 1) == 0 ? 1 - Get('y', 0) : Get('y', 1970),
              static_cast<int>(Get('M', 1)), static_cast<int>(Get('d', 1))};
    if (!date.is_valid()) return std::nullopt;
    if (!Has('D')) return date.days();
    if (Get('D', 0) > 366) return std::nullopt;
    const Date found = Date::Of(Date{date.year}.days() + Get('D', 0) - 1);
    const bool agrees = found.year == date.year && Get('M', found.month) == found.month &&
                        Get('d', found.day) == found.day;
    return agrees ? std::optional(found.days()) : std::nullopt;
  }

  std::optional<int64_t> Hour() const {
    if (Get('H', 0) > 23 || Get('K', 0) > 11 || Get('k', 1) < 1 || Get('k', 1) > 24 ||
        Get('h', 1) < 1 || Get('h', 1) > 12)
      return std::nullopt;
    const int64_t of_half_day = Get('K', Get('h', 0) % 12);
    const int64_t hour = Get('H', Has('k') ? Get('k', 0) % 24 : of_half_day + 12 * Get('a', 0));
    const bool agrees = Get('k', hour) % 24 == hour && Get('h', hour) % 12 == hour % 12 &&
                        Get('K', hour % 12) == hour % 12 && Get('a', hour / 12) == hour / 12;
    return agrees ? std::optional(hour) : std::nullopt;
  }

  std::string_view rest_;
  bool is_spark2_;
  std::array<std::optional<int64_t>, 'z' - 'A' + 1> fields_;  // By letter.
  std::optional<Zone> zone_;
};

}  // namespace

void TimePattern::CheckParses() const {
  for (const Part& part : parts_) {
    if (part.letter == 0 || !absl::StrContains("EFQq", part.letter)) continue;
    Fail(ErrorKind::kInvalidInput, "the datetime pattern ", Quoted(pattern_), " has ",
         std::string(1, part.letter), ", which is only for formatting");
  }
}

std::optional<ParsedTimestamp> TimePattern::Parse(std::string_view text) const {
  PatternReader reader(text, /*is_spark2=*/false);
  return reader.Read(parts_) && reader.at_end() ? reader.Result() : std::nullopt;
}

bool TimePattern::ParsesInSpark2(std::string_view text) const {
  PatternReader reader(text, /*is_spark2=*/true);
  return reader.Read(parts_) && reader.Result();
}

}  // namespace parka::sql
