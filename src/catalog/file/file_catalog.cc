#include "catalog/file/file_catalog.h"

#include <tuple>
#include <utility>

#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "catalog/warehouse.h"
#include "common/error.h"
#include "common/options/secrets.h"
#include "common/text.h"
#include "storage/location.h"

namespace parka {
namespace {

using nlohmann::json;

constexpr std::string_view kCatalogFile = "parka-catalog.json";
// A catalog with views has the second, so that a release that would drop them refuses it.
constexpr int kFormatVersion = 1;
constexpr int kFormatVersionWithViews = 2;

struct StoredDatabase : Database {
  std::map<std::string, CatalogEntry> tables;
  std::map<std::string, StoredView> views;

  void CheckHasNoView(const std::string& name) const {
    if (views.contains(name))
      Fail(ErrorKind::kInvalidInput, "the view ", name, " already exists. Choose another name");
  }
};

StoredView ViewIn(const json& stored) {
  StoredView view{
      stored.at("query"), {}, stored.at("database"), stored.at("settings"), stored.at("comment")};
  for (const json& column : stored.at("columns"))
    view.columns.push_back({column.at("name"), column.at("type"), column.at("query_name")});
  return view;
}

json JsonOfView(const StoredView& view) {
  json columns = json::array();
  for (const auto& [name, type, query_name] : view.columns)
    columns.push_back({{"name", name}, {"type", type}, {"query_name", query_name}});
  return {{"query", view.query},
          {"columns", columns},
          {"database", view.database},
          {"settings", view.settings},
          {"comment", WithoutUrlSecrets(view.comment)}};
}

// All that the file holds.
using Databases = std::map<std::string, StoredDatabase>;
// Properties' keys and values, by the table's path.
using SecretsByTable = std::map<std::string, std::map<std::string, std::string>>;

template <typename Map>
std::vector<std::string> KeysOf(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

const CatalogEntry* FindEntry(const Databases& databases, const TableName& table) {
  const auto database = databases.find(table.database);
  if (database == databases.end()) return nullptr;
  const auto found = database->second.tables.find(table.name);
  return found == database->second.tables.end() ? nullptr : &found->second;
}

// A table's path, a key and a value.
using Property = std::tuple<std::string, std::string, std::string>;

// The properties that the catalog's file may go on holding, though their keys aren't known to be
// harmless: those that it holds already, unless they plainly are credentials.
std::set<Property> PropertiesToKeep(const Databases& databases, const SecretsByTable& unstored) {
  std::set<Property> kept;
  for (const auto& [name, database] : databases) {
    for (const auto& [table, entry] : database.tables) {
      const auto secrets = unstored.find(entry.path);
      for (const auto& [key, value] : entry.properties.values) {
        const bool is_stored = secrets == unstored.end() || !secrets->second.contains(key);
        if (is_stored && !NamesSecret(key) && WithoutUrlSecrets(value) == value)
          kept.emplace(entry.path, key, value);
      }
    }
  }
  return kept;
}

class FileCatalog : public Catalog {
 public:
  FileCatalog(const OperationContext& ctx, const std::string& warehouse)
      : ctx_(ctx), warehouse_(ResolveLocation(warehouse)) {}

  void Configure(const Options& options) override { options_ = options; }

  // The file holds nothing that a commit changes. As in Spark, a sync goes to the name's database.
  Options OptionsFor(const TableName& table) const override {
    Options options;
    if (table.database != kDefaultDatabase) options.Set(Option::kDatabaseName, table.database);
    return options;
  }

  std::vector<std::string> ListDatabases() const override { return KeysOf(Load()); }

  Database GetDatabase(const std::string& name) const override {
    Databases databases = Load();
    const StoredDatabase& database = DatabaseIn(databases, name);
    return {database.comment, database.location};
  }

  bool CreateDatabase(const std::string& name, const Database& database,
                      bool if_not_exists) override {
    StoredDatabase stored{database};
    if (stored.location.empty()) stored.location = DatabaseFolder(warehouse_, name);
    bool is_new = false;
    Update([&](Databases& databases) {
      is_new = databases.emplace(name, stored).second;
      if (!is_new && !if_not_exists)
        Fail(ErrorKind::kInvalidInput, "the database ", name,
             " already exists. Choose another name");
    });
    return is_new;
  }

  std::optional<size_t> DropDatabase(const std::string& name, bool if_exists,
                                     bool cascades) override {
    if (name == kDefaultDatabase)
      Fail(ErrorKind::kInvalidInput, "the default database can't be dropped");
    std::optional<size_t> tables;
    Update([&](Databases& databases) {
      if (if_exists && !databases.contains(name)) return;
      const StoredDatabase& database = DatabaseIn(databases, name);
      tables = database.tables.size() + database.views.size();
      if (*tables > 0 && !cascades)
        Fail(ErrorKind::kInvalidInput, "the database ", name,
             " has tables. Drop them first, or add CASCADE");
      databases.erase(name);
    });
    return tables;
  }

  std::map<std::string, CatalogEntry> ListTables(const std::string& database) const override {
    Databases databases = Load();
    return std::move(DatabaseIn(databases, database).tables);
  }

  std::optional<CatalogEntry> FindTable(const TableName& table) const override {
    const Databases databases = Load();
    const CatalogEntry* entry = FindEntry(databases, table);
    return entry == nullptr ? std::nullopt : std::optional(*entry);
  }

  CatalogEntry GetTable(const TableName& table) const override {
    Databases databases = Load();
    return EntryIn(databases, table);
  }

  void CreateTable(const TableName& table, const DefineEntry& define) override {
    Update([&](Databases& databases) {
      StoredDatabase& database = DatabaseIn(databases, table.database);
      database.CheckHasNoView(table.name);
      if (std::optional<CatalogEntry> entry = define(database, FindEntry(databases, table)))
        database.tables[table.name] = *std::move(entry);
    });
  }

  void AlterTable(const TableName& table,
                  const std::function<void(CatalogEntry&)>& change) override {
    Update([&](Databases& databases) { change(EntryIn(databases, table)); });
  }

  void RenameTable(const TableName& from, const TableName& to) override {
    Update([&](Databases& databases) {
      const CatalogEntry& entry = EntryIn(databases, from);
      DatabaseIn(databases, to.database).CheckHasNoView(to.name);
      if (!DatabaseIn(databases, to.database).tables.emplace(to.name, entry).second)
        Fail(ErrorKind::kInvalidInput, "the table ", to.name,
             " already exists. Choose another name");
      databases.at(from.database).tables.erase(from.name);
    });
  }

  void DropTable(const TableName& table, bool if_exists,
                 const std::function<void(const CatalogEntry&)>& before_drop) override {
    Update([&](Databases& databases) {
      if (if_exists && FindEntry(databases, table) == nullptr) return;
      before_drop(EntryIn(databases, table));
      databases.at(table.database).tables.erase(table.name);
    });
  }

  std::vector<std::string> ListViews(const std::string& database) const override {
    Databases databases = Load();
    return KeysOf(DatabaseIn(databases, database).views);
  }

  std::optional<StoredView> FindView(const TableName& name) const override {
    Databases databases = Load();
    const auto& views = databases[name.database].views;
    const auto found = views.find(name.name);
    return found == views.end() ? std::nullopt : std::optional(found->second);
  }

  void StoreView(const TableName& name, const StoredView& view, bool replaces) override {
    Update([&](Databases& databases) {
      StoredDatabase& database = DatabaseIn(databases, name.database);
      if (database.tables.contains(name.name))
        Fail(ErrorKind::kInvalidInput, "the table ", name.name,
             " already exists. Choose another name");
      if (!replaces) database.CheckHasNoView(name.name);
      database.views[name.name] = view;
    });
  }

  bool DropView(const TableName& name) override {
    if (!FindView(name)) return false;
    Update(
        [&](Databases& databases) { DatabaseIn(databases, name.database).views.erase(name.name); });
    return true;
  }

 private:
  Databases Load() const;
  // Runs `change` under the lock and stores the result atomically, unless it throws.
  void Update(const std::function<void(Databases&)>& change);

  // These two throw kNotFound, suggesting a similar name.
  CatalogEntry& EntryIn(Databases& databases, const TableName& table) const;
  StoredDatabase& DatabaseIn(Databases& databases, const std::string& name) const;

  const OperationContext& ctx_;
  const std::string warehouse_;
  Options options_;
  SecretsByTable secrets_;  // The properties that were withheld from the file.
};

Databases FileCatalog::Load() const {
  const std::string path = JoinPath(warehouse_, kCatalogFile);
  Databases databases;
  databases[kDefaultDatabase].location = warehouse_;
  const std::optional<std::string> bytes =
      Locate(ctx_, warehouse_, options_).storage->ReadIfExists(path);
  if (!bytes) return databases;
  const auto absolute = [&](const std::string& location) {
    return location.starts_with('/') || !RootOf(location).empty() ? location
                                                                  : JoinPath(warehouse_, location);
  };
  const auto read_tables = [&](const json& holder, StoredDatabase& database) {
    for (const auto& [name, table] : holder.at("tables").items()) {
      CatalogEntry& entry = database.tables[name] = {
          absolute(table.at("path")), table.at("shows_meta_columns"),
          DeclaredProperties{table.at("options").get<std::map<std::string, std::string>>()},
          WithoutUrlSecrets(table.value("comment", "")),
          table.value("added_partitions", std::set<std::string>())};
      if (const auto secrets = secrets_.find(entry.path); secrets != secrets_.end())
        entry.properties.values.insert(secrets->second.begin(), secrets->second.end());
    }
    const json views = holder.value("views", json::object());
    for (const auto& [name, view] : views.items()) database.views[name] = ViewIn(view);
  };
  DecodeFile(path, [&] {
    const json stored = json::parse(*bytes);
    if (stored.at("version") != kFormatVersion && stored["version"] != kFormatVersionWithViews) {
      Fail(ErrorKind::kUnsupported, "the catalog has format version ", stored["version"].dump(),
           ". Use a newer Parka");
    }
    read_tables(stored, databases[kDefaultDatabase]);
    const json others = stored.value("databases", json::object());
    for (const auto& [name, database] : others.items()) {
      databases[name] = {Database{database.at("comment"), absolute(database.at("path"))}};
      read_tables(database, databases[name]);
    }
  });
  return databases;
}

CatalogEntry& FileCatalog::EntryIn(Databases& databases, const TableName& table) const {
  const auto& [database, name] = table;
  auto& tables = DatabaseIn(databases, database).tables;
  if (const auto found = tables.find(name); found != tables.end()) return found->second;
  if (databases.at(database).views.contains(name))
    Fail(ErrorKind::kInvalidInput, name, " is a view, and this statement needs a table");
  Fail(ErrorKind::kNotFound, "there is no table ", Quoted(name),
       database == kDefaultDatabase ? "" : " in the database " + database, " in the warehouse ",
       warehouse_, ". Create it, or give another --warehouse.", Suggestion(name, KeysOf(tables)));
}

StoredDatabase& FileCatalog::DatabaseIn(Databases& databases, const std::string& name) const {
  if (const auto found = databases.find(name); found != databases.end()) return found->second;
  Fail(ErrorKind::kNotFound, "there is no database ", Quoted(name), " in the warehouse ",
       warehouse_, ". Create it.", Suggestion(name, KeysOf(databases)));
}

void FileCatalog::Update(const std::function<void(Databases&)>& change) {
  const std::shared_ptr<Storage> storage = Locate(ctx_, warehouse_, options_).storage;
  if (!storage->is_remote()) storage->MakeFolder(warehouse_);
  const auto lock = storage->LockPath(warehouse_, ctx_, {});
  Databases databases = Load();
  const std::set<Property> kept = PropertiesToKeep(databases, secrets_);
  change(databases);
  // Relative where it can be, so that a warehouse can be moved or copied whole.
  const auto relative = [&](std::string_view path) {
    return absl::StripPrefix(path, warehouse_ + "/");
  };
  json stored = {{"version", kFormatVersion}};
  SecretsByTable secrets;
  for (const auto& [name, database] : databases) {
    json& holder =
        name == kDefaultDatabase
            ? stored
            : (stored["databases"][name] = {{"comment", WithoutUrlSecrets(database.comment)},
                                            {"path", relative(database.location)}});
    for (const auto& [view_name, view] : database.views) {
      holder["views"][view_name] = JsonOfView(view);
      stored["version"] = kFormatVersionWithViews;
    }
    holder["tables"] = json::object();
    for (const auto& [table, entry] : database.tables) {
      std::map<std::string, std::string> options;
      std::vector<std::string> newly_withheld;
      for (const auto& [key, value] : entry.properties.values) {
        if (!IsSecret(key, value) || kept.contains(Property(entry.path, key, value))) {
          options[key] = value;
          continue;
        }
        secrets[entry.path][key] = value;
        if (!secrets_.contains(entry.path) || !secrets_.at(entry.path).contains(key))
          newly_withheld.push_back(key);
      }
      WarnOfWithheldProperties(ctx_, table, newly_withheld);
      holder["tables"][table] = {{"path", relative(entry.path)},
                                 {"shows_meta_columns", entry.shows_meta_columns},
                                 {"options", options},
                                 {"comment", WithoutUrlSecrets(entry.comment)},
                                 {"added_partitions", entry.added_partitions}};
    }
  }
  storage->Replace(JoinPath(warehouse_, kCatalogFile), stored.dump(2) + "\n");
  secrets_ = std::move(secrets);
}

}  // namespace

std::unique_ptr<Catalog> OpenFileCatalog(const OperationContext& ctx,
                                         const std::string& warehouse) {
  return std::make_unique<FileCatalog>(ctx, warehouse);
}

}  // namespace parka
