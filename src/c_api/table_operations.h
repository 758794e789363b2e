// Writes, reads and table services: from the C interface's requests to the engine's, and from the
// engine's results back. These are the parts that the distributed operations share.
#pragma once

#include <optional>

#include "c_api/operation.h"
#include "connectors/files/write_files.h"
#include "engine/table.h"

namespace parka {

Table OpenTable(ApiOperation& operation, ParkaString table);

SaveMode SaveModeOf(ParkaSaveMode mode);
// Nullopt stands for a write that was left out.
ParkaWriteResult WriteResultOf(ApiOperation& operation, const std::optional<WriteSummary>& summary);

// All of the request but its table and its `where`.
SelectRequest SelectRequestOf(const ApiOperation& operation, const ParkaReadRequest& request);

}  // namespace parka
