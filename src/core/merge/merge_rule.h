// Decides which of two rows with the same key wins, for both reads and writes. It does the job of
// Java's RecordMergeMode, HoodieRecordMerger and built-in HoodieRecordPayload classes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/arrow_util.h"
#include "core/config/instant_time.h"
#include "core/config/table_config.h"
#include "format/avro/avro_schema.h"
#include "format/log/delete_block.h"

namespace parka {

// The default of Hudi 0.x.
inline constexpr const char* kOverwritePayload =
    "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload";

// The ids of Hudi's own mergers. With the last, the payload class decides.
inline constexpr const char* kCommitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d";
inline constexpr const char* kEventTimeStrategy = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5";
inline constexpr const char* kPayloadStrategy = "00000000-0000-0000-0000-000000000000";

// The payload class that makes every row of one write a delete. It is an option of a write, and
// never a table's property.
inline constexpr const char* kEmptyPayload =
    "org.apache.hudi.common.model.EmptyHoodieRecordPayload";

// Where a table of any version keeps its delete marker.
inline constexpr const char* kDeleteFieldProperty =
    "hoodie.record.merge.property.hoodie.payload.delete.field";
inline constexpr const char* kDeleteMarkerProperty =
    "hoodie.record.merge.property.hoodie.payload.delete.marker";

struct MergeRule {
  // The partial update mode: which of the winner's values are gaps, to be filled from the loser.
  // kDefaults is Hudi's IGNORE_DEFAULTS, and kUnavailable its FILL_UNAVAILABLE.
  enum class Fill { kNothing, kDefaults, kUnavailable };

  // Empty for commit-time ordering, where the later write wins.
  std::vector<std::string> ordering_fields;
  // The precombine field of an old table with commit-time ordering. Hudi 0.x compares it between
  // log records, and between the rows of one write, but never with the base row.
  std::vector<std::string> advisory_fields;
  // The table's writers are all older than Hudi 0.14, and so Parka merges as they do. It compares
  // the advisory fields. A logged delete's ordering value counts only against earlier log records.
  bool is_as_hudi0 = false;
  // Of several log records, Hudi 0.x takes one whole, and fills its gaps from the base row alone.
  bool hudi0_fills_only_from_base = false;
  Fill fill = Fill::kNothing;
  // For kDefaults: the columns whose default is not null, with that default as JSON.
  std::map<std::string, std::string> defaults;
  std::string unavailable_marker;
  // A row is also a delete if this field has this value.
  std::string delete_field;
  std::string delete_marker;
  // Before table version 9 Java runs the payload classes themselves, which have these two quirks.
  // A logged delete removes a base row, whatever their ordering values.
  bool deletes_beat_base = false;
  // A partial update takes the later row's meta columns, even if that row loses.
  bool meta_columns_of_later = false;
  // If not empty, it describes the custom merge logic that the table needs and Parka can't run.
  std::string custom_merger;

  // `record` is the table's schema. `as_of` is the time of an earlier snapshot.
  static MergeRule For(const TableConfig& config, const AvroType& record,
                       const InstantTime& as_of = {});

  // Whether rows are ordered by their position in MySQL's binlog, or in Postgres's log.
  bool orders_by_binlog() const;
  bool orders_by_lsn() const;

  // The fields that VersionReader looks for.
  std::vector<std::string> Fields() const;
};

// The properties that say what one of Hudi's payload classes does, from table version 9 on.
Properties PropertiesOfPayload(const std::string& payload);

// What a merge needs to know about one version of a record: its ordering value, and whether it is a
// delete.
struct RecordVersion {
  // The ordering values, encoded so that comparing the bytes compares the values. Empty if the row
  // has none.
  std::string ordering;
  bool is_delete = false;
  // `ordering` is of the rule's advisory_fields.
  bool ordering_is_ignored = false;
  // The row is from Debezium's snapshot of the source table, so its log position doesn't say which
  // changes it includes: Postgres logs a change before it commits, and an incremental snapshot has
  // no position at all.
  bool is_snapshot = false;
  // The length of the name of its MySQL binlog file, or 0.
  uint8_t binlog_name_size = 0;
};

// Whether the later write replaces the earlier. It wins a tie, and wins if either has no ordering
// value. A Debezium change that follows a snapshot's row wins whatever its position.
inline bool Supersedes(const RecordVersion& later, const RecordVersion& earlier,
                       bool heeds_advisory_fields = false) {
  return later.ordering.empty() || (later.ordering_is_ignored && !heeds_advisory_fields) ||
         later.ordering >= earlier.ordering || (earlier.is_snapshot && !later.is_snapshot);
}

// False if Java, which compares Debezium's positions as plain values, may pick the other winner.
// The later row must then not be written to a log file, where Java's readers would merge it.
bool JavaPicksSameWinner(const RecordVersion& later, const RecordVersion& earlier);

// The RecordVersion::ordering of a position in a database's log. `binlog_file` is "" for Postgres.
std::string OrderingOfLogPosition(std::string_view binlog_file, int64_t position);

// Reads versions from those of the rule's fields that the batch has.
class VersionReader {
 public:
  VersionReader(const MergeRule& rule, const arrow::RecordBatch& batch);

  bool IsDelete(int64_t row) const;
  RecordVersion At(int64_t row) const;
  // The row's ordering values as a delete block stores them.
  std::vector<JavaValue> OrderingValues(int64_t row) const;

 private:
  RecordVersion DebeziumVersionAt(int64_t row) const;

  std::vector<ArrayPtr> ordering_;
  ArrayPtr is_deleted_;
  ArrayPtr operation_;
  ArrayPtr delete_field_;
  std::string delete_marker_;
  bool reads_advisory_fields_;
  bool orders_by_binlog_;
  bool orders_by_lsn_;
};

// The version of an entry in a delete block. It has no ordering value, and so always wins, if the
// entry's is missing, is the int 0, or can't be compared with the column's. `types` are those of
// the rule's ordering fields, and `orders_by_binlog` is the rule's too.
RecordVersion VersionOfDelete(const DeleteEntry& entry, const std::vector<TypePtr>& types,
                              bool orders_by_binlog = false);

bool CanOrderBy(const arrow::DataType& type);
// For each row, bytes that compare as its values of these fields do, with nulls first.
ArrayPtr SortKeys(const arrow::RecordBatch& batch, const std::vector<std::string>& fields);

}  // namespace parka
