#include "sql/types/java_regex.h"

#include <unicode/uregex.h>
#include <unicode/utext.h>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "common/text.h"
#include "format/utf16.h"

namespace parka::sql {

struct JavaRegex::State {
  std::string pattern;
  icu::LocalURegularExpressionPointer matcher;
  icu::LocalUTextPointer icu_text;
  std::string_view text;
};

JavaRegex::JavaRegex(std::string_view pattern) : state_(std::make_unique<State>()) {
  constexpr int32_t kMaxSteps = 20'000;  // In ICU's unit of 10,000: some seconds.
  constexpr int32_t kMaxStackBytes = 64 << 20;
  state_->pattern = pattern;
  const std::u16string translated = ToUtf16("(?:)" + IcuPatternOf(pattern));
  UErrorCode status = U_ZERO_ERROR;
  state_->matcher.adoptInstead(
      uregex_open(translated.data(), static_cast<int32_t>(translated.size()), 0, nullptr, &status));
  uregex_setTimeLimit(state_->matcher.getAlias(), kMaxSteps, &status);
  uregex_setStackLimit(state_->matcher.getAlias(), kMaxStackBytes, &status);
  if (status == U_REGEX_LOOK_BEHIND_LIMIT)
    Fail(ErrorKind::kUnsupported, "the regular expression ", Quoted(pattern),
         " looks behind without a limit, which isn't supported. Give one, as in \\s{0,9}");
  if (U_FAILURE(status) != 0) {
    Fail(ErrorKind::kInvalidInput, "the regular expression ", Quoted(pattern), " is malformed (",
         u_errorName(status), ")");
  }
}

JavaRegex::~JavaRegex() = default;

void JavaRegex::Reset(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  state_->text = text.empty() ? "" : text;
  state_->icu_text.adoptInstead(
      utext_openUTF8(state_->icu_text.orphan(), state_->text.data(), std::ssize(text), &status));
  uregex_setUText(state_->matcher.getAlias(), state_->icu_text.getAlias(), &status);
}

bool JavaRegex::Find() {
  UErrorCode status = U_ZERO_ERROR;
  const bool found = uregex_findNext(state_->matcher.getAlias(), &status) != 0;
  if (U_FAILURE(status) != 0) {
    Fail(ErrorKind::kUnsupported, "the regular expression ", Quoted(state_->pattern),
         " backtracks too much on ", Quoted(state_->text), ". Simplify it");
  }
  return found;
}

int JavaRegex::group_count() const {
  UErrorCode status = U_ZERO_ERROR;
  return uregex_groupCount(state_->matcher.getAlias(), &status);
}

std::optional<std::string_view> JavaRegex::Group(int number) const {
  UErrorCode status = U_ZERO_ERROR;
  const int64_t start = uregex_start64(state_->matcher.getAlias(), number, &status);
  const int64_t end = uregex_end64(state_->matcher.getAlias(), number, &status);
  if (number < 0 || U_FAILURE(status) != 0) {
    Fail(ErrorKind::kInvalidInput, "the regular expression ", Quoted(state_->pattern), " has ",
         Counted(group_count(), "group"), ", and so none with the number ", number);
  }
  return start < 0 ? std::nullopt : std::optional(state_->text.substr(start, end - start));
}

void JavaRegex::Expand(std::string_view replacement, std::string& out) const {
  for (std::string_view rest = replacement; !rest.empty();) {
    if (rest[0] != '$' && rest != "\\") {
      absl::ConsumePrefix(&rest, "\\");
      out += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    rest.remove_prefix(1);
    int number = -1;
    if (const size_t end = rest.find('}'); rest.starts_with('{') && end < rest.size()) {
      UErrorCode status = U_ZERO_ERROR;
      const std::string name(rest.substr(1, end - 1));
      number = uregex_groupNumberFromCName(state_->matcher.getAlias(), name.c_str(), -1, &status);
      if (U_FAILURE(status) != 0) number = -1;
      rest.remove_prefix(end + 1);
    } else {
      // A further digit belongs to the number only while there is such a group.
      for (; !rest.empty() && absl::ascii_isdigit(rest[0]); rest.remove_prefix(1)) {
        const int longer = std::max(number, 0) * 10 + rest[0] - '0';
        if (number >= 0 && longer > group_count()) break;
        number = longer;
      }
    }
    if (number < 0) {
      Fail(ErrorKind::kInvalidInput, "the replacement ", Quoted(replacement),
           " has a $ that names no group, or ends with a backslash. Put a backslash before either");
    }
    out += Group(number).value_or("");
  }
}

}  // namespace parka::sql
