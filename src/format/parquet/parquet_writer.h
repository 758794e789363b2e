// Writes a Parquet file: flat columns with our encoder, the others with Arrow's, or chunks copied
// from another file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/parquet/parquet_reader.h"
#include "format/parquet/searchable_chunks.h"

namespace parka {

struct EncodedChunk;

// One column of one row group, already encoded: a chunk for each of its leaves.
struct EncodedColumn {
  int64_t rows = 0;
  std::vector<std::shared_ptr<const EncodedChunk>> leaves;

  bool has_index() const;

  // The bytes stay in the source's file until they are appended.
  static EncodedColumn In(const ParquetReader& source, int row_group, int column);
};

// Assembles a Parquet file from encoded columns. So columns encode in parallel, equal ones encode
// once, and a rewrite copies what didn't change as bytes. A writer that is destroyed unfinished
// leaves no footer.
class ParquetWriter {
 public:
  // `compression` is "snappy", "gzip", "zstd" or "uncompressed".
  ParquetWriter(std::unique_ptr<OutputFile> file, SchemaPtr schema, const std::string& compression);
  ~ParquetWriter();

  // Both are thread-safe. `arrays` have the column's type; a constant's column is nullable text.
  EncodedColumn Encode(int column, const std::vector<ArrayPtr>& arrays,
                       ChunkAccess access = ChunkAccess::kScan) const;
  EncodedColumn EncodeConstant(std::string_view text, int64_t rows) const;
  // Whether each column of `source` can be appended as the same column here.
  bool CanCopyFrom(const ParquetReader& source) const;

  void AppendRowGroup(const std::vector<EncodedColumn>& columns);
  int64_t size() const;
  // Writes the footer and syncs. Returns the file's size, which is padded to `min_size`.
  int64_t Finish(const std::map<std::string, std::string>& footer_values, int64_t min_size = 0);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace parka
