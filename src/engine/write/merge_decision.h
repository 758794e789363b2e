// Decides between a row of a write and a stored row with the same key: which of them wins, and
// whether readers would come to the same result if the new row were appended to a log.
#pragma once

#include "engine/index/key_lookup.h"
#include "engine/write/write_settings.h"

namespace parka {

// The outcome for one incoming row against one stored copy of its key. A key has several copies
// after inserts that didn't look it up, or when it was deleted in one group and inserted in
// another.
struct MergeDecision {
  int32_t key;       // Its number in the write's KeyMap.
  int32_t group;     // The index of the file group that has the copy.
  bool is_live;      // The copy is a row, and not a delete in a log.
  bool wins;         // The incoming row replaces or deletes the copy.
  bool is_needed;    // False for a delete that the group has already, with the same ordering value.
  bool fits_log;     // If not, the group's base file must be rewritten to apply the row.
  bool fills_gaps;   // A partial update: the two rows are combined, whichever wins.
  int32_t position;  // The copy's row number in the base file, or kNoPosition.
};

// Thread-safe.
class MergeDecider {
 public:
  // The snapshot must outlive it.
  MergeDecider(const Snapshot& snapshot, const WriteSettings& settings);

  // Between two rows of the write.
  bool Wins(const RecordVersion& later, const RecordVersion& earlier) const {
    return later_write_wins_ || Supersedes(later, earlier, rule_.is_as_hudi0);
  }
  // `awaits_compaction` says that a plan is about to move the group's logs into a base file.
  MergeDecision Decide(const RecordVersion& change, const StoredKey& stored, int32_t group,
                       bool awaits_compaction) const;

 private:
  bool IsPartialUpdate(const RecordVersion& change) const;
  bool FillsGaps(const RecordVersion& change, const StoredKey& stored) const;
  bool FitsLog(const RecordVersion& change, const StoredKey& stored, bool awaits_compaction) const;
  bool JavaReadsAlike(const RecordVersion& change, const StoredKey& stored) const;

  const MergeRule& rule_;
  bool later_write_wins_;
  bool deletes_fit_logs_;
  bool logs_old_rows_;
  // A changelog's delete has the old row's ordering value. The remembered deletes have its own.
  bool ignores_logged_deletes_;
};

}  // namespace parka
