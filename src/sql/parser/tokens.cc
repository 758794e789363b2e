#include "sql/parser/tokens.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "common/text.h"
#include "format/utf16.h"
#include "sql/parser/error_positions.h"
#include "sql/types/unicode.h"

namespace parka {
namespace {

using Kind = Token::Kind;

bool IsWordLetter(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_' || !absl::ascii_isascii(letter);
}

size_t NumberLength(std::string_view text) {
  size_t size = 0;
  for (bool has_point = false; size < text.size(); ++size) {
    const char letter = text[size];
    const bool is_exponent_sign = (letter == '-' || letter == '+') &&
                                  absl::ascii_tolower(text[size - 1]) == 'e' &&
                                  size + 1 < text.size() && absl::ascii_isdigit(text[size + 1]);
    if (letter == '.' ? std::exchange(has_point, true) : !IsWordLetter(letter) && !is_exponent_sign)
      break;
  }
  return size;
}

// Spark's escapes. `text` follows the backslash. Returns how much of it was used.
size_t AppendEscape(std::string_view text, std::string& out) {
  const auto unit_at = [&](size_t at) -> std::optional<char16_t> {
    uint32_t unit = 0;
    if (text.size() < at + 5 || text[at] != 'u' ||
        !absl::SimpleHexAtoi(text.substr(at + 1, 4), &unit))
      return std::nullopt;
    return static_cast<char16_t>(unit);
  };
  if (const auto unit = unit_at(0)) {
    const auto partner = *unit >= 0xD800 && *unit < 0xDC00 && text.substr(5).starts_with('\\')
                             ? unit_at(6)
                             : std::nullopt;
    out += FromUtf16(partner ? std::u16string{*unit, *partner} : std::u16string{*unit});
    return partner ? 11 : 5;
  }
  if (uint32_t code = 0; text[0] == 'U' && text.size() >= 9 &&
                         absl::SimpleHexAtoi(text.substr(1, 8), &code) && code <= 0x10FFFF) {
    sql::AppendCodePoint(code, out);
    return 9;
  }
  const std::string_view octal = text.substr(0, 3);
  if (octal.size() == 3 && octal[0] <= '1' &&
      octal.find_first_not_of("01234567") == std::string_view::npos) {
    out += static_cast<char>(std::stoi(std::string(octal), nullptr, 8));
    return 3;
  }
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kControls("\0\b\n\r\t\x1A", 6);
  if (text[0] == '%' || text[0] == '_') out += '\\';  // Kept for LIKE.
  const size_t control = kLetters.find(text[0]);
  out += control < kLetters.size() ? kControls[control] : text[0];
  return 1;
}

size_t WordCount(std::string_view words) { return std::ranges::count(words, ' ') + 1; }

}  // namespace

bool Token::Is(std::string_view text) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && absl::EqualsIgnoreCase(value, text);
}

bool Token::IsAnyOf(std::initializer_list<std::string_view> texts) const {
  return std::ranges::any_of(texts, [&](std::string_view text) { return Is(text); });
}

std::string_view TextOf(Tokens tokens) {
  if (tokens.empty()) return "";
  return {tokens[0].raw.begin(), tokens.back().raw.end()};
}

bool IsComplete(std::string_view script, Dialect dialect) {
  ScriptReader reader(script, dialect);
  bool is_complete = true;
  try {
    while (reader.SkipSpaceAndComments(), !reader.rest_.empty())
      is_complete = reader.NextToken().Is(";");
  } catch (const Error&) {
    return false;  // A quote or a comment is still open.
  }
  return is_complete;
}

// Of `/*+ OPTIONS` before a bracket, or else 0.
size_t ScriptReader::HintLength() const {
  constexpr std::string_view kWord = "OPTIONS";
  std::string_view text = rest_;
  if (!absl::ConsumePrefix(&text, "/*+")) return 0;
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!absl::StartsWithIgnoreCase(text, kWord)) return 0;
  text = absl::StripLeadingAsciiWhitespace(text.substr(kWord.size()));
  return text.starts_with('(') ? rest_.size() - text.size() : 0;
}

void ScriptReader::Advance(size_t size) {
  line_ += static_cast<int>(std::ranges::count(rest_.substr(0, size), '\n'));
  rest_.remove_prefix(std::min(size, rest_.size()));
}

