#include "transaction/heartbeat.h"

#include <chrono>

#include "base/error.h"
#include "format/file_names.h"

namespace parka {

Heartbeat::Heartbeat(const TableContext& table, const std::string& instant)
    : storage_(table.storage),
      path_(table.PathOf(absl::StrCat(kMetaFolder, "/.heartbeat/", instant))) {
  storage_->PublishIfAbsent(path_, "", Durability::kUnsynced);
  thread_ = std::thread([this, runtime = table.runtime] {
    // Java takes a writer for dead after 120 seconds.
    constexpr std::chrono::seconds kInterval(30);
    std::unique_lock lock(mutex_);
    while (!stop_requested_.wait_for(lock, kInterval, [&] { return stopping_; })) {
      try {
        storage_->Replace(path_, "");
      } catch (const Error& error) {
        runtime->warn(error.what());  // If it leads to a rollback, the commit notices.
      }
    }
  });
}

Heartbeat::~Heartbeat() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stop_requested_.notify_all();
  thread_.join();
  try {
    storage_->Delete(path_, Durability::kUnsynced);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it expires by itself.
  }
}

}  // namespace parka
