#include "core/filegroup/log_writer.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <arrow/record_batch.h>

#include "core/filegroup/base_writer.h"
#include "format/avro/avro_rows.h"

namespace parka {

DataFileName NextLogName(const TableConfig& config, const FileSlice& slice,
                         const InstantTime& compaction, const InstantTime& instant, size_t task) {
  DataFileName name = DataFileName::OfLog(slice.group.file_id, instant, task);
  if (config.features.has_log_per_commit) return name;
  name.write_token = absl::StrCat(task, DataFileName::WriteTokenSuffix(instant));
  if (!slice.base && slice.logs.empty()) return name;
  name.instant = std::max(slice.instant(), compaction);
  for (const DataFile& log : slice.logs) {
    if (log.parts.instant == name.instant)
      name.log_version = std::max(name.log_version, log.parts.log_version + 1);
  }
  return name;
}

DeleteBlockForm DeleteBlockFormOf(const TableFeatures& features) {
  if (features.has_avro_delete_blocks) return DeleteBlockForm::kAvro;
  return features.has_delete_records ? DeleteBlockForm::kKryoRecords : DeleteBlockForm::kKryoKeys;
}

LogWriter::LogWriter(std::unique_ptr<OutputFile> file, const InstantTime& instant,
                     const TableSchema& schema, const TableFeatures& features, int64_t block_bytes,
                     InstantTime base_instant)
    : file_(std::move(file)),
      header_{{BlockKey::kInstant, instant.text()}, {BlockKey::kSchema, schema.stored_json}},
      schema_(schema),
      block_bytes_(block_bytes),
      base_instant_(std::move(base_instant)),
      hides_positions_(!features.shows_record_positions),
      delete_form_(DeleteBlockFormOf(features)) {}

void LogWriter::AppendRows(const arrow::RecordBatch& rows, std::span<const int64_t> positions) {
  if (parquet_compression_) {
    for (int64_t row = 0; row < rows.num_rows(); ++row)
      rows_.emplace_back(positions.empty() ? kNoPosition : positions[row],
                         ByteRange{std::ssize(rows_), 1});
    batches_.push_back(MakeBatch(schema_.stored, rows.num_rows(), rows.columns()));
    batch_bytes_ += SizeInBytes(rows);
    if (batch_bytes_ >= block_bytes_) FlushRows();
    return;
  }
  const AvroEncoder encoder(*schema_.stored_type, rows);
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    const int64_t start = std::ssize(records_);
    encoder.Append(row, records_);
    rows_.emplace_back(positions.empty() ? kNoPosition : positions[row],
                       ByteRange{start, std::ssize(records_) - start});
    if (std::ssize(records_) >= block_bytes_) FlushRows();
  }
}

void LogWriter::AppendDelete(DeleteEntry entry, int64_t position) {
  delete_bytes_ += static_cast<int64_t>(sizeof(entry) + entry.key.size() + entry.partition.size());
  deletes_.emplace_back(position, std::move(entry));
  if (delete_bytes_ >= block_bytes_) FlushDeletes();
}

template <typename Entry>
BlockHeader LogWriter::SortForHeader(std::vector<std::pair<int64_t, Entry>>& entries) const {
  if (base_instant_.empty()) return header_;
  std::ranges::sort(entries, {}, &std::pair<int64_t, Entry>::first);
  std::vector<int64_t> positions(entries.size());
  std::ranges::transform(entries, positions.begin(), &std::pair<int64_t, Entry>::first);
  BlockHeader header = header_;
  header[BlockKey::kPositions] = EncodeRecordPositions(positions);
  header[BlockKey::kPositionsBaseInstant] = base_instant_.text();
  return header;
}

std::string LogWriter::AvroContent() const {
  AvroBlockBuilder block;
  for (const auto& [position, record] : rows_)
    block.Append(std::string_view(records_).substr(record.offset, record.length));
  return block.Finish();
}

std::string LogWriter::ParquetContent() const {
  std::vector<int32_t> order;
  order.reserve(rows_.size());
  for (const auto& [position, row] : rows_) order.push_back(static_cast<int32_t>(row.offset));
  const BatchPtr rows = TakeRows(Concatenate(batches_), order);
  std::string content;
  ParquetWriter writer(std::make_unique<StringFile>(content), schema_.stored,
                       parquet_compression_.value());
  std::vector<EncodedColumn> columns;
  columns.reserve(rows->num_columns());
  for (int i = 0; i < rows->num_columns(); ++i)
    columns.push_back(writer.Encode(i, {rows->column(i)}));
  writer.AppendRowGroup(columns);
  writer.Finish(SchemaFooterValues(schema_));
  return content;
}

void LogWriter::FlushRows() {
  if (rows_.empty()) return;
  const BlockHeader header = SortForHeader(rows_);
  size_ += WriteLogBlock(parquet_compression_ ? BlockType::kParquet : BlockType::kAvro, header,
                         parquet_compression_ ? ParquetContent() : AvroContent(), *file_,
                         hides_positions_);
  rows_.clear();
  records_.clear();
  batches_.clear();
  batch_bytes_ = 0;
}

void LogWriter::FlushDeletes() {
  if (deletes_.empty()) return;
  const BlockHeader header = SortForHeader(deletes_);
  std::vector<DeleteEntry> entries;
  entries.reserve(deletes_.size());
  for (auto& [position, entry] : deletes_) entries.push_back(std::move(entry));
  size_ += WriteLogBlock(BlockType::kDelete, header, EncodeDeleteBlock(entries, delete_form_),
                         *file_, hides_positions_);
  deletes_.clear();
  delete_bytes_ = 0;
}

int64_t LogWriter::Finish() {
  FlushRows();
  FlushDeletes();
  // Java refuses an empty file.
  if (size_ == 0) size_ = WriteLogBlock(BlockType::kAvro, header_, AvroContent(), *file_);
  file_->Finish();
  return size_;
}

}  // namespace parka
