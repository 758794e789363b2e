// Parquet stores a decimal's digits in as few bytes as its precision needs. Arrow gives each 16.
#pragma once

#include <string_view>

#include "common/flat_column.h"

namespace parka {

struct StoredDecimals {
  int width = 0;  // From 1 to 16.
  // As FIXED_LEN_BYTE_ARRAY is. Otherwise they are INT32 or INT64.
  bool is_big_endian = false;

  // `bytes` has whole values.
  void AppendTo(FlatBuilder& column, std::string_view bytes) const;
};

}  // namespace parka
