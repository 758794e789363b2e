#include "cli/sql_shell/line_editor.h"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cwchar>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "common/terminal_text.h"
#include "common/text.h"

namespace parka {
namespace {

constexpr const char* kMarkPastes = "\x1b[?2004h";
constexpr const char* kStopMarkingPastes = "\x1b[?2004l";

}  // namespace

LineEditor& LineEditor::Of(editline* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

LineEditor::LineEditor(std::string history_file, Words words, const OperationContext& ctx)
    : history_file_(std::move(history_file)),
      words_(std::move(words)),
      ctx_(ctx),
      editor_(el_init("parka", stdin, stderr, stderr)),
      history_(history_init()) {
  constexpr int kRemembered = 2000;
  HistEvent event;
  history(history_, &event, H_SETSIZE, kRemembered);
  history(history_, &event, H_SETUNIQUE, 1);
  history(history_, &event, H_LOAD, history_file_.c_str());
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_HIST, history, history_);
  el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return Of(editor).prompt_.c_str(); });
  el_set(
      editor_, EL_GETCFN,
      +[](EditLine* editor, wchar_t* character) { return Of(editor).ReadCharacter(character); });
  el_set(
      editor_, EL_ADDFN, "complete", "Complete a name",
      +[](EditLine* editor, int) { return Of(editor).Complete(); });
  el_set(editor_, EL_BIND, "^I", "complete", nullptr);
  el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_set(
      editor_, EL_ADDFN, "paste", "Begin or end pasted text",
      +[](EditLine* editor, int) -> unsigned char {
        Of(editor).is_pasting_ = !Of(editor).is_pasting_;
        return CC_NORM;
      });
  for (const char* mark : {"\\e[200~", "\\e[201~"})
    el_set(editor_, EL_BIND, mark, "paste", nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
}

std::optional<std::string> LineEditor::Read(std::string prompt) {
  prompt_ = std::move(prompt);
  el_resize(editor_);
  int count = 0;
  std::fputs(kMarkPastes, stderr);
  const char* line = el_gets(editor_, &count);
  std::fputs(kStopMarkingPastes, stderr);
  if (line == nullptr) is_pasting_ = false;
  return line == nullptr || count <= 0 ? std::nullopt : std::optional<std::string>(line);
}

void LineEditor::Remember(const std::string& text) {
  HistEvent event;
  history(history_, &event, H_ENTER, text.c_str());
  history(history_, &event, H_SAVE, history_file_.c_str());
}

// libedit's own reader ends only if a signal interrupts read(). So it would miss a Ctrl-C that
// comes while it echoes a key, or that another thread handles.
int LineEditor::ReadCharacter(wchar_t* character) const {
  constexpr int kPollMillis = 100;
  constexpr auto kInvalid = static_cast<size_t>(-1);
  constexpr auto kIncomplete = static_cast<size_t>(-2);
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  std::mbstate_t state{};
  while (!ctx_.cancelled()) {
    if (poll(&input, 1, kPollMillis) <= 0) continue;
    char byte = 0;
    if (const ssize_t count = read(STDIN_FILENO, &byte, 1); count <= 0)
      return static_cast<int>(count);
    const size_t length = std::mbrtowc(character, &byte, 1, &state);
    if (length == kInvalid) state = {};
    if (length != kInvalid && length != kIncomplete) return 1;
  }
  errno = EINTR;
  return -1;
}

unsigned char LineEditor::Complete() {
  constexpr size_t kMaxListed = 100;
  const LineInfo& info = *el_line(editor_);
  const char* start = info.cursor;
  while (start > info.buffer &&
         (absl::ascii_isalnum(start[-1]) || start[-1] == '_' || !absl::ascii_isascii(start[-1])))
    --start;
  const std::string typed(start, info.cursor);
  const bool is_in_text = std::count(info.buffer, info.cursor, '\'') % 2 == 1;
  if (is_pasting_ || is_in_text || (typed.empty() && (start == info.buffer || start[-1] != '.')))
    return el_insertstr(editor_, "\t") == 0 ? CC_REFRESH : CC_ERROR;
  std::vector<std::string> matches;
  for (const std::string& word : words_({info.buffer, info.lastchar})) {
    if (absl::StartsWithIgnoreCase(word, typed) && ForTerminal(word).text == word)
      matches.push_back(word);
  }
  if (matches.empty()) return CC_REFRESH_BEEP;
  std::string common = matches[0];
  for (const std::string& word : matches)
    common.resize(
        std::ranges::mismatch(common, word, {}, absl::ascii_tolower, absl::ascii_tolower).in1 -
        common.begin());
  if (common.size() > typed.size()) {
    const bool is_lower =
        absl::AsciiStrToLower(typed) == typed && absl::AsciiStrToUpper(common) == common;
    el_insertstr(editor_,
                 (is_lower ? absl::AsciiStrToLower(common) : common).substr(typed.size()).c_str());
    return CC_REFRESH;
  }
  matches.resize(std::min(matches.size(), kMaxListed));
  if (matches.size() > 1) std::fprintf(stderr, "\n%s\n", JoinList(matches, "  ").c_str());
  return matches.size() > 1 ? CC_REDISPLAY : CC_REFRESH;
}

}  // namespace parka
