#include "engine/metadata_table/mirror.h"

#include <algorithm>

#include "common/text.h"
#include "core/config/instant_time.h"
#include "core/filegroup/file_view.h"
#include "core/transaction/rollback.h"
#include "engine/index/key_difference.h"
#include "engine/metadata_table/entries.h"
#include "engine/metadata_table/index_update.h"
#include "engine/metadata_table/record_index_flags.h"
#include "engine/services/archiving.h"

namespace parka {
namespace {

bool HasRowIndex(const TableConfig& config) {
  return config.HasIndex(kRecordIndex) || !config.inflight_indexes.empty() ||
         std::ranges::any_of(config.indexes, IsIndexOnColumn);
}

void AddRowChanges(Snapshot before, const CommitMetadata& commit, TableChange& change) {
  before.exceptions.clear();
  std::map<FileGroupId, TableChange::Rows> groups;
  for (const auto& [group, slice] : SlicesOf(before, commit.Groups())) {
    const bool is_replaced = std::ranges::count(commit.replaced, group) > 0;
    groups[group] = {slice, {group}, !is_replaced, commit.only_moves_rows()};
  }
  for (const WriteStat& stat : commit.files) {
    TableChange::Rows& rows = groups.at(stat.group);
    rows.keeps_keys = rows.keeps_keys && stat.inserts + stat.deletes == 0;
    // Below table version 8 the listing has shown the new log already.
    std::erase_if(rows.before.logs,
                  [&](const DataFile& log) { return log.name == stat.file_name; });
    const FileSlice file = SliceOfFile(stat.group, stat.file_name, stat.file_size);
    rows.after = file.base ? file : rows.before;
    if (!file.base) rows.after.logs.push_back(file.logs.at(0));
  }
  for (auto& [group, rows] : groups) change.rows.push_back(std::move(rows));
}

// One session with the metadata table, under its table's lock.
class Session {
 public:
  // The properties are read afresh: an index may have been built since the instant began.
  explicit Session(const TimelineEditor& editor) {
    const TableContext& table = editor.table();
    std::optional<TableConfig> config = LoadTableConfig(*table.storage, table.path);
    if (!config || !config->has_metadata_table()) return;
    data_ = std::make_shared<TableContext>(table.ctx, table.storage, table.path, *std::move(config),
                                           nullptr, nullptr, table.utc_offset_millis);
    if (const TableContextPtr own = MetadataContext(data_))
      editor_ = std::make_unique<TimelineEditor>(
          own, Locking{.caller_lock = CallerLock{.is_held = true}});
    if (editor_ && editor_->timeline()->commits().empty()) editor_.reset();
  }

  bool is_open() const { return editor_ != nullptr; }
  const TableConfig& config() const { return data_->config; }

  bool HasCompleted(const InstantTime& time) const {
    const Instant* write = editor_->timeline()->FindWrite(time);
    return write != nullptr && write->completed() && write->action == Action::kDeltaCommit;
  }

  // Rolls back what an instant that didn't complete has left.
  void Remove(const InstantTime& time) const {
    for (const Instant& rollback : editor_->timeline()->Pending()) {
      if (rollback.is_rollback_or_restore()) FinishRollback(*editor_, rollback);
    }
    const TimelinePtr timeline = editor_->timeline();
    const Instant* write = timeline->FindWrite(time);
    if (write != nullptr && write->action == Action::kDeltaCommit)
      ExecuteRollback(*editor_, PlanRollback(*timeline, {*write}));
  }

