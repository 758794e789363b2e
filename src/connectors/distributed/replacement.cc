#include "connectors/distributed/replacement.h"

#include <algorithm>

#include "core/config/file_names.h"
#include "core/lock/remembered_lock.h"
#include "core/timeline/upgrade_state.h"
#include "core/transaction/heartbeat.h"
#include "engine/column_changes.h"
#include "engine/commit_hook.h"
#include "engine/table_definition.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

constexpr std::string_view kReplacementPrefix = ".parka-replacement-";

// Makes each folder below `from` in `to`, and gives the files' paths within it.
void MirrorFolders(Storage& storage, const std::string& from, const std::string& to,
                   const std::string& folder, std::vector<std::string>& files) {
  storage.MakeFolder(JoinPath(to, folder));
  for (const DirectoryEntry& entry : storage.List(JoinPath(from, folder))) {
    const std::string path = JoinPath(folder, entry.name);
    entry.is_directory ? MirrorFolders(storage, from, to, path, files) : files.push_back(path);
  }
}

}  // namespace

bool IsSameTable(const Table& existing, const Table& defined, const Options& options) {
  const auto merging = [](const Table& table) {
    const MergeRule rule = *table.snapshot().rule;
    return std::tuple(rule.fill, rule.delete_field, rule.custom_merger,
                      table.config().has_meta_columns);
  };
  if (!HaveSameColumnsAndKeys(existing.snapshot(), defined.snapshot()) ||
      merging(existing) != merging(defined))
    return false;
  try {
    CheckAgrees(options, existing.snapshot());
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidInput) throw;
    return false;
  }
}

Replacement::Replacement(const Table& old, const Options& options)
    : old_(old),
      options_(old.WriterOptions(options)),
      location_{
          old.context()->storage,
          old.context()->PathOf(JoinPath(
              kMetaFolder, absl::StrCat(kReplacementPrefix, old.context()->ctx->NewUuid())))} {}

Replacement::~Replacement() {
  try {
    if (!is_only_copy_) location_.storage->DeleteFolder(location_.path, Durability::kUnsynced);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next replacement deletes it.
  }
}

void Replacement::CheckIsQuiet() const {
  const Table now = old_.Refreshed();
  CheckNoUpgradeIsUnfinished(*now.context());
  CheckFlinkIsStopped(now.timeline(), options_.Flag(Option::kFlinkBootstrapsIndex),
                      "replace the table");
  for (const Instant& instant : now.timeline().Pending()) {
    if (OwnerOf(*now.context(), instant.time) == Owner::kAlive)
      Fail(ErrorKind::kConflict, "can't replace ", now.path(), " while the ", instant.action, " ",
           instant.time, " is under way. Nothing was committed; run this again once it has ended");
  }
}

void Replacement::CheckOldTableMayGo() const {
  CheckLockOptions(*old_.context(), options_);
  CheckIsQuiet();
  for (const auto& hook : old_.context()->ctx->commit_hooks)
    hook->CheckBeforeWrite({.table = old_.context(), .options = options_});
}

void Replacement::MoveIntoPlace() {
  const TableContext& table = *old_.context();
  Storage& storage = *table.storage;
  try {
    {
      const TableLock lock(table, Locking::From(options_));
      CheckIsQuiet();
      is_only_copy_ = true;
      Table::DeletePropertiesAndData(old_.location());
    }
    for (const DirectoryEntry& entry : storage.List(table.PathOf(kMetaFolder))) {
      const std::string path = table.PathOf(JoinPath(kMetaFolder, entry.name));
      if (path == location_.path) continue;
      entry.is_directory ? storage.DeleteFolder(path, Durability::kSynced)
                         : storage.Delete(path, Durability::kSynced);
    }
    std::vector<std::string> files;
    MirrorFolders(storage, location_.path, table.path, "", files);
    // The timeline's files go in the order of their times, and the table opens only after the last.
    std::erase(files, kPropertiesFile);
    std::ranges::sort(files);
    const auto meta = std::ranges::stable_partition(files, [](const std::string& file) {
      return !file.starts_with(absl::StrCat(kMetaFolder, "/"));
    });
    const auto move = [&](std::string_view file) {
      storage.Move(JoinPath(location_.path, file), table.PathOf(file));
    };
    // Not by the operation's context, since it is too late to cancel.
    ForEachConcurrently(
        files.size() - meta.size(), [&](size_t i) { move(files[i]); },
        storage.is_remote() ? kMaxIoConcurrency : 1);
    std::ranges::for_each(meta, move);
    move(kPropertiesFile);
    is_only_copy_ = false;
  } catch (const Error& error) {
    if (!is_only_copy_) throw;
    Fail(ErrorKind::kOutcomeUnknown, error.what(), ". The old table at ", table.path,
         " is being replaced, and can't be read. The new one's files that aren't there yet are in ",
         location_.path);
  }
}

}  // namespace parka
