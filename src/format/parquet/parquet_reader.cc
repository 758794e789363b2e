#include "format/parquet/parquet_reader.h"

#include <algorithm>
#include <mutex>
#include <set>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/statistics.h>

#include "common/error.h"
#include "format/parquet/column_batcher.h"
#include "format/parquet/flat_decoder.h"
#include "format/parquet/hash_index.h"
#include "format/parquet/leaf_reader.h"
#include "format/parquet/legacy_calendar.h"
#include "format/parquet/page_index.h"
#include "format/parquet/parquet_chunks.h"
#include "format/parquet/parquet_footer.h"
#include "format/parquet/searchable_chunks.h"

namespace parka {

struct ParquetReader::State {
  std::shared_ptr<InputFile> file;
  std::string path;
  // Pages are decoded from this, which verifies their headers.
  std::shared_ptr<InputFile> pages;
  ParquetFooter footer;
  SchemaPtr schema;
  std::vector<std::vector<int>> leaves;
  std::optional<LegacyCalendar> calendar;
  SearchableChunks searchable;
  // These two are read when they are first asked for.
  mutable std::mutex mutex;
  mutable BufferPtr bloom_filter;
  mutable std::optional<StoredPageIndex> page_index;

  // Null if the column is left to Arrow.
  std::shared_ptr<FlatDecoder> OpenFlat(const parquet::RowGroupMetaData& group, int column,
                                        int64_t read_bytes) const;
  // A batch also ends before each row of `ends`.
  BatchStream OpenInArrow(int row_group, const std::vector<int>& chosen_leaves, int64_t batch_rows,
                          std::set<int64_t> ends, int64_t read_bytes) const;
  // See AddBatchEnds. Only leaves that could overfill a batch are looked into.
  std::set<int64_t> BatchEnds(int row_group, const std::vector<int>& chosen_leaves) const;
  // An estimate of what a row takes in these leaves once Arrow has expanded their dictionaries.
  int64_t ExpandedBytesPerRow(const parquet::RowGroupMetaData& group,
                              const std::vector<int>& chosen_leaves) const;
  // Every decoded column passes through this, to get the schema's type and the Gregorian calendar.
  ArrayPtr Finish(int column, ArrayPtr values) const;
};

namespace {

constexpr int64_t kBatchBytes = 4 << 20;
// Sizes in the footer are averages, and hide what a dictionary repeats. This bounds the error.
constexpr int64_t kMaxBatchTextBytes = 4 * kBatchBytes;
constexpr int64_t kMaxBatchRows = 64 << 10;
// Column chunks that together pass this are read through a buffer instead of whole.
constexpr int64_t kWholeReadBytes = 16 << 20;
constexpr int64_t kMinReadBytes = 16 << 10;
// A local read of short pages that are nearly all needed. It stays in the processor's cache.
constexpr int64_t kShortPagesReadBytes = 256 << 10;

parquet::ArrowReaderProperties ArrowProperties() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  // Spark's INT96 holds microseconds, and years that nanoseconds can't reach.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

// Writers list BIT_PACKED for levels that take no bits, too. Then the nulls are in RLE.
bool HasSimpleEncodings(const parquet::ColumnChunkMetaData& chunk, bool is_nullable) {
  using enum parquet::Encoding::type;
  const auto count = [&](auto... encodings) {
    return (std::ranges::count(chunk.encodings(), encodings) + ...);
  };
  const int64_t of_values = count(PLAIN, PLAIN_DICTIONARY, RLE_DICTIONARY);
  return of_values > 0 && of_values + count(RLE, BIT_PACKED) == std::ssize(chunk.encodings()) &&
         (!is_nullable || count(RLE) > 0 || count(BIT_PACKED) == 0);
}

StoredDecimals DecimalsOf(const parquet::ColumnDescriptor& leaf) {
  if (leaf.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY)
    return {leaf.type_length(), /*is_big_endian=*/true};
  return {parquet::GetTypeByteSize(leaf.physical_type())};
}

// The FlatWidth of what FlatDecoder can make of the leaf.
int FlatWidthOf(const parquet::ColumnDescriptor& leaf) {
  if (leaf.physical_type() == parquet::Type::BYTE_ARRAY) return kTextWidth;
  const StoredDecimals stored = DecimalsOf(leaf);
  if (leaf.logical_type()->is_decimal())
    return stored.width > 0 && stored.width <= kDecimalWidth ? kDecimalWidth : kNotFlat;
  return stored.is_big_endian ? kNotFlat : stored.width;
}

// Polars and pandas declare their text as large. Our decoder takes it too, as it can bound a batch.
TypePtr WithShortOffsets(const TypePtr& type) {
  if (type->id() == arrow::Type::LARGE_STRING) return arrow::utf8();
  return type->id() == arrow::Type::LARGE_BINARY ? arrow::binary() : type;
}

void CheckChunkBounds(const parquet::FileMetaData& footer, int64_t file_size) {
  // Far above any real file's, and low enough that sums of them don't overflow.
  constexpr int64_t kMaxRows = int64_t{1} << 36;
  constexpr int64_t kMaxChunkBytes = int64_t{1} << 40;
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto metadata = footer.RowGroup(group);
    if (metadata->num_rows() < 0 || metadata->num_rows() > kMaxRows ||
        metadata->num_columns() != footer.num_columns()) {
      Fail(ErrorKind::kCorrupt, "a row group does not match the schema");
    }
    for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
      const auto chunk = metadata->ColumnChunk(leaf);
      if (chunk->type() != footer.schema()->Column(leaf)->physical_type())
        Fail(ErrorKind::kCorrupt, "a row group does not match the schema");
      const int64_t size = chunk->total_compressed_size();
      if (size < 0 || size > file_size || chunk->total_uncompressed_size() > kMaxChunkBytes)
        Fail(ErrorKind::kCorrupt, "a column is larger than the file");
    }
  }
}

