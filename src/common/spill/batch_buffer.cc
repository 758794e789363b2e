#include "common/spill/batch_buffer.h"

#include <algorithm>
#include <cerrno>
#include <numeric>
#include <system_error>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/input_file.h"
#include "common/memory_pool.h"
#include "common/operation_context.h"
#include "common/temporary_file.h"

namespace parka {
namespace {

[[noreturn]] void FailSpill(std::string_view /*action*/, const std::string& /*path*/) {
  const int code = errno;
  Fail(ErrorKind::kIo,
       "can't keep rows in a temporary file: ", std::system_category().message(code),
       ". Point TMPDIR at a folder with room, or raise --memory-limit");
}

// Collects what Arrow writes without copying its large buffers.
class BufferCollector : public arrow::io::OutputStream {
 public:
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return size_; }
  arrow::Status Write(const void* data, int64_t size) override {
    small_.append(static_cast<const char*>(data), size);
    size_ += size;
    return arrow::Status::OK();
  }
  arrow::Status Write(const BufferPtr& bytes) override {
    if (bytes->size() <= kMaxCopiedBytes) return Write(bytes->data(), bytes->size());
    EndSmall();
    buffers_.push_back(bytes);
    size_ += bytes->size();
    return arrow::Status::OK();
  }

  const std::vector<BufferPtr>& Finish() {
    EndSmall();
    return buffers_;
  }

 private:
  static constexpr int64_t kMaxCopiedBytes = 1 << 10;

  void EndSmall() {
    if (!small_.empty()) buffers_.push_back(arrow::Buffer::FromString(std::exchange(small_, {})));
  }

  std::vector<BufferPtr> buffers_;
  std::string small_;
  int64_t size_ = 0;
};

class SpilledBytes : public InputFile {
 public:
  SpilledBytes(const SpillArea& area, ByteRange range) : area_(area), range_(range) {}
  int64_t size() const override { return range_.length; }
  BufferPtr Read(int64_t offset, int64_t length) override {
    return area_.Read(range_.offset + offset, length);
  }

 private:
  const SpillArea& area_;
  ByteRange range_;
};

// The fields that are nested in the columns, at any depth.
int64_t CountInnerFields(const arrow::FieldVector& columns) {
  int64_t count = 0;
  for (const FieldPtr& column : columns)
    count += column->type()->num_fields() + CountInnerFields(column->type()->fields());
  return count;
}

}  // namespace

SpillArea::SpillArea(const OperationContext& ctx, int64_t memory_budget)
    : free_memory_(memory_budget), account_(ctx.memory_account()) {}

SpillArea::~SpillArea() = default;

SpillArea::Reservation SpillArea::Reserve(int64_t bytes) {
  if (free_memory_.fetch_sub(bytes) < bytes || !account_->Reserve(bytes)) {
    free_memory_ += bytes;
    return nullptr;
  }
  return Reservation(&free_memory_, [area = shared_from_this(), bytes](void*) {
    area->free_memory_ += bytes;
    area->account_->Release(bytes);
  });
}

int64_t SpillArea::Allocate(int64_t size) {
  const std::scoped_lock lock(mutex_);
  const auto gap = gaps_by_size_.lower_bound({size, 0});
  if (gap == gaps_by_size_.end()) return std::exchange(used_end_, used_end_ + size);
  const auto [gap_size, offset] = *gap;
  gaps_by_size_.erase(gap);
  gap_sizes_.erase(offset);
  if (gap_size > size) {
    gap_sizes_.emplace(offset + size, gap_size - size);
    gaps_by_size_.emplace(gap_size - size, offset + size);
  }
  return offset;
}

void SpillArea::Free(int64_t offset, int64_t size) {
  const std::scoped_lock lock(mutex_);
  const auto absorb = [&](std::map<int64_t, int64_t>::iterator gap) {
    offset = std::min(offset, gap->first);
    size += gap->second;
    gaps_by_size_.erase({gap->second, gap->first});
    gap_sizes_.erase(gap);
  };
  if (const auto next = gap_sizes_.find(offset + size); next != gap_sizes_.end()) absorb(next);
  if (const auto later = gap_sizes_.lower_bound(offset); later != gap_sizes_.begin()) {
    const auto previous = std::prev(later);
    if (previous->first + previous->second == offset) absorb(previous);
  }
  if (offset + size == used_end_) {
    used_end_ = offset;
    return;
  }
  gap_sizes_.emplace(offset, size);
  gaps_by_size_.emplace(size, offset);
}

int64_t SpillArea::Write(const std::vector<BufferPtr>& buffers) {
  std::call_once(opened_, [&] { file_ = std::make_unique<TemporaryFile>(FailSpill); });
  int64_t size = 0;
  std::vector<std::string_view> parts;
  for (const BufferPtr& buffer : buffers) size += std::ssize(parts.emplace_back(*buffer));
  const int64_t start = Allocate(size);
  file_->WriteAll(start, std::move(parts));
  return start;
}

BufferPtr SpillArea::Read(int64_t offset, int64_t size) const { return file_->Read(offset, size); }

