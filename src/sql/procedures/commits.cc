// The procedures that show what commits wrote.
#include <algorithm>
#include <ranges>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "core/timeline/archive.h"
#include "sql/procedures/invocation.h"
#include "sql/procedures/records.h"

namespace parka {
namespace {

using nlohmann::json;

// Oldest first.
std::vector<Instant> CompletedWrites(std::vector<Instant> instants) {
  std::erase_if(instants,
                [](const Instant& each) { return !each.is_write() || !each.completed(); });
  return instants;
}

std::vector<Instant> ArchivedWrites(Invocation& call, const Timeline& timeline) {
  const auto bound = [&](const char* name, int64_t days_ago) {
    constexpr int64_t kMillisPerDay = 86'400'000;
    const int64_t now = call.context().ctx.clock().NowMillis();
    return call.Text(name).empty() ? InstantTime::FromMillis(now - days_ago * kMillisPerDay)
                                   : InstantTime(call.Text(name));
  };
  std::vector<Instant> writes =
      CompletedWrites(ReadArchive(timeline.table(), /*with_commits=*/true));
  std::erase_if(writes, [start = bound("start_ts", 10), end = bound("end_ts", 1)](
                            const Instant& each) { return each.time <= start || each.time > end; });
  return writes;
}

// The newest `limit` of them, newest first.
auto NewestOf(const std::vector<Instant>& commits, const Invocation& call) {
  return commits | std::views::reverse | std::views::take(call.Limit(10));
}

StatementResult ShowTotals(Invocation& call, const Timeline& timeline,
                           const std::vector<Instant>& commits, bool with_action) {
  ResultTable rows = call.NewRows();
  for (const Instant& commit : NewestOf(commits, call)) {
    const WriteTotals totals = WriteTotals::Of(RecordOf(timeline, commit));
    std::vector<ResultTable::Cell> row = {commit.time.text(), commit.sort_time().text()};
    if (with_action) row.emplace_back(std::string(commit.action_name()));
    row.insert(row.end(), {totals.bytes, totals.added_files, totals.updated_files,
                           totals.partitions, totals.rows, totals.updates, totals.errors});
    rows.Add(row);
  }
  return call.Shown(rows, 10);
}

StatementResult ShowWriteStats(Invocation& call, const Timeline& timeline,
                               const std::vector<Instant>& commits) {
  ResultTable rows = call.NewRows();
  for (const Instant& commit : std::views::reverse(commits)) {
    const json record = RecordOf(timeline, commit);
    for (const json& files : FieldOf(record, "partitionToWriteStats")) {
      for (const json& file : files) {
        std::vector<ResultTable::Cell> row = {commit.time.text(), commit.sort_time().text(),
                                              std::string(commit.action_name())};
        for (const char* name : {"partitionPath", "fileId", "prevCommit"})
          row.emplace_back(TextOfField(file, name));
        for (const char* name :
             {"numWrites", "numInserts", "numDeletes", "numUpdateWrites", "totalWriteErrors",
              "totalLogBlocks", "totalCorruptLogBlock", "totalRollbackBlocks", "totalLogRecords",
              "totalUpdatedRecordsCompacted", "totalWriteBytes"})
          row.emplace_back(NumberOfField(file, name));
        rows.Add(row);
      }
    }
  }
  return call.Shown(rows, 10);
}

// The one that `instant_time` names, or else the newest.
struct ChosenCommit {
  std::string time;
  std::string action;
  json record;

