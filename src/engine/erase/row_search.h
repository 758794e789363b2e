// Finds the rows that meet an erase's condition: among the current ones, and in every stored file.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/erase/stored_records.h"
#include "engine/sql_runner.h"
#include "engine/table_requests.h"

namespace parka {

struct MatchingRow {
  std::string_view key;
  std::string partition;
  // Of its base file or log block. Empty for a current row, and for one in a change file.
  InstantTime instant;
};

class RowSearch {
 public:
  using Take = std::function<void(const MatchingRow&)>;

  // Throws if the condition doesn't fit the table's columns.
  RowSearch(const Scan& scan, KeyGenerator generator, const EraseRequest& erase);

  void FindCurrent(const Take& take);
  void FindStored(const std::vector<StoredFile>& files, const Take& take);

  // Whether some log that it has read leaves values to earlier records.
  bool has_met_partial_rows() const { return has_met_partial_rows_; }

 private:
  BatchStream RowsIn(const StoredFile& file);
  BatchStream RowsOf(const StoredFileReader& reader, const StoredFile& file, const LogBlock& block);
  BatchStream RowsOf(const Snapshot& state, const FileSlice& slice) const;
  // The rows in the condition's types, with where they are from.
  BatchStream Labelled(BatchStream rows, const std::string& partition,
                       const InstantTime& instant) const;
  void Run(size_t count, const std::function<BatchStream(size_t)>& open, const Take& take);

  Snapshot snapshot_;
  KeyGenerator generator_;
  std::unique_ptr<RowQuery> filter_;
  // Those that are read, in their stored types and in a query's, and the latter with the labels.
  SchemaPtr stored_columns_;
  SchemaPtr query_columns_;
  SchemaPtr labelled_columns_;
  std::atomic<bool> has_met_partial_rows_ = false;
};

}  // namespace parka
