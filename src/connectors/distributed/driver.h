// Plans and commits a write whose tasks a cluster runs. It reads rows only for validators, and to
// check that stored values survive a change of their type.
#pragma once

#include <optional>
#include <string>

#include "connectors/distributed/cluster.h"
#include "connectors/files/write_files.h"

namespace parka {

// A micro-batch of a streaming query.
struct StreamBatch {
  std::string query;
  int64_t number = 0;
  // If Java Hudi's sink may have written this very batch: the identifier that it records.
  std::optional<std::string> java_identifier;
};

struct DistributedWrite {
  Location table;
  SaveMode mode = SaveMode::kAppend;
  Options options;
  SchemaPtr columns;  // Of the cluster's rows.
  std::optional<StreamBatch> batch;
  WriteStatement statement;
};

// Nullopt if the save mode leaves the write out, or the table has this batch already, or a later
// one of its query.
std::optional<WriteSummary> DriveWrite(const OperationContext& ctx, const Cluster& cluster,
                                       const DistributedWrite& request);

}  // namespace parka
