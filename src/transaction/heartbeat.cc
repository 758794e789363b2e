#include "transaction/heartbeat.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "format/file_names.h"

namespace parka {
namespace {

constexpr std::string_view kParkaMark = "parka";  // Java's file is empty.

}  // namespace

std::string HeartbeatPath(const TableContext& table, const std::string& instant) {
  return table.PathOf(JoinPath(kHeartbeatFolder, instant));
}

Heartbeat::Heartbeat(const TableContext& table, const std::string& instant)
    : storage_(table.storage), path_(HeartbeatPath(table, instant)) {
  // Synced, so that after a power cut the instant is still known to have been Parka's.
  storage_->Replace(path_, kParkaMark);
  lock_ = storage_->TakeLock(path_, *table.runtime);
  thread_ = std::thread([this, runtime = table.runtime] {
    constexpr std::chrono::milliseconds kInterval(kHeartbeatExpiryMillis / 4);
    std::unique_lock lock(mutex_);
    while (!stop_requested_.wait_for(lock, kInterval, [&] { return stopping_; })) {
      try {
        storage_->Touch(path_);
      } catch (const Error& error) {
        runtime->warn(error.what());  // If it leads to a rollback, the commit notices.
      }
    }
  });
}

Heartbeat::~Heartbeat() { Stop(); }

void Heartbeat::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stop_requested_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Heartbeat::Remove() noexcept {
  try {
    Stop();
    storage_->Delete(path_, Durability::kUnsynced);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later sweep takes it.
  }
}

Owner OwnerOf(const TableContext& table, const std::string& instant) {
  const std::string path = HeartbeatPath(table, instant);
  if (table.storage->IsLocked(path)) return Owner::kAlive;
  if (table.storage->ReadIfExists(path) == kParkaMark) return Owner::kDeadParka;
  const std::vector<DirectoryEntry> beats = table.storage->List(table.PathOf(kHeartbeatFolder));
  const auto beat = std::ranges::find(beats, instant, &DirectoryEntry::name);
  if (beat == beats.end()) return Owner::kUnknown;
  const int64_t age = table.runtime->clock->NowMillis() - beat->modified_millis;
  return age > kHeartbeatExpiryMillis ? Owner::kExpired : Owner::kAlive;
}

bool AwaitOwner(const TableContext& table, const std::string& instant, int64_t millis) {
  constexpr int64_t kPollMillis = 50;
  Clock& clock = *table.runtime->clock;
  const int64_t start = clock.NowMillis();
  while (OwnerOf(table, instant) == Owner::kAlive) {
    if (clock.NowMillis() - start >= millis) return false;
    table.runtime->CheckCancelled();
    clock.SleepMillis(kPollMillis);
  }
  return true;
}

}  // namespace parka
