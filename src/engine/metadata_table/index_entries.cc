#include "engine/metadata_table/index_entries.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <nlohmann/json.hpp>

#include "core/filegroup/base_writer.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/index/key_difference.h"
#include "engine/metadata_table/entries.h"
#include "engine/metadata_table/expression_index.h"
#include "engine/metadata_table/statistics.h"

namespace parka {
namespace {

using nlohmann::json;

class EntryMaker {
 public:
  EntryMaker(const Snapshot& state, const TableChange& change, const IndexDefinitions& definitions,
             EntryWriter& writer)
      : state_(state),
        config_(state.table().config),
        ctx_(*state.table().ctx),
        change_(change),
        definitions_(definitions),
        writer_(writer) {}

  void AddFiles() const {
    std::map<std::string, std::map<std::string, int64_t>> sizes;
    std::map<std::string, int64_t> partitions;
    for (const FileSlice& file : change_.added) {
      // Java refuses an empty file.
      if (FileOf(file).size > 0)
        sizes[PartitionName(file.group.partition)][FileOf(file).name] = FileOf(file).size;
      partitions[PartitionName(file.group.partition)] = 0;
    }
    for (const auto& [partition, names] : change_.removed) {
      for (const std::string& name : names) sizes[PartitionName(partition)][name] = -1;
    }
    EntryWriter::Batch batch(writer_, kFilesIndex);
    batch.Put(kAllPartitionsKey, FilesValue(partitions, /*of_partitions=*/true));
    for (const auto& [partition, files] : sizes)
      batch.Put(partition, FilesValue(files, /*of_partitions=*/false));
    batch.Flush();
  }

  std::string NameInKeys(const std::string& partition) const {
    return PartitionInIndexKeys(state_.table().config.features, partition);
  }

  void AddBloomFilters() const {
    ctx_.ForEach(change_.added.size(), [&](size_t i) {
      const FileSlice& file = change_.added[i];
      const auto parquet = file.base ? BaseFile(state_, file).parquet() : nullptr;
      const auto filter = parquet ? parquet->FooterValue(kBloomFilterKey) : std::nullopt;
      if (!filter) return;
      EntryWriter::Batch batch(writer_, kBloomFilters);
      batch.Put(BloomKey(NameInKeys(file.group.partition), FileOf(file).name),
                BloomValue(parquet->FooterValue(kBloomTypeKey).value_or("SIMPLE"), change_.time,
                           *filter));
      batch.Flush();
    });
    EntryWriter::Batch batch(writer_, kBloomFilters);
    for (const auto& [partition, names] : change_.removed) {
      for (const std::string& name : names) {
        if (!name.starts_with('.')) batch.Delete(BloomKey(NameInKeys(partition), name));
      }
    }
    batch.Flush();
  }

  // A partition's entry only widens those before it, so that the order of commits doesn't matter.
  void AddStatistics(bool of_files, bool of_partitions) const {
    const bool is_version_2 = definitions_.Of(kColumnStats, config_).is_version_2;
    const std::vector<std::string> fields = StatsFields();
    std::mutex mutex;
    std::map<std::string, json> by_partition;
    ctx_.ForEach(change_.added.size(), [&](size_t i) {
      const FileSlice& file = change_.added[i];
      if (FileOf(file).parts.is_change_file()) return;
      std::vector<json> all = MeasureFile(state_, file, fields, is_version_2);
      if (of_files) PutFileStats(file, fields, all);
      const std::scoped_lock lock(mutex);
      for (size_t field = 0; of_partitions && field < fields.size(); ++field) {
        json& merged = by_partition[StatsKey(fields[field], NameInKeys(file.group.partition))];
        if (!merged.is_null()) MergeStats(merged, all[field]);
        (merged = std::move(all[field]))["fileName"] = file.group.partition;
      }
    });
    if (of_files) DeleteFileStats(fields);
    if (!of_partitions) return;
    EntryWriter::Batch batch(writer_, kPartitionStats);
    for (const auto& [key, stats] : by_partition)
      batch.Put(key, StatsValue(stats, /*of_partition=*/true));
    batch.Flush();
  }

  void AddRecordLocations() const {
    const int64_t millis = state_.table().MillisOf(change_.time).value_or(0);
    ctx_.ForEach(change_.rows.size(), [&](size_t i) {
      const TableChange::Rows& rows = change_.rows[i];
      if (rows.keeps_keys) return;
      AddDifference(rows, kRecordIndex, KeyFields(config_), LocationValue(rows.after.group, millis),
                    [&](const arrow::RecordBatch& batch) { return KeysOf(config_, batch); });
    });
  }

  void AddSecondary(const std::string& index) const {
    const IndexDefinition definition = definitions_.Of(index, config_);
    if (definition.fields.size() != 1 ||
        !TypeOfField(*state_.schema->stored, definition.fields[0])) {
      Fail(ErrorKind::kUnsupported, "the index ", index,
           " isn't on one of the table's columns. Drop it with `parka index TABLE --drop ", index,
           "`");
    }
    std::vector<std::string> fields = KeyFields(config_);
    fields.push_back(definition.fields[0]);
    ctx_.ForEach(change_.rows.size(), [&](size_t i) {
      if (change_.rows[i].keeps_values) return;
      AddDifference(change_.rows[i], index, fields, SecondaryValue(),
                    [&](const arrow::RecordBatch& batch) {
                      return SecondaryKeys(config_, batch, definition);
                    });
    });
  }

