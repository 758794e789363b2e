#include "sql/types/json.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "sql/types/java_numbers.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

constexpr std::string_view kEscapeLetters = "bfnrt\"\\";
constexpr std::string_view kEscapedCharacters = "\b\f\n\r\t\"\\";

class JsonReader {
 public:
  JsonReader(std::string_view text, const JsonSyntax& syntax) : rest_(text), syntax_(syntax) {}

  bool Read(Json& json, int depth) {
    constexpr int kMaxDepth = 1000;  // Jackson's too.
    if (depth > kMaxDepth) return false;
    if (const bool is_array = Take("["); is_array || Take("{")) {
      json.kind = is_array ? Json::Kind::kArray : Json::Kind::kObject;
      if (Take(is_array ? "]" : "}")) return true;
      do {
        Json& item = json.items.emplace_back();
        if (!(is_array || (ReadString(item.name) && Take(":"))) || !Read(item, depth + 1))
          return false;
      } while (Take(","));
      return Take(is_array ? "]" : "}");
    }
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      json.kind = Json::Kind::kString;
      return ReadString(json.text);
    }
    json.text = rest_.substr(0, rest_.find_first_of(" \t\r\n,]}"));
    rest_.remove_prefix(json.text.size());
    return Classify(json);
  }

 private:
  void SkipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool Take(std::string_view symbol) {
    SkipSpace();
    return absl::ConsumePrefix(&rest_, symbol);
  }

  bool Classify(Json& json) const {
    if (json.text == "null") return true;
    json.kind = Json::Kind::kBoolean;
    if (json.text == "true" || json.text == "false") return true;
    json.kind = Json::Kind::kFraction;
    for (const char* word : {"NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"}) {
      if (json.text != word) continue;
      if (json.text.ends_with("INF")) json.text.replace(1, 3, "Infinity");
      return syntax_.allows_non_numbers;
    }
    std::string_view rest = absl::StripPrefix(json.text, "-");
    const auto take_digits = [&] {
      const auto count = std::ranges::find_if_not(rest, absl::ascii_isdigit) - rest.begin();
      rest.remove_prefix(count);
      return count;
    };
    const bool begins_with_zero = rest.starts_with('0');
    const int64_t digits = take_digits();
    if (digits == 0 || (digits > 1 && begins_with_zero && !syntax_.allows_leading_zeros))
      return false;
    if (rest.empty()) json.kind = Json::Kind::kInteger;
    if (absl::ConsumePrefix(&rest, ".") && take_digits() == 0) return false;
    if (absl::ConsumePrefix(&rest, "e") || absl::ConsumePrefix(&rest, "E")) {
      if (!absl::ConsumePrefix(&rest, "-")) absl::ConsumePrefix(&rest, "+");
      if (take_digits() == 0) return false;
    }
    return rest.empty();
  }

  std::optional<char32_t> TakeUnit() {
    uint32_t unit = 0;
    if (rest_.size() < 6 || !rest_.starts_with("\\u") ||
        !std::ranges::all_of(rest_.substr(2, 4), absl::ascii_isxdigit) ||
        !absl::SimpleHexAtoi(rest_.substr(2, 4), &unit))
      return std::nullopt;
    rest_.remove_prefix(6);
    return unit;
  }

  bool ReadEscape(std::string& out) {
    if (std::optional<char32_t> code = TakeUnit()) {
      if (*code >= 0xD800 && *code < 0xDC00 && absl::StartsWithIgnoreCase(rest_, "\\ud"))
        code = 0x10000 + ((*code - 0xD800) << 10) + (TakeUnit().value_or(0) & 0x3FF);
      AppendCodePoint(*code >= 0xD800 && *code < 0xE000 ? '?' : *code, out);
      return true;
    }
    const char letter = rest_.size() > 1 ? rest_[1] : ' ';
    const size_t index = kEscapeLetters.find(letter);
    if (index == std::string_view::npos && letter != '/' &&
        !(letter == '\'' && syntax_.allows_single_quotes))
      return false;
    out += index == std::string_view::npos ? letter : kEscapedCharacters[index];
    rest_.remove_prefix(2);
    return true;
  }

  bool ReadString(std::string& out) {
    const char quote = Take("\"") ? '"' : syntax_.allows_single_quotes && Take("'") ? '\'' : '\0';
    while (quote != '\0' && !rest_.empty()) {
      const char letter = rest_[0];
      if (letter == '\\') {
        if (!ReadEscape(out)) return false;
        continue;
      }
      rest_.remove_prefix(1);
      if (letter == quote) return true;
      if (static_cast<unsigned char>(letter) < ' ' && !syntax_.allows_control_characters)
        return false;
      out += letter;
    }
    return false;
  }

  std::string_view rest_;
  const JsonSyntax& syntax_;
};

}  // namespace

std::optional<Json> Json::Parse(std::string_view text, const JsonSyntax& syntax) {
  Json json;
  return JsonReader(text, syntax).Read(json, 0) ? std::optional(std::move(json)) : std::nullopt;
}

void Json::AppendTo(std::string& out) const {
  if (kind == Kind::kString) return AppendJsonQuoted(text, out);
  if (kind == Kind::kFraction) {
    const double number = ParseJavaReal(text, /*is_float=*/false).value_or(0);
    if (!std::isfinite(number)) return AppendJsonQuoted(JavaString(number), out);
    out += JavaString(number);
  } else if (kind == Kind::kArray || kind == Kind::kObject) {
    out += kind == Kind::kArray ? '[' : '{';
    for (const Json& item : items) {
      if (&item != items.data()) out += ',';
      if (kind == Kind::kObject) {
        AppendJsonQuoted(item.name, out);
        out += ':';
      }
      item.AppendTo(out);
    }
    out += kind == Kind::kArray ? ']' : '}';
  } else {
    out += text == "-0" ? "0" : text;
  }
}

std::string Json::ToEscapedJson() const {
  std::string plain;
  AppendTo(plain);
  if (std::ranges::all_of(plain, absl::ascii_isascii)) return plain;
  std::string out;
  for (const std::string_view character : Characters(plain)) {
    if (character.size() < 4) {
      out += character;
      continue;
    }
    const uint32_t code = CodePoints(character)[0] - 0x10000;
    absl::StrAppendFormat(&out, "\\u%04X\\u%04X", 0xD800 + (code >> 10), 0xDC00 + (code & 0x3FF));
  }
  return out;
}

std::string Json::ToText() const { return kind == Kind::kString ? text : ToEscapedJson(); }

void AppendJsonQuoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char letter : text) {
    if (const size_t index = kEscapedCharacters.find(letter); index != std::string_view::npos) {
      out += {'\\', kEscapeLetters[index]};
    } else if (static_cast<unsigned char>(letter) < ' ') {
      absl::StrAppendFormat(&out, "\\u%04X", letter);
    } else {
      out += letter;
    }
  }
  out += '"';
}

}  // namespace parka::sql
