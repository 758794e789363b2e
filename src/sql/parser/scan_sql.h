// The calls in DuckDB's SQL that read a table or plain files.
#pragma once

#include <string>

#include "sql/parser/clauses.h"

namespace parka {

// A further argument for one of the hudi_ functions, after a comma. "" for no options.
std::string OptionsArgument(const KeyValues& options);

bool IsFileFormat(std::string_view name);
// What Spark reads with this format and options, `path` among them.
std::string SpellFiles(const std::string& format, KeyValues options);

}  // namespace parka
