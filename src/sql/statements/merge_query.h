// The one query that works out all that a MERGE does.
#pragma once

#include <string>

#include "sql/context.h"
#include "sql/parser/statement.h"

namespace parka {

// Each clause's values are columns of their own, so that DuckDB never fits two of them to one type.
struct MergeQuery {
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

  static Rows Run(const Merge& statement, const Table& table, const Options& options,
                  const Context& context);
};

}  // namespace parka
