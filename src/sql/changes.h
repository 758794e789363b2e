// INSERT, UPDATE and DELETE: DuckDB works out the rows, and the table writes them as one commit.
#pragma once

#include "sql/dialect/statement.h"
#include "sql/duckdb/engine.h"

namespace parka {

struct ChangeContext {
  const Runtime& runtime;
  Engine& engine;
  Dialect dialect;
  Table table;
  Options options;
};

WriteSummary RunInsert(const Insert& statement, const ChangeContext& context);
WriteSummary RunChangeRows(const ChangeRows& statement, const ChangeContext& context);

}  // namespace parka
