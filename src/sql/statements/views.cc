// CREATE VIEW, ALTER VIEW and DROP VIEW.
#include "sql/parser/scan_sql.h"
#include "sql/statements/statements.h"

namespace parka {
namespace {

[[noreturn]] void FailForMissingView(const TableName& name) {
  Fail(ErrorKind::kNotFound, "there is no view ", name.ToString(), ". SHOW VIEWS lists them");
}

StatementResult StoreView(const CreateView& statement, const Context& context) {
  Catalog& catalog = context.catalog.external();
  const TableName name = context.catalog.Qualify(statement.name);
  const std::optional<StoredView> old = catalog.FindView(name);
  if (!old && statement.must_exist) FailForMissingView(statement.name);
  if (statement.if_not_exists && (old || catalog.FindTable(name))) return {};
  StoredView view = context.queries().DefineStoredView(name, statement.columns, statement.query);
  view.comment = old && statement.must_exist ? old->comment : statement.comment;
  catalog.StoreView(name, view, statement.replaces);
  return StatementResult::Saying("Stored view " + name.name);
}

}  // namespace

StatementResult Execute(const CreateView& statement, const Context& context) {
  const std::string& name = statement.name.name;
  const bool is_taken = context.is_temporary(statement.name);
  if (statement.is_stored || (statement.must_exist && !is_taken))
    return StoreView(statement, context);
  if (is_taken && !statement.replaces) {
    if (statement.if_not_exists) return {};
    Fail(ErrorKind::kInvalidInput, "the view ", name, " already exists. Use CREATE OR REPLACE");
  }
  if (statement.format.empty()) {
    context.queries().CreateView(name, statement.columns, statement.query);
  } else {
    context.queries().CreateViewOfScan(name, SpellFiles(statement.format, statement.options));
  }
  return {};
}

StatementResult Execute(const DropView& statement, const Context& context) {
  if (context.is_temporary(statement.name)) {
    context.queries().DropView(statement.name.name);
  } else if (!context.catalog.external().DropView(context.catalog.Qualify(statement.name)) &&
             !statement.if_exists) {
    FailForMissingView(statement.name);
  }
  return {};
}

}  // namespace parka
