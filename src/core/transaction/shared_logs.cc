#include "core/transaction/shared_logs.h"

#include <algorithm>
#include <set>

#include "core/config/instant_time.h"
#include "core/timeline/upgrade_state.h"
#include "format/log/log_file.h"

namespace parka {
namespace {

// The instants that have a whole block in the log.
std::set<InstantTime> WritersOf(const TableContext& table, const std::string& relative) {
  const std::string path = table.PathOf(relative);
  std::set<InstantTime> writers;
  ReadUnlessDeleted([&] {
    const auto file = table.storage->Open(path);
    for (const LogBlock& block : DecodeFile(path, [&] { return ScanLogBlocks(*file); })) {
      if (block.type != BlockType::kDamaged) writers.emplace(block.Get(BlockKey::kInstant));
    }
  });
  return writers;
}

// An upgrade leaves the logs of earlier commits as they are, and a downgrade names them for their
// slices before it changes the version.
bool MayHaveSharedLogs(const TableConfig& config) {
  return config.merge_on_read && !config.is_metadata_table() &&
         (!config.initial_features.has_log_per_commit ||
          config.properties.contains(kUpgradeTargetKey));
}

bool MayBeSharedLog(const TableConfig& config, const DataFileName& name) {
  return IsSharedLog(config, name) ||
         (name.is_log() && !name.is_change_file() && MayHaveSharedLogs(config));
}

}  // namespace

bool IsSharedLog(const TableConfig& config, const DataFileName& name) {
  return !config.features.has_log_per_commit && name.is_log() && !name.is_change_file();
}

bool OthersMayAppend(const TableContext& table) {
  return table.storage->medium() == Medium::kHdfs && table.config.merge_on_read &&
         !table.config.features.has_log_per_commit && !table.config.is_metadata_table();
}

void AddOwnLogs(const Timeline& timeline, const Listing& listing, RollbackPlan& plan) {
  const TableContext& table = timeline.table();
  if (OthersMayAppend(table)) return;
  const auto is_target = [&](const InstantTime& time) {
    return std::ranges::count(plan.targets, time, &RollbackPlan::Target::time) > 0;
  };
  std::set<std::string> planned;
  for (const Instant& instant : timeline.Pending()) {
    if (is_target(instant.time)) continue;
    for (const PlannedSlice& slice : timeline.InputsOf(instant))
      planned.insert(slice.logs.begin(), slice.logs.end());
  }
  for (const auto& [group, files] : FilesByGroup(listing)) {
    for (const ListedFile& file : files) {
      if (!MayBeSharedLog(table.config, file.parts) || planned.contains(file.name) ||
          is_target(file.parts.instant))
        continue;
      const std::set<InstantTime> writers = WritersOf(table, JoinPath(group.partition, file.name));
      for (RollbackPlan::Target& target : plan.targets) {
        if (writers.empty() ? file.parts.WasBegunBy(target.time)
                            : writers == std::set{target.time}) {
          target.files[group.partition].push_back(file.name);
        }
      }
    }
  }
}

std::vector<WriteStat> CancelBlocks(const TableContext& table, const Instant& rollback,
                                    const RollbackPlan& plan) {
  if (!table.config.merge_on_read ||
      (table.config.features.has_log_per_commit && !MayHaveSharedLogs(table.config)))
    return {};
  std::set<std::string> deleted;
  for (const RollbackPlan::Target& target : plan.targets) {
    for (std::string& path : PathsOf(target.files)) deleted.insert(std::move(path));
  }
  std::vector<WriteStat> added;
  for (const auto& [group, files] : FilesByGroup(ListPartitions(table))) {
    struct Slice {
      int newest_version = 0;
      std::set<InstantTime> writers;
      std::string commands;  // The name of this rollback's log.
    };
    std::map<InstantTime, Slice> slices;
    for (const ListedFile& file : files) {
      const std::string relative = JoinPath(group.partition, file.name);
      if (!MayBeSharedLog(table.config, file.parts) || deleted.contains(relative)) continue;
      Slice& slice = slices[file.parts.instant];
      slice.newest_version = std::max(slice.newest_version, file.parts.log_version);
      std::set<InstantTime> writers = WritersOf(table, relative);
      if (writers.contains(rollback.time)) slice.commands = file.name;
      slice.writers.merge(writers);
    }
    for (auto& [instant, slice] : slices) {
      std::string bytes;
      StringFile log(bytes);
      for (const RollbackPlan::Target& target : plan.targets) {
        if (!slice.writers.contains(target.time)) continue;
        WriteLogBlock(BlockType::kCommand,
                      {{BlockKey::kInstant, rollback.time.text()},
                       {BlockKey::kTargetInstant, target.time.text()},
                       {BlockKey::kCommand, "0"}},
                      "", log);
      }
      if (bytes.empty()) continue;
      if (slice.commands.empty()) {
        slice.commands = DataFileName{group.file_id, instant,
                                      "0" + DataFileName::WriteTokenSuffix(rollback.time),
                                      slice.newest_version + 1}
                             .ToString();
        table.storage->PublishIfAbsent(table.PathOf(JoinPath(group.partition, slice.commands)),
                                       bytes, Durability::kSynced);
      }
      added.push_back(
          {.group = group, .file_name = slice.commands, .file_size = std::ssize(bytes)});
    }
  }
  return added;
}

}  // namespace parka
