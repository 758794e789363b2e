// Splits a script into statements and tokens, by the rules of one dialect.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

enum class Dialect { kSpark, kFlink, kDuckDb };

inline constexpr int kMaxSqlNesting = 200;

struct Token {
  enum class Kind { kWord, kQuotedName, kString, kNumber, kSymbol };

  Kind kind;
  std::string value;     // Without quotes or escapes.
  std::string_view raw;  // In the script.
  int line = 0;
  bool follows_space = false;

  // Whether it is this keyword, in any case, or this symbol.
  bool Is(std::string_view text) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  bool opens() const { return Is("(") || Is("[") || Is("{"); }
  bool closes() const { return Is(")") || Is("]") || Is("}"); }
};

using Tokens = std::span<const Token>;

// Reads one statement at a time, so that those before a mistake still run. The script must outlive
// the tokens.
class ScriptReader {
 public:
  ScriptReader(std::string_view script, Dialect dialect) : rest_(script), dialect_(dialect) {}

  // The next statement, without its semicolon and with balanced brackets; empty after the last.
  std::vector<Token> NextStatement();
  // The line on which that statement began.
  int line() const { return statement_line_; }

 private:
  bool SkipSpaceAndComments();
  Token NextToken();
  size_t ScanQuoted(size_t start, bool has_escapes, std::string& value) const;
  void Advance(size_t size);

  std::string_view rest_;
  Dialect dialect_;
  int line_ = 1;
  int statement_line_ = 1;
};

// Walks a statement's tokens. A mismatch throws, saying what was expected and found.
class TokenCursor {
 public:
  explicit TokenCursor(Tokens tokens) : rest_(tokens) {}

  bool at_end() const { return rest_.empty(); }
  Tokens rest() const { return rest_; }

  // `words` are keywords or symbols with spaces between, such as "IF NOT EXISTS".
  bool Sees(std::string_view words) const;
  bool Accept(std::string_view words);
  void Expect(std::string_view words);
  void ExpectEnd() const;

  const Token& Next(std::string_view expected);
  std::string Name(std::string_view expected = "a name");
  std::string String();
  int Integer();
  // What lies between the next bracket and its partner.
  Tokens Bracketed();
  // Up to the first of these words that is outside brackets, or to the end.
  Tokens Until(std::initializer_list<std::string_view> stops);

  [[noreturn]] void FailExpecting(std::string_view expected) const;

 private:
  Tokens rest_;
};

}  // namespace parka
