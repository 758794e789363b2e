// Feeds any text to the dialect layer. The fuzzer and a seeded test both use it.
#pragma once

#include <stdexcept>
#include <string_view>

#include "sql/parser/duckdb_text.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/query_parser.h"
#include "sql/parser/statement.h"

namespace parka {

// A refusal is right. It throws if a translation isn't exactly one statement, which would mean that
// the user's text has got out of its quotes. Returns how many statements it translated.
inline int ExerciseDialect(std::string_view script, Dialect dialect) {
  int translated = 0;
  IsComplete(script, dialect);
  ScriptReader reader(script, dialect);
  try {
    for (auto tokens = reader.NextStatement(); !tokens.empty(); tokens = reader.NextStatement()) {
      const bool is_query = std::holds_alternative<QueryStatement>(ParseStatement(tokens, dialect));
      if (dialect != Dialect::kDuckDb) {
        if (is_query) sql::ParseQuery(tokens, dialect);
        ++translated;
        continue;
      }
      const std::string text = DuckDbText(tokens) + " ;last";
      ++translated;
      try {
        ScriptReader again(text, Dialect::kDuckDb);
        again.NextStatement();
        if (TextOf(again.NextStatement()) != "last") throw std::logic_error("it became " + text);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnsupported)
          throw std::logic_error(error.what() + (" in " + text));
      }
    }
  } catch (const ErrorInScript& error) {
    PointAt(script, error.offset);
  } catch (const Error&) {
    return translated;
  }
  return translated;
}

}  // namespace parka
