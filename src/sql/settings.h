// What SET has given a session.
#pragma once

#include "sql/context.h"
#include "sql/dialect/statement.h"

namespace parka {

class Settings {
 public:
  // RESET goes back to `initial`.
  Settings(const Runtime& runtime, Options initial)
      : runtime_(runtime), initial_(std::move(initial)) {}

  StatementResult Apply(const SetOption& statement);

  Options options() const;
  bool is_ansi() const;

 private:
  const Runtime& runtime_;
  Options initial_;
  DeclaredProperties given_;
};

}  // namespace parka
