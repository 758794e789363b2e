// Reads a Parquet file as Arrow batches: flat columns with FlatDecoder, and the others with Arrow.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/input_file.h"
#include "format/parquet/header_checksums.h"
#include "format/row_source.h"

namespace parquet {
class FileMetaData;
}

namespace parka {

// What a row group's statistics say of a column.
struct ColumnRange {
  // Null if unknown.
  std::shared_ptr<arrow::Scalar> min;
  std::shared_ptr<arrow::Scalar> max;
  bool may_have_nulls = true;
  bool may_have_values = true;
  int64_t nulls = -1;  // Negative if unknown.
};

class HashIndex;
class PageReader;
class StoredPageIndex;

struct RowRange {
  int64_t first = 0;
  int64_t count = 0;
};

int64_t CountRows(std::span<const RowRange> ranges);

// "Column" means a top-level one, which Parquet stores as one or more leaves. Copies are cheap
// and share the footer.
class ParquetReader : public RowSource {
 public:
  // Reads the footer. `path` is for messages.
  ParquetReader(std::shared_ptr<InputFile> file, std::string path);

  SchemaPtr schema() const override;
  BatchStream Read(const std::vector<int>& columns) const override;
  // With `batch_rows` of 0, batches are a few megabytes each.
  BatchStream ReadRowGroup(int row_group, const std::vector<int>& columns,
                           int64_t batch_rows = 0) const;
  // The row group must not be empty.
  ArrayPtr ReadColumn(int row_group, int column) const;
  // Only these of the row group's rows, which ascend. Null if the column can only be read whole.
  ArrayPtr ReadChosen(int row_group, int column, std::span<const int32_t> rows) const;
  // A batch for each range of the row group's rows; they ascend. Null if the file is remote, or a
  // column can only be read whole.
  BatchStream ReadRanges(int row_group, const std::vector<int>& columns,
                         std::vector<RowRange> ranges) const;
  // For going through a flat column's pages without their values. Null if the file is remote, or
  // only Arrow can read them.
  std::unique_ptr<PageReader> PageHeaders(int row_group, int column) const;

  // See searchable_chunks.h.
  bool HasShortPages(int row_group, int column) const;
  std::optional<HashIndex> IndexOf(int row_group, int column) const;

  // For a row group that is to be read a column at a time: see InputFile::Prefetch.
  std::shared_ptr<void> Prefetch(int row_group) const;

  int row_groups() const;
  int64_t rows() const;
  int64_t RowsIn(int row_group) const;
  // The row group's size when decompressed, but still encoded.
  int64_t BytesIn(int row_group) const;
  // The largest decompressed page of each leaf, added up. A read of all columns holds up to twice
  // that, however small its batches are.
  int64_t PageBytesIn(int row_group) const;
  ColumnRange Range(int row_group, int column) const;
  // A value of the footer's key-value metadata, which lives as long as the reader.
  std::optional<std::string_view> FooterValue(const std::string& key) const;
  // The filter's FooterValue, but nullopt where that would throw because the filter is damaged.
  std::optional<std::string_view> IntactBloomFilter() const;
  // Whether the footer and the pages' headers are verified, as in a file of Parka's.
  bool has_checksums() const;
  // Whether its dates or timestamps are stored in Spark's legacy calendar. Reads convert them.
  bool has_legacy_calendar() const;

  // For copying chunks.
  const std::shared_ptr<InputFile>& file() const;
  const parquet::FileMetaData& footer() const;
  const std::vector<int>& LeavesOf(int column) const;
  // The stored checksums of a chunk's pages. If the file has none, they are computed.
  HeaderChecksums HeadersIn(ByteRange chunk) const;
  // Read when it is first asked for. It lives as long as the reader.
  const StoredPageIndex& page_index() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace parka
