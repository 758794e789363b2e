// include/parka/distributed.h: the driver of a write or a service, and the tasks of executors.
#include <exception>

#include "c_api/table_operations.h"
#include "connectors/distributed/driver.h"
#include "connectors/distributed/index_tasks.h"
#include "connectors/distributed/shuffle_blocks.h"
#include "connectors/distributed/tasks.h"
#include "parka/distributed.h"

// Neither field is set until the runner answers.
struct ParkaStepReply {
  std::optional<std::vector<std::string>> results;
  std::exception_ptr failure;
};

namespace parka {
namespace {

constexpr int64_t kBytesPerWriteTask = 256 << 20;

StepRunner StepRunnerOf(const ParkaCluster& cluster) {
  if (cluster.run_step == nullptr) Fail(ErrorKind::kUsage, "the cluster has no run_step");
  return [cluster](const Step& asked) {
    const std::vector<ParkaString> tasks = ViewsOf(asked.tasks);
    const std::string plan = ToJson(asked.plan);
    const std::string snapshot = ToJson(asked.plan.seen);
    const ParkaStep step{.struct_size = sizeof(ParkaStep),
                         .kind = static_cast<ParkaStepKind>(asked.kind),
                         .table = ViewOf(asked.table),
                         .plan = ViewOf(plan),
                         .tasks = ParkaStringList{tasks.data(), tasks.size()},
                         .snapshot = ViewOf(snapshot),
                         .divides = !asked.plan.shards.empty(),
                         .route_tasks = asked.route_tasks,
                         .last_tasks = asked.plan.last_tasks};
    ParkaStepReply reply;
    cluster.run_step(cluster.user_data, &step, &reply);
    if (reply.failure) std::rethrow_exception(reply.failure);
    // A signal may cut a Python callback short before it can answer.
    if (!reply.results) Fail(ErrorKind::kCancelled, "cancelled");
    return std::move(*reply.results);
  };
}

WriteStatement StatementOf(const ParkaWriteSource& source) {
  static const std::map<std::string, MergeAction> actions = {{"update", MergeAction::kUpdate},
                                                             {"delete", MergeAction::kDelete},
                                                             {"insert", MergeAction::kInsert}};
  if (source.statement < PARKA_STATEMENT_NONE || source.statement > PARKA_STATEMENT_MERGE)
    FailUnknownEnum("statement", source.statement);
  WriteStatement statement{.kind = static_cast<WriteStatement::Kind>(source.statement),
                           .assigned = TextsOf(source.assigned, "assigned")};
  for (const ParkaOption& part :
       SpanOf(source.partition.items, source.partition.count, "partition"))
    statement.partition.emplace_back(TextOf(part.key, "partition"),
                                     OptionalTextOf(part.value, "partition"));
  statement.merge.is_upsert = source.is_upsert;
  for (const std::string& clause : TextsOf(source.clauses, "clauses")) {
    if (!actions.contains(clause)) Fail(ErrorKind::kUsage, "a MERGE has no clause ", clause);
    statement.merge.clauses.push_back(actions.at(clause));
  }
  return statement;
}

ParkaWriteResult RunDistributedWrite(ApiOperation& operation, const ParkaWriteRequest& request,
                                     const SchemaPtr& columns, const ParkaWriteSource& source) {
  const OperationContext& ctx = operation.ctx();
  const auto cluster = std::dynamic_pointer_cast<const Cluster>(ctx.executors);
  if (!cluster) Fail(ErrorKind::kUsage, "a driver needs parka_operation_use_cluster first");
  DistributedWrite write{
      .table = Locate(ctx, operation.ResolveTable(request.table, /*may_create=*/true)),
      .mode = SaveModeOf(request.mode),
      .options = operation.options(),
      .columns = columns,
      .statement = StatementOf(source)};
  if (const std::optional<std::string> query = OptionalTextOf(source.query, "query"))
    write.batch = StreamBatch{*query, source.batch, OptionalTextOf(source.java_sink, "java_sink")};
  return WriteResultOf(operation, DriveWrite(ctx, *cluster, write));
}

ParkaWriteTaskResult RunWriteTask(ApiOperation& operation, const ParkaWriteTaskRequest& request,
                                  ArrowArrayStream* rows) {
  if (request.index < 0) Fail(ErrorKind::kUsage, "the argument index can't be ", request.index);
  const TaskSetting setting{.ctx = operation.ctx(),
                            .table = TextOf(request.table, "table"),
                            .options = operation.options(),
                            .plan = FromJson<StepPlan>(TextOf(request.plan, "plan")),
                            .index = request.index};
  const bool takes_rows = request.kind != PARKA_TASK_REWRITE && request.kind != PARKA_TASK_ENTRY;
  const RowStream input = takes_rows ? ImportRows(rows) : RowStream();
  const auto give_result = [&](const std::string& text) {
    ParkaWriteTaskResult result{.result = operation.Keep(text)};
    const auto all = FromJson<TaskResult>(text);
    for (const WriteStat& file : all.outcome.files) {
      result.rows += file.rows;
      result.bytes += file.file_size;
    }
    return result;
  };
  const auto give_blocks = [&](BatchStream blocks) {
    operation.SetReadOnceRows(FragmentSchema(), std::move(blocks));
    return ParkaWriteTaskResult{.result = operation.Keep("")};
  };
  switch (request.kind) {
    case PARKA_TASK_STAGE:
      return give_blocks(StageTask(setting, input.schema, input.batches));
    case PARKA_TASK_SHARD:
      return give_blocks(ShardTask(setting, input.batches));
    case PARKA_TASK_ROUTE:
      return give_blocks(RouteTask(setting, input.batches));
    case PARKA_TASK_CHANGE:
      return give_result(ChangeTask(setting, input.batches));
    case PARKA_TASK_LOAD:
      return give_result(LoadTask(setting, input.schema, input.batches));
    case PARKA_TASK_REWRITE:
      return give_result(RunRewriteTask(setting, TextOf(request.task, "task")));
    case PARKA_TASK_ENTRY:
      return give_blocks(EntryTask(setting, TextOf(request.task, "task")));
    case PARKA_TASK_INDEX:
      return give_result(IndexTask(setting, input.batches));
  }
  FailUnknownEnum("kind of task", request.kind);
}

}  // namespace
}  // namespace parka

