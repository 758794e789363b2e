// Writes a chunk of a flat column straight from Arrow's buffers, choosing its encoding once.
#pragma once

#include <string_view>
#include <vector>

#include "format/parquet/parquet_pages.h"

namespace parka {

// Estimates the distinct values from the repeats in a sample, so that no time goes into a
// dictionary that would be abandoned. The arrays may have any type.
bool IsWorthADictionary(const std::vector<ArrayPtr>& arrays);

// The arrays have the field's type, which is flat and no decimal. For short pages, see
// searchable_chunks.h.
EncodedChunk EncodeFlat(const arrow::Field& field, const std::vector<ArrayPtr>& arrays,
                        arrow::Compression::type codec, bool has_short_pages);
// For a column of nullable text.
EncodedChunk EncodeRepeated(std::string_view text, int64_t rows, arrow::Compression::type codec);

}  // namespace parka
