// Queries within expressions. DuckDB decorrelates them.
#include "common/text.h"
#include "sql/analyzer/resolver.h"
#include "sql/parser/error_positions.h"

namespace parka::sql {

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
  const Plan plan = analyzer_.Analyze(*node.query, &scope_);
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
  // Spark's IN is never null. Where SQL's would be, both IN and NOT IN are false.
  const bool is_negated = negated_.contains(&node);
  if (columns.size() > 1 && is_negated) {
    // For several columns, DuckDB's null doesn't say that some row differs in nothing but nulls.
    may_be_among.Add(absl::StrCat("), ", plan.is_join ? "(" + plan.from + ")" : plan.from,
                                  " WHERE ", JoinList(agreements, " AND "), ")"));
    return subquery(kBoolean, may_be_among);
  }
  const ExprPtr found = subquery(kBoolean, is_among);
  return filters_.contains(&node)
             ? found
             : call.Invoke("coalesce", {found, MakeLiteral(kBoolean, Value::Boolean(is_negated))});
}

}  // namespace parka::sql
