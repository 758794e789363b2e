#include "engine/metadata_table/entry_writer.h"

#include <absl/strings/str_format.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/spill/sorting.h"
#include "common/text.h"
#include "core/config/instant_time.h"
#include "core/filegroup/base_writer.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/log_writer.h"
#include "core/schema/columns.h"
#include "engine/metadata_table/entries.h"
#include "engine/metadata_table/group_reader.h"
#include "format/hfile/hfile_writer.h"

namespace parka {
namespace {

constexpr size_t kBatchBytes = 1 << 20;
constexpr int64_t kBlockBytes = 32 << 20;
constexpr int32_t kNotShared = -1;

using Visit = std::function<void(std::string_view key, std::string_view value)>;

// All that one commit says of a key.
struct NetEntry {
  std::string key;
  std::string value;  // Empty for a delete.
  bool was_deleted = false;
  bool has_two_values = false;
};

void ForEachNetEntry(const BatchBuffer& entries, const std::vector<std::string>& shared_values,
                     const OperationContext& ctx,
                     const std::function<void(const NetEntry&)>& visit) {
  const BatchStream sorted = SortedByFirstColumn(entries.Read(), ctx);
  NetEntry entry;
  bool is_first = true;
  while (const BatchPtr batch = sorted()) {
    ctx.CheckCancelled();
    const std::vector<std::string_view> keys = TextViews(*batch->column(0));
    std::vector<std::string_view> values = TextViews(*batch->column(1));
    const int32_t* const shared = As<arrow::Int32Array>(*batch->column(2)).raw_values();
    for (size_t row = 0; row < keys.size(); ++row) {
      if (shared[row] != kNotShared) values[row] = shared_values[shared[row]];
      if (is_first || entry.key != keys[row]) {
        if (!std::exchange(is_first, false)) visit(entry);
        entry.key = keys[row];
        entry.value.clear();
        entry.was_deleted = entry.has_two_values = false;
      }
      if (values[row].empty()) {
        entry.was_deleted = true;
      } else {
        entry.has_two_values =
            entry.has_two_values || (!entry.value.empty() && entry.value != values[row]);
        entry.value = values[row];
      }
    }
  }
  if (!is_first) visit(entry);
}

BatchPtr WithoutSharedValues(const arrow::RecordBatch& entries,
                             const std::vector<std::string>& shared_values) {
  const std::vector<std::string_view> own = TextViews(*entries.column(1));
  const int32_t* const shared = As<arrow::Int32Array>(*entries.column(2)).raw_values();
  TextColumn values;
  for (size_t row = 0; row < own.size(); ++row) {
    values.bytes() += shared[row] == kNotShared ? own[row] : shared_values[shared[row]];
    values.EndValue();
  }
  const ArrayPtr none = std::make_shared<arrow::Int32Array>(
      entries.num_rows(), arrow::Buffer::FromVector(std::vector(own.size(), kNotShared)));
  return MakeBatch(entries.schema(), entries.num_rows(),
                   {entries.column(0), values.Finish(), none});
}

// Takes a record index's entries in order, and finds one whose key has another location too.
class RepeatFinder {
 public:
  // The snapshot must outlive it.
  RepeatFinder(const Snapshot& snapshot, const FileGroupId& group, const InstantTime& time)
      : snapshot_(snapshot),
        stored_(ListSlicesIn(snapshot, {group.partition},
                             {.group = [&](const FileGroupId& id) { return id == group; }})),
        millis_(snapshot.table().MillisOf(time).value_or(0)) {}

  void Add(const NetEntry& entry) {
    constexpr size_t kKeysAtOnce = 100'000;
    if (entry.has_two_values) found_ = entry.key;
    if (found_ || entry.was_deleted || stored_.empty()) return;
    keys_.push_back(entry.key);
    values_.push_back(entry.value);
    if (keys_.size() == kKeysAtOnce) LookUp();
  }

  std::optional<std::string> Finish() {
    if (!keys_.empty()) LookUp();
    return found_;
  }

 private:
  void LookUp() {
    const std::vector<std::string_view> wanted(keys_.begin(), keys_.end());
    FindEntries(snapshot_, stored_[0], wanted, KeyMatch::kWhole,
                [&](std::string_view key, const nlohmann::json& record) {
                  if (LocationValue(LocationIn(record), millis_) !=
                      values_[std::ranges::lower_bound(wanted, key) - wanted.begin()])
                    found_ = key;
                });
    keys_.clear();
    values_.clear();
  }

