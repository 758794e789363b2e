#include "format/hfile/hfile.h"

#include <algorithm>

#include <arrow/buffer.h>

#include "common/crc32.h"
#include "format/bytes.h"
#include "format/hfile/hfile_layout.h"
#include "format/inflate.h"
#include "format/protobuf.h"

namespace parka {
namespace {

using namespace hfile;
using protobuf::ForEachField;
using protobuf::TakeDelimited;

// Hadoop's variable-length integer, without its sign: the only ones that we use are lengths.
int64_t ReadHadoopVarint(ByteReader& reader) {
  const int first{reader.BigEndian<int8_t>()};
  if (first >= -112) return first;
  uint64_t value = 0;
  for (const char byte : reader.Take(first < -120 ? -120 - first : -112 - first))
    value = value << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(value);
}

// HBase's key is the row's, and then more that Hudi doesn't use.
std::string_view RowOf(std::string_view stored_key) {
  ByteReader key(stored_key);
  return key.Take(key.BigEndian<uint16_t>());
}

void VerifyTrailer(std::string_view trailer) {
  ByteReader reader(trailer);
  const std::string_view covered = reader.Take(kTrailerChecksumOffset);
  if (reader.Take(kMagicSize) == kTrailerChecksumMarker &&
      reader.BigEndian<uint32_t>() != ExtendCrc32(0, covered))
    Fail(ErrorKind::kCorrupt, "an HFile's trailer does not match its CRC checksum");
}

// The first span of `span` bytes includes the header.
void VerifyBlock(std::string_view header, std::string_view data, int64_t span,
                 ByteReader checksums) {
  constexpr std::string_view kMismatch = "an HFile block does not match its CRC checksum";
  if (span < std::ssize(header)) Fail(ErrorKind::kCorrupt, kMismatch);
  ByteReader rest(data);
  do {
    const std::string_view part = rest.Take(std::min(span - std::ssize(header), rest.remaining()));
    if (checksums.BigEndian<uint32_t>() != ExtendCrc32(ExtendCrc32(0, header), part))
      Fail(ErrorKind::kCorrupt, kMismatch);
    header = {};
  } while (!rest.empty());
}

}  // namespace

HFileReader::HFileReader(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
  const BufferPtr bytes = file_->Read(file_->size() - kTrailerSize, kTrailerSize);
  const std::string_view trailer(*bytes);
  if (std::ssize(trailer) < kTrailerSize || !trailer.starts_with(kTrailerMagic) ||
      trailer.back() != 3) {
    Fail(ErrorKind::kCorrupt, "it does not end with the trailer of an HFile of version 3");
  }
  VerifyTrailer(trailer);
  std::map<uint64_t, uint64_t> fields = {{kCodecField, kNoCodec}};
  ByteReader reader(trailer.substr(kMagicSize));
  ForEachField(TakeDelimited(reader),
               [&](uint64_t number, uint64_t value, std::string_view) { fields[number] = value; });
  is_gzip_ = fields[kCodecField] == kGzipCodec;
  if (!is_gzip_ && fields[kCodecField] != kNoCodec) {
    Fail(ErrorKind::kUnsupported, "HFile compression ", fields[kCodecField], " isn't supported");
  }
  data_end_ = static_cast<int64_t>(fields[kIndexOffsetField]);
  entries_left_ = fields[kEntryCountField];
  root_entries_ = fields[kIndexCountField];

  const Block info = ReadBlock(static_cast<int64_t>(fields[kFileInfoOffsetField]));
  reader = ByteReader(info.data);
  if (info.magic != kInfoMagic || reader.Take(4) != "PBUF") {
    Fail(ErrorKind::kCorrupt, "an HFile's info block is malformed");
  }
  ForEachField(TakeDelimited(reader), [&](uint64_t, uint64_t, std::string_view entry) {
    std::map<uint64_t, std::string> pair;
    ForEachField(entry, [&](uint64_t side, uint64_t, std::string_view text) { pair[side] = text; });
    info_[pair[1]] = pair[2];
  });
}

std::string HFileReader::Info(const std::string& key) const {
  const auto found = info_.find(key);
  return found == info_.end() ? "" : found->second;
}

HFileReader::Block HFileReader::ReadBlock(int64_t offset) const {
  if (offset < 0 || offset > file_->size()) Fail(ErrorKind::kCorrupt, "an HFile offset is wrong");
  const BufferPtr header_bytes = file_->Read(offset, kBlockHeaderSize);
  ByteReader header{std::string_view(*header_bytes)};
  Block block{.magic = std::string(header.Take(kMagicSize))};
  const int64_t size_with_checksums = header.BigEndian<int32_t>();
  const int64_t plain_size = header.BigEndian<int32_t>();
  header.Take(8);  // The previous block's offset.
  const uint8_t checksum_type = header.Byte();
  const int64_t checksum_span = header.BigEndian<int32_t>();
  const int64_t size = header.BigEndian<int32_t>() - kBlockHeaderSize;
  block.stored_size = kBlockHeaderSize + size_with_checksums;
  if (size < 0 || size > size_with_checksums || block.stored_size > file_->size() - offset) {
    Fail(ErrorKind::kCorrupt, "an HFile block runs past the end of the file");
  }
  const BufferPtr body_bytes = file_->Read(offset + kBlockHeaderSize, size_with_checksums);
  ByteReader body{std::string_view(*body_bytes)};
  const std::string_view stored = body.Take(size);
  if (checksum_type == kCrc32Checksums)
    VerifyBlock(std::string_view(*header_bytes), stored, checksum_span, body);
  block.data = is_gzip_ ? Inflate(stored, Deflated::kGzip) : std::string(stored);
  if (std::ssize(block.data) != plain_size) {
    Fail(ErrorKind::kCorrupt, "an HFile block does not have the size that its header gives");
  }
  return block;
}

void HFileReader::SkipTowards(std::string_view key) {
  if (index_.empty() && root_entries_ > 0) {
    const Block root = ReadBlock(data_end_);
    ByteReader reader(root.data);
    for (uint64_t i = 0; i < root_entries_; ++i) {
      const auto offset = reader.BigEndian<int64_t>();
      reader.Take(4);  // The block's size.
      index_.push_back({std::string(RowOf(reader.Take(ReadHadoopVarint(reader)))), offset});
    }
  }
  const auto after = std::ranges::upper_bound(index_, key, {}, &IndexEntry::key);
  if (after == index_.begin()) return;
  int64_t offset = std::prev(after)->offset;
  // In a large file of HBase's, the root leads to further levels of index.
  constexpr int kMaxLevels = 8;
  for (int level = 1; offset > next_offset_; ++level) {
    const BufferPtr magic = file_->Read(offset, kMagicSize);
    if (std::string_view(*magic) == kDataMagic) {
      next_offset_ = offset;
      has_skipped_ = true;
      return;
    }
    if (level == kMaxLevels) Fail(ErrorKind::kCorrupt, "an HFile's index leads to no data");
    const Block block = ReadBlock(offset);
    ByteReader ends(block.data);
    const int64_t count = ends.CheckedCount(ends.BigEndian<int32_t>(), 4);
    ByteReader entries(ends.rest());
    entries.Take(4 * (count + 1));
    int64_t start = ends.BigEndian<int32_t>();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t end = ends.BigEndian<int32_t>();
      ByteReader entry(entries.Take(end - std::exchange(start, end)));
      const auto child = entry.BigEndian<int64_t>();
      entry.Take(4);
      if (i == 0 || RowOf(entry.rest()) <= key) offset = child;
    }
  }
}

bool HFileReader::ReadNextBlock(const Visit& visit) {
  while (next_offset_ < data_end_) {
    const Block block = ReadBlock(next_offset_);
    next_offset_ += block.stored_size;
    if (block.magic != kDataMagic) continue;  // An index, bloom or meta block.
    const bool has_tags = info_.contains("hfile.MAX_TAGS_LEN");
    const bool has_sequence = !Info("KEY_VALUE_VERSION").ends_with('\0');
    for (ByteReader reader(block.data); !reader.empty(); --entries_left_) {
      const auto key_size = reader.BigEndian<int32_t>();
      const auto value_size = reader.BigEndian<int32_t>();
      const std::string_view key = RowOf(reader.Take(key_size));
      visit(key, reader.Take(value_size));
      if (has_tags) reader.Take(reader.BigEndian<uint16_t>());
      if (has_sequence) ReadHadoopVarint(reader);
    }
    return true;
  }
  if (entries_left_ != 0 && !has_skipped_)
    Fail(ErrorKind::kCorrupt, "an HFile lacks entries that its trailer counts");
  return false;
}

}  // namespace parka
