// The interface of a catalog, which maps names to tables' locations and properties. Each kind of
// catalog implements it: file/ for Parka's own, and metastore_catalog.h for Hive's and Glue.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/declared_properties.h"
#include "catalog/table_name.h"
#include "common/arrow_util.h"

namespace parka {

// What a catalog holds about a table. The columns and all else are in the table itself.
struct CatalogEntry {
  std::string path;
  // Whether `*` includes the meta columns, as it does in Spark and doesn't in Flink.
  bool shows_meta_columns = true;
  // As declared. Those that are options hold for reads and writes through this name.
  DeclaredProperties properties;
  std::string comment;
  // From ALTER TABLE ADD PARTITION: they are shown though they have no rows.
  std::set<std::string> added_partitions;
  // Queries through this name leave out a merge-on-read table's logs, as with Hive's NAME_ro.
  bool is_read_optimized = false;

  // The properties, and that.
  Options ReadOptions() const;
  // In the order that `*` and INSERT have them: Spark puts the partition columns last.
  SchemaPtr InOrder(const arrow::Schema& columns,
                    const std::vector<std::string>& partition_fields) const;
};

// A query in Spark's dialect, under a name. Views and tables share a database's names.
struct StoredView {
  struct Column {
    std::string name;
    std::string type;        // As Spark spells it.
    std::string query_name;  // What the query called it when the view was made.
  };

  std::string query;
  std::vector<Column> columns;
  // Where the query's names without a database are, and Spark's settings that it runs under.
  std::string database;
  std::map<std::string, std::string> settings;
  std::string comment;
};

struct Database {
  std::string comment;
  std::string location;  // The folder for its new tables. In Glue it may have none.
};

// Names are as TableName::Qualified gives them, and kDefaultDatabase always exists. A database or
// table that is needed and missing is kNotFound; a name that is taken is kInvalidInput.
//
// Every call sees other processes' changes. A change's callback does the work on storage that goes
// with it. It runs once, and before anything is stored: if it throws or the process is killed, the
// catalog stays as it was. It may read the catalog, but not change it.
class Catalog {
 public:
  // `existing` is the entry that has the name already, or null. Returns the entry to store under
  // the name, or nullopt to leave things as they are.
  using DefineEntry = std::function<std::optional<CatalogEntry>(const Database& database,
                                                                const CatalogEntry* existing)>;

  virtual ~Catalog() = default;

  // For later calls. The options may say how to reach the catalog.
  virtual void Configure(const Options& options) = 0;

  // What a write through this name needs for the catalog to follow its commits.
  virtual Options OptionsFor(const TableName& table) const = 0;

  // In order.
  virtual std::vector<std::string> ListDatabases() const = 0;
  virtual Database GetDatabase(const std::string& name) const = 0;
  // The catalog chooses the location if it is empty. Returns whether the database is new.
  virtual bool CreateDatabase(const std::string& name, const Database& database,
                              bool if_not_exists) = 0;
  // Refuses one that has tables or views, unless it `cascades`; the files stay. Returns how many
  // it had, or nullopt if there was no such database.
  virtual std::optional<size_t> DropDatabase(const std::string& name, bool if_exists,
                                             bool cascades) = 0;

  // By their names within the database.
  virtual std::map<std::string, CatalogEntry> ListTables(const std::string& database) const = 0;
  // Nullopt if the table or its database is missing.
  virtual std::optional<CatalogEntry> FindTable(const TableName& table) const = 0;
  virtual CatalogEntry GetTable(const TableName& table) const = 0;
  virtual void CreateTable(const TableName& table, const DefineEntry& define) = 0;
  virtual void AlterTable(const TableName& table,
                          const std::function<void(CatalogEntry&)>& change) = 0;
  // The table's files stay where they are.
  virtual void RenameTable(const TableName& from, const TableName& to) = 0;
  // The files stay too, unless `before_drop` deletes them. It isn't called for a missing table.
  virtual void DropTable(const TableName& table, bool if_exists,
                         const std::function<void(const CatalogEntry&)>& before_drop) = 0;

  // In order.
  virtual std::vector<std::string> ListViews(const std::string& database) const = 0;
  // Nullopt if the view or its database is missing.
  virtual std::optional<StoredView> FindView(const TableName& name) const = 0;
  // It may take the place of a view if it `replaces`, but never of a table.
  virtual void StoreView(const TableName& name, const StoredView& view, bool replaces) = 0;
  // Returns whether there was one.
  virtual bool DropView(const TableName& name) = 0;
};

}  // namespace parka
