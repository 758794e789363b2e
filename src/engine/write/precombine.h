// Hudi's precombine: of a write's rows with one key, picks the one that stands for the key.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/spill/batch_buffer.h"
#include "engine/write/merge_decision.h"

namespace parka {

// Rows that have been divided among shards have their number in the whole input in this column.
inline constexpr const char* kRowNumberColumn = "row number";

// The row that stands for a key.
struct WinningRow {
  int64_t row;
  RecordVersion version;
  int32_t input_rows = 1;  // How many rows have the key.
  int32_t partition = 0;   // Its number, if the write spans partitions.
  // A change with no ordering value came first, and has done away with the stored row.
  bool overrides_stored = false;
  bool has_only_inserts = false;  // See kIsInsertColumn.
};

// A later row with the same key, which an insert keeps too.
struct RepeatedRow {
  int64_t row;
  int32_t key;
  int32_t partition;
};

struct PrecombinedRows {
  KeyMap keys;
  std::vector<WinningRow> winners;  // By the key's number.
  // Of the keys that keep them. Such a key's first row stands for it.
  std::vector<RepeatedRow> repeats;
  RowCounts counts;  // Of the rows that lost.
};

// Only the columns that decide where a row goes: its key, version, partition and number.
BatchStream ReadKeysAndVersions(const BatchBuffer& rows, const MergeRule& rule,
                                const std::string& key_column);

PrecombinedRows Precombine(const BatchBuffer& rows, const std::string& key_column,
                           const Snapshot& snapshot, const WriteSettings& settings,
                           const std::function<bool(std::string_view key)>& keeps_repeats);

}  // namespace parka
