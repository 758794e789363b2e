// Users' files into a table.
#pragma once

#include <string>
#include <vector>

#include "input/input_file.h"
#include "table/table.h"

namespace parka {

// One commit. The table is created if it is missing, with the columns that suit the files.
// Columns are matched by name, without regard to case.
WriteSummary WriteFiles(const Runtime& runtime, const std::string& location,
                        const std::vector<std::string>& paths, const FileOptions& file_options,
                        const Options& options);

}  // namespace parka
