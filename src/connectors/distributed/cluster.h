// The driver's side of a cluster such as Spark's: it asks for steps, and takes the files that their
// tasks have written into its transaction.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "connectors/distributed/plan.h"
#include "engine/executors.h"

namespace parka {

// See ParkaStep in include/parka/distributed.h, which has the same numbers.
struct Step {
  enum class Kind { kStage = 1, kWrite, kLoad, kRewrite, kIndex };

  Kind kind;
  std::string table;
  StepPlan plan;
  std::vector<std::string> tasks;
  int64_t route_tasks = 0;
};

// Runs a step's tasks, and returns their results.
using StepRunner = std::function<std::vector<std::string>(const Step&)>;

// The bytes that the stage tasks have for each target.
using StagedSizes = std::map<std::string, int64_t>;

class Cluster : public Executors {
 public:
  Cluster(StepRunner run, int64_t cores, int64_t bytes_per_task)
      : run_(std::move(run)), cores_(cores), bytes_per_task_(bytes_per_task) {}

  // The steps of a write: see tasks.h.
  StagedSizes Stage(const std::string& table, const StepPlan& plan) const;
  WriteOutcome Write(const Snapshot& snapshot, StepPlan plan, const StagedSizes& staged,
                     Transaction& transaction) const;
  WriteOutcome Load(const Snapshot& snapshot, StepPlan plan, Transaction& transaction) const;

  std::vector<WriteStat> Rewrite(const Snapshot& snapshot, const std::vector<RewriteTask>& tasks,
                                 const Options& options, Transaction& transaction) const override;
  WrittenEntries WriteEntries(const Snapshot& state, const CommitMetadata* commit,
                              const MetadataTable& table, const IndexUpdate& update,
                              Transaction& transaction) const override;

 private:
  // `transaction` is of the table `written`, which is that of the snapshot or its metadata table.
  TaskResult RunAndAdopt(Step step, const Snapshot& snapshot, const TableContextPtr& written,
                         Transaction& transaction) const;

  StepRunner run_;
  int64_t cores_;
  int64_t bytes_per_task_;
};

}  // namespace parka
