#include "core/transaction/transaction.h"

#include <algorithm>

#include "common/checksum.h"
#include "core/lock/remembered_lock.h"
#include "core/timeline/rollback_records.h"
#include "core/timeline/schema_files.h"
#include "core/timeline/upgrade_state.h"
#include "core/transaction/conflicts.h"
#include "core/transaction/listener.h"
#include "core/transaction/rollback.h"
#include "core/transaction/shared_logs.h"
#include "core/transaction/starting_writes.h"

namespace parka {
namespace {

// A file that its transaction finishes.
class TransactionFile : public OutputFile {
 public:
  using Finisher = std::function<void(std::unique_ptr<OutputFile>)>;

  TransactionFile(std::unique_ptr<OutputFile> file, Finisher finish)
      : file_(std::move(file)), finish_(std::move(finish)) {}

  void Append(std::string_view bytes) override { file_->Append(bytes); }
  void AppendCopy(InputFile& source, ByteRange range) override { file_->AppendCopy(source, range); }
  void Finish() override { finish_(std::move(file_)); }

 private:
  std::unique_ptr<OutputFile> file_;
  Finisher finish_;
};

std::string MarkerName(const TableConfig& config, DataFileName file, bool has_group) {
  const char* kind = has_group && !file.is_log() ? "MERGE" : "CREATE";
  if (IsSharedLog(config, file)) {
    kind = "APPEND";
    if (!config.features.marks_logs_by_name) {
      file.log_version = 0;
      file.extension = "parquet";
    }
  }
  return absl::StrCat(file.ToString(), ".marker.", kind);
}

}  // namespace

// A small task on local disk mostly waits for its syncs, which the disk takes side by side.
int WriteConcurrency(const TableContext& table, int64_t bytes_each) {
  constexpr int64_t kSmallTaskBytes = 4 << 20;
  constexpr int kSmallTasksPerThread = 4;
  const OperationContext& ctx = *table.ctx;
  if (table.storage->is_remote()) return table.storage->IoConcurrencyFor(ctx, bytes_each);
  const bool overlaps = ctx.threads() > 1 && bytes_each <= kSmallTaskBytes;
  return overlaps ? std::min(kSmallTasksPerThread * ctx.threads(), kMaxIoConcurrency) : 0;
}

void MarkPartition(const TableContext& table, const std::string& partition,
                   const InstantTime& time) {
  const std::string path = JoinPath(table.PathOf(partition), kPartitionMarkerFile);
  if (table.storage->OpenIfExists(path) || table.storage->OpenIfExists(path + ".parquet")) return;
  const int64_t depth = partition.empty() ? 0 : std::ranges::count(partition, '/') + 1;
  table.storage->PublishIfAbsent(
      path,
      FormatProperties({{"commitTime", time.text()}, {"partitionDepth", absl::StrCat(depth)}}),
      Durability::kSynced);
}

Transaction::Transaction(TimelineEditor& editor, Instant instant, Request request)
    : table_(editor.table_ptr()),
      locking_(editor.locking()),
      instant_(std::move(instant)),
      owns_request_(request == Request::kOurs),
      began_after_(editor.timeline()->NewestTime()),
      heartbeat_(*table_, time(), locking_.lease_millis) {
  // A power cut may have brought back the markers of an earlier attempt.
  if (!table_->storage->is_remote())
    table_->storage->DeleteFolder(MarkerFolder(*table_, time()), Durability::kUnsynced);
}

Transaction::Transaction(TimelineEditor& editor, const Instant& instant, std::string_view request)
    : Transaction(editor, instant, Request::kOurs) {
  CheckNoUpgradeIsUnfinished(*table_);
  rolls_back_on_exit_ = true;
  try {
    editor.Publish(instant_, request);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kConflict) {
      // The instant is another writer's, whose heartbeat we may have replaced. With ours left
      // there, it would be rolled back as a dead Parka's. Java's is an empty file.
      rolls_back_on_exit_ = false;
      table_->storage->Replace(HeartbeatPath(*table_, time()), "");
    }
    throw;
  }
  editor.Publish(
      instant_.In(InstantState::kInflight),
      instant.action == Action::kClustering
          ? ""
          : Serialize({.extra = {{kWriterKey, "parka"},
                                 {kAttemptKey, absl::StrCat(table_->ctx->runtime().random())}}},
                      /*is_replace=*/false));
}

Transaction::Transaction(TimelineEditor& editor, const Instant& plan)
    : Transaction(editor, plan.In(InstantState::kRequested), Request::kOthers) {
  if (table_->storage->is_remote()) attempt_ = table_->ctx->runtime().random() % INT32_MAX;
  if (plan.state == InstantState::kInflight) RollBackAttempt(editor, plan);
  began_after_ = editor.timeline()->NewestTime();
  rolls_back_on_exit_ = true;
  editor.Publish(instant_.In(InstantState::kInflight));
}

Transaction::~Transaction() {
  if (rolls_back_on_exit_) Abort();
}

