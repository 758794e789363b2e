#include "core/transaction/starting_writes.h"

#include <algorithm>
#include <cstdlib>

#include "common/error.h"
#include "core/config/instant_time.h"
#include "core/transaction/heartbeat.h"

namespace parka {
namespace {

// The wait is bounded: Java's instant stays requested while it looks up its keys, which may take
// long.
constexpr int64_t kMillisToStart = 10'000;

// Either time will do. Java may request an instant long after it took it, and the storage's clock
// may be wrong.
bool IsRecent(const Timeline& timeline, const Instant& requested) {
  const TableContext& table = timeline.table();
  const auto is_near = [now = table.ctx->clock().NowMillis()](int64_t millis) {
    return std::abs(now - millis) < kMillisToStart;
  };
  const auto taken = table.MillisOf(requested.time);
  return (taken && is_near(*taken)) || is_near(timeline.ModifiedMillis(requested));
}

bool IsStarting(const Timeline& timeline, const Instant& write) {
  if (!write.is_write() || write.state != InstantState::kRequested || !IsRecent(timeline, write))
    return false;
  // A write of Parka's is requested once more for a moment as it gives up. Its heartbeat goes next,
  // so the mark in it is read first.
  return !HasParkaHeartbeat(timeline.table(), write.time) &&
         OwnerOf(timeline.table(), write.time) == Owner::kAlive && timeline.InputsOf(write).empty();
}

bool HasStartingWrite(const Timeline& timeline) {
  return std::ranges::any_of(timeline.Pending(),
                             [&](const Instant& write) { return IsStarting(timeline, write); });
}

}  // namespace

void CheckNoWriteIsStarting(const Timeline& timeline, const InstantTime& before) {
  for (const Instant& write : timeline.Pending()) {
    if ((before.empty() || write.time < before) && IsStarting(timeline, write)) {
      Fail(ErrorKind::kConflict, "another writer is starting the instant ", write.time,
           ". Nothing was committed; run this again");
    }
  }
}

void AwaitStartingWrites(const TableContextPtr& table) {
  while (HasStartingWrite(Timeline(table))) PauseBeforeLookingAgain(*table);
}

}  // namespace parka
