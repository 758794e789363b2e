#include "engine/write/write_execution.h"

#include <algorithm>
#include <vector>

#include "engine/index/remembered_deletes.h"
#include "engine/write/group_task.h"

namespace parka {
namespace {

int64_t MaxBytesHeld(const std::vector<GroupTask>& tasks, bool writes_logs) {
  int64_t max_bytes = 0;
  for (const GroupTask& task : tasks) {
    int64_t bytes = task.insert_count > 0
                        ? (task.inserts->bytes() / task.inserts->rows() + 1) * task.insert_count
                        : 0;
    if (const auto& changes = task.changes) {
      const bool rewrites = !writes_logs || changes->needs_rewrite || task.insert_count > 0;
      bytes +=
          (changes->rows ? changes->rows->bytes() : 0) + (rewrites ? changes->slice.bytes() : 0);
    }
    max_bytes = std::max(max_bytes, kHeldBytesPerByte * bytes);
  }
  return max_bytes;
}

}  // namespace

WriteOutcome ExecuteWrite(const Snapshot& snapshot, const WriteSettings& settings,
                          const PlannedWrite& plan, Transaction& transaction) {
  const WriteJob job{snapshot, settings, plan.key_column, transaction.time(),
                     transaction.ForTasks().create};
  WriteOutcome outcome = plan.outcome;
  std::vector<GroupTask> tasks = plan.tasks;
  transaction.MarkFiles(NameFirstFiles(job, tasks));
  outcome.files = transaction.RunTasks(
      "writing", tasks.size(), [&](size_t i) { return RunGroupTask(job, tasks[i], i); },
      MaxBytesHeld(tasks, snapshot.table().config.merge_on_read &&
                              !snapshot.schema->has_operation_column()));
  outcome.remembered_deletes = plan.deletes->Store(transaction.time());
  return outcome;
}

}  // namespace parka
