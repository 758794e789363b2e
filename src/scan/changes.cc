#include "scan/changes.h"

#include <map>
#include <set>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "filegroup/file_view.h"
#include "filegroup/slice_logs.h"
#include "filegroup/slice_reader.h"
#include "record/columns.h"
#include "record/value_text.h"

namespace parka {
namespace {

// One file group on either side of one commit.
struct GroupChange {
  std::string instant;
  Snapshot before;
  Snapshot after;
  std::optional<FileSlice> slice_before;
  std::optional<FileSlice> slice_after;
  bool has_updates = false;
};

class ChangeBatchBuilder {
 public:
  // "" stands for no image.
  void Add(const std::string& instant, std::string_view before, std::string_view after) {
    Check(op_.Append(before.empty() ? "i" : (after.empty() ? "d" : "u")));
    Check(instant_.Append(instant));
    Check(before.empty() ? before_.AppendNull() : before_.Append(before));
    Check(after.empty() ? after_.AppendNull() : after_.Append(after));
  }

  int64_t rows() const { return op_.length(); }
  BatchPtr Finish() {
    const int64_t count = rows();
    return MakeBatch(ChangeSchema(), count,
                     {Unwrap(op_.Finish()), Unwrap(instant_.Finish()), Unwrap(before_.Finish()),
                      Unwrap(after_.Finish())});
  }

 private:
  arrow::StringBuilder op_;
  arrow::StringBuilder instant_;
  arrow::StringBuilder before_;
  arrow::StringBuilder after_;
};

// Holds one shard of the keys after the commit, and streams the rows before it past them.
class GroupDiff {
 public:
  GroupDiff(GroupChange change, Shard shard) : change_(std::move(change)), shard_(shard) {
    // A stale row can then change a stored one without renewing its commit time.
    const bool fills_gaps = change_.after.rule->fill != MergeRule::Fill::kNothing;
    const BatchStream after = Read(change_.after, change_.slice_after);
    while (const BatchPtr batch = after()) {
      std::vector<std::string_view> keys = TextViews(*batch->column(kRecordKeyIndex));
      const std::vector<std::string_view> times = TextViews(*batch->column(0));
      shard_.Keep(keys);
      const std::vector<int32_t> numbers = keys_.Add(keys);
      const BatchPtr data = SelectColumns(batch, change_.after.schema->data);
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        const bool is_written = times[row] == change_.instant;
        if (numbers[row] == KeyMap::kAbsent || !(is_written || fills_gaps)) continue;
        AppendJsonRow(*data, row,
                      written_.emplace(numbers[row], Image{.is_written = is_written})->second.json);
      }
    }
    before_ = Read(change_.before, change_.slice_before);
  }

  BatchPtr Next() {
    constexpr int64_t kBatchRows = 8 << 10;
    ChangeBatchBuilder changes;
    if (const BatchPtr batch = before_()) {
      CompareWithBefore(batch, changes);
      return changes.Finish();
    }
    before_ = StreamOf({});
    for (; !written_.empty() && changes.rows() < kBatchRows; written_.erase(written_.begin())) {
      changes.Add(change_.instant, "", written_.begin()->second.json);
    }
    return changes.rows() > 0 ? changes.Finish() : nullptr;
  }

 private:
  struct Image {
    std::string json;
    bool is_written = false;
  };

  static BatchStream Read(const Snapshot& snapshot, const std::optional<FileSlice>& slice) {
    return slice ? ReadSlice(snapshot, *slice, snapshot.schema->stored) : StreamOf({});
  }

