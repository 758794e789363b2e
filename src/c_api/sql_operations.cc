#include "c_api/sql_operations.h"

#include <mutex>

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "c_api/operation.h"
#include "common/text.h"
#include "engine/sql_runner.h"

namespace parka {
namespace {

Dialect DialectOf(ParkaDialect dialect) {
  switch (dialect) {
    case PARKA_DIALECT_SPARK:
      return Dialect::kSpark;
    case PARKA_DIALECT_FLINK:
      return Dialect::kFlink;
    case PARKA_DIALECT_DUCKDB:
      return Dialect::kDuckDb;
  }
  FailUnknownEnum("dialect", dialect);
}

// What a script's statements say that they did. The script's thread adds to it.
struct StatementSummaries {
  std::mutex mutex;
  std::vector<std::string> lines;
};

// The script runs on a pipe's thread, which stays in the last statement while its rows are pulled.
// That statement first gives an empty batch, which tells this call that the others are done.
ParkaSqlResult RunSql(ApiOperation& operation, const ParkaSqlRequest& request) {
  const auto summaries = std::make_shared<StatementSummaries>();
  const Dialect dialect = DialectOf(request.dialect);
  const std::string script = TextOf(request.script, "script");
  const std::string warehouse = TextOf(request.warehouse, "warehouse");
  const std::string catalog = TextOf(request.catalog, "catalog");
  const auto produce = [&operation, summaries, dialect, script, warehouse,
                        catalog](const TakeBatch& take) {
    const std::unique_ptr<SqlSession> session =
        SqlRunnerFor("a script")
            .OpenSession(operation.ctx(), warehouse, catalog, dialect, operation.options());
    int left = session->CountStatements(script);
    session->Run(script, [&](const StatementResult& result) {
      if (!result.summary.empty()) {
        const std::scoped_lock lock(summaries->mutex);
        summaries->lines.push_back(result.summary);
      }
      const bool is_last = --left == 0;
      if (!result.rows.schema) return;
      if (is_last) take(Unwrap(arrow::RecordBatch::MakeEmpty(result.rows.schema)));
      while (const BatchPtr batch = result.rows.batches()) {
        if (is_last) take(batch);
      }
    });
  };
  const BatchStream batches = Pipe(produce, [&operation](bool) { operation.Cancel(); });
  if (const BatchPtr first = batches()) {
    operation.SetReadOnceRows(first->schema(), batches);
  } else {
    operation.SetRereadableRows(arrow::schema(arrow::FieldVector()), [] { return StreamOf({}); });
  }
  const std::scoped_lock lock(summaries->mutex);
  return {.summary = operation.Keep(JoinList(summaries->lines, "\n")),
          .sync_is_behind = operation.is_sync_behind()};
}

}  // namespace

BatchProducer FilteredRows(const OperationContext& ctx, const Table& table,
                           const Selection& selection, const std::string& where) {
  const SqlRunner& sql = SqlRunnerFor("a read's `where`");
  const Query& query = selection.scan.query();
  sql.ReadMatchingRows(ctx, table, query, selection.schema,
                       absl::StrCat("false AND (", where, "\n)"), [](const BatchPtr&) {});
  return [&ctx, &sql, table, query, schema = selection.schema, where](const TakeBatch& take) {
    sql.ReadMatchingRows(ctx, table, query, schema, where, take);
  };
}

Predicate PruningPredicate(const OperationContext& ctx, const SchemaPtr& columns,
                           const std::string& where) {
  return SqlRunnerFor("a read's `where`").PruningPredicate(ctx, columns, where);
}

}  // namespace parka

ParkaStatus parka_sql(ParkaOperation* operation, const ParkaSqlRequest* request,
                      ParkaSqlResult* result) {
  return parka::RunRequest(operation, request, result, parka::RunSql);
}
