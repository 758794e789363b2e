// Queries within expressions. DuckDB decorrelates them.
#include <algorithm>
#include <array>

#include "common/text.h"
#include "sql/analyzer/resolver.h"
#include "sql/functions/evaluator.h"
#include "sql/parser/error_positions.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

// The subquery of `x IN (...)` or `x NOT IN (...)`, or null.
const syntax::Expression* MembershipIn(const syntax::Expression& node) {
  if (node.kind == syntax::Expression::Kind::kInSubquery) return &node;
  return node.name == "not" && node.arguments.size() == 1 ? MembershipIn(*node.arguments[0])
                                                          : nullptr;
}

}  // namespace

ExprPtr Resolver::ResolveItem(const syntax::Item& item) {
  if (const syntax::Expression* membership = MembershipIn(*item.value);
      membership != nullptr && item.aliases.size() == 1)
    analyzer_.membership_aliases.emplace(ToLower(item.aliases[0]),
                                         tested_[membership] = std::make_shared<bool>(false));
  return Resolve(*item.value);
}

void Resolver::NoteTests(const syntax::Expression& node) {
  constexpr std::array kTests = {"=", "==", "<>", "!=", "<=>", "count_if", "nullif"};
  if (std::ranges::count(kTests, node.name) == 0) return;
  for (const syntax::ExpressionPtr& operand : node.arguments) {
    const syntax::Expression* membership = MembershipIn(*operand);
    if (membership != nullptr && (node.name != "count_if" || membership != operand.get()))
      tested_[membership] = std::make_shared<bool>(true);
  }
}

// An aggregate of no rows gives one row. But where that is in a correlated subquery, Spark 3.5 has
// the row only for the outermost aggregate of a scalar one.
void Resolver::CheckTotals(const syntax::Expression& node, int totals) const {
  constexpr std::array kNullOfNoRows = {"min", "max", "sum", "avg"};
  const auto* select = std::get_if<syntax::Select>(&node.query->node);
  const bool cannot_match = node.kind == syntax::Expression::Kind::kInSubquery &&
                            !negated_.contains(&node) && select != nullptr &&
                            std::ranges::count(kNullOfNoRows, select->items[0].value->name) > 0;
  if (totals > (cannot_match || node.kind == syntax::Expression::Kind::kSubquery ? 1 : 0))
    FailAt(
        analyzer_.Place(node.offset),
        "a correlated aggregate without GROUP BY isn't supported here, since Spark loses its row "
        "when no row matches. Compare with a scalar subquery, or add GROUP BY");
}

// Spark's IN is never null. Where SQL's would be, both IN and NOT IN are false.
ExprPtr Resolver::WithoutNull(const syntax::Expression& node, const ExprPtr& found,
                              const CallSite& call) {
  if (filters_.contains(&node)) return found;
  const Value instead = Value::Boolean(negated_.contains(&node));
  if (!tested_.contains(&node))
    return call.Invoke("coalesce", {found, MakeLiteral(kBoolean, instead)});
  return call.Compute(
      {found}, kBoolean,
      [instead, is_tested = tested_.at(&node)](const Arguments& a) {
        if (a[0].is_null() && *is_tested)
          FailOnValue(
              "this IN is null for a row. Spark gives false or null for that, as its plan happens "
              "to be. "
              "Leave the nulls out, or use EXISTS");
        return a[0].is_null() ? instead : a[0];
      },
      Passing::kAll);
}

void Resolver::NoteNegation(const syntax::Expression& node) {
  for (const syntax::ExpressionPtr& operand : node.arguments) {
    if (operand->kind == syntax::Expression::Kind::kInSubquery &&
        negated_.erase(operand.get()) == 0)
      negated_.insert(operand.get());
    if (operand->kind == syntax::Expression::Kind::kInSubquery && filters_.contains(&node) &&
        node.name == "not")
      filters_.insert(operand.get());
    if (operand->name == "not" || operand->name == "!" || operand->name == "and" ||
        operand->name == "or")
      NoteNegation(*operand);
  }
}

ExprPtr Resolver::ResolveSubquery(const syntax::Expression& node) {
  const size_t offset = analyzer_.Place(node.offset);
  CallSite call = analyzer_.CallAt(offset, "in");
  for (const syntax::ExpressionPtr& argument : node.arguments)
    call.arguments.push_back(Resolve(*argument));
  const auto used_before = std::ssize(scope_.correlated);
  const int totals_before = std::exchange(analyzer_.correlated_totals, 0);
  const Plan plan = analyzer_.Analyze(*node.query, &scope_);
  CheckTotals(node, std::exchange(analyzer_.correlated_totals, totals_before));
  const std::vector<Column> columns = plan.visible();
  const auto subquery = [&](const Type& type, SqlTemplate sql) {
    return Finish({.kind = Expression::Kind::kDuckDb,
                   .type = type,
                   .arguments = std::move(sql.arguments),
                   .sql = std::move(sql.sql),
                   .correlated = {scope_.correlated.begin() + used_before, scope_.correlated.end()},
                   .offset = offset});
  };
  if (node.kind == syntax::Expression::Kind::kExists)
    return subquery(kBoolean, {"EXISTS (SELECT 1 FROM " + plan.from + ")"});
  if (const size_t wanted = std::max<size_t>(call.size(), 1); columns.size() != wanted)
    FailAt(offset, "the subquery has ", Counted(columns.size(), "column"), ", and must have ",
           wanted);
  if (node.kind == syntax::Expression::Kind::kSubquery)
    return subquery(
        columns[0].value->type,
        {absl::StrCat("(SELECT ", analyzer_.Sql(columns[0].value), " FROM ", plan.from, ")")});

  SqlTemplate is_among{"(("};
  SqlTemplate may_be_among{"EXISTS (SELECT 1 FROM (SELECT "};
  std::vector<std::string> items;
  std::vector<std::string> agreements;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Type type = call.CommonTypeOf({call.type(i), columns[i].value->type}, Widening::kText);
    call.RequireOrderable(type);
    const ExprPtr sought = MakeComparable(call.CastTo(call[i], type));
    const std::string name = analyzer_.Sql(analyzer_.NewColumn("sought", sought->type));
    is_among.Add(i == 0 ? "" : ", ", sought);
    may_be_among.Add(i == 0 ? "" : ", ", sought, " AS " + name);
    items.push_back(analyzer_.Sql(MakeComparable(call.CastTo(columns[i].value, type))));
    agreements.push_back(absl::StrCat("(", name, " = ", items.back(), ") IS NOT FALSE"));
  }
  is_among.Add(absl::StrCat(") IN (SELECT ", JoinList(items, ", "), " FROM ", plan.from, "))"));
  if (columns.size() > 1 && negated_.contains(&node)) {
    // For several columns, DuckDB's null doesn't say that some row differs in nothing but nulls.
    may_be_among.Add(absl::StrCat("), ", plan.is_join ? "(" + plan.from + ")" : plan.from,
                                  " WHERE ", JoinList(agreements, " AND "), ")"));
    return subquery(kBoolean, may_be_among);
  }
  return WithoutNull(node, subquery(kBoolean, is_among), call);
}

}  // namespace parka::sql
