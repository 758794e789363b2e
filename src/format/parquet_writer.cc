#include "format/parquet_writer.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "format/bytes.h"

namespace parka {

struct ParquetWriter::State {
  std::unique_ptr<OutputFile> file;
  SchemaPtr schema;
  arrow::Compression::type codec;
  std::shared_ptr<parquet::SchemaDescriptor> descriptor;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer;
  int64_t size = 0;
  int row_groups = 0;

  void Append(std::string_view bytes) {
    file->Append(bytes);
    size += std::ssize(bytes);
  }
};

namespace {

constexpr std::string_view kMagic = "PAR1";

std::shared_ptr<parquet::WriterProperties> Properties(arrow::Compression::type codec,
                                                      bool use_dictionary) {
  parquet::WriterProperties::Builder builder;
  builder.compression(codec)
      ->enable_page_checksum()
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->max_row_group_length(INT64_MAX)
      ->write_batch_size(4096);
  if (!use_dictionary) builder.disable_dictionary();
  return builder.build();
}

// Estimates the distinct values from the repeats in a sample, so that no time goes into a
// dictionary that would be abandoned.
bool IsWorthADictionary(const arrow::ChunkedArray& values) {
  constexpr int64_t kSampleSize = 2048;
  const arrow::Type::type id = values.type()->id();
  const int width = values.type()->byte_width();
  if (!arrow::is_binary_like(id) && width < 1) return true;
  const int64_t stride = std::max<int64_t>(values.length() / kSampleSize, 1);
  std::vector<size_t> hashes;
  int64_t neighbours_equal = 0;
  int64_t row = 0;
  for (const ArrayPtr& piece : values.chunks()) {
    const auto at = [&](int64_t i) {
      if (width < 1) return As<arrow::BinaryArray>(*piece).GetView(i);
      return std::string_view(piece->data()->GetValues<char>(1, (piece->offset() + i) * width),
                              width);
    };
    for (; row < piece->length(); row += stride) {
      if (piece->IsNull(row)) continue;
      hashes.push_back(std::hash<std::string_view>()(at(row)));
      if (row > 0 && at(row) == at(row - 1)) ++neighbours_equal;
    }
    row -= piece->length();
  }
  std::ranges::sort(hashes);
  const auto repeats = std::ssize(std::ranges::unique(hashes));
  const int64_t sampled = std::ssize(hashes);
  if (2 * std::max(repeats, neighbours_equal) >= sampled) return true;
  // By the birthday bound, there are about sampled^2 / (2 * repeats) distinct values.
  return sampled * sampled / (2 * repeats + 1) < values.length() / 8;
}

// The chunk's bytes move to `offset` in the new file.
void DescribeCopy(const parquet::ColumnChunkMetaData& chunk, int64_t start, int64_t offset,
                  parquet::ColumnChunkMetaDataBuilder& copy) {
  std::map<parquet::Encoding::type, int32_t> dictionary_pages;
  std::map<parquet::Encoding::type, int32_t> data_pages;
  for (const parquet::PageEncodingStats& pages : chunk.encoding_stats()) {
    const bool is_dictionary = pages.page_type == parquet::PageType::DICTIONARY_PAGE;
    (is_dictionary ? dictionary_pages : data_pages)[pages.encoding] += pages.count;
  }
  if (const auto statistics = chunk.encoded_statistics()) {
    statistics->set_is_signed(copy.descr()->sort_order() == parquet::SortOrder::SIGNED);
    copy.SetStatistics(*statistics);
  }
  const bool has_dictionary = chunk.has_dictionary_page();
  copy.Finish(chunk.num_values(), has_dictionary ? offset : 0, /*index_page_offset=*/-1,
              chunk.data_page_offset() - start + offset, chunk.total_compressed_size(),
              chunk.total_uncompressed_size(), has_dictionary,
              has_dictionary && data_pages.contains(parquet::Encoding::PLAIN), dictionary_pages,
              data_pages);
}

std::string FooterBytes(const parquet::FileMetaData& metadata) {
  std::string footer = metadata.SerializeToString();
  AppendLittleEndian(static_cast<uint32_t>(footer.size()), footer);
  return footer.append(kMagic);
}

}  // namespace

ParquetWriter::ParquetWriter(std::unique_ptr<OutputFile> file, SchemaPtr schema,
                             const std::string& compression)
    : state_(std::make_unique<State>(std::move(file), std::move(schema),
                                     Unwrap(arrow::util::Codec::GetCompressionType(compression)))) {
  const auto properties = Properties(state_->codec, true);
  Check(parquet::arrow::ToParquetSchema(state_->schema.get(), *properties, &state_->descriptor));
  state_->footer = parquet::FileMetaDataBuilder::Make(state_->descriptor.get(), properties);
  state_->Append(kMagic);
}

ParquetWriter::~ParquetWriter() = default;

int64_t ParquetWriter::size() const { return state_->size; }

EncodedColumn ParquetWriter::Encode(int column, const std::vector<ArrayPtr>& pieces) const {
  const auto values = std::make_shared<arrow::ChunkedArray>(pieces);
  const arrow::Schema schema({state_->schema->field(column)});
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create(1 << 16));
  const auto writer = Unwrap(
      parquet::arrow::FileWriter::Open(schema, arrow::default_memory_pool(), sink,
                                       Properties(state_->codec, IsWorthADictionary(*values))));
  Check(writer->NewRowGroup());
  Check(writer->WriteColumnChunk(values));
  Check(writer->Close());
  return {std::make_shared<ParquetReader>(AsInputFile(Unwrap(sink->Finish())), "a new column")};
}

