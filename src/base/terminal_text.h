#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace parka {

struct TerminalText {
  std::string text;
  size_t width = 0;  // In cells.
};

// Control characters are escaped, so that a value can't break its line or drive the terminal. Text
// that is wider than `most_width` ends in an ellipsis.
TerminalText ForTerminal(std::string_view text, size_t most_width = SIZE_MAX);

}  // namespace parka
