// One write, from its rows to its commit. The rows are staged once; then each attempt plans them on
// the newest snapshot, executes the plan, and commits, until one ends without a conflict.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/table.h"
#include "engine/write/staging.h"
#include "engine/write/write_transaction.h"

namespace parka {

// Call one of the Stage functions, and then Run once.
class WriteSession {
 public:
  // Plans and executes in other processes, and adds their files to the transaction.
  using RemoteExecutor = std::function<WriteOutcome(const Snapshot&, Transaction&)>;

  // For rows that have been fitted to the prepared columns. It fails if those change meanwhile.
  WriteSession(const Table& table, PreparedWrite write);
  // For a write that takes the table's columns as each attempt finds them.
  WriteSession(const Table& table, const Options& options, WriteSettings settings,
               KeyGenerator generator);

  // Reads, checks and keys the rows of a prepared write.
  void Stage(const WriteInput& input);
  // For rows that depend on what the table holds: each attempt asks for them again.
  void StageInEachAttempt(std::function<WriteInput(const Table&)> rows);
  // Other processes hold the rows, which are for these partitions.
  void StageElsewhere(std::set<std::string> partitions, RemoteExecutor executor);
  // These two have no rows.
  void StagePartitionDeletes(std::set<std::string> partitions);
  void StageColumnChanges(std::vector<ColumnChange> changes);

  // Stores the table if it is new, commits, and runs the after-commit hooks.
  WriteSummary Run();

 private:
  WriteSummary CommitWithRetries(const Table& stored);
  WriteSummary Attempt(const Table& table, const Locking& locking) const;
  Snapshot WithColumnChanges(const Snapshot& stored) const;

  Table table_;
  Options options_;
  WriteSettings settings_;
  KeyGenerator generator_;
  std::vector<ColumnChange> column_changes_;
  Options schema_options_;  // Those that govern the column changes.
  std::optional<Snapshot> prepared_for_;

  StagedRows staged_;
  int64_t staging_millis_ = 0;
  std::function<WriteInput(const Table&)> rows_of_attempt_;
  std::set<std::string> partitions_;  // Beyond those of the staged rows.
  RemoteExecutor executor_;
};

}  // namespace parka
