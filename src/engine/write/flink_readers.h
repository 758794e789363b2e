// Refuses the commits that would leave Flink's streaming read with wrong rows. Nothing in a table
// shows whether it has such a reader, so it is taken to have one unless the user says otherwise.
#pragma once

#include <string_view>

#include "core/filegroup/snapshot.h"

namespace parka {

// For work that changes stored rows and logs nothing, such as "replace file groups". Throws
// kInvalidInput if the table keeps a changelog.
void CheckKeepsNoChangelog(const Snapshot& snapshot, std::string_view work);

// For a table that Flink writes to. Before Hudi 0.14, the reader passes over a commit that
// completes after one that began later. Throws kInvalidInput if the commit at `time` would overtake
// a job's open write, and kConflict if it has been overtaken. Call it under the table's lock.
void CheckCompletesInOrder(const Timeline& now, const InstantTime& time, bool is_job_stopped);

}  // namespace parka
