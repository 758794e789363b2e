// Hudi's writers spell some values, such as timestamps, differently in record keys and partition
// paths. A write must use the table's spelling, or it would not find the rows that it updates.
#pragma once

#include "common/options/options.h"
#include "core/filegroup/snapshot.h"
#include "core/keys/keys.h"

namespace parka {

// The key generator that spells keys and paths as the table's stored rows have them. Where Hudi's
// writers differ and no row tells, the options decide. Throws if no spelling fits the rows.
KeyGenerator FindKeyGenerator(const Snapshot& snapshot, const Options& options);

// The same for the keys alone.
KeyGenerator FindKeySpelling(const Snapshot& snapshot, const Options& options);

// Whether some spelling of the key fields gives every stored row its key. Reads them all.
bool KeysFollowFromRows(const Snapshot& snapshot, const Options& options);

}  // namespace parka
