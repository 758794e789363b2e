// Expression indexes: bounds or bloom filters of one Spark function of one column, for each file.
// Java's queries skip files by them, so Parka keeps them up. Java's counterpart is
// HoodieSparkExpressionIndex.
#pragma once

#include <string>

#include "engine/metadata_table/index_entries.h"

namespace parka {

// Why Parka can't compute the values as the index has them, or "" if it can.
std::string ObstacleToExpression(const Snapshot& state, const IndexDefinition& definition);

// For a definition with no obstacle: throws if the function or the index doesn't take such values.
void CheckExpression(const Snapshot& state, const IndexDefinition& definition);

void AddExpressionEntries(const Snapshot& state, const TableChange& change,
                          const std::string& index, const IndexDefinition& definition,
                          EntryWriter& writer);

}  // namespace parka
