// What the reader and the writer of HFiles share.
#pragma once

#include <cstdint>
#include <string_view>

namespace parka::hfile {

inline constexpr int64_t kTrailerSize = 4096;
inline constexpr int64_t kMagicSize = 8;
inline constexpr int64_t kBlockHeaderSize = 33;
inline constexpr std::string_view kTrailerMagic = "TRABLK\"$";
inline constexpr std::string_view kDataMagic = "DATABLK*";
inline constexpr std::string_view kInfoMagic = "FILEINF2";

// Fields of the trailer's protobuf message.
inline constexpr uint64_t kFileInfoOffsetField = 1;
inline constexpr uint64_t kIndexOffsetField = 2;
inline constexpr uint64_t kIndexSizeField = 3;
inline constexpr uint64_t kIndexCountField = 5;
inline constexpr uint64_t kMetaCountField = 6;
inline constexpr uint64_t kEntryCountField = 7;
inline constexpr uint64_t kIndexLevelsField = 8;
inline constexpr uint64_t kFirstBlockField = 9;
inline constexpr uint64_t kLastBlockField = 10;
inline constexpr uint64_t kComparatorField = 11;
inline constexpr uint64_t kCodecField = 12;
inline constexpr uint64_t kGzipCodec = 1;
inline constexpr uint64_t kNoCodec = 2;

}  // namespace parka::hfile
