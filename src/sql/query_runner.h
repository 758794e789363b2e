// Runs queries in one dialect, and keeps their temporary views. Spark's and Flink's are parsed and
// analyzed by us; DuckDB's go to it as they are.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/duckdb/engine.h"
#include "sql/parser/composed_sql.h"

namespace parka {

struct QueryOptions {
  // The state of this table that every scan of it sees.
  const Table* pinned = nullptr;
  // If the rows are to be stored: given the columns' names, the type that each goes to, or null.
  std::function<std::vector<TypePtr>(const std::vector<std::string>&)> targets;
  // See sql::Environment.
  TableName changed_table;
  // Tables that the SQL around a compiled query defines.
  std::map<std::string, std::vector<sql::Field>> outer_tables;
  // Gives each TIMESTAMP as the clocks of the session's zone show it, for printing.
  bool shows_local_times = false;
};

// For one thread.
class QueryRunner {
 public:
  // `catalog` may be null. Both must outlive the runner.
  QueryRunner(const OperationContext& ctx, const SessionCatalog* catalog, Dialect dialect);

  // For later statements.
  void Configure(const Options& options, const sql::SessionSettings& settings);

  // One whole statement. `wrap` may put the query's SQL within other SQL of DuckDB's.
  Rows Query(Tokens query, const QueryOptions& options = {},
             const std::function<std::string(const std::string&)>& wrap = nullptr);
  Rows Query(const ComposedSql& query, const QueryOptions& options = {}) {
    return Query(query.tokens(), options);
  }

  // For a statement that is made of several queries: Begin, Compile each, and give the whole to
  // engine().Run. In DuckDB's dialect the columns are known only if it `describes`.
  void Begin(const Table* pinned);
  sql::AnalyzedQuery Compile(Tokens query, const QueryOptions& options = {},
                             bool describes = false);
  Engine& engine() { return engine_; }
  const sql::SessionSettings& settings() const { return settings_; }

  // `columns` may be empty. It replaces any view of that name.
  void CreateView(const std::string& name, const std::vector<std::string>& columns, Tokens query);
  // What a catalog is to hold for a view of this name. In Spark's dialect only.
  StoredView DefineStoredView(const TableName& name, const std::vector<std::string>& columns,
                              Tokens query);
  // One of a table expression in DuckDB's SQL.
  void CreateViewOfScan(const std::string& name, const std::string& scan);
  void DropView(const std::string& name);
  bool HasTemporary(const std::string& name);
  std::set<std::string> TemporaryNames();

 private:
  sql::AnalyzedQuery Analyze(const sql::syntax::Relation& query, const QueryOptions& options);
  void AddView(const std::string& name, const std::vector<std::string>& columns,
               sql::syntax::RelationPtr query);

  const OperationContext& ctx_;
  const SessionCatalog* catalog_;
  const Dialect dialect_;
  Engine engine_;
  sql::SessionSettings settings_;
  std::map<std::string, sql::View> views_;
};

}  // namespace parka
