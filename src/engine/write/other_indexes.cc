#include "engine/write/other_indexes.h"

#include <algorithm>
#include <mutex>

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_logs.h"
#include "core/schema/columns.h"
#include "engine/index/key_lookup.h"

namespace parka {
namespace {

// The partitions in which a key occurs. Each is null if there is none.
struct Occurrences {
  const std::string* written = nullptr;
  const std::string* also_written = nullptr;
  const std::string* deleted = nullptr;
  const std::string* stored = nullptr;

  // The two between which it would move under a global index, if it would.
  std::optional<std::pair<std::string, std::string>> Move() const {
    if (also_written != nullptr) return std::pair(*written, *also_written);
    const std::string* to = written != nullptr ? written : deleted;
    if (stored == nullptr || *to == *stored || (deleted != nullptr && *deleted == *stored))
      return std::nullopt;
    return std::pair(*stored, *to);
  }
};

std::vector<Occurrences> FindInInput(const Snapshot& snapshot, const StagedRows& staged,
                                     const WriteSettings& settings, Shard shard, KeyMap& keys) {
  std::vector<std::string> fields = snapshot.rule->Fields();
  fields.insert(fields.end(), {staged.key_column, kPartitionNumberColumn});
  std::vector<Occurrences> found;
  for (const auto& [path, rows] : staged.partitions) {
    const BatchStream batches = rows->ReadColumns(ColumnsHolding(*rows->schema(), fields));
    while (const BatchPtr batch = batches()) {
      std::vector<std::string_view> views = TextViews(*batch->GetColumnByName(staged.key_column));
      shard.Keep(views);
      const std::vector<int32_t> numbers = keys.Add(views);
      found.resize(keys.size());
      const VersionReader versions(*snapshot.rule, *batch);
      const ArrayPtr partitions = batch->GetColumnByName(kPartitionNumberColumn);
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        if (numbers[row] == KeyMap::kAbsent) continue;
        Occurrences& key = found[numbers[row]];
        const std::string* partition =
            partitions ? &staged.paths[As<arrow::Int32Array>(*partitions).Value(row)] : &path;
        if (settings.operation == Operation::kDelete || versions.IsDelete(row)) {
          key.deleted = partition;
        } else if (key.written == nullptr || key.written == partition) {
          key.written = partition;
        } else {
          key.also_written = partition;
        }
      }
    }
  }
  return found;
}

}  // namespace

void CheckNoKeyChangesPartition(const Snapshot& snapshot, const StagedRows& staged,
                                const WriteSettings& settings, const GroupFinder& finder) {
  constexpr int64_t kBytesPerKey = 150;
  const TableContext& table = snapshot.table();
  const std::vector<FileSlice> all = ListSlices(snapshot);
  std::vector<const FileSlice*> slices;
  int64_t max_bytes = 0;
  for (const FileSlice& slice : all) {
    slices.push_back(&slice);
    max_bytes = std::max(max_bytes, slice.bytes() + DecodedLogBytes(slice));
  }
  int64_t rows = 0;
  for (const auto& [path, buffer] : staged.partitions) rows += buffer->rows();

  std::string problem;
  for (Shard shard{0, ShardsFor(rows * kBytesPerKey, *table.ctx)}; shard.index < shard.count;
       ++shard.index) {
    KeyMap keys;
    std::vector<Occurrences> found = FindInInput(snapshot, staged, settings, shard, keys);
    const std::vector<SoughtKeys> candidates = finder.Candidates(slices, keys);
    std::mutex mutex;
    bool is_stored_twice = false;
    const auto search = [&](size_t i) {
      const std::string& partition = all[i].group.partition;
      FindKeys(snapshot, all[i], keys, candidates[i], /*use_bloom_filter=*/true,
               [&](const StoredKey& stored) {
                 if (stored.current().is_delete) return;
                 const std::scoped_lock lock(mutex);
                 const std::string* other =
                     std::exchange(found[stored.key_number].stored, &partition);
                 is_stored_twice = is_stored_twice || (other != nullptr && *other != partition);
               });
    };
    table.ForEachInParallelIo(all.size(), search, max_bytes);
    if (is_stored_twice) return;  // No global index allows that.
    for (int32_t key = 0; problem.empty() && key < keys.size(); ++key) {
      if (const auto move = found[key].Move()) {
        problem = absl::StrCat("the key ", Quoted(keys.key(key)), " would be in both ",
                               Quoted(move->first), " and ", Quoted(move->second));
      }
    }
  }
  if (problem.empty()) return;
  Fail(
      ErrorKind::kInvalidInput, problem, ", and ", table.path,
      " doesn't record whether that makes two rows or moves one. Set hoodie.index.type as its "
      "other "
      "writers do: BLOOM or SIMPLE keeps both, and GLOBAL_BLOOM, RECORD_INDEX or FLINK_STATE moves "
      "the row. Nothing was committed");
}

}  // namespace parka
