// Java's tables don't record an HBase index. Parka stores its options in hoodie.properties when it
// is first given them, so that no later write, clustering or rollback leaves the index behind.
#pragma once

#include <string>

#include "engine/services/service.h"

namespace parka {

// What `parka index` calls it.
inline constexpr const char* kHBaseIndexName = "hbase";

bool RemembersHBaseIndex(const TableConfig& config);

// `options` are the table's writer options, with the caller's on top. If they or the table name an
// HBase index, it throws unless that is up. Returns whether the table's properties have changed.
// Rows that Parka has written before are given their entries.
bool RememberHBaseIndex(const TableContextPtr& table, const Options& options);

// The work of `parka index --build hbase`.
ServiceReport BuildHBaseIndex(const ServiceRequest& request);

// Makes `index_type`, another global index, the table's own in place of HBase's.
ServiceReport ReplaceHBaseIndex(const ServiceRequest& request, const std::string& index_type);

}  // namespace parka
