// The names that SQL knows tables by. They are kept in the warehouse, and outlast the process.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/runtime.h"
#include "storage/storage.h"

namespace parka {

struct CatalogEntry {
  std::string path;
  // Whether `*` includes the meta columns, as it does in Spark and doesn't in Flink.
  bool shows_meta_columns = true;
  // For writes through this name.
  std::map<std::string, std::string> options;
};

// Names are in lower case. Every call sees other processes' changes.
class Catalog {
 public:
  using Entries = std::map<std::string, CatalogEntry>;

  Catalog(const Runtime& runtime, const std::string& warehouse);

  Entries Load() const;
  std::optional<CatalogEntry> Find(std::string_view name) const;
  // Throws kNotFound, suggesting a name that is near.
  CatalogEntry Get(std::string_view name) const;
  // Runs `change` under a lock and stores the result atomically, unless it throws.
  void Update(const std::function<void(Entries&)>& change) const;

  // A folder of the warehouse for a new table, which no other table uses or has left files in.
  std::string VacantFolder(const std::string& name) const;

 private:
  const Runtime& runtime_;
  std::shared_ptr<Storage> storage_;
  std::string warehouse_;
};

}  // namespace parka
