// INSERT OVERWRITE DIRECTORY.
#include <arrow/type.h>

#include "common/text.h"
#include "connectors/export/export.h"
#include "sql/statements/statements.h"

namespace parka {

StatementResult Execute(const InsertDirectory& statement, const Context& context) {
  const Rows rows =
      context.queries().Query(ComposedSql(statement.with, "SELECT * FROM (", statement.query, ")"));
  const ExportRequest request{.destination = Locate(context.ctx, statement.path, context.options),
                              .overwrites = true};
  const ExportSummary summary = Export(context.ctx, rows.schema, rows.batches, request);
  return StatementResult::Saying(
      absl::StrCat("Wrote ", Counted(summary.rows, "row"), " to ", request.destination.path));
}

}  // namespace parka
