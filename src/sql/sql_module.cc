// The entry of the module "sql".
#include "engine/sql_runner.h"
#include "sql/row_query.h"
#include "sql/session.h"
#include "sql/validator_queries.h"

namespace parka {
namespace {

class DuckDbSqlRunner : public SqlRunner {
 public:
  std::unique_ptr<SqlSession> OpenSession(const OperationContext& ctx, const std::string& warehouse,
                                          const std::string& catalog, Dialect dialect,
                                          const Options& options) const override {
    return std::make_unique<Session>(ctx, warehouse, catalog, dialect, options);
  }

  void ReadMatchingRows(const OperationContext& ctx, const Table& table, const Query& query,
                        const SchemaPtr& columns, std::string_view condition,
                        const std::function<void(const BatchPtr&)>& take) const override {
    ReadWhere(ctx, table, query, columns, condition, take);
  }

  std::unique_ptr<RowQuery> PrepareFilter(const OperationContext& ctx, std::string_view condition,
                                          const SqlParameters& parameters) const override {
    return PrepareRowFilter(ctx, condition, parameters);
  }

  Predicate PruningPredicate(const OperationContext& ctx, const SchemaPtr& columns,
                             std::string_view condition) const override {
    return PredicateOf(ctx, columns, condition);
  }

  void RunValidators(const std::vector<ValidatorQuery>& queries,
                     const std::shared_ptr<const Scan>& before,
                     const std::shared_ptr<const Scan>& after) const override {
    RunValidatorQueries(queries, before, after);
  }

  std::unique_ptr<RowQuery> PrepareTransform(const OperationContext& ctx,
                                             std::string_view query) const override {
    return PrepareRowQuery(ctx, query);
  }

  std::unique_ptr<RowQuery> PrepareCall(const OperationContext& ctx,
                                        const FunctionCall& call) const override {
    return PrepareRowFunction(ctx, call);
  }

  std::string TransformOfScript(std::string_view script) const override {
    return QueryOfScript(script);
  }
};

const SqlRunner& DuckDbRunner() {
  static const auto* const runner = new DuckDbSqlRunner();
  return *runner;
}

}  // namespace

const SqlRunner& (*const parka_duckdb_runner)() = DuckDbRunner;

}  // namespace parka
