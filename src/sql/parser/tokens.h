// Splits a script into statements and tokens, by the rules of one dialect.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql_dialect.h"

namespace parka {

inline constexpr int kMaxSqlNesting = 200;
// UNION, INTERSECT and EXCEPT in one statement. DuckDB's memory grows with their square.
inline constexpr int kMaxSetOperations = 2000;

struct Token {
  enum class Kind { kWord, kQuotedName, kString, kNumber, kSymbol };

  Kind kind;
  std::string value;     // Without quotes or escapes.
  std::string_view raw;  // In the script.
  int line = 0;
  size_t offset = 0;
  bool follows_space = false;

  // Whether it is this keyword, in any case, or this symbol.
  bool Is(std::string_view text) const;
  bool IsAnyOf(std::initializer_list<std::string_view> texts) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  bool opens() const { return Is("(") || Is("[") || Is("{"); }
  bool closes() const { return Is(")") || Is("]") || Is("}"); }
};

using Tokens = std::span<const Token>;

// Flink's `/*+ OPTIONS(...) */` is read as this symbol, and then the bracket.
inline constexpr std::string_view kOptionsHint = "/*+OPTIONS";

// The script from the first of them to the last.
std::string_view TextOf(Tokens tokens);

// Whether the script's last statement has its semicolon, or a mistake that more text can't mend.
bool IsComplete(std::string_view script, Dialect dialect);

// Reads one statement at a time, so that those before a mistake still run. The script must outlive
// the tokens.
class ScriptReader {
 public:
  // `max_tokens` is for one statement.
  ScriptReader(std::string_view script, Dialect dialect, size_t max_tokens = SIZE_MAX)
      : rest_(script), size_(script.size()), dialect_(dialect), max_tokens_(max_tokens) {}

  // The next statement, without its semicolon and with balanced brackets; empty after the last.
  std::vector<Token> NextStatement();
  // All that is left, whatever its brackets and semicolons.
  std::vector<Token> AllTokens();
  // The line on which that statement began.
  int line() const { return statement_line_; }

 private:
  friend bool IsComplete(std::string_view script, Dialect dialect);

  size_t offset() const { return size_ - rest_.size(); }
  bool SkipSpaceAndComments();
  size_t HintLength() const;
  Token NextToken();
  size_t ScanQuoted(size_t start, bool has_escapes, std::string& value) const;
  void Advance(size_t size);

  std::string_view rest_;
  size_t size_;
  Dialect dialect_;
  size_t max_tokens_;
  bool is_in_hint_ = false;
  int line_ = 1;
  int statement_line_ = 1;
};

// Walks a statement's tokens. A mismatch throws, saying what was expected and found.
class TokenCursor {
 public:
  explicit TokenCursor(Tokens tokens)
      : rest_(tokens), end_offset_(tokens.empty() ? SIZE_MAX : tokens.back().offset) {}

  bool at_end() const { return rest_.empty(); }
  Tokens rest() const { return rest_; }
  // Of the next token in the script, or at the end of the last.
  size_t offset() const { return at_end() ? end_offset_ : rest_[0].offset; }

  // `words` are keywords or symbols with spaces between, such as "IF NOT EXISTS".
  bool Sees(std::string_view words) const;
  bool SeesAny(std::initializer_list<std::string_view> choices) const;
  bool Accept(std::string_view words);
  bool AcceptAny(std::initializer_list<std::string_view> choices);
  void Expect(std::string_view words);
  void ExpectEnd() const;

  const Token& Next(std::string_view expected);
  std::string Name(std::string_view expected = "a name");
  // Names with commas between.
  std::vector<std::string> Names(std::string_view expected = "a column");
  std::string String();
  int Integer();
  // What lies between the next bracket and its partner.
  Tokens Bracketed();
  // Up to the first of these words that is outside brackets, or to the end.
  Tokens Until(std::initializer_list<std::string_view> stops);

  // All that is left, as the parts between its commas. None of them is empty.
  std::vector<Tokens> Items(std::string_view expected = "a value");

  [[noreturn]] void FailExpecting(std::string_view expected) const;

 private:
  Tokens rest_;
  size_t end_offset_;
};

}  // namespace parka
