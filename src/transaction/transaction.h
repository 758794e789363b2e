#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/file_names.h"
#include "timeline/timeline.h"
#include "transaction/conflicts.h"
#include "transaction/heartbeat.h"
#include "transaction/table_lock.h"

namespace parka {

struct Locking {
  int64_t wait_millis = 0;
  // The caller holds the TableLock throughout, so the transaction takes none.
  bool is_held = false;
};

// One write instant, from its request to its completion. If it is destroyed uncommitted it removes
// its files and then itself, unless the outcome of its commit is unknown.
class Transaction {
 public:
  // Requests an instant that is later than any on the timeline. `read` is the timeline that the
  // write was planned on.
  Transaction(TableContextPtr table, TimelinePtr read, Locking locking);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  const std::string& time() const { return instant_.time; }

  // Records a marker, so that any rollback finds the file, and then creates it. Thread-safe.
  std::unique_ptr<OutputFile> CreateFile(const std::string& partition, const DataFileName& name,
                                         bool rewrites_group);

  // Every file must be finished. Throws kConflict, or kOutcomeUnknown.
  void Commit(const CommitMetadata& commit, const Assumptions& assumptions);

 private:
  std::optional<TableLock> LockUnlessHeld() const;
  std::string NextTime(const Timeline& timeline) const;
  std::string MarkerFolder() const;
  std::string PathIn(InstantState state) const;
  std::string Serialize(const CommitMetadata& commit) const;
  void CheckStillOurs(const Timeline& now) const;
  void Abort() noexcept;

  TableContextPtr table_;
  TimelinePtr read_;
  Locking locking_;
  Instant instant_;
  std::optional<Heartbeat> heartbeat_;
  bool may_be_committed_ = false;

  std::mutex mutex_;
  std::vector<std::string> files_;
  std::set<std::string> marked_partitions_;
};

}  // namespace parka
