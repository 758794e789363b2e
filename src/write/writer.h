// Plans a write on one snapshot, runs its tasks, and commits their results once.
#pragma once

#include "transaction/table_lock.h"
#include "write/staging.h"

namespace parka {

// The snapshot's schema may be a revised one. Throws kConflict, having removed its files, if the
// snapshot no longer holds.
WriteSummary WriteStagedRows(const Snapshot& snapshot, const StagedRows& staged,
                             const WriteSettings& settings, const KeyGenerator& generator,
                             const Locking& locking);

}  // namespace parka
