// Statements that declare and describe tables.
#pragma once

#include "base/options.h"
#include "sql/catalog.h"
#include "sql/dialect/statement.h"

namespace parka {

// Creates the table, or attaches to one that is already at its location. Returns a summary.
std::string RunCreateTable(const CreateTable& statement, const Options& session_options,
                           const Catalog& catalog, const Runtime& runtime);

// These two change the catalog alone.
std::string RunDropTable(const DropTable& statement, const Catalog& catalog);
std::string RunRenameTable(const RenameTable& statement, const Catalog& catalog);

BatchPtr RunDescribeTable(const DescribeTable& statement, const Catalog& catalog,
                          const Runtime& runtime);
BatchPtr RunShowTables(const Catalog& catalog);

}  // namespace parka
