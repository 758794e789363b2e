// The indexes that a metadata table can hold, and what the table records of each.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/timeline/table_context.h"

namespace parka {

// Each is also the name of its folder in the metadata table.
inline constexpr const char* kFilesIndex = "files";
inline constexpr const char* kColumnStats = "column_stats";
inline constexpr const char* kPartitionStats = "partition_stats";
inline constexpr const char* kBloomFilters = "bloom_filters";
inline constexpr const char* kRecordIndex = "record_index";
inline constexpr const char* kSecondaryPrefix = "secondary_index_";
inline constexpr const char* kExpressionPrefix = "expr_index_";

// Whether Parka has that kind of index. For an expression index, see ObstacleToExpression too.
bool CanMaintain(std::string_view index);
// Whether it is a secondary or an expression index, whose one column can't change under it.
bool IsIndexOnColumn(std::string_view index);

struct IndexExpression {
  std::string type;  // kColumnStats or kBloomFilters.
  // As CREATE INDEX gives them: the function as `expr`, and its arguments.
  std::map<std::string, std::string> options;
  // That of the session which built it. Only Parka records it, in the table's properties.
  std::optional<std::string> time_zone;

  std::string function() const {
    return options.contains("expr") ? options.at("expr") : "identity";
  }
};

struct IndexDefinition {
  std::vector<std::string> fields;
  // Statistics then carry their type, and a secondary index groups its entries by value.
  bool is_version_2 = false;
  std::optional<IndexExpression> expression;
};

// What `.hoodie/.index_defs/index.json` says. Below table version 8 there is none.
struct IndexDefinitions {
  std::map<std::string, IndexDefinition> by_name;
  // The record index has file groups for each partition, whose keys may then repeat.
  bool partitions_record_index = false;

  static IndexDefinitions Load(const TableContext& table);
  // Removes them all, even from a file that is damaged.
  static void Delete(const TableContext& table);
  // For a table that is about to go from version 8 to 9, where each must state its version.
  static void StoreVersions(const TableContext& table);

  // Takes the time zones of the indexes that aren't `kept` out of a table's properties.
  static void ForgetZones(const std::vector<std::string>& kept, Properties& properties);

  // Column and partition statistics share a definition. One that is missing has the defaults.
  IndexDefinition Of(const std::string& index, const TableConfig& config) const;

  // Records what this says of one index, or that it is gone, and leaves the others as they are. The
  // caller holds the table's lock, and then stores `properties`.
  void Store(const TableContext& table, const std::string& index, Properties& properties) const;
};

}  // namespace parka
