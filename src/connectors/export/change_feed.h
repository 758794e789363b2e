// A table's changes for a user to take: chosen columns, filtered, and with a checkpoint.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/follower.h"
#include "engine/sql_runner.h"

namespace parka {

struct ChangeFeedRequest {
  // Where to begin if there is no checkpoint yet. By default, with the table's rows.
  Query start;
  Options options;
  std::optional<std::vector<std::string>> columns;
  bool with_meta_columns = false;
  std::optional<std::string> where;
  std::string checkpoint;  // A file's path or URI, or "".
  // Begins with the table's rows, whatever the checkpoint says.
  bool restarts = false;
};

// For one thread.
class ChangeFeed {
 public:
  // The changes of one commit, or the table's first rows.
  struct Changes {
    SchemaPtr schema;  // `op`, and then the chosen columns.
    std::function<void(const std::function<void(const BatchPtr&)>& take)> read;
  };

  ChangeFeed(const Table& table, ChangeFeedRequest request);

  // Nullopt once all that the last poll found has been given. They must be read before the next
  // call, which stores the checkpoint that is past them.
  std::optional<Changes> Next();
  void Poll() { follower_.Poll(); }
  void StoreCheckpoint();

 private:
  const OperationContext& ctx_;
  ChangeFeedRequest request_;
  Location checkpoint_;
  std::unique_ptr<RowQuery> filter_;
  Follower follower_;
  std::string stored_position_;
};

}  // namespace parka