// Empty unless the chunk has short pages.
std::vector<ByteRange> ShortPagesOf(const ParquetReader& file, int row_group, int column) {
  if (!file.HasShortPages(row_group, column)) return {};
  const auto metadata = file.footer().RowGroup(row_group);
  const ByteRange chunk = BytesOf(*metadata->ColumnChunk(file.LeavesOf(column)[0]));
  return ShortPagesIn(chunk, file.HeadersIn(chunk), metadata->num_rows());
}

}  // namespace

int64_t CountRows(std::span<const RowRange> ranges) {
  int64_t rows = 0;
  for (const RowRange& range : ranges) rows += range.count;
  return rows;
}

std::shared_ptr<FlatDecoder> ParquetReader::State::OpenFlat(const parquet::RowGroupMetaData& group,
                                                            int column, int64_t read_bytes) const {
  const TypePtr type = WithShortOffsets(schema->field(column)->type());
  if (FlatWidth(*type) == kNotFlat) return nullptr;
  const parquet::ColumnDescriptor& leaf = *footer.metadata->schema()->Column(leaves[column].at(0));
  const auto chunk = group.ColumnChunk(leaves[column][0]);
  if (FlatWidthOf(leaf) != FlatWidth(*type) || leaf.max_repetition_level() > 0 ||
      chunk->crypto_metadata() || IsOfFaultyWriter(*footer.metadata) ||
      !HasSimpleEncodings(*chunk, leaf.max_definition_level() > 0))
    return nullptr;
  return std::make_shared<FlatDecoder>(
      std::make_unique<PageReader>(pages, BytesOf(*chunk), chunk->compression(), read_bytes), type,
      leaf.max_definition_level() > 0, DecimalsOf(leaf));
}

BatchStream ParquetReader::State::OpenInArrow(int row_group, const std::vector<int>& chosen_leaves,
                                              int64_t batch_rows, std::set<int64_t> ends,
                                              int64_t read_bytes) const {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  if (read_bytes < kWholeReadBytes) {
    properties.enable_buffered_stream();
    properties.set_buffer_size(read_bytes);
  }
  parquet::ArrowReaderProperties arrow_properties = ArrowProperties();
  arrow_properties.set_batch_size(batch_rows);
  const std::shared_ptr reader = Unwrap(parquet::arrow::FileReader::Make(
      arrow::default_memory_pool(),
      parquet::ParquetFileReader::Open(AsArrowFile(pages), properties, footer.metadata),
      arrow_properties));
  const std::shared_ptr batches = Unwrap(reader->GetRecordBatchReader({row_group}, chosen_leaves));
  return [reader, batches, batch_rows, ends = std::move(ends), row = int64_t{0}]() mutable {
    const auto end = ends.upper_bound(row);
    reader->set_batch_size(end == ends.end() ? batch_rows : std::min(batch_rows, *end - row));
    BatchPtr batch = Unwrap(batches->Next());
    if (batch) row += batch->num_rows();
    return batch;
  };
}

