// All that the engine and the front ends need of SQL. sql/ implements it, as the module "sql" (see
// common/module.h), which a build may leave out.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/operation_context.h"
#include "engine/scan/scan.h"
#include "engine/sql_session.h"
#include "engine/write/validators.h"

namespace parka {

class Table;

// The rows that a query is handed, with all of `schema`'s columns.
struct SuppliedRows {
  SchemaPtr schema;
  Splits splits;
  // What supplied_rows(name) reads instead, if it has one of these names.
  std::map<std::string, std::shared_ptr<const Scan>> scans;
};

// A query that is run on one set of rows after another. For one thread.
class RowQuery {
 public:
  virtual ~RowQuery() = default;

  // The result lasts until the next run.
  virtual Rows Run(SuppliedRows rows) = 0;
};

// One of Spark's functions, applied to rows of one column.
struct FunctionCall {
  std::string function;
  // Constant text, or nullopt for the column.
  std::vector<std::optional<std::string>> arguments;
  std::string time_zone;
};

// All SQL here but a session's is Spark's. Thread-safe.
class SqlRunner {
 public:
  virtual ~SqlRunner() = default;

  // `catalog` is a CatalogUri, or empty for the one in the warehouse.
  virtual std::unique_ptr<SqlSession> OpenSession(const OperationContext& ctx,
                                                  const std::string& warehouse,
                                                  const std::string& catalog, Dialect dialect,
                                                  const Options& options) const = 0;

  // The rows of `query` for which the condition holds. `columns` are some of the scan's, whose
  // types the batches keep.
  virtual void ReadMatchingRows(const OperationContext& ctx, const Table& table, const Query& query,
                                const SchemaPtr& columns, std::string_view condition,
                                const std::function<void(const BatchPtr&)>& take) const = 0;

  // A query that gives the rows for which the condition holds.
  virtual std::unique_ptr<RowQuery> PrepareFilter(const OperationContext& ctx,
                                                  std::string_view condition,
                                                  const SqlParameters& parameters) const = 0;

  // What a condition on rows with these columns lets a scan skip by.
  virtual Predicate PruningPredicate(const OperationContext& ctx, const SchemaPtr& columns,
                                     std::string_view condition) const = 0;

  // Throws unless every query passes on the rows from before and after a write.
  virtual void RunValidators(const std::vector<ValidatorQuery>& queries,
                             const std::shared_ptr<const Scan>& before,
                             const std::shared_ptr<const Scan>& after) const = 0;

  // The query calls its rows `source`, or as in Hudi Streamer `<SRC>`. `ctx` must outlive it.
  virtual std::unique_ptr<RowQuery> PrepareTransform(const OperationContext& ctx,
                                                     std::string_view query) const = 0;

  virtual std::unique_ptr<RowQuery> PrepareCall(const OperationContext& ctx,
                                                const FunctionCall& call) const = 0;

  // One query for PrepareTransform, from the script of Hudi Streamer's SqlFileBasedTransformer.
  virtual std::string TransformOfScript(std::string_view script) const = 0;
};

// Loads the module. In a build without it, throws kUnsupported, saying that `feature` needs SQL.
const SqlRunner& SqlRunnerFor(std::string_view feature);

// The module's entry. The runner has no state, and lasts as long as the process.
extern "C" const SqlRunner& (*const parka_duckdb_runner)();

}  // namespace parka
