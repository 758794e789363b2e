// Text as Spark sees it: UTF-8, counted in characters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace parka::sql {

// In bytes, of the character at the start of `text`, which isn't empty.
size_t FirstCharacterSize(std::string_view text);
int64_t CharacterCount(std::string_view text);
std::vector<std::string_view> Characters(std::string_view text);
// The characters from `start` up to `end`, which count from 0.
std::string_view CharacterRange(std::string_view text, int64_t start, int64_t end);

// The first `units` of UTF-16, as Java counts. Throws if that ends within a character.
std::string_view Utf16Prefix(std::string_view text, int64_t units);

// Bytes that aren't UTF-8 become U+FFFD, as in Java.
std::u32string CodePoints(std::string_view text);
void AppendCodePoint(char32_t code, std::string& out);
std::string WithValidUtf8(std::string_view text);
// Java's parsers of numbers take the decimal digits of every script.
std::string WithAsciiDigits(std::string_view text);

// Java's, in which one character may become several.
std::string ToUpper(std::string_view text);
std::string ToLower(std::string_view text);

// Without the spaces and ASCII control characters at its ends, which Spark's casts ignore.
std::string_view TrimAll(std::string_view text);

}  // namespace parka::sql
