#include "format/parquet/searchable_chunks.h"

#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "common/error.h"
#include "format/parquet/hash_index.h"

namespace parka {

std::string EncodeSearchableChunks(const SearchableChunks& chunks) {
  std::string text;
  for (const auto& [position, chunk] : chunks) {
    absl::StrAppend(&text, text.empty() ? "" : ",", position.first, ":", position.second, ":",
                    chunk.index_offset, ":", chunk.index_checksum);
  }
  return text;
}

SearchableChunks DecodeSearchableChunks(std::string_view text) {
  SearchableChunks chunks;
  for (const std::string_view entry : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    const std::vector<std::string_view> parts = absl::StrSplit(entry, ':');
    std::pair<int, int> position;
    SearchableChunk chunk;
    if (parts.size() != 4 || !absl::SimpleAtoi(parts[0], &position.first) ||
        !absl::SimpleAtoi(parts[1], &position.second) ||
        !absl::SimpleAtoi(parts[2], &chunk.index_offset) ||
        !absl::SimpleAtoi(parts[3], &chunk.index_checksum))
      Fail(ErrorKind::kCorrupt, "its footer's ", kSearchableChunksKey, " is malformed");
    chunks[position] = chunk;
  }
  return chunks;
}

bool IsSearchableSize(int64_t rows) {
  return rows >= 4 * kShortPageRows && rows <= HashIndex::kMaxRows;
}

std::vector<ByteRange> ShortPagesIn(ByteRange chunk, const HeaderChecksums& headers, int64_t rows) {
  const int64_t dictionaries = std::ssize(headers) - (rows + kShortPageRows - 1) / kShortPageRows;
  if (!IsSearchableSize(rows) || dictionaries < 0 || dictionaries > 1)
    Fail(ErrorKind::kCorrupt, "a column doesn't have the pages that the footer gives");
  std::vector<ByteRange> pages;
  for (size_t i = dictionaries; i < headers.size(); ++i) {
    const int64_t end =
        i + 1 < headers.size() ? headers[i + 1].offset : chunk.offset + chunk.length;
    pages.push_back({headers[i].offset, end - headers[i].offset});
  }
  return pages;
}

}  // namespace parka
