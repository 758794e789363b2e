// The engine's entry: every operation on a table, for the command line, SQL and the C library
// alike. Table creates the table, checks each request and settles its options. Reads are then done
// in scan/, writes by WriteSession, and table services in services/.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/options/options.h"
#include "core/keys/keys.h"
#include "engine/services/check.h"
#include "engine/table_requests.h"
#include "engine/write/write_settings.h"
#include "storage/location.h"

namespace parka {

// What a write settles before it reads a row.
struct PreparedWrite {
  std::vector<ColumnChange> column_changes;
  Options options;
  // With the columns as changed.
  Snapshot snapshot;
  WriteSettings settings;
  KeyGenerator generator;

  // Throws BadValue for a row that would be refused for its key, partition or ordering value.
  void CheckRows(const arrow::RecordBatch& rows) const;
};

// A table as it stood when it was opened. Copies are cheap, and `ctx` must outlive them.
class Table {
 public:
  // `location` is a path or URI, and `options` may say how to reach it.
  static Table Open(const OperationContext& ctx, std::string_view location,
                    const Options& options = {}) {
    return Open(ctx, Locate(ctx, location, options));
  }
  static Table Open(const OperationContext& ctx, const Location& location);
  static std::optional<Table> OpenIfExists(const OperationContext& ctx, const Location& location);
  // A new table, which is not stored until Create or its first Write. See DefineTable.
  static Table Define(const OperationContext& ctx, const Location& location,
                      const arrow::Schema& columns, const Options& options);

  Location location() const { return {context_->storage, path()}; }
  const std::string& path() const { return context_->path; }
  const TableConfig& config() const { return context_->config; }
  const Timeline& timeline() const { return *timeline_; }
  const TableContextPtr& context() const { return context_; }
  // If a commit of its timeline has been rolled back since, the table as it stands now.
  Snapshot snapshot() const;
  // The table as it stands now.
  Table Refreshed() const;

  // The same table, with the time zone of its timeline found out if that can be done.
  Table InTimeZone(const Options& options) const;
  // Stores a defined table. If another process has just stored the same one, that will do.
  Table Create() const;

  // Reading.

  // With all the columns, to choose from.
  Scan Read(const Query& query = {}) const { return {timeline_, query}; }
  // A user's read: with Hudi's read options applied, and the columns chosen by name.
  Selection Select(const SelectRequest& request) const;

  // Writing. Each is one commit, which is tried again on the new state after a conflict.

  // Upserts, inserts, deletes or overwrites, as the options say.
  WriteSummary Write(const WriteInput& input, const Options& options) const;
  // For rows that depend on what the table holds: `rows` is asked again after each conflict.
  // Unless it `adds_keys`, each of them stands for a stored row.
  WriteSummary Change(const std::function<WriteInput(const Table&)>& rows, const Options& options,
                      bool adds_keys = false) const;
  // Its first step, for a caller that drives a WriteSession itself.
  PreparedWrite PrepareChange(const Options& options, bool adds_keys) const;
  WriteSummary AlterColumns(const std::vector<ColumnChange>& changes, const Options& options) const;
  // Replaces these partitions with nothing.
  WriteSummary EmptyPartitions(const std::set<std::string>& partitions,
                               const Options& options) const;

  // Throws what Write would about the table and the options, so that no input need be read first.
  void CheckWrite(const Options& options) const;
  // The fields by which a delete finds its rows, or its partitions.
  std::vector<std::string> IdentifyingFields(const Options& options) const;
  // The table's stored writer options, with these on top.
  Options WriterOptions(const Options& options) const;
  // Write's first step, for a caller that drives a WriteSession itself or checks rows beforehand.
  PreparedWrite Prepare(const std::vector<ColumnChange>& changes, const Options& options,
                        bool has_record_keys = false) const;

  // Table services, in table_services.cc. Each works on the table as it stands now, retries after a
  // conflict, and can be run again after a kill.

  // Both first run the plans that are waiting, unless they are only to schedule.
  ServiceReport Compact(const CompactRequest& compact = {},
                        const ServiceOptions& options = {}) const;
  ServiceReport Cluster(const ClusterRequest& cluster = {},
                        const ServiceOptions& options = {}) const;
  // Runs these plans of compaction or clustering, and makes none.
  ServiceReport RunPlans(const std::set<InstantTime>& instants,
                         const ServiceOptions& options = {}) const;
  ServiceReport Clean(const CleanRequest& clean = {}, const ServiceOptions& options = {}) const;
  ServiceReport Archive(const ServiceOptions& options = {}) const;
  // What follows a write, for a writer that has set CommitOptions::skips_services.
  ServiceReport RunDueServices(const ServiceOptions& options = {}) const;
  // Finishes what dead processes have left, and then compacts, cleans and archives as they fall
  // due, even if the table's writers are set not to.
  ServiceReport Maintain(const Options& options = {}) const;
  // See erase/erase.h.
  EraseReport Erase(const EraseRequest& erase, const ServiceOptions& options = {}) const;

