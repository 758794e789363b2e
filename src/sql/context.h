// What a statement runs with, and what it gives.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "sql/parser/clauses.h"
#include "sql/query_runner.h"
#include "sql/session_catalog.h"

namespace parka {

// A statement gives rows, a summary of what it did, or neither.
struct StatementResult {
  Rows rows;
  std::string summary;
  // Its one value is text, such as a plan, that is best shown as it is.
  bool is_text = false;
  // Its rows come as they are committed, with an empty batch whenever there are none for now.
  bool is_endless = false;

  static StatementResult Of(const BatchPtr& batch);
  static StatementResult Saying(std::string text) { return {.summary = std::move(text)}; }
};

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
  // Starts it when it is first needed.
  std::function<QueryRunner&()> queries;
  // Whether the name is that of a temporary view.
  std::function<bool(const TableName&)> is_temporary;

  // The session's, and those by which the catalog follows this table's commits.
  Options OptionsFor(const TableName& name) const;
  Target Open(const TableName& name, const KeyValues& more_options = {}) const;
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
