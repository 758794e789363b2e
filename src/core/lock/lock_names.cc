#include "core/lock/lock_names.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "common/text.h"
#include "format/hash_id.h"
#include "storage/azure_account.h"
#include "storage/location.h"

namespace parka {
namespace {

bool HasImplicitKey(const Options& options) {
  return absl::StrContains(options.Text(Option::kLockProvider), "Implicit");
}

// As Java's HashID.generateXXHashAsString.
std::string HashInHex(std::string_view text) { return absl::StrFormat("%016X", HashId64(text)); }

std::set<std::string> SpellingsOf(const TableContext& table, const Options& options) {
  const std::string path = table.JavaPath();
  const std::string below_root = path.substr(RootOf(path).size());
  std::vector<std::string> forms = {path};
  if (IsAzureUri(path)) std::ranges::copy(AzureSpellingsOf(path), std::back_inserter(forms));
  if (options.Has(Option::kBasePath)) forms.push_back(options.Text(Option::kBasePath));
  if (table.storage->medium() == Medium::kDisk)
    forms.insert(forms.end(), {"file:" + path, "file://" + path});
  if (table.storage->medium() == Medium::kHdfs)
    forms.insert(forms.end(), {below_root, "hdfs://" + below_root});
  std::set<std::string> spellings;
  for (const std::string& form : forms) {
    const std::string plain(absl::StripSuffix(WithS3Scheme(form), "/"));
    spellings.insert({plain, plain + "/"});
  }
  return spellings;
}

// Java's implicit providers name a lock after the hash of the table's path, as it was spelled.
std::vector<std::string> ImplicitLockNames(const TableContext& table, const Options& options,
                                           std::string_view prefix, std::string_view suffix) {
  std::vector<std::string> names;
  for (const std::string& spelling : SpellingsOf(table, options))
    names.push_back(absl::StrCat(prefix, HashInHex(spelling), suffix));
  return names;
}

}  // namespace

LockService LockServiceOf(const Options& options) {
  const std::string provider = options.Text(Option::kLockProvider);
  if (absl::StrContains(provider, ".Zookeeper")) return LockService::kZooKeeper;
  if (absl::StrContains(provider, ".DynamoDB")) return LockService::kDynamoDb;
  return absl::StrContains(provider, ".HiveMetastore") ? LockService::kHive : LockService::kNone;
}

std::vector<Option> OptionsNamingLock(const Options& options) {
  using enum Option;
  switch (LockServiceOf(options)) {
    case LockService::kZooKeeper:
      if (HasImplicitKey(options)) return {kLockProvider};
      return {kLockProvider, kZooKeeperBasePath, kZooKeeperLockKey};
    case LockService::kDynamoDb:
      if (HasImplicitKey(options)) return {kLockProvider, kDynamoDbTable, kDynamoDbRegion};
      return {kLockProvider, kDynamoDbTable, kDynamoDbRegion, kDynamoDbKey};
    case LockService::kHive:
      return {kLockProvider, kHiveLockDatabase, kHiveLockTable};
    case LockService::kNone:
      break;
  }
  return {kLockProvider};
}

std::optional<Option> OptionLocating(LockService service) {
  switch (service) {
    case LockService::kZooKeeper:
      return Option::kZooKeeperServers;
    case LockService::kDynamoDb:
      return Option::kDynamoDbEndpoint;
    case LockService::kHive:
      return Option::kHiveLockUris;
    case LockService::kNone:
      break;
  }
  return std::nullopt;
}

Options WithLockDefaults(const TableContext& table, Options options) {
  using enum Option;
  const LockService service = LockServiceOf(options);
  if (service == LockService::kNone) return options;
  std::vector<Option> needed = OptionsNamingLock(options);
  // The other services' addresses have defaults.
  if (service == LockService::kZooKeeper) needed.push_back(kZooKeeperServers);
  for (const Option option : needed) {
    std::string value = options.Text(option);
    if (value.empty() && (option == kZooKeeperLockKey || option == kDynamoDbKey))
      value = table.config.name;
    if (value.empty() && option == kDynamoDbRegion)
      value = EnvironmentVariable("AWS_REGION").value_or("us-east-1");
    if (value.empty()) {
      Fail(ErrorKind::kInvalidInput, options.Text(kLockProvider), " needs ", OptionKey(option),
           ". Give it the value that the table's other writers have");
    }
    options.Set(option, value);
  }
  return options;
}

std::vector<std::string> LockNamesOf(const TableContext& table, const Options& options) {
  switch (LockServiceOf(options)) {
    case LockService::kZooKeeper: {
      if (HasImplicitKey(options)) return ImplicitLockNames(table, options, "/tmp/", "/lock_key");
      const std::string base = options.Text(Option::kZooKeeperBasePath);
      return {absl::StrCat(base.starts_with('/') ? "" : "/", absl::StripSuffix(base, "/"), "/",
                           options.Text(Option::kZooKeeperLockKey))};
    }
    case LockService::kDynamoDb:
      if (HasImplicitKey(options)) return ImplicitLockNames(table, options, "", "");
      return {options.Text(Option::kDynamoDbKey)};
    case LockService::kHive:  // It locks a table of the metastore's.
    case LockService::kNone:
      break;
  }
  return {};
}

std::string WriterTagOf(const TableContext& table) {
  // A path that names no bucket or cluster may be another table's on another machine.
  const std::string_view root = RootOf(table.path);
  std::array<char, 256> host{};
  if (root.empty() || root.ends_with('/')) gethostname(host.data(), host.size() - 1);
  return "parka-" + HashInHex(absl::StrCat(host.data(), " ",
                                           IsAzureUri(table.path) ? AzureSpellingsOf(table.path)[0]
                                                                  : WithS3Scheme(table.path)));
}

}  // namespace parka
