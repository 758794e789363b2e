#include "c_api/operation.h"

#include <new>

#include <absl/strings/str_replace.h>
#include <arrow/record_batch.h>

#include "c_api/interrupts.h"
#include "catalog/resolve_table.h"
#include "common/error.h"
#include "common/spill/batch_buffer.h"
#include "common/terminal_text.h"

namespace parka {

void ApiOperation::Start(ParkaOptionList options,
                         const std::function<void(const OperationContext&, OptionList&)>& rewrite) {
  if (has_started_.exchange(true))
    Fail(ErrorKind::kUsage, "this operation has run already. Make a new one for each request");
  OptionList given = OptionListOf(options);
  auto ctx = std::make_unique<OperationContext>(TakeRuntime(shared_runtime_, given));
  ctx->commit_hooks = {sync_};
  ctx->executors = executors_;
  if (warnings_.callback != nullptr)
    ctx->warn = [this](const std::string& text) { Queue(warnings_, text); };
  ctx->progress = std::bind_front(&ApiOperation::NoteProgress, this);
  if (rewrite) rewrite(*ctx, given);
  options_.SetAll(given);
  options_.WarnOfUnknownKeys(given, ctx->warn);
  ctx->storage_settings = options_.client_settings();
  if (options_.Has(Option::kRunId)) ctx->run_id = options_.Text(Option::kRunId);

  const std::scoped_lock lock(mutex_);
  ctx_ = std::move(ctx);
  if (is_cancelled_) ctx_->Cancel();
}

std::string ApiOperation::ResolveTable(ParkaString table, bool may_create) {
  ResolvedTable resolved = ResolveTableUri(*ctx_, TextOf(table, "table"), options_, may_create);
  options_ = std::move(resolved.options);
  ctx_->storage_settings = options_.client_settings();
  return resolved.path;
}

void ApiOperation::Cancel() {
  const std::scoped_lock lock(mutex_);
  is_cancelled_ = true;
  if (ctx_) ctx_->Cancel();
}

void ApiOperation::Resume() {
  const std::scoped_lock lock(mutex_);
  is_cancelled_ = false;
  if (ctx_) ctx_->Resume();
}

void ApiOperation::NoteProgress(std::string_view work, size_t done, size_t total) {
  const std::scoped_lock lock(mutex_);
  progress_ = {.work = ViewOf(*work_names_.emplace(done < total ? work : "").first),
               .done = static_cast<int64_t>(done),
               .total = static_cast<int64_t>(total)};
}

ParkaProgress ApiOperation::progress() {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

int64_t ApiOperation::bytes_read() {
  const std::scoped_lock lock(mutex_);
  return ctx_ ? ctx_->traffic.bytes_read.load() : 0;
}

ParkaStatus ApiOperation::Guard(const std::function<void()>& work) {
  try {
    if (fork_depth_ != ForkDepth()) {
      Fail(ErrorKind::kUnsupported,
           "these rows were opened before this process was forked, and their threads stayed "
           "behind. Make the call again in this process");
    }
    const auto watch = cancels_on_interrupt_ ? WatchForInterrupts([this] { Cancel(); }) : nullptr;
    work();
    return PARKA_OK;
  } catch (const std::exception& failure) {
    error_ = Keep(PrintableMessage(failure.what())).data;
    return StatusOf(failure);
  }
}

// A callback that ran on the warning's own thread could deadlock: Python may hold its lock while it
// releases a stream, and so waits for that thread.
void ApiOperation::Queue(LineQueue& queue, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (queue.callback != nullptr)
    queue.lines.push_back(absl::StrReplaceAll(PrintableMessage(text), {{"\n", " "}}));
}

void ApiOperation::FlushWarnings() {
  for (LineQueue* queue : {&warnings_, &messages_}) {
    std::unique_lock lock(mutex_);
    const std::vector<std::string> lines = std::exchange(queue->lines, {});
    lock.unlock();
    for (const std::string& text : lines) queue->callback(queue->user_data, text.c_str());
  }
}

ParkaString ApiOperation::Keep(std::string text) { return KeepList({std::move(text)}).items[0]; }

ParkaStringList ApiOperation::KeepList(std::vector<std::string> texts) {
  const std::scoped_lock lock(mutex_);
  const std::vector<ParkaString>& views =
      kept_views_.emplace_back(ViewsOf(kept_texts_.emplace_back(std::move(texts))));
  return {views.data(), views.size()};
}

void ApiOperation::SetRereadableRows(SchemaPtr schema, std::function<BatchStream()> open) {
  rows_.emplace(std::move(schema), /*is_rereadable=*/true, [this, open = std::move(open)] {
    if (ctx_) ctx_->Resume();  // An earlier reader may have been cancelled.
    return open();
  });
}

void ApiOperation::SetReadOnceRows(SchemaPtr schema, BatchStream batches) {
  rows_.emplace(std::move(schema), /*is_rereadable=*/false,
                [batches = std::move(batches)] { return batches; });
}

OperationRows& ApiOperation::rows() {
  if (!rows_) Fail(ErrorKind::kUsage, "the operation has no rows");
  return *rows_;
}

SqlSession& ApiOperation::session() {
  if (!session_) Fail(ErrorKind::kUsage, "the operation is not a session");
  return *session_;
}

ChangeFeed& ApiOperation::feed() {
  if (!feed_) Fail(ErrorKind::kUsage, "the operation is not a follower, or that has failed");
  return *feed_;
}

ParkaOperation* NewOperationWithRows(const OperationContext& ctx, const SchemaPtr& schema,
                                     const BatchProducer& produce) {
  const auto kept =
      std::make_shared<BatchBuffer>(std::make_shared<SpillArea>(ctx, ctx.buffer_budget() / 2));
  produce([&](const BatchPtr& batch) {
    ctx.CheckCancelled();
    if (batch->num_rows() > 0) kept->Append(batch);
  });
  kept->Seal();
  const auto operation = MakeProcessOwned<ApiOperation>(ParkaRuntime());
  operation->SetRereadableRows(schema, [kept] { return kept->Read(); });
  return new ParkaOperation{operation};
}

ParkaStatus CallOn(ParkaOperation* handle, const std::function<void(ApiOperation&)>& work) {
  if (handle == nullptr) return PARKA_ERROR_USAGE;
  ApiOperation& operation = *handle->shared;
  const ParkaStatus status = operation.Guard([&] { work(operation); });
  operation.FlushWarnings();
  return status;
}

}  // namespace parka

ParkaOperation* parka_operation_new(ParkaRuntime* runtime) try {
  return new ParkaOperation{
      parka::MakeProcessOwned<parka::ApiOperation>(runtime != nullptr ? *runtime : ParkaRuntime())};
} catch (const std::bad_alloc&) {
  return nullptr;
}

void parka_operation_free(ParkaOperation* operation) { delete operation; }

const char* parka_operation_error(const ParkaOperation* operation) {
  return operation != nullptr ? operation->shared->error() : "the operation is NULL";
}

void parka_operation_cancel(ParkaOperation* operation) {
  if (operation != nullptr) operation->shared->Cancel();
}

void parka_operation_cancel_on_interrupt(ParkaOperation* operation) {
  if (operation != nullptr) operation->shared->CancelOnInterrupt();
}

void parka_operation_on_warning(ParkaOperation* operation, ParkaWarningCallback callback,
                                void* user_data) {
  if (operation != nullptr) operation->shared->SetWarningCallback(callback, user_data);
}

void parka_operation_on_message(ParkaOperation* operation, ParkaWarningCallback callback,
                                void* user_data) {
  if (operation != nullptr) operation->shared->SetMessageCallback(callback, user_data);
}

ParkaStatus parka_operation_progress(ParkaOperation* operation, ParkaProgress* result) try {
  if (operation == nullptr) return PARKA_ERROR_USAGE;
  parka::FillResult(result, [&] { return operation->shared->progress(); });
  return PARKA_OK;
} catch (const std::exception& failure) {
  return parka::StatusOf(failure);
}

void parka_operation_flush_warnings(ParkaOperation* operation) {
  if (operation != nullptr) operation->shared->FlushWarnings();
}
