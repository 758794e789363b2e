#include "core/lock/lock_provider.h"

#include "core/lock/dynamodb_lock_provider.h"
#include "core/lock/hive_lock_provider.h"
#include "core/lock/lock_names.h"
#include "core/lock/zookeeper_lock_provider.h"

namespace parka {

LockProviders MakeFurtherLockProviders(const TableContext& table, const Options& given) {
  const LockService service = LockServiceOf(given);
  const Options options = WithLockDefaults(table, given);
  LockProviders providers;
  switch (service) {
    case LockService::kZooKeeper:
      for (const std::string& name : LockNamesOf(table, options))
        providers.push_back(MakeZooKeeperLockProvider(options, name));
      break;
    case LockService::kDynamoDb:
      for (const std::string& name : LockNamesOf(table, options))
        providers.push_back(MakeDynamoDbLockProvider(options, name));
      break;
    case LockService::kHive:
      providers.push_back(MakeHiveLockProvider(options));
      break;
    case LockService::kNone:
      break;
  }
  return providers;
}

}  // namespace parka
