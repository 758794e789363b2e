// A SELECT from a table that is followed.
#pragma once

#include "sql/query_runner.h"

namespace parka {

// For a query that has just failed, having noted the table to follow. Gives rows without end,
// each with its kind first, and an empty batch whenever it has to wait. Nullopt if the query is
// more than a projection, a filter and a limit. The runner must outlive the stream.
std::optional<Rows> FollowQuery(QueryRunner& queries, Tokens query, const OperationContext& ctx);

}  // namespace parka
