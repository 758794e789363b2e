// INSERT OVERWRITE DIRECTORY.
#include <arrow/type.h>

#include "common/text.h"
#include "connectors/export/export.h"
#include "sql/statements/statements.h"

namespace parka {
namespace {

// Spark deletes whatever is there. A slip in the path shouldn't cost a user other files.
void CheckHoldsOnlyOutput(const Location& folder) {
  for (const DirectoryEntry& entry : folder.storage->List(folder.path)) {
    const std::string& name = entry.name;
    const bool is_output =
        entry.is_directory
            ? name.starts_with("_staging-") || name == "_temporary" || name == ".locks"
            : name.starts_with("part-") || name == "_SUCCESS" || name.ends_with(".crc");
    if (!is_output)
      Fail(ErrorKind::kInvalidInput, folder.path, " holds ", Quoted(name),
           ", which no query wrote there. Choose another folder, or empty it first");
  }
}

}  // namespace

StatementResult Execute(const InsertDirectory& statement, const Context& context) {
  const Location folder = Locate(context.ctx, statement.path, context.options);
  CheckHoldsOnlyOutput(folder);
  const Rows rows =
      context.queries().Query(ComposedSql(statement.with, "SELECT * FROM (", statement.query, ")"));
  const ExportRequest request{.destination = folder, .overwrites = true};
  const ExportSummary summary = Export(context.ctx, rows.schema, rows.batches, request);
  return StatementResult::Saying(
      absl::StrCat("Wrote ", Counted(summary.rows, "row"), " to ", request.destination.path));
}

}  // namespace parka