  explicit ChosenCommit(Invocation& call) : time(call.Text("instant_time")) {
    const Timeline& timeline = call.table().timeline();
    const std::vector<Instant> commits = CompletedWrites(timeline.instants());
    if (time.empty() && !commits.empty()) time = commits.back().time.text();
    const auto commit = std::ranges::find(commits, InstantTime(time), &Instant::time);
    if (commit == commits.end())
      Fail(ErrorKind::kNotFound, "the active timeline has no commit ", Quoted(time),
           ". show_commits lists those that it has");
    action = commit->action_name();
    record = RecordOf(timeline, *commit);
  }
};

StatementResult ShowCommitFiles(Invocation& call) {
  const ChosenCommit commit(call);
  ResultTable rows = call.NewRows();
  for (const auto& [partition, files] : FieldOf(commit.record, "partitionToWriteStats").items()) {
    for (const json& file : files) {
      rows.Add({commit.action, partition, TextOfField(file, "fileId"),
                TextOfField(file, "prevCommit"), NumberOfField(file, "numUpdateWrites"),
                NumberOfField(file, "numWrites"), NumberOfField(file, "totalWriteBytes"),
                NumberOfField(file, "totalWriteErrors"), NumberOfField(file, "fileSizeInBytes")});
    }
  }
  return call.Shown(rows, 10);
}

StatementResult ShowCommitPartitions(Invocation& call) {
  const ChosenCommit commit(call);
  ResultTable rows = call.NewRows();
  for (const auto& [partition, files] : FieldOf(commit.record, "partitionToWriteStats").items()) {
    WriteTotals totals;
    totals.AddPartition(files);
    rows.Add({commit.action, partition, totals.added_files, totals.updated_files, totals.inserts,
              totals.updates, totals.bytes, totals.errors});
  }
  return call.Shown(rows, 10);
}

StatementResult ShowCommitWriteStats(Invocation& call) {
  const ChosenCommit commit(call);
  const WriteTotals totals = WriteTotals::Of(commit.record);
  ResultTable rows = call.NewRows();
  // Java divides doubles, and casts the infinity.
  const int64_t of_no_rows = totals.bytes > 0 ? INT64_MAX : 0;
  rows.Add({commit.action, totals.bytes, totals.rows,
            totals.rows > 0 ? (totals.bytes + totals.rows - 1) / totals.rows : of_no_rows});
  return call.Shown(rows, 10);
}

StatementResult ShowCommitExtraMetadata(Invocation& call) {
  const ChosenCommit commit(call);
  ResultTable rows = call.NewRows();
  const json& extra = FieldOf(commit.record, "extraMetadata");
  const std::string wanted(absl::StripAsciiWhitespace(call.Text("metadata_key")));
  for (const auto& item : extra.items()) {
    if (!call.Has("metadata_key") || item.key() == wanted)
      rows.Add({commit.time, commit.action, item.key(), TextOfField(extra, item.key().c_str())});
  }
  return call.Shown(rows, 100);
}

StatementResult CompareCommits(Invocation& call) {
  const Table& source = call.table();
  const Table target = Table::Open(call.context().ctx, call.Text("path"), call.options());
  std::vector<Instant> ahead = CompletedWrites(source.timeline().instants());
  std::vector<Instant> behind = CompletedWrites(target.timeline().instants());
  const auto newest = [](const std::vector<Instant>& commits) {
    return commits.empty() ? InstantTime::Earliest() : commits.back().time;
  };
  const bool is_behind = newest(behind) > newest(ahead);
  if (is_behind) std::swap(ahead, behind);
  std::vector<std::string> times;
  for (const Instant& commit : ahead) {
    if (commit.time > newest(behind)) times.push_back(commit.time.text());
  }
  return call.OneRow({absl::StrCat(
      "Source ", source.config().name, " is ", is_behind ? "behind" : "ahead", " by ", times.size(),
      " commits. Commits to catch up - [", JoinList(times, ", "), "]")});
}

StatementResult ShowWriteAmplification(Invocation& call) {
  ResultTable rows = call.NewRows();
  const auto add = [&](const std::string& label, const WriteTotals& totals) {
    const std::string factor =
        totals.updates == 0 ? "00"
                            : absl::StrFormat("%.2f", static_cast<float>(totals.rows) /
                                                          static_cast<float>(totals.updates));
    rows.Add({label, totals.updates, totals.rows, std::string(absl::StripPrefix(factor, "0"))});
  };
  const Timeline& timeline = call.table().timeline();
  WriteTotals all;
  for (const Instant& commit : CompletedWrites(timeline.instants())) {
    if (commit.action == Action::kDeltaCommit) continue;
    const WriteTotals totals = WriteTotals::Of(RecordOf(timeline, commit));
    add(commit.time.text(), totals);
    all.updates += totals.updates;
    all.rows += totals.rows;
  }
  add("Total", all);
  return call.Shown(rows, 10);
}

std::string TotalsColumns(bool with_action) {
  return absl::StrCat(
      "commit_time STRING, state_transition_time STRING, ", with_action ? "action STRING, " : "",
      "total_bytes_written BIGINT, total_files_added BIGINT, total_files_updated BIGINT, "
      "total_partitions_written BIGINT, total_records_written BIGINT, "
      "total_update_records_written BIGINT, total_errors BIGINT");
}

constexpr const char* kWriteStatColumns =
    "commit_time STRING, state_transition_time STRING, action STRING, partition STRING, "
    "file_id STRING, previous_commit STRING, num_writes BIGINT, num_inserts BIGINT, "
    "num_deletes BIGINT, num_update_writes BIGINT, total_errors BIGINT, "
    "total_log_blocks BIGINT, total_corrupt_log_blocks BIGINT, total_rollback_blocks BIGINT, "
    "total_log_records BIGINT, total_updated_records_compacted BIGINT, "
    "total_bytes_written BIGINT";

}  // namespace

std::vector<Procedure> CommitProcedures() {
  return {
      {"show_commits", "table!, limit", TotalsColumns(true),
       [](Invocation& call) {
         const Timeline& timeline = call.table().timeline();
         return ShowTotals(call, timeline, CompletedWrites(timeline.instants()), true);
       }},
      {"show_commits_metadata", "table!, limit", kWriteStatColumns,
       [](Invocation& call) {
         const Timeline& timeline = call.table().timeline();
         return ShowWriteStats(call, timeline, CompletedWrites(timeline.instants()));
       }},
      {"show_archived_commits", "table!, limit, start_ts, end_ts", TotalsColumns(false),
       [](Invocation& call) {
         const Timeline& timeline = call.table().timeline();
         return ShowTotals(call, timeline, ArchivedWrites(call, timeline), false);
       }},
      {"show_archived_commits_metadata", "table!, limit, start_ts, end_ts", kWriteStatColumns,
       [](Invocation& call) {
         const Timeline& timeline = call.table().timeline();
         return ShowWriteStats(call, timeline, ArchivedWrites(call, timeline));
       }},
      {"show_commit_files", "table!, limit, instant_time!",
       "action STRING, partition_path STRING, file_id STRING, previous_commit STRING, "
       "total_records_updated BIGINT, total_records_written BIGINT, total_bytes_written BIGINT, "
       "total_errors BIGINT, file_size BIGINT",
       ShowCommitFiles},
      {"show_commit_partitions", "table!, limit, instant_time!",
       "action STRING, partition_path STRING, total_files_added BIGINT, "
       "total_files_updated BIGINT, total_records_inserted BIGINT, "
       "total_records_updated BIGINT, total_bytes_written BIGINT, total_errors BIGINT",
       ShowCommitPartitions},
      {"show_commit_write_stats", "table!, limit, instant_time!",
       "action STRING, total_bytes_written BIGINT, total_records_written BIGINT, "
       "avg_record_size BIGINT",
       ShowCommitWriteStats},
      {"show_commit_extra_metadata", "table!, limit, instant_time, metadata_key",
       "instant_time STRING, action STRING, metadata_key STRING, metadata_value STRING",
       ShowCommitExtraMetadata},
      {"commits_compare", "table!, path!", "compare_detail STRING", CompareCommits},
      {"stats_wa", "table!, limit",
       "commit_time STRING, total_upserted BIGINT, total_written BIGINT, "
       "write_amplification_factor STRING",
       ShowWriteAmplification},
  };
}

}  // namespace parka
