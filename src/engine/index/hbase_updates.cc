#include "engine/index/hbase_updates.h"

#include <algorithm>

#include <absl/strings/match.h>

#include "common/text.h"
#include "core/filegroup/stored_rows.h"
#include "core/transaction/heartbeat.h"
#include "engine/index/hbase_index.h"
#include "engine/index/remembered_hbase.h"
#include "engine/metadata_table/record_index_flags.h"
#include "engine/services/repeated_keys.h"

namespace parka {
namespace {

constexpr std::string_view kHBaseUpdatesFolder = ".hoodie/.parka/hbase-updates";

// It holds "repeated", or else the time of the last foreign insert before the index was filled.
std::string PathOfUniqueness(const TableContext& table) {
  return JoinPath(table.PathOf(kHBaseUpdatesFolder), "uniqueness");
}

// Some file groups, as they are with or without a write.
struct GroupStates {
  Snapshot snapshot;
  std::map<FileGroupId, FileSlice> slices;

  SliceState Of(const FileGroupId& group) const { return {snapshot, slices.at(group)}; }
};

using Writes = std::map<InstantTime, CommitMetadata>;

// Works under the table's lock.
class HBaseUpdater {
 public:
  HBaseUpdater(TimelineEditor& editor, const Options& options)
      : table_(editor.table()), timeline_(editor.timeline()), index_(*table_.ctx, options) {}
  explicit HBaseUpdater(TimelineEditor& editor)
      : HBaseUpdater(editor, Options::StoredIn(editor.table().config.properties)) {}

  std::optional<std::string> Fill() {
    RepairFailedUpdates();
    GroupStates all{Snapshot::At(timeline_)};
    const std::vector<FileSlice> slices = ListSlices(all.snapshot);
    for (const FileSlice& slice : slices) all.slices[slice.group] = slice;
    PutAllKeys(all);
    std::optional<std::string> key = FindRepeatedKeys(all.snapshot, slices).in_two_groups;
    table_.storage->Replace(PathOfUniqueness(table_),
                            key ? "repeated" : LastForeignInsert(*timeline_).text());
    return key;
  }

  void Commit(const InstantTime& time, const CommitMetadata& commit) {
    std::set<FileGroupId> groups(commit.replaced.begin(), commit.replaced.end());
    for (const WriteStat& file : commit.files) {
      const bool changes_keys = file.previous_commit.empty() || file.inserts + file.deletes > 0;
      if (changes_keys && !commit.compacted) groups.insert(file.group);
    }
    RepairFailedUpdates();
    if (groups.empty()) return;
    table_.storage->Replace(
        NotePath(time), SerializeCommitMetadata(commit, /*is_replace=*/true, CommitForm::kJson));
    const GroupStates after = With({{time, commit}}, groups);
    const GroupStates before = Without(after.snapshot, groups);
    const std::set<FileGroupId> replaced(commit.replaced.begin(), commit.replaced.end());
    bool may_repeat = absl::StrContains(commit.operation, "INSERT");
    Update(before, after, time, [&](KeySpan keys, const FileGroupId& group) {
      if (!may_repeat || !IsAnyElsewhere(keys, group, replaced)) return;
      table_.storage->Replace(PathOfUniqueness(table_), "repeated");
      may_repeat = false;
    });
  }

  // A note is written and its commit completed under one lock, so any other has failed.
  void RepairFailedUpdates() {
    for (const DirectoryEntry& note : table_.storage->List(table_.PathOf(kHBaseUpdatesFolder))) {
      if (!IsDigits(note.name)) continue;
      const InstantTime time(note.name);
      const std::string path = NotePath(time);
      const Instant* write = timeline_->FindWrite(time);
      if (write == nullptr || !timeline_->FilesOf(*write).back().completed()) {
        const std::string bytes = table_.storage->Read(path);
        const CommitMetadata commit = DecodeFile(path, [&] { return ParseCommitMetadata(bytes); });
        // Its files may have been rolled back, and then don't show which keys it took away.
        const GroupStates failed = With({{time, commit}}, commit.Groups());
        const GroupStates now = Without(failed.snapshot, commit.Groups());
        PutAllKeys(now);
        if (write != nullptr) Update(failed, now, {});
      }
      table_.storage->Delete(path, Durability::kUnsynced);
    }
  }