std::string Transaction::MarkFile(const std::string& partition, const DataFileName& name,
                                  bool has_group) {
  const std::string relative = JoinPath(partition, name.ToString());
  Storage& storage = *table_->storage;
  if (const std::scoped_lock lock(mutex_); files_.contains(table_->PathOf(relative)))
    return table_->PathOf(relative);
  const std::string marker = JoinPath(partition, MarkerName(table_->config, name, has_group));
  storage.Create(JoinPath(MarkerFolder(*table_, time()), marker))->Finish();
  bool is_first_in_partition = false;
  {
    const std::scoped_lock lock(mutex_);
    files_.insert(table_->PathOf(relative));
    is_first_in_partition = !has_group && marked_partitions_.insert(partition).second;
  }
  if (is_first_in_partition) MarkPartition(*table_, partition, time());
  return table_->PathOf(relative);
}

std::unique_ptr<OutputFile> Transaction::CreateFile(const std::string& partition,
                                                    const DataFileName& name, bool has_group) {
  return std::make_unique<TransactionFile>(
      table_->storage->Create(MarkFile(partition, name, has_group)),
      std::bind_front(&Transaction::FinishFile, this));
}

void Transaction::MarkFiles(const std::vector<NewFile>& files) {
  if (table_->storage->is_remote()) return;
  const auto mark = [&](size_t i) {
    MarkFile(files[i].partition, files[i].name, files[i].has_group);
  };
  try {
    table_->ctx->ForEach(files.size(), mark, WriteConcurrency(*table_, 0));
  } catch (const Error& error) {
    ExplainFailure(error);
    throw;
  }
}

void Transaction::FinishFile(std::unique_ptr<OutputFile> file) {
  constexpr size_t kMaxOpenFiles = 64;
  // A writer that has been given up for dead must not add a file that nobody would remove.
  if (!heartbeat_.SeemsOurs()) FailTakenOver();
  if (table_->storage->is_remote()) return file->Finish();
  std::unique_lock lock(mutex_);
  unsynced_.push_back(std::move(file));
  if (unsynced_.size() <= kMaxOpenFiles) return;
  // The disk has had the longest to write the oldest.
  file = std::move(unsynced_.front());
  unsynced_.pop_front();
  lock.unlock();
  file->Finish();
}

void Transaction::SyncFiles() {
  table_->ctx->ForEach(
      unsynced_.size(), [&](size_t i) { unsynced_[i]->Finish(); }, WriteConcurrency(*table_, 0));
  unsynced_.clear();
}

// The cause may be that another writer has rolled this instant back, and deleted its folders.
void Transaction::ExplainFailure(const Error& error) const {
  if (error.kind() == ErrorKind::kIo) CheckStillOurs(Timeline(table_));
}

void Transaction::AdoptFile(const std::string& partition, const DataFileName& name, bool has_group,
                            const std::string& from) {
  const std::string path = MarkFile(partition, name, has_group);
  if (!heartbeat_.SeemsOurs()) FailTakenOver();
  table_->storage->MakeFolder(table_->PathOf(partition));
  table_->storage->Move(from, path);
}

DataFileName TaskFiles::OwnName(DataFileName name) const {
  name.write_token =
      absl::StrCat(name.write_token.substr(0, name.write_token.rfind('-') + 1), attempt);
  return name;
}

void Transaction::FailTakenOver() const {
  Fail(ErrorKind::kConflict,
       "this writer was silent for longer than its lease, and another has taken over the instant ",
       time(), ". Nothing was committed");
}

std::vector<WriteStat> Transaction::RunTasks(
    std::string_view work, size_t count, const std::function<std::vector<WriteStat>(size_t)>& task,
    std::optional<int64_t> bytes_each) {
  std::vector<std::vector<WriteStat>> results(count);
  try {
    table_->ctx->ForEach(
        work, count, [&](size_t i) { results[i] = task(i); },
        bytes_each ? WriteConcurrency(*table_, *bytes_each) : 0);
    SyncFiles();
  } catch (const Error& error) {
    ExplainFailure(error);
    throw;
  }
  std::vector<WriteStat> files;
  for (const std::vector<WriteStat>& some : results)
    files.insert(files.end(), some.begin(), some.end());
  return files;
}

std::string Transaction::Serialize(const CommitMetadata& commit, bool is_replace) const {
  return SerializeCommitMetadata(
      commit, is_replace,
      table_->config.features.has_avro_commit_metadata ? CommitForm::kAvro : CommitForm::kJson);
}

void Transaction::CheckStillOurs(const Timeline& now) const {
  const Instant* ours = now.FindWrite(time());
  const auto rolled_back_ours = [&](const Instant& instant) {
    return instant.action == Action::kRollback && instant.time > began_after_ &&
           std::ranges::count(now.PlanOf<RollbackPlan>(instant).targets, time(),
                              &RollbackPlan::Target::time) > 0;
  };
  if (ours == nullptr || ours->state != InstantState::kInflight ||
      std::ranges::any_of(now.instants(), rolled_back_ours)) {
    Fail(ErrorKind::kConflict, "another writer is rolling back the instant ", time(),
         ". Java does that unless it is set up for multi-writer mode. Nothing was committed");
  }
  if (!owns_request_ && !heartbeat_.IsOurs()) FailTakenOver();
  CheckNoRollbackIsPending(now);
  const std::optional<TableConfig> config = LoadTableConfig(*table_->storage, table_->path);
  if (!config || !AreSameButForOwnLock(table_->config, *config, locking_.options)) {
    Fail(ErrorKind::kConflict,
         "the table's properties changed during the write. Nothing was "
         "committed; run this again");
  }
}

