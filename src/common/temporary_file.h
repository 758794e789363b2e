// A file in TMPDIR for bytes that don't fit in memory. It has no name, so it goes with the object,
// or with the process if that is killed.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"
#include "common/input_file.h"

namespace parka {

// Thread-safe, as long as no range is read or written while it is being written.
class TemporaryFile : public InputFile {
 public:
  // Must throw. It is called for a system call that has failed, with errno set.
  using FailureHandler = void (*)(std::string_view action, const std::string& path);

  explicit TemporaryFile(FailureHandler fail = FailFileCall);
  ~TemporaryFile() override;
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  // The file grows as needed.
  void Write(int64_t offset, std::string_view bytes) { WriteAll(offset, {bytes}); }
  // The parts follow each other. One large write is much cheaper for the kernel than many small.
  void WriteAll(int64_t offset, std::vector<std::string_view> parts);

  int64_t size() const override { return size_; }
  BufferPtr Read(int64_t offset, int64_t length) override;

 private:
  FailureHandler fail_;
  std::string path_;  // The name that it was created under, for messages.
  int descriptor_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace parka
