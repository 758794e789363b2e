// Old tables leave their key, their partitioning and their key generator to each writer's options.
// Later versions need them in hoodie.properties, so an upgrade checks them against the rows and
// records them.
#pragma once

#include <string>
#include <vector>

#include "common/options/options.h"
#include "core/filegroup/snapshot.h"

namespace parka {

// From version 6 a table without key fields has generated keys. Before, it just doesn't say.
bool LacksKeyFields(const TableConfig& config);

// Whether the options name an ordering field that such a table doesn't record.
bool GivesOrderingField(const TableConfig& config, const Options& options);

// The same table with those properties added to its config, and nothing stored. Throws
// kInvalidInput if the options don't name the fields, or name a key that the rows don't have.
Snapshot WithKeysRecorded(const Snapshot& snapshot, const Options& options,
                          std::vector<std::string>& messages);

}  // namespace parka
