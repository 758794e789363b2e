// Replaces a table by one with other columns or keys, as the save mode `overwrite` does in Java.
// The new table is committed inside the old one's `.hoodie` first, so a write that fails costs
// nothing.
#pragma once

#include "engine/table.h"

namespace parka {

// Whether an overwrite that would define `defined` can be one commit to `existing` instead.
bool IsSameTable(const Table& existing, const Table& defined, const Options& options);

class Replacement {
 public:
  // The table must outlive it. It removes whatever hasn't been moved into place.
  Replacement(const Table& old, const Options& options);
  ~Replacement();
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  // Where to write the new table.
  const Location& location() const { return location_; }
  // Throws if another writer may be at work on the old table.
  void CheckOldTableMayGo() const;
  // Deletes the old table, and moves the new one's files to its folder.
  void MoveIntoPlace();

 private:
  void CheckIsQuiet() const;

  const Table& old_;
  const Options options_;
  const Location location_;
  bool is_only_copy_ = false;
};

}  // namespace parka
