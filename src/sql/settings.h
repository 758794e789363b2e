// What SET has given a session.
#pragma once

#include <set>

#include "engine/sql_parameter.h"
#include "sql/context.h"
#include "sql/parser/statement.h"

namespace parka {

using ParameterValues = std::map<std::string, sql::syntax::ExpressionPtr>;

// Throws unless each is text or one literal.
ParameterValues ValuesOfParameters(const SqlParameters& parameters, Dialect dialect);

class Settings {
 public:
  // RESET goes back to `initial`.
  Settings(const OperationContext& ctx, Dialect dialect, Options initial)
      : ctx_(ctx), dialect_(dialect), initial_(std::move(initial)) {}

  // For `--conf`. As in Spark, RESET goes back to this value.
  void SetInitial(const SetOption& statement);
  StatementResult Apply(const SetOption& statement);
  // Of those set since the last call. It ends a run of SETs, any of which may give the prefix that
  // makes the others extra metadata.
  void WarnOfUnknownKeys();

  Options options() const;
  sql::SessionSettings for_queries() const;
  // Whether `spark.sql.extensions` names Hudi's, as in every Spark job that runs Hudi's SQL. Such a
  // session takes Java Hudi's defaults where Parka has its own.
  bool HasHudiExtension() const;

  void SetParameters(const SqlParameters& parameters) {
    parameters_ = ValuesOfParameters(parameters, dialect_);
  }
  // Spark puts a variable's text in place of each ${name}, even within quotes.
  bool Substitutes(Tokens statement) const;
  struct Substitution {
    std::string text;
    // The same with a placeholder for each secret, which shows where the secret goes however it is
    // escaped. A variable is one if it is named like one, or was set from one.
    std::string masked;
    std::map<std::string, std::string> secret_of_placeholder;
  };
  Substitution Substituted(Tokens statement) const;
  // Until the variable is set again.
  void MarkSecret(const SetOption& statement);

 private:
  const OperationContext& ctx_;
  Dialect dialect_;
  Options initial_;
  std::vector<SetOption> initial_settings_;
  DeclaredProperties given_;
  OptionList unchecked_;
  // Every value that SET has given.
  std::map<std::string, SetOption> variables_;
  std::set<std::string> set_from_secrets_;
  ParameterValues parameters_;
};

}  // namespace parka
