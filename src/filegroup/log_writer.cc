#include "filegroup/log_writer.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <arrow/record_batch.h>

#include "format/avro_rows.h"

namespace parka {

DataFileName NextLogName(const TableConfig& config, const FileSlice& slice,
                         const std::string& compaction, const std::string& instant, size_t task) {
  DataFileName name = DataFileName::OfLog(slice.group.file_id, instant, task);
  if (config.has_completion_times()) return name;
  name.write_token = absl::StrCat(task, DataFileName::TokenEndOf(instant));
  if (!slice.base && slice.logs.empty()) return name;
  name.instant = std::max(slice.instant(), compaction);
  for (const DataFile& log : slice.logs) {
    if (log.parts.instant == name.instant)
      name.log_version = std::max(name.log_version, log.parts.log_version + 1);
  }
  return name;
}

LogWriter::LogWriter(std::unique_ptr<OutputFile> file, const std::string& instant,
                     const TableSchema& schema, int64_t block_bytes)
    : file_(std::move(file)),
      header_{{BlockKey::kInstant, instant}, {BlockKey::kSchema, schema.stored_json}},
      schema_(schema),
      block_bytes_(block_bytes) {}

void LogWriter::AppendRows(const arrow::RecordBatch& rows) {
  const AvroEncoder encoder(*schema_.stored_type, rows);
  std::string record;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    record.clear();
    encoder.Append(row, record);
    rows_.Append(record);
    if (rows_.size() >= block_bytes_) FlushRows();
  }
}

void LogWriter::AppendDelete(DeleteEntry entry) {
  delete_bytes_ += static_cast<int64_t>(sizeof(entry) + entry.key.size() + entry.partition.size());
  deletes_.push_back(std::move(entry));
  if (delete_bytes_ >= block_bytes_) FlushDeletes();
}

void LogWriter::FlushRows() {
  if (rows_.records() > 0)
    size_ += WriteLogBlock(BlockType::kAvro, header_, rows_.Finish(), *file_);
}

void LogWriter::FlushDeletes() {
  if (deletes_.empty()) return;
  size_ += WriteLogBlock(BlockType::kDelete, header_, EncodeDeleteBlock(deletes_), *file_);
  deletes_.clear();
  delete_bytes_ = 0;
}

int64_t LogWriter::Finish() {
  FlushRows();
  FlushDeletes();
  file_->Finish();
  return size_;
}

}  // namespace parka
