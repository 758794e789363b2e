#include "cli/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "common/error.h"
#include "common/terminal_text.h"

namespace parka {
namespace {

class StreamOutput : public OutputFile {
 public:
  StreamOutput(std::string path, bool is_endless)
      : path_(std::move(path)), is_endless_(is_endless) {
    if (path_.empty()) return;
    // A pipe, a device or a link is written through, not replaced.
    const std::filesystem::file_status status = std::filesystem::symlink_status(path_);
    if (!is_endless && (!exists(status) || is_regular_file(status)))
      staged_ = absl::StrCat(path_, ".", getpid(), ".tmp");
    stream_ = std::fopen((staged_.empty() ? path_ : staged_).c_str(), is_endless ? "abe" : "wbe");
    if (stream_ == nullptr) FailWriting();
    is_terminal_ = isatty(fileno(stream_)) != 0;
  }

  ~StreamOutput() override {
    if (stream_ != stdout) std::fclose(stream_);
    if (!staged_.empty()) std::remove(staged_.c_str());
  }
  StreamOutput(const StreamOutput&) = delete;
  StreamOutput& operator=(const StreamOutput&) = delete;

  void Append(std::string_view bytes) override {
    std::string escaped;
    if (is_terminal_) {
      escaped = EscapeControls(bytes);
      bytes = escaped;
    }
    if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) FailWriting();
    // A checkpoint must never be ahead of the rows. Pipes and terminals refuse the sync.
    if (is_endless_ &&
        (std::fflush(stream_) != 0 || (fdatasync(fileno(stream_)) != 0 && errno == EIO)))
      FailWriting();
  }

  void Finish() override {
    if (std::fflush(stream_) != 0) FailWriting();
    if (!staged_.empty() && std::rename(staged_.c_str(), path_.c_str()) != 0) FailWriting();
  }

  size_t TerminalWidth() const {
    winsize size{};
    return ioctl(fileno(stream_), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
  }

 private:
  [[noreturn]] void FailWriting() const {
    const int code = errno;
    Fail(ErrorKind::kIo, "can't write ", path_.empty() ? "to standard output" : path_, ": ",
         std::system_category().message(code));
  }

  std::string path_;
  bool is_endless_;
  std::string staged_;
  std::FILE* stream_ = stdout;
  bool is_terminal_ = isatty(STDOUT_FILENO) != 0;
};

}  // namespace

void PrintMessage(std::string_view message) {
  std::fputs((PrintableMessage(message) + "\n").c_str(), stderr);
}

void PrintText(std::string_view text) {
  const auto output = OpenOutput("");
  output->Append(text);
  output->Finish();
}

std::unique_ptr<OutputFile> OpenOutput(const std::string& path) {
  return std::make_unique<StreamOutput>(path, /*is_endless=*/false);
}

std::unique_ptr<OutputFile> OpenEndlessOutput(const std::string& path) {
  return std::make_unique<StreamOutput>(path, /*is_endless=*/true);
}

size_t TerminalWidthOf(const OutputFile& output) {
  const auto* stream = dynamic_cast<const StreamOutput*>(&output);
  return stream == nullptr ? 0 : stream->TerminalWidth();
}

}  // namespace parka
