#include "sql/duckdb_runner.h"

#include "engine/sql_runner.h"
#include "sql/row_query.h"
#include "sql/validator_queries.h"

namespace parka {
namespace {

class DuckDbSqlRunner : public SqlRunner {
 public:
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

}  // namespace

const SqlRunner& DuckDbRunner() {
  static const auto* const runner = new DuckDbSqlRunner();
  return *runner;
}

}  // namespace parka