  // `commit` is the table's, if that is what makes the change.
  void Commit(const Snapshot& state, const TableChange& change,
              const CommitMetadata* commit = nullptr) const {
    Remove(change.time);
    SummarizeArchive(*editor_->timeline(), editor_->locking());
    const MetadataTable table(*data_, editor_->timeline());
    std::vector<std::string> indexes = config().indexes;
    indexes.insert(indexes.end(), config().inflight_indexes.begin(),
                   config().inflight_indexes.end());
    // Java builds an index again if its files have gone, and one that it is building may have none
    // yet.
    std::erase_if(indexes, [&](const std::string& index) {
      return !(index == kRecordIndex && table.definitions().partitions_record_index) &&
             table.GroupsOf(index).empty();
    });
    const IndexUpdate update{.change = change,
                             .indexes = indexes,
                             .definitions = table.definitions(),
                             .seeks_repeated_key = config().HasIndex(kRecordIndex) &&
                                                   !HasFlag(*data_, RecordIndexFlag::kRepeated)};
    Transaction transaction(*editor_, {.time = change.time, .action = Action::kDeltaCommit}, "");
    const auto [files, key] = WriteEntries(state, commit, table, update, transaction);
    if (key) {
      AddFlag(*data_, RecordIndexFlag::kRepeated);
      data_->ctx->warn(absl::StrCat(
          "the key ", Quoted(*key),
          " is now in two file groups, and the record index has one location for it. "
          "Parka will do without that index until it is built again, but Java may miss a copy"));
    }
    transaction.Commit({.operation = "UPSERT_PREPPED", .files = files},
                       RecordedEntrySchema(config().features));
  }

 private:
  TableContextPtr data_;
  std::unique_ptr<TimelineEditor> editor_;
};

// Whatever became of the metadata table's own instant, the table's has not completed.
void Mirror(const TimelineEditor& editor, const std::function<void(const Session&)>& work) {
  try {
    const Session session(editor);
    if (session.is_open()) work(session);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) throw;
    Fail(ErrorKind::kIo,
         "the metadata table couldn't be updated, so the table's own instant hasn't completed: ",
         error.what());
  }
}

class MetadataListener : public TimelineListener {
 public:
  bool KeepsIndexOf(const TableConfig& table) const override { return table.has_metadata_table(); }

  // Logs merge by the time of their request, so the entries of a later instant would outrank this
  // one's: the keys that a rollback deletes, and the bounds that Java replaces.
  void CheckCommit(const Timeline& now, const Instant& instant,
                   const CommitMetadata& commit) const override {
    CheckMetadataTableIsKeptUp(now.table());
    if (commit.only_moves_rows()) return;
    if (HasRowIndex(now.table().config)) CheckNoLaterRollback(now, instant);
    const auto has_partition_bounds = [](const std::string& index) {
      return index == kPartitionStats || index.starts_with(kExpressionPrefix);
    };
    if (std::ranges::none_of(now.table().config.indexes, has_partition_bounds)) return;
    std::set<std::string> partitions;
    for (const WriteStat& file : commit.files) partitions.insert(file.group.partition);
    for (const Instant& other : now.commits()) {
      if (other.time < instant.time) continue;
      for (const FileGroupId& group : now.MetadataOf(other).Groups()) {
        if (!partitions.contains(group.partition)) continue;
        Fail(ErrorKind::kConflict, "another writer got there first: commit ", other.time,
             " has changed the statistics of ", group.partition,
             ". Nothing was committed; run this again");
      }
    }
  }

  void BeforeCommit(TimelineEditor& editor, const Instant& instant,
                    const CommitMetadata& commit) const override {
    if (!editor.table().config.has_metadata_table()) return;
    Mirror(editor, [&](const Session& session) {
      const Snapshot after = Snapshot::After(editor.timeline(), instant.time, commit);
      TableChange change{instant.time};
      for (const WriteStat& stat : commit.files) {
        change.AddFile(stat.group, stat.file_name, stat.file_size);
        change.AddFile(stat.group, stat.change_file, stat.change_file_size);
      }
      if (HasRowIndex(session.config()) && !commit.compacted) AddRowChanges(after, commit, change);
      session.Commit(after, change, &commit);
    });
  }

  void BeforeCleanEnds(TimelineEditor& editor, const Instant& clean,
                       const PartitionFiles& deleted) const override {
    Mirror(editor, [&](const Session& session) {
      if (!session.HasCompleted(clean.time))
        session.Commit(Snapshot::At(editor.timeline()), {.time = clean.time, .removed = deleted});
    });
  }

