#include "core/lock/remembered_lock.h"

#include <algorithm>

#include <absl/strings/match.h>

#include "common/error.h"
#include "core/lock/lock_names.h"

namespace parka {
namespace {

// There, writers mostly lock through a service, which leaves no trace in the table.
bool MustBeTold(const TableContext& table) {
  return table.storage->medium() == Medium::kObjectStore && !table.config.created_by_parka;
}

// Those of `options`, which have their defaults, that the table lacks.
std::vector<Option> OptionsToStore(const TableConfig& config, const Options& options) {
  const Options stored = Options::StoredIn(config.properties);
  const LockService service = LockServiceOf(options);
  std::vector<Option> lacking = OptionsNamingLock(options);
  // One command may reach the same service at another address.
  if (const std::optional<Option> address = OptionLocating(service);
      address && options.Has(*address) &&
      (!stored.Has(*address) || options.Flag(Option::kReplacesLock)))
    lacking.push_back(*address);
  if (service != LockService::kNone && options.Has(Option::kBasePath))
    lacking.push_back(Option::kBasePath);
  std::erase_if(lacking, [&](Option option) {
    return stored.Has(option) && stored.Text(option) == options.Text(option);
  });
  return lacking;
}

bool IsAboutLock(const Properties::value_type& property) {
  return absl::StrContains(property.first, "hoodie.write.lock.") ||
         property.first.ends_with(OptionKey(Option::kBasePath));
}

}  // namespace

Options WithRememberedLock(const TableConfig& config, const Options& options) {
  return options.Has(Option::kLockProvider) ? options
                                            : Options::StoredIn(config.properties).With(options);
}

bool AreSameButForOwnLock(const TableConfig& old, const TableConfig& now, const Options& options) {
  if (old.properties == now.properties) return true;
  Properties before = old.properties;
  Properties after = now.properties;
  for (Properties* properties : {&before, &after}) std::erase_if(*properties, IsAboutLock);
  return before == after && Options::StoredIn(now.properties).Text(Option::kLockProvider) ==
                                options.Text(Option::kLockProvider);
}

void KeepRememberedLock(const TableContext& table, Properties& changed) {
  if (LockServiceOf(Options::StoredIn(table.config.properties)) == LockService::kNone) return;
  for (const auto& property : table.config.properties) {
    if (IsAboutLock(property)) changed.insert(property);
  }
  CheckLockOptions(table, Options::StoredIn(changed));
}

void CheckLockOptions(const TableContext& table, const Options& options) {
  if (!options.Has(Option::kLockProvider)) {
    if (!MustBeTold(table) || options.Text(Option::kConcurrencyMode) == "SINGLE_WRITER") return;
    Fail(ErrorKind::kInvalidInput, table.path,
         " is another program's table, and doesn't say how its writers lock it. Give their "
         "hoodie.write.lock.provider and its settings once, and the table will remember them. If "
         "no other writer runs beside Parka, give hoodie.write.lock.provider="
         "org.apache.hudi.client.transaction.lock.StorageBasedLockProvider");
  }
  const Options stored = Options::StoredIn(table.config.properties);
  if (LockServiceOf(stored) != LockService::kNone && !options.Flag(Option::kReplacesLock)) {
    const bool is_same_kind =
        stored.Text(Option::kLockProvider) == options.Text(Option::kLockProvider);
    const Options given = is_same_kind ? WithLockDefaults(table, options) : options;
    for (const Option option : OptionsNamingLock(stored)) {
      if (!stored.Has(option) || stored.Text(option) == given.Text(option)) continue;
      Fail(ErrorKind::kInvalidInput, "the writers of ", table.path, " lock it with ",
           OptionKey(option), "=", stored.Text(option), ", and not ", given.Text(option),
           ". Leave the option out. To change the lock, stop the other writers and add ",
           OptionKey(Option::kReplacesLock), "=true");
    }
  }
  WithLockDefaults(table, options);
}

void RememberLock(const TableContext& table, const Options& given) {
  const bool is_worth_it = LockServiceOf(given) != LockService::kNone || MustBeTold(table) ||
                           given.Flag(Option::kReplacesLock);
  if (!is_worth_it || !given.Has(Option::kLockProvider)) return;
  const Options options = WithLockDefaults(table, given);
  if (OptionsToStore(table.config, options).empty()) return;
  std::optional<TableConfig> now = LoadTableConfig(*table.storage, table.path);
  if (!now) return;  // It is being created, and its first write stores the rest.
  TableContext current = table;
  current.config = *now;
  CheckLockOptions(current, options);
  const std::vector<Option> lacking = OptionsToStore(*now, options);
  for (const Option option : lacking) {
    // Spark follows a bare key, and refuses other values. That isn't ours to ask of Java's tables.
    const std::string key(OptionKey(option));
    const bool is_bare =
        option != Option::kBasePath && (now->created_by_parka || now->properties.contains(key));
    now->properties.erase("parka." + key);
    now->properties[is_bare ? key : "parka." + key] = options.Text(option);
  }
  if (!lacking.empty()) StoreTableProperties(*table.storage, table.path, now->properties);
}

}  // namespace parka
