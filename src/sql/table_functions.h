// What a call of one of Hudi's table functions reads:
//   hudi_scan(path)                                     hudi_query(table, type)
//   hudi_table_changes(table, format, since[, until])   hudi_query_timeline(table[, archived])
//   hudi_filesystem_view(table[, partitions])           hudi_metadata(table)
//   hudi_table(table), which a name stands for
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/sql_runner.h"
#include "engine/table.h"
#include "sql/parser/clauses.h"
#include "sql/session_catalog.h"

namespace parka {

// The name of the hidden column that has the kind of each of a followed table's rows.
inline constexpr const char* kChangeKindColumn = "_parka_op";

// A table that a query asks to follow.
struct FollowedTable {
  Table table;
  Query start;
  Options options;
};

// What the scans of one engine share.
struct ScanEnvironment {
  const OperationContext& ctx;
  const SessionCatalog* catalog;
  // The tables that the current statement has opened, by path.
  std::map<std::string, Table> tables;
  MetadataUse metadata;
  Options options;  // The session's. Only scans by name use them.
  // What supplied_rows() and a followed table give.
  std::optional<SuppliedRows> supplied;
  // What it gives for these arguments instead. See SqlSession::AddTable.
  std::map<std::string, SuppliedRows> added_tables;
  // Set by a statement that has failed for want of supplied rows.
  std::optional<FollowedTable> followed;
  // What the last scan that was explained could skip by.
  Predicate explained;
  // Those that the last scan to be bound leaves out of `*`.
  std::vector<std::string> hidden_columns;
};

struct TableFunctionCall {
  std::string function;
  std::vector<std::string> arguments;
  // In lower case. There is an `options` for each KEY=VALUE.
  KeyValues named;
};

struct RowsOfCall {
  // The table's rows, or if this is null, the others.
  std::shared_ptr<const Scan> scan;
  SuppliedRows others;
  // Their columns, in the order of `*`, and how many of the first ones that leaves out.
  SchemaPtr schema;
  int hidden = 0;
};

RowsOfCall Resolve(const TableFunctionCall& call, ScanEnvironment& environment);

}  // namespace parka
