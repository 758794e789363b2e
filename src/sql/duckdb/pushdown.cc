#include "sql/duckdb/pushdown.h"

#include <cmath>

#include <duckdb/common/types/hugeint.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>

namespace parka {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::LogicalTypeId;
using Test = Condition::Test;

std::optional<Literal> PushedLiteralOf(const Expression& expression,
                                       const duckdb::LogicalType& column_type) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return std::nullopt;
  const duckdb::Value& value = expression.Cast<duckdb::BoundConstantExpression>().value;
  if (value.IsNull() || value.type() != column_type) return std::nullopt;
  int64_t micros = 0;
  switch (column_type.id()) {
    case LogicalTypeId::BOOLEAN:
    case LogicalTypeId::INTEGER:
    case LogicalTypeId::BIGINT:
      return value.GetValue<int64_t>();
    case LogicalTypeId::DATE:
      return int64_t{value.GetValueUnsafe<int32_t>()};
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      return value.GetValueUnsafe<int64_t>();
    case LogicalTypeId::TIMESTAMP_MS:
      if (__builtin_mul_overflow(value.GetValueUnsafe<int64_t>(), 1000, &micros))
        return std::nullopt;
      return micros;
    case LogicalTypeId::FLOAT:
    case LogicalTypeId::DOUBLE:
      if (std::isnan(value.GetValue<double>())) return std::nullopt;
      return value.GetValue<double>();
    case LogicalTypeId::DECIMAL:
      if (int64_t unscaled = 0;
          duckdb::Hugeint::TryCast(duckdb::IntegralValue::Get(value), unscaled))
        return unscaled;
      return std::nullopt;
    case LogicalTypeId::VARCHAR:
      return duckdb::StringValue::Get(value);
    default:
      return std::nullopt;
  }
}

std::optional<Test> TestOf(ExpressionType type) {
  switch (type) {
    case ExpressionType::COMPARE_EQUAL:
    case ExpressionType::COMPARE_IN:
      return Test::kIn;
    case ExpressionType::COMPARE_LESSTHAN:
      return Test::kLess;
    case ExpressionType::COMPARE_LESSTHANOREQUALTO:
      return Test::kAtMost;
    case ExpressionType::COMPARE_GREATERTHAN:
      return Test::kGreater;
    case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
      return Test::kAtLeast;
    case ExpressionType::OPERATOR_IS_NULL:
      return Test::kIsNull;
    case ExpressionType::OPERATOR_IS_NOT_NULL:
      return Test::kIsNotNull;
    default:
      return std::nullopt;
  }
}

// a = 1 OR a = 2, as a IN (1, 2).
void AddAlternatives(const duckdb::BoundConjunctionExpression& any,
                     const std::function<std::optional<std::string>(size_t)>& column_name,
                     Predicate& predicate) {
  Condition merged{.test = Test::kIn};
  for (const auto& child : any.children) {
    Predicate one;
    AddConditions(*child, column_name, one);
    if (one.empty() || one[0].test != Test::kIn ||
        (!merged.values.empty() && one[0].column != merged.column))
      return;
    merged.column = one[0].column;
    merged.values.insert(merged.values.end(), one[0].values.begin(), one[0].values.end());
  }
  predicate.push_back(std::move(merged));
}

}  // namespace

void AddConditions(const Expression& filter,
                   const std::function<std::optional<std::string>(size_t)>& column_name,
                   Predicate& predicate) {
  const auto add = [&](const Expression& column, ExpressionType type,
                       const std::vector<const Expression*>& values) {
    const std::optional<Test> test = TestOf(type);
    if (!test || column.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return;
    const auto& reference = column.Cast<duckdb::BoundColumnRefExpression>();
    const auto name =
        reference.depth == 0 ? column_name(reference.binding.column_index) : std::nullopt;
    if (!name) return;
    Condition condition{*name, *test};
    for (const Expression* value : values) {
      auto literal = PushedLiteralOf(*value, column.return_type);
      if (!literal) return;
      condition.values.push_back(*std::move(literal));
    }
    predicate.push_back(std::move(condition));
  };
  const ExpressionType type = filter.GetExpressionType();
  if (type == ExpressionType::CONJUNCTION_OR) {
    AddAlternatives(filter.Cast<duckdb::BoundConjunctionExpression>(), column_name, predicate);
  } else if (filter.GetExpressionClass() == ExpressionClass::BOUND_COMPARISON && TestOf(type)) {
    const auto& comparison = filter.Cast<duckdb::BoundComparisonExpression>();
    add(*comparison.left, type, {comparison.right.get()});
    add(*comparison.right, duckdb::FlipComparisonExpression(type), {comparison.left.get()});
  } else if (type == ExpressionType::COMPARE_BETWEEN) {
    const auto& between = filter.Cast<duckdb::BoundBetweenExpression>();
    add(*between.input, ExpressionType::COMPARE_GREATERTHANOREQUALTO, {between.lower.get()});
    add(*between.input, ExpressionType::COMPARE_LESSTHANOREQUALTO, {between.upper.get()});
  } else if (filter.GetExpressionClass() == ExpressionClass::BOUND_OPERATOR && TestOf(type)) {
    const auto& children = filter.Cast<duckdb::BoundOperatorExpression>().children;
    std::vector<const Expression*> values;
    for (size_t i = 1; i < children.size(); ++i) values.push_back(children[i].get());
    add(*children[0], type, values);
  }
}

}  // namespace parka