  void CompareWithBefore(const BatchPtr& batch, ChangeBatchBuilder& changes) {
    std::vector<std::string_view> keys = TextViews(*batch->column(kRecordKeyIndex));
    shard_.Keep(keys);
    const std::vector<int32_t> numbers = keys_.Find(keys);
    const BatchPtr data = SelectColumns(batch, change_.before.schema->data);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto update = written_.find(numbers[row]);
      const bool is_deleted = numbers[row] == KeyMap::kAbsent && keys[row].data() != nullptr;
      if (!is_deleted &&
          (update == written_.end() || (update->second.is_written && !change_.has_updates)))
        continue;
      std::string before;
      AppendJsonRow(*data, row, before);
      const Image after = is_deleted ? Image() : std::move(written_.extract(update).mapped());
      if (after.is_written || after.json != before)
        changes.Add(change_.instant, before, after.json);
    }
  }

  GroupChange change_;
  Shard shard_;
  KeyMap keys_;
  // The rows that the commit may have changed and that no earlier row has claimed, by key.
  std::multimap<int32_t, Image> written_;
  BatchStream before_;
};

void AddChangesOf(const Snapshot& snapshot, const Instant& commit,
                  std::vector<GroupChange>& changes) {
  const CommitMetadata& metadata = snapshot.timeline->MetadataOf(commit);
  if (metadata.only_moves_rows()) return;
  GroupChange common{commit.time, snapshot, snapshot};
  common.before.cutoff = {Cutoff::Kind::kCompletedBefore, commit.sort_time()};
  common.after.cutoff = {Cutoff::Kind::kCompletedBy, commit.sort_time()};
  std::map<FileGroupId, GroupChange> groups;
  std::set<std::string> partitions;
  for (const FileGroupId& group : metadata.Groups()) {
    groups.emplace(group, common);
    partitions.insert(group.partition);
  }
  for (const WriteStat& file : metadata.files) {
    // An insert can add a second row for a key without touching the first.
    const bool only_inserts =
        file.inserts > 0 && file.updates == 0 && !file.file_name.starts_with('.');
    if (!only_inserts) groups.at(file.group).has_updates = true;
  }
  const SliceSelection touched{.group = [&](const FileGroupId& id) { return groups.contains(id); }};
  const std::vector<std::string> listed(partitions.begin(), partitions.end());
  for (const FileSlice& slice : ListSlicesIn(common.before, listed, touched)) {
    groups.at(slice.group).slice_before = slice;
  }
  for (const FileSlice& slice : ListSlicesIn(common.after, listed, touched)) {
    groups.at(slice.group).slice_after = slice;
  }
  // Groups that lose rows come first, so that a row which moves is deleted before it is inserted.
  for (const bool is_new : {false, true}) {
    for (const auto& [group, change] : groups) {
      if (change.slice_before.has_value() != is_new) changes.push_back(change);
    }
  }
}

}  // namespace

SchemaPtr ChangeSchema() {
  return arrow::schema({arrow::field("op", arrow::utf8()), arrow::field("ts_ms", arrow::utf8()),
                        arrow::field("before", arrow::utf8()),
                        arrow::field("after", arrow::utf8())});
}

Splits PlanChanges(const Snapshot& snapshot, const std::vector<Instant>& commits,
                   const SchemaPtr& output) {
  const auto changes = std::make_shared<std::vector<GroupChange>>();
  for (const Instant& commit : commits) AddChangesOf(snapshot, commit, *changes);
  return {changes->size(), [changes, output](size_t index) {
            constexpr int64_t kJsonBytesPerStoredByte = 4;
            const GroupChange& change = (*changes)[index];
            const int64_t bytes = change.slice_after ? change.slice_after->bytes() : 0;
            const int32_t shards =
                ShardsFor(bytes * kJsonBytesPerStoredByte, *change.after.table().runtime);
            return Chain(shards, [=](size_t shard) -> BatchStream {
              auto diff =
                  std::make_shared<GroupDiff>(change, Shard{static_cast<int32_t>(shard), shards});
              return [diff, output] {
                const BatchPtr batch = diff->Next();
                return batch ? SelectColumns(batch, output) : nullptr;
              };
            });
          }};
}

}  // namespace parka
