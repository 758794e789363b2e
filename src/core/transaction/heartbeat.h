// Heartbeats tell whether the process that owns an unfinished instant is still alive, and so
// whether others must wait for it or may roll it back.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "core/config/instant_time.h"
#include "core/timeline/instant.h"
#include "core/timeline/table_context.h"

namespace parka {

class Ticker;

// Java takes a writer for dead after this long without a beat.
inline constexpr int64_t kHeartbeatExpiryMillis = 120'000;

// Tells others that an instant's owner is alive. Java goes by the file's time. On disk, Parka goes
// by a lock on it, which outlasts any pause and ends with its process. On remote storage it too
// goes by the time, and the file says how long its lease is and whose.
class Heartbeat {
 public:
  // The caller holds the table's lock, and has seen that the instant has no live owner.
  Heartbeat(const TableContext& table, const InstantTime& instant, int64_t lease_millis);
  // Leaves the file, which then tells of a dead owner.
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  // Whether no other process has taken the instant over, or rolled it back, during a silence.
  bool IsOurs() const;
  // The same, but it asks storage only after such a silence.
  bool SeemsOurs() const;

  // For when the instant needs no owner any more.
  void Remove() noexcept;

 private:
  void Beat();

  const OperationContext& ctx_;
  std::shared_ptr<Storage> storage_;
  std::string path_;
  int64_t lease_millis_;
  std::string mark_;
  std::atomic<int64_t> last_beat_millis_;
  std::unique_ptr<PathLock> lock_;
  std::unique_ptr<Ticker> ticker_;
};

enum class Owner {
  kAlive,
  kDeadParka,
  kExpired,  // Another program's heartbeat has stopped.
  kUnknown,  // There is no heartbeat: Java keeps none unless it is set up for several writers.
};

Owner OwnerOf(const TableContext& table, const InstantTime& instant,
              int64_t expiry_millis = kHeartbeatExpiryMillis);
bool HasParkaHeartbeat(const TableContext& table, const InstantTime& instant);
std::string HeartbeatPath(const TableContext& table, const InstantTime& instant);

// One step of a wait for another writer. Throws if the command has been cancelled.
void PauseBeforeLookingAgain(const TableContext& table);

// Waits until the instant has no live owner. Returns false if that takes longer than `millis`.
bool AwaitOwner(const TableContext& table, const InstantTime& instant, int64_t millis);

}  // namespace parka
