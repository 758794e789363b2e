#pragma once

#include <vector>

#include "timeline/timeline.h"

namespace parka {

// Durably copies completed instants, which are in order of time, to the archive, unless they are
// there already. They stay on the active timeline. The caller holds the table's lock.
void AppendToArchive(const Timeline& timeline, std::vector<Instant> instants);

}  // namespace parka
