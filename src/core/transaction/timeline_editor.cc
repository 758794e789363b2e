#include "core/transaction/timeline_editor.h"

#include <algorithm>
#include <ranges>

#include "core/transaction/heartbeat.h"
#include "core/transaction/listener.h"
#include "core/transaction/unlocked_commit.h"

namespace parka {
namespace {

constexpr int64_t kSecond = 1000;

// Java takes its instants from the clock alone, so within this second it would take the same one.
void AwaitEndOfSecond(const TableContext& table, const InstantTime& time) {
  Clock& clock = table.ctx->clock();
  const int64_t left = table.MillisOf(time).value_or(0) + kSecond - clock.NowMillis();
  if (left > 0) clock.SleepMillis(std::min(left, 2 * kSecond));
}

}  // namespace

TimelineEditor::TimelineEditor(TableContextPtr table, const Locking& locking)
    : table_(std::move(table)), locking_(locking) {
  if (!locking.caller_lock.is_held) lock_.emplace(*table_, locking);
}

const TimelinePtr& TimelineEditor::timeline() {
  if (is_stale_) {
    timeline_ = std::make_shared<Timeline>(table_);
    ObserveTimes();
    is_stale_ = false;
  }
  return timeline_;
}

void TimelineEditor::ObserveTime(const InstantTime& time) {
  if (time > newest_ && !(ignores_future_ && table_->IsAheadOfClock(time))) newest_ = time;
}

void TimelineEditor::IgnoreFutureTimes() {
  ignores_future_ = true;
  newest_ = {};
  timeline();
  ObserveTimes();
}

void TimelineEditor::ObserveTimes() {
  for (const Instant& instant : timeline_->instants()) {
    ObserveTime(instant.time);
    ObserveTime(instant.completion_time);
  }
}

InstantTime TimelineEditor::NextTime() {
  if (!timeline_) timeline();
  const bool has_millis = table_->config.features.has_millisecond_instants;
  const InstantTime now = table_->InstantTimeAt(table_->ctx->clock().NowMillis());
  const InstantTime time = has_millis ? now : now.WholeSeconds();
  if (time > newest_) return newest_ = time;
  const std::optional<int64_t> newest_millis = newest_.ToMillis();
  if (!newest_millis || table_->IsAheadOfClock(newest_)) {
    Fail(
        ErrorKind::kUnsupported, "the table's newest instant, ", newest_,
        ", is ahead of this machine's clock, ", time,
        ". If its writer is in another time zone, set hoodie.table.timeline.timezone to that zone. "
        "If its writer's clock was wrong, roll it back with `parka rollback TABLE`, giving the "
        "first "
        "such commit's instant if there is one. Otherwise correct this machine's clock");
  }
  return newest_ = has_millis ? InstantTime::FromMillis(*newest_millis + 1)
                              : InstantTime::FromMillis(*newest_millis + kSecond).WholeSeconds();
}

Instant TimelineEditor::NewInstant(Action action) {
  ObserveTime(TimelineListener::Of(*table_).NewestTime(*table_));
  InstantTime time = NextTime();
  // Never reuse the time of a withdrawn instant: its writer may still be cleaning up under that
  // time.
  while (table_->storage->OpenIfExists(HeartbeatPath(*table_, time))) time = NextTime();
  return {.time = time, .action = action};
}

void TimelineEditor::Publish(const Instant& instant, std::string_view content) {
  is_stale_ = true;
  const std::string path = table_->TimelinePathOf(instant.FileName());
  if (!table_->storage->PublishIfAbsent(path, content, Durability::kSynced) &&
      instant.state == InstantState::kRequested) {
    Fail(ErrorKind::kConflict, "a writer that doesn't share the lock took the instant ",
         instant.time);
  }
  if (!table_->config.features.has_millisecond_instants) AwaitEndOfSecond(*table_, instant.time);
}

InstantTime TimelineEditor::Complete(const Instant& instant, std::string_view content) {
  const Instant completed{instant.time,
                          table_->config.features.has_completion_times ? NextTime() : InstantTime(),
                          instant.completed_action(), InstantState::kCompleted};
  const std::string path = table_->TimelinePathOf(completed.FileName());
  const TableLock* lock = lock_ ? &*lock_ : locking_.caller_lock.lock;
  if (lock != nullptr) lock->CheckStillHeld();
  is_stale_ = true;
  const int64_t start = table_->ctx->clock().NowMillis();
  try {
    if (!table_->storage->PublishIfAbsent(path, content, Durability::kSynced)) {
      Fail(ErrorKind::kIo, path, " already exists");
    }
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error != nullptr && error->kind() == ErrorKind::kConflict) throw;  // The lease has ended.
    Fail(ErrorKind::kOutcomeUnknown, "the instant ", instant.time,
         " may or may not have been committed: ", failure.what(),
         ". Look for it with `parka timeline` before running this again");
  }
  const int64_t publishing_millis = table_->ctx->clock().NowMillis() - start;
  if (lock != nullptr && timeline_ && completed.is_write() && !lock->IsStillHeld())
    SettleUnlockedCommit(*timeline_, completed, publishing_millis, *lock);
  return completed.sort_time();
}

void TimelineEditor::Withdraw(const Instant& instant, InstantState from) {
  const std::vector<Instant> files = timeline()->FilesOf(instant);
  is_stale_ = true;
  for (const Instant& file : std::views::reverse(files)) {
    if (file.state >= from)
      table_->storage->Delete(table_->TimelinePathOf(file.FileName()), Durability::kSynced);
  }
}

}  // namespace parka
