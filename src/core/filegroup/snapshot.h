// A table as of one time: which commits are visible, and the schema and merge rule that go with
// them. It finds the schema as Java's TableSchemaResolver does.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/config/instant_time.h"
#include "core/merge/merge_rule.h"
#include "core/schema/table_schema.h"
#include "core/timeline/timeline.h"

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
  InstantTime time;
};

// One committed state of a table: its commits, columns and merge rule. Copies are cheap.
struct Snapshot {
  TimelinePtr timeline;
  Cutoff cutoff;
  std::shared_ptr<const TableSchema> schema;
  std::shared_ptr<const MergeRule> rule;
  // Overrides the timeline and the cutoff: an instant here is visible if its value is true.
  std::map<InstantTime, bool> exceptions;

  // As in Java, an as-of snapshot has the columns of its time, and any other has the newest.
  static Snapshot At(TimelinePtr timeline, Cutoff cutoff = {});

  // The newest state, for the plan at `time` to rewrite. With schema-on-read a file's instant says
  // what its columns are called, so they are those of that time.
  static Snapshot ForPlan(const TimelinePtr& timeline, const InstantTime& time);
  // The state that the commit at `time` is about to make. The timeline doesn't have that commit as
  // completed, so its files aren't checked against its metadata.
  static Snapshot After(TimelinePtr timeline, const InstantTime& time,
                        const CommitMetadata& commit);
  Snapshot WithSchema(TableSchema revised) const;
  // With the merge rule of that time, which an upgrade may have changed since.
  Snapshot WithRuleAt(const InstantTime& time) const;

  const TableContext& table() const { return timeline->table(); }
  std::string PathOf(const FileGroupId& group, const std::string& file_name) const {
    return JoinPath(table().PathOf(group.partition), file_name);
  }

  // Whether what this instant wrote is part of the snapshot.
  bool Sees(const InstantTime& instant_time) const;
  // The instant whose columns a base file of this instant has.
  InstantTime SchemaInstantOf(const InstantTime& file_instant) const;
};

}  // namespace parka
