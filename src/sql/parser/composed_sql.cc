#include "sql/parser/composed_sql.h"

#include "sql/parser/error_positions.h"

namespace parka {

ComposedSql ComposedSql::Detached() const {
  ComposedSql copy = *this;
  for (Token& token : copy.tokens_) {
    token.raw = {};
    token.offset = kNoOffset;
  }
  return copy;
}

ComposedSql ComposedSql::List(const std::vector<ComposedSql>& items) {
  ComposedSql list;
  for (const ComposedSql& item : items) {
    if (!list.empty()) list.Add(",");
    list.Add(item);
  }
  return list;
}

ComposedSql ComposedSql::Condition(std::string_view text, Dialect dialect) {
  try {
    ScriptReader reader(text, dialect);
    const std::vector<Token> condition = reader.NextStatement();
    if (condition.empty() || !reader.NextStatement().empty())
      Fail(ErrorKind::kInvalidInput, "the filter must be one condition, such as \"fare > 10\"");
    return ComposedSql("(", Tokens(condition), ")").Detached();
  } catch (const ErrorInScript& error) {
    Fail(error.kind(), error.what());
  }
}

void ComposedSql::Add(std::string_view own_text) {
  const std::vector<Token> tokens = ScriptReader(own_text, Dialect::kDuckDb).AllTokens();
  Add(ComposedSql(Tokens(tokens)).Detached());
}

void ComposedSql::Add(Tokens tokens) {
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  if (!tokens.empty()) tokens_[tokens_.size() - tokens.size()].follows_space = true;
}

}  // namespace parka
