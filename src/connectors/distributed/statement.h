// A statement of SQL that writes rows, whose query the cluster runs.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "connectors/statements/merged_rows.h"

namespace parka {

// See ParkaStatement in include/parka/distributed.h, which has the same numbers.
struct WriteStatement {
  enum class Kind { kNone, kInsert, kInsertOverwrite, kCreate, kUpdate, kDelete, kMerge };

  Kind kind = Kind::kNone;
  std::vector<std::pair<std::string, std::optional<std::string>>> partition;
  std::vector<std::string> assigned;
  MergeActions merge;

  // Whether its rows depend on what the table holds.
  bool changes_rows() const { return kind >= Kind::kUpdate; }
  // Whether the rows' wider types become the columns'. A statement's rows take the columns' own.
  bool RetypesColumns(const Options& options) const {
    return kind == Kind::kNone && options.Flag(Option::kSparkDefaults);
  }
};

}  // namespace parka
