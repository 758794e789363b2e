// The entry to SQL. A script's statements are parsed in parser/. Queries are typed in analyzer/,
// with the functions of functions/, and run in duckdb/. The other statements, such as MERGE and
// CALL, run in statements/.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "sql/settings.h"

namespace parka {

// Runs SQL against a catalog, keeping SET options and temporary views. For one thread.
class Session {
 public:
  // `catalog` is a CatalogUri, or empty for the one in the warehouse.
  Session(const OperationContext& ctx, const std::string& warehouse, const std::string& catalog,
          Dialect dialect, Options options);

  // Calls `take` after each statement, which must read any rows before it returns. Stops at the
  // first error, naming its line; the statements before it stay committed.
  void Run(std::string_view script, const std::function<void(const StatementResult&)>& take);

  // As SET does.
  void Set(const std::string& key, const std::string& value);
  // What :name stands for: a constant in SQL, such as 7 or DATE '2024-03-05'.
  void SetParameter(const std::string& name, std::string_view constant) {
    settings_.SetParameter(name, constant);
  }
  // For results that are printed: each TIMESTAMP comes as the clocks of the session's zone show it.
  void ShowLocalTimes() { shows_local_times_ = true; }

  Dialect dialect() const { return dialect_; }
  const std::string& database() const { return catalog_.current_database(); }
  // The databases, tables and views, and the columns of the tables that `script` mentions.
  std::set<std::string> NamesFor(std::string_view script);

 private:
  StatementResult RunStatement(Tokens tokens);
  StatementResult RunSubstituted(Tokens tokens);
  StatementResult RunQuery(Tokens tokens);
  StatementResult RunCopy(Tokens tokens);
  StatementResult RunExplain(const Explain& statement);
  void CheckOutputOf(Tokens statement) const;
  QueryRunner& queries();

  const OperationContext& ctx_;
  SessionCatalog catalog_;
  Dialect dialect_;
  Settings settings_;
  std::unique_ptr<QueryRunner> queries_;  // Started when first needed.
  bool shows_local_times_ = false;
};

// The rows of `query` for which `where`, an expression in Spark's SQL, holds. `columns` are some of
// the scan's, whose types the batches keep.
void ReadWhere(const OperationContext& ctx, const Table& table, const Query& query,
               const SchemaPtr& columns, std::string_view where,
               const std::function<void(const BatchPtr&)>& take);

}  // namespace parka
