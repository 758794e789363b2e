// A query that a statement puts together from its own SQL and parts of the user's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/parser/tokens.h"

namespace parka {

// The user's tokens keep their places, so an error in them still points at the script.
class ComposedSql {
 public:
  // A part is Tokens, a ComposedSql, or our own text. That quotes as QuoteName and QuoteText do,
  // and must mean the same in every dialect.
  template <typename... Parts>
  explicit ComposedSql(const Parts&... parts) {
    (Add(parts), ...);
  }

  // With commas between.
  static ComposedSql List(const std::vector<ComposedSql>& items);
  // One expression that is given as text, outside any script.
  static ComposedSql Condition(std::string_view text, Dialect dialect);

  void Add(std::string_view own_text);
  void Add(Tokens tokens);
  void Add(const ComposedSql& other) { Add(other.tokens()); }

  // The same with no places, so that it may outlive the text of its tokens.
  ComposedSql Detached() const;

  Tokens tokens() const { return tokens_; }
  bool empty() const { return tokens_.empty(); }

 private:
  std::vector<Token> tokens_;
};

}  // namespace parka
