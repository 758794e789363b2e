#include "format/parquet/hash_index.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/crc32.h"
#include "common/error.h"
#include "common/flat_column.h"
#include "format/bytes.h"
#include "format/vectorized.h"

namespace parka {
namespace {

constexpr int64_t kRowsPerBucket = 32;
constexpr int64_t kEntryBytes = sizeof(uint32_t);

struct DirectoryRow {
  uint32_t end;
  uint32_t checksum;
};

// Where a text's entry is, in an index of so many rows.
class IndexShape {
 public:
  struct Position {
    uint32_t bucket;
    uint32_t hash_bits;
  };

  explicit IndexShape(int64_t rows)
      : buckets_(rows / kRowsPerBucket + 1),
        row_mask_(std::bit_ceil(static_cast<uint32_t>(rows)) - 1) {}

  int64_t buckets() const { return buckets_; }
  int64_t directory_bytes() const { return buckets_ * int64_t{sizeof(DirectoryRow)}; }
  uint32_t row_mask() const { return row_mask_; }

  Position Of(std::string_view text) const {
    const uint64_t hash = XXH3_64bits(text.data(), text.size());
    return {static_cast<uint32_t>((hash >> 32) * buckets_ >> 32),
            static_cast<uint32_t>(hash) & ~row_mask_};
  }

 private:
  int64_t buckets_;
  uint32_t row_mask_;
};

// Nullopt unless it matches the checksum, and its buckets follow each other to the last row.
std::optional<std::vector<DirectoryRow>> ParseDirectory(std::string_view stored, int64_t rows,
                                                        uint32_t checksum) {
  const IndexShape shape(rows);
  if (std::ssize(stored) != shape.directory_bytes() || ExtendCrc32(0, stored) != checksum)
    return std::nullopt;
  std::vector<DirectoryRow> directory(shape.buckets());
  std::memcpy(directory.data(), stored.data(), stored.size());
  if (!std::ranges::is_sorted(directory, {}, &DirectoryRow::end) || directory.back().end != rows)
    return std::nullopt;
  return directory;
}

// Most buckets have no match, which a loop without branches finds out a vector at a time.
PARKA_VECTORIZED bool HasEntry(std::string_view entries, uint32_t hash_bits, uint32_t row_mask) {
  uint32_t matches = 0;
  for (size_t i = 0; i < entries.size() / kEntryBytes; ++i)
    matches += (WordAt<uint32_t>(entries, i * kEntryBytes) & ~row_mask) == hash_bits ? 1 : 0;
  return matches > 0;
}

}  // namespace

HashIndex::HashIndex(std::shared_ptr<InputFile> file, int64_t offset, int64_t rows,
                     uint32_t directory_checksum)
    : file_(std::move(file)),
      offset_(offset),
      rows_(rows),
      directory_checksum_(directory_checksum) {}

ByteRange HashIndex::range() const {
  return {offset_, rows_ * kEntryBytes + IndexShape(rows_).directory_bytes()};
}

HashIndex HashIndex::Build(const std::vector<ArrayPtr>& texts) {
  int64_t rows = 0;
  for (const ArrayPtr& array : texts) rows += array->length();
  const IndexShape shape(rows);
  std::vector<IndexShape::Position> positions;
  positions.reserve(rows);
  std::vector<uint32_t> next(shape.buckets());
  for (const ArrayPtr& array : texts) {
    const FlatText values(*array->data());
    for (int64_t row = 0; row < array->length(); ++row)
      ++next[positions.emplace_back(shape.Of(values[row])).bucket];
  }
  for (uint32_t start = 0; uint32_t& count : next) start += std::exchange(count, start);

  const BufferPtr bytes =
      Unwrap(arrow::AllocateBuffer(rows * kEntryBytes + shape.directory_bytes()));
  auto* const entries = bytes->mutable_data_as<uint32_t>();
  for (uint32_t row = 0; row < rows; ++row)
    entries[next[positions[row].bucket]++] = positions[row].hash_bits | row;
  const std::string_view stored(*bytes);
  auto* directory = reinterpret_cast<DirectoryRow*>(entries + rows);
  for (uint32_t start = 0; const uint32_t end : next) {
    const std::string_view bucket = stored.substr(start * kEntryBytes, (end - start) * kEntryBytes);
    *directory++ = {end, ExtendCrc32(0, bucket)};
    start = end;
  }
  return {AsInputFile(bytes), 0, rows, ExtendCrc32(0, stored.substr(rows * kEntryBytes))};
}

bool HashIndex::IsIntact() const {
  const BufferPtr bytes = file_->Read(offset_, range().length);
  if (bytes->size() != range().length) return false;
  ByteReader entries{std::string_view(*bytes)};
  const auto directory =
      ParseDirectory(entries.rest().substr(rows_ * kEntryBytes), rows_, directory_checksum_);
  if (!directory) return false;
  for (int64_t start = 0; const auto [end, checksum] : *directory) {
    if (ExtendCrc32(0, entries.Take((end - std::exchange(start, end)) * kEntryBytes)) != checksum)
      return false;
  }
  return true;
}

std::optional<std::vector<int32_t>> HashIndex::RowsThatMayHold(
    std::span<const std::string_view> texts) const {
  // A read of one bucket costs about as much as so many more in a read of all.
  constexpr int64_t kBucketsPerRead = 32;
  const IndexShape shape(rows_);
  const bool reads_all =
      file_->is_remote() || std::ssize(texts) > shape.buckets() / kBucketsPerRead;
  const BufferPtr all = reads_all ? file_->Read(offset_, range().length) : nullptr;
  BufferPtr part;
  const auto read = [&](int64_t offset, int64_t length) {
    if (all) return std::string_view(*all).substr(std::min(offset, all->size()), length);
    part = file_->Read(offset_ + offset, length);
    return std::string_view(*part);
  };

  const auto parsed = ParseDirectory(read(rows_ * kEntryBytes, shape.directory_bytes()), rows_,
                                     directory_checksum_);
  if (!parsed) return std::nullopt;
  const std::vector<DirectoryRow>& directory = *parsed;

  std::vector<bool> is_verified(directory.size());
  std::vector<int32_t> rows;
  for (const std::string_view text : texts) {
    const auto [bucket, hash_bits] = shape.Of(text);
    const int64_t start = bucket > 0 ? directory[bucket - 1].end : 0;
    const int64_t end = directory[bucket].end;
    const std::string_view entries = read(start * kEntryBytes, (end - start) * kEntryBytes);
    if (!is_verified[bucket] && ExtendCrc32(0, entries) != directory[bucket].checksum)
      return std::nullopt;
    is_verified[bucket] = reads_all;
    if (!HasEntry(entries, hash_bits, shape.row_mask())) continue;
    for (size_t offset = 0; offset < entries.size(); offset += kEntryBytes) {
      const auto entry = WordAt<uint32_t>(entries, offset);
      if ((entry & ~shape.row_mask()) == hash_bits)
        rows.push_back(static_cast<int32_t>(entry & shape.row_mask()));
    }
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  if (!rows.empty() && rows.back() >= rows_) return std::nullopt;
  return rows;
}

}  // namespace parka
