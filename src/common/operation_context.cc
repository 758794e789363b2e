#include "common/operation_context.h"

#include <cstdio>
#include <mutex>
#include <utility>

#include <absl/strings/str_format.h>

#include "common/error.h"
#include "common/executor.h"
#include "common/memory_pool.h"
#include "common/terminal_text.h"

namespace parka {

std::string Traffic::ToString() const {
  return absl::StrFormat(
      "%d requests (%d reads, %d listings, %d writes, %d deletes), %d bytes read, %d bytes written",
      reads + listings + writes + deletes, reads.load(), listings.load(), writes.load(),
      deletes.load(), bytes_read.load(), bytes_written.load());
}

OperationContext::OperationContext(std::shared_ptr<const Runtime> runtime)
    : warn([](const std::string& text) {
        absl::FPrintF(stderr, "warning: %s\n", PrintableMessage(text));
      }),
      progress([](std::string_view, size_t, size_t) {}),
      run_id(runtime->NewUuid()),
      runtime_(std::move(runtime)),
      memory_account_(std::make_shared<MemoryAccount>(runtime_->memory_pool())) {}

void OperationContext::ForEach(size_t count, const std::function<void(size_t)>& step,
                               int io_concurrency) const {
  const auto checked_step = [&](size_t index) {
    CheckCancelled();
    step(index);
  };
  io_concurrency > threads() ? ForEachConcurrently(count, checked_step, io_concurrency)
                             : runtime_->executor().ForEach(count, checked_step);
}

void OperationContext::ForEach(std::string_view work, size_t count,
                               const std::function<void(size_t)>& step, int io_concurrency) const {
  std::mutex mutex;
  size_t done = 0;
  progress(work, done, count);
  const auto reported_step = [&](size_t index) {
    step(index);
    const std::scoped_lock lock(mutex);
    progress(work, ++done, count);
  };
  ForEach(count, reported_step, io_concurrency);
}

void OperationContext::CheckCancelled() const {
  if (cancelled_) Fail(ErrorKind::kCancelled, "cancelled");
}

}  // namespace parka
