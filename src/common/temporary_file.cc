#include "common/temporary_file.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include <arrow/buffer.h>
#include <climits>

namespace parka {

TemporaryFile::TemporaryFile(FailureHandler fail)
    : fail_(fail),
      path_(std::filesystem::temp_directory_path() / "parka-XXXXXX"),
      descriptor_(mkostemp(path_.data(), O_CLOEXEC)) {
  if (descriptor_ < 0) fail_("create", path_);
  unlink(path_.c_str());
}

TemporaryFile::~TemporaryFile() { close(descriptor_); }

void TemporaryFile::WriteAll(int64_t offset, std::vector<std::string_view> parts) {
  std::erase(parts, std::string_view());
  for (std::span<std::string_view> rest = parts; !rest.empty();) {
    std::vector<iovec> vectors;
    for (const std::string_view part : rest.first(std::min<size_t>(rest.size(), IOV_MAX)))
      vectors.push_back({const_cast<char*>(part.data()), part.size()});
    ssize_t count = pwritev(descriptor_, vectors.data(), static_cast<int>(vectors.size()), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_("write", path_);
    offset += count;
    for (; !rest.empty() && count >= std::ssize(rest[0]); rest = rest.subspan(1))
      count -= std::ssize(rest[0]);
    if (count > 0) rest[0].remove_prefix(count);
  }
  // Raises the size to this write's end, unless another thread has raised it further.
  for (int64_t size = size_; size < offset && !size_.compare_exchange_weak(size, offset);) {
  }
}

BufferPtr TemporaryFile::Read(int64_t offset, int64_t length) {
  length = std::clamp<int64_t>(size_ - offset, 0, length);
  BufferPtr bytes = Unwrap(arrow::AllocateBuffer(length));
  for (int64_t done = 0; done < length;) {
    const ssize_t count =
        pread(descriptor_, bytes->mutable_data() + done, length - done, offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_("read", path_);
    done += count;
  }
  return bytes;
}

}  // namespace parka
