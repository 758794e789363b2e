#include "engine/erase/stored_records.h"

#include <algorithm>
#include <numeric>
#include <set>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "core/filegroup/listing.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"

namespace parka {

std::vector<StoredFile> ListStoredFiles(const Timeline& timeline) {
  const TableContext& table = timeline.table();
  const Listing listing = ListPartitions(table);
  // After the listing, so that it has every write whose files were listed.
  const std::vector<Instant> pending = Timeline(timeline.table_ptr()).Pending();
  std::vector<StoredFile> files;
  for (const auto& [partition, entries] : listing) {
    for (const DirectoryEntry& entry : entries) {
      const auto parts = entry.is_directory ? std::nullopt : ParseDataFileName(entry.name);
      const auto is_its_write = [&](const Instant& write) {
        return write.is_write() && (parts->instant == write.time || parts->WasBegunBy(write.time));
      };
      if (parts && std::ranges::none_of(pending, is_its_write))
        files.push_back(
            StoredFile{FileGroupId{partition, parts->file_id}, entry.name, *parts, entry.size});
    }
  }
  std::ranges::sort(files, {}, [](const StoredFile& file) {
    return std::tie(file.group, file.parts.instant, file.name);
  });
  return files;
}

BatchPtr WithRecordKeys(const BatchPtr& rows, const ArrayPtr& keys) {
  std::vector<ArrayPtr> columns = rows->columns();
  columns.at(rows->schema()->GetFieldIndex(kRecordKeyColumn)) = keys;
  return MakeBatch(rows->schema(), rows->num_rows(), std::move(columns));
}

StoredRecords::StoredRecords(const Snapshot& snapshot, const KeyGenerator& generator,
                             std::string partition, InstantTime instant,
                             std::shared_ptr<const RowSource> source, bool are_changes)
    : snapshot_(&snapshot),
      generator_(&generator),
      partition_(std::move(partition)),
      instant_(std::move(instant)),
      source_(std::move(source)),
      are_changes_(are_changes) {
  if (are_changes) {
    key_columns_.resize(source_->schema()->num_fields());
    std::iota(key_columns_.begin(), key_columns_.end(), 0);
    return;
  }
  key_rows_.emplace(snapshot, partition_,
                    ColumnsHolding(*snapshot.schema->stored, KeyFields(snapshot.table().config)),
                    *source_->schema(), snapshot.SchemaInstantOf(instant_));
  key_columns_ = key_rows_->file_columns();
}

std::pair<BatchPtr, std::vector<int32_t>> StoredRecords::ImagesIn(const arrow::RecordBatch& changes,
                                                                  const char* image,
                                                                  const SchemaPtr& columns) const {
  const ArrayPtr images = changes.GetColumnByName(image);
  std::vector<int32_t> records;
  for (int32_t record = 0; images && record < images->length(); ++record) {
    if (images->IsValid(record)) records.push_back(record);
  }
  if (records.empty()) return {};
  const BatchPtr rows = Unwrap(arrow::RecordBatch::FromStructArray(TakeValues(images, records)));
  const StoredRows stored(*snapshot_, partition_, columns, *rows->schema(), instant_);
  return {stored.Adapt(*Unwrap(rows->SelectColumns(stored.file_columns()))), records};
}

ArrayPtr StoredRecords::KeysOfChanges(const arrow::RecordBatch& changes) const {
  if (ArrayPtr keys = changes.GetColumnByName("record_key")) return keys;
  std::vector<std::string> texts(changes.num_rows());
  if (generator_->key_fields.empty()) {
    for (int64_t record = 0; record < changes.num_rows(); ++record)
      AppendJsonRow(changes, record, texts[record]);
  } else {
    const SchemaPtr columns = ColumnsHolding(*snapshot_->schema->stored, generator_->key_fields);
    for (const char* image : {"before", "after"}) {
      const auto [rows, records] = ImagesIn(changes, image, columns);
      const ArrayPtr keys = rows ? generator_->Keys(*rows) : nullptr;
      for (int64_t row = 0; row < std::ssize(records); ++row)
        texts[records[row]] = As<arrow::StringArray>(*keys).GetView(row);
    }
  }
  TextColumn keys;
  for (const std::string& text : texts) {
    keys.bytes() += text;
    keys.EndValue();
  }
  return keys.Finish();
}

ArrayPtr StoredRecords::KeysOf(const BatchPtr& records) const {
  if (!key_rows_) return KeysOfChanges(*records);
  const BatchPtr rows = key_rows_->Adapt(*records);
  const TableConfig& config = snapshot_->table().config;
  return config.has_meta_columns ? parka::KeysOf(config, *rows) : generator_->Keys(*rows);
}

BatchStream StoredRecords::ReadRows(const SchemaPtr& columns) const {
  if (!are_changes_) {
    const StoredRows stored(*snapshot_, partition_, columns, *source_->schema(),
                            snapshot_->SchemaInstantOf(instant_));
    return [self = *this, stored, batches = source_->Read(stored.file_columns())]() -> BatchPtr {
      const BatchPtr records = batches();
      BatchPtr rows = records ? stored.Adapt(*records) : nullptr;
      if (!rows || self.snapshot_->table().config.has_meta_columns) return rows;
      return WithRecordKeys(rows, self.generator_->Keys(*rows));
    };
  }
  return [self = *this, columns, batches = source_->Read(key_columns_)]() -> BatchPtr {
    while (const BatchPtr changes = batches()) {
      const ArrayPtr keys = self.KeysOfChanges(*changes);
      std::vector<BatchPtr> both;
      for (const char* image : {"before", "after"}) {
        const auto [rows, records] = self.ImagesIn(*changes, image, columns);
        if (rows) both.push_back(WithRecordKeys(rows, TakeValues(keys, records)));
      }
      if (!both.empty()) return Concatenate(both);
    }
    return nullptr;
  };
}

StoredFileReader::StoredFileReader(const Snapshot& snapshot, const KeyGenerator& generator,
                                   const StoredFile& file)
    : snapshot_(&snapshot),
      generator_(&generator),
      file_(file),
      path_(snapshot.PathOf(file.group, file.name)),
      input_(snapshot.table().storage->OpenIfExists(path_)) {
  if (!input_) return;
  if (file.parts.is_log()) {
    blocks_ = DecodeFile(path_, [&] { return ScanLogBlocks(*input_); });
  } else if (file.parts.extension == "parquet") {
    base_ = std::make_shared<ParquetReader>(input_, path_);
  } else {
    Fail(ErrorKind::kUnsupported, "Parka erases rows only from Parquet base files, which ", path_,
         " is not. Rewrite the table as Parquet");
  }
}

StoredRecords StoredFileReader::RecordsOfBase() const {
  return {*snapshot_, *generator_, file_.group.partition, file_.parts.instant, base_, false};
}

StoredRecords StoredFileReader::RecordsOf(const LogBlock& block) const {
  return {*snapshot_,
          *generator_,
          file_.group.partition,
          InstantTime(block.Get(BlockKey::kInstant)),
          OpenBlockRows(input_, block, path_),
          block.type == BlockType::kChanges};
}

BufferPtr StoredFileReader::ContentOf(const LogBlock& block) const {
  return DecodeFile(path_,
                    [&] { return OpenBlockContent(input_, block)->Read(0, block.content_size); });
}

}  // namespace parka
