// DuckDB, with Hudi tables plugged in. It runs DuckDB's own SQL. No DuckDB type leaves this folder.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "engine/sql_runner.h"
#include "engine/table.h"
#include "sql/analyzer/analysis.h"
#include "sql/table_functions.h"

namespace parka {

// For one thread. Time zone UTC; it downloads nothing.
class Engine : public sql::Backend {
 public:
  // `catalog` may be null. Both must outlive the engine. With `is_for_users`, the SQL is a user's
  // own, in which the catalog's names come before DuckDB's.
  Engine(const OperationContext& ctx, const SessionCatalog* catalog, bool is_for_users);
  ~Engine() override;

  // Begins a statement. All its scans of a table see one state: that of `pinned` for that table,
  // and otherwise the one at their first use.
  void Begin(const Table* pinned);
  // Dropping the rows ends the statement, and so does the next one.
  Rows Run(const std::string& sql);

  std::vector<sql::BoundColumn> Describe(const std::string& sql) override;
  FunctionKind FindFunction(const std::string& name) override;
  size_t AddProgram(sql::Program program) override;

  // What its scans use, and what they have noted.
  ScanEnvironment& scans();
  // Of the temporary tables and views that DuckDB itself has.
  std::set<std::string> TemporaryNames();
  bool HasTemporary(const std::string& name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace parka
