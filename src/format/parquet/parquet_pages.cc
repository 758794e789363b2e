#include "format/parquet/parquet_pages.h"

#include <algorithm>

#include <arrow/util/compression.h>

#include "common/crc32.h"
#include "format/parquet/snappy.h"
#include "format/parquet/thrift.h"

namespace parka {
namespace {

using enum ThriftType;

void AppendIntegers(std::initializer_list<int64_t> numbers, std::string& out) {
  for (const int64_t number : numbers) {
    out += ThriftFieldStart(1, kI32);
    AppendZigzag(number, out);
  }
}

void AppendTextField(int step, std::string_view text, std::string& out) {
  out += ThriftFieldStart(step, kBinary);
  AppendVarint(text.size(), out);
  out += text;
}

// Calls take(path, value) for each number and flag, and take_text for each text. The path of field
// 2 in field 5 is 502.
template <typename Take, typename TakeText>
void ReadStruct(ByteReader& reader, int64_t parent, const Take& take, const TakeText& take_text) {
  for (ThriftField field; field.Next(reader);) {
    const int64_t path = field.number > 0 && field.number < 100 ? 100 * parent + field.number : 0;
    if (field.type == kTrue || field.type == kFalse) {
      take(path, field.type == kTrue);
    } else if (field.type == kI32) {
      take(path, reader.Zigzag());
    } else if (field.type == kBinary) {
      take_text(path, reader.Take(static_cast<int64_t>(reader.Varint())));
    } else if (field.type == kStruct && parent < 100 && path > 0) {
      ReadStruct(reader, path, take, take_text);
    } else {
      SkipThrift(reader, field.type);
    }
  }
}

PageReader::Header ReadHeader(ByteReader& reader) {
  PageReader::Header header;
  // The older pair of statistics, fields 1 and 2, has no agreed order.
  const auto take_text = [&](int64_t path, std::string_view text) {
    if (path == 50505 || path == 80805) header.bounds.max = text;
    if (path == 50506 || path == 80806) header.bounds.min = text;
  };
  const auto take = [&](int64_t path, int64_t value) {
    switch (path) {
      case 1:
        header.type = value;
        break;
      case 2:
        header.plain_size = value;
        break;
      case 3:
        header.stored_size = value;
        break;
      case 4:
        header.checksum = static_cast<uint32_t>(value);
        break;
      case 501:
      case 701:
      case 801:
        header.count = value;
        break;
      case 502:
      case 702:
      case 804:
        header.encoding = value;
        break;
      case 503:
        header.definition_levels_encoding = value;
        break;
      case 805:
        header.definition_levels_size = value;
        break;
      case 806:
        header.repetition_levels_size = value;
        break;
      case 807:
        header.is_compressed = value != 0;
        break;
      default:
        break;
    }
  };
  ReadStruct(reader, 0, take, take_text);
  return header;
}

// What stands before bytes to make them a Snappy block, of one literal.
std::string SnappyLiteralStart(int64_t size) {
  std::string start;
  AppendVarint(size, start);
  start += '\xFC';
  AppendLittleEndian(static_cast<uint32_t>(size - 1), start);
  return start;
}

// An upper bound on the codec's compression ratio.
int64_t MaxExpansionOf(arrow::Compression::type codec) {
  if (codec == arrow::Compression::SNAPPY) return 32;
  return codec == arrow::Compression::GZIP ? 1100 : INT32_MAX;
}

const uint8_t* UnsignedData(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

std::string_view TextOf(const arrow::BufferBuilder& bytes, int64_t size) {
  return {reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(size)};
}

}  // namespace

PageWriter::PageWriter(arrow::Compression::type codec, int64_t expected_bytes, bool has_short_pages)
    : codec_type_(codec),
      codec_(parquet::GetCodec(codec)),
      chunk_{.has_short_pages = has_short_pages} {
  Check(bytes_.Reserve(expected_bytes));
}

PageWriter::~PageWriter() = default;

void PageWriter::WriteDictionary(std::string_view body, int64_t entries) {
  std::string details(1, ThriftFieldStart(3, kStruct));
  AppendIntegers({entries, parquet::Encoding::PLAIN}, details);
  Write(parquet::PageType::DICTIONARY_PAGE, body, details);
  next_sample_at_ = 0;
  chunk_.dictionary_bytes = bytes_.length();
  ++chunk_.dictionary_pages[parquet::Encoding::PLAIN];
}

void PageWriter::WriteData(std::string_view body, int64_t rows, parquet::Encoding::type encoding,
                           const TextBounds& bounds) {
  std::string details(1, ThriftFieldStart(1, kStruct));
  AppendIntegers({rows, encoding, parquet::Encoding::RLE, parquet::Encoding::RLE}, details);
  if (bounds.min && bounds.max) {
    details += ThriftFieldStart(1, kStruct);
    AppendTextField(5, *bounds.max, details);
    AppendTextField(1, *bounds.min, details);
    details += static_cast<char>(kStop);
  }
  const int64_t offset = bytes_.length();
  Write(parquet::PageType::DATA_PAGE, body, details);
  chunk_.page_index.pages.push_back(
      {offset, static_cast<int32_t>(bytes_.length() - offset), chunk_.values});
  chunk_.values += rows;
  ++chunk_.data_pages[encoding];
}

std::string_view PageWriter::Compressed(std::string_view body) {
  const int64_t room = codec_->MaxCompressedLen(std::ssize(body), UnsignedData(body));
  Check(compressed_.Reserve(room));
  return TextOf(compressed_, Unwrap(codec_->Compress(std::ssize(body), UnsignedData(body), room,
                                                     compressed_.mutable_data())));
}

// Snappy is chosen for its speed, and is slowest to write and to read where it saves least: on
// random keys and measurements. So a sample must shrink by a fifth, or in short pages to a third.
bool PageWriter::IsWorthCompressing(std::string_view body) {
  constexpr size_t kSampleBytes = 4 << 10;
  constexpr int64_t kBytesPerSample = 256 << 10;
  if (codec_type_ != arrow::Compression::SNAPPY || body.size() < kSampleBytes) return true;
  if (chunk_.plain_bytes >= next_sample_at_) {
    const std::string_view sample = body.substr((body.size() - kSampleBytes) / 2, kSampleBytes);
    sample_shrank_ = Compressed(sample).size() <
                     (chunk_.has_short_pages ? kSampleBytes / 3 : kSampleBytes / 5 * 4);
    next_sample_at_ = chunk_.plain_bytes + kBytesPerSample;
  }
  return sample_shrank_;
}

void PageWriter::Write(parquet::PageType::type type, std::string_view body,
                       std::string_view details) {
  if (body.size() > INT32_MAX / 4 * 3)
    Fail(ErrorKind::kUnsupported, "a value has more than 1.5 GiB");
  std::string start;
  std::string_view stored = body;
  if (codec_ && IsWorthCompressing(body)) {
    stored = Compressed(body);
  } else if (codec_) {
    start = SnappyLiteralStart(std::ssize(body));
  }
  const uint32_t checksum = ExtendCrc32(ExtendCrc32(0, start), stored);
  std::string header;
  AppendIntegers({type, std::ssize(body), std::ssize(start) + std::ssize(stored),
                  static_cast<int32_t>(checksum)},
                 header);
  header.append(details).append(2, static_cast<char>(kStop));
  chunk_.plain_bytes += std::ssize(header) + std::ssize(body);
  chunk_.headers.push_back({bytes_.length(), std::ssize(header), ExtendCrc32(0, header)});
  Check(bytes_.Append(header + start));
  Check(bytes_.Append(stored));
}

EncodedChunk PageWriter::Finish() {
  chunk_.range = {0, bytes_.length()};
  chunk_.file = AsInputFile(Unwrap(bytes_.Finish(/*shrink_to_fit=*/false)));
  return std::move(chunk_);
}

PageReader::PageReader(std::shared_ptr<InputFile> file, ByteRange chunk,
                       arrow::Compression::type codec, int64_t read_bytes)
    : file_(std::move(file)),
      offset_(chunk.offset),
      end_(std::clamp<int64_t>(chunk.offset, 0, file_->size()) + chunk.length),
      read_bytes_(read_bytes),
      codec_type_(codec),
      codec_(parquet::GetCodec(codec)) {
  if (offset_ < 0 || end_ > file_->size() || offset_ > end_)
    Fail(ErrorKind::kCorrupt, "a column lies outside the file");
}

PageReader::~PageReader() = default;

std::string_view PageReader::Peek(int64_t size) {
  constexpr int64_t kUsualHeaderBytes = 1 << 10;
  size = std::min(size, end_ - offset_);
  if (!window_ || offset_ + size > window_offset_ + window_->size()) {
    window_ = nullptr;
    window_offset_ = offset_;
    window_ = file_->Read(
        offset_, std::min(std::max(size + kUsualHeaderBytes, read_bytes_), end_ - offset_));
  }
  return std::string_view(*window_).substr(offset_ - window_offset_);
}

const PageReader::Header& PageReader::Next() {
  offset_ += header_.stored_size;
  if (plain_.capacity() > kLargePageBytes) plain_.Reset();
  if (window_ && window_->size() > read_bytes_ + kLargePageBytes) window_ = nullptr;
  // Only parsing tells how long a header is.
  for (int64_t size = 640;;) {
    const std::string_view bytes = Peek(size);
    ByteReader reader(bytes);
    try {
      header_ = ReadHeader(reader);
    } catch (const Error&) {
      if (std::ssize(bytes) < size || std::ssize(bytes) >= end_ - offset_) throw;
      size = 2 * std::ssize(bytes);
      continue;
    }
    header_size_ = std::ssize(bytes) - reader.remaining();
    offset_ += header_size_;
    break;
  }
  const bool has_values = header_.type != parquet::PageType::INDEX_PAGE;
  if (header_.stored_size < 0 || header_.stored_size > end_ - offset_ || header_.plain_size < 0 ||
      header_.plain_size > INT32_MAX || (has_values && header_.count < 0) ||
      header_.count > INT32_MAX)
    Fail(ErrorKind::kCorrupt, "a page's header gives impossible sizes");
  return header_;
}

void PageReader::SeekTo(ByteRange page) {
  offset_ = page.offset;
  header_.stored_size = 0;
  if (offset_ + page.length <= window_offset_ + (window_ ? window_->size() : 0)) return;
  window_offset_ = offset_;
  window_ = file_->Read(offset_, std::min(std::max(page.length, read_bytes_), end_ - offset_));
}

HeaderChecksum PageReader::SumHeader() const {
  const int64_t start = offset_ - header_size_;
  return {start, header_size_,
          ExtendCrc32(0, std::string_view(*window_).substr(start - window_offset_, header_size_))};
}

std::string_view PageReader::Decompressed(std::string_view stored, int64_t size) {
  constexpr std::string_view kWrongSize = "a page does not have the size that its header gives";
  if (size == 0) return {};
  if (!codec_ || !header_.is_compressed) {
    if (std::ssize(stored) != size) Fail(ErrorKind::kCorrupt, kWrongSize);
    return stored;
  }
  if (codec_type_ == arrow::Compression::SNAPPY && std::ssize(stored) > size &&
      stored.substr(0, stored.size() - size) == SnappyLiteralStart(size))
    return stored.substr(stored.size() - size);
  // The size is only a claim, so it is checked before it is allocated.
  if (size / MaxExpansionOf(codec_type_) > std::ssize(stored))
    Fail(ErrorKind::kCorrupt, kWrongSize);
  Check(plain_.Reserve(size));
  if (codec_type_ == arrow::Compression::SNAPPY) {
    if (!UnpackSnappy(stored, {plain_.mutable_data_as<char>(), static_cast<size_t>(size)}))
      Fail(ErrorKind::kCorrupt, "a page is not the Snappy block that its header gives");
  } else if (Unwrap(codec_->Decompress(std::ssize(stored), UnsignedData(stored), size,
                                       plain_.mutable_data())) != size) {
    Fail(ErrorKind::kCorrupt, kWrongSize);
  }
  return TextOf(plain_, size);
}

PageReader::Body PageReader::ReadBody(bool has_definition_levels) {
  ByteReader stored(ByteReader(Peek(header_.stored_size)).Take(header_.stored_size));
  if (header_.checksum && ExtendCrc32(0, stored.rest()) != *header_.checksum)
    Fail(ErrorKind::kCorrupt, "a page does not match its CRC checksum");
  stored.Take(header_.repetition_levels_size);
  const std::string_view definition_levels = stored.Take(header_.definition_levels_size);
  const int64_t size =
      header_.plain_size - header_.repetition_levels_size - header_.definition_levels_size;
  if (size < 0) Fail(ErrorKind::kCorrupt, "a page's header gives impossible sizes");
  ByteReader plain(Decompressed(stored.rest(), size));
  // A dictionary is copied once more, so a large one's compressed bytes make room first.
  if (header_.type == parquet::PageType::DICTIONARY_PAGE && size > kLargePageBytes &&
      UnsignedData(plain.rest()) == plain_.data()) {
    window_ = nullptr;
    return {{}, plain.rest()};
  }
  if (!has_definition_levels || header_.type != parquet::PageType::DATA_PAGE)
    return {definition_levels, plain.rest()};
  if (header_.definition_levels_encoding != parquet::Encoding::RLE)
    Fail(ErrorKind::kUnsupported, "its nulls are in Parquet's withdrawn BIT_PACKED encoding");
  return {plain.Take(plain.LittleEndian<int32_t>()), plain.rest()};
}

}  // namespace parka
