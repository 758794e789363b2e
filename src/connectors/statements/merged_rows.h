// Turns the join of a MERGE's source and table into the rows of one upsert.
#pragma once

#include <string>
#include <vector>

#include "engine/table.h"

namespace parka {

// The columns of that join. Each clause's values have their own, so that no two are fitted to one
// type.
struct MergeColumns {
  // The number of the clause that applies to the row.
  static constexpr const char* kClause = "merge clause";
  // In place of that number: ON and the key disagree on whether the two rows match.
  static constexpr int kDisagreement = -1;
  // How many source rows would change this stored row, where nothing can choose among them.
  static constexpr const char* kMatchCount = "merge match count";
  // The names of the columns that hold a stored row's value, and what a clause assigns.
  static std::string Old(const std::string& column) { return "old " + column; }
  static std::string New(size_t clause, const std::string& column) {
    return absl::StrCat("new ", clause, " ", column);
  }
};

enum class MergeAction { kUpdate, kDelete, kInsert };

struct MergeActions {
  std::vector<MergeAction> clauses;
  // It has only UPDATE SET * and INSERT *, so an insert may meet a stored row.
  bool is_upsert = false;

  bool inserts() const;
};

// Read and write all the `changes` first, so that no delete of the statement removes one of its
// new or moved rows.
struct MergedRows {
  BatchStream changes;
  BatchStream inserts;
};

MergedRows ApplyMergeClauses(const MergeActions& actions, const Table& table,
                             const Options& options, const BatchStream& joined);

}  // namespace parka
