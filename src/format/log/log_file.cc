#include "format/log/log_file.h"

#include <algorithm>
#include <array>

#include <absl/strings/escaping.h>
#include <arrow/buffer.h>
#include <roaring/roaring64.h>

#include "common/crc32.h"
#include "format/bytes.h"

namespace parka {
namespace {

using Bitmap = std::unique_ptr<roaring64_bitmap_t, void (*)(roaring64_bitmap_t*)>;

constexpr std::string_view kLogMagic = "#HUDI#";
constexpr int32_t kFormatVersion = 1;
constexpr int64_t kLogMagicSize = kLogMagic.size();
constexpr int64_t kReadAhead = 16 << 10;
// Magic, length, version, type, an empty header, content length, an empty footer, length.
constexpr int64_t kSmallestBlock = kLogMagicSize + 8 + 4 + 4 + 4 + 8 + 4 + 8;
// The header's first value has this, the header's checksum, and then those of the content.
constexpr std::string_view kChecksumsPrefix = "parka.crc32:";
constexpr int64_t kChecksumsOffset = kLogMagicSize + 8 + 4 + 4 + 4 + 4 + 4;

// The keys that can be hidden from Java, and what then begins their values.
constexpr std::array<std::pair<BlockKey, std::string_view>, 2> kHiddenKeys = {
    {{BlockKey::kPositions, "parka.positions:"},
     {BlockKey::kPositionsBaseInstant, "parka.positions.base:"}}};

std::string Digits(uint32_t checksum) { return absl::StrCat(absl::Hex(checksum, absl::kZeroPad8)); }

void AppendEntry(BlockKey key, std::string_view value, std::string& out) {
  AppendBigEndian(static_cast<int32_t>(key), out);
  AppendBigEndian(static_cast<int32_t>(value.size()), out);
  out += value;
}

// Leaves out the lengths around the block, which are checked against each other.
std::string HeaderChecksumOf(BlockType type, const BlockHeader& header, int64_t content_size,
                             std::string_view content_checksums) {
  std::string covered;
  AppendBigEndian(static_cast<int32_t>(type), covered);
  for (const auto& [key, value] : header) AppendEntry(key, value, covered);
  AppendBigEndian(content_size, covered);
  return Digits(ExtendCrc32(ExtendCrc32(0, covered), content_checksums));
}

// Reads forward through a file in few calls, checking every length against what is left.
class FileCursor {
 public:
  explicit FileCursor(InputFile& file) : file_(file) {}

  int64_t position = 0;

  std::string_view Take(int64_t size) {
    if (size < 0 || size > file_.size() - position) Fail(ErrorKind::kCorrupt, "it ends early");
    if (!window_ || position < start_ || position + size > start_ + window_->size()) {
      start_ = position;
      window_ = file_.Read(start_, std::max(size, kReadAhead));
    }
    position += size;
    return std::string_view(*window_).substr(position - size - start_, size);
  }

  template <typename T>
  T Next() {
    return ByteReader(Take(sizeof(T))).BigEndian<T>();
  }

  // Returns the digits of the checksums, if the map begins with them.
  std::optional<std::string> ReadMap(BlockHeader& map) {
    std::optional<std::string> checksums;
    constexpr int32_t kMaxEntries = 256;
    const auto entries = Next<int32_t>();
    if (entries < 0 || entries > kMaxEntries) Fail(ErrorKind::kCorrupt, "a header is malformed");
    for (int32_t entry = 0; entry < entries; ++entry) {
      const auto key = static_cast<BlockKey>(Next<int32_t>());
      const std::string_view value = Take(Next<int32_t>());
      const auto* hidden = std::ranges::find_if(
          kHiddenKeys, [&](const auto& known) { return value.starts_with(known.second); });
      if (entry == 0 && value.starts_with(kChecksumsPrefix)) {
        checksums.emplace(value.substr(kChecksumsPrefix.size()));
      } else if (hidden != kHiddenKeys.end()) {
        map[hidden->first] = value.substr(hidden->second.size());
      } else {
        map[key] = value;
      }
    }
    return checksums;
  }

