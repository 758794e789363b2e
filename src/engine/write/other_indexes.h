// A table doesn't record which index its other writers use. This check refuses the writes whose
// result would depend on that.
#pragma once

#include "engine/write/staging.h"

namespace parka {

// For an index that may or may not be global: throws kInvalidInput if that decides whether a staged
// row replaces one in another partition.
void CheckNoKeyChangesPartition(const Snapshot& snapshot, const StagedRows& staged,
                                const WriteSettings& settings, const GroupFinder& finder);

}  // namespace parka
