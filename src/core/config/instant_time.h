// The times of instants, as they appear on the timeline and in the names of data files. Java keeps
// them as strings, which HoodieInstantTimeGenerator formats and parses.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace parka {

// yyyyMMddHHmmssSSS, or 14 digits in old tables. Times compare as text. The text isn't checked,
// since Hudi also stores values that are no date, such as 00000000000000. The default is empty, and
// sorts first.
class InstantTime {
 public:
  InstantTime() = default;
  explicit InstantTime(std::string_view text) : text_(text) {}

  // Bounds that precede and follow every instant.
  static InstantTime Earliest() { return InstantTime("0"); }
  static InstantTime Latest() { return InstantTime("9"); }

  // Between times and epoch milliseconds, as if in UTC. Nullopt if it is no date and time.
  static InstantTime FromMillis(int64_t millis);
  std::optional<int64_t> ToMillis() const;
  // Its first 14 digits.
  InstantTime WholeSeconds() const;

  const std::string& text() const { return text_; }
  bool empty() const { return text_.empty(); }

  bool operator==(const InstantTime&) const = default;
  std::strong_ordering operator<=>(const InstantTime&) const = default;

  template <typename Sink>
  friend void AbslStringify(Sink& sink, const InstantTime& time) {
    sink.Append(time.text_);
  }

 private:
  std::string text_;
};

// A user's instant, date, timestamp or "earliest" as an instant time. Text without a UTC offset is
// taken to be in the timeline's time zone. Text with one is converted by `offset_at`, which gives
// that zone's offset at some epoch time, both in milliseconds. Throws kInvalidInput.
InstantTime ParseQueryTime(std::string_view text, const std::function<int64_t(int64_t)>& offset_at);

}  // namespace parka
