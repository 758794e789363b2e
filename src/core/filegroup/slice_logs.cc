#include "core/filegroup/slice_logs.h"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <set>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include "common/error.h"
#include "common/text.h"
#include "core/config/instant_time.h"
#include "core/filegroup/listing.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"
#include "core/timeline/upgrade_state.h"

namespace parka {
namespace {

InstantTime InstantOf(const LogBlock& block) { return InstantTime(block.Get(BlockKey::kInstant)); }

// Whether it holds rows or deletes to merge.
bool HasRecords(const LogBlock& block) {
  return block.type != BlockType::kCommand && block.type != BlockType::kDamaged &&
         block.type != BlockType::kChanges;
}

// Whether a pending write created the log. Below table version 8 a slice includes such logs, which
// are deleted if that write is rolled back.
bool IsOfUnfinishedWrite(const Snapshot& snapshot, const DataFile& log) {
  return log.commits.empty() &&
         std::ranges::any_of(snapshot.timeline->Pending(), [&](const Instant& write) {
           return log.parts.WasBegunBy(write.time);
         });
}

// Whether a commit relies on a damaged block, in a log that several commits may have appended to.
bool IsCommittedInSharedLog(const Snapshot& snapshot, const DataFile& log, const LogBlock& damaged,
                            const std::vector<LogBlock>& blocks) {
  // The damage may be in the block's instant, so that can't be trusted.
  if (damaged.is_altered) return !IsOfUnfinishedWrite(snapshot, log);

  const InstantTime instant = InstantOf(damaged);
  if (instant.empty()) {
    // Only its offset tells. A torn write still begins with the magic, and a commit never ends in a
    // torn block.
    const bool is_overwritten =
        !damaged.has_magic && (damaged.offset == 0 || damaged.offset < log.committed_size);
    return is_overwritten || damaged.offset + damaged.size == log.committed_size;
  }
  const bool was_retried = std::ranges::any_of(blocks, [&](const LogBlock& later) {
    return later.offset > damaged.offset && later.type == damaged.claimed_type &&
           InstantOf(later) == instant;
  });
  return !was_retried && std::ranges::count(log.commits, instant) > 0;
}

// Whether a commit since `time` has an empty file, which is valid but doesn't name its logs.
bool HasEmptyCommitSince(const Timeline& timeline, const InstantTime& time) {
  const std::vector<Instant> commits =
      time < timeline.first_active() ? timeline.CommitsWithArchive() : timeline.commits();
  return std::ranges::any_of(commits, [&](const Instant& commit) {
    return commit.time >= time && timeline.MetadataOf(commit).files.empty() &&
           timeline.MetadataOf(commit).extra.empty();
  });
}

// Throws unless the snapshot can do without a log that was deleted after it was listed. It can if
// the log is of a write that gave up: one that was pending when the timeline was read, or one that
// began later and has left no trace. `scanned` has the blocks of each of the slice's logs.
void CheckIsNotNeeded(const Snapshot& snapshot, const FileSlice& slice, const DataFile& deleted,
                      const std::vector<std::vector<LogBlock>>& scanned) {
  if (IsOfUnfinishedWrite(snapshot, deleted)) return;
  CheckLogsHaveNotMoved(snapshot.table());
  bool is_needed =
      !deleted.is_named_by_no_commit || HasEmptyCommitSince(*snapshot.timeline, slice.instant());
  // It may also be a rollback's log. That is needed while there are blocks for it to cancel, which
  // look committed once their instant precedes the active timeline.
  for (size_t i = 0; i < scanned.size(); ++i) {
    for (const LogBlock& block : scanned[i]) {
      is_needed = is_needed || (HasRecords(block) && snapshot.Sees(InstantOf(block)) &&
                                std::ranges::count(slice.logs[i].commits, InstantOf(block)) == 0);
    }
  }
  if (is_needed)
    Fail(ErrorKind::kNotFound, snapshot.PathOf(slice.group, deleted.name), " does not exist");
}

// Damage is harmless only where a failed write or task tore a block that no commit relies on.
void CheckCommittedBlocks(const Snapshot& snapshot, const DataFile& log, const std::string& path,
                          const std::vector<LogBlock>& blocks) {
  const auto has_whole_block = [&](const InstantTime& instant) {
    return std::ranges::any_of(blocks, [&](const LogBlock& block) {
      return block.type != BlockType::kDamaged && InstantOf(block) == instant;
    });
  };
  // A log from before an upgrade is named for its slice, and may hold several commits.
  const bool holds_one_commit =
      snapshot.table().config.features.has_log_per_commit &&
      std::ranges::count(log.commits, log.parts.instant) == std::ssize(log.commits);
  const bool is_archived = snapshot.timeline->IsArchived(log.parts.instant);
  for (const LogBlock& block : blocks) {
    if (block.type != BlockType::kDamaged) continue;
    const bool is_committed = holds_one_commit
                                  ? !log.commits.empty() || is_archived
                                  : IsCommittedInSharedLog(snapshot, log, block, blocks);
    if (is_committed) {
      Fail(ErrorKind::kCorrupt, path, " is damaged: the committed block at byte ", block.offset,
           block.is_altered ? " has changed since it was written" : " is not whole",
           ". Restore it from a copy");
    }
  }
  if (const auto lost = std::ranges::find_if_not(log.commits, has_whole_block);
      lost != log.commits.end()) {
    Fail(ErrorKind::kCorrupt, path, " is damaged: it has no block of commit ", *lost,
         ". Restore it from a copy");
  }
}

std::vector<DeleteEntry> ReadDeletes(const std::shared_ptr<InputFile>& file,
                                     const LogBlock& block) {
  const BufferPtr content = OpenBlockContent(file, block)->Read(0, block.content_size);
  return DecodeDeleteBlock(std::string_view(*content));
}

// The types of the columns that a logged delete's ordering values are compared with.
std::vector<TypePtr> TypesOfDeleteOrdering(const MergeRule& rule, const arrow::Schema& columns) {
  const bool is_advisory = rule.is_as_hudi0 && rule.ordering_fields.empty();
  std::vector<TypePtr> types;
  for (const std::string& field : is_advisory ? rule.advisory_fields : rule.ordering_fields)
    types.push_back(TypeOfField(columns, field));
  return types;
}

// Gives the keys of a block's records in turn: their positions, or else their record keys.
class BlockKeys {
 public:
  BlockKeys(const LogBlock& block, bool by_position)
      : by_position_(by_position),
        positions_(by_position ? RecordPositions(block) : std::vector<int64_t>()) {}

