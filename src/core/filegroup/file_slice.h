// File slices and their files: Java's FileSlice, HoodieBaseFile and HoodieLogFile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config/file_names.h"
#include "core/config/instant_time.h"
#include "core/timeline/rewrite_plans.h"

namespace parka {

struct DataFile {
  std::string name;
  DataFileName parts;
  // -1 if a commit names the file but it isn't there.
  int64_t size = -1;
  // The commits known to have written to it, and the size that they left.
  std::vector<InstantTime> commits;
  int64_t committed_size = 0;
  // For a log below table version 8: all its slice's commits were read, and none names it.
  bool is_named_by_no_commit = false;
};

// What holds a file group's rows at one time: a base file, logs, or both.
struct FileSlice {
  FileGroupId group;
  std::optional<DataFile> base;
  std::vector<DataFile> logs;  // In the order that they merge.

  bool empty() const { return !base && logs.empty(); }
  // The instant that began the slice, which must not be empty.
  const InstantTime& instant() const { return (base ? *base : logs.front()).parts.instant; }
  int64_t log_bytes() const {
    int64_t bytes = 0;
    for (const DataFile& log : logs) bytes += log.size;
    return bytes;
  }
  int64_t bytes() const { return (base ? base->size : 0) + log_bytes(); }

  PlannedSlice ForPlan() const {
    PlannedSlice planned{group,      instant(), base ? base->name : "", {}, base ? base->size : 0,
                         log_bytes()};
    for (const DataFile& log : logs) planned.logs.push_back(log.name);
    return planned;
  }
};

}  // namespace parka
