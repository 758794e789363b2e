#include "c_api/table_operations.h"

#include <arrow/record_batch.h>

#include "c_api/batch_pipe.h"
#include "c_api/sql_operations.h"
#include "common/text.h"
#include "core/config/instant_time.h"

namespace parka {
namespace {

ParkaWriteResult RunWrite(ApiOperation& operation, const ParkaWriteRequest& request,
                          ArrowArrayStream* rows) {
  const RowStream input = ImportRows(rows);
  const SaveMode mode = SaveModeOf(request.mode);
  const Location location =
      Locate(operation.ctx(), operation.ResolveTable(request.table, /*may_create=*/true));
  return WriteResultOf(
      operation, WriteToTable(operation.ctx(), {.table = location,
                                                .input = InputBatches{input.schema, input.batches},
                                                .mode = mode,
                                                .options = operation.options()}));
}

ParkaReadResult RunRead(ApiOperation& operation, const ParkaReadRequest& request) {
  OperationContext& ctx = operation.ctx();
  const std::optional<std::string> where = OptionalTextOf(request.where, "where");
  const Table table = OpenTable(operation, request.table);
  const Selection selection = table.Select(SelectRequestOf(operation, request));
  BatchProducer produce;
  if (where) {
    produce = FilteredRows(ctx, table, selection, *where);
  } else {
    produce = [splits = selection.scan.Plan(selection.columns), &ctx](const TakeBatch& take) {
      ReadInOrder(splits, ctx, take);
    };
  }
  // Its readers share the context, so the one that leaves early may cancel it only if it is alone.
  // `readers` has one owner here, and one in each open stream.
  operation.SetRereadableRows(selection.schema,
                              [produce, &ctx, readers = std::make_shared<char>()] {
                                return Pipe(produce, [&ctx, readers](bool cancelled) {
                                  if (readers.use_count() > 2) return;
                                  cancelled ? ctx.Cancel() : ctx.Resume();
                                });
                              });
  return {.path = operation.Keep(table.path())};
}

// Null if the description has no rows.
BatchPtr DescriptionOf(const Table& table, const ParkaDescribeRequest& request,
                       const Options& options) {
  switch (request.description) {
    case PARKA_DESCRIBE_PATH:
      return nullptr;
    case PARKA_DESCRIBE_INFO:
      return table.Describe();
    case PARKA_DESCRIBE_TIMELINE:
      return table.DescribeTimeline(request.with_archive);
    case PARKA_DESCRIBE_FILES:
      return table.DescribeFiles();
    case PARKA_DESCRIBE_CHECK:
      return FindingsAsRows(table.Check({options}));
  }
  FailUnknownEnum("description", request.description);
}

ParkaReadResult RunDescribe(ApiOperation& operation, const ParkaDescribeRequest& request) {
  const Table table = OpenTable(operation, request.table);
  if (const BatchPtr batch = DescriptionOf(table, request, operation.options()))
    operation.SetRereadableRows(batch->schema(), [batch] { return StreamOf({batch}); });
  return {.path = operation.Keep(table.path())};
}

ServiceReport DispatchService(const Table& table, const ParkaServiceRequest& request,
                              const ServiceOptions& options) {
  const std::optional<std::string> time = OptionalTextOf(request.instant, "instant");
  if (time && time->empty()) Fail(ErrorKind::kUsage, "the instant is empty");
  const InstantTime instant(time.value_or(""));
  switch (request.service) {
    case PARKA_SERVICE_COMPACT:
      return table.Compact({}, options);
    case PARKA_SERVICE_CLUSTER:
      return table.Cluster({}, options);
    case PARKA_SERVICE_CLEAN:
      return table.Clean({}, options);
    case PARKA_SERVICE_ARCHIVE:
      return table.Archive(options);
    case PARKA_SERVICE_SAVEPOINT:
      return table.Savepoint({instant, TextOf(request.comment, "comment")}, options);
    case PARKA_SERVICE_RESTORE:
      return table.Restore(instant, options);
    case PARKA_SERVICE_ROLLBACK:
      return table.RollBack(instant, options);
    case PARKA_SERVICE_SYNC:
      if (options.dry_run) Fail(ErrorKind::kUsage, "a sync has no dry run");
      return SyncCatalogs(table, options.options);
  }
  FailUnknownEnum("service", request.service);
}

ParkaServiceResult RunRequestedService(ApiOperation& operation,
                                       const ParkaServiceRequest& request) {
  const Table table = OpenTable(operation, request.table);
  const ServiceReport report =
      DispatchService(table, request, {operation.options(), request.dry_run});
  std::vector<std::string> instants;
  for (const InstantTime& instant : report.instants) instants.push_back(instant.text());
  return {.summary = operation.Keep(JoinList(report.lines, "\n")),
          .instants = operation.KeepList(std::move(instants)),
          .removed = operation.KeepList(report.removed),
          .sync_is_behind = operation.is_sync_behind()};
}

}  // namespace

Table OpenTable(ApiOperation& operation, ParkaString table) {
  return Table::Open(operation.ctx(), operation.ResolveTable(table));
}

SaveMode SaveModeOf(ParkaSaveMode mode) {
  switch (mode) {
    case PARKA_SAVE_APPEND:
      return SaveMode::kAppend;
    case PARKA_SAVE_OVERWRITE:
      return SaveMode::kOverwrite;
    case PARKA_SAVE_IGNORE:
      return SaveMode::kIgnore;
    case PARKA_SAVE_ERROR_IF_EXISTS:
      return SaveMode::kErrorIfExists;
  }
  FailUnknownEnum("save mode", mode);
}

ParkaWriteResult WriteResultOf(ApiOperation& operation,
                               const std::optional<WriteSummary>& summary) {
  const RowCounts rows = summary ? summary->rows : RowCounts();
  return {.instant = operation.Keep(summary ? summary->instant.text() : ""),
          .completed = operation.Keep(summary ? summary->completed.text() : ""),
          .summary = operation.Keep(summary ? summary->ToString() : "Nothing was written"),
          .inserted = rows.inserted,
          .updated = rows.updated,
          .deleted = rows.deleted,
          .stale = rows.stale,
          .superseded = rows.superseded,
          .absent = rows.absent,
          .duplicates = rows.duplicates,
          .sync_is_behind = operation.is_sync_behind()};
}

SelectRequest SelectRequestOf(const ApiOperation& operation, const ParkaReadRequest& request) {
  const Options& options = operation.options();
  if (options.Flag(Option::kFollow))
    Fail(ErrorKind::kUnsupported,
         "a read has an end. To follow a table, use SQL or `parka read --follow`");
  const Query query{.as_of = OptionalTextOf(request.as_of, "as_of"),
                    .since = OptionalTextOf(request.since, "since"),
                    .until = OptionalTextOf(request.until, "until"),
                    .read_optimized = request.read_optimized,
                    .changes = request.changes};
  const bool has_times = query.as_of || query.since || query.until || query.changes;
  for (const Option time : {Option::kAsOf, Option::kSince, Option::kUntil, Option::kFirstCommit}) {
    if (has_times && options.Has(time))
      Fail(ErrorKind::kUsage, "the option ", OptionKey(time),
           " can't go with as_of, since, until or changes. Give arguments or options, not both");
  }
  const std::vector<std::string> names = TextsOf(request.columns, "columns");
  return {.query = query,
          .options = options,
          .columns = names.empty() ? std::nullopt : std::optional(names),
          .with_meta_columns = request.with_meta_columns};
}

}  // namespace parka

ParkaStatus parka_write(ParkaOperation* operation, const ParkaWriteRequest* request,
                        ArrowArrayStream* rows, ParkaWriteResult* result) {
  const ParkaStatus status = parka::RunRequest(
      operation, request, result,
      [&](auto& started, const auto& checked) { return parka::RunWrite(started, checked, rows); });
  parka::ReleaseIfLive(rows);
  return status;
}

ParkaStatus parka_read(ParkaOperation* operation, const ParkaReadRequest* request,
                       ParkaReadResult* result) {
  return parka::RunRequest(operation, request, result, parka::RunRead);
}

ParkaStatus parka_describe(ParkaOperation* operation, const ParkaDescribeRequest* request,
                           ParkaReadResult* result) {
  return parka::RunRequest(operation, request, result, parka::RunDescribe);
}

ParkaStatus parka_run_service(ParkaOperation* operation, const ParkaServiceRequest* request,
                              ParkaServiceResult* result) {
  return parka::RunRequest(operation, request, result, parka::RunRequestedService);
}
