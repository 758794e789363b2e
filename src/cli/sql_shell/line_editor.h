// The SQL shell's input: editing, history and completion.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "common/operation_context.h"

struct editline;
struct history;

namespace parka {

// Reads lines from a terminal with libedit. There is one at a time.
class LineEditor {
 public:
  // Gives the words that Tab may complete, from the line that is being edited.
  using Words = std::function<std::set<std::string>(const std::string& line)>;

  // History is kept in that file, unless its path is empty.
  LineEditor(std::string history_file, Words words, const OperationContext& ctx);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // With its newline. Nullopt at the end of input, and once the context is cancelled.
  std::optional<std::string> Read(std::string prompt);
  void Remember(const std::string& text);

 private:
  static LineEditor& Of(editline* editor);
  int ReadCharacter(wchar_t* character) const;
  unsigned char Complete();

  std::string history_file_;
  Words words_;
  const OperationContext& ctx_;
  std::string prompt_;
  bool is_pasting_ = false;
  editline* editor_;
  struct history* history_;
};

}  // namespace parka