BatchBuffer::~BatchBuffer() {
  for (const Chunk& chunk : chunks_) {
    if (!chunk.batch) area_->Free(chunk.offset, chunk.size);
  }
}

void BatchBuffer::Append(const BatchPtr& batch, int64_t position) {
  Append(batch, position, area_->Reserve(SizeInBytes(*batch)));
}

void BatchBuffer::Append(const BatchPtr& batch, int64_t position,
                         const SpillArea::Reservation& memory) {
  if (batch->num_rows() == 0) return;
  Chunk chunk{.position = position, .rows = batch->num_rows()};
  if (memory) {
    chunk.batch = batch;
    chunk.memory = memory;
  } else {
    BufferCollector collector;
    Check(arrow::ipc::SerializeRecordBatch(*batch, {}, &collector));
    chunk.size = Unwrap(collector.Tell());
    chunk.offset = area_->Write(collector.Finish());
  }
  const int64_t bytes = SizeInBytes(*batch);
  const std::scoped_lock lock(mutex_);
  schema_ = batch->schema();
  rows_ += chunk.rows;
  bytes_ += bytes;
  chunks_.push_back(std::move(chunk));
}

void BatchBuffer::Seal() {
  std::ranges::stable_sort(chunks_, {}, &Chunk::position);
  int64_t row = 0;
  for (Chunk& chunk : chunks_) chunk.first_row = std::exchange(row, row + chunk.rows);
}

BatchPtr BatchBuffer::Load(const Chunk& chunk) const {
  if (chunk.batch) return chunk.batch;
  arrow::io::BufferReader bytes(area_->Read(chunk.offset, chunk.size));
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return Unwrap(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, {}, &bytes));
}

BatchPtr BatchBuffer::LoadColumns(const Chunk& chunk, const SchemaPtr& columns) const {
  constexpr int64_t kMinBytesToReadByColumn = 64 << 10;
  if (chunk.size < kMinBytesToReadByColumn) return SelectColumns(Load(chunk), columns);
  // Arrow's IPC message is a marker, the size of its metadata, the metadata, and the body.
  constexpr int64_t kPrefix = 8;
  const int64_t metadata_size = area_->Read(chunk.offset, kPrefix)->data_as<int32_t>()[1];
  const auto values = AsArrowFile(std::make_shared<SpilledBytes>(
      *area_,
      ByteRange{chunk.offset + kPrefix + metadata_size, chunk.size - kPrefix - metadata_size}));
  arrow::ipc::IpcReadOptions options;
  for (const FieldPtr& field : columns->fields())
    options.included_fields.push_back(schema_->GetFieldIndex(field->name()));
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return Unwrap(arrow::ipc::ReadRecordBatch(*area_->Read(chunk.offset + kPrefix, metadata_size),
                                            schema_, &no_dictionaries, options, values.get()));
}

BatchStream BatchBuffer::ReadColumns(const SchemaPtr& columns) const {
  return [this, columns, next = size_t{0}]() mutable {
    return next < chunks_.size() ? LoadColumns(chunks_[next++], columns) : nullptr;
  };
}

BatchStream BatchBuffer::Read(int64_t first_row, int64_t count) const {
  return [this, row = first_row, end = first_row + count]() mutable -> BatchPtr {
    if (row >= end) return nullptr;
    const Chunk& chunk = *std::prev(std::ranges::upper_bound(chunks_, row, {}, &Chunk::first_row));
    BatchPtr batch = Load(chunk)->Slice(row - chunk.first_row, end - row);
    row += batch->num_rows();
    return batch;
  };
}

void AppendByGroup(const BatchPtr& batch, std::span<const int32_t> groups,
                   std::span<BatchBuffer* const> buffers, std::span<const int64_t> positions) {
  std::vector<int32_t> starts(buffers.size() + 1);
  for (const int32_t group : groups) {
    if (group >= 0) ++starts[group + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (starts.back() == 0) return;
  std::vector<int32_t> order(starts.back());
  std::vector<int32_t> next = starts;
  for (int32_t row = 0; row < std::ssize(groups); ++row) {
    if (groups[row] >= 0) order[next[groups[row]]++] = row;
  }
  const bool in_order = order.size() == groups.size() && std::ranges::is_sorted(order);
  const BatchPtr sorted = in_order ? batch : TakeRows(batch, order);

  // A slice in memory also costs Arrow's bookkeeping, which matters when there are many.
  constexpr int64_t kBytesPerArray = 400;
  int64_t slices = 0;
  for (size_t group = 0; group < buffers.size(); ++group) {
    if (starts[group + 1] > starts[group]) ++slices;
  }
  // Slices share the arrays within nested columns.
  const int64_t arrays =
      slices * sorted->num_columns() + CountInnerFields(sorted->schema()->fields());
  const SpillArea::Reservation memory =
      buffers[0]->area()->Reserve(SizeInBytes(*sorted) + arrays * kBytesPerArray);
  for (size_t group = 0; group < buffers.size(); ++group) {
    const int32_t rows = starts[group + 1] - starts[group];
    if (rows == 0) continue;
    buffers[group]->Append(sorted->Slice(starts[group], rows),
                           positions.empty() ? 0 : positions[group], memory);
  }
}

}  // namespace parka
