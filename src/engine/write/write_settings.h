// A write's settings, with the input that it takes and the summary that it reports.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/arrow_util.h"
#include "common/options/options.h"
#include "core/config/instant_time.h"
#include "core/filegroup/base_writer.h"
#include "core/schema/schema_change.h"
#include "engine/index/index.h"
#include "engine/services/service.h"
#include "engine/write/delete_marker.h"
#include "engine/write/validators.h"

namespace parka {

enum class Operation {
  kUpsert,
  kInsert,
  kBulkInsert,
  kDelete,
  kInsertOverwrite,  // Replaces the partitions that its rows fall in.
  kInsertOverwriteTable,
  kDeletePartition,
  kAlterSchema,
};

// As commits record it: "UPSERT" and so on.
std::string_view OperationName(Operation operation);

// The options, with the operation that they add up to. As in Java, a duplicate policy makes an
// upsert an insert, and EmptyHoodieRecordPayload makes it a delete. A second call changes nothing,
// so each entry point that reads the operation calls it first.
Options WithEffectiveOperation(Options options);

// What an insert does with a row whose key the table has.
enum class DuplicatePolicy { kNone, kDrop, kFail };

// What a source that must be applied exactly once adds to its commit.
struct CommitOptions {
  // Stored in the commit, such as a checkpoint. It makes even a write of no rows commit.
  std::map<std::string, std::string> extra_metadata;
  // Called under the table's lock. It may throw, to prevent the commit.
  std::function<void(const Timeline& now)> check;
  // The caller runs the table services that fall due, by Table::RunDueServices.
  bool skips_services = false;
  // The same for the hooks after a commit, for a table that is yet to be moved into place.
  bool skips_hooks = false;
  // Frequent commits can't afford to refill large files, nor to begin new ones each time. Inserts
  // then fill the groups below this size and no others, even if that rewrites one with logs.
  std::optional<int64_t> refill_bytes;
};

// Rows to write, in parts that can be read in parallel. Later rows are later writes.
//
// Batches have the table's data columns, in its types; a delete needs only the key fields,
// and unless the index is global the partition fields. They may add `_hoodie_is_deleted`. Rows that
// were read from the table may bring their
// `_hoodie_record_key` and `_hoodie_partition_path`, which are then taken as they are.
// A MERGE's rows also bring kIsInsertColumn: see staging.h.
struct WriteInput {
  size_t parts = 0;
  // The stream may throw BadValue.
  std::function<BatchStream(size_t part)> open;
  // Where a part's row came from, for messages: "trips.csv, row 7".
  std::function<std::string(size_t part, int64_t row)> describe;
  // Made in the same commit. The batches have the columns as changed.
  std::vector<ColumnChange> column_changes;
  // Partitions that an overwrite empties even if it brings them no rows.
  std::set<std::string> emptied_partitions;
  CommitOptions commit_options;
  // In a table with generated keys: the batches have `_hoodie_record_key`, by which rows are found.
  bool has_record_keys = false;
  // Columns that some rows leave out, where nothing says that this means null.
  std::vector<std::string> omitted_columns;
};

// The options of one write, parsed once.
struct WriteSettings {
  Operation operation = Operation::kUpsert;
  bool combines_keys = true;
  // An insert under a bucket index into a merge-on-read table. As in Java, the rows for a bucket
  // that exists go to its log, and so merge by key. Those for a new bucket are all kept.
  bool inserts_into_logs = false;
  // Overrides the table's event-time ordering for this write.
  bool later_write_wins = false;
  // The rows were picked from the table, as by UPDATE, and no others may change.
  bool changes_chosen_rows = false;
  Index index;
  DuplicatePolicy duplicate_policy = DuplicatePolicy::kNone;
  // Rows that are compared with no others need no ordering value.
  bool allows_null_ordering = false;
  // Java's guard against a load that runs twice, for a partition with buckets.
  bool needs_empty_buckets = false;
  // For this write alone. A table's own is in its MergeRule.
  std::optional<DeleteMarker> delete_marker;

  // New keys go to logs, as Flink's do. Its streaming readers may skip base files.
  bool logs_new_keys = false;
  bool is_flink_stopped = false;       // See flink_jobs.h.
  bool may_have_flink_readers = true;  // See flink_readers.h.
  // How long deletes are remembered. Absent for a write of no rows, which lets none expire.
  std::optional<int64_t> delete_retention_millis;
  int64_t small_file_bytes = 0;
  int64_t log_block_bytes = 0;
  bool writes_parquet_blocks = false;
  bool writes_positions = false;
  // Further partitions that an overwrite empties, though it brings them no rows.
  std::set<std::string> emptied_partitions;
  // Paths, with wildcards, that a kDeletePartition empties in place of those of its rows.
  std::optional<std::vector<std::string>> partitions_to_delete;
  std::vector<std::string> omitted_columns;  // See WriteInput.
  BaseFileFormat format;

  CommitOptions commit_options;
  // What the user's options add to the commit. A key that commit_options has too is an error.
  std::map<std::string, std::string> extra_metadata;
  std::vector<ValidatorQuery> validators;
  bool allows_empty_commit = true;

  bool looks_up_keys() const {
    return operation == Operation::kUpsert || operation == Operation::kDelete || inserts_into_logs;
  }

  // Whether any row is compared with another, or with a stored one.
  bool compares_keys() const { return combines_keys || looks_up_keys() || checks_duplicates(); }

  // Whether it is an insert that looks its keys up, only to leave the stored ones alone.
  bool checks_duplicates() const { return duplicate_policy != DuplicatePolicy::kNone; }

  bool replaces_groups() const {
    return operation >= Operation::kInsertOverwrite && operation <= Operation::kDeletePartition;
  }

  // Whether rows with one key meet, whatever their partitions.
  bool spans_partitions() const {
    const bool starts_afresh = operation == Operation::kInsertOverwriteTable && combines_keys;
    return index.is_global && (looks_up_keys() || checks_duplicates() || starts_afresh) &&
           !changes_chosen_rows;
  }

  static WriteSettings From(const Options& options, const Snapshot& snapshot);
  // The part of From that a commit without rows needs too.
  void SetCommitOptions(const Options& options, const OperationContext& ctx);
  // The part of that for a change of columns.
  void SetFlinkOptions(const Options& options);
};

// Each input row is counted once.
struct RowCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  // Lost to a greater ordering value, stored or earlier in the input.
  int64_t stale = 0;
  // Replaced by a later row of the input.
  int64_t superseded = 0;
  // Deletes of keys that weren't there.
  int64_t absent = 0;
  // Left out of an insert, since their keys were stored.
  int64_t duplicates = 0;

  RowCounts& operator+=(const RowCounts& other);
};

struct WriteSummary {
  // Empty if the write changed nothing, and was told not to commit then.
  InstantTime instant;
  // The time by which incremental reads order the commit: below table version 8, its instant.
  InstantTime completed;
  RowCounts rows;
  // If not, a row that is marked as a delete was only left out, and is counted as absent.
  bool looked_up_keys = true;
  int64_t replaced_groups = 0;
  // What else it did: to the columns, and in the services that followed.
  std::vector<std::string> messages;
  // The after-commit hooks that failed. Each has been given as a warning too.
  std::vector<HookFailure> failures;

  // Takes in the lines and failures of what went with the write.
  void Add(const ServiceReport& report);

  // One line; another on how to let stale rows win, if there were any; and the messages.
  std::string ToString() const;
};

}  // namespace parka
