#include "sql/changes.h"

#include <algorithm>
#include <numeric>
#include <set>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "base/error.h"
#include "base/text.h"
#include "input/convert.h"
#include "record/columns.h"
#include "sql/dialect/translate.h"

namespace parka {
namespace {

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

// `sources` gives each target's place among the query's columns, or -1 for null.
WriteInput InputOf(const Rows& rows, const SchemaPtr& targets, const std::vector<int>& sources,
                   const Runtime& runtime) {
  const auto warned = std::make_shared<std::set<std::string>>();
  const Spelling spelling{.on_sql_rounding = [warned, &runtime](const std::string& column) {
    if (warned->insert(column).second)
      runtime.warn("values were rounded or truncated to fit the column " + column);
  }};
  BatchStream converted = [=]() -> BatchPtr {
    const BatchPtr batch = rows.batches();
    if (!batch) return nullptr;
    std::vector<ArrayPtr> columns;
    for (int i = 0; i < targets->num_fields(); ++i) {
      const ArrayPtr values =
          sources[i] < 0 ? Nulls(arrow::null(), batch->num_rows()) : batch->column(sources[i]);
      columns.push_back(ConvertColumn(values, *targets->field(i), spelling));
    }
    return MakeBatch(targets, batch->num_rows(), std::move(columns));
  };
  return {1, [converted](size_t) { return converted; },
          [](size_t, int64_t row) { return absl::StrCat("row ", row + 1); }};
}

// DuckDB gives each column of VALUES one type, which would respell 7 beside 1.50, or fail on text
// beside a date without saying where. Such a column is passed as text, and converted value by
// value.
std::string QueryOf(Tokens query, const arrow::Schema& columns, const std::vector<int>& targets,
                    Dialect dialect) {
  TokenCursor cursor(query);
  std::vector<std::vector<Tokens>> rows;
  for (bool more = cursor.Accept("VALUES"); more && cursor.Sees("("); more = cursor.Accept(",")) {
    std::vector<Tokens>& cells = rows.emplace_back();
    for (TokenCursor row(cursor.Bracketed()); !row.at_end(); row.Accept(","))
      cells.push_back(row.Until({","}));
    if (cells.size() != targets.size()) return Translate(query, dialect);
  }
  if (rows.empty() || !cursor.at_end()) return Translate(query, dialect);
  std::vector<std::vector<std::string>> texts(rows.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    const arrow::Type::type type = columns.field(targets[i])->type()->id();
    const auto is_text = [&](const std::vector<Tokens>& cells) {
      return cells[i].size() == 1 && cells[i][0].kind == Token::Kind::kString;
    };
    const bool as_text =
        type == arrow::Type::STRING || ((arrow::is_primitive(type) || arrow::is_decimal(type)) &&
                                        std::ranges::any_of(rows, is_text));
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::string value = Translate(rows[row][i], dialect);
      texts[row].push_back(as_text && !is_text(rows[row])
                               ? "CAST(unzone_for_cast(" + value + ") AS VARCHAR)"
                               : value);
    }
  }
  std::string values;
  for (const std::vector<std::string>& row : texts)
    absl::StrAppend(&values, values.empty() ? "VALUES (" : ", (", JoinList(row), ")");
  return values;
}

void CheckAssignable(const TableConfig& config, const arrow::Schema& columns, int column) {
  for (const auto* fields : {&config.key_fields, &config.partition_fields}) {
    if (std::ranges::none_of(*fields, [&](const std::string& field) {
          return RootColumnOf(columns, field) == column;
        }))
      continue;
    Fail(ErrorKind::kUnsupported, "UPDATE can't set ", columns.field(column)->name(),
         ", which is part of the ", fields == &config.key_fields ? "key" : "partition",
         ". Insert the new rows and delete the old ones");
  }
}

}  // namespace