  // A write that failed is taken out of the metadata table. One that committed may have been
  // compacted there, so it is offset by a further commit instead.
  void BeforeRollback(TimelineEditor& editor, const Instant& rollback, const RollbackPlan& plan,
                      const std::vector<WriteStat>& added) const override {
    Mirror(editor, [&](const Session& session) {
      if (session.HasCompleted(rollback.time)) return;
      const TimelinePtr timeline = editor.timeline();
      TableChange change{rollback.time};
      for (const WriteStat& log : added) change.AddFile(log.group, log.file_name, log.file_size);
      std::vector<Instant> commits;
      for (const RollbackPlan::Target& target : plan.targets) {
        const std::vector<Instant> files = timeline->FilesOf(target.AsInstant());
        if (files.empty() || !files.back().completed()) {
          session.Remove(target.time);
          continue;
        }
        commits.push_back(files.back());
        for (const auto& [partition, names] : target.files)
          std::ranges::copy(names, std::back_inserter(change.removed[partition]));
      }
      if (commits.empty() && added.empty()) return;
      Snapshot state = Snapshot::At(timeline);
      if (HasRowIndex(session.config())) AddRolledBackRows(state, commits, change);
      session.Commit(state, change);
    });
  }

  InstantTime NewestTime(const TableContext& table) const override {
    // It may have been made since the table's properties were read.
    const bool is_there =
        table.config.has_metadata_table() ||
        table.storage->OpenIfExists(table.PathOf(JoinPath(kMetadataTableFolder, kPropertiesFile)));
    const TableContextPtr own =
        is_there ? MetadataContext(std::make_shared<TableContext>(table)) : nullptr;
    return own ? Timeline(own).NewestTime() : InstantTime();
  }

  // Older releases count a log of the metadata table only while the table's own commit is active.
  InstantTime ArchiveLimit(const Timeline& timeline) const override {
    const TimelinePtr own = OwnTimeline(timeline.table());
    return own ? LastMetadataCompaction(*own) : TimelineListener::ArchiveLimit(timeline);
  }

 private:
  static TimelinePtr OwnTimeline(const TableContext& table) {
    const TableContextPtr own = table.config.has_metadata_table()
                                    ? MetadataContext(std::make_shared<TableContext>(table))
                                    : nullptr;
    return own ? std::make_shared<Timeline>(own) : nullptr;
  }

  static void CheckNoLaterRollback(const Timeline& now, const Instant& instant) {
    for (const Instant& rollback : now.instants()) {
      if (!rollback.is_rollback_or_restore() || rollback.time < instant.time) continue;
      const TimelinePtr own = OwnTimeline(now.table());
      if (!own || own->FindWrite(rollback.time) == nullptr) continue;
      Fail(ErrorKind::kConflict, "the ", rollback.action, " ", rollback.time,
           " has changed the indexes during the write. Nothing was committed; run this again");
    }
  }

  // Deletes whatever the commits' files hold, and puts back what their groups are left with.
  static void AddRolledBackRows(Snapshot& state, const std::vector<Instant>& commits,
                                TableChange& change) {
    std::set<FileGroupId> groups;
    for (const Instant& commit : commits) groups.merge(state.timeline->MetadataOf(commit).Groups());
    for (auto& [group, slice] : SlicesOf(state, groups)) {
      const auto& gone = change.removed[group.partition];
      std::erase_if(slice.logs,
                    [&](const DataFile& log) { return std::ranges::count(gone, log.name) > 0; });
      change.rows.push_back({{group}, slice});
    }
    for (const Instant& commit : commits) {
      state.exceptions[commit.time] = true;
      for (const WriteStat& stat : state.timeline->MetadataOf(commit).files) {
        if (!state.table().storage->OpenIfExists(state.PathOf(stat.group, stat.file_name)))
          continue;
        change.rows.push_back(
            {SliceOfFile(stat.group, stat.file_name, stat.file_size), FileSlice{stat.group}});
      }
    }
  }
};

}  // namespace

std::shared_ptr<const TimelineListener> MetadataMirror() {
  return std::make_shared<MetadataListener>();
}

}  // namespace parka