  // `added` are the logs that cancel blocks.
  void RollBack(const RollbackPlan& plan, const std::vector<WriteStat>& added) {
    RepairFailedUpdates();
    Writes committed;
    std::set<FileGroupId> groups;
    std::set<FileGroupId> of_failed_writes;
    for (const RollbackPlan::Target& target : plan.targets) {
      const std::vector<Instant> files = timeline_->FilesOf(target.AsInstant());
      if (!files.empty() && files.back().completed()) {
        groups.merge((committed[target.time] = timeline_->MetadataOf(files.back())).Groups());
      } else if (OwnerOf(table_, target.time) != Owner::kDeadParka) {
        // Java leaves no note of what it has changed, and its files may not be whole.
        for (const WriteStat& log : added) of_failed_writes.insert(log.group);
        for (const auto& [partition, names] : target.files) {
          for (const std::string& name : names)
            of_failed_writes.insert({partition, ParseDataFileName(name).value().file_id});
        }
      }
    }
    if (!committed.empty()) {
      // The check that wrote it may have seen only the state that is now undone.
      if (table_.storage->OpenIfExists(PathOfUniqueness(table_)))
        table_.storage->Replace(PathOfUniqueness(table_), "repeated");
      const GroupStates before = With(committed, groups);
      Update(before, Without(before.snapshot, groups), {});
      // Their blocks are cancelled already, so the keys that come back don't show as a difference.
      for (const WriteStat& log : added) of_failed_writes.insert(log.group);
    }
    if (!of_failed_writes.empty() && !timeline_->commits().empty())
      PutAllKeys(Without(Snapshot::At(timeline_), of_failed_writes));
  }

 private:
  using BeforePut = std::function<void(KeySpan, const FileGroupId&)>;

  // Whether any of the keys has an entry of another group, and one that stays.
  bool IsAnyElsewhere(KeySpan keys, const FileGroupId& group,
                      const std::set<FileGroupId>& replaced) {
    bool is_elsewhere = false;
    index_.Find(keys, [&](size_t /*key*/, const HBaseIndex::Entry& entry) {
      is_elsewhere = is_elsewhere || (entry.group != group && !replaced.contains(entry.group));
    });
    return is_elsewhere;
  }

  std::string NotePath(const InstantTime& time) const {
    return JoinPath(table_.PathOf(kHBaseUpdatesFolder), time.text());
  }

  // The timeline doesn't have these writes as completed.
  GroupStates With(const Writes& writes, const std::set<FileGroupId>& groups) const {
    GroupStates states{Snapshot::After(timeline_, writes.rbegin()->first, writes.rbegin()->second)};
    for (const auto& [time, commit] : writes) states.snapshot.exceptions[time] = true;
    states.slices = SlicesOf(states.snapshot, groups);
    for (const auto& [time, commit] : writes) {
      for (const FileGroupId& group : commit.replaced) states.slices[group] = {group};
    }
    return states;
  }

  static GroupStates Without(Snapshot snapshot, const std::set<FileGroupId>& groups) {
    snapshot.exceptions.clear();
    return {snapshot, SlicesOf(snapshot, groups)};
  }

  void Compare(const SliceState& before, const SliceState& after, const KeyVisitor& visit) const {
    CompareKeys(
        before, after, KeyFields(table_.config),
        [&](const arrow::RecordBatch& rows) { return KeysOf(table_.config, rows); }, visit);
  }

