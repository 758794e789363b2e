// From SQL's PARTITION (day = 'mon') to a table's folders.
#pragma once

#include <set>
#include <string>

#include "core/keys/keys.h"
#include "sql/context.h"
#include "sql/parser/statement.h"

namespace parka {

void CheckPartitionColumns(const TableConfig& config, const PartitionSpec& spec);

class PartitionChooser {
 public:
  // `added` count as partitions beside those that have files.
  PartitionChooser(Target target, const Context& context, std::set<std::string> added = {});

  // Those that have the values that the spec gives. With `wildcards`, a `*` in one is any text.
  std::set<std::string> Matching(const PartitionSpec& spec, bool wildcards = false) const;
  // The spec must give every value.
  std::string PathOf(const PartitionSpec& spec) const;

 private:
  // For each partition field, its part of a path, or nullopt if the spec gives it no value.
  std::vector<std::optional<std::string>> Parts(const PartitionSpec& spec,
                                                bool wildcards = false) const;

  Target target_;
  const Context& context_;
  std::set<std::string> partitions_;
};

}  // namespace parka
