// The records of a timeline's instants, with every field that Java shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "core/timeline/commit_record.h"
#include "core/timeline/timeline.h"

namespace parka {

// What a completed instant, active or archived, has recorded. Null if that is nothing.
nlohmann::json RecordOf(const Timeline& timeline, const Instant& instant);

// As a cell of a result.
std::optional<std::string> TextOfField(const nlohmann::json& record, const char* name);
// 0 if the record lacks it.
int64_t NumberOfField(const nlohmann::json& record, const char* name);

// Such as "COMPLETED".
std::string StateOf(const Instant& instant);

// Sums over the files of a commit, as Java's HoodieCommitMetadata makes them.
struct WriteTotals {
  int64_t bytes = 0;
  int64_t added_files = 0;
  int64_t updated_files = 0;
  int64_t partitions = 0;
  int64_t rows = 0;
  int64_t inserts = 0;
  int64_t updates = 0;
  int64_t errors = 0;

  static WriteTotals Of(const nlohmann::json& commit);
  void AddPartition(const nlohmann::json& files);
};

}  // namespace parka