  // New entries are of the commit at `time`, or if that is empty, of the one that began their
  // slice. Keys are removed last, so that one which has moved keeps its new entry.
  void Update(const GroupStates& before, const GroupStates& after, const InstantTime& time,
              const BeforePut& before_put = {}) {
    std::vector<FileGroupId> losing;
    for (const auto& [group, slice] : after.slices) {
      bool loses = false;
      const auto put = [&](KeySpan keys) {
        if (before_put) before_put(keys, group);
        if (!keys.empty()) index_.Put(keys, {time.empty() ? slice.instant() : time, group});
      };
      Compare(before.Of(group), after.Of(group),
              {.added = put, .removed = [&](KeySpan keys) { loses = loses || !keys.empty(); }});
      if (loses) losing.push_back(group);
    }
    for (const FileGroupId& group : losing) {
      Compare(before.Of(group), after.Of(group),
              {.added = [](KeySpan) {},
               .removed = [&](KeySpan keys) { index_.RemoveFrom(keys, group); }});
    }
  }

  void PutAllKeys(const GroupStates& states) {
    GroupStates nothing = states;
    for (auto& [group, slice] : nothing.slices) slice = {group};
    Update(nothing, states, {});
  }

  const TableContext& table_;
  TimelinePtr timeline_;
  HBaseIndex index_;
};

class HBaseListener : public TimelineListener {
 public:
  explicit HBaseListener(std::shared_ptr<const TimelineListener> next) : next_(std::move(next)) {}

  bool KeepsIndexOf(const TableConfig& table) const override {
    return RemembersHBaseIndex(table) || next_->KeepsIndexOf(table);
  }

  void BeforeCommit(TimelineEditor& editor, const Instant& instant,
                    const CommitMetadata& commit) const override {
    next_->BeforeCommit(editor, instant, commit);
    if (RemembersHBaseIndex(editor.table().config))
      HBaseUpdater(editor).Commit(instant.time, commit);
  }

  void AfterFailedCommit(TimelineEditor& editor) const override {
    next_->AfterFailedCommit(editor);
    if (!RemembersHBaseIndex(editor.table().config)) return;
    try {
      HBaseUpdater(editor).RepairFailedUpdates();
    } catch (const Error& error) {
      editor.table().ctx->warn(
          absl::StrCat("couldn't put HBase's entries back (", error.what(),
                       "). Before Java writes to the table, ",
                       "write again or run `parka index TABLE --build hbase`"));
    }
  }

  void BeforeRollback(TimelineEditor& editor, const Instant& rollback, const RollbackPlan& plan,
                      const std::vector<WriteStat>& added) const override {
    next_->BeforeRollback(editor, rollback, plan, added);
    if (RemembersHBaseIndex(editor.table().config)) HBaseUpdater(editor).RollBack(plan, added);
  }

  void CheckCommit(const Timeline& now, const Instant& instant,
                   const CommitMetadata& commit) const override {
    next_->CheckCommit(now, instant, commit);
  }
  void BeforeCleanEnds(TimelineEditor& editor, const Instant& clean,
                       const PartitionFiles& deleted) const override {
    next_->BeforeCleanEnds(editor, clean, deleted);
  }
  InstantTime NewestTime(const TableContext& table) const override {
    return next_->NewestTime(table);
  }
  InstantTime ArchiveLimit(const Timeline& timeline) const override {
    return next_->ArchiveLimit(timeline);
  }

 private:
  std::shared_ptr<const TimelineListener> next_;
};

}  // namespace

std::optional<std::string> FillHBaseIndex(TimelineEditor& editor, const Options& options) {
  return HBaseUpdater(editor, options).Fill();
}

bool HBaseNamesEveryLocation(const Timeline& timeline) {
  const TableContext& table = timeline.table();
  return table.storage->ReadIfExists(PathOfUniqueness(table)).value_or("") ==
         LastForeignInsert(timeline).text();
}

std::shared_ptr<const TimelineListener> WithHBaseUpdates(
    std::shared_ptr<const TimelineListener> listener) {
  return std::make_shared<HBaseListener>(std::move(listener));
}

}  // namespace parka
