#include "engine/services/clustering.h"

#include <algorithm>
#include <optional>

#include <arrow/record_batch.h>

#include "common/spill/sorting.h"
#include "common/text.h"
#include "core/filegroup/base_writer.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/slice_reader.h"
#include "core/schema/columns.h"
#include "core/transaction/conflicts.h"
#include "core/transaction/starting_writes.h"
#include "engine/executors.h"
#include "engine/index/buckets.h"
#include "engine/services/clustering_plan.h"
#include "engine/services/last_service.h"
#include "engine/services/recovery.h"
#include "engine/services/space_curve.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

ServiceReport RunClusteringPlan(const ServiceRequest& request, const ClusteringPlan& plan,
                                Transaction& transaction) {
  // No write to the planned groups has completed since the plan, so their newest slices are its
  // own.
  const Snapshot snapshot =
      Snapshot::ForPlan(std::make_shared<Timeline>(request.table), transaction.time());
  const bool is_flink_stopped = request.options.Flag(Option::kFlinkBootstrapsIndex);
  CheckFlinkIsStopped(*snapshot.timeline, is_flink_stopped, "cluster rows");
  const std::vector<std::string> sort_fields = SortFields(snapshot, plan.sort_columns);
  // In Java it is whoever runs a plan that chooses a curve.
  const std::string asked = request.options.Text(Option::kClusterLayout);
  const std::string layout = asked == "LINEAR" ? plan.layout : asked;
  CommitMetadata commit{.operation = "CLUSTER"};
  std::vector<PlannedSlice> planned;
  for (const ClusteringPlan::Input& input : plan.inputs)
    planned.insert(planned.end(), input.slices.begin(), input.slices.end());
  std::map<FileGroupId, FileSlice> current;
  for (const FileSlice& slice : ListPlannedSlices(snapshot, planned)) {
    commit.replaced.push_back(slice.group);
    current[slice.group] = slice;
  }
  std::vector<RewriteTask> tasks;
  for (const ClusteringPlan::Input& input : plan.inputs) {
    tasks.push_back({.clusters = true,
                     .output_files = input.output_files,
                     .sort_fields = sort_fields,
                     .layout = layout});
    for (const PlannedSlice& slice : input.slices) {
      if (current.contains(slice.group)) tasks.back().slices.push_back(current.at(slice.group));
    }
  }
  const auto run = [&](size_t i) {
    return ClusterSlices(snapshot, tasks[i], request.options, transaction.ForTasks(), i);
  };
  const auto& executors = request.table->ctx->executors;
  commit.files = executors ? executors->Rewrite(snapshot, tasks, request.options, transaction)
                           : transaction.RunTasks("clustering", tasks.size(), run);
  transaction.Commit(commit, *snapshot.schema, [&](const Timeline& now, auto& /*extra*/) {
    CheckFlinkIsStopped(now, is_flink_stopped, "cluster rows");
    CheckConflicts(snapshot, now, commit, {.own_plan = transaction.time()});
  });
  return {{absl::StrCat("Clustered ", Counted(commit.replaced.size(), "file group"), " into ",
                        commit.files.size(), " as ", transaction.time())},
          {transaction.time()}};
}

}  // namespace

