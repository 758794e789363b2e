// The framing of Hudi's log files: a run of blocks, each with a header and a content.
//
// Hudi has no checksums, and Java throws on a header key that it doesn't know. So ours are an extra
// first entry of the header, under the same key as the second. Java reads the entries into a map,
// where the second replaces it. Record positions can be kept from Java in the same way.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/checksum.h"
#include "storage/storage.h"

namespace parka {

// The numbers are stored.
enum class BlockType : int32_t {
  kCommand = 0,
  kDelete = 1,
  kDamaged = 2,
  kAvro = 3,
  kHFile = 4,
  kParquet = 5,
  kChanges = 6,
};

enum class BlockKey : int32_t {
  kInstant = 0,
  kTargetInstant = 1,
  kSchema = 2,
  kCommand = 3,
  kCompactedInstants = 4,
  kPositions = 5,
  kIdentifier = 6,
  kIsPartial = 7,
  kPositionsBaseInstant = 8,
};

using BlockHeader = std::map<BlockKey, std::string>;

struct LogBlock {
  BlockType type = BlockType::kDamaged;
  // A damaged block has as much of its type and header as could be read, but no schema.
  BlockType claimed_type = BlockType::kDamaged;
  BlockHeader header;
  // Whether it begins as a block does. A torn one does, however short it is.
  bool has_magic = false;
  // Whether a damaged block was written whole by Parka and has changed since, so it is not torn.
  bool is_altered = false;
  // Whether its header was verified, as that of a block by Parka is.
  bool has_checksums = false;
  // ContentChecksums of the content as it was written, or "". OpenBlockContent verifies them.
  std::string content_checksums;
  int64_t offset = 0;
  int64_t size = 0;
  int64_t content_offset = 0;
  int64_t content_size = 0;

  // "" if the header lacks the key.
  const std::string& Get(BlockKey key) const;
};

std::string_view BlockTypeName(BlockType type);
std::string BlockKeyName(BlockKey key);

// Reads the headers and none of the content. Bytes that are not a whole block, up to the next one
// that is, come back as one block of type kDamaged.
std::vector<LogBlock> ScanLogBlocks(InputFile& file);

inline constexpr int64_t kBytesPerContentChecksum = 64 << 10;
// The CRC-32 of each kBytesPerContentChecksum, in hexadecimal.
std::string ContentChecksums(std::string_view content);

// The header must not be empty. Returns the block's size. With `hides_positions`, only Parka sees
// the header's record positions, for the Java releases that would fail on their keys. A block
// below `min_size` is padded with a hidden entry.
int64_t WriteLogBlock(BlockType type, const BlockHeader& header, std::string_view content,
                      OutputFile& file, bool hides_positions = false, int64_t min_size = 0);

inline constexpr int64_t kNoPosition = -1;

// The header value for these row numbers.
std::string EncodeRecordPositions(const std::vector<int64_t>& positions);
// The base file's row numbers that the block's records apply to, in the records' order. Empty if
// the header has none. Throws kCorrupt.
std::vector<int64_t> RecordPositions(const LogBlock& block);

}  // namespace parka
