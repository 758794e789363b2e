// A write's instant, from its request to the commit step: a Transaction, with the checks that every
// write must pass.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/timeline/remembered_delete_list.h"
#include "core/transaction/conflicts.h"
#include "core/transaction/transaction.h"
#include "engine/write/write_settings.h"

namespace parka {

// What a write's tasks did, and what they relied on.
struct WriteOutcome {
  RowCounts rows;
  Assumptions assumptions;
  std::vector<WriteStat> files;
  std::vector<RememberedDeleteFile> remembered_deletes;
};

// One attempt at a write. If it is destroyed uncommitted, its files and its instant are removed.
class WriteTransaction {
 public:
  // Adds the instant, requested and then inflight, and holds the lock only for that. `partitions`
  // are those that the write has rows for. The snapshot, whose schema may be a revised one, and the
  // settings must outlive the transaction.
  static WriteTransaction RequestInstant(const Snapshot& snapshot, const WriteSettings& settings,
                                         const Locking& locking, std::set<std::string> partitions);
  ~WriteTransaction();
  WriteTransaction(const WriteTransaction&) = delete;
  WriteTransaction& operator=(const WriteTransaction&) = delete;

  // For the tasks to create their files in.
  Transaction& transaction() { return *transaction_; }

  // Runs the validators, checks for conflicts under the table's lock, and completes the instant.
  // Throws kConflict if the snapshot no longer holds.
  // `timings` are those of the phases before the instant was requested: see kTimingsKey.
  WriteSummary Commit(WriteOutcome outcome, const std::string& timings = "");

 private:
  WriteTransaction(const Snapshot& snapshot, const WriteSettings& settings, const Locking& locking,
                   std::set<std::string> partitions);

  const Snapshot& snapshot_;
  const WriteSettings& settings_;
  CommitMetadata commit_;
  Assumptions replacing_;  // What an overwrite takes itself to be replacing.
  bool may_leave_remembered_deletes_ = false;
  std::unique_ptr<Transaction> transaction_;
};

}  // namespace parka