EncodedColumn ParquetWriter::EncodeConstant(int column, std::string_view text, int64_t rows) const {
  const auto properties = Properties(state_->codec, true);
  const arrow::Schema schema({state_->schema->field(column)});
  std::shared_ptr<parquet::SchemaDescriptor> descriptor;
  Check(parquet::arrow::ToParquetSchema(&schema, *properties, &descriptor));
  const auto footer = parquet::FileMetaDataBuilder::Make(descriptor.get(), properties);
  parquet::RowGroupMetaDataBuilder* group = footer->AppendRowGroup();
  parquet::ColumnChunkMetaDataBuilder* chunk = group->NextColumnChunk();
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  Check(sink->Write(kMagic));
  const auto pages = parquet::PageWriter::Open(
      sink, state_->codec, chunk, -1, -1, arrow::default_memory_pool(), false, nullptr, nullptr,
      /*page_write_checksum_enabled=*/true);

  std::string dictionary;
  AppendLittleEndian(static_cast<int32_t>(text.size()), dictionary);
  dictionary += text;
  pages->WriteDictionaryPage({arrow::Buffer::FromString(dictionary), 1, parquet::Encoding::PLAIN});

  // Two runs: every row is present, and has dictionary entry 0, one bit wide.
  std::string run;
  AppendZigzag(rows, run);  // A run's header is its length, doubled, as a varint.
  std::string plain;
  AppendLittleEndian(static_cast<int32_t>(run.size() + 1), plain);
  plain += run + '\1' + '\1' + run + '\0';
  BufferPtr stored = arrow::Buffer::FromString(plain);
  if (pages->has_compressor()) {
    std::shared_ptr<arrow::ResizableBuffer> compressed = Unwrap(arrow::AllocateResizableBuffer(0));
    pages->Compress(*stored, compressed.get());
    stored = compressed;
  }
  pages->WriteDataPage(
      parquet::DataPageV1(stored, static_cast<int32_t>(rows), parquet::Encoding::RLE_DICTIONARY,
                          parquet::Encoding::RLE, parquet::Encoding::RLE, std::ssize(plain)));
  parquet::EncodedStatistics statistics;
  statistics.set_min(std::string(text)).set_max(std::string(text)).set_null_count(0);
  chunk->SetStatistics(statistics);
  pages->Close(/*has_dictionary=*/true, /*fallback=*/false);
  group->set_num_rows(rows);
  group->Finish(std::ssize(plain));
  Check(sink->Write(FooterBytes(*footer->Finish())));
  return {std::make_shared<ParquetReader>(AsInputFile(Unwrap(sink->Finish())), "a new column")};
}

bool ParquetWriter::CanCopyFrom(const ParquetReader& source) const {
  const parquet::FileMetaData& footer = source.footer();
  // Other writers describe their chunks in ways that DescribeCopy doesn't carry over.
  if (!footer.created_by().starts_with("parquet-cpp-arrow") ||
      !footer.schema()->Equals(*state_->descriptor)) {
    return false;
  }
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
  group->set_num_rows(columns.at(0).source->RowsIn(columns[0].row_group));
  int64_t plain_bytes = 0;
  for (const EncodedColumn& column : columns) {
    const auto metadata = column.source->footer().RowGroup(column.row_group);
    for (const int leaf : column.source->LeavesOf(column.column)) {
      const auto chunk = metadata->ColumnChunk(leaf);
      const int64_t start = chunk->has_dictionary_page() ? chunk->dictionary_page_offset()
                                                         : chunk->data_page_offset();
      const BufferPtr bytes = column.source->file().Read(start, chunk->total_compressed_size());
      if (bytes->size() != chunk->total_compressed_size()) {
        Fail(ErrorKind::kCorrupt, "a column runs past the end of its base file");
      }
      DescribeCopy(*chunk, start, state_->size, *group->NextColumnChunk());
      state_->Append(std::string_view(*bytes));
      plain_bytes += chunk->total_uncompressed_size();
    }
  }
  group->Finish(plain_bytes, static_cast<int16_t>(state_->row_groups++));
}

int64_t ParquetWriter::Finish(const std::map<std::string, std::string>& footer_values) {
  auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : footer_values) metadata->Append(key, value);
  state_->Append(FooterBytes(*state_->footer->Finish(metadata)));
  state_->file->Finish();
  return state_->size;
}

}  // namespace parka
