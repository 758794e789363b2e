// Names and writes the log files of a merge-on-read table, as Java's HoodieAppendHandle does.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/config/instant_time.h"
#include "core/filegroup/file_slice.h"
#include "core/merge/merge_rule.h"
#include "core/schema/table_schema.h"
#include "format/row_source.h"

namespace parka {

// The name of the log that a task of the write at `instant` adds to the slice. `compaction` is the
// instant of the pending compaction whose plan includes the slice, or empty.
DataFileName NextLogName(const TableConfig& config, const FileSlice& slice,
                         const InstantTime& compaction, const InstantTime& instant, size_t task);

DeleteBlockForm DeleteBlockFormOf(const TableFeatures& features);

// Writes one commit's changes to one file group as a new log file. A key that is deleted may have
// no row, and one with a position only one.
class LogWriter {
 public:
  // The schema must outlive it. Unless `base_instant` is empty, every row and delete comes with its
  // position in the base file of that time.
  LogWriter(std::unique_ptr<OutputFile> file, const InstantTime& instant, const TableSchema& schema,
            const TableFeatures& features, int64_t block_bytes, InstantTime base_instant = {});

  // Rows then go in Parquet blocks, and not in Avro's. Call it before any is appended.
  void UseParquet(std::string compression) { parquet_compression_ = std::move(compression); }

  // `rows` has the schema's stored columns.
  void AppendRows(const arrow::RecordBatch& rows, std::span<const int64_t> positions = {});
  void AppendDelete(DeleteEntry entry, int64_t position = kNoPosition);
  // Returns the file's size.
  int64_t Finish();

 private:
  void FlushRows();
  // The content of a block of `rows_`.
  std::string AvroContent() const;
  std::string ParquetContent() const;
  void FlushDeletes();
  // Positions are stored as a set, so the entries are put in their order.
  template <typename Entry>
  BlockHeader SortForHeader(std::vector<std::pair<int64_t, Entry>>& entries) const;

  std::unique_ptr<OutputFile> file_;
  BlockHeader header_;
  const TableSchema& schema_;
  int64_t block_bytes_;
  InstantTime base_instant_;
  bool hides_positions_;
  DeleteBlockForm delete_form_;
  std::optional<std::string> parquet_compression_;
  // The rows of the next block: encoded for Avro, or as they came for Parquet.
  std::string records_;
  std::vector<BatchPtr> batches_;
  int64_t batch_bytes_ = 0;
  // Each with its position. A row is a range of `records_`, or of the rows of `batches_`.
  std::vector<std::pair<int64_t, ByteRange>> rows_;
  std::vector<std::pair<int64_t, DeleteEntry>> deletes_;
  int64_t delete_bytes_ = 0;
  int64_t size_ = 0;
};

}  // namespace parka