  ServiceReport Savepoint(const SavepointRequest& savepoint = {},
                          const ServiceOptions& options = {}) const;
  ServiceReport DeleteSavepoint(const InstantTime& instant,
                                const ServiceOptions& options = {}) const;
  // An empty `instant` means the newest savepoint.
  ServiceReport Restore(const InstantTime& instant = {}, const ServiceOptions& options = {}) const;
  // An empty `instant` means every failed write.
  ServiceReport RollBack(const InstantTime& instant = {}, const ServiceOptions& options = {}) const;
  // By their paths within the table. A path also stands for the partitions below it.
  ServiceReport DropPartitions(const std::vector<std::string>& paths,
                               const ServiceOptions& options = {}) const;
  // Those whose time-to-live has passed.
  ServiceReport DropExpiredPartitions(const ServiceOptions& options = {}) const;

  ServiceReport BuildIndex(const BuildIndexRequest& index,
                           const ServiceOptions& options = {}) const;
  ServiceReport DropIndex(const std::string& name, const ServiceOptions& options = {}) const;
  ServiceReport ChangeIndexes(const IndexChanges& changes,
                              const ServiceOptions& options = {}) const;
  // Up or down, to a version that ParseTableVersion gives.
  ServiceReport Upgrade(int version, const ServiceOptions& options = {}) const;
  // Reads every current file, and changes nothing.
  std::vector<Finding> Check(const ServiceOptions& options = {}) const;

  // Changes that are not instants of the timeline, in administration.cc.

  // In a table that Parka created, replaces the stored writer options that `old` has with those of
  // `now`. Any other table's properties are Java's, and stay.
  void ReplaceStoredOptions(const Options& old, const Options& now) const;
  // Makes the folder of a partition that has no rows yet.
  void MakePartition(const std::string& partition) const;
  // Deletes Hudi's files and the folders that this empties. Other files and tables stay. The table
  // ceases to open first, and running it again after a kill removes the rest.
  static void Purge(const OperationContext& ctx, const Location& location);
  // Its first part, which leaves the rest of `.hoodie`. The caller holds the lock.
  static void DeletePropertiesAndData(const Location& location);

  // Descriptions, as rows for printing, in describe.cc.

  BatchPtr DescribeTimeline(bool with_archive) const;
  BatchPtr DescribeFiles() const;
  BatchPtr DescribeIndexes() const;
  // One row, with the definition and the health. It reads no data file. `unsynced_commits` are
  // those that a catalog has yet to see, if the caller knows.
  BatchPtr Describe(const Options& options = {},
                    std::optional<int64_t> unsynced_commits = {}) const;

  // Below table version 8, a copy-on-write table that Java created may record no payload class.
  // Each write then merges by the one that its options name, or by its writers' default.
  Table WithPayloadOf(const Options& options) const;

 private:
  friend class WriteSession;

  Table(TableContext context, bool is_stored);

  static std::optional<Table> Load(TableContext context);

  // The table once it remembers any HBase index that the options name. Throws if that is down.
  Table WithHBaseIndexOf(const Options& options) const;
  // The table once it records Flink's default payload, if it has been taken to have that. Flink's
  // own files, which show it, may not last.
  Table WithFlinksPayloadRecorded(const Options& options) const;
  // What a service that changes files works with.
  ServiceRequest BeginService(const ServiceOptions& options) const;
  // Create, which also says whether it was this call that stored the table.
  std::pair<Table, bool> Store() const;
  // Of exactly timeline(). It throws kConflict where snapshot() would move on to a newer one.
  Snapshot SnapshotOfTimeline() const;
  WriteSettings SettingsFor(const Options& options) const;
  // Deletes the table unless its timeline has an instant.
  void PurgeIfUnused() const;

  TableContextPtr context_;
  TimelinePtr timeline_;
  bool is_stored_;
  struct LazySnapshot;
  std::shared_ptr<LazySnapshot> snapshot_;
};

}  // namespace parka
