#include "format/row_source.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include "format/avro/avro_rows.h"
#include "format/bytes.h"
#include "format/hfile/hfile.h"
#include "format/parquet/parquet_reader.h"

namespace parka {
namespace {

constexpr int32_t kAvroContentVersion = 3;
constexpr int64_t kBatchRows = 32 << 10;
constexpr int64_t kSourceBatchBytes = 4 << 20;

class BlockContent : public InputFile {
 public:
  BlockContent(std::shared_ptr<InputFile> file, const LogBlock& block)
      : file_(std::move(file)),
        offset_(block.content_offset),
        size_(block.content_size),
        checksums_(block.content_checksums) {}

  int64_t size() const override { return size_; }
  BufferPtr Read(int64_t offset, int64_t length) override {
    constexpr int64_t kSpan = kBytesPerContentChecksum;
    offset = std::clamp<int64_t>(offset, 0, size_);
    length = std::clamp<int64_t>(length, 0, size_ - offset);
    if (checksums_.empty()) return file_->Read(offset_ + offset, length);
    const int64_t first = offset / kSpan * kSpan;
    const int64_t end = std::min((offset + length + kSpan - 1) / kSpan * kSpan, size_);
    const BufferPtr bytes = file_->Read(offset_ + first, end - first);
    const std::string found = ContentChecksums(std::string_view(*bytes));
    const size_t skipped = std::min<size_t>(first / kSpan * kChecksumDigits, checksums_.size());
    if (bytes->size() != end - first || checksums_.compare(skipped, found.size(), found) != 0)
      Fail(ErrorKind::kCorrupt, "a block does not match its CRC checksum");
    return arrow::SliceBuffer(bytes, offset - first, length);
  }

 private:
  std::shared_ptr<InputFile> file_;
  int64_t offset_;
  int64_t size_;
  std::string checksums_;
};

// Decodes an Avro block a window at a time, since Java's may be hundreds of megabytes.
class AvroBlockCursor {
 public:
  AvroBlockCursor(std::shared_ptr<InputFile> content, AvroTypePtr type,
                  const std::vector<int>& columns)
      : content_(std::move(content)), decoder_(std::move(type), columns) {}

  BatchPtr Next() {
    BufferPtr first_window = offset_ == 0 ? ReadCount() : nullptr;
    int64_t window_size = kSourceBatchBytes;
    while (records_left_ > 0 && decoder_.rows() == 0) {
      const BufferPtr window = first_window ? std::exchange(first_window, nullptr)
                                            : content_->Read(offset_, window_size);
      ByteReader reader{std::string_view(*window)};
      do {
        window_size = 4 + int64_t{reader.BigEndian<int32_t>()};
        if (window_size < 4 || window_size > content_->size() - offset_) {
          Fail(ErrorKind::kCorrupt, "a record runs past the end of its block");
        }
        if (window_size - 4 > reader.remaining()) break;
        decoder_.Append(reader.Take(window_size - 4));
        offset_ += window_size;
      } while (--records_left_ > 0 && reader.remaining() >= 4);
    }
    if (records_left_ == 0 && offset_ != content_->size()) {
      Fail(ErrorKind::kCorrupt, "a block is longer than the records that it counts");
    }
    return decoder_.rows() > 0 ? decoder_.Finish() : nullptr;
  }

 private:
  // Returns the first window of records.
  BufferPtr ReadCount() {
    const BufferPtr head = content_->Read(0, kSourceBatchBytes);
    ByteReader reader{std::string_view(*head)};
    const auto version = reader.BigEndian<int32_t>();
    records_left_ = reader.BigEndian<int32_t>();
    if (version < 1 || version > kAvroContentVersion || records_left_ < 0) {
      Fail(ErrorKind::kCorrupt, "an Avro block has version ", version, " and ", records_left_,
           " records");
    }
    offset_ = 8;
    return arrow::SliceBuffer(head, offset_);
  }

  std::shared_ptr<InputFile> content_;
  AvroDecoder decoder_;
  int64_t offset_ = 0;
  int64_t records_left_ = 0;
};

class HFileCursor {
 public:
  HFileCursor(std::shared_ptr<InputFile> file, AvroTypePtr type, const std::vector<int>& columns)
      : reader_(std::move(file)), decoder_(std::move(type), columns) {}

