#include "format/parquet/text_search.h"

#include <algorithm>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "common/flat_column.h"
#include "format/parquet/parquet_pages.h"
#include "format/parquet/searchable_chunks.h"

namespace parka {
namespace {

struct BoundedRows {
  RowRange rows;
  TextBounds bounds;

  bool MayHold(std::string_view text) const { return MayHoldAny({&text, 1}); }
  bool MayHoldAny(std::span<const std::string_view> ascending) const {
    if (!bounds.min || !bounds.max) return true;
    const auto first = std::ranges::lower_bound(ascending, *bounds.min);
    return first != ascending.end() && *first <= *bounds.max;
  }
};

BoundedRows WholeRowGroup(const ParquetReader& file, int row_group, int column) {
  BoundedRows whole{{0, file.RowsIn(row_group)}};
  const ColumnRange range = file.Range(row_group, column);
  if (range.min && range.max && range.min->type->id() == arrow::Type::STRING) {
    whole.bounds = {std::string(As<arrow::StringScalar>(*range.min).view()),
                    std::string(As<arrow::StringScalar>(*range.max).view())};
  }
  return whole;
}

// A page whose bounds are missing, or contradict its row group's, takes those of the row group.
std::vector<BoundedRows> Pages(const ParquetReader& file, int row_group, int column,
                               const BoundedRows& whole) {
  const auto headers = whole.bounds.min ? file.PageHeaders(row_group, column) : nullptr;
  if (!headers) return {whole};
  std::vector<BoundedRows> pages;
  for (int64_t first = 0; first < whole.rows.count;) {
    const PageReader::Header& page = headers->Next();
    if (!page.has_rows() || page.count == 0) continue;
    if (page.count > whole.rows.count - first)
      Fail(ErrorKind::kCorrupt, "a column's pages have more rows than the footer gives");
    const auto& [min, max] = page.bounds;
    const bool is_sound = whole.bounds.min <= min && min <= max && max <= whole.bounds.max;
    pages.push_back({{first, page.count}, is_sound ? page.bounds : whole.bounds});
    first += page.count;
  }
  return pages;
}

void VerifyIndex(const HashIndex& index, const arrow::Array& texts) {
  std::vector<std::string_view> views(texts.length());
  for (int64_t row = 0; row < texts.length(); ++row) views[row] = FlatText(*texts.data())[row];
  const auto rows = index.RowsThatMayHold(views);
  if (!rows || std::ssize(*rows) != texts.length())
    Fail(ErrorKind::kCorrupt,
         "the index of its keys does not match its CRC checksum. Its rows are whole, and the next "
         "rewrite or compaction of its file group builds the index again");
}

}  // namespace

std::optional<std::vector<RowRange>> RowsInIndex(const ParquetReader& file, int row_group,
                                                 int column,
                                                 std::span<const std::string_view> texts) {
  // Each page of a remote file costs a request, and so does the index.
  const int64_t min_rows_per_text = file.file()->is_remote() ? 16 * kShortPageRows : 4;
  const std::optional<HashIndex> index = file.IndexOf(row_group, column);
  if (!index || std::ssize(texts) > file.RowsIn(row_group) / min_rows_per_text) return std::nullopt;
  const BoundedRows whole = WholeRowGroup(file, row_group, column);
  if (std::ranges::none_of(texts, std::bind_front(&BoundedRows::MayHold, &whole)))
    return std::vector<RowRange>();
  const auto rows = index->RowsThatMayHold(texts);
  if (!rows) return std::nullopt;
  std::vector<RowRange> ranges;
  for (const int32_t row : *rows) ranges.push_back({row, 1});
  return ranges;
}

std::vector<RowRange> RowsThatMayHold(const ParquetReader& file, int row_group, int column,
                                      std::span<const std::string_view> texts) {
  const BoundedRows whole = WholeRowGroup(file, row_group, column);
  if (!whole.MayHoldAny(texts)) return {};
  std::vector<RowRange> ranges;
  for (const BoundedRows& page : Pages(file, row_group, column, whole)) {
    if (page.MayHoldAny(texts)) ranges.push_back(page.rows);
  }
  return ranges;
}

void VerifyTextSearch(const ParquetReader& file, int column) {
  for (int group = 0; group < file.row_groups(); ++group) {
    if (const auto index = file.IndexOf(group, column))
      VerifyIndex(*index, *file.ReadColumn(group, column));
    const BoundedRows whole = WholeRowGroup(file, group, column);
    if (!whole.bounds.min) continue;
    const std::vector<BoundedRows> pages = Pages(file, group, column, whole);
    auto page = pages.begin();
    int64_t row = 0;
    const BatchStream batches = file.ReadRowGroup(group, {column});
    while (const BatchPtr batch = batches()) {
      for (const std::optional<std::string_view> text : As<arrow::StringArray>(*batch->column(0))) {
        if (row++ == page->rows.first + page->rows.count) ++page;
        if (text && !page->MayHold(*text))
          Fail(ErrorKind::kCorrupt, "the statistics of ", batch->column_name(0),
               " leave out a value that it holds");
      }
    }
  }
}

}  // namespace parka
