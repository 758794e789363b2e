#include "engine/metadata_table/record_index_flags.h"

#include <algorithm>

#include "core/config/file_names.h"
#include "core/config/instant_time.h"
#include "core/timeline/archive_summary.h"
#include "core/timeline/timeline.h"
#include "engine/metadata_table/definitions.h"

namespace parka {
namespace {

std::string FlagPath(const TableContext& table, RecordIndexFlag flag) {
  return JoinPath(
      table.PathOf(JoinPath(kMetadataTableFolder, kRecordIndex)),
      flag == RecordIndexFlag::kRepeated ? ".parka-repeated-keys" : ".parka-not-global");
}

// It holds the time of the newest such insert that the index was built after.
std::string PathOfBuildTime(const TableContext& table) {
  return JoinPath(table.PathOf(JoinPath(kMetadataTableFolder, kRecordIndex)), ".parka-built");
}

}  // namespace

InstantTime LastForeignInsert(const Timeline& timeline) {
  InstantTime time = timeline.archive_summary().last_foreign_insert();
  for (const Instant& commit : timeline.commits()) {
    if (MayDuplicateKeys(timeline.MetadataOf(commit))) time = std::max(time, commit.time);
  }
  return time;
}

void FlagAsBuilt(const Timeline& timeline) {
  if (const InstantTime time = LastForeignInsert(timeline); !time.empty())
    timeline.table().storage->Replace(PathOfBuildTime(timeline.table()), time.text());
}

bool HasOneLocationForEachKey(const Timeline& timeline) {
  const TableContext& table = timeline.table();
  if (HasFlag(table, RecordIndexFlag::kRepeated)) return false;
  const InstantTime time = LastForeignInsert(timeline);
  return time.empty() || table.storage->ReadIfExists(PathOfBuildTime(table)) == time.text();
}

bool HasFlag(const TableContext& table, RecordIndexFlag flag) {
  return table.storage->OpenIfExists(FlagPath(table, flag)) != nullptr;
}

void AddFlag(const TableContext& table, RecordIndexFlag flag) {
  table.storage->Replace(FlagPath(table, flag), "");
}

}  // namespace parka
