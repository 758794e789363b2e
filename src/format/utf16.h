// Java's strings are UTF-16, and some of its formats and orderings show it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace parka {

// Both throw kCorrupt on text that is not valid.
std::string FromUtf16(std::u16string_view text);
std::u16string ToUtf16(std::string_view text);

// String.hashCode.
int32_t JavaHash(std::string_view text);

// Whether Java's String.compareTo puts `a` before `b`, both being UTF-8.
bool JavaLess(std::string_view a, std::string_view b);

}  // namespace parka
