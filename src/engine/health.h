// How a table is doing, and what would help. It is found from the timeline and a listing alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/table.h"

namespace parka {

struct Advice {
  std::string problem;
  std::string command;
};

// A figure is absent where nothing at hand tells it.
struct Health {
  // As commits have counted them. A log's rows may lose to the stored ones, so with logs that is an
  // estimate.
  std::optional<int64_t> rows;
  bool rows_are_exact = true;
  // Those that share a partition with another small one, and so could be merged.
  int64_t small_files = 0;
  int64_t groups_to_compact = 0;
  int64_t log_bytes = 0;
  std::optional<int64_t> files_to_clean;
  int64_t savepoints = 0;
  std::optional<int64_t> unsynced_commits;
  std::vector<Advice> advice;

  // As further columns of a batch of one row.
  BatchPtr AppendTo(BatchPtr row) const;
};

// `slices` are the table's current ones, and `options` include its stored ones.
Health AssessHealth(const Table& table, const std::vector<FileSlice>& slices,
                    const Options& options, std::optional<int64_t> unsynced_commits);

}  // namespace parka
