// The options that Parka honours, for programs to list.
#pragma once

#include "common/arrow_util.h"

namespace parka {

// A row for each: its key, default, meaning and aliases.
BatchPtr DescribeOptions();

}  // namespace parka
