// DuckDB, with Hudi tables plugged in. No DuckDB type leaves this folder.
#pragma once

#include <memory>
#include <string>

#include "sql/catalog.h"
#include "sql/dialect/tokens.h"
#include "table/table.h"

namespace parka {

// `schema` is null if the statement gives no rows. The stream ends with the engine's next query.
struct Rows {
  SchemaPtr schema;
  BatchStream batches;
};

// For one thread. Time zone UTC; it downloads nothing.
class Engine {
 public:
  // `catalog` may be null. Both must outlive the engine.
  Engine(const Runtime& runtime, const Catalog* catalog, Dialect dialect);
  ~Engine();

  // `sql` is one statement in DuckDB's own spelling. All its scans of a table see one state: that
  // of `pinned` for that table, and otherwise the one at the statement's start.
  Rows Query(const std::string& sql, const Table* pinned = nullptr);
  // For the scans of later statements.
  void UseMetadata(MetadataUse use);
  // Whether DuckDB itself has a temporary table or view of this name.
  bool HasTemporary(const std::string& name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace parka
