// Parquet's standard page index, by which Spark, Trino and others skip pages. Parka has its own
// means (see searchable_chunks.h), and reads this only to copy it with a chunk.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include "common/input_file.h"

namespace parka {

// A value of the footer, in decimal: the CRC-32 of the file's whole page index.
inline constexpr const char* kPageIndexChecksumKey = "parka.page.index.checksum";

// Of one chunk.
struct PageIndex {
  // Its data pages, with offsets from the chunk's start. Empty if they aren't known.
  std::vector<parquet::PageLocation> pages;
  // Their bounds, serialized. It may be empty.
  std::string column_index;
};

// Empty if a page has values and no bounds.
std::string SerializeColumnIndex(const parquet::ColumnDescriptor& leaf,
                                 std::span<const parquet::EncodedStatistics> pages);

// Collects the page index of a file that is being written.
class PageIndexWriter {
 public:
  struct Chunk {
    const PageIndex* index;
    int64_t offset;
  };

  // A row group gets no index if that could skip nothing. Nor does it if any chunk's pages are
  // unknown, since a reader that skips rows must find them in every column.
  void AddRowGroup(int row_group, std::span<const Chunk> chunks);
  // Returns the bytes that are to go at `offset`, and tells the footer of them.
  std::string Finish(int64_t offset, parquet::FileMetaDataBuilder& footer,
                     arrow::KeyValueMetadata& footer_values);

 private:
  struct Section {
    std::string bytes;
    parquet::IndexLocations locations;

    void Append(parquet::ColumnChunkId chunk, std::string_view index);
  };

  Section column_indexes_;
  Section offset_indexes_;
};

// The page index of a stored file, read in one request.
class StoredPageIndex {
 public:
  // The checksum counts only in a footer that has been verified.
  StoredPageIndex(InputFile& file, const parquet::FileMetaData& footer, bool is_footer_verified);

  bool is_damaged() const { return is_damaged_; }
  // Empty if the chunk has none, or the index is damaged.
  PageIndex Of(const parquet::ColumnChunkMetaData& chunk) const;

 private:
  int64_t offset_ = INT64_MAX;
  BufferPtr bytes_;
  bool is_damaged_ = false;
};

}  // namespace parka
