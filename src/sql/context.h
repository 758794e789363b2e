// What a statement runs with.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "engine/sql_session.h"
#include "sql/parser/clauses.h"
#include "sql/query_runner.h"
#include "sql/session_catalog.h"

namespace parka {

// A table, with the options of its name, the session and the statement.
struct Target {
  Table table;
  Options options;
};

struct Context {
  const OperationContext& ctx;
  SessionCatalog& catalog;
  Dialect dialect;
  Options options;
  // See Settings::HasHudiExtension.
  bool has_hudi_extension;
  // Starts it when it is first needed.
  std::function<QueryRunner&()> queries;
  // Whether the name is that of a temporary view.
  std::function<bool(const TableName&)> is_temporary;

  // The session's, and those by which the catalog follows this table's commits.
  Options OptionsFor(const TableName& name) const;
  Target Open(const TableName& name, const KeyValues& more_options = {}) const;
  // The same for a statement that changes only rows, and so may give a path.
  Target OpenForRows(const TableName& name, const KeyValues& more_options) const;
  Target OpenEntry(const CatalogEntry& entry, const TableName& name,
                   const KeyValues& more_options) const;
};

// Those that were declared, and what the table itself says where they are silent.
std::map<std::string, std::string> AllPropertiesOf(const CatalogEntry& entry,
                                                   const TableConfig& config);

// "" if the column has none.
const std::string& ColumnComment(const TableSchema& schema, const std::string& column);

// For a table that is declared in Flink's form, whose index is global unless the options say
// otherwise.
Options WithFlinksIndex(Options options);

}  // namespace parka
