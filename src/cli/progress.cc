#include "cli/progress.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <mutex>
#include <utility>

#include <absl/strings/str_format.h>

namespace parka {

void ShowProgress(std::string_view work, size_t done, size_t total) {
  using std::chrono::milliseconds;
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  static std::mutex mutex;
  static std::chrono::steady_clock::time_point due;
  static bool is_drawn = false;

  const std::scoped_lock lock(mutex);
  const auto now = std::chrono::steady_clock::now();
  if (done == total) {
    if (std::exchange(is_drawn, false)) std::fputs("\r\x1b[K", stderr);
  } else if (done == 0) {
    due = now + milliseconds(is_terminal ? 500 : 5000);
  } else if (now >= due) {
    constexpr size_t kWidth = 30;
    const std::string bar(kWidth * done / total, '#');
    if (is_terminal) {
      absl::FPrintF(stderr, "\r%s [%-*s] %d%%\x1b[K", work, kWidth, bar, 100 * done / total);
    } else {
      absl::FPrintF(stderr, "%s: %d of %d\n", work, done, total);
    }
    is_drawn = is_terminal;
    due = now + milliseconds(is_terminal ? 100 : 5000);
  }
}

}  // namespace parka
