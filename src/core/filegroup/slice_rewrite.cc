#include "core/filegroup/slice_rewrite.h"

#include <optional>
#include <string_view>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/filegroup/slice_reader.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"

namespace parka {
namespace {

// Patching lays one overlay over a Parquet base file, in one pass: either a write's changes or the
// slice's logs, but not both. Returns false, having written nothing, if that isn't possible.
bool TryToPatch(const Snapshot& snapshot, const FileSlice& slice, BaseFileWriter& writer,
                const IncomingChanges* incoming) {
  std::shared_ptr<const ParquetReader> base;
  std::optional<SliceLogs> logs;
  if (incoming != nullptr) {
    // Capturing changes takes the whole of each old row, which patching never decodes.
    if (!slice.logs.empty() || incoming->shards > 1 || incoming->change_writer != nullptr)
      return false;
    base = incoming->base;
  } else {
    if (!slice.base || ShardsFor(DecodedLogBytes(slice), *snapshot.table().ctx) > 1) return false;
    base = BaseFile(snapshot, slice).parquet();
    // Their deletes may be marked in a column that the stored schema lacks.
    if (logs.emplace(snapshot, slice).has_operations()) return false;
  }
  const MergeRule& rule = logs ? *snapshot.rule : incoming->rule;
  if (!base || !writer.CanPatch(*base, rule)) return false;

  const bool by_position = logs ? logs->has_positions() : incoming->has_positions;
  Overlay overlay =
      logs ? logs->Load(snapshot.schema->stored, {}, by_position) : incoming->load({}, by_position);
  writer.AppendPatched(*base, overlay, rule, by_position);
  while (const BatchPtr rows = overlay.NextUnmatched()) writer.Append(rows);
  return true;
}

// Streams the slice past the changes to one shard's keys, and writes that shard's rows.
void MergeShardOfSlice(const Snapshot& snapshot, const FileSlice& slice, BaseFileWriter& writer,
                       const IncomingChanges& incoming, Shard shard) {
  CdcWriter* change_writer = incoming.change_writer;
  Overlay overlay = incoming.load(shard, /*by_position=*/false);
  {
    const BatchStream batches = ReadSlice(snapshot, slice, snapshot.schema->stored);
    while (const BatchPtr stored = batches()) {
      if (incoming.is_empty) {
        writer.Append(stored);
        continue;
      }
      const ArrayPtr record_keys = KeysOf(snapshot.table().config, *stored);
      std::vector<std::string_view> keys = TextViews(*record_keys);
      const BatchPtr before = shard.Keep(stored, keys);
      const Overlay::Patch patch = overlay.MatchKeys(*before, keys);
      const BatchPtr after = overlay.Apply(patch, *before, before->schema());
      writer.Append(after);
      if (change_writer != nullptr) change_writer->AddPatch(patch, before, after);
    }
  }
  while (const BatchPtr rows = overlay.NextUnmatched()) {
    writer.Append(rows);
    if (change_writer != nullptr) change_writer->AddInserts(rows);
  }
}

}  // namespace

void RewriteSlice(const Snapshot& snapshot, const FileSlice& slice, BaseFileWriter& writer,
                  const IncomingChanges* incoming) {
  if (TryToPatch(snapshot, slice, writer, incoming)) return;
  if (incoming != nullptr) {
    for (Shard shard{0, incoming->shards}; shard.index < shard.count; ++shard.index)
      MergeShardOfSlice(snapshot, slice, writer, *incoming, shard);
    return;
  }
  const BatchStream batches = ReadSlice(snapshot, slice, snapshot.schema->stored);
  while (const BatchPtr rows = batches()) {
    snapshot.table().ctx->CheckCancelled();
    writer.Append(rows);
  }
}

}  // namespace parka
