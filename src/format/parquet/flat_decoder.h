// Reads a chunk of a flat column. Unlike Arrow's reader it copies each value once, and can skip.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/flat_column.h"
#include "format/parquet/parquet_pages.h"
#include "format/parquet/parquet_runs.h"
#include "format/parquet/stored_decimals.h"

namespace parka {

// For pages that are plain or index a dictionary. Throws kCorrupt.
class FlatDecoder {
 public:
  // `decimals` matters only if the type is one.
  FlatDecoder(std::unique_ptr<PageReader> pages, TypePtr type, bool is_nullable,
              StoredDecimals decimals);

  // The most rows whose text is sure to fit one column.
  int64_t max_rows() const { return INT32_MAX / 8 / longest_entry_ + 1; }

  // The next rows.
  ArrayPtr Read(int64_t rows);
  // Stops early, after the row with which the text reaches `text_bytes`. That must be positive.
  ArrayPtr ReadAtMost(int64_t rows, int64_t text_bytes);
  void Skip(int64_t rows);
  // Only these rows of the chunk, which ascend.
  ArrayPtr ReadChosen(std::span<const int32_t> rows);
  // Where the data pages are, if they are short. Skipping then doesn't touch those that it passes.
  void set_short_pages(std::vector<ByteRange> pages) { short_pages_ = std::move(pages); }

 private:
  void ReadDictionary();
  void OpenPage();
  // From 1 to `count` rows of the open page, of which only the last can pass these bytes.
  int64_t RowsWithin(int64_t count, int64_t text_bytes) const;
  // Each skips what it passes if `out` is null.
  void PassRows(int64_t count, FlatBuilder* out);
  void PassRowsWithNulls(int64_t count, FlatBuilder* out);
  void PassValues(int64_t count, FlatBuilder* out);
  void PassPlain(int64_t count, FlatBuilder* out);
  void NextPage();

  std::unique_ptr<PageReader> pages_;
  TypePtr type_;
  int width_;
  bool is_nullable_;
  StoredDecimals decimals_;
  std::shared_ptr<arrow::ArrayData> dictionary_;
  int64_t longest_entry_ = 1;
  int64_t text_per_row_ = 0;  // A guess, so that a column seldom has to grow.
  std::vector<ByteRange> short_pages_;

  int64_t next_row_ = 0;
  const PageReader::Header* page_ = nullptr;
  int64_t left_in_page_ = 0;
  bool is_open_ = false;
  bool has_nulls_ = false;
  RunReader definition_levels_;
  RunReader indices_;
  ByteReader plain_{""};
};

}  // namespace parka
