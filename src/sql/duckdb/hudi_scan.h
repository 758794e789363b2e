// The table functions that read Hudi tables, and the lookup that puts one in place of a name.
#pragma once

#include <map>
#include <string>

#include "sql/catalog.h"
#include "table/table.h"

namespace duckdb {
class DatabaseInstance;
}

namespace parka {

// What the scans of one engine share.
struct ScanEnvironment {
  const Runtime& runtime;
  const Catalog* catalog;
  // The tables that the current statement has opened, by path.
  std::map<std::string, Table> tables;
  MetadataUse metadata;
  Options options;  // The session's. Only scans by name heed them.
};

// The environment must outlive the database.
void RegisterHudiScans(duckdb::DatabaseInstance& database, ScanEnvironment& environment);

}  // namespace parka
