#include "sql/context.h"

#include <arrow/record_batch.h>

namespace parka {

StatementResult StatementResult::Of(const BatchPtr& batch) {
  return {{batch->schema(), StreamOf({batch})}};
}

Target Context::Open(const TableName& name, const KeyValues& more_options) const {
  const CatalogEntry entry = catalog.Get(name);
  Options more;
  for (const auto& [key, value] : more_options) more.Set(key, value, runtime.warn);
  return {Table::Open(runtime, entry.path), entry.properties.AsOptions().With(options).With(more)};
}

}  // namespace parka
