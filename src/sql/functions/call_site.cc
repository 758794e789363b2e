#include "sql/functions/call_site.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "sql/functions/registry.h"
#include "sql/parser/error_positions.h"

namespace parka::sql {
namespace {

std::string TypeList(const std::vector<Type>& types) {
  constexpr size_t kMaxShown = 8;
  std::vector<std::string> names;
  for (size_t i = 0; i < types.size() && names.size() < kMaxShown; ++i) {
    if (types.size() <= kMaxShown || i == 0 || types[i] != types[i - 1])
      names.push_back(types[i].ToSql());
  }
  return JoinList(names, ", ");
}

}  // namespace

void CallSite::FailWith(const std::string& problem) const {
  FailAt(offset, absl::AsciiStrToUpper(name), " ", problem);
}

void CallSite::FailOnTypes() const {
  std::vector<Type> types;
  for (const ExprPtr& argument : arguments) {
    if (argument) types.push_back(argument->type);
  }
  Fail("can't be used on ", TypeList(types), ". CAST the values to types that it takes");
}

const Type& CallSite::Require(size_t index, std::string_view choices) {
  std::optional<Type> wanted = ImplicitType(type(index), choices);
  if (!wanted && is_ansi() && type(index).is(kString) && choices == "boolean") wanted = kBoolean;
  if (!wanted) {
    const std::string names = absl::StrReplaceAll(
        absl::StripPrefix(choices, "!"),
        {{"|", " or "}, {"ym", "interval year to month"}, {"dt", "interval day to second"}});
    Fail("needs ", names, " as argument ", index + 1, ", not ", type(index).ToString());
  }
  Convert(index, *wanted);
  return type(index);
}

Type CallSite::CommonTypeOf(const std::vector<Type>& types, Widening widening) const {
  const std::optional<Type> common = CommonType(types, widening, is_ansi());
  if (!common) Fail("needs values of one type, not ", TypeList(types), ". CAST them");
  return *common;
}

Type CallSite::Unify(Widening widening, const std::vector<size_t>& indices) {
  std::vector<Type> types;
  types.reserve(indices.size());
  for (const size_t index : indices) types.push_back(type(index));
  Type common = CommonTypeOf(types, widening);
  for (const size_t index : indices) Convert(index, common);
  return common;
}

Type CallSite::Unify(Widening widening, size_t first, size_t step) {
  std::vector<size_t> indices;
  for (size_t i = first; i < size(); i += step) indices.push_back(i);
  return Unify(widening, indices);
}

void CallSite::RequireOrderable(const Type& type) const {
  if (!type.is_orderable()) Fail("can't compare values of the type ", type.ToSql());
}

Value CallSite::Constant(size_t index) const {
  if (!arguments.at(index)->is_constant()) Fail("needs a constant as argument ", index + 1);
  return Evaluator().Evaluate(*arguments[index]);
}

Value CallSite::NotNullConstant(size_t index) const {
  Value value = Constant(index);
  if (value.is_null()) Fail("can't have NULL as argument ", index + 1);
  return value;
}

Type CallSite::BindLambda(size_t index, std::vector<Type> parameters, size_t optional) {
  if (const auto lambda = lambdas.find(index); lambda != lambdas.end()) {
    const size_t count = lambda->second.parameter_count;
    if (count > parameters.size() || count + optional < parameters.size())
      Fail("needs a lambda with ", Counted(parameters.size() - optional, "parameter"), ", not ",
           count);
    parameters.resize(count);
    arguments[index] = lambda->second.bind(parameters);
  }
  arguments[index] = Finish({.kind = Expression::Kind::kLambda,
                             .type = type(index),
                             .arguments = {arguments[index]},
                             .id = slots_in_use});
  return type(index);
}

ExprPtr CallSite::Returns(const Type& type, Body body, Passing passing, std::string sql) const {
  return Finish({.kind = Expression::Kind::kCall,
                 .type = type,
                 .name = name,
                 .arguments = arguments,
                 .id = int{is_ansi()},
                 .sql = std::move(sql),
                 .body = std::move(body),
                 .passing = passing,
                 .settings = settings,
                 .offset = offset});
}

ExprPtr CallSite::Compute(Exprs inputs, const Type& type, Body body, Passing passing) const {
  return CallSite{name, std::move(inputs), settings, offset}.Returns(type, std::move(body),
                                                                     passing);
}

ExprPtr CallSite::Volatile(const Type& type, Body body) const {
  return Finish({.kind = Expression::Kind::kCall,
                 .type = type,
                 .name = name,
                 .body = std::move(body),
                 .settings = settings,
                 .offset = offset,
                 .traits = kIsVolatile});
}

ExprPtr CallSite::Invoke(std::string_view function, Exprs inputs) const {
  CallSite other{std::string(function), std::move(inputs), settings, offset, slots_in_use};
  return Registry::Get().Find(function)->Bind(other);
}

ExprPtr CallSite::CastTo(const ExprPtr& input, const Type& type) const {
  if (!CanCast(input->type, type, CastModeOf(*settings)))
    Fail("can't convert ", input->type.ToSql(), " to ", type.ToSql());
  return MakeCast(input, type, CastModeOf(*settings), settings, offset);
}

ExprPtr CallSite::Let(const ExprPtr& value,
                      const std::function<ExprPtr(const CallSite&, const ExprPtr&)>& use) const {
  // A small one is repeated, which leaves a comparison plain enough to skip files by.
  constexpr int64_t kSmall = 8;
  if (value->node_count <= kSmall && !value->has(kIsVolatile)) return use(*this, value);
  const CallSite inner{name, arguments, settings, offset, slots_in_use + 1};
  const ExprPtr result =
      use(inner,
          Finish({.kind = Expression::Kind::kVariable, .type = value->type, .id = slots_in_use}));
  const ExprPtr lambda = Finish({.kind = Expression::Kind::kLambda,
                                 .type = result->type,
                                 .arguments = {result},
                                 .id = slots_in_use});
  return Compute(
      {value, lambda}, result->type, [](const Arguments& a) { return a.Apply(1, {a[0]}); },
      Passing::kAll);
}

CallSite CallSite::WithAnsi(bool is_ansi) const {
  CallSite other = *this;
  auto changed = std::make_shared<SessionSettings>(*settings);
  changed->is_ansi = is_ansi;
  other.settings = std::move(changed);
  return other;
}

ExprPtr CallSite::Try(std::string_view function) const {
  const ExprPtr attempt = WithAnsi(true).Invoke(function, arguments);
  return Compute(
      {attempt}, attempt->type,
      [](const Arguments& a) {
        try {
          return a.Evaluate(0);
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::kInvalidInput) throw;
          return Value();
        }
      },
      Passing::kLazily);
}

