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

bool IsStarting(const Timeline& timeline, const Instant& write) {
  if (!write.is_write() || write.state != InstantState::kRequested) return false;
  const TableContext& table = timeline.table();
  const auto taken = table.MillisOf(write.time);
  return taken && std::abs(table.ctx->clock().NowMillis() - *taken) < kMillisToStart &&
         OwnerOf(table, write.time) == Owner::kAlive && timeline.InputsOf(write).empty();
}

bool HasStartingWrite(const Timeline& timeline) {
  return std::ranges::any_of(timeline.Pending(),
                             [&](const Instant& write) { return IsStarting(timeline, write); });
}

[[noreturn]] void FailStarting(const Instant& write) {
  Fail(ErrorKind::kConflict, "another writer is starting the instant ", write.time,
       ". Nothing was committed; run this again");
}

}  // namespace

void CheckNoWriteIsStarting(const Timeline& timeline) {
  for (const Instant& write : timeline.Pending()) {
    if (IsStarting(timeline, write)) FailStarting(write);
  }
}

void CheckNoEarlierWriteIsStarting(const Timeline& timeline, const InstantTime& ours) {
  for (const Instant& write : timeline.Pending()) {
    // A write of Parka's is requested once more for a moment as it gives up. Its heartbeat goes
    // next, so that is read first.
    if (write.time < ours && write.state == InstantState::kRequested &&
        !HasParkaHeartbeat(timeline.table(), write.time) && IsStarting(timeline, write))
      FailStarting(write);
  }
}

void AwaitStartingWrites(const TableContextPtr& table) {
  while (HasStartingWrite(Timeline(table))) PauseBeforeLookingAgain(*table);
}

}  // namespace parka
