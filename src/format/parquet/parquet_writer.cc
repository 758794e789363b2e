#include "format/parquet/parquet_writer.h"

#include <algorithm>
#include <cmath>

#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/compression.h>
#include <arrow/util/config.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include "common/build_options.h"
#include "common/flat_column.h"
#include "format/parquet/flat_encoder.h"
#include "format/parquet/parquet_footer.h"

namespace parka {

struct ParquetWriter::State {
  std::unique_ptr<OutputFile> file;
  SchemaPtr schema;
  arrow::Compression::type codec;
  std::shared_ptr<parquet::SchemaDescriptor> descriptor;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer;
  int64_t size = 0;
  int row_groups = 0;
  HeaderChecksums page_headers;
  SearchableChunks searchable;
  PageIndexWriter page_index;

  // After the row group. Chunks that share an index share its bytes.
  void AppendIndexes(const std::vector<const EncodedChunk*>& chunks) {
    std::map<std::pair<const InputFile*, int64_t>, int64_t> offsets;
    for (int leaf = 0; leaf < std::ssize(chunks); ++leaf) {
      if (!chunks[leaf]->has_short_pages) continue;
      SearchableChunk& entry = searchable[{row_groups, leaf}];
      const std::optional<HashIndex>& index = chunks[leaf]->index;
      if (!index) continue;
      const auto [offset, is_new] =
          offsets.try_emplace({index->file().get(), index->range().offset}, size);
      entry = {offset->second, index->directory_checksum()};
      if (!is_new) continue;
      file->AppendCopy(*index->file(), index->range());
      size += index->range().length;
    }
  }

