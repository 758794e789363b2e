#include "common/spill/sorting.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/spill/batch_buffer.h"

namespace parka {
namespace {

// While rows are being sorted, their first column is their key.
std::string_view KeyAt(const arrow::RecordBatch& batch, int64_t row) {
  return As<arrow::BinaryArray>(*batch.column(0)).GetView(row);
}

std::vector<int32_t> OrderOf(const arrow::RecordBatch& batch) {
  const auto& keys = As<arrow::BinaryArray>(*batch.column(0));
  const auto rows = static_cast<int32_t>(batch.num_rows());
  std::string_view shared = rows > 0 ? keys.GetView(0) : "";
  for (int32_t row = 1; row < rows && !shared.empty(); ++row)
    shared = {shared.begin(), std::ranges::mismatch(shared, keys.GetView(row)).in1};
  // The first bytes in which keys differ settle most comparisons without a visit to the text.
  std::vector<std::pair<uint64_t, int32_t>> starts(rows);
  for (int32_t row = 0; row < rows; ++row) {
    uint64_t start = 0;
    keys.GetView(row).copy(reinterpret_cast<char*>(&start), sizeof(start), shared.size());
    starts[row] = {__builtin_bswap64(start), row};
  }
  std::ranges::sort(starts, [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    return std::pair(keys.GetView(a.second), a.second) <
           std::pair(keys.GetView(b.second), b.second);
  });
  const auto order = std::views::values(starts);
  return {order.begin(), order.end()};
}

// Sorted rows, in chunks. Merging holds about one chunk of each run.
struct Run {
  std::shared_ptr<BatchBuffer> rows;
  int64_t max_chunk_bytes = 0;
  BatchStream rest;
  BatchPtr head;
  int64_t last_chunk_rows = 0;

  // Sorts rows that all belong after those which it has.
  void Extend(std::vector<BatchPtr> batches, int64_t chunk_bytes) {
    const BatchPtr all = Concatenate(std::exchange(batches, {}));
    const std::vector<int32_t> order = OrderOf(*all);
    const size_t step = std::max<int64_t>(
        all->num_rows() * chunk_bytes / std::max<int64_t>(SizeInBytes(*all), 1), 1);
    for (size_t first = 0; first < order.size(); first += step) {
      const int64_t before = rows->bytes();
      rows->Append(
          TakeRows(all, std::span(order).subspan(first, std::min(step, order.size() - first))));
      max_chunk_bytes = std::max(max_chunk_bytes, rows->bytes() - before);
    }
  }

  void Open() {
    rows->Seal();
    rest = rows->Read();
    Advance(0);
  }

  // Drops the `taken` first rows of the head. A short head is extended by the next chunk, since
  // each step of a merge ends with the shortest head and would otherwise be tiny.
  void Advance(int64_t taken) {
    head = head && taken < head->num_rows() ? head->Slice(taken) : nullptr;
    if (head && 2 * head->num_rows() > last_chunk_rows) return;
    const BatchPtr chunk = rest();
    last_chunk_rows = chunk ? chunk->num_rows() : 0;
    if (chunk) head = head ? Concatenate({head, chunk}) : chunk;
  }
};

// Takes every row up to the least of the heads' last keys: no later row can come before those.
std::vector<BatchPtr> TakeLeast(std::vector<Run>& runs) {
  std::erase_if(runs, [](const Run& run) { return !run.head; });
  if (runs.empty()) return {};
  const auto last_key = [](const Run& run) { return KeyAt(*run.head, run.head->num_rows() - 1); };
  const Run* const least = &*std::ranges::min_element(runs, {}, last_key);
  const std::string bound(last_key(*least));
  std::vector<BatchPtr> taken;
  for (Run& run : runs) {
    // The next chunk of `least` may repeat the bound, and its copies come before later runs'.
    const auto is_due = [&](int64_t row) {
      return &run <= least ? KeyAt(*run.head, row) <= bound : KeyAt(*run.head, row) < bound;
    };
    const auto rows = std::views::iota(int64_t{0}, run.head->num_rows());
    const int64_t count = std::ranges::partition_point(rows, is_due) - rows.begin();
    if (count == 0) continue;
    taken.push_back(run.head->Slice(0, count));
    run.Advance(count);
  }
  return taken;
}

class Sorter {
 public:
  explicit Sorter(const OperationContext& ctx) : ctx_(ctx) {}