Expression CallSite::AggregateNode(SqlTemplate call, const Type& type, ExprPtr condition) const {
  if (filter) condition = condition ? Invoke("and", {filter, condition}) : filter;
  if (condition) call.Add(" FILTER (WHERE ", condition, ")");
  if (window != nullptr) {
    call.Add(window->sql.sql);
    call.arguments.insert(call.arguments.end(), window->sql.arguments.begin(),
                          window->sql.arguments.end());
  }
  // DuckDB's sum of integers has a type of its own.
  if (type.is(kDecimal))
    call.sql = absl::StrCat("CAST(", call.sql, " AS ", DuckDbTypeName(type), ")");
  return {.kind = window == nullptr ? Expression::Kind::kAggregate : Expression::Kind::kWindow,
          .type = type,
          .arguments = std::move(call.arguments),
          .sql = std::move(call.sql),
          .offset = offset,
          .depends_on_order = depends_on_order && !is_distinct};
}

ExprPtr CallSite::Aggregate(std::string_view duckdb_function, const Exprs& inputs, const Type& type,
                            ExprPtr condition) const {
  SqlTemplate call{absl::StrCat(duckdb_function, is_distinct ? "(DISTINCT " : "(")};
  for (const ExprPtr& input : inputs) call.Add(call.arguments.empty() ? "" : ", ", input);
  call.Add(ignores_nulls ? " IGNORE NULLS)" : ")");
  return Finish(AggregateNode(std::move(call), type, std::move(condition)));
}

ExprPtr CallSite::Accumulate(const Exprs& inputs, const Type& type, AccumulatorFactory make) const {
  SqlTemplate call{is_distinct ? "spark_aggregate(DISTINCT #" : "spark_aggregate(#"};
  for (const ExprPtr& input : inputs) call.Add(", ", input);
  call.Add(")");
  Expression node = AggregateNode(std::move(call), type, nullptr);
  node.name = name;
  node.id = static_cast<int>(inputs.size());
  node.accumulator = std::move(make);
  return Finish(std::move(node));
}

ExprPtr CallSite::Generator(const ExprPtr& rows) const {
  return Finish({.kind = Expression::Kind::kGenerator,
                 .type = rows->type.element(),
                 .name = name,
                 .arguments = {rows},
                 .offset = offset});
}

}  // namespace parka::sql
