// What belongs to one operation, such as a command or a call of the library.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/runtime.h"

namespace parka {

// The calls that storage has made, retries included, and the bytes of files that they carried.
struct Traffic {
  std::atomic<int64_t> reads = 0;
  std::atomic<int64_t> listings = 0;
  std::atomic<int64_t> writes = 0;
  std::atomic<int64_t> deletes = 0;
  std::atomic<int64_t> bytes_read = 0;
  std::atomic<int64_t> bytes_written = 0;

  std::string ToString() const;
};

class CommitHook;
class Executors;
class MemoryAccount;

// Shared by all the work of one operation. Set the fields before the work starts.
class OperationContext {
 public:
  explicit OperationContext(std::shared_ptr<const Runtime> runtime);

  std::function<void(const std::string&)> warn;  // Must be thread-safe.
  // Told of long work, such as "compacting", as its steps end. Called by one thread at a time.
  std::function<void(std::string_view work, size_t done, size_t total)> progress;

  // Recorded in each of its commits. A new UUID, unless the user gives one.
  std::string run_id;

  // For every path of the operation. A table's own options go on top.
  std::map<std::string, std::string> storage_settings;
  mutable Traffic traffic;

  // Run after each write and table service. See engine/commit_hook.h.
  std::vector<std::shared_ptr<CommitHook>> commit_hooks;
  // Set in the driver of a cluster. See engine/executors.h.
  std::shared_ptr<const Executors> executors;

  const Runtime& runtime() const { return *runtime_; }
  // These are the runtime's.
  Clock& clock() const { return *runtime_->clock; }
  int threads() const { return runtime_->threads(); }
  int64_t memory_limit() const { return runtime_->memory_limit(); }
  int64_t buffer_budget() const { return runtime_->buffer_budget(); }
  int64_t task_budget() const { return runtime_->task_budget(); }
  std::string NewUuid() const { return runtime_->NewUuid(); }

  // What it holds of the runtime's memory pool.
  const std::shared_ptr<MemoryAccount>& memory_account() const { return memory_account_; }

  // Executor::ForEach, checking for cancellation before each step. Steps that mostly wait may ask
  // for an `io_concurrency` above the number of threads, and so many then run at once.
  void ForEach(size_t count, const std::function<void(size_t)>& step, int io_concurrency = 0) const;
  // The same, reporting its progress.
  void ForEach(std::string_view work, size_t count, const std::function<void(size_t)>& step,
               int io_concurrency = 0) const;

  // Makes its running work throw kCancelled soon. Safe in a signal handler.
  void Cancel() { cancelled_ = true; }
  // Lets new work run, once the cancelled work has ended.
  void Resume() { cancelled_ = false; }
  bool cancelled() const { return cancelled_; }
  void CheckCancelled() const;

 private:
  std::shared_ptr<const Runtime> runtime_;
  std::shared_ptr<MemoryAccount> memory_account_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace parka
