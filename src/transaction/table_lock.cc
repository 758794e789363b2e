#include "transaction/table_lock.h"

#include "base/error.h"
#include "format/file_names.h"

namespace parka {

TableLock::TableLock(const TableContext& table, int64_t wait_millis)
    : storage_(table.storage),
      path_(table.PathOf(JoinPath(kMetaFolder, "lock"))),
      among_parkas_(storage_->LockFolder(table.PathOf(kMetaFolder), *table.runtime)) {
  constexpr std::string_view kOwner = "parka ";
  constexpr int64_t kPollMillis = 20;
  const Runtime& runtime = *table.runtime;
  const int64_t start = runtime.clock->NowMillis();
  const std::string content = absl::StrCat(kOwner, runtime.NewUuid());
  // Synced, since a file that a power cut left empty would look like Java's for good.
  while (!storage_->PublishIfAbsent(path_, content, Durability::kSynced)) {
    if (storage_->ReadIfExists(path_).value_or("").starts_with(kOwner)) {
      storage_->Delete(path_, Durability::kUnsynced);
      continue;
    }
    if (runtime.clock->NowMillis() - start >= wait_millis) {
      Fail(ErrorKind::kIo, "another writer has held ", path_, " for ", wait_millis,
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
