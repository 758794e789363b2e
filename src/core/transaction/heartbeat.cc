#include "core/transaction/heartbeat.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "common/error.h"
#include "common/ticker.h"
#include "core/config/file_names.h"

namespace parka {
namespace {

constexpr std::string_view kParkaMark = "parka";  // Java's file is empty.

}  // namespace

std::string HeartbeatPath(const TableContext& table, const InstantTime& instant) {
  return table.PathOf(JoinPath(kHeartbeatFolder, instant.text()));
}

Heartbeat::Heartbeat(const TableContext& table, const InstantTime& instant, int64_t lease_millis)
    : ctx_(*table.ctx),
      storage_(table.storage),
      path_(HeartbeatPath(table, instant)),
      lease_millis_(storage_->is_remote() ? lease_millis : kHeartbeatExpiryMillis),
      mark_(kParkaMark),
      last_beat_millis_(ctx_.clock().NowMillis()) {
  if (storage_->is_remote()) absl::StrAppend(&mark_, " ", lease_millis, " ", ctx_.NewUuid());
  // Synced, so that after a power cut the instant is still known to have been Parka's.
  storage_->Replace(path_, mark_);
  if (!storage_->is_remote()) lock_ = storage_->LockPath(path_, ctx_, {});
  ticker_ = std::make_unique<Ticker>(std::min(lease_millis_, kHeartbeatExpiryMillis) / 4,
                                     [this] { Beat(); });
}

Heartbeat::~Heartbeat() {
  if (!storage_->is_remote() || !ticker_) return;
  ticker_.reset();
  try {
    if (IsOurs()) storage_->Replace(path_, kParkaMark);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the lease runs out by itself.
  }
}

void Heartbeat::Beat() {
  try {
    const int64_t now = ctx_.clock().NowMillis();
    if (!SeemsOurs()) return;
    storage_->Touch(path_);
    last_beat_millis_ = now;
  } catch (const Error& error) {
    ctx_.warn(error.what());  // If it leads to a rollback, the commit notices.
  }
}

bool Heartbeat::IsOurs() const {
  return !storage_->is_remote() || storage_->ReadIfExists(path_) == mark_;
}

bool Heartbeat::SeemsOurs() const {
  return !storage_->is_remote() ||
         ctx_.clock().NowMillis() - last_beat_millis_ < lease_millis_ / 2 || IsOurs();
}

void Heartbeat::Remove() noexcept {
  try {
    ticker_.reset();
    storage_->Delete(path_, Durability::kUnsynced);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later sweep takes it.
  }
}

bool HasParkaHeartbeat(const TableContext& table, const InstantTime& instant) {
  const std::optional<std::string> mark =
      table.storage->ReadIfExists(HeartbeatPath(table, instant));
  return mark && mark->starts_with(kParkaMark);
}

Owner OwnerOf(const TableContext& table, const InstantTime& instant, int64_t expiry_millis) {
  constexpr int64_t kGrainOfFileTimes = 1000;
  const std::string path = HeartbeatPath(table, instant);
  if (table.storage->IsLocked(path)) return Owner::kAlive;
  const std::vector<std::string> mark =
      absl::StrSplit(table.storage->ReadIfExists(path).value_or(""), ' ');
  int64_t lease_millis = 0;
  const bool is_by_parka = mark[0] == kParkaMark;
  if (is_by_parka && (mark.size() == 1 || !absl::SimpleAtoi(mark[1], &lease_millis)))
    return Owner::kDeadParka;
  const std::vector<DirectoryEntry> beats = table.storage->List(table.PathOf(kHeartbeatFolder));
  const auto beat = std::ranges::find(beats, instant.text(), &DirectoryEntry::name);
  if (beat == beats.end()) return Owner::kUnknown;
  const int64_t age = table.ctx->clock().NowMillis() - beat->modified_millis;
  if (is_by_parka)
    return age - kGrainOfFileTimes > lease_millis ? Owner::kDeadParka : Owner::kAlive;
  return age > expiry_millis ? Owner::kExpired : Owner::kAlive;
}

void PauseBeforeLookingAgain(const TableContext& table) {
  table.ctx->CheckCancelled();
  table.ctx->clock().SleepMillis(table.storage->is_remote() ? 250 : 50);
}

bool AwaitOwner(const TableContext& table, const InstantTime& instant, int64_t millis) {
  Clock& clock = table.ctx->clock();
  const int64_t start = clock.NowMillis();
  while (OwnerOf(table, instant) == Owner::kAlive) {
    if (clock.NowMillis() - start >= millis) return false;
    PauseBeforeLookingAgain(table);
  }
  return true;
}

}  // namespace parka
