// The hints for reading a user's files, as the front ends take them.
#pragma once

#include <string>

#include "connectors/files/input_file.h"

namespace parka {

// `name` is that of a flag of `parka write`, such as "decimal-mark". Throws kUsage.
void SetFileOption(const std::string& name, const std::string& value, FileOptions& options);

}  // namespace parka
