// Whose SQL a script is written in.
#pragma once

namespace parka {

enum class Dialect { kSpark, kFlink, kDuckDb };

}  // namespace parka
