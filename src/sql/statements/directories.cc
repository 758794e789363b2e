// INSERT OVERWRITE DIRECTORY.
#include <set>

#include <absl/strings/ascii.h>
#include <arrow/type.h>

#include "common/text.h"
#include "connectors/export/export.h"
#include "sql/statements/statements.h"

namespace parka {

StatementResult Execute(const InsertDirectory& statement, const Context& context) {
  // Spark deletes whatever is there. A slip in the path shouldn't cost a user other files.
  const ExportRequest request{.destination = Locate(context.ctx, statement.path, context.options),
                              .overwrites = true,
                              .overwrites_only_output = true};
  const Rows rows =
      context.queries().Query(ComposedSql(statement.with, "SELECT * FROM (", statement.query, ")"));
  std::set<std::string> names;
  for (const std::string& name : rows.schema->field_names()) {
    if (!names.insert(absl::AsciiStrToLower(name)).second)
      Fail(ErrorKind::kInvalidInput, "two columns are named ", name, ". Give one another alias");
  }
  const ExportSummary summary = Export(context.ctx, rows.schema, rows.batches, request);
  return StatementResult::Saying(
      absl::StrCat("Wrote ", Counted(summary.rows, "row"), " to ", request.destination.path));
}

}  // namespace parka
