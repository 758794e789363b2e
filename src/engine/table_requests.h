// What the operations of Table take and give, where that is more than an argument or two. Those of
// writes are in write/write_settings.h.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/options/options.h"
#include "core/config/instant_time.h"
#include "engine/metadata_table/definitions.h"
#include "engine/scan/scan.h"
#include "engine/services/service.h"
#include "engine/sql_parameter.h"

namespace parka {

struct SelectRequest {
  Query query;
  // Hudi's read options, which apply where the query says nothing.
  Options options;
  // By name. Absent for all the data columns.
  std::optional<std::vector<std::string>> columns;
  bool with_meta_columns = false;
};

// The rows come from `scan.Plan(columns)`.
struct Selection {
  Scan scan;
  std::vector<int> columns;  // Of the scan's schema.
  SchemaPtr schema;          // Of those columns.
};

// What every table service takes.
struct ServiceOptions {
  // They go on top of the table's stored writer options.
  Options options;
  // Only report what would be done.
  bool dry_run = false;
};

struct CompactRequest {
  bool only_schedule = false;
  // Make no new plan unless the options' trigger has fired. Plans that are waiting still run.
  bool only_if_due = false;
};

struct ClusterRequest {
  bool only_schedule = false;
  // If set, the plan is for these alone.
  std::optional<std::set<std::string>> partitions;
};

struct CleanRequest {
  // Do nothing if the options want more commits between cleans.
  bool only_if_due = false;
};

struct SavepointRequest {
  InstantTime instant;  // Empty for the newest commit.
  std::string comment;
};

struct BuildIndexRequest {
  std::string name;
  // The one of a secondary or expression index. For statistics, none means the default ones.
  std::vector<std::string> fields;
  std::optional<IndexExpression> expression;
};

// Indexes by name: those that are dropped, and then those that are built on these fields.
struct IndexChanges {
  std::vector<std::string> dropped;
  std::vector<std::string> built;
  std::vector<std::string> fields;
};

struct EraseRequest {
  std::string condition;  // In Spark's SQL.
  SqlParameters parameters;
  // Allows it to have no condition, or one that every row meets.
  bool is_forced = false;
};

// In a dry run, what would be done.
struct EraseReport {
  ServiceReport services;
  // Current rows, and the keys that lose some or all of their history.
  int64_t deleted_rows = 0;
  int64_t keys = 0;
  std::vector<std::string> rewritten;  // Paths within the table.
  // The places outside its reach that may have copies, in words.
  std::vector<std::string> unreachable;
};

}  // namespace parka
