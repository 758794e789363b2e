// Follows a table as a stream of changes: gives each commit once, in the order that they take
// effect.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>

#include "core/config/instant_time.h"
#include "engine/scan/changelog.h"
#include "engine/table.h"

namespace parka {

// Commits don't complete in the order of their times, so one time can't say how far a follower is.
struct FollowPosition {
  // Every commit before this time has been given, and so have these.
  InstantTime floor;
  std::set<InstantTime> given;
  // Writes that were passed over, being unfinished or finished later.
  std::set<InstantTime> awaited;

  // Whether it has yet to give any commit, as a new stream of Spark's.
  bool is_at_start() const { return floor.empty() && given.empty(); }
  bool Has(const InstantTime& commit) const { return commit < floor || given.contains(commit); }

  std::string ToJson() const;
  // Throws if it isn't what ToJson gives.
  static FollowPosition Parse(std::string_view json);
};

// For one thread.
class Follower {
 public:
  struct Step {
    // ChangelogSchema of the table's columns as they are now.
    SchemaPtr schema;
    Splits rows;
  };

  // Begins with the table's rows, as inserts.
  explicit Follower(Table table);
  Follower(Table table, FollowPosition position);
  // Begins after the query's `since`, or if it has none with the next commit. For "earliest" it
  // begins with the table's rows.
  static Follower Since(const Table& table, const Query& query);

  const Table& table() const { return table_; }
  // The forms of an update in a table without change files, and in one with them.
  void GiveUpdatesAs(UpdateForm usual, UpdateForm with_change_files = UpdateForm::kPair) {
    usual_updates_ = usual;
    updates_with_change_files_ = with_change_files;
  }

  // Looks for new commits.
  void Poll();
  // Nullopt once all that the last poll found has been given. Its rows must all be read before the
  // position is kept.
  std::optional<Step> Next();
  // Nullopt until the table's rows, if it begins with those, have been given.
  const std::optional<FollowPosition>& position() const { return position_; }
  // The commits that it has found and not yet given.
  const std::deque<Instant>& backlog() const { return waiting_; }
  // Moves the position past those, for a caller that reads their rows in another way.
  void SkipBacklog();

 private:
  std::optional<Step> PlanNext();
  void FindCommits();
  void NoteAwaited();

  Table table_;
  std::optional<FollowPosition> position_;
  std::deque<Instant> waiting_;
  UpdateForm usual_updates_ = UpdateForm::kInsert;
  UpdateForm updates_with_change_files_ = UpdateForm::kPair;
};

// The query's start, with Flink's `read.streaming.start-commit` where it has none.
Query WithFollowStart(Query query, const Options& options);
// The time between polls.
int64_t FollowIntervalMillis(const Options& options);

}  // namespace parka
