// Where a command's rows and messages go.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/storage.h"

namespace parka {

// Prints the message and a newline to standard error, escaped. Thread-safe.
void PrintMessage(std::string_view message);

// To standard output.
void PrintText(std::string_view text);

// Standard output if `path` is empty. A file appears, or is replaced, only when it is finished.
// On a terminal, control characters are escaped.
std::unique_ptr<OutputFile> OpenOutput(const std::string& path);

// For rows without end: each write is passed on at once, and a file is appended to.
std::unique_ptr<OutputFile> OpenEndlessOutput(const std::string& path);

// The cells in a line, or 0 if it is not a terminal.
size_t TerminalWidthOf(const OutputFile& output);

}  // namespace parka
