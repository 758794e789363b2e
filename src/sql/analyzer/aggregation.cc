#include "sql/analyzer/aggregation.h"

#include <algorithm>

#include "common/text.h"
#include "sql/parser/error_positions.h"

namespace parka::sql {

size_t Aggregation::AddKey(const ExprPtr& key, size_t offset) {
  if (key->has(kHasAggregate | kHasWindow | kHasGenerator))
    FailAt(offset, "GROUP BY can't have an aggregate, a window or a generator");
  if (key->type.Contains(kMap))
    FailAt(offset, "rows can't be grouped by a value of the type ", key->type.ToSql());
  const size_t index = keys_.Add(key);
  // A column keeps its name, by which a subquery may know it.
  const bool is_column = key->is(Expression::Kind::kColumn) && input_.Has(*key);
  if (index == key_columns_.size())
    key_columns_.push_back(is_column ? key : analyzer_.NewColumn("key", key->type));
  if (IsWidening(*key) && widened_.Add(key->arguments[0]) == widened_columns_.size())
    widened_columns_.push_back(key_columns_[index]);
  return index;
}

void Aggregation::CheckIsOwn(const ExprPtr& aggregate) const {
  bool has_own = false;
  bool has_outer = false;
  Rewrite(aggregate, [&](const ExprPtr& part) -> ExprPtr {
    if (part->is(Expression::Kind::kColumn)) (input_.Has(*part) ? has_own : has_outer) = true;
    return nullptr;
  });
  if (has_outer && !has_own)
    FailAt(aggregate->offset,
           "an aggregate of only the outer query's columns isn't supported. Work it out in that "
           "query");
}

ExprPtr Aggregation::AddAggregate(const ExprPtr& aggregate) {
  const size_t index = aggregates_.Add(aggregate);
  if (index == aggregate_columns_.size())
    aggregate_columns_.push_back(analyzer_.NewColumn("aggregate", aggregate->type));
  return aggregate_columns_[index];
}

ExprPtr Aggregation::Over(const ExprPtr& expression, size_t offset) {
  const auto check_grouped = [&](const ExprPtr& column) {
    if (!input_.Has(*column) || keys_.Find(*column)) return;
    const auto named = std::ranges::find(input_.columns(), column->id,
                                         [](const Column& each) { return each.value->id; });
    FailAt(offset, "the column ", Quoted(named->name),
           " is neither in GROUP BY nor within an aggregate. Add it there, or use any_value");
  };
  return Rewrite(expression, [&](const ExprPtr& part) -> ExprPtr {
    if (part->is(Expression::Kind::kLiteral) && sets.empty()) return part;
    if (const std::optional<size_t> key = keys_.Find(*part);
        key && (part == expression || !part->is(Expression::Kind::kLiteral)))
      return key_columns_[*key];
    if (const std::optional<size_t> key = widened_.Find(*part); key && part != expression)
      return MakeCast(widened_columns_[*key], part->type, CastMode::kTry, analyzer_.settings());
    if (part->is(Expression::Kind::kAggregate)) {
      CheckIsOwn(part);
      ExprPtr column = AddAggregate(part);
      // For a correlated subquery with no rows, DuckDB gives null without asking the accumulator.
      const Value of_no_rows =
          part->accumulator && keys().empty() ? part->accumulator()->Finish() : Value();
      if (of_no_rows.is_null()) return column;
      return analyzer_.CallAt(offset, "coalesce")
          .Invoke("coalesce", {column, MakeLiteral(part->type, of_no_rows)});
    }
    if (part->is(Expression::Kind::kGrouping)) {
      const std::optional<size_t> key = keys_.Find(*part->arguments[0]);
      if (!key) FailAt(part->offset, "GROUPING takes one of the columns of the grouping");
      return AddAggregate(Rewrite(part, [&](const ExprPtr& inner) {
        return inner == part ? nullptr : key_columns_[*key];
      }));
    }
    if (part->is(Expression::Kind::kColumn)) check_grouped(part);
    for (const ExprPtr& column : part->correlated) check_grouped(column);
    return nullptr;
  });
}

std::vector<std::string> Aggregation::AggregateItems(Plan& plan) const {
  // DuckDB aggregates in parallel, so it has to be told the order that the rows came in.
  ExprPtr position;
  if (analyzer_.has_sorted &&
      std::ranges::any_of(aggregates_.all(), &Expression::depends_on_order)) {
    position = analyzer_.NewColumn("position", kLong);
    analyzer_.AddColumns(
        plan, {Finish({.kind = Expression::Kind::kDuckDb, .sql = "row_number() OVER ()"})},
        {position});
  }
  std::vector<std::string> items;
  for (size_t i = 0; i < aggregate_columns_.size(); ++i) {
    Expression aggregate = *aggregates_.all()[i];
    if (position && aggregate.depends_on_order)
      aggregate.sql.insert(aggregate.sql.find(')'), " ORDER BY " + analyzer_.Sql(position));
    items.push_back(absl::StrCat(analyzer_.Sql(Finish(std::move(aggregate))), " AS ",
                                 analyzer_.Sql(aggregate_columns_[i])));
  }
  return items;
}

void Aggregation::Apply(Plan& plan) const {
  Exprs computed;
  Exprs computed_columns;
  std::vector<std::string> keys;
  for (size_t i = 0; i < key_columns_.size(); ++i) {
    keys.push_back(analyzer_.Sql(key_columns_[i]));
    if (key_columns_[i] == keys_.all()[i]) continue;
    computed.push_back(keys_.all()[i]);
    computed_columns.push_back(key_columns_[i]);
  }
  analyzer_.AddColumns(plan, computed, computed_columns);
  std::vector<std::string> items = AggregateItems(plan);
  for (size_t i = 0; i < keys.size(); ++i)
    items.push_back(analyzer_.Sql(MakeNormalized(key_columns_[i])) + " AS " + keys[i]);
  if (aggregate_columns_.empty() && keys.empty()) items.emplace_back("count(*)");
  std::string grouping = keys.empty() ? "" : " GROUP BY " + JoinList(keys, ", ");
  if (!sets.empty()) {
    std::vector<std::string> lists;
    for (const std::vector<size_t>& set : sets) {
      std::vector<std::string> members;
      for (const size_t key : set) members.push_back(keys[key]);
      lists.push_back("(" + JoinList(members, ", ") + ")");
    }
    // In Spark even the empty set gives no row for no rows.
    grouping =
        absl::StrCat(" GROUP BY GROUPING SETS (", JoinList(lists, ", "), ") HAVING count(*) > 0");
  }
  plan = {absl::StrCat("(SELECT ", JoinList(items, ", "), " FROM ", plan.from, grouping, ")")};
}

}  // namespace parka::sql
