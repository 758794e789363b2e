#include "connectors/distributed/plan.h"

namespace parka {

void to_json(nlohmann::json& json, const InstantTime& time) { json = time.text(); }

void from_json(const nlohmann::json& json, InstantTime& time) {
  time = InstantTime(json.get<std::string>());
}

void to_json(nlohmann::json& json, const FileSlice& slice) {
  json = {{"group", slice.group}, {"logs", slice.logs}};
  if (slice.base) json["base"] = *slice.base;
}

void from_json(const nlohmann::json& json, FileSlice& slice) {
  slice = {.group = json.at("group"), .logs = json.at("logs")};
  if (json.contains("base")) slice.base = json["base"].get<DataFile>();
}

SeenCommits SeenCommits::Of(const Timeline& timeline) {
  SeenCommits seen;
  for (const Instant& commit : timeline.commits()) seen.times.insert(seen.last = commit.time);
  return seen;
}

std::map<InstantTime, bool> SeenCommits::UnseenIn(const Timeline& timeline) const {
  std::map<InstantTime, bool> unseen;
  std::set<InstantTime> missing = times;
  const bool reads_archive = timeline.IsArchived(last);
  for (const Instant& commit : reads_archive ? timeline.CommitsWithArchive() : timeline.commits()) {
    const bool was_archived =
        !times.empty() && commit.time < *times.begin() && timeline.IsArchived(commit.time);
    if (missing.erase(commit.time) == 0 && !was_archived) unseen[commit.time] = false;
  }
  for (const InstantTime& time : missing) {
    if (reads_archive || !timeline.IsArchived(time))
      Fail(ErrorKind::kConflict, "commit ", time, " of ", timeline.table().path,
           " has been rolled back since this was planned. Run it again");
  }
  return unseen;
}

void TaskResult::Add(const TaskResult& other) {
  const Assumptions& theirs = other.outcome.assumptions;
  Assumptions& ours = outcome.assumptions;
  outcome.rows += other.outcome.rows;
  received += other.received;
  if (repeated_key.empty()) repeated_key = other.repeated_key;
  ours.groups_read.insert(theirs.groups_read.begin(), theirs.groups_read.end());
  ours.partitions_lacking_keys.insert(theirs.partitions_lacking_keys.begin(),
                                      theirs.partitions_lacking_keys.end());
  ours.table_lacks_keys = ours.table_lacks_keys || theirs.table_lacks_keys;
  outcome.files.insert(outcome.files.end(), other.outcome.files.begin(), other.outcome.files.end());
  outcome.remembered_deletes.insert(outcome.remembered_deletes.end(),
                                    other.outcome.remembered_deletes.begin(),
                                    other.outcome.remembered_deletes.end());
  staged.insert(staged.end(), other.staged.begin(), other.staged.end());
}

}  // namespace parka
