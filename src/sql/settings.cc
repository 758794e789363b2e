#include "sql/settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "common/options/option_registry.h"
#include "common/options/secrets.h"
#include "common/text.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/query_parser.h"
#include "sql/spark_settings.h"
#include "sql/statements/result_table.h"

namespace parka {
namespace {

// Spark knows a variable by these names too.
std::string_view VariableName(std::string_view name) {
  for (const char* prefix : {"hivevar:", "hiveconf:", "spark:", "sparkconf:"})
    absl::ConsumePrefix(&name, prefix);
  return name;
}

bool OnlyTunesAnEngine(const std::string& key) {
  return std::ranges::any_of(std::array{"spark.", "hive.", "execution.", "sql-client.",
                                        "table.exec.", "table.dynamic-table-options.",
                                        "table.dml-sync", "parallelism.", "pipeline.", "state."},
                             [&](const char* prefix) { return key.starts_with(prefix); });
}

}  // namespace

void Settings::SetInitial(const SetOption& statement) {
  Apply(statement);
  initial_settings_.push_back(statement);
}

StatementResult Settings::Apply(const SetOption& statement) {
  const std::string key(BareKey(VariableName(statement.key)));
  if (statement.resets) {
    key.empty() ? given_.values.clear() : given_.Unset(key);
    key.empty() ? variables_.clear() : void(variables_.erase(key));
    const OptionList unchecked = unchecked_;  // These have been checked once.
    for (const SetOption& initial : initial_settings_) {
      if (key.empty() || key == BareKey(VariableName(initial.key))) Apply(initial);
    }
    unchecked_ = unchecked;
    return {};
  }
  if (!statement.value) {
    ResultTable rows("key STRING, value STRING");
    const std::optional<std::string> found = given_.Find(key) || !variables_.contains(key)
                                                 ? given_.Find(key)
                                                 : variables_.at(key).written_value;
    if (!key.empty()) rows.Add({key, found ? ShownValue(key, *found) : "<undefined>"});
    for (const auto& [name, value] : given_.values) {
      if (key.empty()) rows.Add({name, ShownValue(name, value)});
    }
    return StatementResult::Of(rows.Finish());
  }
  const std::string& value = *statement.value;
  const bool is_zone = key == kTimeZoneKey || key == "table.local-time-zone";
  if (is_zone && dialect_ != Dialect::kSpark && value != "UTC" && value != "Etc/UTC" &&
      value != "GMT")
    Refuse("In this dialect, a session time zone other than UTC", "Give timestamps an offset");
  if (key == "table.local-time-zone" && dialect_ == Dialect::kSpark)
    Refuse("In Spark's dialect, table.local-time-zone", "Use SET TIME ZONE");
  if (sql::SessionSettings trial; key.starts_with("spark.sql."))
    ApplySparkSetting(key, value, trial);
  Options().SetAll({{key, value}});
  const bool is_variable = !absl::StrContains(key, '.') || statement.key.starts_with("hivevar:");
  if (!is_zone && !is_variable && !OnlyTunesAnEngine(key)) unchecked_.emplace_back(key, value);
  variables_[key] = statement;
  set_from_secrets_.erase(key);
  if (!is_variable) given_.Set(key, value);
  return {};
}

void Settings::WarnOfUnknownKeys() {
  if (!unchecked_.empty()) options().WarnOfUnknownKeys(std::exchange(unchecked_, {}), ctx_.warn);
}

Options Settings::options() const {
  Options options = initial_.With(given_.AsOptions());
  // A name without a dot is only a variable, unless it is that of a commit's extra metadata.
  const std::string prefix = options.Text(Option::kExtraMetadataPrefix);
  for (const auto& [key, variable] : variables_) {
    if (!prefix.empty() && key.starts_with(prefix) && !absl::StrContains(key, '.'))
      options.SetAll({{key, *variable.value}});
  }
  return options;
}

sql::SessionSettings Settings::for_queries() const {
  sql::SessionSettings settings{.parameters = parameters_};
  for (const auto& [key, value] : given_.values) {
    if (key.starts_with("spark.sql.")) ApplySparkSetting(key, value, settings);
  }
  return settings;
}

bool Settings::HasHudiExtension() const {
  return dialect_ == Dialect::kSpark &&
         std::ranges::count(SplitList(given_.Find("spark.sql.extensions").value_or("")),
                            "org.apache.spark.sql.hudi.HoodieSparkSessionExtension") > 0;
}

ParameterValues ValuesOfParameters(const SqlParameters& parameters, Dialect dialect) {
  using sql::syntax::Expression;
  ParameterValues values;
  for (const auto& [name, text, is_text] : parameters) {
    const sql::syntax::ExpressionPtr value =
        is_text ? std::make_shared<Expression>(Expression{.kind = Expression::Kind::kLiteral,
                                                          .type = sql::kString,
                                                          .value = sql::Value::Text(text)})
                : sql::ParseExpression(ComposedSql::Condition(text, dialect).tokens(), dialect);
    if (dialect == Dialect::kDuckDb || (value->kind != Expression::Kind::kLiteral &&
                                        value->kind != Expression::Kind::kTimeLiteral)) {
      Fail(ErrorKind::kUsage, "the parameter ", name,
           " must be a literal in Spark's or Flink's SQL, such as 7, 'oslo' or DATE '2024-03-05'");
    }
    values[name] = value;
  }
  return values;
}

bool Settings::Substitutes(Tokens statement) const {
  const auto has_mark = [&](const Token& token) {
    return absl::StrContains(token.raw, "${") ||
           (token.Is("{") && &token != statement.data() && (&token - 1)->Is("$"));
  };
  return std::ranges::any_of(statement, has_mark) &&
         !absl::EqualsIgnoreCase(given_.Find("spark.sql.variable.substitute").value_or(""),
                                 "false");
}

void Settings::MarkSecret(const SetOption& statement) {
  set_from_secrets_.emplace(BareKey(VariableName(statement.key)));
}

Settings::Substitution Settings::Substituted(Tokens statement) const {
  std::string written;
  for (const Token& token : statement)
    absl::StrAppend(&written, token.follows_space ? " " : "", token.raw);
  Substitution result;
  for (std::string_view rest = written; !rest.empty();) {
    const size_t end =
        rest.starts_with("${") ? rest.find_first_of("} \t\r\n") : std::string_view::npos;
    if (end == std::string_view::npos || rest[end] != '}' || end == 2) {
      result.text += rest[0];
      result.masked += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const std::string name(VariableName(rest.substr(2, end - 2)));
    const auto known = variables_.find(name);
    const std::optional<std::string> value =
        name.starts_with("env:")    ? EnvironmentVariable(name.substr(4).c_str())
        : known != variables_.end() ? std::optional(known->second.written_value)
                                    : std::nullopt;
    if (!value) {
      Fail(ErrorKind::kInvalidInput, "the variable ", Quoted(name),
           " has no value. SET it, or to keep such text as it is, SET "
           "spark.sql.variable.substitute = false");
    }
    result.text += *value;
    if (NamesSecret(name) || set_from_secrets_.contains(name)) {
      const std::string placeholder = absl::StrCat("parka_secret_", result.masked.size(), "_");
      result.secret_of_placeholder[placeholder] = name;
      const std::string quote = value->find_first_of("'\"") == 0 ? value->substr(0, 1) : "";
      absl::StrAppend(&result.masked, quote, placeholder, quote);
    } else {
      result.masked += *value;
    }
    rest.remove_prefix(end + 1);
  }
  return result;
}

}  // namespace parka
