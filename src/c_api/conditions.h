// The conditions that a caller's own query engine pushes down to a scan.
#pragma once

#include <span>

#include "core/schema/predicate.h"
#include "parka/engine.h"

namespace parka {

// Leaves out those that statistics can't answer. That only makes the scan read more.
void AddConditions(std::span<const ParkaCondition> given, const arrow::Schema& columns,
                   Predicate& predicate);

}  // namespace parka
