// The one query that works out all that a MERGE does.
#pragma once

#include "connectors/statements/merged_rows.h"
#include "sql/context.h"
#include "sql/parser/statement.h"

namespace parka {

// Its rows have MergeColumns.
Rows RunMergeQuery(const Merge& statement, const Table& table, const Options& options,
                   const Context& context);

}  // namespace parka
