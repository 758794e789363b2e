#include "sql/functions/evaluator.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/inlined_vector.h>

#include "sql/parser/error_positions.h"

namespace parka::sql {

Value Evaluator::Evaluate(const Expression& node) {
  switch (node.kind) {
    case Expression::Kind::kLiteral:
      return node.value;
    case Expression::Kind::kInput:
      return inputs[node.id];
    case Expression::Kind::kVariable:
      return variables_[node.id];
    case Expression::Kind::kLambda:
      return Value::Integer(0);  // It only mustn't count as a null argument.
    default:
      break;
  }
  return PointingAt(node.offset, [&] { return EvaluateCall(node); });
}

Value Evaluator::EvaluateCall(const Expression& call) {
  absl::InlinedVector<Value, 3> values;
  if (call.passing != Passing::kLazily) {
    for (const ExprPtr& argument : call.arguments) {
      values.push_back(Evaluate(*argument));
      if (values.back().is_null() && call.passing == Passing::kNotNull) return {};
    }
  }
  return call.body(Arguments(*this, call, values));
}

Value Arguments::Apply(size_t index, std::initializer_list<Value> parameters) const {
  const Expression& lambda = *call_.arguments[index];
  Values& variables = evaluator_.variables_;
  variables.resize(std::max(variables.size(), lambda.id + parameters.size()));
  // An enclosing lambda may have the same slots, if this one came from an alias.
  absl::InlinedVector<Value, 3> others(parameters);
  const auto exchange = [&] {
    std::swap_ranges(others.begin(), others.end(), variables.begin() + lambda.id);
  };
  exchange();
  const absl::Cleanup restore = exchange;
  return evaluator_.Evaluate(*lambda.arguments[0]);
}

}  // namespace parka::sql
