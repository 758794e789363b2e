// Parka's own decoder of Parquet, without the parts that it leaves to Arrow.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include "format/parquet/column_batcher.h"
#include "format/parquet/flat_decoder.h"
#include "format/parquet/parquet_footer.h"

namespace parka {

// The first byte picks the type, whether it is nullable, and the codec. The rest is a column chunk.
// Each way of reading it goes on until the pages run out, which throws.
inline void ExerciseChunk(std::string_view bytes) {
  constexpr int64_t kMaxRows = 2000;
  const int choice = ByteReader(bytes).Byte();
  const bool is_decimal = (choice & 0x80) != 0;
  const std::array<TypePtr, 4> types = {arrow::utf8(), arrow::int32(), arrow::int64(),
                                        arrow::binary()};
  const std::array<StoredDecimals, 4> decimals = {{{3, true}, {4, false}, {8, false}, {16, true}}};
  const std::array codecs = {arrow::Compression::UNCOMPRESSED, arrow::Compression::SNAPPY,
                             arrow::Compression::GZIP};
  const auto file = AsInputFile(std::make_shared<arrow::Buffer>(bytes.substr(1)));
  const auto open = [&] {
    return std::make_shared<FlatDecoder>(
        std::make_unique<PageReader>(file, ByteRange{0, file->size()}, codecs[(choice >> 3) % 3],
                                     0),
        is_decimal ? arrow::decimal128(38, 0) : types[choice & 3], (choice & 4) != 0,
        decimals[choice & 3]);
  };
  // As binary, so that the offsets are checked and UTF-8 is not.
  const auto validate = [](const ArrayPtr& column) {
    if (column->type_id() == arrow::Type::DECIMAL128) return;  // Any digits are taken.
    const bool is_text = column->type_id() == arrow::Type::STRING;
    if (!(is_text ? Unwrap(column->View(arrow::binary())) : column)->ValidateFull().ok())
      std::abort();
  };
  DecodeFile("input", [&] {
    const std::shared_ptr<FlatDecoder> decoder = open();
    if (bytes.size() % 2 == 0) {
      ColumnBatcher batcher({decoder, open()}, nullptr, kMaxRows, {50, 64});
      for (auto batch = batcher.Next(); !batch.empty(); batch = batcher.Next()) {
        for (const ArrayPtr& column : batch) validate(column);
      }
      return;
    }
    for (int64_t step = 1; step < 40; ++step) {
      validate(decoder->Read(step));
      decoder->Skip(step * step);
      validate(decoder->ReadChosen(std::vector<int32_t>{0, 1, 9}));
    }
  });
}

inline void ExerciseFooter(const std::shared_ptr<InputFile>& file) {
  DecodeFile("input", [&] {
    const ParquetFooter footer = ParquetFooter::Read(file);
    if (footer.bloom_filter) footer.ReadBloomFilter();
    if (footer.page_headers) WithVerifiedHeaders(file, footer.page_headers)->Read(4, file->size());
  });
}

}  // namespace parka
