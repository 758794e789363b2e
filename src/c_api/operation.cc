#include "c_api/operation.h"

#include <new>

#include <absl/strings/str_replace.h>

#include "c_api/interrupts.h"
#include "catalog/resolve_table.h"
#include "common/error.h"
#include "common/terminal_text.h"

namespace parka {

void ApiOperation::SetWarningCallback(ParkaWarningCallback callback, void* user_data) {
  warning_callback_ = callback;
  warning_user_data_ = user_data;
}

void ApiOperation::Start(ParkaOptionList options) {
  if (has_started_.exchange(true))
    Fail(ErrorKind::kUsage, "this operation has run already. Make a new one for each request");
  OptionList given = OptionListOf(options);
  auto ctx = std::make_unique<OperationContext>(TakeRuntime(shared_runtime_, given));
  ctx->commit_hooks = {sync_};
  ctx->executors = executors_;
  if (warning_callback_ != nullptr) ctx->warn = std::bind_front(&ApiOperation::QueueWarning, this);
  options_.SetAll(given);
  options_.WarnOfUnknownKeys(given, ctx->warn);
  ctx->storage_settings = options_.client_settings();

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
void ApiOperation::QueueWarning(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(absl::StrReplaceAll(PrintableMessage(text), {{"\n", " "}}));
}

void ApiOperation::FlushWarnings() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> warnings = std::exchange(warnings_, {});
  lock.unlock();
  if (warning_callback_ == nullptr) return;
  for (const std::string& text : warnings) warning_callback_(warning_user_data_, text.c_str());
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
    ctx_->Resume();  // An earlier reader may have been cancelled.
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

void parka_operation_flush_warnings(ParkaOperation* operation) {
  if (operation != nullptr) operation->shared->FlushWarnings();
}
