// Rows that wait between the stages of a write: in memory up to a budget, then on disk.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "common/arrow_util.h"

namespace parka {

class MemoryAccount;
class OperationContext;
class TemporaryFile;

// The memory budget and the temporary file that a write's buffers share. A buffer gives its share
// of both back when it is destroyed. Thread-safe.
class SpillArea : public std::enable_shared_from_this<SpillArea> {
 public:
  // What it keeps in memory counts against both its own budget and the runtime's pool.
  SpillArea(const OperationContext& ctx, int64_t memory_budget);
  ~SpillArea();
  SpillArea(const SpillArea&) = delete;
  SpillArea& operator=(const SpillArea&) = delete;

  // Its bytes count against the budget until its last copy is destroyed.
  using Reservation = std::shared_ptr<void>;

  // Null if `bytes` more may not stay in memory.
  Reservation Reserve(int64_t bytes);
  // Returns the offset to read the bytes back from.
  int64_t Write(const std::vector<BufferPtr>& buffers);
  BufferPtr Read(int64_t offset, int64_t size) const;
  // Lets later writes use the space of an earlier one.
  void Free(int64_t offset, int64_t size);

 private:
  int64_t Allocate(int64_t size);

  std::atomic<int64_t> free_memory_;
  std::shared_ptr<MemoryAccount> account_;
  std::mutex mutex_;
  // The file is unused from here on, and in the gaps, no two of which touch.
  int64_t used_end_ = 0;
  std::map<int64_t, int64_t> gap_sizes_;                // By offset.
  std::set<std::pair<int64_t, int64_t>> gaps_by_size_;  // Each a size and an offset.
  std::once_flag opened_;
  std::unique_ptr<TemporaryFile> file_;  // Null until the first write.
};

// Batches of one schema that can be read any number of times, whole or by range of rows.
// Appending is thread-safe, and so is reading once it is sealed.
class BatchBuffer {
 public:
  explicit BatchBuffer(std::shared_ptr<SpillArea> area) : area_(std::move(area)) {}
  ~BatchBuffer();
  BatchBuffer(const BatchBuffer&) = delete;
  BatchBuffer& operator=(const BatchBuffer&) = delete;

  // Batches are read back in the order of their `position`, then of their arrival.
  void Append(const BatchPtr& batch, int64_t position = 0);
  // For a slice of a larger batch, which stays in memory or spills as one: see AppendByGroup.
  void Append(const BatchPtr& batch, int64_t position, const SpillArea::Reservation& memory);
  void Seal();

  // Null while it is empty.
  const SchemaPtr& schema() const { return schema_; }
  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }
  const std::shared_ptr<SpillArea>& area() const { return area_; }

  // The buffer must outlive the stream.
  BatchStream Read() const { return Read(0, rows_); }
  BatchStream Read(int64_t first_row, int64_t count) const;
  // The other columns are not even read back from disk. `columns` are in the schema's order.
  BatchStream ReadColumns(const SchemaPtr& columns) const;

 private:
  struct Chunk {
    int64_t position;
    int64_t rows;
    int64_t first_row = 0;
    BatchPtr batch;  // Null if it is on disk.
    SpillArea::Reservation memory;
    int64_t offset = 0;
    int64_t size = 0;
  };

  BatchPtr Load(const Chunk& chunk) const;
  BatchPtr LoadColumns(const Chunk& chunk, const SchemaPtr& columns) const;

  std::shared_ptr<SpillArea> area_;
  std::mutex mutex_;
  SchemaPtr schema_;
  std::vector<Chunk> chunks_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

// Appends each row of `batch` to buffers[groups[row]], keeping their order. A row whose group is
// negative is dropped. The buffers must share one area. `positions`, if any, are by group too.
void AppendByGroup(const BatchPtr& batch, std::span<const int32_t> groups,
                   std::span<BatchBuffer* const> buffers, std::span<const int64_t> positions = {});

}  // namespace parka
