#include "sql/statements/assignment.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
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

BatchPtr WithEmptyTextAsNull(const BatchPtr& batch, const std::vector<std::string>& names) {
  std::vector<ArrayPtr> columns = batch->columns();
  for (const std::string& name : names) {
    const int column = FindField(batch->schema()->fields(), name);
    if (column < 0 || columns[column]->type_id() != arrow::Type::STRING) continue;
    arrow::StringBuilder values;
    for (const std::optional<std::string_view> text : As<arrow::StringArray>(*columns[column]))
      Check(text && !text->empty() ? values.Append(*text) : values.AppendNull());
    columns[column] = Unwrap(values.Finish());
  }
  return MakeBatch(batch->schema(), batch->num_rows(), std::move(columns));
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

Spelling SqlSpelling(const Table& table) {
  return {.on_sql_rounding = [warned = std::make_shared<std::set<std::string>>(),
                              context = table.context()](const std::string& column) {
    for (const std::string& field : context->config.key_fields) {
      if (absl::EqualsIgnoreCase(field, column))
        Fail(ErrorKind::kInvalidInput, "a value would be rounded to fit the key column ", column,
             ", and could then replace another row. CAST it, if that is meant");
    }
    if (warned->insert(column).second)
      context->ctx->warn("values were rounded or truncated to fit the column " + column);
  }};
}

BatchPtr Assign(const arrow::RecordBatch& batch, const SchemaPtr& targets,
                const std::vector<int>& sources, const Spelling& spelling) {
  std::vector<ArrayPtr> columns;
  for (int i = 0; i < targets->num_fields(); ++i) {
    const ArrayPtr values =
        sources[i] < 0 ? Nulls(arrow::null(), batch.num_rows()) : batch.column(sources[i]);
    columns.push_back(ConvertColumn(values, *targets->field(i), spelling));
  }
  return MakeBatch(targets, batch.num_rows(), std::move(columns));
}

WriteInput InputOf(const BatchStream& batches) {
  return {1, [batches](size_t) { return batches; },
          [](size_t, int64_t row) { return absl::StrCat("row ", row + 1); }};
}

WriteInput InputOf(const Rows& rows, const SchemaPtr& targets, const std::vector<int>& sources,
                   const Table& table) {
  return InputOf([=, spelling = SqlSpelling(table)] {
    const BatchPtr batch = rows.batches();
    return batch ? Assign(*batch, targets, sources, spelling) : nullptr;
  });
}

WriteInput AsSparkWouldRead(WriteInput input, const Table& table, const Context& context) {
  const TableConfig& config = table.config();
  // These two generators may name a folder for a time, and a null for the epoch.
  if (!context.has_hudi_extension || config.key_generator == KeyGeneratorType::kTimestamp ||
      config.key_generator == KeyGeneratorType::kCustom)
    return input;
  const SchemaPtr schema = table.snapshot().schema->data;
  std::vector<std::string> columns = config.partition_fields;
  std::erase_if(columns, [&](const std::string& name) {
    const int column = FindField(schema->fields(), name);
    return column < 0 || !schema->field(column)->nullable() ||
           std::ranges::count(config.key_fields, name) > 0;
  });
  input.open = [columns, open = std::move(input.open)](size_t part) -> BatchStream {
    return [columns, batches = open(part)] {
      const BatchPtr batch = batches();
      return batch ? WithEmptyTextAsNull(batch, columns) : nullptr;
    };
  };
  return input;
}

Options OptionsOfInsert(Options options, const Context& context) {
  if (options.Has(Option::kSqlInsertOperation)) {
    options.Set(Option::kOperation, options.Text(Option::kSqlInsertOperation));
    if (options.Text(Option::kOperation) == "bulk_insert" &&
        options.Text(Option::kInsertDuplicatePolicy) != "none")
      Fail(ErrorKind::kInvalidInput, "a bulk_insert looks up no keys, so it can't follow ",
           OptionKey(Option::kInsertDuplicatePolicy), ". Use insert, or no policy");
    return options;
  }
  // The older options, which an explicit operation overrides.
  const std::string mode = options.Text(Option::kSqlInsertMode);
  const bool is_bulk = options.Flag(Option::kSqlBulkInsert) && !options.Has(Option::kOperation);
  const bool drops = options.Flag(Option::kDropDuplicates) ||
                     options.Text(Option::kInsertDuplicatePolicy) == "drop";
  if (is_bulk && (drops || (options.Has(Option::kSqlInsertMode) && mode != "non-strict"))) {
    Fail(
        ErrorKind::kInvalidInput, OptionKey(Option::kSqlBulkInsert),
        " looks up no keys, so it can't drop, refuse or replace stored ones. Leave it out, or set ",
        OptionKey(Option::kSqlInsertMode), "=non-strict and no duplicate policy");
  }
  if (is_bulk) {
    options.Set(Option::kOperation, "bulk_insert");
  } else if (!options.Has(Option::kOperation) &&
             (mode == "non-strict" ||
              (context.has_hudi_extension && !options.Has(Option::kSqlInsertMode)))) {
    options.Set(Option::kOperation, "insert");
  } else if (mode == "strict" && !drops) {
    options.Set(Option::kInsertDuplicatePolicy, "fail");
    options.Set(Option::kCombineBeforeInsert, "true");
  }
  return options;
}

void CheckRowsHaveKeys(const Table& table) {
  if (table.config().has_meta_columns || !table.config().key_fields.empty()) return;
  Fail(
      ErrorKind::kUnsupported, table.path(),
      " has neither a key nor meta columns, so its rows can't be told apart. Overwrite it instead");
}

}  // namespace parka
