// Feeds arbitrary bytes to a parser. Each must return or throw parka::Error, and nothing else.
#pragma once

#include <string_view>

namespace parka {

// `parser` is "avro", "log", "kryo" or "hfile".
void RunParser(std::string_view parser, std::string_view bytes);

}  // namespace parka
