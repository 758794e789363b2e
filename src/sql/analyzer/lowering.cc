#include "sql/analyzer/lowering.h"

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>

#include "sql/parser/error_positions.h"
#include "sql/parser/quoting.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

// Below this we evaluate the rest ourselves, to spare DuckDB's parser and its stack.
constexpr int kMaxLoweredDepth = 64;

std::string LowerAt(const ExprPtr& node, Backend& backend, int depth);

// "" if SQL text can't give it simply.
std::string LiteralSql(const Value& value, const Type& type) {
  const std::string name = DuckDbTypeName(type);
  if (name.empty()) return "";
  if (value.is_null()) return "CAST(NULL AS " + name + ")";
  if (type.is(kString))
    return WithValidUtf8(value.text()) == value.text() ? QuoteText(value.text()) : "";
  if (type.is(kBoolean)) return value.is_true() ? "true" : "false";
  if (type.is(kInt) && value.integer() >= 0) return absl::StrCat(value.integer());
  const std::string digits = type.is_floating()
                                 ? absl::StrFormat("%.17g", value.real())
                                 : Digits::Of({value.unscaled(), type.scale()}).ToPlainString();
  return absl::StrCat("CAST('", digits, "' AS ", name, ")");
}

ExprPtr InputFor(const Expression& node, size_t index) {
  return Finish(
      {.kind = Expression::Kind::kInput, .type = node.type, .id = static_cast<int>(index)});
}

std::string CallProgram(const char* function, ExprPtr body, const Exprs& inputs, Backend& backend,
                        int depth) {
  Program program{std::move(body)};
  std::string arguments;
  for (const ExprPtr& input : inputs) {
    program.inputs.push_back(input->type);
    absl::StrAppend(&arguments, ", ", LowerAt(input, backend, depth + 1));
  }
  return absl::StrCat(function, "(", backend.AddProgram(std::move(program)), arguments, ")");
}

std::string Interpreted(const ExprPtr& node, Backend& backend, int depth) {
  ExpressionIndex inputs;
  const ExprPtr body = Rewrite(node, [&](const ExprPtr& part) -> ExprPtr {
    using enum Expression::Kind;
    if (part->is(kCall) || part->is(kLambda)) return nullptr;
    if (part->is(kLiteral) || part->is(kVariable)) return part;
    if (part->first_free_slot != INT_MAX)
      FailAt(part->offset,
             "a lambda's parameter can't be given to a subquery, an aggregate or a function of "
             "DuckDB's");
    return InputFor(*part, inputs.Add(part));
  });
  return CallProgram(node->has(kIsVolatile) ? "spark_eval_volatile" : "spark_eval", body,
                     inputs.all(), backend, depth);
}

std::string FillTemplate(const ExprPtr& node, Backend& backend, int depth) {
  std::string sql;
  std::string_view rest = node->sql;
  if (node->accumulator) {
    Program program{node};
    for (int i = 0; i < node->id; ++i) program.inputs.push_back(node->arguments[i]->type);
    sql = absl::StrCat(rest.substr(0, rest.find('#')), backend.AddProgram(std::move(program)));
    rest.remove_prefix(rest.find('#') + 1);
  }
  for (const ExprPtr& argument : node->arguments) {
    const size_t mark = rest.find('?');
    absl::StrAppend(&sql, rest.substr(0, mark), LowerAt(argument, backend, depth + 1));
    rest.remove_prefix(mark + 1);
  }
  return sql.append(rest);
}

std::string LowerAt(const ExprPtr& node, Backend& backend, int depth) {
  if (node->is(Expression::Kind::kColumn)) return QuoteName(node->name);
  if (node->is(Expression::Kind::kLiteral)) {
    const std::string sql = LiteralSql(node->value, node->type);
    return sql.empty() ? Interpreted(node, backend, depth) : sql;
  }
  if (!node->is(Expression::Kind::kCall) || (depth < kMaxLoweredDepth && !node->sql.empty()))
    return FillTemplate(node, backend, depth);
  if (!node->arithmetic || depth >= kMaxLoweredDepth) return Interpreted(node, backend, depth);
  // A program that is one operation on its two inputs is run on whole vectors.
  auto operation = std::make_unique<Expression>(*node);
  operation->arguments = {InputFor(*node->arguments[0], 0), InputFor(*node->arguments[1], 1)};
  return CallProgram("spark_eval", Finish(std::move(*operation)), node->arguments, backend, depth);
}

}  // namespace

std::string Lower(const ExprPtr& expression, Backend& backend) {
  return LowerAt(expression, backend, 0);
}

std::string LowerAsVolatile(const ExprPtr& constant, Backend& backend) {
  return CallProgram("spark_eval_volatile", constant, {}, backend, 0);
}

}  // namespace parka::sql
