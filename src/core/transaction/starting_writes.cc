#include "core/transaction/starting_writes.h"

#include <algorithm>
#include <cstdlib>

#include "common/error.h"
#include "common/text.h"
#include "core/config/file_names.h"
#include "core/config/instant_time.h"
#include "core/timeline/rollback_records.h"
#include "core/transaction/heartbeat.h"

namespace parka {
namespace {

// The wait is bounded: Java's instant stays requested while it looks up its keys, which may take
// long.
constexpr int64_t kMillisToStart = 10'000;

bool IsRecent(const TableContext& table, std::optional<int64_t> millis) {
  return millis && std::abs(table.ctx->clock().NowMillis() - *millis) < kMillisToStart;
}

// A write of Parka's is requested once more for a moment as it gives up. Its heartbeat goes next,
// so the mark in it is read first.
bool HasLiveJavaOwner(const TableContext& table, const InstantTime& time) {
  return !HasParkaHeartbeat(table, time) && OwnerOf(table, time) == Owner::kAlive;
}

// A write before `before` that Java has just requested. Either of its times will do: Java may
// request an instant long after it took it, and the storage's clock may be wrong.
std::optional<InstantTime> FindJustRequested(const Timeline& timeline, const InstantTime& before) {
  const TableContext& table = timeline.table();
  for (const Instant& write : timeline.Pending()) {
    if (write.time >= before || !write.is_write() || write.state != InstantState::kRequested)
      continue;
    const bool is_recent = IsRecent(table, table.MillisOf(write.time)) ||
                           IsRecent(table, timeline.ModifiedMillis(write));
    if (is_recent && HasLiveJavaOwner(table, write.time) && timeline.InputsOf(write).empty())
      return write.time;
  }
  return std::nullopt;
}

// Whether the instant is on the timeline, or has been archived or rolled back.
bool WasRequested(const Timeline& timeline, const InstantTime& time) {
  const auto is_or_removes_it = [&](const Instant& instant) {
    if (instant.time <= time || !instant.is_rollback_or_restore()) return instant.time == time;
    return std::ranges::count(timeline.PlanOf<RollbackPlan>(instant).targets, time,
                              &RollbackPlan::Target::time) > 0;
  };
  return timeline.IsArchived(time) || std::ranges::any_of(timeline.instants(), is_or_removes_it);
}

// An instant before `before` that Java is about to request. It starts the heartbeat first, and may
// leave that behind when it rolls the instant back. The file's time is no guide, since a client
// whose request failed may go on beating.
std::optional<InstantTime> FindUnrequested(const Timeline& timeline, const InstantTime& before) {
  const TableContext& table = timeline.table();
  if (table.config.features.requests_instants_at_once) return std::nullopt;
  for (const DirectoryEntry& beat : table.storage->List(table.PathOf(kHeartbeatFolder))) {
    InstantTime time(beat.name);
    if (IsDigits(beat.name) && time < before && IsRecent(table, table.MillisOf(time)) &&
        !WasRequested(timeline, time) && HasLiveJavaOwner(table, time))
      return time;
  }
  return std::nullopt;
}

std::optional<InstantTime> FindStarting(const Timeline& timeline, const InstantTime& before) {
  const std::optional<InstantTime> requested = FindJustRequested(timeline, before);
  return requested ? requested : FindUnrequested(timeline, before);
}

void FailIfFound(const std::optional<InstantTime>& starting) {
  if (!starting) return;
  Fail(ErrorKind::kConflict, "another writer is starting the instant ", *starting,
       ". Nothing was committed; run this again");
}

}  // namespace

void CheckNoWriteIsStarting(const Timeline& timeline) {
  FailIfFound(FindJustRequested(timeline, InstantTime::Latest()));
}

void CheckNoEarlierWriteIsStarting(const Timeline& timeline, const InstantTime& ours) {
  FailIfFound(FindStarting(timeline, ours));
}

void AwaitStartingWrites(const TableContextPtr& table) {
  while (FindStarting(Timeline(table), InstantTime::Latest())) PauseBeforeLookingAgain(*table);
}

}  // namespace parka
