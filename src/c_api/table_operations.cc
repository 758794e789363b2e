#include "c_api/table_operations.h"

#include <arrow/record_batch.h>

#include "c_api/batch_pipe.h"
#include "c_api/sql_operations.h"
#include "common/options/option_rows.h"
#include "common/row_builder.h"
#include "core/schema/value_text.h"
#include "engine/log_contents.h"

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
  const auto plan = [&ctx, table, where](const Selection& chosen,
                                         const Predicate& predicate) -> BatchProducer {
    if (where) return FilteredRows(ctx, table, chosen, *where);
    return [splits = chosen.scan.Plan(chosen.columns, predicate), &ctx](const TakeBatch& take) {
      ReadInOrder(splits, ctx, take, "reading");
    };
  };
  // Its readers share the context, so the one that leaves early may cancel it only if it is alone.
  // Each open stream has a share of `readers`, and so has each of these two functions.
  const auto readers = std::make_shared<char>();
  operation.SetRereadableRows(selection.schema, [produce = plan(selection, {}), &ctx, readers] {
    return Pipe(produce, [&ctx, readers](bool cancelled) {
      if (readers.use_count() > 3) return;
      cancelled ? ctx.Cancel() : ctx.Resume();
    });
  });
  // A query engine opens many of these at once, so each just ends at its next batch.
  operation.open_narrowed = [plan, selection, readers](const std::vector<int>& columns,
                                                       const Predicate& predicate) {
    Selection narrowed{selection.scan};
    for (const int column : columns) narrowed.columns.push_back(selection.columns[column]);
    narrowed.schema = selection.scan.SchemaOf(narrowed.columns);
    return Pipe(plan(narrowed, predicate), [readers](bool /*cancelled*/) {});
  };
  return {.path = operation.Keep(table.path())};
}

// Null if the description has no rows.
BatchPtr DescriptionOf(const Table& table, const ParkaDescribeRequest& request,
                       const Options& options) {
  switch (request.description) {
    case PARKA_DESCRIBE_PATH:
      return nullptr;
    case PARKA_DESCRIBE_INFO:
      return table.Describe(options, CountUnsyncedCommits(table, options));
    case PARKA_DESCRIBE_TIMELINE:
      return table.DescribeTimeline(request.with_archive);
    case PARKA_DESCRIBE_FILES:
      return table.DescribeFiles();
    case PARKA_DESCRIBE_CHECK:
      return FindingsAsRows(table.Check({options}));
    case PARKA_DESCRIBE_INDEXES:
      return table.DescribeIndexes();
    default:
      FailUnknownEnum("description", request.description);
  }
}

// A block without records has a row too.
BatchPtr DescribeLog(const Location& file) {
  RowBuilder rows({"block", "instant", "record"}, {"offset"});
  VisitLogFile(file, [&](const LogBlock& block, const SchemaPtr&, const BatchStream& records) {
    const auto add = [&](const std::string& record) {
      rows.Add({std::string(BlockTypeName(block.type)), NullIfEmpty(block.Get(BlockKey::kInstant)),
                NullIfEmpty(record)},
               {block.offset});
    };
    std::string json;
    while (const BatchPtr batch = records()) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        json.clear();
        AppendJsonRow(*batch, row, json);
        add(json);
      }
    }
    if (json.empty()) add("");
  });
  return rows.Finish();
}

ParkaReadResult RunDescribe(ApiOperation& operation, const ParkaDescribeRequest& request) {
  std::string path;
  BatchPtr batch;
  if (request.description == PARKA_DESCRIBE_OPTIONS) {
    batch = DescribeOptions();
  } else if (request.description == PARKA_DESCRIBE_LOG) {
    const Location file = Locate(operation.ctx(), TextOf(request.table, "table"));
    path = file.path;
    batch = DescribeLog(file);
  } else {
    const Table table = OpenTable(operation, request.table);
    path = table.path();
    batch = DescriptionOf(table, request, operation.options());
  }
  if (batch) operation.SetRereadableRows(batch->schema(), [batch] { return StreamOf({batch}); });
  return {.path = operation.Keep(path)};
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

ParkaStatus parka_operation_last_write(ParkaOperation* operation, ParkaWriteResult* result) {
  return parka::CallOn(operation, [&](parka::ApiOperation& shared) {
    parka::FillResult(result, [&] { return parka::WriteResultOf(shared, shared.last_write); });
  });
}
