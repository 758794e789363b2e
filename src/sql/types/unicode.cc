#include "sql/types/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>

#include <absl/strings/ascii.h>

#include "common/error.h"
#include "common/text.h"

namespace parka::sql {
namespace {

std::string WithCase(std::string_view text, bool is_upper) {
  if (std::ranges::all_of(text, absl::ascii_isascii))
    return is_upper ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
  std::string out;
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  const std::string valid = WithValidUtf8(text);
  if (is_upper) {
    icu::CaseMap::utf8ToUpper("", 0, valid, sink, nullptr, status);
  } else {
    icu::CaseMap::utf8ToLower("", 0, valid, sink, nullptr, status);
  }
  return out;
}

}  // namespace

size_t FirstCharacterSize(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0xC2 || first > 0xF4) return 1;
  return std::min<size_t>(first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4, text.size());
}

int64_t CharacterCount(std::string_view text) {
  int64_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(FirstCharacterSize(text));
  return count;
}

std::vector<std::string_view> Characters(std::string_view text) {
  std::vector<std::string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.push_back(text.substr(0, FirstCharacterSize(text)));
  return characters;
}

std::string_view CharacterRange(std::string_view text, int64_t start, int64_t end) {
  int64_t index = 0;
  for (; index < start && !text.empty(); ++index) text.remove_prefix(FirstCharacterSize(text));
  if (end - index >= std::ssize(text)) return text;
  size_t size = 0;
  for (; index < end && size < text.size(); ++index) size += FirstCharacterSize(text.substr(size));
  return text.substr(0, size);
}

std::string_view Utf16Prefix(std::string_view text, int64_t units) {
  size_t size = 0;
  while (units > 0 && size < text.size()) {
    const size_t next = FirstCharacterSize(text.substr(size));
    units -= next == 4 ? 2 : 1;
    size += next;
  }
  if (units < 0)
    Fail(ErrorKind::kUnsupported, "Spark would cut a character of ", Quoted(text),
         " in two. Use substring");
  return text.substr(0, size);
}

std::u32string CodePoints(std::string_view text) {
  std::u32string codes;
  const auto size = static_cast<int32_t>(text.size());
  for (int32_t at = 0; at < size;) {
    UChar32 code = 0;
    U8_NEXT_OR_FFFD(text.data(), at, size, code);  // NOLINT: ICU's macro.
    codes += static_cast<char32_t>(code);
  }
  return codes;
}

void AppendCodePoint(char32_t code, std::string& out) {
  size_t at = out.size();
  out.resize(at + U8_LENGTH(code));
  if (at < out.size()) U8_APPEND_UNSAFE(out.data(), at, code);  // NOLINT: ICU's macro.
}

std::string WithValidUtf8(std::string_view text) {
  std::string out;
  for (const char32_t code : CodePoints(text)) AppendCodePoint(code, out);
  return out;
}

std::string WithAsciiDigits(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return std::string(text);
  std::string out;
  for (const char32_t code : CodePoints(text)) {
    const int32_t digit = code <= 0xFFFF ? u_charDigitValue(static_cast<UChar32>(code)) : -1;
    AppendCodePoint(digit < 0 ? code : U'0' + digit, out);
  }
  return out;
}

std::string ToUpper(std::string_view text) { return WithCase(text, /*is_upper=*/true); }
std::string ToLower(std::string_view text) { return WithCase(text, /*is_upper=*/false); }

std::string_view TrimAll(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || absl::ascii_iscntrl(letter); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace parka::sql