std::set<int64_t> ParquetReader::State::BatchEnds(int row_group,
                                                  const std::vector<int>& chosen_leaves) const {
  const auto group = footer.metadata->RowGroup(row_group);
  std::set<int64_t> ends;
  for (const int leaf : chosen_leaves) {
    if (footer.metadata->schema()->Column(leaf)->max_repetition_level() == 0) continue;
    // Every row has a value, if only for its null. Those beyond that may all lie together.
    if (group->ColumnChunk(leaf)->num_values() - group->num_rows() <= kMaxBatchTextBytes / 8)
      continue;
    const auto leaves_file = OpenLeaves(pages, footer.metadata);
    AddBatchEnds(*leaves_file->RowGroup(row_group), leaf, kBatchBytes, ends);
  }
  return ends;
}

int64_t ParquetReader::State::ExpandedBytesPerRow(const parquet::RowGroupMetaData& group,
                                                  const std::vector<int>& chosen_leaves) const {
  constexpr int64_t kSmallChunkBytes = 256;
  double bytes = 0;
  for (const int leaf : chosen_leaves) {
    const auto chunk = group.ColumnChunk(leaf);
    if (chunk->type() != parquet::Type::BYTE_ARRAY || chunk->crypto_metadata() ||
        chunk->total_uncompressed_size() < kSmallChunkBytes)
      continue;
    PageReader headers(pages, BytesOf(*chunk), arrow::Compression::UNCOMPRESSED, /*read_bytes=*/0);
    const PageReader::Header& first = headers.Next();
    if (first.type != parquet::PageType::DICTIONARY_PAGE || first.count == 0) continue;
    bytes += static_cast<double>(first.plain_size) / static_cast<double>(first.count) *
             static_cast<double>(chunk->num_values()) / static_cast<double>(group.num_rows());
  }
  return static_cast<int64_t>(std::clamp<double>(bytes, 0, kBatchBytes));
}

ArrayPtr ParquetReader::State::Finish(int column, ArrayPtr values) const {
  const TypePtr& type = schema->field(column)->type();
  if (values->type_id() != type->id()) values = Unwrap(CastArray(values, type));
  if (calendar) values = calendar->Rebase(values, leaves[column].at(0));
  return values;
}

ParquetReader::ParquetReader(std::shared_ptr<InputFile> file, std::string path) {
  auto state = std::make_shared<State>(std::move(file), std::move(path));
  DecodeFile(state->path, [&] {
    state->footer = ParquetFooter::Read(state->file);
    state->pages = state->footer.page_headers
                       ? WithVerifiedHeaders(state->file, state->footer.page_headers)
                       : state->file;
    const parquet::FileMetaData& metadata = *state->footer.metadata;
    CheckChunkBounds(metadata, state->file->size());
    const parquet::SchemaDescriptor& descriptor = *metadata.schema();
    Check(parquet::arrow::FromParquetSchema(&descriptor, ArrowProperties(),
                                            metadata.key_value_metadata(), &state->schema));
    state->schema = state->schema->RemoveMetadata();
    state->calendar = LegacyCalendar::Of(metadata);
    const auto& values = metadata.key_value_metadata();
    if (state->footer.page_headers && values)
      state->searchable = DecodeSearchableChunks(values->Get(kSearchableChunksKey).ValueOr(""));
    state->leaves.resize(state->schema->num_fields());
    for (int leaf = 0; leaf < descriptor.num_columns(); ++leaf) {
      state->leaves.at(descriptor.group_node()->FieldIndex(*descriptor.GetColumnRoot(leaf)))
          .push_back(leaf);
    }
  });
  state_ = std::move(state);
}

SchemaPtr ParquetReader::schema() const { return state_->schema; }
int ParquetReader::row_groups() const { return footer().num_row_groups(); }
int64_t ParquetReader::rows() const { return footer().num_rows(); }
int64_t ParquetReader::RowsIn(int row_group) const {
  return footer().RowGroup(row_group)->num_rows();
}
int64_t ParquetReader::BytesIn(int row_group) const {
  return footer().RowGroup(row_group)->total_byte_size();
}
const std::shared_ptr<InputFile>& ParquetReader::file() const { return state_->file; }
const parquet::FileMetaData& ParquetReader::footer() const { return *state_->footer.metadata; }
const std::vector<int>& ParquetReader::LeavesOf(int column) const { return state_->leaves[column]; }
bool ParquetReader::has_legacy_calendar() const { return state_->calendar.has_value(); }
bool ParquetReader::has_checksums() const { return state_->footer.page_headers != nullptr; }

