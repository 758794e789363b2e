#include "engine/erase/row_search.h"

#include <absl/strings/match.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_reader.h"
#include "core/schema/columns.h"
#include "format/avro/avro_schema.h"

namespace parka {
namespace {

constexpr const char* kFolderLabel = "_parka_partition";
constexpr const char* kInstantLabel = "_parka_instant";

// At least those that the condition uses, so that the others needn't be read.
std::vector<std::string> ColumnsMentioned(const arrow::Schema& columns,
                                          const std::string& condition) {
  const std::string text = LowerCaseName(condition);
  std::vector<std::string> names = columns.field_names();
  std::erase_if(names, [&](const std::string& name) {
    return !absl::StrContains(text, '*') && !absl::StrContains(text, LowerCaseName(name));
  });
  return names;
}

}  // namespace

RowSearch::RowSearch(const Scan& scan, KeyGenerator generator, const EraseRequest& erase)
    : snapshot_(scan.snapshot()),
      generator_(std::move(generator)),
      filter_(SqlRunnerFor("an erase")
                  .PrepareFilter(*snapshot_.table().ctx, erase.condition, erase.parameters)) {
  // With all the columns, so that an error can suggest any.
  filter_->Run({scan.schema()}).batches();
  std::vector<std::string> names = ColumnsMentioned(*scan.schema(), erase.condition);
  names.emplace_back(kRecordKeyColumn);
  query_columns_ = ColumnsHolding(*scan.schema(), names);
  if (!snapshot_.table().config.has_meta_columns)
    query_columns_ =
        Unwrap(query_columns_->AddField(0, arrow::field(kRecordKeyColumn, arrow::utf8())));
  std::ranges::copy(KeyFields(snapshot_.table().config), std::back_inserter(names));
  stored_columns_ = ColumnsHolding(*snapshot_.schema->stored, names);
  arrow::FieldVector fields = query_columns_->fields();
  for (const char* label : {kFolderLabel, kInstantLabel})
    fields.push_back(arrow::field(label, arrow::utf8()));
  labelled_columns_ = arrow::schema(fields);
}

BatchStream RowSearch::Labelled(BatchStream rows, const std::string& partition,
                                const InstantTime& instant) const {
  return [this, rows = std::move(rows), partition, instant]() -> BatchPtr {
    const BatchPtr batch = rows();
    if (!batch) return nullptr;
    std::vector<ArrayPtr> columns = AsOutput(*batch, query_columns_)->columns();
    for (const std::string& label : {partition, instant.text()})
      columns.push_back(RepeatText(label, batch->num_rows()));
    return MakeBatch(labelled_columns_, batch->num_rows(), std::move(columns));
  };
}

BatchStream RowSearch::RowsOf(const Snapshot& state, const FileSlice& slice) const {
  return [this, batches = ReadSlice(state, slice, stored_columns_)]() -> BatchPtr {
    BatchPtr rows = batches();
    if (!rows || snapshot_.table().config.has_meta_columns) return rows;
    return WithRecordKeys(rows, generator_.Keys(*rows));
  };
}

BatchStream RowSearch::RowsOf(const StoredFileReader& reader, const StoredFile& file,
                              const LogBlock& block) {
  if (!StoredFileReader::HasRecords(block)) return StreamOf({});
  const StoredRecords records = reader.RecordsOf(block);
  const std::string& partition = file.group.partition;
  if (records.are_changes()) return Labelled(records.ReadRows(stored_columns_), partition, {});
  BatchStream as_stored = Labelled(records.ReadRows(stored_columns_), partition, records.instant());
  const bool is_partial = block.Get(BlockKey::kIsPartial) == "true" ||
                          snapshot_.rule->fill != MergeRule::Fill::kNothing;
  if (!is_partial || !snapshot_.Sees(records.instant())) return as_stored;

  // Its nulls aren't values, so the condition is tried on the rows that its commit left.
  has_met_partial_rows_ = true;
  Snapshot state = snapshot_.WithRuleAt(records.instant());
  state.cutoff = {Cutoff::Kind::kCompletedBy, snapshot_.timeline->SortTimeOf(records.instant())};
  const std::vector<FileSlice> slices =
      ListSlicesIn(state, {partition},
                   {.group = [&](const FileGroupId& group) { return group == file.group; },
                    .on_damage = [](const Error&) {}});
  // The cleaner may have taken the files that it builds on.
  return slices.empty() ? as_stored
                        : Labelled(RowsOf(state, slices[0]), partition, records.instant());
}

BatchStream RowSearch::RowsIn(const StoredFile& file) {
  const StoredFileReader reader(snapshot_, generator_, file);
  if (reader.base()) {
    return Labelled(reader.RecordsOfBase().ReadRows(stored_columns_), file.group.partition,
                    file.parts.instant);
  }
  return Chain(reader.blocks().size(),
               [this, reader, file](size_t i) { return RowsOf(reader, file, reader.blocks()[i]); });
}

void RowSearch::Run(size_t count, const std::function<BatchStream(size_t)>& open,
                    const Take& take) {
  const Rows rows = filter_->Run({labelled_columns_, Splits{count, open}});
  while (const BatchPtr batch = rows.batches()) {
    const auto keys = TextViews(*batch->GetColumnByName(kRecordKeyColumn));
    const auto partitions = TextViews(*batch->GetColumnByName(kFolderLabel));
    const auto instants = TextViews(*batch->GetColumnByName(kInstantLabel));
    for (size_t row = 0; row < keys.size(); ++row)
      take({keys[row], std::string(partitions[row]), InstantTime(std::string(instants[row]))});
  }
}

void RowSearch::FindCurrent(const Take& take) {
  const std::vector<FileSlice> slices = ListSlices(snapshot_);
  const auto open = [&](size_t i) {
    return Labelled(RowsOf(snapshot_, slices[i]), slices[i].group.partition, {});
  };
  Run(slices.size(), open, take);
}

void RowSearch::FindStored(const std::vector<StoredFile>& files, const Take& take) {
  Run(files.size(), [&](size_t i) { return RowsIn(files[i]); }, take);
}

}  // namespace parka
