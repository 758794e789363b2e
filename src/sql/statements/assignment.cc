#include "sql/statements/assignment.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/text.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "sql/parser/quoting.h"

namespace parka {
namespace {

// The value of a column or field, whose path has `depth` names, after these assignments to it or
// within it.
ComposedSql ValueAfter(const std::vector<const Assignment*>& assignments, size_t depth,
                       const arrow::Field& field, const std::string& old, Dialect dialect) {
  if (assignments.empty()) return ComposedSql(old);
  const auto is_whole = [&](const Assignment* each) { return each->path.size() == depth; };
  if (std::ranges::any_of(assignments, is_whole)) {
    if (assignments.size() > 1)
      Fail(ErrorKind::kInvalidInput, "the column ", field.name(), " is given twice");
    return ComposedSql("(", assignments[0]->value, ")");
  }
  if (dialect == Dialect::kFlink) Refuse("Setting one field of a row", "Set the whole column");
  const bool is_struct = field.type()->id() == arrow::Type::STRUCT;
  const arrow::FieldVector members = is_struct ? field.type()->fields() : arrow::FieldVector();
  std::vector<std::vector<const Assignment*>> by_member(members.size());
  for (const Assignment* assignment : assignments) {
    const int member = FindField(members, assignment->path[depth]);
    if (member < 0)
      Fail(ErrorKind::kInvalidInput, field.name(), " has no field ",
           Quoted(assignment->path[depth]), " to set. It is ", TypeName(*field.type()));
    by_member[member].push_back(assignment);
  }
  const bool is_sparks = dialect == Dialect::kSpark;
  std::vector<ComposedSql> items;
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string& name = members[i]->name();
    items.emplace_back(
        is_sparks ? QuoteText(name) + "," : QuoteName(name) + " :=",
        ValueAfter(by_member[i], depth + 1, *members[i], old + "." + QuoteName(name), dialect));
  }
  return ComposedSql(is_sparks ? "named_struct(" : "struct_pack(", ComposedSql::List(items), ")");
}

}  // namespace

std::map<int, ComposedSql> AssignedValues(const Assignments& assignments,
                                          const arrow::Schema& columns, const std::string& alias,
                                          Dialect dialect) {
  std::map<int, std::vector<const Assignment*>> by_column;
  for (const Assignment& assignment : assignments) {
    std::set<int> seen;
    by_column[ColumnNamed(columns, assignment.path.at(0), seen)].push_back(&assignment);
  }
  std::map<int, ComposedSql> values;
  for (const auto& [column, within] : by_column) {
    const arrow::Field& field = *columns.field(column);
    values[column] =
        ValueAfter(within, 1, field, QuoteName(alias) + "." + QuoteName(field.name()), dialect);
  }
  return values;
}

int ColumnNamed(const arrow::Schema& columns, const std::string& name, std::set<int>& seen) {
  const int index = FindField(columns.fields(), name);
  if (index < 0) {
    Fail(ErrorKind::kInvalidInput, "the table has no column ", Quoted(name), " to write. It has ",
         JoinList(columns.field_names(), ", "), ".", Suggestion(name, columns.field_names()));
  }
  if (!seen.insert(index).second)
    Fail(ErrorKind::kInvalidInput, "the column ", name, " is given twice");
  return index;
}

void CheckFieldsAreInOrder(const arrow::DataType& given, const arrow::Field& column) {
  const arrow::DataType& wanted = *column.type();
  if (given.id() != wanted.id() || given.num_fields() != wanted.num_fields()) return;
  const auto has_name = [&](const FieldPtr& field) {
    return FindField(wanted.fields(), field->name()) >= 0;
  };
  const bool has_same_names =
      given.id() == arrow::Type::STRUCT && std::ranges::all_of(given.fields(), has_name);
  for (int i = 0; i < given.num_fields(); ++i) {
    if (has_same_names && FindField(wanted.fields(), given.field(i)->name()) != i)
      Fail(ErrorKind::kUnsupported, "the value for ", column.name(), " is ", TypeName(given),
           ", whose fields are in another order than ", TypeName(wanted),
           ". Spark would store them by position. Put them in order, as with named_struct");
    CheckFieldsAreInOrder(*given.field(i)->type(), *wanted.field(i)->WithName(column.name()));
  }
}

WriteInput InputOf(const Rows& rows, const SchemaPtr& targets, const std::vector<int>& sources,
                   const Table& table) {
  return InputOf([=, spelling = SqlSpelling(table)] {
    const BatchPtr batch = rows.batches();
    return batch ? Assign(*batch, targets, sources, spelling) : nullptr;
  });
}

WriteInput AsSparkWouldRead(WriteInput input, const Table& table, const Context& context) {
  return context.has_hudi_extension ? AsSparkWouldRead(std::move(input), table) : input;
}

}  // namespace parka
