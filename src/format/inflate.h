#pragma once

#include <string>
#include <string_view>

namespace parka {

enum class Deflated { kRaw, kGzip };

// The result grows as it is produced, so no stored length is trusted. Throws kCorrupt.
std::string Inflate(std::string_view compressed, Deflated wrapper);

}  // namespace parka
