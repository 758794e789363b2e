// Narrows a search in a Parquet column of text, by its HashIndex or else by the statistics of its
// row groups and pages.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "format/parquet/parquet_reader.h"

namespace parka {

// A range for each row that the index gives for any of `texts`. Nullopt if the chunk has no intact
// index, or if reading all of it would cost less.
std::optional<std::vector<RowRange>> RowsInIndex(const ParquetReader& file, int row_group,
                                                 int column,
                                                 std::span<const std::string_view> texts);

// The rows whose statistics allow any of `texts`, which ascend.
std::vector<RowRange> RowsThatMayHold(const ParquetReader& file, int row_group, int column,
                                      std::span<const std::string_view> texts);

// Throws kCorrupt if an index is damaged, or if statistics would miss a stored text. Other writers'
// statistics have no checksum.
void VerifyTextSearch(const ParquetReader& file, int column);

}  // namespace parka
