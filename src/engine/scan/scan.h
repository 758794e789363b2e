// From a query to splits, and from a split to batches.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/options/options.h"
#include "core/config/instant_time.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/snapshot.h"
#include "core/schema/predicate.h"

namespace parka {

// How a read uses the metadata table, if there is one. The rows are the same either way.
struct MetadataUse {
  bool lists_files = false;
  bool skips_files = true;

  static MetadataUse From(const Options& options);
};

// Which state of the table to read. Times are as users give them: see ParseQueryTime.
struct Query {
  std::optional<std::string> as_of;
  // Rows written after `since`, up to and including `until`. From table version 8 these go by
  // the time that commits completed, and before that by the time that they were requested.
  std::optional<std::string> since;
  std::optional<std::string> until;
  bool includes_since = false;
  bool read_optimized = false;
  // One row for each insert, update and delete in the range, instead of the rows themselves.
  bool changes = false;
  MetadataUse metadata;
  // For a read that hides later commits: it has the columns that this one had.
  InstantTime columns_of;
  std::string timeline_zone;  // See Option::kTimelineZone.

  // With what Spark's and Flink's read options ask for, where it says nothing itself.
  Query With(const Options& options) const;
};

// A query's times on one timeline. `since` is never included.
struct QueryTimes {
  std::optional<InstantTime> as_of;
  std::optional<InstantTime> since;
  std::optional<InstantTime> until;
};

// It also checks the query.
QueryTimes ResolveTimes(const Query& query, const Timeline& timeline);

// Work that any thread can do, in any order. Their rows, in this order, are the result.
struct Splits {
  size_t count = 0;
  std::function<BatchStream(size_t)> open;
  size_t files = 0;  // The base and log files that they read.
};

// A query bound to one committed state. Thread-safe.
class Scan {
 public:
  Scan(TimelinePtr timeline, const Query& query);
  // Of these slices alone. The snapshot may see a commit that hasn't completed.
  Scan(Snapshot snapshot, std::vector<FileSlice> slices);

  const Snapshot& snapshot() const { return snapshot_; }
  const Query& query() const { return query_; }
  // Every column, as Java Hudi's readers give them. All are nullable.
  const SchemaPtr& schema() const { return schema_; }

  SchemaPtr SchemaOf(const std::vector<int>& columns) const;
  // `columns` are indices into schema(). Rows that fail the predicate may be left out.
  Splits Plan(const std::vector<int>& columns, Predicate predicate = {}) const;

  // How many files the predicate saves reading, by what shows it: "partition", "statistics of id".
  std::map<std::string, size_t> CountSkippedFiles(const Predicate& predicate) const;

  // Plan's two halves, unless the query is for changes. The slices may have been found by another
  // process, whose timeline lacked the `unseen` commits.
  std::vector<FileSlice> FindSlices(const Predicate& predicate) const;
  Splits PlanSlices(const std::vector<FileSlice>& slices, const std::vector<int>& columns,
                    Predicate predicate = {}) const;
  void Hide(const std::map<InstantTime, bool>& unseen) { snapshot_.exceptions = unseen; }
  // Takes only what these commits wrote, in place of the query's range of times.
  void TakeOnly(std::set<InstantTime> commits);

 private:
  Predicate OnStoredTypes(Predicate predicate) const;
  // These three are for an incremental scan, which takes the rows of a range of commits.
  bool is_incremental() const { return times_.since || only_commits_; }
  bool RangeReachesArchive() const;
  std::vector<Instant> CommitsInRange() const;
  std::vector<FileSlice> ListAll(SliceSelection selection) const;
  void Skip(const Predicate& predicate, std::vector<FileSlice>& slices,
            const std::function<void(const std::string&)>& on_step = nullptr) const;

  Query query_;
  QueryTimes times_;
  Snapshot snapshot_;
  SchemaPtr schema_;
  std::optional<std::vector<FileSlice>> given_slices_;
  std::shared_ptr<const std::set<InstantTime>> only_commits_;
};

// The named columns, or else all. The meta columns come first if they are wanted, and else only by
// name.
std::vector<int> ChooseColumns(const arrow::Schema& schema,
                               const std::optional<std::vector<std::string>>& names,
                               bool with_meta);

// Stored rows in some of the columns of Scan::schema.
BatchPtr AsOutput(const arrow::RecordBatch& batch, const SchemaPtr& output);

// Reads the splits on all threads, and hands their batches to `take` in order, one at a time.
// Progress is reported if the `work` has a name.
void ReadInOrder(const Splits& splits, const OperationContext& ctx,
                 const std::function<void(const BatchPtr&)>& take, std::string_view work = {});

}  // namespace parka
