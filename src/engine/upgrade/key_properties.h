// How each table version records its key generator.
#pragma once

#include <optional>
#include <string>

#include "common/options/options.h"
#include "core/filegroup/snapshot.h"
#include "engine/upgrade/version_steps.h"

namespace parka {

// A folder with rows whose partition value is null or empty, which version 5 names differently.
std::optional<std::string> FindFolderOfNulls(const Snapshot& snapshot);

void KeysToVersion8(const Snapshot& snapshot, const Options& options, Properties& properties);

// Each goes one version down.
void KeysFromVersion9(Properties& properties);
void KeysFromVersion8(Properties& properties);

// Java's writers spell a complex key of one field by their release and the table's version, and
// not as the stored rows have it. This sees to it that those of a version with `features` find the
// rows, or else adds to the change's lost features.
void KeepKeysFindable(const Snapshot& snapshot, const Options& options,
                      const TableFeatures& features, Properties& properties, VersionChange& change);

}  // namespace parka
