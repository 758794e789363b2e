#pragma once

#include <memory>
#include <string>
#include <vector>

#include "record/merge_rule.h"
#include "record/table_schema.h"
#include "timeline/timeline.h"

namespace parka {

// Which commits a snapshot sees.
struct Cutoff {
  enum class Kind {
    kNone,
    kRequestedBy,  // As-of queries go by the time of the request.
    kCompletedBy,  // These two go by Instant::sort_time.
    kCompletedBefore,
  };

  Kind kind = Kind::kNone;
  std::string time;
};

// One committed state of a table: its commits, columns and merge rule. Copies are cheap.
struct Snapshot {
  TimelinePtr timeline;
  Cutoff cutoff;
  std::shared_ptr<const TableSchema> schema;
  std::shared_ptr<const MergeRule> rule;

  // As in Java, an as-of snapshot has the columns of its time, and any other has the newest.
  static Snapshot At(TimelinePtr timeline, Cutoff cutoff = {});

  const TableContext& table() const { return timeline->table(); }
  std::string PathOf(const FileGroupId& group, const std::string& file_name) const {
    return JoinPath(table().PathOf(group.partition), file_name);
  }

  // Whether what this instant wrote is part of the snapshot.
  bool Sees(const std::string& instant_time) const;
};

}  // namespace parka
