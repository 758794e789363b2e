#include "format/avro/avro_container.h"

#include <algorithm>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>

#include "common/crc32.h"
#include "common/text.h"
#include "format/avro/avro_json.h"
#include "format/bytes.h"
#include "format/inflate.h"
#include "format/parquet/snappy.h"

namespace parka {
namespace {

constexpr int64_t kAvroMagicSize = 4;
constexpr int64_t kMaxNumberSize = 10;
constexpr int64_t kReadBytes = 1 << 20;

// Stops once it has more than `max_size` bytes.
std::string DecompressStream(std::string_view stored, arrow::Compression::type compression,
                             int64_t max_size) {
  constexpr int64_t kStep = 64 << 10;
  const auto codec = Unwrap(arrow::util::Codec::Create(compression));
  const auto stream = Unwrap(arrow::io::CompressedInputStream::Make(
      codec.get(),
      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(stored))));
  std::string plain;
  while (std::ssize(plain) <= max_size) {
    const arrow::Result<BufferPtr> buffer = stream->Read(kStep);
    CheckEnvironment(buffer.status());
    if (!buffer.ok()) Fail(ErrorKind::kCorrupt, "a block can't be decompressed");
    if ((*buffer)->size() == 0) break;
    plain += std::string_view(**buffer);
  }
  return plain;
}

}  // namespace

AvroContainerReader::AvroContainerReader(std::shared_ptr<InputFile> file, int64_t max_block_bytes)
    : file_(std::move(file)), max_block_bytes_(max_block_bytes) {
  if (!IsAvroContainer(Take(kAvroMagicSize))) Fail(ErrorKind::kCorrupt, "it is not an Avro file");
  while (int64_t count = TakeNumber()) {
    if (count < 0) TakeNumber();  // The entries' size in bytes.
    for (; count != 0; count += count < 0 ? 1 : -1) {
      const std::string key(Take(TakeNumber()));
      metadata_[key] = Take(TakeNumber());
    }
  }
  sync_marker_ = Take(kSyncMarkerSize);
  if (!metadata_.contains("avro.schema")) Fail(ErrorKind::kCorrupt, "it has no schema");
  codec_ = metadata_.contains("avro.codec") ? metadata_.at("avro.codec") : "null";
  if (codec_ != "null" && codec_ != "deflate" && codec_ != "snappy" && codec_ != "zstandard" &&
      codec_ != "bzip2") {
    Fail(ErrorKind::kUnsupported, "the Avro codec ", Quoted(codec_),
         " isn't supported. Write the file with deflate, snappy, zstandard or bzip2");
  }
}

AvroContainerReader::Block AvroContainerReader::Next() {
  const int64_t records = TakeNumber();
  const int64_t size = TakeNumber();
  if (records < 0 || size < 0 || size > file_->size())
    Fail(ErrorKind::kCorrupt, "a block of ", records, " records has ", size, " bytes");
  const std::string_view bytes = Take(size + kSyncMarkerSize);
  if (bytes.substr(size) != sync_marker_)
    Fail(ErrorKind::kCorrupt, "an Avro block does not end with the file's marker");
  return {records, bytes.substr(0, size)};
}

std::string AvroContainerReader::Decompress(const Block& block) const {
  std::string plain;
  if (codec_ == "null") {
    plain = block.stored;
  } else if (codec_ == "deflate") {
    plain = Inflate(block.stored, Deflated::kRaw, max_block_bytes_);
  } else if (codec_ == "snappy") {
    // A Snappy block, which begins with its length, and then the checksum of what it holds.
    ByteReader reader(block.stored);
    const std::string_view packed = reader.Take(reader.remaining() - 4);
    const uint64_t size = ByteReader(packed).Varint();
    if (std::cmp_greater(size, max_block_bytes_)) FailLargeBlock();
    plain.resize(size);
    if (!UnpackSnappy(packed, plain) || ExtendCrc32(0, plain) != reader.BigEndian<uint32_t>())
      Fail(ErrorKind::kCorrupt, "a block does not match its checksum");
  } else {
    plain = DecompressStream(block.stored,
                             codec_ == "bzip2" ? arrow::Compression::BZ2 : arrow::Compression::ZSTD,
                             max_block_bytes_);
  }
  if (std::ssize(plain) > max_block_bytes_) FailLargeBlock();
  return plain;
}

std::string_view AvroContainerReader::Peek(int64_t size) {
  size = std::min(size, file_->size() - offset_);
  if (!buffer_ || offset_ < buffer_offset_ || offset_ + size > buffer_offset_ + buffer_->size()) {
    buffer_ = file_->Read(offset_, std::max(size, kReadBytes));
    buffer_offset_ = offset_;
  }
  return std::string_view(*buffer_).substr(offset_ - buffer_offset_, size);
}

std::string_view AvroContainerReader::Take(int64_t size) {
  if (size < 0 || size > file_->size() - offset_) Fail(ErrorKind::kCorrupt, "it ends early");
  if (size > max_block_bytes_) FailLargeBlock();
  const std::string_view bytes = ByteReader(Peek(size)).Take(size);
  offset_ += size;
  return bytes;
}

int64_t AvroContainerReader::TakeNumber() {
  const std::string_view bytes = Peek(kMaxNumberSize);
  ByteReader reader(bytes);
  const int64_t number = reader.Zigzag();
  offset_ += std::ssize(bytes) - reader.remaining();
  return number;
}

void AvroContainerReader::FailLargeBlock() const {
  Fail(ErrorKind::kUnsupported, "it has a block of more than ", max_block_bytes_ >> 20,
       " MiB. Raise --memory-limit, or write the file with smaller blocks");
}

}  // namespace parka