  const Snapshot& snapshot_;
  const std::vector<FileSlice> stored_;
  const int64_t millis_;
  std::vector<std::string> keys_;
  std::vector<std::string> values_;
  std::optional<std::string> found_;
};

WriteStat WriteBase(const Snapshot& snapshot, const FileSlice& slice, int64_t expected_keys,
                    const TaskFiles& files, size_t number,
                    const std::function<void(const Visit&)>& for_each_entry) {
  constexpr double kFalsePositiveRate = 0.01;
  const bool is_new = !slice.base && slice.logs.empty();
  const DataFileName name =
      files.OwnName(BaseFileName(snapshot, slice.group.file_id, files.time, number));
  const auto file = files.create(slice.group.partition, name, !is_new);
  HFileWriter writer(*file, EntrySchema()->stored_json,
                     BloomFilter(expected_keys, kFalsePositiveRate));
  for_each_entry([&](std::string_view key, std::string_view value) { writer.Append(key, value); });
  WriteStat stat{slice.group, name.ToString(), is_new ? InstantTime() : slice.instant(),
                 writer.Finish(), writer.entries()};
  file->Finish();
  return stat;
}

class EntryLog {
 public:
  EntryLog(const Snapshot& snapshot, const FileSlice& slice, const InstantTime& compaction,
           const TaskFiles& files, size_t number)
      : header_{{BlockKey::kInstant, files.time.text()},
                {BlockKey::kSchema, EntrySchema()->stored_json}},
        delete_form_(DeleteBlockFormOf(snapshot.table().config.features)) {
    const DataFileName name =
        NextLogName(snapshot.table().config, slice, compaction, files.time, number);
    stat_ = {slice.group, name.ToString(), name.instant};
    file_ = files.create(slice.group.partition, name, /*has_group=*/false);
  }

  void Add(std::string_view key, std::string_view value) {
    if (value.empty()) {
      deletes_.push_back({std::string(key), stat_.group.partition});
      delete_bytes_ += static_cast<int64_t>(sizeof(DeleteEntry) + key.size());
      if (delete_bytes_ >= kBlockBytes) FlushDeletes();
      return;
    }
    if (!writer_)
      writer_ =
          std::make_unique<HFileWriter>(content_file_, EntrySchema()->stored_json, std::nullopt);
    writer_->Append(key, value);
    if (writer_->size() >= kBlockBytes) FlushEntries();
  }

  // With no entries it is an empty delete block, as with which Java begins a file group.
  WriteStat Finish() {
    if (writer_) FlushEntries();
    if (!deletes_.empty() || stat_.file_size == 0) FlushDeletes();
    file_->Finish();
    return stat_;
  }

 private:
  void FlushEntries() {
    writer_->Finish();
    stat_.updates = stat_.rows += writer_->entries();
    stat_.file_size +=
        WriteLogBlock(BlockType::kHFile, header_, std::exchange(content_, {}), *file_);
    writer_.reset();
  }

  void FlushDeletes() {
    stat_.deletes += std::ssize(deletes_);
    stat_.file_size +=
        WriteLogBlock(BlockType::kDelete, header_,
                      EncodeDeleteBlock(std::exchange(deletes_, {}), delete_form_), *file_);
    delete_bytes_ = 0;
  }

