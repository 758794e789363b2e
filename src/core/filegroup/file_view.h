// Builds a snapshot's file slices from a listing, as Java's HoodieTableFileSystemView does. It also
// checks them against the files that commits recorded, so that a lost file is noticed.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/filegroup/file_slice.h"
#include "core/filegroup/listing.h"
#include "core/filegroup/snapshot.h"

namespace parka {

struct SliceSelection {
  PartitionFilter partition;
  std::function<bool(const FileGroupId&)> group;
  bool without_logs = false;
  // If set, it is used instead of listing the table's folders.
  const Listing* listing = nullptr;
  // More files that must exist, for when the archive summary is incomplete.
  const Listing* expected = nullptr;
  // Read the whole archive, and don't go by its summary.
  bool checks_archive = false;
  // For a metadata table: the data table's properties list these indexes, so their files must
  // exist. Otherwise they may not, since dropping an index deletes its files without an instant.
  bool are_indexes_listed = false;
  // For work that needs only the groups' names: a missing or short file is then no error.
  bool allows_damaged = false;
  // If set, a slice with a missing or short file is reported here and left out.
  std::function<void(const Error&)> on_damage;
};

// Slices are ordered by group. A file that a commit names and that is gone or cut short is an
// error, never fewer rows; if it was cleaned, the error names the earliest time that can be read.
std::vector<FileSlice> ListSlices(const Snapshot& snapshot, const SliceSelection& selection = {});

// The same for known partitions, without walking the table's folders.
std::vector<FileSlice> ListSlicesIn(const Snapshot& snapshot,
                                    const std::vector<std::string>& partitions,
                                    const SliceSelection& selection = {});

// The newest slices of the groups in a plan.
std::vector<FileSlice> ListPlannedSlices(const Snapshot& snapshot,
                                         const std::vector<PlannedSlice>& planned);

// Whether the log was committed after a compaction was planned, and so is left out of it.
bool FollowsPlan(const Timeline& timeline, const DataFile& log, const InstantTime& compaction);

}  // namespace parka
