// What Parka knows of a record index that Hudi's format can't record. Each flag is an empty file in
// the index's folder, so it goes when the index is dropped or built again.
#pragma once

#include "core/timeline/table_context.h"

namespace parka {

enum class RecordIndexFlag {
  // A key has been in two file groups, so the index may lack a row's location.
  kRepeated,
  // It was built for writers whose keys are unique only within a partition.
  kNotGlobal,
};

// `table` is the data table.
bool HasFlag(const TableContext& table, RecordIndexFlag flag);
void AddFlag(const TableContext& table, RecordIndexFlag flag);

class Timeline;

// For a record index that has just been built from the state with these commits.
void FlagAsBuilt(const Timeline& timeline);
// False if a key may be in two file groups: Parka has put it there, or another program has inserted
// rows without looking their keys up since Parka built the index.
bool HasOneLocationForEachKey(const Timeline& timeline);

// The newest commit in which another program inserted rows without looking their keys up, or empty.
InstantTime LastForeignInsert(const Timeline& timeline);

}  // namespace parka
