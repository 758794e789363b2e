#include "format/parquet/page_index.h"

#include <algorithm>

#include <arrow/io/memory.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include "common/crc32.h"
#include "common/error.h"
#include "format/parquet/parquet_chunks.h"

namespace parka {
namespace {

template <typename IndexBuilder>
std::string SerializedIndex(const IndexBuilder& index) {
  const auto bytes = Unwrap(arrow::io::BufferOutputStream::Create());
  index.WriteTo(bytes.get());
  return Unwrap(bytes->Finish())->ToString();
}

}  // namespace

std::string SerializeColumnIndex(const parquet::ColumnDescriptor& leaf,
                                 std::span<const parquet::EncodedStatistics> pages) {
  const auto index = parquet::ColumnIndexBuilder::Make(&leaf);
  for (const parquet::EncodedStatistics& page : pages) index->AddPage(page, {});
  index->Finish();
  return SerializedIndex(*index);
}

void PageIndexWriter::Section::Append(parquet::ColumnChunkId chunk, std::string_view index) {
  if (index.empty()) return;
  locations.push_back({chunk, {std::ssize(bytes), static_cast<int32_t>(index.size())}});
  bytes += index;
}

void PageIndexWriter::AddRowGroup(int row_group, std::span<const Chunk> chunks) {
  const auto can_skip = [](const Chunk& chunk) {
    return chunk.index->pages.size() > 1 && !chunk.index->column_index.empty();
  };
  if (std::ranges::none_of(chunks, can_skip) ||
      std::ranges::any_of(chunks, [](const Chunk& chunk) { return chunk.index->pages.empty(); }))
    return;
  for (int leaf = 0; leaf < std::ssize(chunks); ++leaf) {
    const auto offsets = parquet::OffsetIndexBuilder::Make();
    for (const parquet::PageLocation& page : chunks[leaf].index->pages)
      offsets->AddPage(page.offset, page.compressed_page_size, page.first_row_index);
    offsets->Finish(chunks[leaf].offset);
    offset_indexes_.Append({row_group, leaf}, SerializedIndex(*offsets));
    column_indexes_.Append({row_group, leaf}, chunks[leaf].index->column_index);
  }
}

std::string PageIndexWriter::Finish(int64_t offset, parquet::FileMetaDataBuilder& footer,
                                    arrow::KeyValueMetadata& footer_values) {
  if (offset_indexes_.bytes.empty()) return "";
  std::string bytes;
  const auto place = [&](parquet::IndexKind kind, Section& section) {
    for (auto& [chunk, location] : section.locations) location.offset += offset + std::ssize(bytes);
    footer.SetIndexLocations(kind, section.locations);
    bytes += section.bytes;
  };
  place(parquet::IndexKind::kColumnIndex, column_indexes_);
  place(parquet::IndexKind::kOffsetIndex, offset_indexes_);
  footer_values.Append(kPageIndexChecksumKey, absl::StrCat(ExtendCrc32(0, bytes)));
  return bytes;
}

StoredPageIndex::StoredPageIndex(InputFile& file, const parquet::FileMetaData& footer,
                                 bool is_footer_verified) {
  int64_t end = 0;
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto metadata = footer.RowGroup(group);
    for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
      const auto chunk = metadata->ColumnChunk(leaf);
      for (const auto& part : {chunk->GetColumnIndexLocation(), chunk->GetOffsetIndexLocation()}) {
        if (!part) continue;
        is_damaged_ =
            part->length < 0 || part->offset < 0 || part->offset > file.size() - part->length;
        if (is_damaged_) return;
        offset_ = std::min(offset_, part->offset);
        end = std::max(end, part->offset + part->length);
      }
    }
  }
  if (end == 0) return;
  bytes_ = file.Read(offset_, end - offset_);
  const auto& values = footer.key_value_metadata();
  is_damaged_ = is_footer_verified &&
                (!values || values->Get(kPageIndexChecksumKey).ValueOr("") !=
                                absl::StrCat(ExtendCrc32(0, std::string_view(*bytes_))));
}

PageIndex StoredPageIndex::Of(const parquet::ColumnChunkMetaData& chunk) const {
  const std::optional<parquet::IndexLocation> offsets = chunk.GetOffsetIndexLocation();
  if (!offsets || is_damaged_ || !bytes_) return {};
  const auto bytes_at = [&](const parquet::IndexLocation& location) {
    return std::string_view(*bytes_).substr(location.offset - offset_, location.length);
  };
  PageIndex index{parquet::OffsetIndex::Make(bytes_at(*offsets).data(), offsets->length,
                                             parquet::default_reader_properties())
                      ->page_locations()};
  for (parquet::PageLocation& page : index.pages) page.offset -= BytesOf(chunk).offset;
  if (const auto bounds = chunk.GetColumnIndexLocation()) index.column_index = bytes_at(*bounds);
  return index;
}

}  // namespace parka
