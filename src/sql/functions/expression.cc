#include "sql/functions/expression.h"

#include <algorithm>
#include <ranges>

#include <absl/hash/hash.h>

#include "common/error.h"
#include "sql/functions/evaluator.h"

namespace parka::sql {
namespace {

using ExprKind = Expression::Kind;

uint8_t OwnTraits(const Expression& node) {
  switch (node.kind) {
    case ExprKind::kColumn:
    case ExprKind::kInput:
    case ExprKind::kDuckDb:
      return kHasInput;
    case ExprKind::kAggregate:
    case ExprKind::kGrouping:
      return kHasInput | kHasAggregate;
    case ExprKind::kWindow:
      return kHasInput | kHasWindow;
    case ExprKind::kGenerator:
      return kHasInput | kHasGenerator;
    default:
      return 0;
  }
}

bool Commutes(const Expression& node) {
  return node.arithmetic == Operator::kAdd || node.arithmetic == Operator::kMultiply;
}

// Whether DuckDB's cast gives the same for every value.
bool IsPlainWidening(const Type& from, const Type& to) {
  if (from.is_integral() && to.is_integral()) return from.bits() < to.bits();
  if (to.is(kDouble)) {
    return from.is_integral() || from.is(kFloat) || (from.is(kDecimal) && from.precision() <= 15);
  }
  if (!to.is(kDecimal) || !(from.is_integral() || from.is(kDecimal))) return false;
  const Type exact = DecimalTypeFor(from);
  return exact.scale() <= to.scale() &&
         exact.precision() - exact.scale() <= to.precision() - to.scale();
}

Value WithPlainZeros(const Value& value, const Type& type) {
  if (value.is_null() || !(type.Contains(kFloat) || type.Contains(kDouble))) return value;
  if (type.is_floating()) return Value::Real(value.real() + 0.0);
  Values items;
  for (const Value& item : value.items())
    items.push_back(WithPlainZeros(item, type.item(items.size())));
  return Value::Items(std::move(items));
}

}  // namespace

ExprPtr Finish(Expression node) {
  node.traits = (node.traits & kIsVolatile) | OwnTraits(node);
  node.first_free_slot = node.is(ExprKind::kVariable) ? node.id : INT_MAX;
  node.depth = 1;
  node.node_count = 1;
  node.hash = absl::HashOf(node.kind, node.type.id(), node.name, node.id, node.sql);
  for (const ExprPtr& argument : node.arguments) {
    node.traits |= argument->traits;
    node.first_free_slot = std::min(node.first_free_slot, argument->first_free_slot);
    node.depth = std::max(node.depth, argument->depth + 1);
    node.node_count += argument->node_count;
    node.hash =
        Commutes(node) ? node.hash + argument->hash : absl::HashOf(node.hash, argument->hash);
  }
  constexpr int kMaxDepth = 4000;  // The parser's limit, with room for casts.
  if (node.node_count > kMaxExpressionNodes || node.depth > kMaxDepth) {
    Fail(ErrorKind::kUnsupported, "an expression has more than ", kMaxExpressionNodes, " parts or ",
         kMaxDepth, " levels, once its aliases are written out. Use a subquery");
  }
  if (node.is(ExprKind::kLambda) && node.first_free_slot >= node.id) node.first_free_slot = INT_MAX;
  if (node.is(ExprKind::kLiteral) && !node.type.is_nested())
    node.hash = absl::HashOf(node.hash, SortKey(node.value, node.type));
  if (node.is(ExprKind::kCall) && node.is_constant()) {
    try {
      return MakeLiteral(node.type, Evaluator().Evaluate(node));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it fails again if a row needs it.
    }
  }
  return std::make_shared<const Expression>(std::move(node));
}

ExprPtr MakeLiteral(const Type& type, Value value) {
  return Finish({.kind = ExprKind::kLiteral, .type = type, .value = std::move(value)});
}

ExprPtr MakeWrittenLiteral(const Type& type, Value value) {
  return Finish(
      {.kind = ExprKind::kLiteral, .type = type, .value = std::move(value), .is_written = true});
}

ExprPtr MakeCast(const ExprPtr& input, const Type& type, CastMode mode, const SettingsPtr& settings,
                 std::optional<size_t> offset) {
  if (input->type == type) return input;
  if (input->is(ExprKind::kLiteral) && input->type.is(kString) && !input->value.is_null() &&
      type.is_datetime()) {
    if (Value time = SpecialTime(input->value.text(), type, *settings); !time.is_null())
      return MakeLiteral(type, std::move(time));
  }
  const bool is_plain = IsPlainWidening(input->type, type);
  return Finish({.kind = ExprKind::kCall,
                 .type = type,
                 .name = "cast",
                 .arguments = {input},
                 .id = is_plain ? 0 : static_cast<int>(mode),
                 .sql = is_plain ? "CAST(? AS " + DuckDbTypeName(type) + ")" : "",
                 .body =
                     [mode](const Arguments& a) {
                       return Cast(a[0], a.type(0), a.result_type(), mode, a.settings());
                     },
                 .settings = settings,
                 .offset = offset.value_or(input->offset)});
}

ExprPtr MakeField(const ExprPtr& input, size_t index) {
  return Finish({.kind = ExprKind::kCall,
                 .type = input->type.fields().at(index).type,
                 .name = "field",
                 .arguments = {input},
                 .sql = absl::StrCat("struct_extract_at(?, ", index + 1, ")"),
                 .body = [index](const Arguments& a) { return a[0][index]; }});
}

ExprPtr MakeComparable(const ExprPtr& input) {
  if (!input->type.is_nested() && !input->type.is(kInterval)) return input;
  return Finish({.kind = ExprKind::kCall,
                 .type = kBinary,
                 .name = "sort key",
                 .arguments = {input},
                 .body = [](const Arguments& a) { return Value::Text(SortKey(a[0], a.type(0))); }});
}

ExprPtr MakeNormalized(const ExprPtr& input) {
  if (!input->type.Contains(kFloat) && !input->type.Contains(kDouble)) return input;
  return Finish({.kind = ExprKind::kCall,
                 .type = input->type,
                 .name = "normalized",
                 .arguments = {input},
                 .body = [](const Arguments& a) { return WithPlainZeros(a[0], a.type(0)); }});
}

bool IsWidening(const Expression& node) {
  return node.name == "cast" && !node.sql.empty() && !node.type.is_floating();
}

bool AreSame(const Expression& left, const Expression& right) {
  if (&left == &right) return true;
  const auto are_same = [](const ExprPtr& a, const ExprPtr& b) { return AreSame(*a, *b); };
  return left.hash == right.hash && left.kind == right.kind && left.type == right.type &&
         left.name == right.name && left.id == right.id && left.sql == right.sql &&
         AreIdentical(left.value, right.value, left.type) &&
         // Two calls of rand() are two values.
         !(left.has(kIsVolatile) && left.arguments.empty()) &&
         (Commutes(left) && left.arguments[0]->hash != right.arguments[0]->hash
              ? std::ranges::equal(left.arguments, std::views::reverse(right.arguments), are_same)
              : std::ranges::equal(left.arguments, right.arguments, are_same));
}

ExprPtr Rewrite(const ExprPtr& node, const std::function<ExprPtr(const ExprPtr&)>& replace) {
  if (ExprPtr replacement = replace(node)) return replacement;
  Exprs arguments;
  arguments.reserve(node->arguments.size());
  for (const ExprPtr& argument : node->arguments) arguments.push_back(Rewrite(argument, replace));
  if (arguments == node->arguments) return node;
  auto changed = std::make_unique<Expression>(*node);  // Not on the stack, since this recurses.
  changed->arguments = std::move(arguments);
  if (!node->arguments.empty()) changed->traits = 0;
  return Finish(std::move(*changed));
}

void ForEachColumn(const ExprPtr& expression, const std::function<void(const ExprPtr&)>& visit) {
  Rewrite(expression, [&](const ExprPtr& part) -> ExprPtr {
    if (part->is(ExprKind::kColumn)) visit(part);
    std::ranges::for_each(part->correlated, visit);
    return nullptr;
  });
}

std::optional<size_t> ExpressionIndex::Find(const Expression& expression) const {
  for (auto [entry, end] = by_hash_.equal_range(expression.hash); entry != end; ++entry) {
    if (AreSame(*all_[entry->second], expression)) return entry->second;
  }
  return std::nullopt;
}

size_t ExpressionIndex::Add(const ExprPtr& expression) {
  if (const std::optional<size_t> found = Find(*expression)) return *found;
  by_hash_.emplace(expression->hash, all_.size());
  all_.push_back(expression);
  return all_.size() - 1;
}

std::string DuckDbTypeName(const Type& type) {
  if (type.is(kString)) return "VARCHAR";
  if (type.is(kVoid)) return "INT";
  return type.is(kBoolean) || type.is_numeric() ? type.ToSql() : "";
}

}  // namespace parka::sql
