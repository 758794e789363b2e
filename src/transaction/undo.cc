#include "transaction/undo.h"

#include <algorithm>

#include "filegroup/listing.h"
#include "transaction/heartbeat.h"

namespace parka {
namespace {

// A listing finds them whichever kind of markers their writer kept, and if it kept none.
std::map<std::string, PartitionFiles> FilesByInstant(const TableContext& table) {
  std::map<std::string, PartitionFiles> files;
  for (const auto& [group, listed] : FilesByGroup(ListPartitions(table))) {
    for (const ListedFile& file : listed)
      files[file.parts.instant][group.partition].push_back(file.name);
  }
  return files;
}

void FindFiles(const TableContext& table, UndoPlan& plan) {
  std::map<std::string, PartitionFiles> files = FilesByInstant(table);
  for (UndoPlan::Target& target : plan.targets) target.files = std::move(files[target.time]);
}

void DeleteFilesOf(const TableContext& table, const UndoPlan::Target& target) {
  table.storage->DeleteFiles(PathsOf(target.files, table.path), *table.runtime);
  table.storage->Delete(MarkerFolder(table, target.time), Durability::kUnsynced);
}

void Execute(TimelineEditor& editor, const Instant& undo, const UndoPlan& plan,
             bool keeps_requests) {
  const TableContext& table = editor.table();
  editor.Publish(undo.In(InstantState::kInflight));
  for (const UndoPlan::Target& target : plan.targets) {
    const Instant write{.time = target.time, .action = target.action};
    editor.Withdraw(write, InstantState::kCompleted);
    DeleteFilesOf(table, target);
    editor.Withdraw(write, keeps_requests ? InstantState::kInflight : InstantState::kRequested);
    table.storage->Delete(HeartbeatPath(table, target.time), Durability::kUnsynced);
  }
  editor.Complete(undo, plan.SerializeResult(undo, table.path));
}

}  // namespace

std::string MarkerFolder(const TableContext& table, const std::string& instant) {
  return table.PathOf(JoinPath(kMarkerFolder, instant));
}

UndoPlan PlanUndo(const TableContext& table, const std::vector<Instant>& writes) {
  UndoPlan plan;
  for (const Instant& write : writes) plan.targets.push_back({write.time, write.action});
  FindFiles(table, plan);
  return plan;
}

std::string RunUndo(TimelineEditor& editor, const UndoPlan& plan) {
  const TableContext& table = editor.table();
  const Instant undo = editor.NewInstant(plan.savepoint.empty() ? "rollback" : "restore");
  const bool changes_rows = std::ranges::any_of(plan.targets, [&](const UndoPlan::Target& target) {
    return editor.timeline()->IsCommitted(target.time);
  });
  Heartbeat heartbeat(table, undo.time);
  try {
    editor.Publish(undo, plan.Serialize(undo, table.path));
    Execute(editor, undo, plan, /*keeps_requests=*/false);
  } catch (const Error& error) {
    Fail(changes_rows ? ErrorKind::kOutcomeUnknown : error.kind(), "the ", undo.action, " ",
         undo.time, " was interrupted: ", error.what(),
         ". If `parka timeline` shows it, the next write or `parka rollback` finishes it");
  }
  heartbeat.Remove();
  return undo.time;
}

void FinishUndo(TimelineEditor& editor, const Instant& undo) {
  const TimelinePtr timeline = editor.timeline();
  auto plan = timeline->PlanOf<UndoPlan>(undo);
  std::erase_if(plan.targets, [&](const UndoPlan::Target& target) {
    return !timeline->IsBeingUndone(target.time);
  });
  if (plan.targets.empty()) return editor.Withdraw(undo);
  // Java also rolls back a failed attempt at a plan, which is then to be run again.
  const Instant* write = timeline->FindWrite(plan.targets[0].time);
  const bool keeps_requests = undo.action == "rollback" && write != nullptr &&
                              write->action == "compaction" &&
                              OwnerOf(editor.table(), undo.time) != Owner::kDeadParka;
  Heartbeat heartbeat(editor.table(), undo.time);
  FindFiles(editor.table(), plan);
  Execute(editor, undo, plan, keeps_requests);
  heartbeat.Remove();
}

void UndoAttempt(TimelineEditor& editor, const Instant& plan) {
  DeleteFilesOf(editor.table(), PlanUndo(editor.table(), {plan}).targets[0]);
  editor.Withdraw(plan, InstantState::kInflight);
}

std::map<std::string, PartitionFiles> FindOrphans(const TableContextPtr& table) {
  // In this order, since an instant is requested before its files are made.
  std::map<std::string, PartitionFiles> files = FilesByInstant(*table);
  const Timeline timeline(table);
  std::erase_if(files, [&](const auto& entry) {
    return timeline.FindWrite(entry.first) != nullptr || timeline.IsArchived(entry.first);
  });
  return files;
}

}  // namespace parka
