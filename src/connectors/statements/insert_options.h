// The write operation that each kind of INSERT has, by Hudi's rules.
#pragma once

#include <set>
#include <string>

#include "connectors/statements/partition_chooser.h"

namespace parka {

// For INSERT INTO. With `as_in_spark`, its default is an insert and not an upsert.
Options OptionsOfInsert(Options options, bool as_in_spark);

// For CREATE TABLE AS, which keeps all its rows whatever their keys.
Options OptionsOfFirstWrite(Options options, bool as_in_spark);

// For INSERT OVERWRITE. Sets the partitions that it empties even if it brings them no rows.
Options OptionsOfOverwrite(const Table& table, Options options, const PartitionClause& partition,
                           std::set<std::string>& emptied);

}  // namespace parka
