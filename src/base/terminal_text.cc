#include "base/terminal_text.h"

#include <cwchar>

#include <absl/strings/escaping.h>

namespace parka {

TerminalText ForTerminal(std::string_view text, size_t most_width) {
  TerminalText result;
  size_t cut_size = 0;
  size_t cut_width = 0;
  while (!text.empty()) {
    wchar_t letter = 0;
    std::mbstate_t state{};
    const size_t size = std::mbrtowc(&letter, text.data(), text.size(), &state);
    const int width = size == 0 || size > text.size() ? -1 : wcwidth(letter);
    const std::string shown =
        width < 0 ? absl::CHexEscape(text.substr(0, 1)) : std::string(text.substr(0, size));
    result.text += shown;
    result.width += width < 0 ? shown.size() : width;
    text.remove_prefix(width < 0 ? 1 : size);
    if (result.width > most_width) return {result.text.substr(0, cut_size) + "…", cut_width + 1};
    if (result.width < most_width) {
      cut_size = result.text.size();
      cut_width = result.width;
    }
  }
  return result;
}

}  // namespace parka
