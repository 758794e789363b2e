// JSON as Spark's Jackson reads it: strings may have single quotes, names may repeat, numbers have
// any size, and whatever follows the first value is ignored.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parka::sql {

struct JsonSyntax {
  bool allows_single_quotes = true;
  bool allows_control_characters = false;  // Unescaped, within strings.
  bool allows_non_numbers = false;         // NaN and the infinities.
  bool allows_leading_zeros = false;
};

struct Json {
  enum class Kind { kNull, kBoolean, kInteger, kFraction, kString, kArray, kObject };

  // Nullopt if it is malformed.
  static std::optional<Json> Parse(std::string_view text, const JsonSyntax& syntax);

  // With no spaces, and with each fraction as Java prints a double.
  void AppendTo(std::string& out) const;
  // The same, as Jackson writes it straight to UTF-8: each half of a surrogate pair is escaped.
  std::string ToEscapedJson() const;
  // The same, but a string is given bare.
  std::string ToText() const;

  Kind kind = Kind::kNull;
  std::string text;  // A string's content, or how another plain value is spelled.
  std::string name;  // Within an object.
  std::vector<Json> items;
};

void AppendJsonQuoted(std::string_view text, std::string& out);

}  // namespace parka::sql
