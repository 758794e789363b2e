// The steps between neighbouring table versions: what each does to hoodie.properties, and what
// keeps a table from taking it.
#pragma once

#include <string>
#include <vector>

#include "common/options/options.h"
#include "core/filegroup/snapshot.h"

namespace parka {

inline constexpr const char* kTimelineLayoutKey = "hoodie.timeline.layout.version";

struct VersionChange {
  // The table's at the new version.
  TableConfig config;
  // Each feature in use that the new version lacks, and if there is one, the way to give it up.
  std::vector<std::string> lost_features;
  // Sentences for the user.
  std::vector<std::string> messages;
  // The new version would merge the logs differently, or can't read them.
  bool needs_compaction = false;
  // Otherwise the metadata table only takes the new version's number.
  bool rebuilds_indexes = false;
};

// Changes nothing. `options` are the table's writer options, with the caller's on top. Throws if no
// steps lead from the table's version to this one.
VersionChange PlanVersionChange(const Snapshot& snapshot, const Options& options, int version);

}  // namespace parka
