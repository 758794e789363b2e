#include "transaction/table_lock.h"

#include "base/error.h"
#include "format/file_names.h"
#include "storage/local_storage.h"

namespace parka {

namespace {

constexpr std::string_view kOwner = "parka ";

std::string LockPath(const TableContext& table, const Locking& locking) {
  return JoinPath(
      locking.folder.empty() ? table.PathOf(kMetaFolder) : ResolveLocalPath(locking.folder),
      "lock");
}

}  // namespace

Locking Locking::From(const Options& options) {
  return {options.Number(Option::kLockWaitMillis), options.Text(Option::kLockFolder)};
}

std::string TableLock::HeldByOther(const TableContext& table, const Locking& locking) {
  const std::string path = LockPath(table, locking);
  const auto content = table.storage->ReadIfExists(path);
  return content && !content->starts_with(kOwner) ? path : "";
}

TableLock::TableLock(const TableContext& table, const Locking& locking)
    : storage_(table.storage),
      path_(LockPath(table, locking)),
      among_parkas_(storage_->TakeLock(table.PathOf(kMetaFolder), *table.runtime)) {
  constexpr int64_t kPollMillis = 20;
  const Runtime& runtime = *table.runtime;
  const int64_t start = runtime.clock->NowMillis();
  // The kernel lock is this table's, so it says nothing of a file that another table's writer
  // holds.
  const std::string content = absl::StrCat(kOwner, locking.folder.empty() ? "" : table.path);
  // Synced, since a file that a power cut left empty would look like Java's for good.
  while (!storage_->PublishIfAbsent(path_, content, Durability::kSynced)) {
    const std::string holder = storage_->ReadIfExists(path_).value_or("");
    if (locking.folder.empty() ? holder.starts_with(kOwner) : holder == content) {
      storage_->Delete(path_, Durability::kUnsynced);
      continue;
    }
    if (runtime.clock->NowMillis() - start >= locking.wait_millis) {
      Fail(ErrorKind::kIo, "another writer has held ", path_, " for ", locking.wait_millis,
           " ms. Try again, raise hoodie.write.lock.wait_time_ms, or delete the file if that "
           "writer is dead");
    }
    runtime.CheckCancelled();
    runtime.clock->SleepMillis(kPollMillis);
  }
}

TableLock::~TableLock() {
  try {
    storage_->Delete(path_, Durability::kUnsynced);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next Parka removes it.
  }
}

}  // namespace parka
