// PIVOT, as filtered aggregates, and UNPIVOT, as a generator.
#include <algorithm>

#include "common/text.h"
#include "sql/analyzer/aggregation.h"
#include "sql/analyzer/resolver.h"
#include "sql/parser/error_positions.h"

namespace parka::sql {
namespace {

std::vector<Column> ColumnsNotIn(const Plan& plan, const Exprs& expressions) {
  std::unordered_set<int> used;
  for (const ExprPtr& expression : expressions) {
    Rewrite(expression, [&](const ExprPtr& part) -> ExprPtr {
      if (part->is(Expression::Kind::kColumn)) used.insert(part->id);
      return nullptr;
    });
  }
  std::vector<Column> others = plan.visible();
  std::erase_if(others, [&](const Column& column) { return used.contains(column.value->id); });
  return others;
}

}  // namespace

Plan Analyzer::Visit(const syntax::Pivot& pivot, size_t offset, const Scope* outer) {
  Plan plan = Analyze(*pivot.input, outer);
  const Scope scope(plan.columns, outer);
  Resolver resolver(*this, scope, "PIVOT");
  CallSite call = CallAt(offset, "pivot");
  for (const syntax::ExpressionPtr& column : pivot.columns)
    call.arguments.push_back(resolver.Resolve(*column));
  const ExprPtr subject =
      call.size() == 1 ? call.arguments.at(0) : call.Invoke("struct", call.arguments);
  resolver.allowed = kHasAggregate;
  Exprs used = {subject};
  bool are_numbers = true;
  for (const syntax::Item& aggregate : pivot.aggregates) {
    const ExprPtr& value = used.emplace_back(resolver.Resolve(*aggregate.value));
    if (!value->has(kHasAggregate))
      FailAt(Place(aggregate.value->offset), "PIVOT needs an aggregate here");
    are_numbers = are_numbers && (value->type.is_numeric() || value->type.is(kBoolean));
  }
  resolver.first_and_last_skip_nulls = !are_numbers;
  Aggregation aggregation(*this, scope);
  ExpressionIndex keys;
  std::vector<Column> columns = ColumnsNotIn(plan, used);
  for (const Column& column : columns) aggregation.AddKey(column.value, offset);
  Exprs values;
  Exprs value_columns;
  for (const syntax::Item& given : pivot.values) {
    call.arguments = {Resolver(*this, Scope(), "the values of PIVOT").Resolve(*given.value)};
    const std::string label = given.aliases.empty()
                                  ? ToText(call.Constant(0), call.type(0), *settings_)
                                  : given.aliases[0];
    const ExprPtr key = call.CastTo(call[0], subject->type);
    if (keys.Find(*key)) FailAt(Place(given.value->offset), "PIVOT has this value twice");
    keys.Add(key);
    call.filter = resolver.aggregate_filter = call.Invoke("<=>", {subject, key});
    for (const syntax::Item& aggregate : pivot.aggregates) {
      ExprPtr value = resolver.Resolve(*aggregate.value);
      // Spark has two plans. In the one for numbers even a count is null where there are no rows.
      if (are_numbers)
        value = call.Invoke(
            "case",
            {call.Invoke(">", {call.Aggregate("count_star", {}, kLong), MakeInteger(0)}), value});
      const std::string suffix =
          aggregate.aliases.empty() ? resolver.Shown(*aggregate.value) : aggregate.aliases[0];
      const std::string name =
          pivot.aggregates.size() == 1 ? label : absl::StrCat(label, "_", suffix);
      values.push_back(aggregation.Over(value, offset));
      columns.push_back({name, value_columns.emplace_back(NewColumn(name, value->type))});
    }
  }
  aggregation.Apply(plan);
  AddColumns(plan, values, value_columns);
  plan.columns = std::move(columns);
  return plan;
}

Plan Analyzer::Visit(const syntax::Unpivot& unpivot, size_t offset, const Scope* outer) {
  Plan plan = Analyze(*unpivot.input, outer);
  const Scope scope(plan.columns, outer);
  Resolver resolver(*this, scope, "UNPIVOT");
  const size_t width = unpivot.value_columns.size() + 1;
  CallSite call = CallAt(offset, "unpivot");
  for (const syntax::Unpivot::Group& group : unpivot.groups) {
    if (group.columns.size() != width - 1)
      call.Fail("needs ", Counted(width - 1, "column"), " in each of its groups");
    const size_t label = call.size();
    call.arguments.emplace_back();
    std::vector<std::string> names;
    for (const syntax::ExpressionPtr& column : group.columns) {
      call.arguments.push_back(resolver.Resolve(*column));
      names.push_back(resolver.ColumnName(*column));
    }
    call.arguments[label] = MakeText(FirstNotEmpty({group.alias, JoinList(names, "_")}));
  }
  plan.columns = ColumnsNotIn(plan, call.arguments);
  for (size_t i = 1; i < width; ++i) call.Unify(Widening::kNumbers, i, width);
  call.arguments.insert(call.arguments.begin(), MakeInteger(std::ssize(unpivot.groups)));
  Exprs present = {MakeLiteral(kBoolean, Value::Boolean(unpivot.keeps_nulls))};
  for (Column& column : Generate(plan, call.Invoke("stack", call.arguments), /*is_outer=*/false)) {
    const bool is_label = column.name == "col0";
    column.name = is_label ? unpivot.name_column : unpivot.value_columns[present.size() - 1];
    if (!is_label) present.push_back(call.Invoke("isnotnull", {column.value}));
    plan.columns.push_back(column);
  }
  Filter(plan, call.Invoke("or", present));
  return plan;
}

}  // namespace parka::sql
