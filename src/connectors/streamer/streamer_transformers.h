// Hudi Streamer's --transformer-class, and the keys that hold its SQL.
#pragma once

#include "connectors/streamer/streamer_job.h"

namespace parka {

// Fills in `settings.streamer.transformers`. A query is never passed over, since it may be what
// masks a column: it throws for one that no transformer runs.
void ApplyTransformers(const StreamerFlags& flags, StreamerProps& props, IngestSettings& settings);

}  // namespace parka