 private:
  // More than the definition names, since Java's next write may add any of the default ones to it.
  std::vector<std::string> StatsFields() const {
    const IndexDefinition definition = definitions_.Of(kColumnStats, config_);
    std::vector<std::string> fields = DefaultStatsFields(state_, definition.is_version_2);
    for (const std::string& field : definition.fields) {
      const TypePtr type = TypeOfField(*state_.schema->in_files().stored, field);
      if (type && HasStatistics(*type, definition.is_version_2) &&
          std::ranges::count(fields, field) == 0)
        fields.push_back(field);
    }
    return fields;
  }

  void PutFileStats(const FileSlice& file, const std::vector<std::string>& fields,
                    const std::vector<json>& all) const {
    EntryWriter::Batch batch(writer_, kColumnStats);
    for (size_t i = 0; i < fields.size(); ++i) {
      batch.Put(StatsKey(fields[i], NameInKeys(file.group.partition)) + FileHash(FileOf(file).name),
                StatsValue(all[i], /*of_partition=*/false));
    }
    batch.Flush();
  }

  void DeleteFileStats(const std::vector<std::string>& fields) const {
    EntryWriter::Batch batch(writer_, kColumnStats);
    for (const auto& [partition, names] : change_.removed) {
      for (const std::string& name : names) {
        const std::string hash = FileHash(name);
        for (const std::string& field : fields)
          batch.Delete(StatsKey(field, NameInKeys(partition)) + hash);
      }
    }
    batch.Flush();
  }

  // Puts the keys that only the later rows have, and deletes those that only the earlier have.
  void AddDifference(const TableChange::Rows& rows, const std::string& index,
                     const std::vector<std::string>& fields, const std::string& value,
                     const std::function<ArrayPtr(const arrow::RecordBatch&)>& keys_of) const {
    EntryWriter::Batch batch(writer_, index, rows.after.group.partition);
    const int32_t shared_value = batch.Share(value);
    CompareKeys({state_, rows.before}, {state_, rows.after}, fields, keys_of,
                {.added =
                     [&](KeySpan keys) {
                       for (const std::string_view key : keys) batch.PutShared(key, shared_value);
                     },
                 .removed =
                     [&](KeySpan keys) {
                       for (const std::string_view key : keys) batch.Delete(key);
                     }});
    batch.Flush();
  }

  const Snapshot& state_;
  const TableConfig& config_;
  const OperationContext& ctx_;
  const TableChange& change_;
  const IndexDefinitions& definitions_;
  EntryWriter& writer_;
};

}  // namespace

ArrayPtr SecondaryKeys(const TableConfig& config, const arrow::RecordBatch& batch,
                       const IndexDefinition& definition) {
  const ArrayPtr record_keys = KeysOf(config, batch);
  const ArrayPtr values = ValuesOfField(batch, definition.fields[0]);
  TextColumn keys;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    std::optional<std::string> text;
    if (values->IsValid(row) && arrow::is_temporal(values->type_id())) {
      text = absl::StrCat(IntegerAt(*values, row));
    } else if (values->IsValid(row)) {
      AppendJavaText(*values, row, text.emplace());
    } else if (!definition.is_version_2) {
      continue;
    }
    absl::StrAppend(&keys.bytes(), SecondaryPrefix(text),
                    EscapeSecondary(As<arrow::StringArray>(*record_keys).GetView(row)));
    keys.EndValue();
  }
  return keys.Finish();
}

FileSlice SliceOfFile(const FileGroupId& group, const std::string& name, int64_t size) {
  FileSlice slice{group};
  if (const auto parts = ParseDataFileName(name)) {
    (parts->is_log() ? slice.logs.emplace_back() : slice.base.emplace()) =
        DataFile{name, *parts, size};
  }
  return slice;
}

void TableChange::AddFile(const FileGroupId& group, const std::string& name, int64_t size) {
  if (FileSlice file = SliceOfFile(group, name, size); !file.empty())
    added.push_back(std::move(file));
}

void AddEntries(const Snapshot& state, const TableChange& change,
                const std::vector<std::string>& indexes, const IndexDefinitions& definitions,
                EntryWriter& writer) {
  const EntryMaker maker(state, change, definitions, writer);
  const auto has = [&](const char* index) { return std::ranges::count(indexes, index) > 0; };
  if (has(kFilesIndex)) maker.AddFiles();
  if (has(kBloomFilters)) maker.AddBloomFilters();
  if (has(kColumnStats) || has(kPartitionStats))
    maker.AddStatistics(has(kColumnStats), has(kPartitionStats));
  if (has(kRecordIndex)) maker.AddRecordLocations();
  for (const std::string& index : indexes) {
    if (index.starts_with(kSecondaryPrefix)) maker.AddSecondary(index);
    if (index.starts_with(kExpressionPrefix))
      AddExpressionEntries(state, change, index, definitions.Of(index, state.table().config),
                           writer);
  }
}

}  // namespace parka
