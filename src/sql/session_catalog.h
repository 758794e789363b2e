// A catalog as one session sees it: a name without a database is in the one that USE has chosen.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <absl/strings/match.h>

#include "catalog/catalog.h"

namespace parka {

class SessionCatalog {
 public:
  explicit SessionCatalog(std::unique_ptr<Catalog> external) : external_(std::move(external)) {}

  // The catalog itself, which takes only qualified names.
  Catalog& external() { return *external_; }
  const Catalog& external() const { return *external_; }

  const std::string& current_database() const { return current_database_; }
  // Throws kNotFound for a database that the catalog lacks.
  void Use(const std::string& database) {
    external_->GetDatabase(database);
    current_database_ = database;
  }

  TableName Qualify(const TableName& table) const { return table.Qualified(current_database_); }
  std::optional<CatalogEntry> Find(const TableName& table) const {
    return external_->FindTable(Qualify(table));
  }
  CatalogEntry Get(const TableName& table) const { return external_->GetTable(Qualify(table)); }
  // Also takes hudi.`PATH`, for a table that is in no catalog.
  CatalogEntry GetByNameOrPath(const TableName& table) const {
    const bool is_path = Qualify(table).database == "hudi" && absl::StrContains(table.name, '/');
    return is_path ? CatalogEntry{table.name} : Get(table);
  }

 private:
  std::unique_ptr<Catalog> external_;
  std::string current_database_ = kDefaultDatabase;
};

}  // namespace parka
