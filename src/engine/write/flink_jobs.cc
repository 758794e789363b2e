#include "engine/write/flink_jobs.h"

#include <algorithm>

#include "core/config/file_names.h"
#include "core/transaction/heartbeat.h"
#include "core/transaction/rollback.h"
#include "engine/index/buckets.h"

namespace parka {
namespace {

// A job's files there may have its client's ID after their names.
constexpr std::string_view kViewFilePrefix = "view_storage_conf";
constexpr std::string_view kCheckpointFolderPrefix = "ckp_meta";

std::string AuxiliaryFolder(const TableContext& table) {
  return table.PathOf(JoinPath(kMetaFolder, ".aux"));
}

void CheckNoWriteIsOpen(const Timeline& now, bool is_said_stopped, std::string_view work) {
  const TableContext& table = now.table();
  const InstantTime open = OpenWriteOfFlink(now);
  if (open.empty()) return;
  const Owner owner = OwnerOf(table, open);
  const bool is_stopped = owner == Owner::kExpired || (owner != Owner::kAlive && is_said_stopped);
  if (is_stopped && table.storage->List(MarkerFolder(table, open)).empty()) return;
  Fail(ErrorKind::kInvalidInput, "can't ", work, " in ", table.path, ": a Flink job has the write ",
       open, " open, whose rows could be lost. ",
       is_stopped ? "Resume the job, so that it commits them"
                  : "Stop the job, and run this with index.bootstrap.enabled=true",
       ". If it won't be resumed, run `parka rollback TABLE ", open, "`. Nothing was committed");
}

// What the commit does that a job must learn of, or "".
std::string_view NewsForFlink(const InstantTime& time, const CommitMetadata& commit) {
  if (!commit.replaced.empty()) return "replace file groups";
  for (const WriteStat& file : commit.files) {
    if (!IsBucket(file.group) && file.inserts > 0) return "insert keys";
    const bool is_new = file.previous_commit.empty() || file.previous_commit == time;
    if (is_new && !HasFixedId(file.group)) return "add buckets";
  }
  return "";
}

}  // namespace

bool IsWrittenByFlink(const TableContext& table) {
  return std::ranges::any_of(table.storage->List(AuxiliaryFolder(table)),
                             [](const DirectoryEntry& entry) {
                               return entry.name.starts_with(kViewFilePrefix) ||
                                      entry.name.starts_with(kCheckpointFolderPrefix);
                             });
}

std::string_view UnrecordedPayloadOfFlink(const TableContext& table) {
  const TableConfig& config = table.config;
  const bool is_unrecorded = !config.merge_on_read && config.Get({kPayloadKey}).empty() &&
                             config.features.has_event_time_flink &&
                             !config.features.merges_as_hudi1 && IsWrittenByFlink(table);
  return is_unrecorded ? "org.apache.hudi.common.model.EventTimeAvroPayload" : "";
}

InstantTime OpenWriteOfFlink(const Timeline& timeline) {
  const TableContext& table = timeline.table();
  std::vector<Instant> pending = timeline.Pending();
  std::erase_if(pending, [&](const Instant& instant) {
    return !instant.is_write() || timeline.IsBeingRolledBack(instant.time);
  });
  if (pending.empty()) return {};
  for (const DirectoryEntry& folder : table.storage->List(AuxiliaryFolder(table))) {
    if (!folder.name.starts_with(kCheckpointFolderPrefix)) continue;
    const std::vector<DirectoryEntry> messages =
        table.storage->List(JoinPath(AuxiliaryFolder(table), folder.name));
    for (const Instant& write : pending) {
      if (std::ranges::count(messages, write.time.text() + ".INFLIGHT", &DirectoryEntry::name) > 0)
        return write.time;
    }
  }
  return {};
}

void CheckFlinkIsStopped(const Timeline& now, bool is_said_stopped, std::string_view work) {
  const TableContext& table = now.table();
  if (table.config.key_fields.empty() || !IsWrittenByFlink(table)) return;
  if (!is_said_stopped) {
    Fail(ErrorKind::kInvalidInput, "can't ", work, " in ", table.path,
         ": Flink writes to it, and a running job wouldn't learn of that, so it would duplicate or "
         "lose rows. Stop the job, and run this with index.bootstrap.enabled=true. Unless it has a "
         "bucket index, start it with that option too and without its old state. Nothing was "
         "committed");
  }
  CheckNoWriteIsOpen(now, is_said_stopped, work);
}

void CheckFlinkWouldNotice(const Timeline& now, const InstantTime& time,
                           const CommitMetadata& commit, bool is_said_stopped) {
  if (const std::string_view work = NewsForFlink(time, commit); !work.empty())
    return CheckFlinkIsStopped(now, is_said_stopped, work);
  const auto is_other_write = [&](const Instant& write) { return write.time != time; };
  // From table version 8, a log that completes after a base file began joins its slice.
  const TableConfig& config = now.table().config;
  if ((config.merge_on_read && config.features.has_log_per_commit) ||
      std::ranges::all_of(commit.files, &WriteStat::is_log) ||
      std::ranges::none_of(now.Pending(), is_other_write))
    return;
  CheckNoWriteIsOpen(now, is_said_stopped, "rewrite base files");
}

}  // namespace parka
