// The procedures that show the timeline, its cleans and its rollbacks.
#include <algorithm>
#include <ranges>

#include <absl/time/time.h>

#include "common/text.h"
#include "core/timeline/archive.h"
#include "core/timeline/rollback_records.h"
#include "sql/procedures/invocation.h"
#include "sql/procedures/records.h"

namespace parka {
namespace {

using nlohmann::json;

// Newest first, with the archived ones if the call asks for those.
std::vector<Instant> ShownInstants(const Invocation& call, const Timeline& timeline) {
  std::vector<Instant> instants = timeline.instants();
  if (call.Flag("showarchived")) {
    std::ranges::move(ReadArchive(timeline.table(), /*with_commits=*/true),
                      std::back_inserter(instants));
  }
  std::ranges::stable_sort(instants, std::greater(), &Instant::time);
  return instants;
}

// The times of the writes that a rollback undoes.
std::vector<std::string> RolledBackBy(const Timeline& timeline, const Instant& rollback) {
  if (!rollback.completed()) {
    const auto plan = timeline.PlanOf<RollbackPlan>(rollback);
    if (plan.targets.empty()) return {};
    return {plan.targets[0].time.text()};
  }
  const json record = RecordOf(timeline, rollback);
  const json& times = FieldOf(record, "commitsRollback");
  return {times.begin(), times.end()};
}

// When the instant reached each of its three states, by this machine's clock.
std::vector<ResultTable::Cell> TimesOfStates(const Timeline& timeline, const Instant& instant) {
  const auto text = [](int64_t millis, absl::TimeZone zone) {
    return absl::FormatTime("%m-%d %H:%M:%S", absl::FromUnixMillis(millis), zone);
  };
  std::vector<ResultTable::Cell> times(3, std::optional<std::string>());
  if (!instant.archived_content) {
    for (const Instant& file : timeline.FilesOf(instant))
      times[static_cast<size_t>(file.state)] =
          text(timeline.ModifiedMillis(file), absl::LocalTimeZone());
    return times;
  }
  for (size_t state = 0; state < times.size(); ++state) {
    if (const auto millis = (state == 2 ? instant.sort_time() : instant.time).ToMillis())
      times[state] = text(*millis, absl::UTCTimeZone());
  }
  return times;
}

StatementResult ShowTimeline(Invocation& call) {
  const Timeline& timeline = call.table().timeline();
  const std::vector<Instant> instants = ShownInstants(call, timeline);
  std::map<std::string, std::string> notes;
  for (const Instant& instant : instants) {
    if (instant.action != Action::kRollback) continue;
    const std::vector<std::string> times = RolledBackBy(timeline, instant);
    if (times.empty()) continue;
    notes[instant.time.text()] =
        (instant.completed() ? "Rolled back: " : "Rolls back ") + JoinList(times, ", ");
    for (const std::string& time : times) notes[time] = "Rolled back by: " + instant.time.text();
  }
  ResultTable rows = call.NewRows();
  const InstantTime start(call.Text("starttime"));
  const InstantTime end(call.Text("endtime"));
  for (const Instant& instant : instants) {
    if (instant.time < start || (!end.empty() && instant.time > end)) continue;
    std::vector<ResultTable::Cell> row = {instant.time.text(), std::string(instant.action_name()),
                                          StateOf(instant)};
    std::ranges::move(TimesOfStates(timeline, instant), std::back_inserter(row));
    row.insert(row.end(), {instant.archived_content ? "ARCHIVED" : "ACTIVE",
                           NullIfEmpty(notes[instant.time.text()])});
    rows.Add(row);
  }
  // A closed range has no limit.
  return start.empty() || end.empty() ? call.Shown(rows, 20) : call.Filtered(rows.Finish());
}

// Each completed one, newest first, with its first four columns.
void VisitCleans(Invocation& call,
                 const std::function<void(std::vector<ResultTable::Cell>, const json&)>& visit) {
  const Timeline& timeline = call.table().timeline();
  for (const Instant& instant : ShownInstants(call, timeline)) {
    if (instant.action != Action::kClean || !instant.completed()) continue;
    const json record = RecordOf(timeline, instant);
    if (record.is_null() && instant.archived_content)
      Refuse("Showing archived cleans below table version 8", "Leave showArchived out");
    visit({instant.time.text(), instant.sort_time().text(), "clean",
           TextOfField(record, "startCleanTime")},
          record);
  }
}

StatementResult ShowCleans(Invocation& call) {
  ResultTable rows = call.NewRows();
  VisitCleans(call, [&](std::vector<ResultTable::Cell> row, const json& clean) {
    for (const char* name : {"timeTakenInMillis", "totalFilesDeleted", "earliestCommitToRetain",
                             "lastCompletedCommitTimestamp", "version"})
      row.emplace_back(TextOfField(clean, name));
    rows.Add(row);
  });
  return call.Shown(rows, 10);
}

StatementResult ShowCleanedPartitions(Invocation& call) {
  ResultTable rows = call.NewRows();
  VisitCleans(call, [&](const std::vector<ResultTable::Cell>& first, const json& clean) {
    for (const auto& [partition, files] : FieldOf(clean, "partitionMetadata").items()) {
      std::vector<ResultTable::Cell> row = first;
      row.insert(
          row.end(),
          {partition, TextOfField(files, "policy"), FieldOf(files, "deletePathPatterns").size(),
           FieldOf(files, "successDeleteFiles").size(), FieldOf(files, "failedDeleteFiles").size(),
           TextOfField(files, "isPartitionDeleted"), TextOfField(clean, "timeTakenInMillis"),
           TextOfField(clean, "totalFilesDeleted")});
      rows.Add(row);
    }
  });
  return call.Shown(rows, 10);
}

StatementResult ShowCleanPlans(Invocation& call) {
  const Timeline& timeline = call.table().timeline();
  ResultTable rows = call.NewRows();
  for (const Instant& instant : ShownInstants(call, timeline)) {
    if (instant.action != Action::kClean) continue;
    // As in Java, an archived plan has only nulls.
    const json plan = instant.archived_content
                          ? json()
                          : RecordOf(timeline, instant.In(InstantState::kRequested));
    const auto count = [&](const char* name) {
      return NullIfEmpty(plan.is_null() ? "" : absl::StrCat(FieldOf(plan, name).size()));
    };
    std::vector<std::string> extra;
    for (const auto& [key, value] : FieldOf(plan, "extraMetadata").items())
      extra.push_back(absl::StrCat(key, "=", value.get<std::string>()));
    rows.Add({instant.time.text(), StateOf(instant), "clean",
              TextOfField(FieldOf(plan, "earliestInstantToRetain"), "timestamp"),
              TextOfField(plan, "lastCompletedCommitTimestamp"), TextOfField(plan, "policy"),
              TextOfField(plan, "version"), count("filePathsToBeDeletedPerPartition"),
              count("partitionsToBeDeleted"), NullIfEmpty(JoinList(extra, ", "))});
  }
  return call.Shown(rows, 10);
}

StatementResult ShowRollbacks(Invocation& call) {
  const Timeline& timeline = call.table().timeline();
  ResultTable rows = call.NewRows();
  for (const Instant& instant : timeline.instants()) {
    if (instant.action != Action::kRollback || !instant.completed()) continue;
    const json record = RecordOf(timeline, instant);
    for (const json& time : FieldOf(record, "commitsRollback")) {
      rows.Add({TextOfField(record, "startRollbackTime"), time.get<std::string>(),
                TextOfField(record, "totalFilesDeleted"), TextOfField(record, "timeTakenInMillis"),
                FieldOf(record, "partitionMetadata").size()});
    }
  }
  return call.Shown(rows, 10);
}

StatementResult ShowRollbackDetail(Invocation& call) {
  const Timeline& timeline = call.table().timeline();
  const auto rollback = std::ranges::find_if(timeline.instants(), [&](const Instant& each) {
    return each.action == Action::kRollback && each.completed() &&
           each.time.text() == call.Text("instant_time");
  });
  if (rollback == timeline.instants().end())
    Fail(ErrorKind::kNotFound, "the active timeline has no rollback ",
         Quoted(call.Text("instant_time")), ". show_rollbacks lists those that it has");
  const json record = RecordOf(timeline, *rollback);
  const std::string times = "[" + JoinList(RolledBackBy(timeline, *rollback), ", ") + "]";
  ResultTable rows = call.NewRows();
  for (const auto& [partition, files] : FieldOf(record, "partitionMetadata").items()) {
    for (const bool succeeded : {true, false}) {
      for (const json& file :
           FieldOf(files, succeeded ? "successDeleteFiles" : "failedDeleteFiles"))
        rows.Add({TextOfField(record, "startRollbackTime"), times, partition,
                  file.get<std::string>(), succeeded});
    }
  }
  return call.Shown(rows, 10);
}

// Whether the record of a clean, a rollback or a restore lists the file among those it deleted.
bool HasDeleted(const json& record, const std::string& file) {
  for (const json& partition : FieldOf(record, "partitionMetadata")) {
    for (const json& path : FieldOf(partition, "successDeleteFiles")) {
      if (BaseName(path.get<std::string>()) == file) return true;
    }
  }
  return std::ranges::any_of(FieldOf(record, "hoodieRestoreMetadata"), [&](const json& rollbacks) {
    return std::ranges::any_of(rollbacks, [&](const json& one) { return HasDeleted(one, file); });
  });
}

StatementResult ShowFileStatus(Invocation& call) {
  const Timeline& timeline = call.table().timeline();
  const TableContext& table = timeline.table();
  if (!call.Has("partition") && !table.config.partition_fields.empty())
    Fail(ErrorKind::kInvalidInput, "the table is partitioned. Give the file's partition");
  const std::string file = call.Text("file");
  const std::string path = table.PathOf(JoinPath(call.Text("partition"), file));
  std::vector<ResultTable::Cell> row = {"exist", "", "", "active", path};
  if (!table.storage->OpenIfExists(path)) {
    row = {"unknown", "", "", "", ""};
    std::vector<Instant> instants = ReadArchive(table, /*with_commits=*/true);
    std::ranges::copy(timeline.instants(), std::back_inserter(instants));
    for (const Instant& instant : std::views::reverse(instants)) {
      const bool deletes = instant.action == Action::kClean || instant.is_rollback_or_restore();
      if (!deletes || !instant.completed() || !HasDeleted(RecordOf(timeline, instant), file))
        continue;
      row = {"deleted", std::string(instant.action_name()), instant.time.text(),
             instant.archived_content ? "archived" : "active", ""};
      break;
    }
  }
  ResultTable rows = call.NewRows();
  rows.Add(row);
  return call.Filtered(rows.Finish());
}

}  // namespace

std::vector<Procedure> TimelineProcedures() {
  return {
      {"show_timeline", "table, path, limit, showarchived, filter, starttime, endtime",
       "instant_time STRING, action STRING, state STRING, requested_time STRING, "
       "inflight_time STRING, completed_time STRING, timeline_type STRING, "
       "rollback_info STRING",
       ShowTimeline},
      {"show_cleans", "table!, limit, showarchived, filter",
       "clean_time STRING, state_transition_time STRING, action STRING, "
       "start_clean_time STRING, time_taken_in_millis BIGINT, total_files_deleted INT, "
       "earliest_commit_to_retain STRING, last_completed_commit_timestamp STRING, version INT",
       ShowCleans},
      {"show_cleans_metadata", "table!, limit, showarchived, filter",
       "clean_time STRING, state_transition_time STRING, action STRING, "
       "start_clean_time STRING, partition_path STRING, policy STRING, "
       "delete_path_patterns INT, success_delete_files INT, failed_delete_files INT, "
       "is_partition_deleted BOOLEAN, time_taken_in_millis BIGINT, total_files_deleted INT",
       ShowCleanedPartitions},
      {"show_clean_plans", "table!, limit, showarchived, filter",
       "plan_time STRING, state STRING, action STRING, earliest_instant_to_retain STRING, "
       "last_completed_commit_timestamp STRING, policy STRING, version INT, "
       "total_partitions_to_clean INT, total_partitions_to_delete INT, extra_metadata STRING",
       ShowCleanPlans},
      {"show_file_status", "table, path, partition, file!, filter",
       "status STRING, action STRING, instant STRING, timeline STRING, full_path STRING",
       ShowFileStatus},
      {"show_rollbacks", "table!, limit",
       "instant STRING, rollback_instant STRING, total_files_deleted INT, "
       "time_taken_in_millis BIGINT, total_partitions INT",
       ShowRollbacks},
      {"show_rollback_detail", "table!, limit, instant_time!",
       "instant STRING, rollback_instant STRING, partition STRING, deleted_file STRING, "
       "succeeded BOOLEAN",
       ShowRollbackDetail},
  };
}

}  // namespace parka