WriteSummary RunInsert(const Insert& statement, const ChangeContext& context) {
  Options options = context.options;
  if (options.Has(Option::kSqlInsertOperation))
    options.Set(Option::kOperation, options.Text(Option::kSqlInsertOperation));
  context.table.CheckWrite(options);
  const SchemaPtr columns = context.table.snapshot().schema->data;
  std::set<int> seen;
  std::vector<int> constant_columns;
  std::string select = "SELECT *";
  for (const auto& [name, value] : statement.constants) {
    constant_columns.push_back(ColumnNamed(*columns, name, seen));
    absl::StrAppend(&select, ", (", Translate(value, context.dialect), ")");
  }
  std::vector<std::string> names = statement.columns;
  for (int i = 0; statement.columns.empty() && i < columns->num_fields(); ++i) {
    if (!seen.contains(i)) names.push_back(columns->field(i)->name());
  }
  std::vector<int> targets;
  for (const std::string& name : names) targets.push_back(ColumnNamed(*columns, name, seen));
  const Rows rows = context.engine.Query(
      absl::StrCat(Translate(statement.with, context.dialect), " ", select, " FROM (",
                   QueryOf(statement.query, *columns, targets, context.dialect), ")"),
      &context.table);
  targets.insert(targets.end(), constant_columns.begin(), constant_columns.end());

  // `SELECT *` from another table brings its meta columns.
  std::vector<int> given;
  for (int i = 0; i < rows.schema->num_fields(); ++i) {
    if (!IsMetaColumn(rows.schema->field(i)->name())) given.push_back(i);
  }
  if (rows.schema->num_fields() == std::ssize(targets)) {
    given.resize(targets.size());
    std::iota(given.begin(), given.end(), 0);
  }
  if (given.size() != targets.size()) {
    Fail(ErrorKind::kInvalidInput, "the rows have ", given.size() - constant_columns.size(),
         " values, but ", names.size(), " are needed: ", JoinList(names, ", "));
  }
  std::vector<int> sources(columns->num_fields(), -1);
  for (size_t i = 0; i < targets.size(); ++i) sources[targets[i]] = given[i];
  return context.table.Write(InputOf(rows, columns, sources, context.runtime), options);
}

WriteSummary RunChangeRows(const ChangeRows& statement, const ChangeContext& context) {
  const bool is_update = !statement.assignments.empty();
  Options options = context.options;
  options.Set(Option::kOperation, is_update ? "upsert" : "delete");
  const auto rows = [&](const Table& table) {
    const SchemaPtr columns = table.snapshot().schema->data;
    const bool stores_keys = table.config().has_meta_columns;
    if (!stores_keys && table.config().key_fields.empty()) {
      Fail(ErrorKind::kUnsupported, table.path(),
           " has neither a key nor meta columns, so its rows can't be told apart. Overwrite it "
           "instead");
    }
    arrow::FieldVector targets =
        is_update || !stores_keys ? columns->fields() : arrow::FieldVector();
    for (const char* name : {kRecordKeyColumn, kPartitionColumn}) {
      if (stores_keys) targets.push_back(arrow::field(name, arrow::utf8(), false));
    }
    std::vector<std::string> values;
    for (const FieldPtr& target : targets)
      values.push_back(QuoteName(statement.alias) + "." + QuoteName(target->name()));
    std::set<int> seen;
    for (const auto& [name, value] : statement.assignments) {
      const int column = ColumnNamed(*columns, name, seen);
      CheckAssignable(table.config(), *columns, column);
      values[column] = "(" + Translate(value, context.dialect) + ")";
    }
    const std::string query = absl::StrCat(
        "SELECT ", JoinList(values, ", "), " FROM hudi_scan(", QuoteText(table.path()), ") AS ",
        QuoteName(statement.alias),
        statement.where.empty() ? ""
                                : " WHERE (" + Translate(statement.where, context.dialect) + ")");
    std::vector<int> sources(targets.size());
    std::iota(sources.begin(), sources.end(), 0);
    return InputOf(context.engine.Query(query, &table), arrow::schema(targets), sources,
                   context.runtime);
  };
  return context.table.Change(rows, options);
}

}  // namespace parka
