// The pages of one Parquet column chunk: their headers, checksums and compression.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <arrow/buffer_builder.h>
#include <parquet/statistics.h>
#include <parquet/types.h>

#include "format/bytes.h"
#include "format/parquet/hash_index.h"
#include "format/parquet/header_checksums.h"
#include "format/parquet/page_index.h"
#include "storage/storage.h"

namespace parka {

// Writers aim at pages of a megabyte. For a page larger than this, readers save memory, not time.
inline constexpr int64_t kLargePageBytes = 8 << 20;

// The bytes of a chunk, in some file or in memory, and what a footer says of them.
struct EncodedChunk {
  std::shared_ptr<InputFile> file;
  ByteRange range;
  int64_t dictionary_bytes = 0;
  int64_t plain_bytes = 0;
  int64_t values = 0;
  std::map<parquet::Encoding::type, int32_t> dictionary_pages;
  std::map<parquet::Encoding::type, int32_t> data_pages;
  parquet::EncodedStatistics statistics;
  HeaderChecksums headers;  // Their offsets are in `file`.
  PageIndex page_index;
  // From our encoder, for the page index. Empty if the pages refer to a dictionary.
  std::vector<parquet::EncodedStatistics> page_statistics;
  // See searchable_chunks.h.
  bool has_short_pages = false;
  std::optional<HashIndex> index;
};

// No text of a page lies outside these, as bytes compare.
struct TextBounds {
  std::optional<std::string> min;
  std::optional<std::string> max;
};

class PageWriter {
 public:
  // A chunk with short pages is read by every upsert, so Snappy must save more to be used on it.
  PageWriter(arrow::Compression::type codec, int64_t expected_bytes, bool has_short_pages = false);
  ~PageWriter();

  void WriteDictionary(std::string_view body, int64_t entries);
  // `body` has the definition levels, if the column is nullable, and then the values.
  void WriteData(std::string_view body, int64_t rows, parquet::Encoding::type encoding,
                 const TextBounds& bounds = {});
  // Leaves the statistics to the caller.
  EncodedChunk Finish();

 private:
  // `details` are the header's last fields, which depend on the type.
  void Write(parquet::PageType::type type, std::string_view body, std::string_view details);
  std::string_view Compressed(std::string_view body);
  bool IsWorthCompressing(std::string_view body);

  arrow::Compression::type codec_type_;
  std::unique_ptr<arrow::util::Codec> codec_;
  arrow::BufferBuilder compressed_;
  arrow::BufferBuilder bytes_;
  EncodedChunk chunk_;
  bool sample_shrank_ = true;
  int64_t next_sample_at_ = 0;  // In the chunk's plain bytes.
};

// Throws kCorrupt.
class PageReader {
 public:
  struct Header {
    int64_t type = -1;
    int64_t plain_size = -1;
    int64_t stored_size = -1;
    std::optional<uint32_t> checksum;
    int64_t count = -1;  // Of rows, or of a dictionary's entries.
    int64_t encoding = -1;
    int64_t definition_levels_encoding = parquet::Encoding::RLE;
    TextBounds bounds;
    // Pages of version 2 keep these before the compressed part.
    int64_t repetition_levels_size = 0;
    int64_t definition_levels_size = 0;
    bool is_compressed = true;

    bool has_rows() const {
      return type == parquet::PageType::DATA_PAGE || type == parquet::PageType::DATA_PAGE_V2;
    }
  };
  struct Body {
    std::string_view definition_levels;
    std::string_view values;
  };

  // Each read of the file takes at least `read_bytes`, as far as the chunk goes.
  PageReader(std::shared_ptr<InputFile> file, ByteRange chunk, arrow::Compression::type codec,
             int64_t read_bytes);
  ~PageReader();

  // Moves to the next page, which there must be.
  const Header& Next();
  // Makes a later page the next, and reads all of it at once.
  void SeekTo(ByteRange page);
  bool has_next() const { return offset_ + header_.stored_size < end_; }
  // Of the current page, whose body must not have been read.
  HeaderChecksum SumHeader() const;
  // The current page's, valid until Next. A page whose body isn't asked for is hardly read.
  Body ReadBody(bool has_definition_levels);

 private:
  // At least `size` bytes from `offset_`, or else the rest of the chunk.
  std::string_view Peek(int64_t size);
  std::string_view Decompressed(std::string_view stored, int64_t size);

  std::shared_ptr<InputFile> file_;
  int64_t offset_;
  int64_t end_;
  int64_t read_bytes_;
  arrow::Compression::type codec_type_;
  std::unique_ptr<arrow::util::Codec> codec_;
  BufferPtr window_;
  int64_t window_offset_ = 0;
  arrow::BufferBuilder plain_;
  Header header_{.stored_size = 0};
  int64_t header_size_ = 0;
};

}  // namespace parka
