#include "engine/metadata_table/index_update.h"

#include "engine/executors.h"

namespace parka {

void GatherEntries(const Snapshot& state, const IndexUpdate& update, EntryWriter& writer) {
  for (const auto& [partition, count] : update.new_groups)
    writer.AddGroups(update.indexes.at(0), partition, count);
  AddEntries(state, update.change, update.indexes, update.definitions, writer);
}

void SeekRepeatedKey(const Timeline& data, const MetadataTable& table, EntryWriter& writer) {
  Snapshot committed = table.snapshot();
  for (const Instant& pending : data.Pending())
    committed.exceptions[pending.time] = data.IsBeingRolledBack(pending.time);
  writer.SeekRepeatedKey(committed);
}

WrittenEntries WriteEntries(const Snapshot& state, const CommitMetadata* commit,
                            const MetadataTable& table, const IndexUpdate& update,
                            Transaction& transaction) {
  // A rollback's state can't be had from the timeline, and a clean reads no file.
  const bool is_commit_or_build = commit != nullptr || !update.new_groups.empty();
  const bool reads_files = update.indexes != std::vector<std::string>{kFilesIndex} &&
                           !(update.change.added.empty() && update.change.rows.empty());
  if (const auto& executors = state.table().ctx->executors;
      executors && is_commit_or_build && reads_files)
    return executors->WriteEntries(state, commit, table, update, transaction);
  EntryWriter writer(table);
  GatherEntries(state, update, writer);
  if (update.seeks_repeated_key) SeekRepeatedKey(*state.timeline, table, writer);
  std::vector<WriteStat> files = writer.Write(transaction);
  return {std::move(files), writer.repeated_key()};
}

}  // namespace parka