InstantTime Transaction::Commit(const CommitMetadata& commit, const TableSchema& schema,
                                const UnderLock& before) {
  SyncFiles();
  InstantTime completed;
  CommitMetadata recorded = commit;
  recorded.extra["schema"] = schema.in_files().data_json;
  if (!table_->config.is_metadata_table()) {
    recorded.extra[kRunIdKey] = table_->ctx->run_id;
    std::string& timings = recorded.extra[kTimingsKey];
    absl::StrAppend(&timings, timings.empty() ? "" : ",",
                    "write=", table_->ctx->clock().NowMillis() - began_millis_);
  }
  if (schema.has_operation_column()) recorded.extra[kHasOperationColumnKey] = "true";
  if (schema.history) {
    recorded.extra["latest_schema"] = schema.history->JsonAt(schema.instant);
    recorded.extra[kSchemasChecksumKey] = ChecksumOf({schema.history->json()});
  }
  {
    const TimelineListener& listener = TimelineListener::Of(*table_);
    // Constructing the editor takes the table's lock, unless the caller holds it already.
    TimelineEditor editor(table_, locking_);
    CheckStillOurs(*editor.timeline());
    if (!table_->config.is_metadata_table() &&
        !std::ranges::all_of(commit.files, &WriteStat::is_log))
      CheckNoEarlierWriteIsStarting(*editor.timeline(), time());
    if (before) before(*editor.timeline(), recorded.extra);
    const std::vector<Instant>& earlier = editor.timeline()->commits();
    recorded.extra[kPreviousCommitKey] = earlier.empty() ? "" : earlier.back().time.text();
    const std::string content =
        Serialize(recorded, instant_.completed_action() == Action::kReplaceCommit);
    listener.CheckCommit(*editor.timeline(), instant_, recorded);
    table_->ctx->CheckCancelled();
    // Abort can't remove a schema history or an index's entries. If either may be left, the instant
    // stays pending on failure, for the next writer to roll back.
    rolls_back_on_exit_ = !schema.history && !listener.KeepsIndexOf(table_->config);
    if (schema.history) StoreSchemaHistory(*table_, time(), schema.history->json());
    try {
      // Commits to the metadata table, if there is one: see engine/metadata_table/mirror.cc.
      listener.BeforeCommit(editor, instant_, recorded);
      completed = editor.Complete(instant_, content);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kOutcomeUnknown) {
        rolls_back_on_exit_ = false;
      } else if (error.kind() != ErrorKind::kConflict) {  // That may mean that the lock is lost.
        listener.AfterFailedCommit(editor);
      }
      throw;
    }
    rolls_back_on_exit_ = false;
  }
  try {
    table_->storage->DeleteFolder(MarkerFolder(*table_, time()), Durability::kUnsynced);
  } catch (const Error& error) {
    table_->ctx->warn(error.what());
  }
  heartbeat_.Remove();
  return completed;
}

// Below table version 8, others may have appended to our logs, or planned to compact them.
bool Transaction::OthersMayNeedLogs() const {
  if (instant_.action != Action::kDeltaCommit || files_.empty() ||
      table_->config.features.has_log_per_commit)
    return false;
  if (OthersMayAppend(*table_)) return true;
  const Timeline now(table_);
  for (const Instant& plan : now.Pending()) {
    for (const PlannedSlice& slice : now.InputsOf(plan)) {
      for (const std::string& log : slice.logs) {
        if (files_.contains(table_->PathOf(JoinPath(slice.group.partition, log)))) return true;
      }
    }
  }
  return false;
}

void Transaction::Abort() noexcept {
  try {
    // The instant then stays pending, and the next writer's rollback cancels our blocks.
    if (OthersMayNeedLogs()) return;
    Storage& storage = *table_->storage;
    // Files first, and durably: once the instant is gone, they would in time count as committed.
    const std::vector<std::string> paths(files_.begin(), files_.end());
    const auto remove = [&](size_t i) { storage.Delete(paths[i], Durability::kSynced); };
    ForEachConcurrently(files_.size(), remove, storage.is_remote() ? kMaxIoConcurrency : 1);
    if (!owns_request_ && !heartbeat_.IsOurs()) return;
    storage.DeleteFolder(MarkerFolder(*table_, time()), Durability::kUnsynced);
    storage.Delete(table_->TimelinePathOf(instant_.In(InstantState::kInflight).FileName()),
                   Durability::kSynced);
    if (owns_request_)
      storage.Delete(table_->TimelinePathOf(instant_.FileName()), Durability::kSynced);
    heartbeat_.Remove();
  } catch (const std::exception& failure) {
    table_->ctx->warn(
        absl::StrCat("the failed instant ", time(), " stays pending: ", failure.what()));
  }
}

}  // namespace parka
