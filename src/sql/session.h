#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/options.h"
#include "sql/catalog.h"
#include "sql/dialect/statement.h"
#include "sql/duckdb/engine.h"

namespace parka {

// A statement gives rows, a summary of what it did, or neither.
struct StatementResult {
  Rows rows;
  std::string summary;
};

// Runs SQL against a warehouse, keeping SET options and temporary views. For one thread.
class Session {
 public:
  Session(const Runtime& runtime, const std::string& warehouse, Dialect dialect, Options options);

  // Calls `take` after each statement, which must read any rows before it returns. Stops at the
  // first error, naming its line; the statements before it stay committed.
  void Run(std::string_view script, const std::function<void(const StatementResult&)>& take);

 private:
  StatementResult RunStatement(Tokens tokens);
  void Set(const SetOption& statement);
  Engine& engine();

  const Runtime& runtime_;
  Catalog catalog_;
  Dialect dialect_;
  Options options_;
  std::unique_ptr<Engine> engine_;  // Started when first needed.
};

// The rows of `query` for which `where`, an expression in Spark's SQL, holds. `columns` are some of
// the scan's, whose types the batches keep.
void ReadWhere(const Runtime& runtime, const Table& table, const Query& query,
               const SchemaPtr& columns, std::string_view where,
               const std::function<void(const BatchPtr&)>& take);

}  // namespace parka
