// The other processes of a cluster. A driver that has them leaves them the parts of table services
// and of indexing that read rows. connectors/distributed implements it.
#pragma once

#include <vector>

#include "engine/metadata_table/index_update.h"
#include "engine/services/service.h"

namespace parka {

// Each call adds the files that its tasks wrote to the transaction.
class Executors {
 public:
  virtual ~Executors() = default;

  virtual std::vector<WriteStat> Rewrite(const Snapshot& snapshot,
                                         const std::vector<RewriteTask>& tasks,
                                         const Options& options,
                                         Transaction& transaction) const = 0;

  // See index_update.h.
  virtual WrittenEntries WriteEntries(const Snapshot& state, const CommitMetadata* commit,
                                      const MetadataTable& table, const IndexUpdate& update,
                                      Transaction& transaction) const = 0;
};

}  // namespace parka
