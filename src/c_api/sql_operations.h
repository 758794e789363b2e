// The C interface's scripts and conditions. A build without SQL refuses them with kUnsupported.
#pragma once

#include <string>

#include "c_api/batch_pipe.h"
#include "engine/table.h"

namespace parka {

// The selection's rows for which `where`, in Spark's SQL, holds. A mistake in the condition is
// thrown by this call, and not by the producer. `ctx` must outlive the result.
BatchProducer FilteredRows(const OperationContext& ctx, const Table& table,
                           const Selection& selection, const std::string& where);

// What `where` lets a scan of these columns skip by.
Predicate PruningPredicate(const OperationContext& ctx, const SchemaPtr& columns,
                           const std::string& where);

}  // namespace parka
