#include "format/utf16.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include <arrow/result.h>
#include <arrow/util/utf8.h>

#include "common/error.h"

namespace parka {

std::string FromUtf16(std::u16string_view text) {
  auto result = arrow::util::UTF16StringToUTF8(text);
  if (!result.ok()) Fail(ErrorKind::kCorrupt, "a string is not valid UTF-16");
  return *std::move(result);
}

std::u16string ToUtf16(std::string_view text) {
  auto result = arrow::util::UTF8StringToUTF16(text);
  if (!result.ok()) Fail(ErrorKind::kCorrupt, "a string is not valid UTF-8");
  return *std::move(result);
}

int32_t JavaHash(std::string_view text) {
  uint32_t hash = 0;
  const auto add = [&](const auto& units) {
    const auto unit = [&](size_t i) { return static_cast<uint32_t>(units[i]); };
    size_t i = 0;
    // Four steps in one, of which only a multiplication waits for the steps before.
    for (; i + 4 <= units.size(); i += 4)
      hash = 31 * 31 * 31 * 31 * hash +
             (31 * 31 * 31 * unit(i) + 31 * 31 * unit(i + 1) + 31 * unit(i + 2) + unit(i + 3));
    for (; i < units.size(); ++i) hash = 31 * hash + unit(i);
  };
  if (std::accumulate(text.begin(), text.end(), uint8_t{0}, std::bit_or<uint8_t>()) < 0x80) {
    add(text);
  } else {
    add(ToUtf16(text));
  }
  return static_cast<int32_t>(hash);
}

bool JavaLess(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() || in_b == b.end()) return in_b != b.end();
  // U+E000 to U+FFFF, which begin with these bytes, sort after the surrogate pairs.
  const auto rank = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 16 : byte;
  };
  return rank(*in_a) < rank(*in_b);
}

}  // namespace parka
