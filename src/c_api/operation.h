// What stands behind a ParkaOperation: its context and options, its error and warnings, the text of
// its results, and its rows. This is also where exceptions become statuses.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "c_api/arguments.h"
#include "c_api/batch_pipe.h"
#include "c_api/rows.h"
#include "c_api/runtime_handle.h"
#include "catalog/sync/catalog_sync.h"
#include "common/operation_context.h"
#include "common/options/options.h"
#include "common/process.h"
#include "connectors/export/change_feed.h"
#include "parka/engine.h"

namespace parka {

// The handle and its streams share it. Thread-safe, except as noted.
class ApiOperation {
 public:
  explicit ApiOperation(ParkaRuntime runtime) : shared_runtime_(std::move(runtime)) {}

  // Only before Start.
  void CancelOnInterrupt() { cancels_on_interrupt_ = true; }
  void SetWarningCallback(ParkaWarningCallback callback, void* user_data) {
    warnings_.callback = callback;
    warnings_.user_data = user_data;
  }
  void SetMessageCallback(ParkaWarningCallback callback, void* user_data) {
    messages_.callback = callback;
    messages_.user_data = user_data;
  }
  void SetExecutors(std::shared_ptr<const Executors> executors) {
    executors_ = std::move(executors);
  }

  // Makes the context and the options. Throws if it has been called before.
  // `rewrite` may first take options out, or add some.
  void Start(ParkaOptionList options,
             const std::function<void(const OperationContext&, OptionList&)>& rewrite = nullptr);
  // Only after Start.
  OperationContext& ctx() const { return *ctx_; }
  const Options& options() const { return options_; }
  // The path of a request's table. If that is a name, its properties join the options.
  std::string ResolveTable(ParkaString table, bool may_create = false);
  bool is_sync_behind() const { return sync_->is_behind(); }

  void Cancel();
  // For a session, whose next script is not the one that was cancelled.
  void Resume();
  int64_t bytes_read();
  ParkaProgress progress();
  void QueueMessage(const std::string& text) { Queue(messages_, text); }
  // Returns the status of what `work` throws, and keeps its message as the error.
  ParkaStatus Guard(const std::function<void()>& work);
  const char* error() const { return error_; }
  // Gives the queued warnings and messages to their callbacks, on this thread.
  void FlushWarnings();

  // For results: views that last as long as the operation.
  ParkaString Keep(std::string text);
  ParkaStringList KeepList(std::vector<std::string> texts);

  // Only within the run. See OperationRows.
  void SetRereadableRows(SchemaPtr schema, std::function<BatchStream()> open);
  void SetReadOnceRows(SchemaPtr schema, BatchStream batches);
  // Throws if it has none.
  OperationRows& rows();

  // An operation that later calls go on with. Each getter throws if it is another kind.
  void SetSession(std::unique_ptr<SqlSession> session) { session_ = std::move(session); }
  SqlSession& session();
  void SetFeed(std::unique_ptr<ChangeFeed> feed) { feed_ = std::move(feed); }
  ChangeFeed& feed();
  // Held by each of those calls.
  std::mutex& turn() { return turn_; }

  // That of the latest pull on any of its streams.
  std::atomic<ParkaStatus> stream_status = PARKA_OK;
  std::atomic<bool> is_stopping = false;

  // What only some runs set.

  // Of a read: a stream of these of its columns, which may leave out rows that fail the predicate.
  std::function<BatchStream(const std::vector<int>& columns, const Predicate&)> open_narrowed;
  std::optional<WriteSummary> last_write;

 private:
  // Lines that wait for the caller's thread.
  struct LineQueue {
    ParkaWarningCallback callback = nullptr;
    void* user_data = nullptr;
    std::vector<std::string> lines;
  };

  void Queue(LineQueue& queue, const std::string& text);
  void NoteProgress(std::string_view work, size_t done, size_t total);

  const int fork_depth_ = ForkDepth();
  const ParkaRuntime shared_runtime_;
  bool cancels_on_interrupt_ = false;
  std::shared_ptr<const Executors> executors_;
  std::atomic<bool> has_started_ = false;
  std::atomic<const char*> error_ = "";
  Options options_;
  const std::shared_ptr<CatalogSyncHook> sync_ = std::make_shared<CatalogSyncHook>();

  std::mutex turn_;
  std::mutex mutex_;
  bool is_cancelled_ = false;
  LineQueue warnings_;
  LineQueue messages_;
  ParkaProgress progress_{.work = {""}};
  std::set<std::string> work_names_;
  // A deque never moves its items.
  std::deque<std::vector<std::string>> kept_texts_;
  std::deque<std::vector<ParkaString>> kept_views_;
  std::unique_ptr<OperationContext> ctx_;

  // Last, since they may use all of the above as they are destroyed.
  std::optional<OperationRows> rows_;
  std::unique_ptr<SqlSession> session_;
  std::unique_ptr<ChangeFeed> feed_;
};

// A new handle whose rows are those that `produce` gives, kept in memory or on disk.
ParkaOperation* NewOperationWithRows(const OperationContext& ctx, const SchemaPtr& schema,
                                     const BatchProducer& produce);

// The body of a C function that returns a status: guards `work`, then delivers the warnings.
ParkaStatus CallOn(ParkaOperation* handle, const std::function<void(ApiOperation&)>& work);

// The body of a C function that takes a request: starts the operation with the request's options,
// and fills `result` with what `run(operation, request)` returns.
template <typename Request, typename Result, typename Run>
ParkaStatus RunRequest(ParkaOperation* handle, const Request* request, Result* result,
                       const Run& run) {
  return CallOn(handle, [&](ApiOperation& operation) {
    const Request ours = StructOf(request, "the request");
    FillResult(result, [&] {
      operation.Start(ours.options);
      return run(operation, ours);
    });
  });
}

}  // namespace parka

struct ParkaOperation {
  std::shared_ptr<parka::ApiOperation> shared;
};