void parka_step_succeed(ParkaStepReply* reply, ParkaStringList results) try {
  reply->results.emplace();
  for (const ParkaString& result : parka::SpanOf(results.items, results.count, "results"))
    reply->results->push_back(parka::BytesOf(result, "results"));
} catch (const std::exception&) {
  reply->failure = std::current_exception();
}

void parka_step_fail(ParkaStepReply* reply, ParkaStatus status, ParkaString message) try {
  parka::Fail(parka::ErrorKindOf(status), parka::BytesOf(message, "message"));
} catch (const std::exception&) {
  reply->failure = std::current_exception();
}

ParkaStatus parka_operation_use_cluster(ParkaOperation* operation, const ParkaCluster* cluster) {
  return parka::CallOn(operation, [&](parka::ApiOperation& shared) {
    const ParkaCluster given = parka::StructOf(cluster, "the cluster");
    shared.SetExecutors(std::make_shared<parka::Cluster>(
        parka::StepRunnerOf(given), parka::CountOr(given.cores, 1, "cores"),
        parka::CountOr(given.bytes_per_task, parka::kBytesPerWriteTask, "bytes_per_task")));
  });
}

ParkaStatus parka_distributed_write(ParkaOperation* operation, const ParkaWriteRequest* request,
                                    ArrowSchema* columns, const ParkaWriteSource* source,
                                    ParkaWriteResult* result) {
  const ParkaStatus status =
      parka::RunRequest(operation, request, result, [&](auto& started, const auto& checked) {
        return parka::RunDistributedWrite(
            started, checked, parka::ImportColumns(columns),
            source ? parka::StructOf(source, "the source") : ParkaWriteSource());
      });
  parka::ReleaseIfLive(columns);
  return status;
}

ParkaStatus parka_write_task(ParkaOperation* operation, const ParkaWriteTaskRequest* request,
                             ArrowArrayStream* rows, ParkaWriteTaskResult* result) {
  const ParkaStatus status =
      parka::RunRequest(operation, request, result, [&](auto& started, const auto& checked) {
        return parka::RunWriteTask(started, checked, rows);
      });
  parka::ReleaseIfLive(rows);
  return status;
}
