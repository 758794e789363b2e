// include/parka/engine.h and jobs.h: table services, maintenance and erasure.
#include "c_api/table_operations.h"
#include "common/text.h"
#include "connectors/jobs/maintain.h"
#include "engine/upgrade/upgrade.h"
#include "parka/jobs.h"

namespace parka {
namespace {

ServiceReport DispatchService(const Table& table, const ParkaServiceRequest& request,
                              const ServiceOptions& options) {
  const std::optional<std::string> time = OptionalTextOf(request.instant, "instant");
  if (time && time->empty()) Fail(ErrorKind::kUsage, "the instant is empty");
  const InstantTime instant(time.value_or(""));
  const auto names = [&] {
    if (request.names.count == 0) Fail(ErrorKind::kUsage, "name at least one");
    return TextsOf(request.names, "names");
  };
  switch (request.service) {
    case PARKA_SERVICE_COMPACT:
      return table.Compact({.only_schedule = request.only_schedule}, options);
    case PARKA_SERVICE_CLUSTER:
      return table.Cluster({.only_schedule = request.only_schedule}, options);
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
    case PARKA_SERVICE_DELETE_SAVEPOINT:
      if (!time) Fail(ErrorKind::kUsage, "give the instant of the savepoint to delete");
      return table.DeleteSavepoint(instant, options);
    case PARKA_SERVICE_DROP_PARTITIONS:
      return table.DropPartitions(names(), options);
    case PARKA_SERVICE_TTL:
      return table.DropExpiredPartitions(options);
    case PARKA_SERVICE_BUILD_INDEXES:
      return table.ChangeIndexes({.built = names(), .fields = TextsOf(request.columns, "columns")},
                                 options);
    case PARKA_SERVICE_DROP_INDEXES:
      return table.ChangeIndexes({.dropped = names()}, options);
    case PARKA_SERVICE_UPGRADE:
      return table.Upgrade(ParseTableVersion(TextOf(request.version, "version")), options);
  }
  FailUnknownEnum("service", request.service);
}

ParkaServiceResult ServiceResultOf(ApiOperation& operation, const ServiceReport& report) {
  std::vector<std::string> instants;
  instants.reserve(report.instants.size());
  for (const InstantTime& instant : report.instants) instants.push_back(instant.text());
  return {.summary = operation.Keep(JoinList(report.lines, "\n")),
          .instants = operation.KeepList(std::move(instants)),
          .removed = operation.KeepList(report.removed),
          .sync_is_behind = operation.is_sync_behind()};
}

ParkaServiceResult RunRequestedService(ApiOperation& operation,
                                       const ParkaServiceRequest& request) {
  const Table table = OpenTable(operation, request.table);
  return ServiceResultOf(operation,
                         DispatchService(table, request, {operation.options(), request.dry_run}));
}

ParkaServiceResult RunMaintenance(ApiOperation& operation, const ParkaMaintainRequest& request) {
  const Table table = OpenTable(operation, request.table);
  MaintainSettings settings{.metrics_address = TextOf(request.metrics, "metrics"),
                            .should_stop = [&] { return operation.is_stopping.load(); }};
  if (request.interval_millis != 0)
    settings.interval_millis = CountOr(request.interval_millis, 0, "interval_millis");
  return ServiceResultOf(operation,
                         MaintainTable(table, settings, operation.options(),
                                       std::bind_front(&ApiOperation::QueueMessage, &operation)));
}

ParkaEraseResult RunErasure(ApiOperation& operation, const ParkaEraseRequest& request) {
  const EraseRequest erase{TextOf(request.where, "where"),
                           ParametersOf(request.parameters, request.text_parameters),
                           request.force};
  const Table table = OpenTable(operation, request.table);
  const EraseReport report = table.Erase(erase, {operation.options(), request.dry_run});
  return {.summary = operation.Keep(JoinList(report.services.lines, "\n")),
          .deleted = report.deleted_rows,
          .keys = report.keys,
          .rewritten = operation.KeepList(report.rewritten),
          .unreachable = operation.KeepList(report.unreachable),
          .sync_is_behind = operation.is_sync_behind()};
}

}  // namespace
}  // namespace parka

ParkaStatus parka_run_service(ParkaOperation* operation, const ParkaServiceRequest* request,
                              ParkaServiceResult* result) {
  return parka::RunRequest(operation, request, result, parka::RunRequestedService);
}

ParkaStatus parka_maintain(ParkaOperation* operation, const ParkaMaintainRequest* request,
                           ParkaServiceResult* result) {
  return parka::RunRequest(operation, request, result, parka::RunMaintenance);
}

ParkaStatus parka_erase(ParkaOperation* operation, const ParkaEraseRequest* request,
                        ParkaEraseResult* result) {
  return parka::RunRequest(operation, request, result, parka::RunErasure);
}
