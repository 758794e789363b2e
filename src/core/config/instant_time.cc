#include "core/config/instant_time.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include "common/error.h"
#include "common/text.h"

namespace parka {
namespace {

constexpr size_t kSecondsDigits = 14;
constexpr size_t kMillisDigits = 17;

}  // namespace

InstantTime InstantTime::FromMillis(int64_t millis) {
  return InstantTime(absl::StrFormat(
      "%s%03d",
      absl::FormatTime("%E4Y%m%d%H%M%S", absl::FromUnixMillis(millis), absl::UTCTimeZone()),
      (millis % 1000 + 1000) % 1000));
}

std::optional<int64_t> InstantTime::ToMillis() const {
  const std::string_view time = text_;
  if (!IsDigits(time) || time.size() < kSecondsDigits) return std::nullopt;
  const auto number = [&](size_t at, size_t size) {
    return std::stoi(std::string(time.substr(at, size)));
  };
  const absl::CivilSecond second(number(0, 4), number(4, 2), number(6, 2), number(8, 2),
                                 number(10, 2), number(12, 2));
  // CivilSecond normalizes a date such as February 30, which then no longer matches the text.
  if (!time.starts_with(absl::StrFormat("%04d%02d%02d%02d%02d%02d", second.year(), second.month(),
                                        second.day(), second.hour(), second.minute(),
                                        second.second()))) {
    return std::nullopt;
  }
  return absl::ToUnixMillis(absl::FromCivil(second, absl::UTCTimeZone())) +
         (time.size() >= kMillisDigits ? number(kSecondsDigits, 3) : 0);
}

InstantTime InstantTime::WholeSeconds() const {
  return InstantTime(std::string_view(text_).substr(0, kSecondsDigits));
}

InstantTime ParseQueryTime(std::string_view text,
                           const std::function<int64_t(int64_t)>& offset_at) {
  text = absl::StripAsciiWhitespace(text);
  if (text == "earliest" ||
      (IsDigits(text) && text.find_first_not_of('0') == std::string_view::npos)) {
    return InstantTime::Earliest();
  }
  // These needn't be a valid date: users subtract one from an instant to get a bound just before
  // it.
  if (IsDigits(text) && (text.size() == kSecondsDigits || text.size() == kMillisDigits)) {
    return InstantTime(text);
  }
  // As in Java, 10 digits are seconds since 1970, and 13 are milliseconds.
  if (int64_t count = 0; IsDigits(text) && (text.size() == 10 || text.size() == 13) &&
                         absl::SimpleAtoi(text, &count)) {
    const int64_t millis = text.size() == 10 ? count * 1000 : count;
    return InstantTime::FromMillis(millis + offset_at(millis));
  }
  for (const std::string_view format :
       {"%E4Y-%m-%d", "%E4Y-%m-%d %H:%M", "%E4Y-%m-%d %H:%M:%E*S", "%E4Y-%m-%dT%H:%M",
        "%E4Y-%m-%dT%H:%M:%E*S", "%E4Y-%m-%d %H:%M:%E*S%Ez", "%E4Y-%m-%dT%H:%M:%E*S%Ez"}) {
    absl::Time moment;
    if (IsDigits(text.substr(0, 4)) && absl::ParseTime(format, text, &moment, nullptr)) {
      const int64_t millis = absl::ToUnixMillis(moment);
      return InstantTime::FromMillis(millis + (format.ends_with("%Ez") ? offset_at(millis) : 0));
    }
  }
  constexpr size_t kDateDigits = 8;
  InstantTime midnight(absl::StrCat(text, "000000000"));
  if (text.size() == kDateDigits && midnight.ToMillis()) return midnight;
  Fail(ErrorKind::kInvalidInput, Quoted(text),
       " is not a time. Give an instant of 14 or 17 digits, a date such as 2025-03-04, or a "
       "timestamp such as '2025-03-04 05:06:07.891'");
}

}  // namespace parka