 private:
  InputFile& file_;
  BufferPtr window_;
  int64_t start_ = 0;
};

LogBlock ReadBlock(FileCursor& cursor, int64_t offset, int64_t file_size) {
  LogBlock block{.offset = offset};
  cursor.position = offset;
  try {
    block.has_magic =
        kLogMagic.starts_with(cursor.Take(std::min(kLogMagicSize, file_size - offset)));
    if (!block.has_magic) return block;
    const auto length = cursor.Next<int64_t>();
    const int64_t start = cursor.position;
    const auto version = cursor.Next<int32_t>();
    const auto type = cursor.Next<int32_t>();
    block.claimed_type = static_cast<BlockType>(type);
    const std::optional<std::string> checksums = cursor.ReadMap(block.header);
    if (version != kFormatVersion) return block;
    block.content_size = cursor.Next<int64_t>();
    block.content_offset = cursor.position;
    if (block.content_size < 0 || block.content_size > file_size - cursor.position) return block;
    cursor.position += block.content_size;
    BlockHeader footer;
    cursor.ReadMap(footer);
    const auto trailing_length = cursor.Next<int64_t>();
    if (cursor.position - start != length || trailing_length != length + kLogMagicSize)
      return block;
    if (checksums) {
      if (std::ssize(*checksums) < kChecksumDigits) return block;
      block.content_checksums = checksums->substr(kChecksumDigits);
      block.has_checksums = checksums->starts_with(HeaderChecksumOf(
          block.claimed_type, block.header, block.content_size, block.content_checksums));
      if (!block.has_checksums) return block;
    }
    if (type < 0 || type > static_cast<int32_t>(BlockType::kChanges)) {
      Fail(ErrorKind::kUnsupported, "log blocks of type ", type, " aren't supported");
    }
    block.type = block.claimed_type;
    block.size = cursor.position - offset;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
  return block;
}

// The size of a damaged block of Parka's that was written to its end, or else 0. Its end is known
// both from its first length and from that of its content, so one of them may be the damage.
int64_t SizeIfAltered(FileCursor& cursor, const LogBlock& block, int64_t file_size) {
  const int64_t left = file_size - block.offset;
  const auto has_at = [&](int64_t at, std::string_view text) {
    cursor.position = block.offset + at;
    return std::ssize(text) <= left - at && cursor.Take(std::ssize(text)) == text;
  };
  const auto number_at = [&](int64_t at) {
    cursor.position = block.offset + at;
    return cursor.Next<int64_t>();
  };
  if (!has_at(kChecksumsOffset, kChecksumsPrefix)) return 0;
  const int64_t by_length =
      kLogMagicSize + 8 + std::clamp<int64_t>(number_at(kLogMagicSize), 0, left);
  const int64_t by_content = block.content_offset - block.offset +
                             std::clamp<int64_t>(block.content_size, 0, left) + 4 + 8;
  for (const int64_t size : {by_length, by_content}) {
    if (size < kSmallestBlock || size > left) continue;
    const int64_t trailing_length = number_at(size - 8);
    // A power cut may leave a file of the full size that ends in zeros.
    if (trailing_length == size - 8 ||
        (trailing_length != 0 && (size == left || has_at(size, kLogMagic))))
      return size;
  }
  return 0;
}

// The offset of the next magic at or after `from`, or the file's size.
int64_t FindMagic(InputFile& file, int64_t from) {
  for (; from + kLogMagicSize <= file.size(); from += kReadAhead) {
    const BufferPtr bytes = file.Read(from, kReadAhead + kLogMagicSize);
    const size_t found = std::string_view(*bytes).find(kLogMagic);
    if (found != std::string_view::npos) return from + static_cast<int64_t>(found);
  }
  return file.size();
}

}  // namespace

const std::string& LogBlock::Get(BlockKey key) const {
  static const std::string absent;
  const auto found = header.find(key);
  return found == header.end() ? absent : found->second;
}

std::string_view BlockTypeName(BlockType type) {
  constexpr std::array kNames = {"command", "delete",  "damaged", "avro",
                                 "hfile",   "parquet", "changes"};
  return kNames.at(static_cast<size_t>(type));
}

std::string BlockKeyName(BlockKey key) {
  constexpr std::array kNames = {"INSTANT_TIME",
                                 "TARGET_INSTANT_TIME",
                                 "SCHEMA",
                                 "COMMAND_BLOCK_TYPE",
                                 "COMPACTED_BLOCK_TIMES",
                                 "RECORD_POSITIONS",
                                 "BLOCK_IDENTIFIER",
                                 "IS_PARTIAL",
                                 "BASE_FILE_INSTANT_TIME_OF_RECORD_POSITIONS"};
  const auto number = static_cast<uint32_t>(key);
  return number < kNames.size() ? kNames[number] : absl::StrCat("KEY_", number);
}

std::vector<LogBlock> ScanLogBlocks(InputFile& file) {
  std::vector<LogBlock> blocks;
  FileCursor cursor(file);
  for (int64_t offset = 0; offset < file.size(); offset += blocks.back().size) {
    LogBlock block = ReadBlock(cursor, offset, file.size());
    if (block.type == BlockType::kDamaged) {
      block.size = SizeIfAltered(cursor, block, file.size());
      block.is_altered = block.size > 0;
      if (!block.is_altered) block.size = FindMagic(file, offset + 1) - offset;
      block.header.erase(BlockKey::kSchema);  // It may be the damage, yet still parse.
    }
    blocks.push_back(std::move(block));
  }
  return blocks;
}

std::string ContentChecksums(std::string_view content) {
  std::string checksums;
  for (int64_t at = 0; at < std::ssize(content); at += kBytesPerContentChecksum)
    checksums += Digits(ExtendCrc32(0, content.substr(at, kBytesPerContentChecksum)));
  return checksums;
}

int64_t WriteLogBlock(BlockType type, const BlockHeader& header, std::string_view content,
                      OutputFile& file, bool hides_positions, int64_t min_size) {
  // An HFile has checksums of its own, which let a lookup read only a part of it.
  const std::string of_content = type == BlockType::kHFile ? "" : ContentChecksums(content);
  const std::string checksums =
      absl::StrCat(kChecksumsPrefix,
                   HeaderChecksumOf(type, header, std::ssize(content), of_content), of_content);
  std::string entries;
  AppendEntry(header.begin()->first, checksums, entries);
  BlockHeader shown = header;
  for (const auto& [key, prefix] : kHiddenKeys) {
    if (hides_positions && shown.erase(key) > 0)
      AppendEntry(header.begin()->first, absl::StrCat(prefix, header.at(key)), entries);
  }
  std::string shown_entries;
  for (const auto& [key, value] : shown) AppendEntry(key, value, shown_entries);
  const int64_t missing = min_size - kSmallestBlock - std::ssize(entries) -
                          std::ssize(shown_entries) - std::ssize(content);
  if (missing > 0) {
    constexpr int64_t kEntryOverhead = 2 * sizeof(int32_t);
    AppendEntry(header.begin()->first,
                std::string(std::max<int64_t>(missing - kEntryOverhead, 0), ' '), entries);
  }
  entries += shown_entries;
  const int64_t size = kSmallestBlock + std::ssize(entries) + std::ssize(content);
  if (size > INT32_MAX) {
    Fail(ErrorKind::kUnsupported, "a log block would pass 2 GiB, which Java can't read");
  }
  std::string head(kLogMagic);
  AppendBigEndian<int64_t>(size - kLogMagicSize - 8, head);
  AppendBigEndian(kFormatVersion, head);
  AppendBigEndian(static_cast<int32_t>(type), head);
  AppendBigEndian(static_cast<int32_t>(header.size() + (missing > 0 ? 2 : 1)), head);
  head += entries;
  AppendBigEndian<int64_t>(std::ssize(content), head);
  std::string tail;
  AppendBigEndian<int32_t>(0, tail);
  AppendBigEndian<int64_t>(size - 8, tail);
  file.Append(head);
  file.Append(content);
  file.Append(tail);
  return size;
}

std::string EncodeRecordPositions(const std::vector<int64_t>& positions) {
  const Bitmap bitmap(roaring64_bitmap_of_ptr(positions.size(),
                                              reinterpret_cast<const uint64_t*>(positions.data())),
                      roaring64_bitmap_free);
  std::string bytes(roaring64_bitmap_portable_size_in_bytes(bitmap.get()), '\0');
  roaring64_bitmap_portable_serialize(bitmap.get(), bytes.data());
  return absl::Base64Escape(bytes);
}

std::vector<int64_t> RecordPositions(const LogBlock& block) {
  if (block.Get(BlockKey::kPositions).empty()) return {};
  std::string bytes;
  const bool decoded = absl::Base64Unescape(block.Get(BlockKey::kPositions), &bytes);
  const Bitmap bitmap(roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()),
                      roaring64_bitmap_free);
  // Compressed records take less than a byte each, but never this much less.
  constexpr uint64_t kMaxRecordsPerByte = 1024;
  if (!decoded || !bitmap || !roaring64_bitmap_internal_validate(bitmap.get(), nullptr) ||
      roaring64_bitmap_get_cardinality(bitmap.get()) / kMaxRecordsPerByte >
          static_cast<uint64_t>(block.content_size)) {
    Fail(ErrorKind::kCorrupt, "a block's record positions are malformed");
  }
  std::vector<int64_t> positions(roaring64_bitmap_get_cardinality(bitmap.get()));
  roaring64_bitmap_to_uint64_array(bitmap.get(), reinterpret_cast<uint64_t*>(positions.data()));
  return positions;
}

}  // namespace parka
