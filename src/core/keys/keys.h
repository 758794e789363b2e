// Builds record keys and partition paths, byte for byte as Java's SimpleKeyGenerator,
// ComplexKeyGenerator, CustomKeyGenerator and NonpartitionedKeyGenerator do.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "common/arrow_util.h"
#include "common/error.h"
#include "core/config/table_config.h"

namespace parka {

// The partition of null and of the empty string, and the same below table version 5.
inline constexpr std::string_view kDefaultPartition = "__HIVE_DEFAULT_PARTITION__";
inline constexpr std::string_view kOlderDefaultPartition = "default";

// A value that can't be written. Whoever knows where the batch came from adds the file and row.
class BadValue : public Error {
 public:
  BadValue(int64_t row, std::string column, const std::string& problem)
      : Error(ErrorKind::kInvalidInput, problem), row(row), column(std::move(column)) {}

  int64_t row;  // In its batch.
  std::string column;
};

// The distinct partition paths of a batch, and each row's index among them.
struct Partitioning {
  std::vector<std::string> paths;
  std::vector<int32_t> rows;
};

Partitioning GroupByPath(const arrow::Array& paths);

// How timestamps and dates are formatted in keys or partition paths. Hudi's writers differ in this.
struct KeyTimeFormat {
  enum class Timestamps {
    kNumber,      // As stored.
    kText,        // 2024-01-02 03:04:05.678901, from Spark's bulk insert.
    kMillisText,  // The same, cut to milliseconds, with consistent logical timestamps.
    kSqlFolder,   // 2024-01-02 03%3A04%3A05, from Spark SQL.
  };

  Timestamps timestamps = Timestamps::kNumber;
  absl::TimeZone zone;             // Of text.
  bool dates_are_numbers = false;  // As Flink has them.
};

class TimePartitionFormatter;

struct KeyGenerator {
  // Uses the formats that the table's properties imply. The caller sets time_formatters.
  explicit KeyGenerator(const TableConfig& config);

  std::vector<std::string> key_fields;
  bool names_fields = false;  // Whether a key is FIELD:VALUE,FIELD:VALUE, and not a bare value.
  KeyTimeFormat in_keys;

  std::vector<std::string> partition_fields;
  // For each partition field, null if its value is its folder's name.
  std::vector<std::shared_ptr<const TimePartitionFormatter>> time_formatters;
  KeyTimeFormat in_paths;
  std::string_view default_partition;
  bool hive_style = false;
  bool url_encodes = false;
  // Otherwise the table doesn't show whether its writers escape, and a value that tells is refused.
  bool is_escaping_known = true;
  bool slashes_dates = false;
  // Data files lack the partition columns, so their values must be recoverable from the path.
  bool drops_partition_columns = false;

  // There must be key fields. Throws BadValue for a row that has no key.
  ArrayPtr Keys(const arrow::RecordBatch& batch) const;
  // Each row's partition path. Throws BadValue if a time field's value can't be read as a time.
  ArrayPtr Paths(const arrow::RecordBatch& batch) const;
  // Groups the rows by partition path. Also throws BadValue for a path that isn't a usable folder,
  // such as one that leads out of the table or into .hoodie.
  Partitioning Partition(const arrow::RecordBatch& batch) const;
};

// As Java does for partition paths, and with `more` characters escaped too.
std::string UrlEncoded(std::string_view text, std::string_view more = "");
std::string UrlDecoded(std::string_view text);

bool CanBeKey(const arrow::DataType& type);

// The text of each partition field, unescaped; the inner nullopt stands for null or "".
// Nullopt if the path doesn't divide into the fields in exactly one way.
std::optional<std::vector<std::optional<std::string>>> PartitionValues(const TableConfig& config,
                                                                       std::string_view path);

}  // namespace parka
