// Who is working on an unfinished instant.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "timeline/instant.h"
#include "timeline/table_context.h"

namespace parka {

// Java takes a writer for dead after this long without a beat.
inline constexpr int64_t kHeartbeatExpiryMillis = 120'000;

// Tells others that an instant's owner is alive. Java goes by the file's time. Parka goes by a
// lock on it, which outlasts any pause and ends with its process.
class Heartbeat {
 public:
  // The caller holds the table's lock, and has seen that the instant has no live owner.
  Heartbeat(const TableContext& table, const std::string& instant);
  // Leaves the file, which then tells of a dead owner.
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  // For when the instant needs no owner any more.
  void Remove() noexcept;

 private:
  void Stop();

  std::shared_ptr<Storage> storage_;
  std::string path_;
  std::unique_ptr<Lock> lock_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  std::thread thread_;
};

enum class Owner {
  kAlive,
  kDeadParka,
  kExpired,  // Another program's heartbeat has stopped.
  kUnknown,  // There is no heartbeat: Java keeps none unless it is set up for several writers.
};

Owner OwnerOf(const TableContext& table, const std::string& instant);
std::string HeartbeatPath(const TableContext& table, const std::string& instant);

// Waits until the instant has no live owner. Returns false if that takes longer than `millis`.
bool AwaitOwner(const TableContext& table, const std::string& instant, int64_t millis);

}  // namespace parka
