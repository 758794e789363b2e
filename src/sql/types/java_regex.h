// Regular expressions with the meaning that java.util.regex gives them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace parka::sql {

// For one thread.
class JavaRegex {
 public:
  // Throws for a pattern that is malformed, or that we can't give Java's meaning.
  explicit JavaRegex(std::string_view pattern);
  ~JavaRegex();
  JavaRegex(const JavaRegex&) = delete;
  JavaRegex& operator=(const JavaRegex&) = delete;

  // Starts on a text, which must outlive the matching.
  void Reset(std::string_view text);
  // Moves to the next match. Throws if that takes too many steps.
  bool Find();

  // Not counting group 0, the whole match.
  int group_count() const;
  // A part of the text, or nullopt if the group took no part in the match.
  std::optional<std::string_view> Group(int number) const;
  std::string_view match() const { return Group(0).value_or(""); }
  // Appends a replacement, with its $1, ${name} and backslashes worked out for this match.
  void Expand(std::string_view replacement, std::string& out) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The pattern in the syntax of ICU, whose matcher we use. The two look alike, but ICU's classes,
// line ends and case folding are Unicode's, and Java's are mostly ASCII's.
std::string IcuPatternOf(std::string_view pattern);

}  // namespace parka::sql
