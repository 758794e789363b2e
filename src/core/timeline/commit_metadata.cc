#include "core/timeline/commit_metadata.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "core/config/file_names.h"
#include "core/timeline/commit_record.h"
#include "storage/storage.h"

namespace parka {
namespace {

using nlohmann::json;

template <typename T>
T Get(const json& object, const char* key) {
  const json& value = FieldOf(object, key);
  return value.is_null() ? T() : value.get<T>();
}

json ToJson(const WriteStat& file) {
  json stat = {{"fileId", file.group.file_id},
               {"path", JoinPath(file.group.partition, file.file_name)},
               {"prevCommit", file.previous_commit.empty() ? "null" : file.previous_commit.text()},
               {"partitionPath", file.group.partition},
               {"numWrites", file.rows},
               {"numInserts", file.inserts},
               {"numUpdateWrites", file.updates},
               {"numDeletes", file.deletes},
               {"totalWriteBytes", file.file_size},
               {"fileSizeInBytes", file.file_size}};
  if (const auto name = ParseDataFileName(file.file_name); name && name->is_log()) {
    stat.update({{"logVersion", name->log_version},
                 {"logOffset", 0},
                 {"baseFile", file.base_file},
                 {"logFiles", file.earlier_logs}});
    stat["logFiles"].push_back(file.file_name);
  }
  if (!file.change_file.empty())
    stat["cdcStats"][JoinPath(file.group.partition, file.change_file)] = file.change_file_size;
  return stat;
}

}  // namespace

// Java keeps stray slashes from partition values in its keys, but not in its folders.
std::string FolderOf(std::string_view partition) {
  return absl::StrJoin(absl::StrSplit(partition, '/', absl::SkipEmpty()), "/");
}

bool CommitMetadata::only_moves_rows() const {
  return compacted || operation == "COMPACT" || operation == "LOG_COMPACT" ||
         operation == "CLUSTER";
}

std::set<FileGroupId> CommitMetadata::Groups() const {
  std::set<FileGroupId> groups(replaced.begin(), replaced.end());
  for (const WriteStat& file : files) groups.insert(file.group);
  return groups;
}

CommitMetadata ParseCommitMetadata(std::string_view bytes) {
  if (bytes.empty()) return {};
  const json record = ReadCommitRecord(bytes);
  CommitMetadata commit{Get<std::string>(record, "operationType"), Get<bool>(record, "compacted")};
  for (const auto& [partition, stats] : FieldOf(record, "partitionToWriteStats").items()) {
    for (const json& stat : stats) {
      const auto previous = Get<std::string>(stat, "prevCommit");
      commit.files.push_back(
          {.group = FileGroupId{FolderOf(partition), Get<std::string>(stat, "fileId")},
           .file_name = std::string(BaseName(Get<std::string>(stat, "path"))),
           .previous_commit = InstantTime(previous == "null" ? "" : previous),
           .file_size = Get<int64_t>(stat, "fileSizeInBytes"),
           .rows = Get<int64_t>(stat, "numWrites"),
           .inserts = Get<int64_t>(stat, "numInserts"),
           .updates = Get<int64_t>(stat, "numUpdateWrites"),
           .deletes = Get<int64_t>(stat, "numDeletes")});
    }
  }
  for (const auto& [partition, ids] : FieldOf(record, "partitionToReplaceFileIds").items()) {
    for (const json& id : ids)
      commit.replaced.push_back({FolderOf(partition), id.get<std::string>()});
  }
  // Hudi 0.5 named it extraMetadataMap.
  for (const char* key : {"extraMetadataMap", "extraMetadata"}) {
    for (const auto& [name, value] : FieldOf(record, key).items()) {
      if (value.is_string()) commit.extra[name] = value.get<std::string>();
    }
  }
  return commit;
}

std::string SerializeCommitMetadata(const CommitMetadata& commit, bool is_replace,
                                    CommitForm form) {
  json stats = json::object();
  for (const WriteStat& file : commit.files) stats[file.group.partition].push_back(ToJson(file));
  json replaced = json::object();
  for (const FileGroupId& group : commit.replaced)
    replaced[group.partition].push_back(group.file_id);
  json record = {{"partitionToWriteStats", stats},
                 {"compacted", commit.compacted},
                 {"extraMetadata", commit.extra},
                 {"operationType", commit.operation.empty() ? "UNKNOWN" : commit.operation}};
  if (is_replace) record["partitionToReplaceFileIds"] = replaced;
  return WriteCommitRecord(std::move(record), is_replace, form);
}

}  // namespace parka
