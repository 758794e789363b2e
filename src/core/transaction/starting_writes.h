// Avoids a race with Java's writers. One first requests its instant, and only then records which
// commits have completed, and so needn't be checked for conflicts. A commit that starts and ends in
// between goes unchecked, yet has the later time, so its base files would hide Java's. The race is
// over once Java's instant is inflight, and as a rule long before.
#pragma once

#include "core/timeline/timeline.h"

namespace parka {

// Throws kConflict if a live Java writer requested its instant in the last few seconds and isn't
// inflight. For under the lock, before taking an instant that may add base files.
void CheckNoWriteIsStarting(const Timeline& timeline);
// The same for under the lock before the commit at `ours` adds base files. Before release 1.1, Java
// requests its instant some time after it took it, so an earlier one may have appeared since, or
// may have only its heartbeat so far.
void CheckNoEarlierWriteIsStarting(const Timeline& timeline, const InstantTime& ours);
// Waits until those checks would pass. The caller mustn't hold the lock, which Java needs to go on.
void AwaitStartingWrites(const TableContextPtr& table);

}  // namespace parka
