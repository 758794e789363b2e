// One task of a write's execute step. It writes one file group, as a log or as a new base file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/config/instant_time.h"
#include "core/transaction/transaction.h"
#include "engine/write/routing.h"

namespace parka {

struct GroupTask {
  std::string partition;
  // Absent for a new group.
  std::optional<GroupChanges> changes;
  // The range of `inserts` that goes into this group.
  std::shared_ptr<BatchBuffer> inserts;
  int64_t first_insert = 0;
  int64_t insert_count = 0;
  // If not negative, all its rows belong in the one group of this bucket.
  int32_t bucket = -1;
  // Without `changes`: the ID of the first group that it starts, if that has been chosen.
  std::string new_file_id;
};

// What the tasks of one write share.
struct WriteJob {
  const Snapshot& snapshot;
  const WriteSettings& settings;
  std::string key_column;
  InstantTime instant;
  TaskFiles::Create create_file;
};

// Chooses each task's `new_file_id`, and returns the first file that each will create.
std::vector<NewFile> NameFirstFiles(const WriteJob& job, std::vector<GroupTask>& tasks);

// `number` is unique among the write's tasks. Inserts that overflow the file start further groups.
std::vector<WriteStat> RunGroupTask(const WriteJob& job, const GroupTask& task, size_t number);

}  // namespace parka