bool ScriptReader::SkipSpaceAndComments() {
  const size_t before = rest_.size();
  while (!rest_.empty()) {
    if (absl::ascii_isspace(rest_[0])) {
      Advance(1);
    } else if (rest_.starts_with("--")) {
      Advance(rest_.find('\n'));
    } else if (is_in_hint_ && rest_.starts_with("*/")) {
      is_in_hint_ = false;
      Advance(2);
    } else if (rest_.starts_with("/*") && HintLength() == 0) {
      size_t end = 2;
      for (int depth = 1; depth > 0; end += 2) {
        end =
            std::min(rest_.find("*/", end), rest_.substr(0, rest_.find("*/", end)).find("/*", end));
        if (end == std::string_view::npos)
          FailAt(offset(), "a comment is not closed. End it with */");
        depth += rest_[end] == '/' ? 1 : -1;
      }
      if (rest_.starts_with("/*+") && absl::StrContainsIgnoreCase(rest_.substr(0, end), "OPTIONS"))
        FailAt(offset(),
               "OPTIONS must be a hint of its own, as in /*+ OPTIONS('key' = 'value') */");
      Advance(end);
    } else {
      break;
    }
  }
  return rest_.size() < before;
}

size_t ScriptReader::ScanQuoted(size_t start, bool has_escapes, std::string& value) const {
  const char quote = rest_[start];
  for (size_t at = start + 1; at < rest_.size(); ++at) {
    if (has_escapes && rest_[at] == '\\' && at + 1 < rest_.size()) {
      at += AppendEscape(rest_.substr(at + 1), value);
    } else if (rest_[at] != quote) {
      value += rest_[at];
    } else if (at + 1 < rest_.size() && rest_[at + 1] == quote &&
               (quote == '`' || dialect_ != Dialect::kSpark)) {  // To Spark, 'a''b' is two strings.
      value += rest_[++at];
    } else {
      return at + 1;
    }
  }
  FailAt(offset(), "the quote that begins ", Quoted(rest_.substr(start, 20)), " is not closed");
}

Token ScriptReader::NextToken() {
  Token token{.kind = Kind::kSymbol, .line = line_, .offset = offset()};
  const bool is_spark = dialect_ == Dialect::kSpark;
  const char first = rest_[0];
  const char second = rest_.size() > 1 ? rest_[1] : ' ';
  const char prefix = second == '\'' ? absl::ascii_tolower(first) : ' ';
  size_t size = 1;
  if (HintLength() > 0) {
    token.value = kOptionsHint;
    size = HintLength();
    is_in_hint_ = true;
  } else if (first == '\'' || first == '"' || first == '`') {
    token.kind = first == '\'' || (first == '"' && is_spark) ? Kind::kString : Kind::kQuotedName;
    size = ScanQuoted(0, is_spark && token.kind == Kind::kString, token.value);
  } else if (is_spark ? absl::ascii_tolower(first) == 'r' && (second == '\'' || second == '"')
                      : prefix == 'e') {
    token.kind = Kind::kString;  // Spark's raw string, or DuckDB's with escapes.
    size = ScanQuoted(1, !is_spark, token.value);
  } else if (dialect_ == Dialect::kDuckDb && rest_.starts_with("$$")) {
    const size_t end = rest_.find("$$", 2);
    if (end == std::string_view::npos) FailAt(offset(), "a $$ string is not closed");
    token = {Kind::kString, std::string(rest_.substr(2, end - 2)), "", line_, offset()};
    size = end + 2;
  } else {
    if (absl::ascii_isdigit(first) || (first == '.' && absl::ascii_isdigit(second))) {
      token.kind = Kind::kNumber;
      size = NumberLength(rest_);
    } else if (IsWordLetter(first)) {
      token.kind = Kind::kWord;
      size = std::ranges::find_if_not(rest_, IsWordLetter) - rest_.begin();
    } else if (rest_.starts_with("<=>")) {
      size = 3;
    }
    token.value = rest_.substr(0, size);
  }
  token.raw = rest_.substr(0, size);
  Advance(size);
  return token;
}

std::vector<Token> ScriptReader::AllTokens() {
  std::vector<Token> tokens;
  for (bool follows_space = false; follows_space = SkipSpaceAndComments(), !rest_.empty();)
    tokens.emplace_back(NextToken()).follows_space = follows_space;
  return tokens;
}

