#pragma once

#include <vector>

#include "timeline/timeline.h"

namespace parka {

// AppendToArchive below table version 8. After a kill, instants may be archived twice, which
// readers allow for.
void AppendToLogArchive(const Timeline& timeline, const std::vector<Instant>& instants);

}  // namespace parka
