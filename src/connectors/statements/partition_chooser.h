// From SQL's PARTITION (day = 'mon') to a table's folders.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/table.h"

namespace parka {

// Columns' names, each with a batch of one value, or with null if the clause gives it none.
using PartitionClause = std::vector<std::pair<std::string, BatchPtr>>;

// Its index among the partition fields. Throws if it is none of them.
int PartitionFieldNamed(const TableConfig& config, const std::string& name);

class PartitionChooser {
 public:
  // `added` count as partitions beside those that have files.
  PartitionChooser(Table table, Options options, std::set<std::string> added = {});

  // Those that have the values that the spec gives. With `wildcards`, a `*` in one is any text.
  std::set<std::string> Matching(const PartitionClause& spec, bool wildcards = false) const;
  // The spec must give every value.
  std::string PathOf(const PartitionClause& spec) const;

 private:
  // For each partition field, its part of a path, or nullopt if the spec gives it no value.
  std::vector<std::optional<std::string>> Parts(const PartitionClause& spec,
                                                bool wildcards = false) const;

  Table table_;
  Options options_;
  std::set<std::string> partitions_;
};

}  // namespace parka
