// Arrow batches as a UserFile, for rows that come from a frame, a query or another table.
#pragma once

#include "connectors/files/input_file.h"

namespace parka {

// Rows that are in Arrow's form already. The stream is read to its end at once, and what doesn't
// fit the memory limit waits on disk.
std::unique_ptr<UserFile> BufferBatches(const SchemaPtr& schema, const BatchStream& batches,
                                        const OperationContext& ctx);

// The same for the rows of a query. See UserFile::is_query_result.
std::unique_ptr<UserFile> BufferQueryResult(const SchemaPtr& schema, const BatchStream& batches,
                                            const OperationContext& ctx);

// The same, but read as the write goes, and only once. So its values never widen a column.
std::unique_ptr<UserFile> StreamBatches(const SchemaPtr& schema, BatchStream batches,
                                        Retyping retyping = Retyping::kByValues);

}  // namespace parka