  void Append(std::string_view bytes) {
    file->Append(bytes);
    size += std::ssize(bytes);
  }
};

namespace {

constexpr int64_t kMaxRowsPerStep = 4096;

// Readers look for known bugs of the writer in `created_by`. parquet-java ignores the statistics of
// binary columns unless it has the form "APPLICATION version X.Y.Z (build TEXT)".
constexpr const char* kCreatedBy =
    "parka version " PARKA_VERSION " (build parquet-cpp-arrow-" ARROW_VERSION_STRING ")";

// Other writers than Parka and Arrow describe their chunks in ways that EncodedChunk doesn't carry
// over. Parka's earliest files name Arrow as their writer.
bool HasCopyableChunks(const parquet::FileMetaData& footer) {
  const std::string& writer = footer.created_by();
  return writer.starts_with("parka version ") || writer.starts_with("parquet-cpp-arrow");
}

// Arrow looks at a page's size only after each step, so long values need short steps.
int64_t RowsPerStep(const arrow::ChunkedArray& values) {
  constexpr int64_t kStepBytes = 1 << 20;
  const int64_t bytes = arrow::util::ReferencedBufferSize(values).ValueOr(0);
  return std::clamp<int64_t>(values.length() * kStepBytes / (bytes + 1), 1, kMaxRowsPerStep);
}

std::shared_ptr<parquet::WriterProperties> WriterPropertiesOf(arrow::Compression::type codec,
                                                              bool use_dictionary,
                                                              int64_t rows_per_step) {
  parquet::WriterProperties::Builder builder;
  builder.compression(codec)
      ->created_by(kCreatedBy)
      ->enable_page_checksum()
      ->enable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->max_row_group_length(INT64_MAX)
      ->write_batch_size(rows_per_step);
  if (!use_dictionary) builder.disable_dictionary();
  return builder.build();
}

// The chunk's bytes go to `offset` in the file.
void Describe(const EncodedChunk& chunk, int64_t offset,
              parquet::ColumnChunkMetaDataBuilder& footer) {
  parquet::EncodedStatistics statistics = chunk.statistics;
  statistics.set_is_signed(footer.descr()->sort_order() == parquet::SortOrder::SIGNED);
  if (statistics.is_set()) footer.SetStatistics(statistics);
  const bool has_dictionary = chunk.dictionary_bytes > 0;
  footer.Finish(chunk.values, has_dictionary ? offset : 0, /*index_page_offset=*/-1,
                offset + chunk.dictionary_bytes, chunk.range.length, chunk.plain_bytes,
                has_dictionary,
                has_dictionary && chunk.data_pages.contains(parquet::Encoding::PLAIN),
                chunk.dictionary_pages, chunk.data_pages);
}

// Adds a flag for each leaf: whether it holds a NaN that no null hides.
void FindNans(const arrow::Array& values, std::vector<bool>& by_leaf) {
  const auto has_nan = [](const auto& floats) {
    for (int64_t row = 0; row < floats.length(); ++row) {
      if (std::isnan(floats.Value(row)) && floats.IsValid(row)) return true;
    }
    return false;
  };
  switch (values.type_id()) {
    case arrow::Type::FLOAT:
      return by_leaf.push_back(has_nan(As<arrow::FloatArray>(values)));
    case arrow::Type::DOUBLE:
      return by_leaf.push_back(has_nan(As<arrow::DoubleArray>(values)));
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return FindNans(*Unwrap(As<arrow::ListArray>(values).Flatten()), by_leaf);
    case arrow::Type::STRUCT:
      for (const ArrayPtr& field : Unwrap(As<arrow::StructArray>(values).Flatten()))
        FindNans(*field, by_leaf);
      return;
    default:
      by_leaf.push_back(false);
  }
}

// Arrow's bounds leave NaN out. Spark counts it as the greatest number, so it would skip such rows.
void DropBoundsThatHideNan(const std::vector<ArrayPtr>& arrays, EncodedColumn& column) {
  for (const ArrayPtr& array : arrays) {
    std::vector<bool> has_nan;
    FindNans(*array, has_nan);
    for (size_t leaf = 0; leaf < has_nan.size(); ++leaf) {
      if (!has_nan[leaf]) continue;
      const auto chunk = std::make_shared<EncodedChunk>(*column.leaves.at(leaf));
      chunk->statistics.ClearMinMax();
      chunk->page_index.column_index.clear();
      column.leaves[leaf] = chunk;
    }
  }
}

bool HasFloats(const arrow::DataType& type) {
  return arrow::is_floating(type.id()) ||
         std::ranges::any_of(type.fields(),
                             [](const FieldPtr& field) { return HasFloats(*field->type()); });
}

EncodedColumn OfOneLeaf(EncodedChunk chunk) {
  const int64_t rows = chunk.values;
  return {rows, {std::make_shared<EncodedChunk>(std::move(chunk))}};
}

}  // namespace

bool EncodedColumn::has_index() const { return leaves.at(0)->index.has_value(); }

EncodedColumn EncodedColumn::In(const ParquetReader& source, int row_group, int column) {
  const auto metadata = source.footer().RowGroup(row_group);
  EncodedColumn encoded{metadata->num_rows()};
  for (const int leaf : source.LeavesOf(column)) {
    const auto stored = metadata->ColumnChunk(leaf);
    const int64_t start = stored->has_dictionary_page() ? stored->dictionary_page_offset()
                                                        : stored->data_page_offset();
    EncodedChunk chunk{.file = source.file(),
                       .range = {start, stored->total_compressed_size()},
                       .dictionary_bytes = stored->data_page_offset() - start,
                       .plain_bytes = stored->total_uncompressed_size(),
                       .values = stored->num_values()};
    if (start < 0 || start > chunk.file->size() - chunk.range.length)
      Fail(ErrorKind::kCorrupt, "a column runs past the end of its base file");
    chunk.headers = source.HeadersIn(chunk.range);
    chunk.page_index = source.page_index().Of(*stored);
    chunk.has_short_pages = source.HasShortPages(row_group, column);
    chunk.index = source.IndexOf(row_group, column);
    if (chunk.index && !chunk.index->IsIntact()) chunk.index.reset();
    for (const parquet::PageEncodingStats& pages : stored->encoding_stats()) {
      const bool is_dictionary = pages.page_type == parquet::PageType::DICTIONARY_PAGE;
      (is_dictionary ? chunk.dictionary_pages : chunk.data_pages)[pages.encoding] += pages.count;
    }
    if (const auto statistics = stored->encoded_statistics()) chunk.statistics = *statistics;
    encoded.leaves.push_back(std::make_shared<EncodedChunk>(std::move(chunk)));
  }
  return encoded;
}

ParquetWriter::ParquetWriter(std::unique_ptr<OutputFile> file, SchemaPtr schema,
                             const std::string& compression)
    : state_(std::make_unique<State>(std::move(file), std::move(schema),
                                     Unwrap(arrow::util::Codec::GetCompressionType(compression)))) {
  const auto properties = WriterPropertiesOf(state_->codec, true, kMaxRowsPerStep);
  Check(parquet::arrow::ToParquetSchema(state_->schema.get(), *properties, &state_->descriptor));
  state_->footer = parquet::FileMetaDataBuilder::Make(state_->descriptor.get(), properties);
  state_->Append(kParquetMagic);
}

ParquetWriter::~ParquetWriter() = default;

int64_t ParquetWriter::size() const { return state_->size; }

EncodedColumn ParquetWriter::Encode(int column, const std::vector<ArrayPtr>& arrays,
                                    ChunkAccess access) const {
  const FieldPtr& field = state_->schema->field(column);
  const auto values = std::make_shared<arrow::ChunkedArray>(arrays);
  if (const int width = FlatWidth(*field->type()); width != kNotFlat && width != kDecimalWidth) {
    if (!IsSearchableSize(values->length())) access = ChunkAccess::kScan;
    EncodedChunk chunk = EncodeFlat(*field, arrays, state_->codec, access != ChunkAccess::kScan);
    if (access == ChunkAccess::kByValue && width == kTextWidth)
      chunk.index = HashIndex::Build(arrays);
    const parquet::SchemaDescriptor& leaves = *state_->descriptor;
    chunk.page_index.column_index = SerializeColumnIndex(
        *leaves.Column(leaves.ColumnIndex(*leaves.group_node()->field(column))),
        std::exchange(chunk.page_statistics, {}));
    return OfOneLeaf(std::move(chunk));
  }
  const arrow::Schema schema({field});
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create(1 << 16));
  const auto writer = Unwrap(parquet::arrow::FileWriter::Open(
      schema, arrow::default_memory_pool(), sink,
      WriterPropertiesOf(state_->codec, IsWorthADictionary(arrays), RowsPerStep(*values))));
  Check(writer->NewRowGroup());
  Check(writer->WriteColumnChunk(values));
  Check(writer->Close());
  EncodedColumn encoded =
      EncodedColumn::In({AsInputFile(Unwrap(sink->Finish())), "a new column"}, 0, 0);
  if (HasFloats(*field->type())) DropBoundsThatHideNan(arrays, encoded);
  return encoded;
}

