#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "filegroup/file_slice.h"
#include "format/row_source.h"
#include "record/merge_rule.h"
#include "record/table_schema.h"

namespace parka {

// The name of the log that a task of the write at `instant` adds to the slice. `compaction` is the
// time of the unfinished one that has the slice, or "".
DataFileName NextLogName(const TableConfig& config, const FileSlice& slice,
                         const std::string& compaction, const std::string& instant, size_t task);

// Writes one commit's changes to one file group as a new log file. Each key may be given once.
class LogWriter {
 public:
  // The schema must outlive it.
  LogWriter(std::unique_ptr<OutputFile> file, const std::string& instant, const TableSchema& schema,
            int64_t block_bytes);

  // `rows` has the schema's stored columns.
  void AppendRows(const arrow::RecordBatch& rows);
  void AppendDelete(DeleteEntry entry);
  // Returns the file's size.
  int64_t Finish();

 private:
  void FlushRows();
  void FlushDeletes();

  std::unique_ptr<OutputFile> file_;
  BlockHeader header_;
  const TableSchema& schema_;
  int64_t block_bytes_;
  AvroBlockBuilder rows_;
  std::vector<DeleteEntry> deletes_;
  int64_t delete_bytes_ = 0;
  int64_t size_ = 0;
};

}  // namespace parka