HeaderChecksums ParquetReader::HeadersIn(ByteRange chunk) const {
  if (const auto& stored = state_->footer.page_headers) {
    const auto at = [&](int64_t offset) {
      return std::ranges::lower_bound(*stored, offset, {}, &HeaderChecksum::offset);
    };
    return {at(chunk.offset), at(chunk.offset + chunk.length)};
  }
  return DecodeFile(state_->path, [&] {
    HeaderChecksums headers;
    PageReader pages(file(), chunk, arrow::Compression::UNCOMPRESSED,
                     file()->is_remote() ? kWholeReadBytes : 0);
    while (pages.has_next()) {
      pages.Next();
      headers.push_back(pages.SumHeader());
    }
    return headers;
  });
}

std::optional<std::string_view> ParquetReader::IntactBloomFilter() const {
  if (!state_->footer.bloom_filter) return FooterValue(kBloomFilterKey);
  const std::scoped_lock lock(state_->mutex);
  if (!state_->bloom_filter) state_->bloom_filter = state_->footer.ReadBloomFilter();
  if (!state_->bloom_filter) return std::nullopt;
  return std::string_view(*state_->bloom_filter);
}

std::optional<std::string_view> ParquetReader::FooterValue(const std::string& key) const {
  if (state_->footer.bloom_filter && key == kBloomFilterKey) {
    if (const auto filter = IntactBloomFilter()) return filter;
    Fail(ErrorKind::kCorrupt, state_->path,
         " is damaged: its bloom filter does not match its CRC checksum. Restore it from a copy");
  }
  const auto& metadata = footer().key_value_metadata();
  const int index = metadata ? metadata->FindKey(key) : -1;
  if (index < 0) return std::nullopt;
  return metadata->value(index);
}

std::shared_ptr<void> ParquetReader::Prefetch(int row_group) const {
  const auto metadata = footer().RowGroup(row_group);
  std::vector<ByteRange> ranges(metadata->num_columns());
  for (int leaf = 0; leaf < metadata->num_columns(); ++leaf)
    ranges[leaf] = BytesOf(*metadata->ColumnChunk(leaf));
  for (int column = 0; column < schema()->num_fields(); ++column) {
    if (const auto index = IndexOf(row_group, column)) ranges.push_back(index->range());
  }
  return state_->file->Prefetch(ranges);
}

int64_t ParquetReader::PageBytesIn(int row_group) const {
  return DecodeFile(state_->path, [&] {
    const auto metadata = footer().RowGroup(row_group);
    int64_t bytes = 0;
    for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
      const auto chunk = metadata->ColumnChunk(leaf);
      // Each header of a remote file costs a request, so only a large chunk's first is read.
      if (chunk->crypto_metadata() || IsOfFaultyWriter(footer()) ||
          (file()->is_remote() && chunk->total_uncompressed_size() <= kLargePageBytes))
        continue;
      int64_t largest = 0;
      ForEachPageHeader(*chunk, state_->pages, [&](const PageReader::Header& page) {
        largest = std::max(largest, page.plain_size);
      });
      bytes += largest;
    }
    return bytes;
  });
}

BatchStream ParquetReader::Read(const std::vector<int>& columns) const {
  return Chain(row_groups(), [reader = *this, columns](size_t row_group) {
    return reader.ReadRowGroup(static_cast<int>(row_group), columns);
  });
}

