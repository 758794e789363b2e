// The procedures that run table services, and show their plans.
#include <algorithm>
#include <ranges>

#include <absl/strings/ascii.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/schema/columns.h"
#include "core/timeline/retention_records.h"
#include "engine/services/recovery.h"
#include "engine/upgrade/upgrade.h"
#include "sql/parser/quoting.h"
#include "sql/procedures/invocation.h"
#include "sql/procedures/records.h"
#include "sql/types/java_regex.h"

namespace parka {
namespace {

// Both list the newest first, with their time first and their state third.
ResultTable Compactions(Invocation& call) {
  const Table& table = call.table();
  const Timeline& timeline = table.timeline();
  ResultTable rows = call.NewRows();
  for (const Instant& instant : std::views::reverse(timeline.instants())) {
    if (!table.config().merge_on_read || instant.completed_action() != Action::kCommit) continue;
    rows.Add({instant.time.text(),
              timeline.PlanOf<CompactionPlan>({.time = instant.time, .action = Action::kCompaction})
                  .slices.size(),
              StateOf(instant)});
  }
  return rows;
}

ResultTable Clusterings(Invocation& call) {
  const Timeline& timeline = call.table().timeline();
  ResultTable rows = call.NewRows();
  for (const Instant& instant : std::views::reverse(timeline.instants())) {
    if (instant.completed_action() != Action::kReplaceCommit) continue;
    const auto plan = timeline.PlanOf<ClusteringPlan>(timeline.FilesOf(instant).at(0));
    std::vector<std::string> partitions;  // As in Java, once for each slice.
    for (const ClusteringPlan::Input& input : plan.inputs) {
      for (const PlannedSlice& slice : input.slices) partitions.push_back(slice.group.partition);
    }
    if (!plan.inputs.empty())
      rows.Add({instant.time.text(), plan.inputs.size(), StateOf(instant),
                call.Flag("show_involved_partition") ? JoinList(partitions) : "*"});
  }
  return rows;
}

// Those of the plans that haven't completed, and are `named` if any are.
std::set<InstantTime> WaitingPlans(const arrow::RecordBatch& plans,
                                   const std::vector<std::string>& named) {
  const std::vector<std::string_view> times = TextViews(*plans.column(0));
  const std::vector<std::string_view> states = TextViews(*plans.column(2));
  std::set<InstantTime> waiting;
  for (size_t row = 0; row < times.size(); ++row) {
    if (states[row] != "COMPLETED" && (named.empty() || std::ranges::count(named, times[row]) > 0))
      waiting.emplace(times[row]);
  }
  for (const std::string& time : named) {
    if (!waiting.contains(InstantTime(time)))
      Fail(ErrorKind::kNotFound, "no plan of this kind is waiting at ", Quoted(time));
  }
  return waiting;
}

StatementResult RunRewrite(Invocation& call, ResultTable (*plans)(Invocation&),
                           const std::function<ServiceReport(bool only_schedule)>& run) {
  const std::string op = absl::AsciiStrToLower(call.Has("op") ? call.Text("op") : "run");
  if (op != "run" && op != "schedule" && op != "execute" && op != "scheduleandexecute")
    Fail(ErrorKind::kInvalidInput, "op can't be ", Quoted(op),
         ". It is run, schedule, execute or scheduleandexecute");
  const std::vector<std::string> named =
      SplitList(call.Text(call.Has("instants") ? "instants" : "timestamp"));
  ServiceReport report;
  std::set<InstantTime> waiting = WaitingPlans(*plans(call).Finish(), named);
  if (op == "execute" || !named.empty() ||
      (op != "schedule" && call.Has("limit") && !waiting.empty())) {
    while (std::ssize(waiting) > call.Limit(INT64_MAX)) waiting.erase(*waiting.rbegin());
    report = call.table().RunPlans(waiting, call.service_options());
  } else {
    report = run(op == "schedule");
  }
  const BatchPtr after = plans(call).Finish();
  std::vector<int32_t> rows;
  const std::vector<std::string_view> times = TextViews(*after->column(0));
  for (int32_t row = 0; row < std::ssize(times); ++row) {
    if (std::ranges::count(report.instants, InstantTime(times[row])) > 0) rows.push_back(row);
  }
  return Reported(TakeRows(after, rows), report);
}

StatementResult RunCompaction(Invocation& call) {
  return RunRewrite(call, Compactions, [&](bool only_schedule) {
    return call.table().Compact(
        {.only_schedule = only_schedule, .only_if_due = call.context().has_hudi_extension},
        call.service_options());
  });
}

std::set<std::string> ChosenPartitions(Invocation& call) {
  ComposedSql query("SELECT DISTINCT", kPartitionColumn, "FROM hudi_scan(",
                    QuoteText(call.table().path()), ")");
  const std::vector<std::string> selected = SplitList(call.Text("selected_partitions"));
  std::set<std::string> partitions;
  try {
    if (call.Has("predicate"))
      query.Add(ComposedSql(
          "WHERE", ComposedSql::Condition(call.Text("predicate"), call.context().dialect)));
    std::optional<sql::JavaRegex> pattern;
    if (call.Has("partition_regex_pattern"))
      pattern.emplace(absl::StrCat("\\A(?:", call.Text("partition_regex_pattern"), ")\\z"));
    const Rows rows = call.context().queries().Query(query);
    while (const BatchPtr batch = rows.batches()) {
      for (const std::string_view path : TextViews(*batch->column(0))) {
        if (pattern) pattern->Reset(path);
        if ((!pattern || pattern->Find()) &&
            (selected.empty() || std::ranges::count(selected, path) > 0))
          partitions.emplace(path);
      }
    }
  } catch (const Error& error) {
    Fail(error.kind(), "in the choice of partitions: ", error.what());
  }
  return partitions;
}

StatementResult RunClustering(Invocation& call) {
  call.SetFrom("order", Option::kClusterSortColumns);
  call.SetFrom("order_strategy", Option::kClusterLayout);
  // Java's procedure plans even a partition of one file.
  if (!call.table().WriterOptions(call.options()).Has(Option::kClusterSingleGroups))
    call.options().Set(Option::kClusterSingleGroups, "true");
  return RunRewrite(call, Clusterings, [&](bool only_schedule) {
    const Table opened = call.table();
    ClusterRequest request{.only_schedule = only_schedule};
    if (call.Has("predicate") || call.Has("selected_partitions") ||
        call.Has("partition_regex_pattern"))
      request.partitions = ChosenPartitions(call);
    return opened.Cluster(request, call.service_options());
  });
}

StatementResult RunClean(Invocation& call) {
  Options given;
  for (const auto& [name, option] : {std::pair("clean_policy", Option::kCleanPolicy),
                                     {"retain_commits", Option::kCleanCommits},
                                     {"hours_retained", Option::kCleanHours},
                                     {"file_versions_retained", Option::kCleanVersions},
                                     {"trigger_strategy", Option::kCleanTrigger},
                                     {"trigger_max_commits", Option::kCleanMaxCommits}}) {
    if (call.Has(name)) given.Set(option, call.Text(name));
  }
  call.options() = call.options().With(given);
  if (!call.Flag("schedule_in_line", true))
    Refuse("schedule_in_line => false", "Leave it out, to plan and clean");
  const OperationContext& ctx = call.context().ctx;
  const int64_t start = ctx.clock().NowMillis();
  const ServiceReport report = call.table().Clean({.only_if_due = true}, call.service_options());
  ResultTable rows = call.NewRows();
  if (!report.instants.empty()) {
    const InstantTime& time = report.instants.back();
    const auto plan =
        call.table().timeline().PlanOf<CleanPlan>({.time = time, .action = Action::kClean});
    rows.Add({time.text(), ctx.clock().NowMillis() - start, report.removed.size(),
              plan.earliest_retained.text(), "{}", 2});
  }
  return Reported(rows.Finish(), report);
}

StatementResult RunTtl(Invocation& call) {
  call.SetFrom("ttl_policy", Option::kTtlStrategy);
  call.SetFrom("retain_days", Option::kTtlDays);
  const ServiceReport report = call.table().DropExpiredPartitions(call.service_options());
  ResultTable rows = call.NewRows();
  for (const std::string& partition : report.removed) rows.Add({partition});
  return Reported(rows.Finish(), report);
}

StatementResult ArchiveCommits(Invocation& call) {
  call.SetFrom("min_commits", Option::kKeepMinCommits);
  call.SetFrom("max_commits", Option::kKeepMaxCommits);
  call.SetFrom("retain_commits", Option::kCleanCommits);
  return call.OneRow({0}, call.table().Archive(call.service_options()));
}

StatementResult ShowSavepoints(Invocation& call) {
  ResultTable rows = call.NewRows();
  const std::vector<InstantTime> times = call.table().timeline().Savepoints();
  for (const InstantTime& time : std::views::reverse(times)) rows.Add({time.text()});
  return StatementResult::Of(rows.Finish());
}

StatementResult CreateSavepoint(Invocation& call) {
  const SavepointRequest request{InstantTime(call.Text("commit_time")), call.Text("comments")};
  return call.OneRow({true}, call.table().Savepoint(request, call.service_options()));
}

StatementResult DeleteSavepoint(Invocation& call) {
  std::vector<InstantTime> times;
  for (const std::string& text : SplitList(call.Text("instant_time"))) times.emplace_back(text);
  const std::vector<InstantTime> all = call.table().timeline().Savepoints();
  if (times.empty() && !all.empty()) times = {all.back()};
  if (times.empty()) Fail(ErrorKind::kNotFound, "the table has no savepoint to delete");
  for (const InstantTime& time : times) {
    if (std::ranges::count(all, time) == 0)
      Fail(ErrorKind::kNotFound, "the table has no savepoint ", Quoted(time.text()),
           ". show_savepoints lists those that it has");
  }
  ServiceReport report;
  for (const InstantTime& time : times)
    report.Add(call.table().DeleteSavepoint(time, call.service_options()));
  return call.OneRow({true}, report);
}

StatementResult RollbackToSavepoint(Invocation& call) {
  return call.OneRow(
      {true}, call.table().Restore(InstantTime(call.Text("instant_time")), call.service_options()));
}

StatementResult RollbackToInstant(Invocation& call) {
  return call.OneRow({true}, call.table().RollBack(InstantTime(call.Text("instant_time")),
                                                   call.service_options()));
}

// Java can also keep the plan, to be run again. Parka's next run of that service does so itself.
StatementResult RollbackInflightService(Invocation& call) {
  if (!call.Flag("delete_request_instant_file"))
    Refuse("Rolling a service back and keeping its plan",
           "Give delete_request_instant_file => true, or run the plan again");
  const InstantTime time(call.Text("pending_instant"));
  const Table& table = call.table();
  const Instant* instant = table.timeline().FindWrite(time);
  if (instant == nullptr || instant->completed() || !IsLastingPlan(table.timeline(), *instant))
    Fail(ErrorKind::kNotFound, "no compaction or clustering is pending at ", Quoted(time.text()));
  const OperationContext& ctx = call.context().ctx;
  const int64_t start = ctx.clock().NowMillis();
  const ServiceReport report = table.RollBack(time, call.service_options());
  return call.OneRow({time.text(), ctx.clock().NowMillis() - start}, report);
}

// As in Java, either procedure goes either way.
StatementResult ChangeVersion(Invocation& call) {
  const int version = ParseTableVersion(call.Text("to_version"));
  return call.OneRow({true}, call.table().Upgrade(version, call.service_options()));
}

constexpr const char* kCompactionColumns = "timestamp STRING, operation_size INT, state STRING";
constexpr const char* kClusteringColumns =
    "timestamp STRING, input_group_size INT, state STRING, involved_partitions STRING";

}  // namespace

std::vector<Procedure> ServiceProcedures() {
  return {
      {"run_compaction", "op!, table, path, timestamp, options, instants, limit",
       kCompactionColumns, RunCompaction},
      {"show_compaction", "table, path, limit", kCompactionColumns,
       [](Invocation& call) { return call.Shown(Compactions(call), 20); }},
      {"run_clustering",
       "table, path, predicate, order, show_involved_partition, op, order_strategy, options, "
       "instants, selected_partitions, partition_regex_pattern, limit",
       kClusteringColumns, RunClustering},
      {"show_clustering", "table, path, limit, show_involved_partition", kClusteringColumns,
       [](Invocation& call) { return call.Shown(Clusterings(call), 20); }},
      {"run_clean",
       "table!, schedule_in_line, clean_policy, retain_commits, hours_retained, "
       "file_versions_retained, trigger_strategy, trigger_max_commits, options",
       "start_clean_time STRING, time_taken_in_millis BIGINT, total_files_deleted INT, "
       "earliest_commit_to_retain STRING, bootstrap_part_metadata STRING, version INT",
       RunClean},
      {"run_ttl", "table!, ttl_policy, retain_days, options", "deleted_partitions STRING", RunTtl},
      {"archive_commits", "table, path, min_commits, max_commits, retain_commits, enable_metadata",
       "result INT", ArchiveCommits},
      {"create_savepoint", "table, commit_time, user, comments, path",
       "create_savepoint_result BOOLEAN", CreateSavepoint},
      {"show_savepoints", "table, path", "savepoint_time STRING", ShowSavepoints},
      {"delete_savepoint", "table, instant_time, path", "delete_savepoint_result BOOLEAN",
       DeleteSavepoint},
      {"rollback_to_savepoint", "table, instant_time, path", "rollback_savepoint_result BOOLEAN",
       RollbackToSavepoint},
      {"rollback_to_instant", "table!, instant_time!", "rollback_result BOOLEAN",
       RollbackToInstant},
      {"run_rollback_inflight_tableservice",
       "table, path, pending_instant!, delete_request_instant_file",
       "instant STRING, time_cost STRING", RollbackInflightService},
      {"upgrade_table", "table!, to_version!, options", "result BOOLEAN", ChangeVersion},
      {"downgrade_table", "table!, to_version!, options", "result BOOLEAN", ChangeVersion},
  };
}

}  // namespace parka
