#include "c_api/sql_operations.h"

#include <mutex>
#include <numeric>

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "c_api/operation.h"
#include "common/text.h"
#include "connectors/files/batch_file.h"
#include "connectors/files/convert.h"
#include "connectors/files/extension_types.h"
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
  std::optional<WriteSummary> last_write;

  void Add(const StatementResult& result) {
    const std::scoped_lock lock(mutex);
    if (!result.summary.empty()) lines.push_back(result.summary);
    if (result.write) last_write = *result.write;
  }
};

// In the types that a table would store them in, so that SQL sees what a write would.
SuppliedRows ReadCallersTable(const OperationContext& ctx, const std::string& name,
                              ArrowArrayStream* stream) {
  const RowStream rows = ImportRows(stream);
  // The caller may go on to change its frame in place.
  const auto copies = [&]() -> BatchPtr {
    const BatchPtr batch = rows.batches();
    if (!batch) return nullptr;
    std::vector<ArrayPtr> columns = batch->columns();
    for (ArrayPtr& column : columns) column = Unwrap(arrow::Concatenate({column}));
    return MakeBatch(batch->schema(), batch->num_rows(), std::move(columns));
  };
  const std::shared_ptr<const UserFile> file =
      WithoutExtensionTypes({name, BufferBatches(rows.schema, copies, ctx)}, {}).file;
  arrow::FieldVector fields = file->schema()->fields();
  for (FieldPtr& field : fields) {
    const TypePtr& type = field->type();
    field =
        arrow::field(field->name(), IsUntyped(*type) ? type : StorableType(type, field->name()));
  }
  std::vector<int> columns(fields.size());
  std::iota(columns.begin(), columns.end(), 0);
  const SchemaPtr schema = arrow::schema(fields);
  const auto open = [file, columns, schema](size_t part) -> BatchStream {
    return [file, schema, batches = file->Read(part, columns, schema->fields())]() -> BatchPtr {
      const BatchPtr batch = batches();
      if (!batch) return nullptr;
      std::vector<ArrayPtr> values = batch->columns();
      for (int i = 0; i < schema->num_fields(); ++i) {
        if (!IsUntyped(*values[i]->type()))
          values[i] = ConvertColumn(values[i], *schema->field(i), {});
      }
      return MakeBatch(schema, batch->num_rows(), std::move(values));
    };
  };
  return {schema, Splits{file->parts(), open}};
}

// What a request gives its session before the script. It owns all that it holds.
struct SessionInput {
  OptionList settings;
  SqlParameters parameters;
  std::vector<std::pair<std::string, SuppliedRows>> tables;

  static SessionInput Of(const OperationContext& ctx, const ParkaSqlRequest& request) {
    SessionInput input{OptionListOf(request.settings),
                       ParametersOf(request.parameters, request.text_parameters)};
    for (const ParkaSqlTable& table : SpanOf(request.tables, request.table_count, "tables")) {
      const std::string name = TextOf(table.name, "tables");
      if (name.empty()) Fail(ErrorKind::kUsage, "a table needs a name");
      input.tables.emplace_back(name, ReadCallersTable(ctx, name, table.rows));
    }
    return input;
  }

  void GiveTo(SqlSession& session) const {
    for (const auto& [key, value] : settings) session.Set(key, value);
    session.SetParameters(parameters);
    for (const auto& [name, rows] : tables) session.AddTable(name, rows);
  }
};

std::function<std::unique_ptr<SqlSession>()> SessionOpener(ApiOperation& operation,
                                                           const ParkaSqlRequest& request) {
  return [&operation, dialect = DialectOf(request.dialect),
          warehouse = TextOf(request.warehouse, "warehouse"),
          catalog = TextOf(request.catalog, "catalog")] {
    return SqlRunnerFor("a script")
        .OpenSession(operation.ctx(), warehouse, catalog, dialect, operation.options());
  };
}

// Only the last statement's rows go to `take_last`. The others' are read, since that runs them.
void RunScript(SqlSession& session, const std::string& script, StatementSummaries& summaries,
               const std::function<void(const StatementResult&)>& take_last) {
  int left = session.CountStatements(script);
  session.Run(script, [&](const StatementResult& result) {
    summaries.Add(result);
    const bool is_last = --left == 0;
    if (!result.rows.schema) return;
    if (is_last) return take_last(result);
    while (result.rows.batches()) {
    }
  });
}

