#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/row_source.h"
#include "record/merge_rule.h"
#include "record/table_schema.h"

namespace parka {

// Writes one commit's changes to one file group as a new log file. Each key may be given once.
class LogWriter {
 public:
  // The schema must outlive it.
  LogWriter(std::unique_ptr<OutputFile> file, const std::string& instant, const TableSchema& schema,
            int64_t block_bytes);

  // `rows` has the stored columns.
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
