#include "connectors/distributed/task_setting.h"

namespace parka {

Options TaskSetting::AllOptions() const {
  Options all = options;
  for (const auto& [key, value] : plan.options) all.Set(key, value, ctx.warn);
  return all;
}

Staging::Staging(const TableContext& table, const StepPlan& plan) : table_(table), plan_(plan) {
  if (IsAwaited()) return;
  Fail(ErrorKind::kIo, "this executor doesn't see the driver's ", plan.staging_folder,
       ". Keep the table on storage that they share");
}

Staging::~Staging() {
  try {
    for (const std::string& path : unfinished_) table_.storage->Delete(path, Durability::kUnsynced);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): this driver or the next sweeps them.
  }
}

bool Staging::IsAwaited() const {
  return table_.storage->OpenIfExists(JoinPath(plan_.staging_folder, kStagingProof)) != nullptr;
}

TaskFiles Staging::ForTasks() {
  return {plan_.instant, plan_.attempt, std::bind_front(&Staging::Create, this)};
}

void Staging::Add(const TaskResult& result) {
  const std::scoped_lock lock(mutex_);
  result_.Add(result);
}

std::string Staging::Finish() {
  if (!unfinished_.empty() && !IsAwaited())
    Fail(ErrorKind::kCancelled, "the driver no longer waits for this task");
  unfinished_.clear();
  return ToJson(result_);
}

std::unique_ptr<OutputFile> Staging::Create(const std::string& partition, const DataFileName& name,
                                            bool has_group) {
  const StagedFile file{partition, name, has_group, table_.ctx->NewUuid()};
  const std::scoped_lock lock(mutex_);
  result_.staged.push_back(file);
  return table_.storage->Create(
      unfinished_.emplace_back(JoinPath(plan_.staging_folder, file.staged_name)));
}

}  // namespace parka
