#include "core/filegroup/changelog_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/filegroup/slice_reader.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"

namespace parka {
namespace {

BatchPtr ChangelogOfPatch(const Overlay::Patch& patch, const BatchPtr& before,
                          const BatchPtr& after) {
  std::vector<int32_t> rows;  // Of `before`, and then of `after`.
  TextColumn operations;
  const auto add = [&](int64_t row, const char* operation) {
    rows.push_back(static_cast<int32_t>(row));
    operations.bytes() += operation;
    operations.EndValue();
  };
  int64_t removed = 0;
  for (const Overlay::Edit& edit : patch) {
    add(edit.base_row, edit.removes ? kDeleteOperation : kUpdateBeforeOperation);
    if (edit.removes) {
      ++removed;
    } else {
      add(before->num_rows() + edit.base_row - removed, kUpdateAfterOperation);
    }
  }
  std::vector<ArrayPtr> columns = TakeRows(Concatenate({before, after}), rows)->columns();
  columns[before->schema()->GetFieldIndex(kOperationColumn)] = operations.Finish();
  return MakeBatch(before->schema(), std::ssize(rows), std::move(columns));
}

}  // namespace

void ForEachChangelogBatch(const Snapshot& snapshot, const FileSlice& slice,
                           const IncomingChanges& incoming,
                           const std::function<void(const BatchPtr&)>& visit) {
  for (Shard shard{0, incoming.shards}; !incoming.is_empty && shard.index < shard.count;
       ++shard.index) {
    Overlay overlay = incoming.load(shard, /*by_position=*/false);
    const BatchStream batches = ReadSlice(snapshot, slice, snapshot.schema->stored);
    while (const BatchPtr before = batches()) {
      const ArrayPtr keys = KeysOf(snapshot.table().config, *before);
      const Overlay::Patch patch = overlay.MatchKeys(*before, TextViews(*keys));
      if (patch.empty()) continue;
      visit(ChangelogOfPatch(patch, before, overlay.Apply(patch, *before, before->schema())));
    }
    while (const BatchPtr inserts = overlay.NextUnmatched()) visit(inserts);
  }
}

}  // namespace parka
