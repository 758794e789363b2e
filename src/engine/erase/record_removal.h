// Copies a Parquet file or a log block's content without some of its records. The others keep the
// columns and types that they were written with. `removed` has a flag for each record.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/filegroup/base_writer.h"
#include "format/parquet/parquet_reader.h"

namespace parka {

// As ParquetWriter names it, or one that it has instead.
std::string CompressionOf(const ParquetReader& file);

struct ParquetSizes {
  int64_t row_groups = 0;  // Where they end.
  int64_t file = 0;
};

// The statistics, the bloom filter and the key range are made afresh, so they keep no trace.
ParquetSizes CopyParquetWithout(const ParquetReader& source, const std::vector<bool>& removed,
                                const BaseFileFormat& format, int64_t min_size,
                                const OperationContext& ctx, std::unique_ptr<OutputFile> output);

// Of a data or change block that has been read without an error.
std::string AvroBlockWithout(std::string_view content, const std::vector<bool>& removed);
// For rows that were decoded from records of this Avro schema.
std::string AvroBlockOfRowsWithout(const RowSource& rows, const std::string& schema,
                                   const std::vector<bool>& removed);

}  // namespace parka