  BlockHeader header_;
  DeleteBlockForm delete_form_;
  WriteStat stat_;
  std::unique_ptr<OutputFile> file_;
  std::string content_;
  StringFile content_file_{content_};
  std::unique_ptr<HFileWriter> writer_;
  std::vector<DeleteEntry> deletes_;
  int64_t delete_bytes_ = 0;
};

}  // namespace

EntryWriter::Batch::Batch(EntryWriter& writer, const std::string& index,
                          const std::string& partition)
    : writer_(writer),
      groups_by_value_(
          index.starts_with(kSecondaryPrefix) &&
          writer.table_.definitions().Of(index, writer.table_.data_config()).is_version_2) {
  // Only a partitioned record index gains groups as it goes.
  for (const Group& group : writer.GroupsOf(index, partition, 1))
    targets_.push_back(group.entries.get());
}

void EntryWriter::Batch::Put(std::string_view key, std::string_view value) {
  Add(key, value, kNotShared);
}

int32_t EntryWriter::Batch::Share(std::string value) {
  const std::scoped_lock lock(writer_.mutex_);
  writer_.shared_values_.push_back(std::move(value));
  return static_cast<int32_t>(writer_.shared_values_.size() - 1);
}

void EntryWriter::Batch::Add(std::string_view key, std::string_view value, int32_t shared_value) {
  shared_values_.push_back(shared_value);
  groups_.push_back(static_cast<int32_t>(
      GroupNumber(groups_by_value_ ? SecondaryPrefixOf(key) : key, targets_.size())));
  keys_.bytes() += key;
  keys_.EndValue();
  values_.bytes() += value;
  values_.EndValue();
  if (keys_.bytes().size() + values_.bytes().size() >= kBatchBytes) Flush();
}

void EntryWriter::Batch::Flush() {
  if (groups_.empty()) return;
  const SchemaPtr schema =
      arrow::schema({arrow::field("key", arrow::utf8()), arrow::field("value", arrow::utf8()),
                     arrow::field("shared value", arrow::int32())});
  const ArrayPtr shared = std::make_shared<arrow::Int32Array>(
      groups_.size(), arrow::Buffer::FromVector(std::exchange(shared_values_, {})));
  AppendByGroup(
      MakeBatch(schema, std::ssize(groups_),
                {std::exchange(keys_, {}).Finish(), std::exchange(values_, {}).Finish(), shared}),
      groups_, targets_);
  groups_.clear();
}

EntryWriter::EntryWriter(const MetadataTable& table)
    : table_(table),
      planned_(table.snapshot().timeline->PlannedGroups()),
      area_(std::make_shared<SpillArea>(*table.snapshot().table().ctx,
                                        table.snapshot().table().ctx->buffer_budget() / 2)) {}

std::vector<EntryWriter::Group>& EntryWriter::GroupsOf(const std::string& index,
                                                       const std::string& partition,
                                                       size_t new_groups) {
  const std::string prefix = table_.FileIdPrefix(index, partition);
  const std::scoped_lock lock(mutex_);
  std::vector<Group>& groups = groups_[prefix];
  if (!groups.empty()) return groups;
  for (FileSlice& slice : table_.GroupsOf(index, partition)) groups.push_back({std::move(slice)});
  for (size_t i = groups.empty() ? 0 : new_groups; i < new_groups; ++i)
    groups.push_back({{{index, absl::StrFormat("%s%04d-0", prefix, i)}}});
  for (size_t i = 0; i < groups.size(); ++i) {
    groups[i].entries = std::make_shared<BatchBuffer>(area_);
    groups[i].name = {index, partition, i, groups.size()};
  }
  return groups;
}

void EntryWriter::AddGroups(const std::string& index, const std::string& partition, size_t count) {
  for (Group& group : GroupsOf(index, partition, count)) group.name.is_built = true;
}

std::vector<const EntryWriter::Group*> EntryWriter::SealChangedGroups() {
  std::vector<const Group*> changed;
  for (const auto& [prefix, groups] : groups_) {
    for (const Group& group : groups) {
      group.entries->Seal();
      if (group.name.is_built || group.entries->rows() > 0) changed.push_back(&group);
    }
  }
  return changed;
}

WriteStat EntryWriter::WriteGroup(const Group& group, const TaskFiles& files, size_t number) {
  const Snapshot& snapshot = table_.snapshot();
  const auto for_each_entry = [&](const Visit& visit) {
    const bool is_of_keys = group.slice.group.partition == kRecordIndex;
    std::optional<RepeatFinder> repeats;
    if (is_of_keys && committed_) repeats.emplace(*committed_, group.slice.group, files.time);
    const OperationContext& ctx = *snapshot.table().ctx;
    ForEachNetEntry(*group.entries, shared_values_, ctx, [&](const NetEntry& entry) {
      if (is_of_keys && group.name.is_built && entry.has_two_values) {
        Fail(ErrorKind::kInvalidInput, "the key ", Quoted(entry.key),
             " is in two file groups, and a record index has one location for each. "
             "Delete its copies, or if they are in different partitions, use "
             "hoodie.index.type=RECORD_LEVEL_INDEX");
      }
      if (repeats) repeats->Add(entry);
      visit(entry.key, entry.value);
    });
    if (auto key = repeats ? repeats->Finish() : std::nullopt) {
      const std::scoped_lock lock(mutex_);
      repeated_key_ = std::move(key);
    }
  };
  if (group.name.is_built && group.entries->rows() > 0)
    return WriteBase(snapshot, group.slice, group.entries->rows(), files, number, for_each_entry);
  const auto plan = planned_.find(group.slice.group);
  const bool awaits_compaction =
      plan != planned_.end() && plan->second.action == Action::kCompaction;
  EntryLog log(snapshot, group.slice, awaits_compaction ? plan->second.time : InstantTime(), files,
               number);
  for_each_entry([&](std::string_view key, std::string_view value) { log.Add(key, value); });
  return log.Finish();
}

std::vector<WriteStat> EntryWriter::Write(Transaction& transaction) {
  const std::vector<const Group*> changed = SealChangedGroups();
  return transaction.RunTasks("indexing", changed.size(), [&](size_t i) {
    return std::vector{WriteGroup(*changed[i], transaction.ForTasks(), i)};
  });
}

std::vector<WriteStat> EntryWriter::Write(const TaskFiles& files) {
  std::vector<WriteStat> stats;
  for (const Group* group : SealChangedGroups())
    stats.push_back(WriteGroup(*group, files, group->name.number));
  return stats;
}

void EntryWriter::ForEachGroup(
    const std::function<void(const GroupName&, const BatchStream&)>& visit) {
  for (const Group* group : SealChangedGroups()) {
    visit(group->name, [&, batches = group->entries->Read()] {
      const BatchPtr batch = batches();
      return batch ? WithoutSharedValues(*batch, shared_values_) : nullptr;
    });
  }
}

void EntryWriter::Append(const GroupName& name, const BatchPtr& entries) {
  Group& group = GroupsOf(name.index, name.partition, name.count).at(name.number);
  group.name.is_built = name.is_built;
  if (entries) group.entries->Append(entries);
}

WriteStat CompactEntries(const Snapshot& snapshot, const FileSlice& slice, Transaction& transaction,
                         size_t number) {
  constexpr int64_t kMinBytesPerEntry = 50;
  return WriteBase(snapshot, slice, slice.bytes() / kMinBytesPerEntry, transaction.ForTasks(),
                   number, [&](const Visit& visit) { ForEachEntry(snapshot, slice, visit); });
}

}  // namespace parka
