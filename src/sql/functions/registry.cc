#include "sql/functions/registry.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "sql/parser/query_parser.h"

namespace parka::sql {
namespace {

struct Parameter {
  std::string_view choices;
  std::string_view default_value;
  bool is_optional = false;
  bool repeats = false;
};

constexpr std::string_view kResultMark = "-> ";

std::vector<Parameter> ParametersOf(std::string_view signature) {
  std::vector<Parameter> parameters;
  signature = absl::StripSuffix(signature.substr(0, signature.find(kResultMark)), " ");
  for (const std::string_view text : absl::StrSplit(signature, ", ", absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    Parameter& parameter = parameters.emplace_back(parts.first, parts.second);
    parameter.repeats = absl::ConsumeSuffix(&parameter.choices, "...");
    parameter.is_optional =
        absl::ConsumeSuffix(&parameter.choices, "?") || parameter.repeats || !parts.second.empty();
  }
  return parameters;
}

ExprPtr DefaultOf(const Parameter& parameter) {
  const std::vector<Token> tokens =
      ScriptReader(parameter.default_value, Dialect::kSpark).NextStatement();
  const syntax::ExpressionPtr literal = ParseExpression(tokens, Dialect::kSpark);
  return MakeLiteral(literal->type, literal->value);
}

}  // namespace

ExprPtr Function::Bind(CallSite& call) const {
  const std::vector<Parameter> parameters = ParametersOf(signature);
  const auto min =
      static_cast<size_t>(std::ranges::count(parameters, false, &Parameter::is_optional));
  const bool has_max = parameters.empty() || !parameters.back().repeats;
  if (call.size() < min || (has_max && call.size() > parameters.size())) {
    call.Fail("takes ", has_max ? "" : "at least ", min,
              has_max && parameters.size() > min ? absl::StrCat(" to ", parameters.size()) : "",
              min == 1 && (!has_max || parameters.size() == 1) ? " argument" : " arguments",
              ", not ", call.size());
  }
  for (ExprPtr& value : DefaultsAfter(call.size())) call.arguments.push_back(std::move(value));
  for (size_t i = 0; i < call.size(); ++i) {
    const std::string_view choices = parameters[std::min(i, parameters.size() - 1)].choices;
    if (choices == "lambda") continue;
    if (!call[i]) call.Fail("takes no lambda as argument ", i + 1);
    if (choices != "any") call.Require(i, choices);
  }
  if (binder != nullptr) return binder(call);
  const std::string_view result =
      signature.substr(signature.find(kResultMark) + kResultMark.size());
  return call.Returns(result == "first" ? call.type(0) : TypeNamed(result), body);
}

Exprs Function::DefaultsAfter(size_t given) const {
  Exprs defaults;
  const std::vector<Parameter> parameters = ParametersOf(signature);
  for (size_t i = given; i < parameters.size() && !parameters[i].default_value.empty(); ++i)
    defaults.push_back(DefaultOf(parameters[i]));
  return defaults;
}

const Registry& Registry::Get() {
  static const Registry* const registry = [] {
    auto* all = new Registry();
    for (const auto add : {AddAggregates,
                           AddArithmetic,
                           AddArrayFunctions,
                           AddBinaryFunctions,
                           AddConditions,
                           AddCsvFunctions,
                           AddDateFunctions,
                           AddFormatFunctions,
                           AddGenerators,
                           AddHashFunctions,
                           AddHigherOrderFunctions,
                           AddIntervalFunctions,
                           AddJsonFunctions,
                           AddJsonPathFunctions,
                           AddMapFunctions,
                           AddMathFunctions,
                           AddNumberFormatFunctions,
                           AddPatternFunctions,
                           AddPercentiles,
                           AddSessionFunctions,
                           AddStatistics,
                           AddStringFunctions,
                           AddTimeTextFunctions,
                           AddUrlFunctions,
                           AddWindowFunctions,
                           AddXmlFunctions})
      add(*all);
    return all;
  }();
  return *registry;
}

const Function* Registry::Find(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

std::vector<std::string> Registry::Names() const {
  std::vector<std::string> names;
  for (const auto& entry : functions_) {
    if (!absl::StrContains(entry.first, ' ') && entry.first != "[]")
      names.emplace_back(entry.first);
  }
  return names;
}

void Registry::Add(std::string_view names, const Function& function) {
  for (const std::string_view name : absl::StrSplit(names, ',')) functions_.emplace(name, function);
}

void Registry::Add(std::string_view names, std::string_view signature, Function::PlainBody body) {
  Add(names, Function{signature, body});
}

void Registry::Add(std::string_view names, std::string_view signature, Function::Binder binder,
                   Function::Kind kind) {
  Add(names, Function{signature, nullptr, binder, kind});
}

std::string_view ReasonToRefuse(std::string_view name) {
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (is_among({"reflect", "java_method"})) return "It calls Java";
  if (name.starts_with("hll_") || is_among({"count_min_sketch", "histogram_numeric"}))
    return "Use approx_count_distinct, percentile or width_bucket";
  if (name.starts_with("input_file_")) return "Use the column _hoodie_file_name";
  if (is_among({"current_user", "user", "version", "spark_partition_id"}))
    return "There is no Spark cluster to ask";
  if (name == "sentences") return "Use split or regexp_extract_all";
  if (name == "session_window") return "Number the sessions with lag and sum over a window";
  return "";
}

}  // namespace parka::sql