EncodedColumn ParquetWriter::EncodeConstant(std::string_view text, int64_t rows) const {
  return OfOneLeaf(EncodeRepeated(text, rows, state_->codec));
}

bool ParquetWriter::CanCopyFrom(const ParquetReader& source) const {
  const parquet::FileMetaData& footer = source.footer();
  if (!HasCopyableChunks(footer) || source.has_legacy_calendar() ||
      !footer.schema()->Equals(*state_->descriptor)) {
    return false;
  }
  // In a file from Arrow or from Parka 0.1.0, their bounds may hide a NaN.
  const auto has_nested_floats = [](const FieldPtr& field) {
    return field->type()->num_fields() > 0 && HasFloats(*field->type());
  };
  if (!source.has_checksums() && std::ranges::any_of(source.schema()->fields(), has_nested_floats))
    return false;
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto metadata = footer.RowGroup(group);
    for (int leaf = 0; leaf < footer.num_columns(); ++leaf) {
      if (metadata->ColumnChunk(leaf)->compression() != state_->codec) return false;
    }
  }
  return true;
}

void ParquetWriter::AppendRowGroup(const std::vector<EncodedColumn>& columns) {
  parquet::RowGroupMetaDataBuilder* group = state_->footer->AppendRowGroup();
  group->set_num_rows(columns.at(0).rows);
  int64_t plain_bytes = 0;
  std::vector<const EncodedChunk*> chunks;
  std::vector<PageIndexWriter::Chunk> page_indexes;
  for (const EncodedColumn& column : columns) {
    for (const auto& chunk : column.leaves) {
      chunks.push_back(chunk.get());
      page_indexes.push_back({&chunk->page_index, state_->size});
      Describe(*chunk, state_->size, *group->NextColumnChunk());
      // A copied header keeps its checksum, so damage in the source is still found in the copy.
      for (HeaderChecksum header : chunk->headers) {
        header.offset += state_->size - chunk->range.offset;
        state_->page_headers.push_back(header);
      }
      state_->file->AppendCopy(*chunk->file, chunk->range);
      state_->size += chunk->range.length;
      plain_bytes += chunk->plain_bytes;
    }
  }
  state_->AppendIndexes(chunks);
  state_->page_index.AddRowGroup(state_->row_groups, page_indexes);
  group->Finish(plain_bytes, static_cast<int16_t>(state_->row_groups++));
}

int64_t ParquetWriter::Finish(const std::map<std::string, std::string>& footer_values,
                              int64_t min_size) {
  auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : footer_values) metadata->Append(key, value);
  if (!state_->searchable.empty())
    metadata->Append(kSearchableChunksKey, EncodeSearchableChunks(state_->searchable));
  state_->Append(state_->page_index.Finish(state_->size, *state_->footer, *metadata));
  const std::string footer =
      ParquetFooter::Serialize(*state_->footer->Finish(metadata), state_->page_headers);
  // No offset leads to these bytes.
  constexpr int64_t kMaxPaddingStep = 1 << 20;
  for (int64_t left = 0; (left = min_size - state_->size - std::ssize(footer)) > 0;)
    state_->Append(std::string(std::min(left, kMaxPaddingStep), '\0'));
  state_->Append(footer);
  state_->file->Finish();
  return state_->size;
}

}  // namespace parka