std::vector<WriteStat> ClusterSlices(const Snapshot& snapshot, const RewriteTask& task,
                                     const Options& options, const TaskFiles& files,
                                     size_t number) {
  const std::vector<FileSlice>& slices = task.slices;
  if (slices.empty()) return {};
  const OperationContext& ctx = *snapshot.table().ctx;
  const std::string& partition = slices[0].group.partition;
  const auto read = [&](const SchemaPtr& columns) {
    return Chain(slices.size(),
                 [&, columns](size_t i) { return ReadSlice(snapshot, slices[i], columns); });
  };
  std::optional<SpaceCurve> curve;
  if (task.sort_fields.size() > 1 && (task.layout == "ZORDER" || task.layout == "HILBERT")) {
    curve.emplace(task.layout == "ZORDER" ? SpaceCurve::Kind::kZOrder : SpaceCurve::Kind::kHilbert,
                  task.sort_fields,
                  read(ColumnsHolding(*snapshot.schema->stored, task.sort_fields)), ctx);
  }
  const auto keys = [&](const arrow::RecordBatch& rows) {
    return curve ? curve->Keys(rows) : SortKeys(rows, task.sort_fields);
  };
  BatchStream batches = read(snapshot.schema->stored);
  if (!task.sort_fields.empty()) batches = Sorted(batches, keys, ctx);
  int64_t all_rows = curve ? curve->rows() : 0;
  for (size_t i = 0; !curve && i < slices.size(); ++i)
    all_rows += EstimatedRows(snapshot, slices[i]);
  const int64_t share =
      std::max<int64_t>(all_rows - 1, 0) / std::max<int64_t>(task.output_files, 1) + 1;

  std::vector<WriteStat> stats;
  for (BatchPtr rows = batches(); rows;) {
    if (rows->num_rows() == 0) {
      rows = batches();
      continue;
    }
    const DataFileName name = BaseFileName(snapshot, NewRandomFileId(ctx), files.time, number);
    BaseFileWriter writer(files.create(partition, name, /*has_group=*/false),
                          {partition, name.ToString(), share}, snapshot,
                          ClusteredFileFormat(options, ctx));
    // The last file also takes what the estimate missed.
    const int64_t most = std::ssize(stats) + 1 < task.output_files ? share : INT64_MAX;
    while (rows && writer.rows() < most) {
      ctx.CheckCancelled();
      const int64_t taken = std::min(rows->num_rows(), most - writer.rows());
      writer.Append(rows->Slice(0, taken));
      rows = taken < rows->num_rows() ? rows->Slice(taken) : batches();
    }
    stats.push_back({.group = FileGroupId{partition, name.file_id},
                     .file_name = name.ToString(),
                     .file_size = writer.Finish(),
                     .rows = writer.rows(),
                     .inserts = writer.rows()});
  }
  return stats;
}

void CheckSortColumns(const Snapshot& snapshot, const Options& options) {
  SortFields(snapshot, options.Text(Option::kClusterSortColumns));
}

ServiceReport Cluster(const ServiceRequest& request, bool only_schedule) {
  ClusteringPlan plan;
  std::optional<Transaction> transaction;
  {
    TimelineEditor editor(request.table, request.locking());
    CheckNoRollbackIsPending(*editor.timeline());
    if (!editor.timeline()->commits().empty())
      plan = PlanClustering(request, Snapshot::At(editor.timeline()));
    if (plan.inputs.empty()) return {};
    std::set<std::string> partitions;
    for (const ClusteringPlan::Input& input : plan.inputs)
      partitions.insert(input.slices[0].group.partition);
    const std::string counted = Counted(partitions.size(), "partition");
    if (request.dry_run) return {{"Would cluster " + counted}};
    CheckNoWriteIsStarting(*editor.timeline());
    plan.is_transient = !only_schedule;
    const std::string content = plan.Serialize(request.table->JavaPath());
    const Instant instant = editor.NewInstant(request.table->config.features.has_clustering_action
                                                  ? Action::kClustering
                                                  : Action::kReplaceCommit);
    if (only_schedule) {
      editor.Publish(instant, content);
      return {{absl::StrCat("Planned the clustering ", instant.time, " of ", counted,
                            ". Their rows can't be changed until it has run")},
              {instant.time}};
    }
    transaction.emplace(editor, instant, content);
  }
  return RunClusteringPlan(request, plan, *transaction);
}

ServiceReport RunClusteringPlans(const ServiceRequest& request) {
  ServiceReport report;
  const Timeline timeline(request.table);
  for (const Instant& instant : timeline.Pending()) {
    if (instant.completed_action() != Action::kReplaceCommit || !request.TakesPlan(instant.time))
      continue;
    const auto plan = timeline.PlanOf<ClusteringPlan>(instant);
    if (plan.inputs.empty()) continue;
    if (!plan.strategy.ends_with("SortAndSizeExecutionStrategy") &&
        !plan.strategy.ends_with("SingleFileSortExecutionStrategy")) {
      Fail(ErrorKind::kUnsupported, "the clustering ", instant.time, " is to be run by ",
           plan.strategy,
           ", which Parka can't do. Run it with Java Hudi, or drop it with `parka rollback TABLE ",
           instant.time, "`");
    }
    const std::unique_ptr<Transaction> transaction = ClaimPlan(request, instant.time);
    report.Add(transaction ? RunClusteringPlan(request, plan, *transaction)
                           : ServiceReport{{LeftToOwner(Action::kClustering, instant.time)}});
  }
  return report;
}

bool IsClusteringDue(const Timeline& timeline, int64_t commits) {
  const Instant* last = LastClustering(timeline, /*or_planned=*/true);
  return std::ranges::count_if(timeline.commits(), [&](const Instant& commit) {
           return last == nullptr || commit.time > last->time;
         }) >= commits;
}

}  // namespace parka
