#include "format/parquet/snappy.h"

#include <snappy.h>

#ifdef SNAPPY_NEW_VERSION  // The copy in DuckDB's source tree has a namespace of its own.
namespace snappy = duckdb_snappy;
#endif

namespace parka {

bool UnpackSnappy(std::string_view block, std::span<char> plain) {
  size_t size = 0;
  return snappy::GetUncompressedLength(block.data(), block.size(), &size) && size == plain.size() &&
         snappy::RawUncompress(block.data(), block.size(), plain.data());
}

}  // namespace parka
