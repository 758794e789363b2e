#include "engine/sql_session.h"

#include <arrow/record_batch.h>

#include "engine/write/write_settings.h"

namespace parka {

StatementResult StatementResult::Of(const BatchPtr& batch) {
  return {{batch->schema(), StreamOf({batch})}};
}

StatementResult StatementResult::Of(const WriteSummary& write) {
  return {.summary = write.ToString(), .write = std::make_shared<WriteSummary>(write)};
}

}  // namespace parka
