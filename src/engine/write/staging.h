// The stage step of a write: gives each row its key, and buffers it under its partition.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/spill/batch_buffer.h"
#include "core/filegroup/snapshot.h"
#include "core/keys/keys.h"
#include "engine/write/write_settings.h"

namespace parka {

inline constexpr const char* kPartitionNumberColumn = "partition number";
// A MERGE's input has this flag. A key whose rows all have it set must not be in the table.
inline constexpr const char* kIsInsertColumn = "is insert";

// The whole input, checked. It can be replayed after a conflict.
struct StagedRows {
  // Sealed, with each key's rows in input order. A delete's batches have the key column, and no
  // data columns. Those of a kDeletePartition have no columns.
  std::map<std::string, std::shared_ptr<BatchBuffer>> partitions;
  // If keys are matched across partitions, as under a global index, the rows are all under ""
  // instead, and kPartitionNumberColumn says which of these each is for. A delete is for none.
  std::vector<std::string> paths;
  // The column with the record keys. Empty if they are yet to be generated.
  std::string key_column;
  // Deletes among rows that are inserted without a lookup.
  int64_t dropped_deletes = 0;
};

// Throws BadValue for a row whose ordering value is NaN, or null unless that is allowed.
void CheckOrdering(const MergeRule& rule, const arrow::RecordBatch& batch, bool allows_null);

// Touches no file of the table. A bad row is an error that says where it came from.
StagedRows StageRows(const Snapshot& snapshot, const WriteInput& input,
                     const WriteSettings& settings, const KeyGenerator& generator);

}  // namespace parka
