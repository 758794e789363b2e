#pragma once

#include <set>
#include <string>

#include "timeline/timeline.h"

namespace parka {

// What a write relied on, beyond the file groups that it wrote.
struct Assumptions {
  // Groups that decided a row's fate, as when they made it stale.
  std::set<FileGroupId> groups_read;
  // Partitions in which it took keys to be absent, and inserted them.
  std::set<std::string> partitions_with_new_keys;
};

// Throws kConflict unless `commit`, worked out on `read`, is still right on `now`.
void CheckConflicts(const Timeline& read, const Timeline& now, const CommitMetadata& commit,
                    const Assumptions& assumptions);

}  // namespace parka
