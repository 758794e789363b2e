#include "format/parquet/stored_decimals.h"

#include <array>
#include <cstdint>
#include <cstring>

namespace parka {
namespace {

// The value in the first `width` of these 16 bytes.
inline __int128 SignedPrefix(const char* bytes, StoredDecimals form) {
  std::array<uint64_t, 2> words;
  std::memcpy(words.data(), bytes, sizeof words);
  if (!form.is_big_endian)
    return form.width == 4 ? static_cast<int32_t>(words[0]) : static_cast<int64_t>(words[0]);
  const unsigned __int128 high = __builtin_bswap64(words[0]);
  return static_cast<__int128>(high << 64 | __builtin_bswap64(words[1])) >> (128 - 8 * form.width);
}

}  // namespace

void StoredDecimals::AppendTo(FlatBuilder& column, std::string_view bytes) const {
  std::array<__int128, 256> values;
  while (!bytes.empty()) {
    size_t count = 0;
    for (; count < values.size() && bytes.size() >= kDecimalWidth; bytes.remove_prefix(width))
      values[count++] = SignedPrefix(bytes.data(), *this);
    for (; count < values.size() && !bytes.empty(); bytes.remove_prefix(width)) {
      std::array<char, kDecimalWidth> padded{};
      bytes.copy(padded.data(), width);
      values[count++] = SignedPrefix(padded.data(), *this);
    }
    column.AppendNumbers({reinterpret_cast<const char*>(values.data()), count * kDecimalWidth});
  }
}

}  // namespace parka