  BatchPtr Next() {
    TextColumn keys;
    int64_t bytes = 0;
    const HFileReader::Visit append = [&](std::string_view key, std::string_view value) {
      decoder_.Append(value);
      keys.bytes() += key;
      keys.EndValue();
      bytes += std::ssize(value);
    };
    while (decoder_.rows() < kBatchRows && bytes < kSourceBatchBytes &&
           reader_.ReadNextBlock(append)) {
    }
    if (decoder_.rows() == 0) return nullptr;
    const BatchPtr batch = decoder_.Finish();
    // To save space the writer empties the field that repeats the entry's key.
    std::vector<ArrayPtr> columns = batch->columns();
    const ArrayPtr entry_keys = keys.Finish();
    for (const char* name : {"key", "_hoodie_record_key"}) {
      const int index = batch->schema()->GetFieldIndex(name);
      if (index >= 0 && columns[index]->type_id() == arrow::Type::STRING &&
          columns[index]->null_count() == 0 &&
          As<arrow::StringArray>(*columns[index]).total_values_length() == 0) {
        columns[index] = entry_keys;
      }
    }
    return MakeBatch(batch->schema(), batch->num_rows(), std::move(columns));
  }

 private:
  HFileReader reader_;
  AvroDecoder decoder_;
};

template <typename Cursor>
class AvroRows : public RowSource {
 public:
  AvroRows(std::shared_ptr<InputFile> file, std::string_view schema_json, std::string path)
      : file_(std::move(file)),
        type_(ParseAvroSchema(schema_json)),
        schema_(ToArrowSchema(*type_)),
        path_(std::move(path)) {}

  SchemaPtr schema() const override { return schema_; }
  BatchStream Read(const std::vector<int>& columns) const override {
    auto cursor =
        DecodeFile(path_, [&] { return std::make_shared<Cursor>(file_, type_, columns); });
    return [cursor, path = path_] { return DecodeFile(path, [&] { return cursor->Next(); }); };
  }

 private:
  std::shared_ptr<InputFile> file_;
  AvroTypePtr type_;
  SchemaPtr schema_;
  std::string path_;
};

}  // namespace

std::shared_ptr<RowSource> OpenHFileRows(std::shared_ptr<InputFile> file, const std::string& path) {
  return DecodeFile(path, [&] {
    return std::make_shared<AvroRows<HFileCursor>>(file, HFileReader(file).Info("schema"), path);
  });
}

std::shared_ptr<InputFile> OpenBlockContent(const std::shared_ptr<InputFile>& file,
                                            const LogBlock& block) {
  return std::make_shared<BlockContent>(file, block);
}

std::shared_ptr<RowSource> OpenBlockRows(const std::shared_ptr<InputFile>& file,
                                         const LogBlock& block, const std::string& path) {
  const auto content = OpenBlockContent(file, block);
  if (block.type == BlockType::kParquet) return std::make_shared<ParquetReader>(content, path);
  const std::string& schema = block.Get(BlockKey::kSchema);
  return DecodeFile(path, [&]() -> std::shared_ptr<RowSource> {
    if (block.type == BlockType::kHFile) {
      return std::make_shared<AvroRows<HFileCursor>>(content, schema, path);
    }
    return std::make_shared<AvroRows<AvroBlockCursor>>(content, schema, path);
  });
}

void AvroBlockBuilder::Append(std::string_view record) {
  AppendBigEndian(static_cast<int32_t>(record.size()), content_);
  content_ += record;
  ++records_;
}

std::string AvroBlockBuilder::Finish() {
  std::string count;
  AppendBigEndian(records_, count);
  std::string content = std::move(content_.replace(4, 4, count));
  Reset();
  return content;
}

void AvroBlockBuilder::Reset() {
  records_ = 0;
  content_.clear();
  AppendBigEndian(kAvroContentVersion, content_);
  AppendBigEndian(records_, content_);
}

}  // namespace parka
