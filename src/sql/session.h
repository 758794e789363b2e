// The entry to SQL. A script's statements are parsed in parser/. Queries are typed in analyzer/,
// with the functions of functions/, and run in duckdb/. The other statements, such as MERGE and
// CALL, run in statements/.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/sql_session.h"
#include "sql/settings.h"

namespace parka {

class Session : public SqlSession {
 public:
  // See SqlRunner::OpenSession.
  Session(const OperationContext& ctx, const std::string& warehouse, const std::string& catalog,
          Dialect dialect, Options options);

  void Run(std::string_view script,
           const std::function<void(const StatementResult&)>& take) override;

  void Set(const std::string& key, const std::string& value) override;
  void SetParameters(const SqlParameters& parameters) override {
    settings_.SetParameters(parameters);
  }
  void AddTable(const std::string& name, const SuppliedRows& rows) override;
  void ShowLocalTimes() override { shows_local_times_ = true; }

  const std::string& database() const override { return catalog_.current_database(); }
  std::set<std::string> NamesFor(std::string_view script) override;

  bool EndsStatement(std::string_view script) const override;
  bool MayHaveSecrets(std::string_view script) const override;
  int CountStatements(std::string_view script) const override;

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

// See SqlRunner::ReadMatchingRows.
void ReadWhere(const OperationContext& ctx, const Table& table, const Query& query,
               const SchemaPtr& columns, std::string_view where,
               const std::function<void(const BatchPtr&)>& take);

}  // namespace parka
