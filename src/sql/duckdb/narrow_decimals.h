// DuckDB keeps decimals of 10 to 18 digits in 64 bits. It takes Arrow's decimal64 as it is, but
// narrows a decimal128 by a call for each value.
#pragma once

#include "common/arrow_util.h"

namespace parka {

// Each gives its argument, unless that is such a decimal128.
FieldPtr WithNarrowDecimals(const FieldPtr& field);
ArrayPtr WithNarrowDecimals(const ArrayPtr& values);

}  // namespace parka