std::vector<Token> ScriptReader::NextStatement() {
  std::vector<Token> tokens;
  std::vector<size_t> open;  // The offsets of the brackets.
  int set_operations = 0;
  while (true) {
    const bool follows_space = SkipSpaceAndComments();
    if (tokens.empty()) statement_line_ = line_;
    if (rest_.empty()) break;
    Token token = NextToken();
    if (token.Is(";")) {
      if (tokens.empty()) continue;
      break;
    }
    if (token.opens()) open.push_back(token.offset);
    if (token.closes() && open.empty())
      FailAt(token.offset, "this ", token.value, " closes nothing");
    if (token.closes()) open.pop_back();
    if (open.size() > kMaxSqlNesting)
      Fail(ErrorKind::kUnsupported, "brackets nest deeper than ", kMaxSqlNesting, " levels");
    if (token.IsAnyOf({"UNION", "INTERSECT", "EXCEPT", "MINUS"})) ++set_operations;
    if (set_operations > kMaxSetOperations) {
      Fail(ErrorKind::kUnsupported, "the statement has more than ", kMaxSetOperations,
           " UNION, INTERSECT and EXCEPT operations. Give rows with VALUES, or split it");
    }
    if (tokens.size() == max_tokens_) {
      Fail(ErrorKind::kUnsupported, "the statement has more than ", max_tokens_,
           " words, values and symbols. Split it, read its rows from a file, or raise "
           "--memory-limit");
    }
    token.follows_space = follows_space;
    tokens.push_back(std::move(token));
  }
  if (!open.empty()) FailAt(open.back(), "a bracket is opened and not closed");
  if (is_in_hint_) Fail(ErrorKind::kInvalidInput, "a hint is not closed. End it with */");
  return tokens;
}

bool TokenCursor::SeesAny(std::initializer_list<std::string_view> choices) const {
  return std::ranges::any_of(choices, [&](std::string_view words) { return Sees(words); });
}

bool TokenCursor::AcceptAny(std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices, [&](std::string_view words) { return Accept(words); });
}

bool TokenCursor::Sees(std::string_view words) const {
  // Most calls end here.
  if (at_end() || rest_[0].value.empty() || (rest_[0].value[0] | 0x20) != (words[0] | 0x20))
    return false;
  size_t at = 0;
  for (const std::string_view word : absl::StrSplit(words, ' ')) {
    if (at >= rest_.size() || !rest_[at].Is(word)) return false;
    ++at;
  }
  return true;
}

bool TokenCursor::Accept(std::string_view words) {
  if (!Sees(words)) return false;
  rest_ = rest_.subspan(WordCount(words));
  return true;
}

void TokenCursor::Expect(std::string_view words) {
  if (!Accept(words)) FailExpecting(words);
}

void TokenCursor::ExpectEnd() const {
  if (!at_end()) FailExpecting("nothing more");
}

const Token& TokenCursor::Next(std::string_view expected) {
  if (at_end()) FailExpecting(expected);
  return std::exchange(rest_, rest_.subspan(1)).front();
}

std::string TokenCursor::Name(std::string_view expected) {
  // A name may begin with a digit.
  const auto is_name = [](const Token& token) {
    return token.is_name() || (token.kind == Kind::kNumber && !IsDigits(token.value) &&
                               !absl::StrContains(token.value, '.'));
  };
  if (at_end() || !is_name(rest_[0])) FailExpecting(expected);
  return Next(expected).value;
}

std::vector<std::string> TokenCursor::Names(std::string_view expected) {
  std::vector<std::string> names = {Name(expected)};
  while (Accept(",")) names.push_back(Name(expected));
  return names;
}

std::string TokenCursor::String() {
  if (at_end() || rest_[0].kind != Kind::kString) FailExpecting("text in quotes");
  return Next("").value;
}

int TokenCursor::Integer() {
  int value = 0;
  if (at_end() || rest_[0].kind != Kind::kNumber || !absl::SimpleAtoi(rest_[0].value, &value))
    FailExpecting("a whole number");
  Next("");
  return value;
}

Tokens TokenCursor::Bracketed() {
  if (at_end() || !rest_[0].opens()) FailExpecting("(");
  size_t end = 1;
  for (int depth = 1; depth > 0; ++end) {
    if (end == rest_.size()) FailExpecting("a closing bracket");
    depth += int{rest_[end].opens()} - int{rest_[end].closes()};
  }
  return std::exchange(rest_, rest_.subspan(end)).subspan(1, end - 2);
}

Tokens TokenCursor::Until(std::initializer_list<std::string_view> stops) {
  const Tokens start = rest_;
  while (!at_end() && !SeesAny(stops)) {
    if (rest_[0].opens()) {
      Bracketed();
    } else {
      Next("");
    }
  }
  return start.first(start.size() - rest_.size());
}

std::vector<Tokens> TokenCursor::Items(std::string_view expected) {
  std::vector<Tokens> items;
  for (bool more = !at_end(); more; more = Accept(",")) {
    if (at_end() || Sees(",")) FailExpecting(expected);
    items.push_back(Until({","}));
  }
  return items;
}

void TokenCursor::FailExpecting(std::string_view expected) const {
  if (at_end()) Fail(ErrorKind::kInvalidInput, "expected ", expected, ", but found the end");
  FailAt(rest_[0].offset, "expected ", expected, ", but found ",
         Quoted(rest_[0].raw.empty() ? rest_[0].value : rest_[0].raw));
}

}  // namespace parka
