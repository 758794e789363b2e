#include "sql/statements/result_table.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "core/schema/value_text.h"
#include "sql/parser/types.h"

namespace parka {
namespace {

SchemaPtr ParseResultColumns(std::string_view columns) {
  const std::vector<Token> tokens = ScriptReader(columns, Dialect::kSpark).NextStatement();
  arrow::FieldVector fields;
  for (TokenCursor cursor(tokens); !cursor.at_end(); cursor.Accept(",")) {
    const std::string name = cursor.Name();
    fields.push_back(arrow::field(name, ParseType(cursor)));
  }
  return arrow::schema(fields);
}

}  // namespace

ResultTable::Cell ResultTable::Cell::Real(double number) { return JavaText(number); }

ResultTable::ResultTable(std::string_view columns)
    : schema_(ParseResultColumns(columns)), rows_(schema_->field_names()) {}

void ResultTable::Add(const std::vector<Cell>& row) {
  std::vector<RowBuilder::Text> texts;
  texts.reserve(row.size());
  for (const Cell& cell : row) texts.push_back(cell.text);
  rows_.Add(std::move(texts));
}

BatchPtr ResultTable::Finish() const {
  const BatchPtr texts = rows_.Finish();
  std::vector<ArrayPtr> columns = texts->columns();
  for (int i = 0; i < schema_->num_fields(); ++i)
    columns[i] = Unwrap(CastArray(columns[i], schema_->field(i)->type()));
  return MakeBatch(schema_, texts->num_rows(), columns);
}

}  // namespace parka
