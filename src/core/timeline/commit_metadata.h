// What a completed write records: Java's HoodieCommitMetadata, HoodieReplaceCommitMetadata and
// HoodieWriteStat. It is JSON below table version 8, and Avro from then on.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/instant_time.h"

namespace parka {

struct FileGroupId {
  std::string partition;
  std::string file_id;

  auto operator<=>(const FileGroupId&) const = default;
};

// One file that a commit wrote.
struct WriteStat {
  FileGroupId group;
  std::string file_name;
  // The base instant that it builds on. Empty for a new file group.
  InstantTime previous_commit;
  int64_t file_size = 0;
  int64_t rows = 0;
  int64_t inserts = 0;
  int64_t updates = 0;
  int64_t deletes = 0;
  // The remaining fields are written, but not parsed. The change file that goes with a base file,
  // if any:
  std::string change_file;
  int64_t change_file_size = 0;
  // The files that a log follows, from which Java works out what it changed.
  std::string base_file;
  std::vector<std::string> earlier_logs;

  bool is_log() const { return file_name.starts_with('.'); }
};

// Parka's writes have this key in their extra metadata. Their logs hold no row that loses to the
// stored one.
inline constexpr const char* kWriterKey = "parka.writer";
// In an inflight file, a random number. A write that starts again may get the same instant time.
inline constexpr const char* kAttemptKey = "parka.attempt";
// Every commit of Parka's names the one that completed last before it, or has "" if it is the
// first.
inline constexpr const char* kPreviousCommitKey = "parka.previous.commit";
// Says that the files have the column `_hoodie_operation`, which Java's schemas leave out. A table
// that Parka created with that column has this property too.
inline constexpr const char* kHasOperationColumnKey = "parka.operation.column";
// For whoever runs the jobs: OperationContext::run_id, and the milliseconds that the commit's
// phases took, as in "stage=12,plan=3,write=40".
inline constexpr const char* kRunIdKey = "parka.run.id";
inline constexpr const char* kTimingsKey = "parka.timings.ms";
// The checksum of the schema history that the commit stored.
inline constexpr const char* kSchemasChecksumKey = "parka.schemas.crc32";

struct CommitMetadata {
  std::string operation;  // "UPSERT", "COMPACT" and so on.
  bool compacted = false;
  std::vector<WriteStat> files;
  std::vector<FileGroupId> replaced;
  // The key "schema" has the table's Avro schema.
  std::map<std::string, std::string> extra;

  // Compaction and clustering move rows but change none.
  bool only_moves_rows() const;
  bool is_by_parka() const {
    return extra.contains(kWriterKey) || extra.contains(kPreviousCommitKey);
  }
  // The groups that it wrote or replaced.
  std::set<FileGroupId> Groups() const;
};

// Takes either form. Empty bytes are an empty commit.
CommitMetadata ParseCommitMetadata(std::string_view bytes);

enum class CommitForm { kJson, kAvro };

// A replacecommit has a record of its own.
std::string SerializeCommitMetadata(const CommitMetadata& commit, bool is_replace, CommitForm form);

// The folder of a partition that Java's metadata names, which may have stray slashes.
std::string FolderOf(std::string_view partition);

}  // namespace parka
