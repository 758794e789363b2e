// What may be written beside a Flink job. A job keeps its index, or the file groups of its buckets,
// in memory, and never learns what others add. It also has a write open from one checkpoint to the
// next, which it commits without looking for conflicts, and which a later base file would hide.
#pragma once

#include <string_view>

#include "core/timeline/timeline.h"

namespace parka {

bool IsWrittenByFlink(const TableContext& table);

// Flink's default payload class, if that isn't Spark's and the table records none. Otherwise empty.
std::string_view UnrecordedPayloadOfFlink(const TableContext& table);

// The pending write that a job of Hudi 1.0 or older has begun, or empty. A job that was stopped
// leaves one too, and commits it when it is resumed from its checkpoint.
InstantTime OpenWriteOfFlink(const Timeline& timeline);

// Both throw kInvalidInput. `is_said_stopped` is the user's word that the job is stopped, and will
// load its index when it starts.

// For work that a job must learn of, such as "cluster rows".
void CheckFlinkIsStopped(const Timeline& now, bool is_said_stopped, std::string_view work);
// For the commit at `time`, under the table's lock.
void CheckFlinkWouldNotice(const Timeline& now, const InstantTime& time,
                           const CommitMetadata& commit, bool is_said_stopped);

}  // namespace parka
