#include "format/hfile/hfile_writer.h"

#include <algorithm>
#include <map>

#include "common/crc32.h"
#include "common/text.h"
#include "format/bytes.h"
#include "format/hfile/hfile_layout.h"
#include "format/protobuf.h"

namespace parka {
namespace {

using namespace hfile;
using namespace std::string_view_literals;
using protobuf::Delimited;
using protobuf::Field;

constexpr size_t kBlockBytes = 64 << 10;
constexpr int32_t kBytesPerChecksum = 16 << 10;
constexpr std::string_view kRootIndexMagic = "IDXROOT2";
// No column family, the greatest timestamp, and the type "put".
constexpr std::string_view kKeyTail = "\x00\x7f\xff\xff\xff\xff\xff\xff\xff\x04"sv;

std::string StoredKey(std::string_view key) {
  std::string stored;
  AppendBigEndian(static_cast<int16_t>(key.size()), stored);
  return stored.append(key).append(kKeyTail);
}

template <typename T>
std::string BigEndian(T value) {
  std::string bytes;
  AppendBigEndian(value, bytes);
  return bytes;
}

void AppendIndexEntry(int64_t offset, int64_t size, std::string_view key, std::string& out) {
  AppendBigEndian(offset, out);
  AppendBigEndian(static_cast<int32_t>(size), out);
  // The length is in Hadoop's variable form.
  if (key.size() > INT8_MAX) out += key.size() > UINT8_MAX ? '\x8e' : '\x8f';
  if (key.size() > UINT8_MAX) out += static_cast<char>(key.size() >> 8);
  out += static_cast<char>(key.size());
  out += key;
}

}  // namespace

HFileWriter::HFileWriter(OutputFile& file, std::string schema_json,
                         std::optional<BloomFilter> bloom)
    : file_(file), schema_json_(std::move(schema_json)), bloom_(std::move(bloom)) {}

void HFileWriter::Append(std::string_view key, std::string_view value) {
  if (key.size() > kLongestKey) {
    Fail(ErrorKind::kInvalidInput, "the key or indexed value ", Quoted(key), " has ", key.size(),
         " bytes, and an index holds at most ", kLongestKey, ". Shorten it, or drop the index");
  }
  if (block_.size() >= kBlockBytes && key != last_key_) FlushData();
  if (block_.empty()) block_key_ = key;
  if (entries_++ == 0) first_key_ = key;
  last_key_ = key;
  key_bytes_ += std::ssize(key);
  value_bytes_ += std::ssize(value);
  if (bloom_) bloom_->Add({&key, 1});
  // The sizes of the stored key and the value, those two, and a zero.
  const size_t stored_key_size = sizeof(int16_t) + key.size() + kKeyTail.size();
  const size_t start = block_.size();
  block_.resize(start + 2 * sizeof(int32_t) + stored_key_size + value.size() + 1);
  char* next = PutBigEndian(static_cast<int32_t>(stored_key_size), &block_[start]);
  next = PutBigEndian(static_cast<int32_t>(value.size()), next);
  next = PutBigEndian(static_cast<int16_t>(key.size()), next);
  for (const std::string_view part : {key, kKeyTail, value}) next += part.copy(next, part.size());
}

int64_t HFileWriter::WriteBlock(std::string_view magic, std::string_view data, int64_t previous) {
  const auto size = static_cast<int32_t>(kBlockHeaderSize + std::ssize(data));
  const int32_t checksums = (size + kBytesPerChecksum - 1) / kBytesPerChecksum * 4;
  std::string block(magic);
  AppendBigEndian(static_cast<int32_t>(data.size()) + checksums, block);
  AppendBigEndian(static_cast<int32_t>(data.size()), block);
  AppendBigEndian(previous, block);
  AppendBigEndian(kCrc32Checksums, block);
  AppendBigEndian(kBytesPerChecksum, block);
  AppendBigEndian(size, block);
  block += data;
  std::string sums;
  for (int64_t at = 0; at < size; at += kBytesPerChecksum)
    AppendBigEndian(ExtendCrc32(0, std::string_view(block).substr(at, kBytesPerChecksum)), sums);
  file_.Append(block += sums);
  return std::exchange(size_, size_ + std::ssize(block));
}

void HFileWriter::FlushData() {
  if (block_.empty()) return;
  last_block_ = WriteBlock(kDataMagic, block_, last_block_);
  AppendIndexEntry(last_block_, size_ - last_block_, StoredKey(block_key_), index_);
  ++blocks_;
  block_.clear();
}

int64_t HFileWriter::WriteInfo() {
  const auto average = [&](int64_t bytes) {
    return BigEndian(static_cast<int32_t>(bytes / std::max<int64_t>(entries_, 1)));
  };
  std::map<std::string, std::string> info = {{"schema", schema_json_},
                                             {"KEY_VALUE_VERSION", BigEndian(int32_t{1})},
                                             {"MAX_MEMSTORE_TS_KEY", BigEndian(int64_t{0})},
                                             {"hfile.CREATE_TIME_TS", BigEndian(int64_t{0})},
                                             {"hfile.AVG_KEY_LEN", average(key_bytes_)},
                                             {"hfile.AVG_VALUE_LEN", average(value_bytes_)},
                                             {"hfile.LASTKEY", StoredKey(last_key_)}};
  if (bloom_) {
    info.insert({{"minRecordKey", first_key_},
                 {"maxRecordKey", last_key_},
                 {"bloomFilterTypeCode", std::string(BloomFilter::kTypeCode)}});
  }
  std::string message;
  for (const auto& [key, value] : info) message += Field(1, Field(1, key) + Field(2, value));
  return WriteBlock(kInfoMagic, "PBUF" + Delimited(message));
}

int64_t HFileWriter::Finish() {
  FlushData();
  std::string meta_index;
  if (bloom_) {
    const int64_t offset = WriteBlock("METABLKc", bloom_->Serialize());
    AppendIndexEntry(offset, size_ - offset, "bloomFilter", meta_index);
  }
  const int64_t index_offset = WriteBlock(kRootIndexMagic, index_);
  WriteBlock(kRootIndexMagic, meta_index);
  const int64_t info_offset = WriteInfo();
  std::string trailer = absl::StrCat(
      kTrailerMagic,
      Delimited(absl::StrCat(
          Field(kFileInfoOffsetField, info_offset), Field(kIndexOffsetField, index_offset),
          Field(kIndexSizeField, std::ssize(index_)), Field(kIndexCountField, blocks_),
          Field(kMetaCountField, bloom_ ? 1 : 0), Field(kEntryCountField, entries_),
          Field(kIndexLevelsField, 1), Field(kFirstBlockField, blocks_ > 0 ? 0 : -1),
          Field(kLastBlockField, last_block_),
          Field(kComparatorField, "org.apache.hudi.io.storage.HoodieHBaseKVComparator"),
          Field(kCodecField, int64_t{kNoCodec}))));
  trailer.resize(kTrailerChecksumOffset);
  const uint32_t checksum = ExtendCrc32(0, trailer);
  AppendBigEndian(checksum, trailer.append(kTrailerChecksumMarker));
  trailer.resize(kTrailerSize - 1);
  file_.Append(trailer += '\3');  // The version.
  return size_ += kTrailerSize;
}

}  // namespace parka
