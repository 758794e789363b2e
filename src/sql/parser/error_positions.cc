#include "sql/parser/error_positions.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>

#include "common/terminal_text.h"

namespace parka {
namespace {

constexpr std::string_view kMarkStart = "/*@";

}  // namespace

std::string PlaceMark(size_t offset) { return absl::StrCat(kMarkStart, offset, "*/"); }

std::optional<size_t> MarkedPlace(std::string_view translation, size_t position) {
  const size_t mark = translation.rfind(kMarkStart, position);
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view digits = translation.substr(mark + kMarkStart.size());
  size_t offset = 0;
  const bool is_number = std::from_chars(digits.begin(), digits.end(), offset).ec == std::errc();
  return is_number && offset != kNoOffset ? std::optional(offset) : std::nullopt;
}

std::string PointAt(std::string_view script, size_t offset) {
  constexpr size_t kContext = 60;
  const auto whole_letter = [&](size_t at) {
    while (at > 0 && at < script.size() && (script[at] & 0xC0) == 0x80) --at;
    return at;
  };
  const auto shown = [&](size_t first, size_t end) {
    std::string text(script.substr(first, end - first));
    std::ranges::replace_if(text, absl::ascii_isspace, ' ');
    return ForTerminal(text);
  };
  offset = whole_letter(std::min(offset, script.size()));
  const size_t line_start = script.substr(0, offset).rfind('\n') + 1;
  const size_t line_end = std::min(script.find('\n', offset), script.size());
  const size_t first = whole_letter(std::max(line_start, offset - std::min(offset, kContext)));
  const size_t end = whole_letter(std::min(line_end, offset + kContext));
  const std::string indent = first > line_start ? "  ..." : "  ";
  const TerminalText before = shown(std::min(first, offset), offset);
  return absl::StrCat(indent, before.text, shown(offset, std::max(end, offset)).text,
                      end < line_end ? "..." : "", "\n",
                      std::string(indent.size() + before.width, ' '), "^");
}

}  // namespace parka
