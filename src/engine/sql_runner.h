// What the layers below sql/ need of SQL, which is an optional part of the build. sql/ implements
// it, and each front end puts that in its OperationContext.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/operation_context.h"
#include "engine/scan/scan.h"
#include "engine/write/validators.h"

namespace parka {

// The rows that a query is handed, with all of `schema`'s columns.
struct SuppliedRows {
  SchemaPtr schema;
  Splits splits;
  // What supplied_rows(name) reads instead, if it has one of these names.
  std::map<std::string, std::shared_ptr<const Scan>> scans;
};

// A statement's result. `schema` is null if it gives no rows.
struct Rows {
  SchemaPtr schema;
  BatchStream batches;
  // The columns that are decimals only because DuckDB sums integers in 128 bits.
  std::set<int> whole_columns;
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

// All SQL here is Spark's. Thread-safe.
class SqlRunner {
 public:
  virtual ~SqlRunner() = default;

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

// Throws kUnsupported, saying that `feature` needs SQL, and how to build Parka with it.
[[noreturn]] void FailWithoutSql(std::string_view feature);

// The context's runner, or else FailWithoutSql.
const SqlRunner& SqlRunnerOf(const OperationContext& ctx, std::string_view feature);

}  // namespace parka
