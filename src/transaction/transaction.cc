#include "transaction/transaction.h"

#include <algorithm>

#include "base/error.h"
#include "format/bytes.h"

namespace parka {
namespace {

constexpr int64_t kMostMillisAhead = 60'000;

void MarkPartition(const TableContext& table, const std::string& partition,
                   const std::string& time) {
  const std::string path = JoinPath(table.PathOf(partition), kPartitionMarkerFile);
  if (table.storage->OpenIfExists(path) || table.storage->OpenIfExists(path + ".parquet")) return;
  const int64_t depth = partition.empty() ? 0 : std::ranges::count(partition, '/') + 1;
  table.storage->PublishIfAbsent(
      path, FormatProperties({{"commitTime", time}, {"partitionDepth", absl::StrCat(depth)}}),
      Durability::kSynced);
}

}  // namespace

Transaction::Transaction(TableContextPtr table, TimelinePtr read, Locking locking)
    : table_(std::move(table)), read_(std::move(read)), locking_(locking) {
  const auto lock = LockUnlessHeld();
  instant_ = {.time = NextTime(Timeline(table_)),
              .action = table_->config.merge_on_read ? "deltacommit" : "commit"};
  bool is_taken = false;
  try {
    heartbeat_.emplace(*table_, time());
    is_taken = !table_->storage->PublishIfAbsent(PathIn(InstantState::kRequested), "",
                                                 Durability::kSynced);
    if (!is_taken) {
      table_->storage->PublishIfAbsent(PathIn(InstantState::kInflight), Serialize({}),
                                       Durability::kSynced);
    }
  } catch (...) {
    Abort();
    throw;
  }
  if (is_taken) {
    Fail(ErrorKind::kConflict, "a writer that doesn't share the lock took the instant ", time());
  }
}

Transaction::~Transaction() {
  if (!may_be_committed_) Abort();
}

std::optional<TableLock> Transaction::LockUnlessHeld() const {
  if (locking_.is_held) return std::nullopt;
  return std::optional<TableLock>(std::in_place, *table_, locking_.wait_millis);
}

std::string Transaction::NextTime(const Timeline& timeline) const {
  const bool utc = table_->config.timeline_is_utc;
  const int64_t now = table_->runtime->clock->NowMillis();
  const std::string newest = timeline.NewestTime();
  std::string time = FormatInstantTime(now, utc);
  if (time > newest) return time;
  // Both as wall-clock readings, which is how instants compare when summer time ends.
  const std::optional<int64_t> newest_millis = InstantTimeMillis(newest, /*utc=*/true);
  if (!newest_millis ||
      *newest_millis - InstantTimeMillis(time, /*utc=*/true).value_or(0) > kMostMillisAhead) {
    Fail(ErrorKind::kUnsupported, "the table's newest instant, ", newest,
         ", is ahead of this machine's clock, ", time,
         ". Its writer probably used another time zone: set TZ to that zone, or correct the clock");
  }
  return FormatInstantTime(*newest_millis + 1, /*utc=*/true);
}

std::string Transaction::MarkerFolder() const {
  return table_->PathOf(absl::StrCat(kMetaFolder, "/.temp/", time()));
}

std::string Transaction::PathIn(InstantState state) const {
  Instant instant = instant_;
  instant.state = state;
  return table_->TimelinePathOf(instant.FileName());
}

std::string Transaction::Serialize(const CommitMetadata& commit) const {
  std::string sync_marker;
  for (int half = 0; half < 2; ++half) AppendBigEndian(table_->runtime->random(), sync_marker);
  return SerializeCommitMetadata(commit, sync_marker);
}

std::unique_ptr<OutputFile> Transaction::CreateFile(const std::string& partition,
                                                    const DataFileName& name, bool rewrites_group) {
  const std::string relative = JoinPath(partition, name.ToString());
  Storage& storage = *table_->storage;
  storage
      .Create(absl::StrCat(MarkerFolder(), "/", relative, ".marker.",
                           rewrites_group ? "MERGE" : "CREATE"))
      ->Finish();
  bool is_first_in_partition = false;
  {
    const std::scoped_lock lock(mutex_);
    files_.push_back(table_->PathOf(relative));
    is_first_in_partition = marked_partitions_.insert(partition).second;
  }
  if (is_first_in_partition) MarkPartition(*table_, partition, time());
  return storage.Create(table_->PathOf(relative));
}

void Transaction::CheckStillOurs(const Timeline& now) const {
  const auto is_ours = [&](const Instant& instant) {
    return instant.time == time() && instant.state == InstantState::kInflight;
  };
  const auto may_undo_ours = [&](const Instant& instant) {
    return (instant.action == "rollback" && !instant.completed() && instant.time > time()) ||
           (instant.action == "restore" && (!instant.completed() || instant.time > time()));
  };
  if (std::ranges::none_of(now.instants(), is_ours) ||
      std::ranges::any_of(now.instants(), may_undo_ours)) {
    Fail(ErrorKind::kConflict, "another writer is rolling back the instant ", time(),
         ". Java does that unless it is set up for multi-writer mode. Nothing was committed");
  }
  const std::optional<TableConfig> config = LoadTableConfig(*table_->storage, table_->path);
  if (!config || config->properties != table_->config.properties) {
    Fail(ErrorKind::kConflict,
         "the table's properties changed during the write. Nothing was "
         "committed; run this again");
  }
}

void Transaction::Commit(const CommitMetadata& commit, const Assumptions& assumptions) {
  const std::string content = Serialize(commit);
  {
    const auto lock = LockUnlessHeld();
    const Timeline now(table_);
    CheckStillOurs(now);
    CheckConflicts(*read_, now, commit, assumptions);
    table_->runtime->CheckCancelled();
    instant_.completion_time = NextTime(now);
    const std::string path = PathIn(InstantState::kCompleted);
    may_be_committed_ = true;
    try {
      if (!table_->storage->PublishIfAbsent(path, content, Durability::kSynced)) {
        Fail(ErrorKind::kIo, path, " already exists");
      }
    } catch (const std::exception& failure) {
      Fail(ErrorKind::kOutcomeUnknown, "the instant ", time(),
           " may or may not have been committed: ", failure.what(),
           ". Look for it with `parka timeline` before writing these rows again");
    }
  }
  try {
    table_->storage->Delete(MarkerFolder(), Durability::kUnsynced);
  } catch (const Error& error) {
    table_->runtime->warn(error.what());
  }
}

void Transaction::Abort() noexcept {
  try {
    Storage& storage = *table_->storage;
    // Files first, and durably: once the instant is gone, they would in time count as committed.
    for (const std::string& file : files_) storage.Delete(file, Durability::kSynced);
    storage.Delete(MarkerFolder(), Durability::kUnsynced);
    storage.Delete(PathIn(InstantState::kInflight), Durability::kUnsynced);
    storage.Delete(PathIn(InstantState::kRequested), Durability::kUnsynced);
  } catch (const std::exception& failure) {
    table_->runtime->warn(
        absl::StrCat("the failed instant ", time(), " stays pending: ", failure.what()));
  }
}

}  // namespace parka
