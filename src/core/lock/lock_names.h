// Which lock service a writer's options ask for, and what the table's lock is called there.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/options/options.h"
#include "core/timeline/table_context.h"

namespace parka {

enum class LockService { kNone, kZooKeeper, kDynamoDb, kHive };

LockService LockServiceOf(const Options& options);

// The options that say which of the service's locks is the table's, and those that say where the
// service is.
std::vector<Option> OptionsNamingLock(const Options& options);
std::optional<Option> OptionLocating(LockService service);

// With Java's defaults for those. Throws kInvalidInput if one that has no default is missing.
Options WithLockDefaults(const TableContext& table, Options options);

// ZooKeeper's paths or DynamoDB's keys, for options that have their defaults. Java's implicit
// providers hash the table's path as their job spelled it, so there is a name for each likely
// spelling, and all must be taken, in this order.
std::vector<std::string> LockNamesOf(const TableContext& table, const Options& options);

// What every Parka writer of this table, and no other writer, puts in its locks. A lock with this
// tag that is found under the storage's lock belongs to a writer that is dead or fenced.
std::string WriterTagOf(const TableContext& table);

}  // namespace parka
