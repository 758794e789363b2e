// What every task of a cluster works with: its setting, its buffers, and the files that it stages.
// Any task may be run again, or twice at once: none changes the table.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/spill/batch_buffer.h"
#include "connectors/distributed/plan.h"

namespace parka {

struct TaskSetting {
  const OperationContext& ctx;
  std::string table;
  // How to reach the table. The plan's options go on top.
  Options options;
  StepPlan plan;
  // Its index among the step's tasks of its kind.
  int64_t index = 0;

  Options AllOptions() const;
};

// Collects the files of one attempt at a task, and deletes them unless it finishes. Thread-safe.
class Staging {
 public:
  Staging(const TableContext& table, const StepPlan& plan);
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  TaskFiles ForTasks();
  void Add(const TaskResult& result);
  void Add(const WriteOutcome& outcome) { Add(TaskResult{outcome}); }
  // Returns a TaskResult. Throws if the driver no longer waits for it.
  std::string Finish();

 private:
  bool IsAwaited() const;
  std::unique_ptr<OutputFile> Create(const std::string& partition, const DataFileName& name,
                                     bool has_group);

  const TableContext& table_;
  const StepPlan& plan_;
  std::mutex mutex_;
  TaskResult result_;
  std::vector<std::string> unfinished_;
};

// Buffers by name, in one budget.
template <typename Name>
class Buffers {
 public:
  explicit Buffers(const OperationContext& ctx)
      : area_(std::make_shared<SpillArea>(ctx, ctx.buffer_budget())) {}

  BatchBuffer& operator[](const Name& name) {
    std::shared_ptr<BatchBuffer>& buffer = buffers_[name];
    if (!buffer) buffer = std::make_shared<BatchBuffer>(area_);
    return *buffer;
  }

  std::map<Name, std::shared_ptr<BatchBuffer>> Seal() {
    for (const auto& [name, buffer] : buffers_) buffer->Seal();
    return std::move(buffers_);
  }

 private:
  std::shared_ptr<SpillArea> area_;
  std::map<Name, std::shared_ptr<BatchBuffer>> buffers_;
};

}  // namespace parka
