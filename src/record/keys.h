// Record keys and partition paths, spelled byte for byte as Java Hudi spells them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_util.h"
#include "base/error.h"
#include "format/table_config.h"

namespace parka {

// A value that can't be written. Whoever knows where the batch came from adds the file and row.
class BadValue : public Error {
 public:
  BadValue(int64_t row, std::string column, const std::string& problem)
      : Error(ErrorKind::kInvalidInput, problem), row(row), column(std::move(column)) {}

  int64_t row;  // In its batch.
  std::string column;
};

// The table must have key fields. Throws BadValue for a row that has no key.
ArrayPtr RecordKeys(const TableConfig& config, const arrow::RecordBatch& batch);

// The distinct partition paths of a batch, and each row's index among them.
struct Partitioning {
  std::vector<std::string> paths;
  std::vector<int32_t> rows;
};

// Throws BadValue for a value that would lead out of the table or hide its folder.
Partitioning PartitionRows(const TableConfig& config, const arrow::RecordBatch& batch);
// The same, from a text column of paths.
Partitioning GroupByPath(const arrow::Array& paths);

bool CanBeKey(const arrow::DataType& type);

// The text of each partition field, undoing the escapes; the inner nullopt stands for null or "".
// Nullopt if the path doesn't divide into the fields in exactly one way.
std::optional<std::vector<std::optional<std::string>>> PartitionValues(const TableConfig& config,
                                                                       std::string_view path);

}  // namespace parka