BatchStream ParquetReader::ReadRowGroup(int row_group, const std::vector<int>& columns,
                                        int64_t batch_rows) const {
  const auto metadata = footer().RowGroup(row_group);
  int64_t rows_left = metadata->num_rows();
  std::vector<ByteRange> ranges;
  int64_t stored_bytes = 0;
  int64_t plain_bytes = 0;
  for (const int column : columns) {
    for (const int leaf : LeavesOf(column)) {
      const auto chunk = metadata->ColumnChunk(leaf);
      ranges.push_back(BytesOf(*chunk));
      stored_bytes += chunk->total_compressed_size();
      // Dictionary and run-length encoding hide the decoded size.
      plain_bytes += std::max(chunk->total_uncompressed_size(), 8 * rows_left);
    }
  }
  if (ranges.empty() || rows_left == 0) {
    return [rows_left]() mutable -> BatchPtr {
      const int64_t rows = std::min(rows_left, kMaxBatchRows);
      rows_left -= rows;
      return rows > 0 ? MakeBatch(arrow::schema(arrow::FieldVector()), rows, {}) : nullptr;
    };
  }

  const int64_t read_bytes =
      stored_bytes <= kWholeReadBytes
          ? kWholeReadBytes
          : std::max(kWholeReadBytes / 2 / std::ssize(ranges), kMinReadBytes);
  const bool chooses_rows = batch_rows == 0;
  const auto rows_of = [](int64_t bytes_per_row) {
    return std::clamp<int64_t>(kBatchBytes / (bytes_per_row + 1), 1, kMaxBatchRows);
  };
  ColumnBatcher::Limits limits{chooses_rows ? rows_of(plain_bytes / rows_left) : batch_rows,
                               chooses_rows ? kMaxBatchTextBytes : INT64_MAX};
  const std::shared_ptr<void> prefetched = state_->file->Prefetch(ranges);
  arrow::FieldVector fields;
  std::vector<std::shared_ptr<FlatDecoder>> flat;
  BatchStream others;
  DecodeFile(state_->path, [&] {
    std::vector<int> other_leaves;
    for (const int column : columns) {
      fields.push_back(schema()->field(column));
      if (LeavesOf(column).empty())
        Fail(ErrorKind::kUnsupported, "the column ", fields.back()->name(), " has no fields");
      const int64_t flat_read_bytes = file()->is_remote()                ? read_bytes
                                      : HasShortPages(row_group, column) ? kShortPagesReadBytes
                                                                         : kMinReadBytes;
      if (!flat.emplace_back(state_->OpenFlat(*metadata, column, flat_read_bytes))) {
        std::ranges::copy(LeavesOf(column), std::back_inserter(other_leaves));
      } else if (!chooses_rows) {
        limits.rows = std::min(limits.rows, flat.back()->max_rows());
      }
    }
    if (other_leaves.empty()) return;
    std::set<int64_t> ends;
    if (chooses_rows && !IsOfFaultyWriter(footer())) {
      ends = state_->BatchEnds(row_group, other_leaves);
      limits.rows =
          std::min(limits.rows, rows_of(state_->ExpandedBytesPerRow(*metadata, other_leaves)));
    }
    others = state_->OpenInArrow(row_group, other_leaves, limits.rows, std::move(ends), read_bytes);
  });
  const auto batcher =
      std::make_shared<ColumnBatcher>(std::move(flat), std::move(others), rows_left, limits);
  return [state = state_, prefetched, batcher, columns, chosen = arrow::schema(fields)] {
    return DecodeFile(state->path, [&]() -> BatchPtr {
      std::vector<ArrayPtr> values = batcher->Next();
      if (values.empty()) return nullptr;
      for (size_t i = 0; i < values.size(); ++i) values[i] = state->Finish(columns[i], values[i]);
      const int64_t rows = values[0]->length();
      return MakeBatch(chosen, rows, std::move(values));
    });
  };
}

ArrayPtr ParquetReader::ReadChosen(int row_group, int column, std::span<const int32_t> rows) const {
  return DecodeFile(state_->path, [&]() -> ArrayPtr {
    const auto metadata = footer().RowGroup(row_group);
    int64_t read_bytes = file()->is_remote() ? kWholeReadBytes : kMinReadBytes;
    std::vector<ByteRange> pages = ShortPagesOf(*this, row_group, column);
    std::shared_ptr<void> prefetched;
    if (!pages.empty() && !file()->is_remote()) {
      read_bytes = rows.size() > 2 * pages.size() ? kShortPagesReadBytes : 0;
    } else if (!pages.empty()) {
      // The decoder begins with any dictionary, and the first data page's header.
      const int64_t start = BytesOf(*metadata->ColumnChunk(LeavesOf(column)[0])).offset;
      std::vector<ByteRange> wanted = {{start, pages[1].offset - start}};
      for (const int32_t row : rows) wanted.push_back(pages.at(row / kShortPageRows));
      prefetched = file()->Prefetch(wanted);
      if (prefetched) read_bytes = 0;
    }
    const auto decoder = state_->OpenFlat(*metadata, column, read_bytes);
    if (!decoder) return nullptr;
    decoder->set_short_pages(std::move(pages));
    return state_->Finish(column, decoder->ReadChosen(rows));
  });
}

