// Plans a write on one snapshot, runs its tasks, and commits their results once.
#pragma once

#include "transaction/transaction.h"
#include "write/staging.h"

namespace parka {

// Throws kConflict, having removed its files, if the snapshot no longer holds.
WriteSummary WriteStagedRows(const TableContextPtr& table, const Snapshot& snapshot,
                             const StagedRows& staged, const WriteSettings& settings,
                             Locking locking);

}  // namespace parka
