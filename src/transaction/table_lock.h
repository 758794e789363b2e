#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "timeline/table_context.h"

namespace parka {

// Excludes other Parka writers by the storage's own lock, which dies with its process, and Java's
// by the file that FileSystemBasedLockProvider uses. Ours says so inside, so one that is found
// while holding the first lock was left by a dead process.
class TableLock {
 public:
  // Waits at most `wait_millis` for a lock file that isn't Parka's.
  TableLock(const TableContext& table, int64_t wait_millis);
  ~TableLock();
  TableLock(const TableLock&) = delete;
  TableLock& operator=(const TableLock&) = delete;

 private:
  std::shared_ptr<Storage> storage_;
  std::string path_;
  std::unique_ptr<Lock> among_parkas_;
};

}  // namespace parka
