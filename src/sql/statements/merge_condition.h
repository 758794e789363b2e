// Java Hudi finds the target row of a MERGE by the key that ON or the source gives, and ignores
// the rest of ON. Parka applies all of ON. This tells where the two differ.
#pragma once

#include <string>
#include <vector>

#include "common/arrow_util.h"
#include "sql/parser/composed_sql.h"
#include "sql/parser/statement.h"

namespace parka {

// Whether it has only UPDATE SET * and INSERT *, which both write the source row as it is.
bool IsUpsert(const Merge& statement);

// Join conditions that find a source row and a stored row which only one of the two would match.
// None if there can be no such pair, or if it would make no difference. `partition` has the fields
// within which a key is unique.
std::vector<ComposedSql> ConditionsOfDisagreement(const Merge& statement,
                                                  const arrow::Schema& columns,
                                                  const std::vector<std::string>& key,
                                                  const std::vector<std::string>& partition,
                                                  const std::vector<std::string>& source_columns);

}  // namespace parka
