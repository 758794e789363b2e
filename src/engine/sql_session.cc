#include "engine/sql_session.h"

#include <arrow/record_batch.h>

namespace parka {

StatementResult StatementResult::Of(const BatchPtr& batch) {
  return {{batch->schema(), StreamOf({batch})}};
}

}  // namespace parka
