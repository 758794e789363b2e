// Builds and drops the indexes of a live table.
#pragma once

#include <string>
#include <vector>

#include "core/timeline/timeline.h"
#include "engine/metadata_table/definitions.h"
#include "engine/services/service.h"

namespace parka {

struct IndexRequest {
  std::string name;
  // The one of a secondary or expression index. For statistics, none means the default ones.
  std::vector<std::string> fields;
  bool is_partitioned = false;  // Of a record index.
  std::optional<IndexExpression> expression;
};

// Those that the options ask for, and the table lacks.
std::vector<IndexRequest> MissingIndexes(const TableConfig& config, const Options& options);

// Also builds what it needs. It holds the table's lock throughout; writes that have begun try
// again.
ServiceReport BuildIndex(const ServiceRequest& request, const IndexRequest& index);
// Throws Blocked for an unfinished instant that BuildIndex would have to wait for.
void CheckIsQuietForIndexing(const Timeline& timeline);
// Dropping `files` drops the metadata table.
ServiceReport DropIndex(const ServiceRequest& request, const std::string& name);
// The files of one that the table doesn't list, and its indexes' definitions. Durably.
void DeleteMetadataTable(const TableContext& table);

}  // namespace parka
