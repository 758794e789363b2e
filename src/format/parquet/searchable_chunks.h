// A base file's keys and ordering values are read a few rows at a time. So their chunks have short
// pages of a fixed number of rows, which are found without a search, and the keys have a HashIndex.
// A value of the footer lists those chunks. It counts only in a footer that has Parka's checksums,
// since tools copy such values into files that they rewrite.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "format/parquet/header_checksums.h"

namespace parka {

inline constexpr const char* kSearchableChunksKey = "parka.searchable.chunks";
// Of each data page but the last.
inline constexpr int64_t kShortPageRows = 1024;

// What a column's chunk is prepared for.
enum class ChunkAccess { kScan, kByRow, kByValue };

struct SearchableChunk {
  int64_t index_offset = 0;  // 0 if it has no HashIndex.
  uint32_t index_checksum = 0;
};

// By row group and leaf.
using SearchableChunks = std::map<std::pair<int, int>, SearchableChunk>;

// "GROUP:LEAF:OFFSET:CHECKSUM" for each, in decimal, with commas between.
std::string EncodeSearchableChunks(const SearchableChunks& chunks);
// Throws kCorrupt.
SearchableChunks DecodeSearchableChunks(std::string_view text);

// Whether a chunk of so many rows is worth preparing, and can be.
bool IsSearchableSize(int64_t rows);

// Where the data pages of such a chunk are, from the headers of all its pages. Throws kCorrupt.
std::vector<ByteRange> ShortPagesIn(ByteRange chunk, const HeaderChecksums& headers, int64_t rows);

}  // namespace parka
