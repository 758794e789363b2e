#include "connectors/ingest/async_services.h"

#include "engine/table.h"

namespace parka {

using namespace std::chrono_literals;

AsyncServices::AsyncServices(const OperationContext& ctx, std::string table, Options options,
                             std::function<void(const std::string&)> print)
    : ctx_(std::make_shared<Runtime>(std::max(ctx.threads() / 2, 1),
                                     std::max(ctx.memory_limit() / 2, kMinMemoryLimit))),
      table_(std::move(table)),
      options_(std::move(options)),
      print_(std::move(print)) {
  ctx_.warn = [this, warn = ctx.warn](const std::string& text) {
    if (!ctx_.cancelled()) warn(text);
  };
  ctx_.storage_settings = ctx.storage_settings;
  ctx_.run_id = ctx.run_id;
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void AsyncServices::OnCommit() {
  const std::scoped_lock lock(mutex_);
  is_due_ = true;
  changed_.notify_all();
}

void AsyncServices::Finish(const std::function<bool()>& should_stop) {
  std::unique_lock lock(mutex_);
  is_finishing_ = true;
  changed_.notify_all();
  while ((is_due_ || is_running_) && !should_stop()) changed_.wait_for(lock, 50ms);
}

void AsyncServices::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return is_due_; }) && !stop.stop_requested()) {
    is_due_ = false;
    is_running_ = true;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    try {
      for (const std::string& line :
           Table::Open(ctx_, table_, options_).RunDueServices({options_}).lines)
        print_(line);
    } catch (const std::exception& failure) {
      ctx_.warn(absl::StrCat("the table's services stopped: ", failure.what()));
    }
    const auto taken = std::chrono::steady_clock::now() - start;
    lock.lock();
    is_running_ = false;
    changed_.notify_all();
    changed_.wait_for(lock, stop, std::max<std::chrono::nanoseconds>(taken, 3s),
                      [&] { return is_finishing_; });
  }
}

}  // namespace parka
