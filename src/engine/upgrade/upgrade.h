// Changes a table's version, up or down, under the table's lock:
//
// 1. Refuse what can't be done, then run the waiting plans and compact.
// 2. Mark the change in hoodie.properties. Parka's writes are refused from here on.
// 3. Drop the metadata table, so that readers list the folders.
// 4. Make the new timeline beside the old one.
// 5. Replace hoodie.properties. Readers go from one whole timeline to the other.
// 6. Build the indexes again, delete the old timeline, and remove the mark.
//
// A run that finds the mark begins again at 1 or at 6, by the table's version. It relies on nothing
// that an earlier run made before 5, since Java may have written meanwhile.
#pragma once

#include <string_view>

#include "engine/services/service.h"
#include "engine/table.h"

namespace parka {

// Takes 2 to 6, 8 or 9, or Java's name for one, such as SIX.
int ParseTableVersion(std::string_view text);

// The work of Table::Upgrade. With `dry_run` it only checks and reports.
ServiceReport ChangeTableVersion(const Table& table, int version, const Options& options,
                                 bool dry_run);

}  // namespace parka