  std::vector<Run> MakeRuns(const BatchStream& input) const {
    std::vector<Run> runs;
    for (BatchPtr batch = input(); batch;) {
      std::vector<BatchPtr> batches;
      for (int64_t bytes = 0; batch && bytes < run_bytes_; batch = input()) {
        ctx_.CheckCancelled();
        bytes += SizeInBytes(*batches.emplace_back(batch));
      }
      runs.emplace_back(NewRun()).Extend(std::move(batches), chunk_bytes_);
    }
    return runs;
  }

  // Merges neighbours until a chunk of each run fits in memory.
  std::vector<Run> Reduce(std::vector<Run> runs) const {
    while (CountMergeable(runs) < runs.size()) {
      std::vector<Run> fewer;
      for (std::span<Run> rest = runs; !rest.empty();) {
        const std::span<Run> neighbours = rest.first(CountMergeable(rest));
        rest = rest.subspan(neighbours.size());
        fewer.push_back(
            Merged({std::move_iterator(neighbours.begin()), std::move_iterator(neighbours.end())}));
      }
      runs = std::move(fewer);
    }
    return runs;
  }

 private:
  // Arrow's text offsets reach to 2 GiB.
  static constexpr int64_t kMaxRunBytes = 512 << 20;
  static constexpr int64_t kChunksPerRun = 256;
  static constexpr int64_t kMinChunkBytes = 32 << 10;

  Run NewRun() const { return {std::make_shared<BatchBuffer>(area_)}; }

  size_t CountMergeable(std::span<const Run> runs) const {
    size_t count = 0;
    for (int64_t bytes = 0; count < runs.size(); ++count) {
      bytes += runs[count].max_chunk_bytes;
      if (count >= 2 && bytes > run_bytes_ / 2) break;
    }
    return count;
  }

  Run Merged(std::vector<Run> runs) const {
    std::ranges::for_each(runs, &Run::Open);
    Run merged = NewRun();
    for (auto taken = TakeLeast(runs); !taken.empty(); taken = TakeLeast(runs)) {
      ctx_.CheckCancelled();
      merged.Extend(std::move(taken), chunk_bytes_);
    }
    return merged;
  }

  const OperationContext& ctx_;
  // A run is held twice while it is joined up, and finished runs may stay in as much again.
  const int64_t run_bytes_ = std::min(ctx_.task_budget() / 3, kMaxRunBytes);
  const int64_t chunk_bytes_ = std::max(run_bytes_ / kChunksPerRun, kMinChunkBytes);
  const std::shared_ptr<SpillArea> area_ = std::make_shared<SpillArea>(ctx_, run_bytes_);
};

}  // namespace

BatchStream Sorted(const BatchStream& input, const SortKeyFunction& keys,
                   const OperationContext& ctx) {
  const auto with_keys = [&] {
    const BatchPtr batch = input();
    return batch ? Unwrap(batch->AddColumn(0, "sort key", keys(*batch))) : nullptr;
  };
  return [sorted = SortedByFirstColumn(with_keys, ctx)] {
    const BatchPtr batch = sorted();
    return batch ? Unwrap(batch->RemoveColumn(0)) : nullptr;
  };
}

BatchStream SortedByFirstColumn(const BatchStream& input, const OperationContext& ctx) {
  const Sorter sorter(ctx);
  const auto runs = std::make_shared<std::vector<Run>>(sorter.Reduce(sorter.MakeRuns(input)));
  std::ranges::for_each(*runs, &Run::Open);
  return [runs]() -> BatchPtr {
    const std::vector<BatchPtr> taken = TakeLeast(*runs);
    if (taken.empty()) return nullptr;
    const BatchPtr merged = Concatenate(taken);
    return taken.size() > 1 ? TakeRows(merged, OrderOf(*merged)) : merged;
  };
}

}  // namespace parka
