// Keeps a table's indexes in step with it. A listener runs before an instant completes, and its
// failure stops the commit. For work that may lag behind, see engine/commit_hook.h.
#pragma once

#include <string>
#include <vector>

#include "core/config/instant_time.h"
#include "core/timeline/rollback_records.h"
#include "core/transaction/timeline_editor.h"

namespace parka {

// What takes an editor is called under the table's lock, and may be called again after a kill.
// By default each does nothing.
class TimelineListener {
 public:
  virtual ~TimelineListener() = default;

  static const TimelineListener& Of(const TableContext& table) {
    static const TimelineListener none;
    return table.listener ? *table.listener : none;
  }

  // Whether BeforeCommit may leave something that only BeforeRollback takes back.
  virtual bool KeepsIndexOf(const TableConfig& /*table*/) const { return false; }

  // May throw kConflict, and changes nothing.
  virtual void CheckCommit(const Timeline& /*now*/, const Instant& /*instant*/,
                           const CommitMetadata& /*commit*/) const {}
  // These two come just before the instant completes.
  virtual void BeforeCommit(TimelineEditor& /*editor*/, const Instant& /*instant*/,
                            const CommitMetadata& /*commit*/) const {}
  virtual void BeforeCleanEnds(TimelineEditor& /*editor*/, const Instant& /*clean*/,
                               const PartitionFiles& /*deleted*/) const {}
  // BeforeCommit has begun, and the instant is known not to have completed. It must not throw.
  virtual void AfterFailedCommit(TimelineEditor& /*editor*/) const {}
  // The plan is stored, and nothing is deleted yet. `added` are logs that cancel blocks.
  virtual void BeforeRollback(TimelineEditor& /*editor*/, const Instant& /*rollback*/,
                              const RollbackPlan& /*plan*/,
                              const std::vector<WriteStat>& /*added*/) const {}

  // New instants must be later than this.
  virtual InstantTime NewestTime(const TableContext& /*table*/) const { return {}; }
  // Only commits that completed before this time may be archived.
  virtual InstantTime ArchiveLimit(const Timeline& /*timeline*/) const {
    return InstantTime::Latest();
  }
};

}  // namespace parka
