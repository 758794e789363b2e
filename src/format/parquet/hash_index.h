// An index from the hash of a text to the rows of a column chunk that may hold it, so that finding
// keys costs by their number and not by the file's size. It lies after its row group, where no
// offset leads other readers.
//
// The XXH3 hash's upper half chooses a bucket, of about 32 rows. First come the buckets, with a
// little-endian 32-bit entry for each row: its number in the low bits, and the hash's own bits
// above those. Then comes the directory, with each bucket's end, counted in entries, and its
// CRC-32.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/input_file.h"

namespace parka {

class HashIndex {
 public:
  // Past this, too few bits of an entry are left for the hash.
  static constexpr int64_t kMaxRows = 1 << 24;

  static HashIndex Build(const std::vector<ArrayPtr>& texts);
  HashIndex(std::shared_ptr<InputFile> file, int64_t offset, int64_t rows,
            uint32_t directory_checksum);

  // Ascending, with every row that has one of the texts and seldom another. Nullopt
  // if the index is damaged.
  std::optional<std::vector<int32_t>> RowsThatMayHold(
      std::span<const std::string_view> texts) const;

  // Reads all of it.
  bool IsIntact() const;

  const std::shared_ptr<InputFile>& file() const { return file_; }
  ByteRange range() const;
  uint32_t directory_checksum() const { return directory_checksum_; }

 private:
  std::shared_ptr<InputFile> file_;
  int64_t offset_;
  int64_t rows_;
  uint32_t directory_checksum_;
};

}  // namespace parka
