// From a query's rows to a table's columns, as SQL assigns them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "connectors/files/convert.h"
#include "sql/context.h"
#include "sql/parser/composed_sql.h"
#include "sql/parser/statement.h"

namespace parka {

// The new value of each column that is assigned to, in whole or in part, by its index. `alias` is
// the table's in the query.
std::map<int, ComposedSql> AssignedValues(const Assignments& assignments,
                                          const arrow::Schema& columns, const std::string& alias,
                                          Dialect dialect);

// Its index, which is added to `seen`. Throws if there is no such column, or it is there already.
int ColumnNamed(const arrow::Schema& columns, const std::string& name, std::set<int>& seen);

// Unless an INSERT goes by name, Spark stores a struct's fields by position, whatever their names.
// This refuses a value that has the column's fields in another order.
void CheckFieldsAreInOrder(const arrow::DataType& given, const arrow::Field& column);

// Warns once for each column whose values it rounds. It refuses to round a key, which would then be
// another row's.
Spelling SqlSpelling(const Table& table);

// `sources` gives each target's index among the batch's columns, or -1 for null.
BatchPtr Assign(const arrow::RecordBatch& batch, const SchemaPtr& targets,
                const std::vector<int>& sources, const Spelling& spelling);
WriteInput InputOf(const Rows& rows, const SchemaPtr& targets, const std::vector<int>& sources,
                   const Table& table);
WriteInput InputOf(const BatchStream& batches);

// Under Hudi's extension, with a null for each empty text in a partition column, since Spark reads
// such a value from the folder that it shares with nulls. A key or NOT NULL column keeps its text.
WriteInput AsSparkWouldRead(WriteInput input, const Table& table, const Context& context);

// With the operation that INSERT INTO has.
Options OptionsOfInsert(Options options, const Context& context);

// Throws unless a statement can tell the table's rows apart.
void CheckRowsHaveKeys(const Table& table);

}  // namespace parka
