// What passes between a driver and its tasks, as JSON. It holds no credentials, and is never
// stored.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "connectors/distributed/statement.h"
#include "core/config/instant_time.h"
#include "engine/services/service.h"
#include "engine/write/write_transaction.h"

template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  // NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
  static void to_json(json& text, const std::optional<Value>& value) {
    if (value) text = *value;
  }
  static void from_json(const json& text, std::optional<Value>& value) {
    if (!text.is_null()) value = text.get<Value>();
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace parka {

// The commits that the driver saw.
struct SeenCommits {
  std::set<InstantTime> times;
  InstantTime last;

  static SeenCommits Of(const Timeline& timeline);
  // For Snapshot::exceptions. Throws kConflict if that state can't be had from this timeline.
  std::map<InstantTime, bool> UnseenIn(const Timeline& timeline) const;
};

// What all the tasks of one step share.
struct StepPlan {
  SeenCommits seen;
  // The input's, for a write: see SchemaToText.
  std::string columns;
  // The write's, without the settings of storage.
  std::map<std::string, std::string> options;
  WriteStatement statement;
  // For the targets that are too large for one route task: among how many they are divided.
  std::map<std::string, int32_t> shards;
  // How many tasks follow the step's last shuffle. No earlier kind that writes files has more.
  int64_t last_tasks = 1;
  std::string indexing;  // See index_tasks.h.
  // Of the transaction, once there is one:
  InstantTime instant;
  uint32_t attempt = 0;
  std::string staging_folder;
};

// An empty file in the staging folder, for as long as the driver waits for its tasks. An executor
// that never sees it doesn't share the driver's storage.
inline constexpr std::string_view kStagingProof = "_driver";

// A task writes its files out of sight, and the driver moves those of the attempt that counts.
struct StagedFile {
  std::string partition;
  DataFileName name;
  bool has_group = false;
  std::string staged_name;
};

struct TaskResult {
  WriteOutcome outcome;
  std::vector<StagedFile> staged;
  uint64_t received = 0;     // See Receive. Those of all the tasks must add up to 0.
  std::string repeated_key;  // See WrittenEntries.

  void Add(const TaskResult& other);
};

// NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
void to_json(nlohmann::json& json, const InstantTime& time);
void from_json(const nlohmann::json& json, InstantTime& time);
// NOLINTEND(readability-identifier-naming)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileGroupId, partition, file_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFileName, file_id, instant, write_token, log_version,
                                   extension)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, name, parts, size, commits, committed_size,
                                   is_named_by_no_commit)
// NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
void to_json(nlohmann::json& json, const FileSlice& slice);
void from_json(const nlohmann::json& json, FileSlice& slice);
// NOLINTEND(readability-identifier-naming)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RewriteTask, slices, clusters, output_files, sort_fields, layout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowCounts, inserted, updated, deleted, stale, superseded, absent,
                                   duplicates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assumptions, groups_read, partitions_lacking_keys,
                                   table_lacks_keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteStat, group, file_name, previous_commit, file_size, rows,
                                   inserts, updates, deletes, change_file, change_file_size,
                                   base_file, earlier_logs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RememberedDeleteFile, name, size, newest_millis)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteOutcome, rows, assumptions, files, remembered_deletes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SeenCommits, times, last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MergeActions, clauses, is_upsert)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteStatement, kind, merge)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepPlan, seen, columns, options, statement, shards, last_tasks,
                                   indexing, instant, attempt, staging_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StagedFile, partition, name, has_group, staged_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskResult, outcome, staged, received, repeated_key)

template <typename Value>
std::string ToJson(const Value& value) {
  return nlohmann::json(value).dump();
}

template <typename Value>
Value FromJson(std::string_view text) {
  return nlohmann::json::parse(text).get<Value>();
}

}  // namespace parka