// The script runs on a pipe's thread, which stays in the last statement while its rows are pulled.
// That statement first gives an empty batch, which tells this call that the others are done.
ParkaSqlResult RunSql(ApiOperation& operation, const ParkaSqlRequest& request) {
  const auto summaries = std::make_shared<StatementSummaries>();
  const auto produce = [summaries, open = SessionOpener(operation, request),
                        script = TextOf(request.script, "script"),
                        input = SessionInput::Of(operation.ctx(), request)](const TakeBatch& take) {
    const std::unique_ptr<SqlSession> session = open();
    input.GiveTo(*session);
    RunScript(*session, script, *summaries, [&](const StatementResult& result) {
      take(Unwrap(arrow::RecordBatch::MakeEmpty(result.rows.schema)));
      while (const BatchPtr batch = result.rows.batches()) take(batch);
    });
  };
  const BatchStream batches = Pipe(produce, [&operation](bool) { operation.Cancel(); });
  if (const BatchPtr first = batches()) {
    operation.SetReadOnceRows(first->schema(), batches);
  } else {
    operation.SetRereadableRows(arrow::schema(arrow::FieldVector()), [] { return StreamOf({}); });
  }
  const std::scoped_lock lock(summaries->mutex);
  operation.last_write = summaries->last_write;
  return {.summary = operation.Keep(JoinList(summaries->lines, "\n")),
          .sync_is_behind = operation.is_sync_behind()};
}

void OpenApiSession(ApiOperation& operation, const ParkaSqlRequest& request) {
  if (request.script.data != nullptr) Fail(ErrorKind::kUsage, "a session opens without a script");
  operation.Start(request.options);
  std::unique_ptr<SqlSession> session = SessionOpener(operation, request)();
  SessionInput::Of(operation.ctx(), request).GiveTo(*session);
  operation.SetSession(std::move(session));
}

// The rows are kept, so that the next script needn't wait for their reader.
ParkaSqlResult RunInSession(ApiOperation& operation, const ParkaSqlRequest& request,
                            ParkaOperation*& rows) {
  const std::scoped_lock lock(operation.turn());
  SqlSession& session = operation.session();
  operation.Resume();
  SessionInput::Of(operation.ctx(), request).GiveTo(session);
  std::unique_ptr<ParkaOperation> kept;
  const auto keep = [&](const Rows& last) {
    kept.reset(NewOperationWithRows(operation.ctx(), last.schema, [&](const TakeBatch& take) {
      while (const BatchPtr batch = last.batches()) take(batch);
    }));
  };
  StatementSummaries summaries;
  RunScript(session, TextOf(request.script, "script"), summaries, [&](const auto& result) {
    if (result.is_endless) {
      Fail(ErrorKind::kUnsupported,
           "a session keeps each result whole, and a streaming read has no end. Run it outside the "
           "session, or follow the table");
    }
    keep(result.rows);
  });
  if (!kept) keep({arrow::schema(arrow::FieldVector()), StreamOf({})});
  kept->shared->last_write = summaries.last_write;
  const ParkaString summary = kept->shared->Keep(JoinList(summaries.lines, "\n"));
  rows = kept.release();
  return {.summary = summary, .sync_is_behind = operation.is_sync_behind()};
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

ParkaStatus parka_session_open(ParkaOperation* session, const ParkaSqlRequest* request) {
  return parka::CallOn(session, [&](parka::ApiOperation& operation) {
    parka::OpenApiSession(operation, parka::StructOf(request, "the request"));
  });
}

ParkaStatus parka_session_run(ParkaOperation* session, const ParkaSqlRequest* request,
                              ParkaSqlResult* result, ParkaOperation** rows) {
  return parka::CallOn(session, [&](parka::ApiOperation& operation) {
    if (rows == nullptr) parka::Fail(parka::ErrorKind::kUsage, "the argument rows is NULL");
    *rows = nullptr;
    const ParkaSqlRequest checked = parka::StructOf(request, "the request");
    parka::FillResult(result, [&] { return parka::RunInSession(operation, checked, *rows); });
  });
}
