// Spark SQL over rows that the caller supplies: an ingester's transform, or a follower's filter.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/sql_runner.h"

namespace parka {

// See SqlRunner::PrepareTransform.
std::unique_ptr<RowQuery> PrepareRowQuery(const OperationContext& ctx, std::string_view query);
// One that gives the rows which meet a condition.
std::unique_ptr<RowQuery> PrepareRowFilter(const OperationContext& ctx, std::string_view condition,
                                           const SqlParameters& parameters);

std::unique_ptr<RowQuery> PrepareRowFunction(const OperationContext& ctx, const FunctionCall& call);

// A script may name queries before its last, which become that one's WITH clause.
std::string QueryOfScript(std::string_view script);

// What a condition on rows with these columns lets a scan skip by. Nothing, if Parka's SQL can't
// read the condition.
Predicate PredicateOf(const OperationContext& ctx, const SchemaPtr& columns,
                      std::string_view condition);

}  // namespace parka
