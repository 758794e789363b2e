// Rewrites one base, log or change file without the records of erased keys.
//
// The file keeps its name, and is padded to its size. Commits, savepoints and the metadata table
// record both, and readers take a shorter file for a damaged one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/filegroup/base_writer.h"
#include "engine/erase/erase_plan.h"
#include "engine/erase/stored_records.h"

namespace parka {

class FileEraser {
 public:
  // `is_current` says that it is a base file of the table's newest state. The other arguments must
  // outlive it.
  FileEraser(const Snapshot& snapshot, const KeyGenerator& generator, const ErasePlan& plan,
             const StoredFile& file, bool is_current);

  // The instant of the newest of its records that are to go, if there are any.
  std::optional<InstantTime> FindErased() const;
  // Whether a log names base rows by their numbers, which change when rows are erased.
  bool has_positions() const;

  // The new file, which is yet to be finished. Null if the old one has gone. A log loses its
  // positions, so that readers merge it by key.
  std::unique_ptr<OutputFile> Rewrite(const BaseFileFormat& format) const;

 private:
  bool IsErased(std::string_view key, const InstantTime& instant, bool is_change) const;
  // A flag for each record or delete.
  std::vector<bool> ErasedIn(const StoredRecords& records) const;
  std::vector<bool> ErasedIn(const LogBlock& block) const;
  bool MayHoldErased(const LogBlock& damaged) const;

  std::unique_ptr<OutputFile> RewriteBase(const BaseFileFormat& format) const;
  void RewriteBlock(const LogBlock& block, const BaseFileFormat& format, OutputFile& output) const;

  const Snapshot& snapshot_;
  const ErasePlan& plan_;
  const StoredFile& file_;
  bool is_current_;
  StoredFileReader reader_;
};

}  // namespace parka
