// Works out the values of a PARTITION clause.
#pragma once

#include "connectors/statements/partition_chooser.h"
#include "sql/context.h"
#include "sql/parser/statement.h"

namespace parka {

PartitionClause ValuesOf(const PartitionSpec& spec, const Context& context);

}  // namespace parka
