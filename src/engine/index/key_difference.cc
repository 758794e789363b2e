#include "engine/index/key_difference.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/slice_reader.h"
#include "core/schema/columns.h"

namespace parka {

std::map<FileGroupId, FileSlice> SlicesOf(const Snapshot& snapshot,
                                          const std::set<FileGroupId>& groups) {
  std::set<std::string> partitions;
  std::map<FileGroupId, FileSlice> slices;
  for (const FileGroupId& group : groups) {
    partitions.insert(group.partition);
    slices[group] = {group};
  }
  for (const FileSlice& slice :
       ListSlicesIn(snapshot, {partitions.begin(), partitions.end()},
                    {.group = [&](const FileGroupId& group) { return groups.contains(group); }})) {
    slices[slice.group] = slice;
  }
  return slices;
}

void CompareKeys(const SliceState& before, const SliceState& after,
                 const std::vector<std::string>& fields,
                 const std::function<ArrayPtr(const arrow::RecordBatch&)>& keys_of,
                 const KeyVisitor& visit) {
  const auto for_each = [&](const SliceState& side, Shard shard, const auto& take) {
    if (side.slice.empty()) return;
    const BatchStream batches =
        ReadSlice(side.snapshot, side.slice, ColumnsHolding(*side.snapshot.schema->stored, fields));
    while (const BatchPtr stored = batches()) {
      const ArrayPtr keys = keys_of(*stored);
      std::vector<std::string_view> views = TextViews(*keys);
      std::erase_if(views, [&](std::string_view key) {
        return shard.count > 1 && ShardOf(key, shard.count) != shard.index;
      });
      take(views);
    }
  };
  if (before.slice.empty()) return for_each(after, {}, visit.added);
  if (after.slice.empty()) return for_each(before, {}, visit.removed);

  constexpr int64_t kBytesPerKey = 150;
  const int64_t bytes = EstimatedRows(before.snapshot, before.slice) * kBytesPerKey;
  for (Shard shard{0, ShardsFor(bytes, *before.snapshot.table().ctx)}; shard.index < shard.count;
       ++shard.index) {
    KeyMap earlier;
    for_each(before, shard, [&](KeySpan keys) { earlier.Add(keys); });
    std::vector<bool> stays(earlier.size());
    for_each(after, shard, [&](KeySpan keys) {
      const std::vector<int32_t> numbers = earlier.Find(keys);
      std::vector<std::string_view> added;
      for (size_t i = 0; i < keys.size(); ++i) {
        if (numbers[i] == KeyMap::kAbsent) {
          added.push_back(keys[i]);
        } else {
          stays[numbers[i]] = true;
        }
      }
      visit.added(added);
    });
    std::vector<std::string_view> removed;
    for (int32_t number = 0; number < earlier.size(); ++number) {
      if (!stays[number]) removed.push_back(earlier.key(number));
    }
    visit.removed(removed);
  }
}

}  // namespace parka
