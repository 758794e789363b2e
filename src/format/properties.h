// Java's properties files: Latin-1 with \uXXXX escapes on disk, UTF-8 here.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace parka {

using Properties = std::map<std::string, std::string>;

Properties ParseProperties(std::string_view bytes);
std::string FormatProperties(const Properties& properties);

}  // namespace parka
