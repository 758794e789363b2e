#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/runtime.h"
#include "format/table_config.h"
#include "storage/storage.h"

namespace parka {

class TimelineListener;

// Where a table is, what it is, and the means to work on it. The runtime must outlive it.
struct TableContext {
  const Runtime* runtime;
  std::shared_ptr<Storage> storage;
  std::string path;
  TableConfig config;
  // Told of changes to the timeline. May be null.
  std::shared_ptr<const TimelineListener> listener;

  std::string PathOf(std::string_view relative) const { return JoinPath(path, relative); }
  std::string HistoryPathOf(std::string_view name) const {
    return JoinPath(PathOf(config.archive_folder), name);
  }
  std::string TimelinePathOf(std::string_view name) const {
    return JoinPath(PathOf(config.timeline_folder), name);
  }
};

using TableContextPtr = std::shared_ptr<const TableContext>;

}  // namespace parka
