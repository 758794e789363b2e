#include "format/hfile.h"

#include <arrow/buffer.h>

#include "format/bytes.h"
#include "format/inflate.h"

namespace parka {
namespace {

constexpr int64_t kTrailerSize = 4096;
constexpr int64_t kMagicSize = 8;
constexpr int64_t kBlockHeaderSize = 33;

// Fields of the trailer's protobuf message.
constexpr uint64_t kFileInfoOffsetField = 1;
constexpr uint64_t kIndexOffsetField = 2;
constexpr uint64_t kEntryCountField = 7;
constexpr uint64_t kCodecField = 12;
constexpr uint64_t kGzipCodec = 1;
constexpr uint64_t kNoCodec = 2;

std::string_view TakeDelimited(ByteReader& reader) {
  return reader.Take(static_cast<int64_t>(reader.Varint()));
}

// Calls `field(number, integer, bytes)` for each field of a protobuf message.
template <typename Field>
void ForEachField(std::string_view message, const Field& field) {
  for (ByteReader reader(message); !reader.empty();) {
    const uint64_t tag = reader.Varint();
    if ((tag & 7) == 0) {
      field(tag >> 3, reader.Varint(), std::string_view());
    } else if ((tag & 7) == 2) {
      field(tag >> 3, 0, TakeDelimited(reader));
    } else {
      Fail(ErrorKind::kCorrupt, "an HFile's protobuf message is malformed");
    }
  }
}

void SkipHadoopVarint(ByteReader& reader) {
  const int first{reader.BigEndian<int8_t>()};
  if (first < -112) reader.Take(first < -120 ? -120 - first : -112 - first);
}

}  // namespace

HFileReader::HFileReader(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
  const BufferPtr bytes = file_->Read(file_->size() - kTrailerSize, kTrailerSize);
  const std::string_view trailer(*bytes);
  if (std::ssize(trailer) < kTrailerSize || !trailer.starts_with("TRABLK\"$") ||
      trailer.back() != 3) {
    Fail(ErrorKind::kCorrupt, "it does not end with the trailer of an HFile of version 3");
  }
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

  const Block info = ReadBlock(static_cast<int64_t>(fields[kFileInfoOffsetField]));
  reader = ByteReader(info.data);
  if (info.magic != "FILEINF2" || reader.Take(4) != "PBUF") {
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
  header.Take(8 + 1 + 4);  // The previous block's offset, and the kind and span of the checksums.
  const int64_t size = header.BigEndian<int32_t>() - kBlockHeaderSize;
  block.stored_size = kBlockHeaderSize + size_with_checksums;
  if (size < 0 || size > size_with_checksums || block.stored_size > file_->size() - offset) {
    Fail(ErrorKind::kCorrupt, "an HFile block runs past the end of the file");
  }
  const BufferPtr stored = file_->Read(offset + kBlockHeaderSize, size);
  block.data = is_gzip_ ? Inflate(std::string_view(*stored), Deflated::kGzip) : stored->ToString();
  if (std::ssize(block.data) != plain_size) {
    Fail(ErrorKind::kCorrupt, "an HFile block does not have the size that its header gives");
  }
  return block;
}

bool HFileReader::ReadNextBlock(const Visit& visit) {
  while (next_offset_ < data_end_) {
    const Block block = ReadBlock(next_offset_);
    next_offset_ += block.stored_size;
    if (block.magic != "DATABLK*") continue;  // An index, bloom or meta block.
    const bool has_tags = info_.contains("hfile.MAX_TAGS_LEN");
    const bool has_sequence = Info("KEY_VALUE_VERSION").ends_with('\1');
    for (ByteReader reader(block.data); !reader.empty(); --entries_left_) {
      const auto key_size = reader.BigEndian<int32_t>();
      const auto value_size = reader.BigEndian<int32_t>();
      ByteReader key(reader.Take(key_size));
      visit(key.Take(key.BigEndian<uint16_t>()), reader.Take(value_size));
      if (has_tags) reader.Take(reader.BigEndian<uint16_t>());
      if (has_sequence) SkipHadoopVarint(reader);
    }
    return true;
  }
  if (entries_left_ != 0)
    Fail(ErrorKind::kCorrupt, "an HFile lacks entries that its trailer counts");
  return false;
}

}  // namespace parka
