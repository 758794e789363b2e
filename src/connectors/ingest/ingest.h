// Moves a source into a table, applying each record exactly once even if the job is killed or run
// twice.
#pragma once

#include <functional>
#include <string>

#include "connectors/ingest/source.h"

namespace parka {

// The totals of a job's commits, and the times of its last, if any.
struct IngestSummary {
  int64_t commits = 0;
  RowCounts rows;
  int64_t bad_records = 0;
  InstantTime instant;
  InstantTime completed;
};

inline int64_t DefaultCommitBytes(const OperationContext& ctx) { return ctx.memory_limit() / 8; }

// The table is created if it is missing. `print` is given a line for each commit, from more than
// one thread.
IngestSummary Ingest(const OperationContext& ctx, const std::string& table,
                     const IngestSettings& settings, const Options& options,
                     const std::function<void(const std::string&)>& print);

}  // namespace parka
