// include/parka/distributed.h: snapshots, the plan of a read, its tasks, and a stream's offsets.
#include <absl/strings/match.h>
#include <arrow/type.h>

#include "c_api/conditions.h"
#include "c_api/sql_operations.h"
#include "c_api/table_operations.h"
#include "connectors/distributed/reads.h"
#include "engine/follower.h"
#include "parka/distributed.h"

namespace parka {
namespace {

// Spark filters the rows again in its session's zone, where times mean something else than here.
Predicate PruningOf(const OperationContext& ctx, const SchemaPtr& columns,
                    const std::optional<std::string>& where, bool is_utc) {
  if (!where) return {};
  Predicate predicate = PruningPredicate(ctx, columns, *where);
  if (is_utc) return predicate;
  for (const char* word : {"timestamp", "unixtime", "current_", "curdate", "now"}) {
    if (absl::StrContainsIgnoreCase(*where, word)) return {};
  }
  std::erase_if(predicate, [&](const Condition& condition) {
    return columns->GetFieldByName(condition.column)->type()->id() == arrow::Type::TIMESTAMP;
  });
  return predicate;
}

ParkaSnapshot OpenSnapshot(ApiOperation& operation, const ParkaReadRequest& request,
                           bool for_changes) {
  const Table table = OpenTable(operation, request.table);
  const Selection selection = table.Select(SelectRequestOf(operation, request));
  const TableConfig& config = table.config();
  const Options& options = operation.options();
  operation.SetReadOnceRows(InSparkTypes(*selection.schema), StreamOf({}));
  return {.path = operation.Keep(table.path()),
          .name = operation.Keep(SnapshotName(selection.scan)),
          .is_merge_on_read = config.merge_on_read,
          .key_fields = operation.KeepList(config.key_fields),
          .partition_fields = operation.KeepList(config.partition_fields),
          .ordering_fields = operation.KeepList(config.ordering_fields),
          .has_global_index =
              for_changes && Index::For(table.snapshot(), table.WriterOptions(options)).is_global,
          .later_write_wins =
              for_changes && options.Text(Option::kMergeMode) == "COMMIT_TIME_ORDERING"};
}

ParkaReadPlan PlanDistributedRead(ApiOperation& operation, const ParkaReadRequest& request,
                                  const ParkaReadPlanRequest& planning) {
  const Table table = OpenTable(operation, request.table);
  SelectRequest select = SelectRequestOf(operation, request);
  if (const auto snapshot = OptionalTextOf(planning.snapshot, "snapshot"))
    select.query.columns_of = LastCommitOfSnapshot(*snapshot);
  const auto [scan, columns, schema] = table.Select(select);
  ReadDivision division{.snapshot = OptionalTextOf(planning.snapshot, "snapshot"),
                        .from_offset = OptionalTextOf(planning.from_offset, "from_offset"),
                        .to_offset = OptionalTextOf(planning.to_offset, "to_offset"),
                        .min_tasks = CountOr(planning.min_tasks, 1, "min_tasks")};
  if (!scan.query().changes) {
    division.predicate = PruningOf(operation.ctx(), scan.schema(),
                                   OptionalTextOf(request.where, "where"), planning.is_utc);
    AddConditions(SpanOf(planning.conditions, planning.condition_count, "conditions"),
                  *scan.schema(), division.predicate);
  }
  DividedRead read = DivideRead(table, scan, division);
  operation.SetReadOnceRows(InSparkTypes(*schema), StreamOf({}));
  return {.path = operation.Keep(table.path()),
          .plan = operation.Keep(std::move(read.plan)),
          .tasks = operation.KeepList(std::move(read.tasks)),
          .bytes = read.bytes,
          .rows = read.rows};
}

ParkaReadResult RunReadTask(ApiOperation& operation, const ParkaReadRequest& request,
                            const ParkaReadTaskRequest& task) {
  if (request.where.data != nullptr)
    Fail(ErrorKind::kUsage, "a read task takes no `where`: the cluster filters its rows");
  const Table table = OpenTable(operation, request.table);
  SelectRequest select = SelectRequestOf(operation, request);
  select.query.columns_of = LastCommitOfPlan(TextOf(task.plan, "plan"));
  Selection selection = table.Select(select);
  if (task.only_counts) selection.columns.clear();
  operation.SetReadOnceRows(InSparkTypes(*selection.scan.SchemaOf(selection.columns)),
                            ReadTask(selection.scan, selection.columns, TextOf(task.plan, "plan"),
                                     TextOf(task.task, "task")));
  return {.path = operation.Keep(table.path())};
}

ParkaOffset FindOffset(ApiOperation& operation, const ParkaReadRequest& request,
                       ParkaString previous) {
  const Table table = OpenTable(operation, request.table);
  const std::optional<std::string> from = OptionalTextOf(previous, "previous");
  const Query start =
      Query{.since = OptionalTextOf(request.since, "since")}.With(operation.options());
  return {.offset = operation.Keep(from ? NextOffset(table, *from) : FirstOffset(table, start))};
}

}  // namespace
}  // namespace parka

ParkaStatus parka_open_snapshot(ParkaOperation* operation, const ParkaReadRequest* request,
                                bool for_changes, ParkaSnapshot* result) {
  return parka::RunRequest(operation, request, result, [&](auto& started, const auto& checked) {
    return parka::OpenSnapshot(started, checked, for_changes);
  });
}

ParkaStatus parka_plan_read(ParkaOperation* operation, const ParkaReadRequest* request,
                            const ParkaReadPlanRequest* planning, ParkaReadPlan* result) {
  return parka::RunRequest(operation, request, result, [&](auto& started, const auto& checked) {
    return parka::PlanDistributedRead(started, checked, parka::StructOf(planning, "the planning"));
  });
}

ParkaStatus parka_read_task(ParkaOperation* operation, const ParkaReadRequest* request,
                            const ParkaReadTaskRequest* task, ParkaReadResult* result) {
  return parka::RunRequest(operation, request, result, [&](auto& started, const auto& checked) {
    return parka::RunReadTask(started, checked, parka::StructOf(task, "the task"));
  });
}

int64_t parka_operation_bytes_read(const ParkaOperation* operation) {
  return operation != nullptr ? operation->shared->bytes_read() : 0;
}

ParkaStatus parka_stream_offset(ParkaOperation* operation, const ParkaReadRequest* request,
                                ParkaString previous, ParkaOffset* result) {
  return parka::RunRequest(operation, request, result, [&](auto& started, const auto& checked) {
    return parka::FindOffset(started, checked, previous);
  });
}
