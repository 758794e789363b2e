// The statements of a script. Their queries and expressions stay tokens, for a QueryRunner.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/arrow_util.h"
#include "core/schema/schema_change.h"
#include "sql/parser/clauses.h"

namespace parka {

struct Assignment {
  // A column, and then the fields of structs within it.
  std::vector<std::string> path;
  Tokens value;
};

using Assignments = std::vector<Assignment>;
// PARTITION (day = 'mon', hour). A column that is only named has no tokens.
using PartitionSpec = std::vector<std::pair<std::string, Tokens>>;

struct CreateDatabase {
  std::string name;
  bool if_not_exists = false;
  std::string comment;
  std::string location;
};

struct DropDatabase {
  std::string name;
  bool if_exists = false;
  bool cascades = false;
};

struct UseDatabase {
  std::string name;
};

struct CreateTable {
  TableName name;
  bool if_not_exists = false;
  bool replaces = false;
  // The table whose columns, partitioning and options it takes.
  std::optional<TableName> like;
  // Declared by WITH ('connector' = 'hudi'), not by USING hudi.
  bool is_flink = false;
  std::vector<FieldPtr> columns;
  std::vector<std::string> primary_key;
  std::vector<std::string> partition_by;
  std::string location;
  std::string comment;
  KeyValues options;
  Tokens query;
};

struct DropTable {
  TableName table;
  bool if_exists = false;
  bool purges = false;
};

struct RenameTable {
  TableName table;
  TableName new_name;
};

struct AlterColumns {
  TableName table;
  std::vector<ColumnChange> changes;
};

struct AlterProperties {
  TableName table;
  KeyValues set;
  std::vector<std::string> unset;
};

struct AlterPartitions {
  enum class Kind { kAdd, kDrop, kTruncate };

  TableName table;
  Kind kind;
  std::vector<PartitionSpec> partitions;  // None, to truncate the whole table.
  bool is_conditional = false;
};

struct CreateIndex {
  TableName table;
  std::string name;
  bool if_not_exists = false;
  std::string type;
  std::vector<std::string> columns;
  KeyValues options;
};

struct DropIndexNamed {
  TableName table;
  std::string name;
  bool if_exists = false;
};

// Of a query, or else of files.
struct CreateView {
  TableName name;
  bool replaces = false;
  bool if_not_exists = false;
  bool is_stored = false;
  bool must_exist = false;  // For ALTER VIEW.
  std::vector<std::string> columns;
  std::string comment;
  Tokens query;
  std::string format;
  KeyValues options;
};

struct DropView {
  TableName name;
  bool if_exists = false;
};

struct DescribeQuery {
  Tokens query;
};

struct ShowNames {
  enum class Kind { kDatabases, kDatabase, kTables, kTableDetails, kViews, kFunctions };

  Kind kind;
  std::string database;
  std::string pattern = "*";
};

struct ShowTable {
  enum class Kind {
    kDescription,
    kDetails,
    kColumns,
    kProperties,
    kDefinition,
    kPartitions,
    kIndexes
  };

  TableName table;
  Kind kind;
  std::optional<std::string> property;
  PartitionSpec partition;
  std::vector<std::string> column;  // The one to describe, with any fields within it.
};

inline constexpr const char* kTimeZoneKey = "spark.sql.session.timeZone";

// An empty key stands for all, and with no value they are shown.
struct SetOption {
  std::string key;
  std::optional<std::string> value;
  std::string written_value;  // With its quotes.
  bool resets = false;
};

// What every statement that changes rows has.
struct RowStatement {
  TableName table;
  KeyValues hint;
  std::string alias;
  Tokens with;  // A WITH clause before it.
};

struct Insert : RowStatement {
  bool overwrites = false;
  bool is_by_name = false;
  std::vector<std::string> columns;
  PartitionSpec partition;
  Tokens query;
};

// As Parquet files, in place of all that the folder holds.
struct InsertDirectory {
  std::string path;
  Tokens with;
  Tokens query;
};

// An UPDATE, or with no assignments a DELETE.
struct ChangeRows : RowStatement {
  Assignments assignments;
  Tokens where;
};

struct MergeClause {
  enum class When { kMatched, kNotMatched, kNotMatchedBySource };

  When when;
  Tokens condition;
  bool deletes = false;
  bool assigns_all = false;
  // An INSERT that names no columns has an empty path for each.
  Assignments assignments;
};

struct Merge : RowStatement {
  Tokens source;
  std::string source_alias;
  Tokens on;
  std::vector<MergeClause> clauses;
};

struct Call {
  std::string procedure;
  // By name, or with "" by position. Nullopt is NULL.
  std::vector<std::pair<std::string, std::optional<std::string>>> arguments;
};

struct Explain {
  bool analyzes = false;
  Tokens query;
};

// A statement that has nothing to do here, such as REFRESH TABLE.
struct NoEffect {};

// A query or a COPY; or in DuckDB's dialect, any other statement.
struct QueryStatement {};

using Statement =
    std::variant<CreateDatabase, DropDatabase, UseDatabase, CreateTable, DropTable, RenameTable,
                 AlterColumns, AlterProperties, AlterPartitions, CreateIndex, DropIndexNamed,
                 CreateView, DropView, DescribeQuery, ShowNames, ShowTable, SetOption, Insert,
                 InsertDirectory, ChangeRows, Merge, Call, Explain, NoEffect, QueryStatement>;

// The result points into `tokens`. A statement that Parka doesn't support is refused by name.
Statement ParseStatement(Tokens tokens, Dialect dialect);

// These two begin after their keywords.
CreateTable ParseCreateTable(TokenCursor& cursor);
Statement ParseAlterTable(TokenCursor& cursor);
// These give nullopt, and consume nothing, for other statements.
std::optional<Statement> ParseRowStatement(TokenCursor& cursor);
std::optional<Statement> ParseShow(TokenCursor& cursor, Dialect dialect);

// Empty if no PARTITION is next.
PartitionSpec ParsePartitionSpec(TokenCursor& cursor);

}  // namespace parka
