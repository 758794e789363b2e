// From a query's rows to a table's columns, as SQL assigns them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "connectors/statements/statement_rows.h"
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

// See Assign for `sources`.
WriteInput InputOf(const Rows& rows, const SchemaPtr& targets, const std::vector<int>& sources,
                   const Table& table);

// It does so only under Hudi's extension.
WriteInput AsSparkWouldRead(WriteInput input, const Table& table, const Context& context);

}  // namespace parka