  std::vector<std::string_view> NextPositions(int64_t count) {
    if (count > std::ssize(positions_) - next_) FailCount();
    std::vector<std::string_view> keys(count);
    for (std::string_view& key : keys) key = Overlay::PositionKey(positions_[next_++]);
    return keys;
  }

  void Finish() const {
    if (by_position_ && next_ != std::ssize(positions_)) FailCount();
  }

 private:
  [[noreturn]] static void FailCount() {
    Fail(ErrorKind::kCorrupt, "a block does not have one position for each record");
  }

  bool by_position_;
  std::vector<int64_t> positions_;
  int64_t next_ = 0;
};

SchemaPtr KeyColumn(const Snapshot& snapshot) {
  return ColumnsHolding(*snapshot.schema->stored, std::vector<std::string>{kRecordKeyColumn});
}

// The record keys of a block of a table that has meta columns, in order.
std::vector<std::string> ReadKeys(const Snapshot& snapshot, const FileSlice& slice,
                                  const std::shared_ptr<InputFile>& file, const LogBlock& block,
                                  const std::string& path) {
  std::vector<std::string> keys;
  if (block.type == BlockType::kDelete) {
    for (DeleteEntry& entry : ReadDeletes(file, block)) keys.push_back(std::move(entry.key));
    return keys;
  }
  const auto source = OpenBlockRows(file, block, path);
  const StoredRows stored(snapshot, slice.group.partition, KeyColumn(snapshot), *source->schema(),
                          InstantOf(block));
  const BatchStream batches = source->Read(stored.file_columns());
  while (const BatchPtr batch = batches()) {
    const ArrayPtr column = KeysOf(snapshot.table().config, *stored.Adapt(*batch));
    for (const std::string_view key : TextViews(*column)) keys.emplace_back(key);
  }
  return keys;
}

// `expected` has positions and keys, in ascending order.
bool BaseHasKeys(const Snapshot& snapshot, const FileSlice& slice,
                 const std::vector<std::pair<int64_t, std::string>>& expected) {
  const BaseStream batches = BaseFile(snapshot, slice).Read(KeyColumn(snapshot));
  for (auto next = expected.begin(); next != expected.end();) {
    const BaseBatch batch = batches();
    if (!batch.rows) return false;
    const ArrayPtr keys = KeysOf(snapshot.table().config, *batch.rows);
    for (; next != expected.end() && next->first < batch.position + keys->length(); ++next) {
      if (next->first < batch.position ||
          As<arrow::StringArray>(*keys).GetView(next->first - batch.position) != next->second)
        return false;
    }
  }
  return true;
}

// Concatenates the blocks of the commits in `order`. A log compaction's blocks replace those of the
// commits that it compacted, and take the position of the last of them.
std::vector<SliceLogs::Block> InMergeOrder(
    const std::vector<InstantTime>& order,
    const std::map<InstantTime, std::vector<SliceLogs::Block>>& by_instant) {
  std::vector<SliceLogs::Block> blocks;
  // For each commit, the one whose blocks are read for it: itself, or a log compaction. Going from
  // the newest resolves a log compaction that was itself compacted.
  std::map<InstantTime, InstantTime> replacements;
  std::set<InstantTime> added;
  for (const InstantTime& instant : std::views::reverse(order)) {
    const InstantTime replacement = replacements.try_emplace(instant, instant).first->second;
    std::vector<InstantTime> compacted;
    for (const std::string& text :
         SplitList(by_instant.at(instant)[0].block.Get(BlockKey::kCompactedInstants)))
      compacted.emplace_back(text);
    for (const InstantTime& time : compacted) replacements[time] = replacement;
    // If one of its inputs is in the slice, its blocks are added when the loop reaches that one.
    const bool has_input_in_slice = std::ranges::any_of(compacted, [&](const InstantTime& time) {
      return by_instant.contains(time) && time != instant;
    });
    if (!has_input_in_slice && added.insert(replacement).second) {
      const std::vector<SliceLogs::Block>& own = by_instant.at(replacement);
      blocks.insert(blocks.begin(), own.begin(), own.end());
    }
  }
  return blocks;
}

}  // namespace

void Shard::Keep(std::vector<std::string_view>& keys) const {
  if (count == 1) return;
  for (std::string_view& key : keys) {
    if (ShardOf(key, count) != index) key = {};
  }
}

BatchPtr Shard::Keep(const BatchPtr& rows, std::vector<std::string_view>& keys) const {
  if (count == 1) return rows;
  std::vector<int32_t> kept;
  for (int32_t row = 0; row < std::ssize(keys); ++row) {
    if (ShardOf(keys[row], count) != index) continue;
    keys[kept.size()] = keys[row];
    kept.push_back(row);
  }
  keys.resize(kept.size());
  return TakeRows(rows, kept);
}

int32_t ShardsFor(int64_t bytes, const OperationContext& ctx) {
  return static_cast<int32_t>(bytes / ctx.task_budget() + 1);
}

int64_t DecodedLogBytes(const FileSlice& slice) { return 2 * slice.log_bytes(); }

int64_t EstimatedRows(const Snapshot& snapshot, const FileSlice& slice) {
  constexpr int64_t kMinBytesPerLoggedRow = 100;
  const auto base = slice.base ? BaseFile(snapshot, slice).parquet() : nullptr;
  return std::max(base ? base->rows() : 0, slice.log_bytes() / kMinBytesPerLoggedRow);
}

SliceLogs::SliceLogs(const Snapshot& snapshot, const FileSlice& slice)
    : snapshot_(snapshot), slice_(slice) {
  // Each commit's blocks, in the order of the commits' first blocks.
  std::vector<InstantTime> order;
  std::map<InstantTime, std::vector<Block>> by_instant;
  Storage& storage = *snapshot.table().storage;
  std::vector<std::shared_ptr<InputFile>> kept(slice.logs.size());
  std::vector<std::vector<LogBlock>> scanned(slice.logs.size());
  std::deque<bool> is_deleted(slice.logs.size());  // Threads can't share a vector<bool>.
  const auto scan = [&](size_t i) {
    const DataFile& log = slice.logs[i];
    const std::string path = snapshot.PathOf(slice.group, log.name);
    is_deleted[i] = !ReadUnlessDeleted([&] {
      const auto file = storage.Open(path);
      scanned[i] = DecodeFile(path, [&] { return ScanLogBlocks(*file); });
      CheckCommittedBlocks(snapshot, log, path, scanned[i]);
      if (storage.is_remote() && i < kMaxIoConcurrency) kept[i] = file;
    });
  };
  ForEachConcurrently(slice.logs.size(), scan, storage.IoConcurrencyFor(*snapshot.table().ctx));
  for (size_t i = 0; i < slice.logs.size(); ++i) {
    if (is_deleted[i]) CheckIsNotNeeded(snapshot, slice, slice.logs[i], scanned);
  }
  for (size_t i = 0; i < slice.logs.size(); ++i) {
    const std::string path = snapshot.PathOf(slice.group, slice.logs[i].name);
    if (kept[i]) open_logs_[path] = kept[i];
    for (LogBlock& block : scanned[i]) {
      if (block.type == BlockType::kCommand) {
        // A rollback block cancels the earlier blocks of its target.
        const InstantTime target(block.Get(BlockKey::kTargetInstant));
        by_instant.erase(target);
        std::erase(order, target);
      } else if (HasRecords(block) && snapshot.Sees(InstantOf(block))) {
        std::vector<Block>& same_commit = by_instant[InstantOf(block)];
        if (same_commit.empty()) order.push_back(InstantOf(block));
        same_commit.push_back({std::move(block), path});
      }
    }
  }
  blocks_ = InMergeOrder(order, by_instant);
}

std::shared_ptr<InputFile> SliceLogs::Open(const std::string& path) const {
  return open_logs_.contains(path) ? open_logs_.at(path) : snapshot_.table().storage->Open(path);
}

bool SliceLogs::has_positions() const {
  const auto is_for_base = [&](const Block& entry) {
    return entry.block.Get(BlockKey::kPositionsBaseInstant) == slice_.base->parts.instant.text() &&
           !entry.block.Get(BlockKey::kPositions).empty();
  };
  if (!has_positions_.has_value()) {
    has_positions_ = slice_.base.has_value() && std::ranges::all_of(blocks_, is_for_base) &&
                     PositionsMatchKeys();
  }
  return *has_positions_;
}

bool SliceLogs::PositionsMatchKeys() const {
  // Without meta columns the base file stores no keys to compare.
  if (!snapshot_.table().config.has_meta_columns) return true;
  std::vector<std::pair<int64_t, std::string>> expected;
  for (const Block& entry : blocks_) {
    if (entry.block.has_checksums) continue;
    std::vector<int64_t> positions;
    std::vector<std::string> keys;
    DecodeFile(entry.path, [&] {
      positions = RecordPositions(entry.block);
      keys = ReadKeys(snapshot_, slice_, Open(entry.path), entry.block, entry.path);
    });
    if (keys.size() != positions.size()) return false;
    for (size_t i = 0; i < keys.size(); ++i)
      expected.emplace_back(positions[i], std::move(keys[i]));
  }
  std::ranges::sort(expected);
  return expected.empty() || BaseHasKeys(snapshot_, slice_, expected);
}

bool SliceLogs::has_operations() const {
  return std::ranges::any_of(blocks_, [](const Block& entry) {
    return entry.block.Get(BlockKey::kSchema).find(kOperationColumn) != std::string::npos;
  });
}

Overlay SliceLogs::Load(const SchemaPtr& columns, Shard shard, bool by_position) const {
  if (!blocks_.empty() && !snapshot_.rule->custom_merger.empty()) {
    Fail(ErrorKind::kUnsupported, "the logs of ", snapshot_.table().path, " are merged by ",
         snapshot_.rule->custom_merger,
         ", which Parka can't run. Compact the table with Java Hudi, or use --read-optimized");
  }
  Overlay overlay(*snapshot_.rule, columns, Overlay::Duplicates::kChangeFirst);
  const std::vector<TypePtr> ordering_types = TypesOfDeleteOrdering(*snapshot_.rule, *columns);

  const auto add_deletes = [&](const std::vector<DeleteEntry>& entries, BlockKeys& positions) {
    std::vector<std::string_view> keys;
    std::vector<RecordVersion> versions;
    for (const DeleteEntry& entry : entries) {
      keys.emplace_back(entry.key);
      versions.push_back(
          VersionOfDelete(entry, ordering_types, snapshot_.rule->orders_by_binlog()));
    }
    if (by_position) keys = positions.NextPositions(std::ssize(entries));
    shard.Keep(keys);
    overlay.AddLoggedDeletes(keys, versions);
  };
  const auto add_rows = [&](const RowSource& source, const LogBlock& block, BlockKeys& positions) {
    const StoredRows stored(snapshot_, slice_.group.partition, columns, *source.schema(),
                            InstantOf(block));
    const bool is_partial = block.Get(BlockKey::kIsPartial) == "true";
    const BatchStream batches = source.Read(stored.file_columns());
    while (const BatchPtr batch = batches()) {
      snapshot_.table().ctx->CheckCancelled();
      const BatchPtr rows = stored.Adapt(*batch);
      const ArrayPtr record_keys = by_position ? nullptr : KeysOf(snapshot_.table().config, *rows);
      std::vector<std::string_view> keys =
          by_position ? positions.NextPositions(rows->num_rows()) : TextViews(*record_keys);
      const BatchPtr kept = shard.Keep(rows, keys);
      overlay.AddRows(kept, keys, is_partial ? stored.Absent() : std::vector<bool>());
    }
  };

  std::shared_ptr<InputFile> file;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    const LogBlock& block = blocks_[i].block;
    const std::string& path = blocks_[i].path;
    if (i == 0 || path != blocks_[i - 1].path) file = Open(path);
    DecodeFile(path, [&] {
      BlockKeys positions(block, by_position);
      if (block.type == BlockType::kDelete) {
        add_deletes(ReadDeletes(file, block), positions);
      } else {
        add_rows(*OpenBlockRows(file, block, path), block, positions);
      }
      positions.Finish();
    });
  }
  return overlay;
}

}  // namespace parka