const StoredPageIndex& ParquetReader::page_index() const {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->page_index) state_->page_index.emplace(*file(), footer(), has_checksums());
  return *state_->page_index;
}

bool ParquetReader::HasShortPages(int row_group, int column) const {
  return LeavesOf(column).size() == 1 &&
         state_->searchable.contains({row_group, LeavesOf(column)[0]});
}

std::optional<HashIndex> ParquetReader::IndexOf(int row_group, int column) const {
  if (!HasShortPages(row_group, column)) return std::nullopt;
  const SearchableChunk& chunk = state_->searchable.at({row_group, LeavesOf(column)[0]});
  if (chunk.index_offset <= 0) return std::nullopt;
  return HashIndex(file(), chunk.index_offset, RowsIn(row_group), chunk.index_checksum);
}

BatchStream ParquetReader::ReadRanges(int row_group, const std::vector<int>& columns,
                                      std::vector<RowRange> ranges) const {
  if (file()->is_remote() || ranges.empty()) return nullptr;
  const int64_t longest = std::ranges::max(ranges, {}, &RowRange::count).count;
  arrow::FieldVector fields;
  std::vector<std::shared_ptr<FlatDecoder>> decoders;
  for (const int column : columns) {
    fields.push_back(schema()->field(column));
    decoders.push_back(DecodeFile(state_->path, [&] {
      auto decoder = state_->OpenFlat(*footer().RowGroup(row_group), column, kMinReadBytes);
      if (decoder) decoder->set_short_pages(ShortPagesOf(*this, row_group, column));
      return decoder;
    }));
    if (!decoders.back() || longest > std::min(decoders.back()->max_rows(), kMaxBatchRows))
      return nullptr;
  }
  return [state = state_, columns, decoders, chosen = arrow::schema(fields),
          ranges = std::move(ranges), next = size_t{0}, passed = int64_t{0}]() mutable -> BatchPtr {
    if (next == ranges.size()) return nullptr;
    const RowRange range = ranges[next++];
    const int64_t gap = range.first - std::exchange(passed, range.first + range.count);
    std::vector<ArrayPtr> values;
    DecodeFile(state->path, [&] {
      for (size_t i = 0; i < columns.size(); ++i) {
        decoders[i]->Skip(gap);
        values.push_back(state->Finish(columns[i], decoders[i]->Read(range.count)));
      }
    });
    return MakeBatch(chosen, range.count, std::move(values));
  };
}

std::unique_ptr<PageReader> ParquetReader::PageHeaders(int row_group, int column) const {
  const auto chunk = footer().RowGroup(row_group)->ColumnChunk(LeavesOf(column)[0]);
  if (file()->is_remote() || chunk->crypto_metadata() || IsOfFaultyWriter(footer())) return nullptr;
  return std::make_unique<PageReader>(state_->pages, BytesOf(*chunk), chunk->compression(),
                                      /*read_bytes=*/0);
}

ArrayPtr ParquetReader::ReadColumn(int row_group, int column) const {
  const BatchStream stream = ReadRowGroup(row_group, {column}, RowsIn(row_group));
  std::vector<BatchPtr> batches;
  while (BatchPtr batch = stream()) batches.push_back(std::move(batch));
  return Concatenate(batches)->column(0);
}

ColumnRange ParquetReader::Range(int row_group, int column) const {
  ColumnRange range;
  if (schema()->field(column)->type()->num_fields() > 0 || LeavesOf(column).empty()) return range;
  DecodeFile(state_->path, [&] {
    const auto statistics =
        footer().RowGroup(row_group)->ColumnChunk(LeavesOf(column)[0])->statistics();
    if (!statistics) return;
    if (statistics->HasNullCount()) {
      range.nulls = statistics->null_count();
      range.may_have_nulls = statistics->null_count() > 0;
      range.may_have_values = statistics->null_count() < RowsIn(row_group);
    }
    if (statistics->HasMinMax() &&
        !parquet::arrow::StatisticsAsScalars(*statistics, &range.min, &range.max).ok()) {
      range.min = range.max = nullptr;
    }
    if (state_->calendar && range.min && DependsOnCalendar(*range.min))
      range.min = range.max = nullptr;
  });
  return range;
}

}  // namespace parka
