// SELECT. Its clauses are all resolved first, and then applied in Spark's order: WHERE, GROUP BY,
// HAVING, generators, windows, the list, DISTINCT, ORDER BY and LIMIT.
#include <algorithm>
#include <unordered_map>

#include "common/text.h"
#include "sql/analyzer/aggregation.h"
#include "sql/analyzer/resolver.h"
#include "sql/parser/error_positions.h"

namespace parka::sql {
namespace {

// How often subqueries have so far used the columns of the queries around them.
size_t OuterUses(const Scope* outer) {
  return outer == nullptr ? 0 : outer->correlated.size() + OuterUses(outer->outer());
}

bool IsTimeWindow(const syntax::Expression& node) {
  return node.kind == syntax::Expression::Kind::kCall && node.name == "window";
}

class SelectAnalysis {
 public:
  SelectAnalysis(Analyzer& analyzer, const syntax::Select& select, size_t offset, Plan input,
                 const Scope* outer, size_t outer_uses)
      : analyzer_(analyzer),
        select_(select),
        offset_(offset),
        outer_uses_(outer_uses),
        plan_(std::move(input)),
        input_(plan_.columns, outer),
        aggregation_(analyzer, input_) {}

  Plan Run() {
    if (select_.where)
      analyzer_.Filter(plan_, ResolverFor("WHERE", 0).ResolveCondition(*select_.where));
    is_correlated_ = OuterUses(input_.outer()) > outer_uses_;
    ExpandTimeWindow();
    // grouping_id() in the list needs the keys, which may in turn be aliases of the list.
    const bool has_sets = !std::ranges::all_of(select_.group_by, &syntax::Grouping::is_plain);
    if (has_sets) ResolveItems(/*only_aliased_keys=*/true);
    if (has_sets) ResolveGrouping();
    ResolveItems(/*only_aliased_keys=*/false);
    if (!has_sets) ResolveGrouping();
    ResolveHaving();
    ResolveOrder();
    ApplyAggregation();
    ApplyGenerators();
    ApplyWindows();
    return Project();
  }

 private:
  struct Item {
    Column column;  // What later items and clauses, and the result, know it as.
    ExprPtr value;
    size_t offset = 0;
    bool is_generated = false;
  };

  Resolver ResolverFor(const char* clause, uint8_t allowed) {
    Resolver resolver(analyzer_, input_, clause);
    resolver.allowed = allowed;
    resolver.windows = &select_.windows;
    if (!aggregation_.sets.empty()) resolver.grouping_keys = &aggregation_.keys();
    resolver.time_window = {time_window_, time_window_column_.value};
    return resolver;
  }

  // With window(time, '1 hour'), each row is repeated for its windows, in a column `window`.
  void ExpandTimeWindow() {
    syntax::Expressions candidates;
    for (const syntax::Grouping& grouping : select_.group_by) {
      if (grouping.is_plain) candidates.push_back(grouping.sets[0][0]);
    }
    for (const syntax::Item& item : select_.items) candidates.push_back(item.value);
    for (syntax::ExpressionPtr call : candidates) {
      if (call->kind == syntax::Expression::Kind::kField) call = call->arguments[0];
      if (!IsTimeWindow(*call)) continue;
      time_window_ = ResolverFor("GROUP BY", 0).ResolveGenerator(*call);
      time_window_column_ = analyzer_.Generate(plan_, time_window_, /*is_outer=*/false)[0];
      input_.Add(time_window_column_);
      return;
    }
  }

  void AddItem(const std::string& name, const ExprPtr& value, size_t offset,
               const syntax::Names& qualifier = {}) {
    // A column that is listed twice is still one column, so its name isn't ambiguous.
    const size_t first = value->is(Expression::Kind::kColumn)
                             ? listed_.emplace(value->id, items_.size()).first->second
                             : items_.size();
    const bool is_repeat = first < items_.size() && IsSameName(items_[first].column.name, name);
    const ExprPtr column =
        is_repeat ? items_[first].column.value : analyzer_.NewColumn(name, value->type);
    item_index_.emplace(column->id, items_.size());
    output_.Add(items_.emplace_back(Column{name, column, qualifier}, value, offset).column);
  }

  void AddGenerator(const syntax::Item& item, const ExprPtr& generator, size_t offset) {
    generators_.push_back({generator, items_.size()});
    const std::vector<Field>& fields = generator->type.fields();
    if (!item.aliases.empty() && item.aliases.size() != fields.size())
      FailAt(offset, generator->name, " gives ", Counted(fields.size(), "column"),
             ". Name them all, as in AS (a, b), or none");
    for (size_t i = 0; i < fields.size(); ++i) {
      AddItem(item.aliases.empty() ? fields[i].name : item.aliases[i], MakeNull(fields[i].type),
              offset);
      items_.back().is_generated = true;
    }
  }

  static bool HasGrouping(const syntax::Expression& node) {
    return node.name.starts_with("grouping") ||
           (!node.names.empty() && IsSameName(node.names[0], "grouping__id")) || node.window ||
           std::ranges::any_of(node.arguments, [](const syntax::ExpressionPtr& argument) {
             return HasGrouping(*argument);
           });
  }

  void ResolveItems(bool only_aliased_keys) {
    items_.clear();
    listed_.clear();
    generators_.clear();
    output_ = Scope();
    Resolver resolver = ResolverFor("SELECT", kHasAggregate | kHasWindow | kHasGenerator);
    Scope earlier;
    resolver.aliases.scope = &earlier;
    for (const syntax::Item& item : select_.items) {
      const size_t offset = analyzer_.Place(item.value->offset);
      if (item.value->kind == syntax::Expression::Kind::kStar) {
        if ((!select_.from && item.value->names.empty()) || !item.aliases.empty())
          FailAt(offset, "* needs FROM, and takes no alias");
        for (const Column& column : resolver.ExpandStar(*item.value))
          AddItem(column.name, column.value, offset, column.qualifier);
        continue;
      }
      if (only_aliased_keys && HasGrouping(*item.value)) {
        AddItem("", MakeNull(kVoid), offset);
        continue;
      }
      const ExprPtr value = resolver.ResolveItem(item);
      if (value->is(Expression::Kind::kGenerator)) {
        AddGenerator(item, value, offset);
      } else if (value->has(kHasGenerator) || item.aliases.size() > 1) {
        FailAt(
            offset,
            "a generator can't be part of an expression, and only a generator has several aliases");
      } else if (item.aliases.empty()) {
        AddItem(value == time_window_column_.value ? "window" : resolver.ColumnName(*item.value),
                value, offset, QualifierOf(value));
      } else {
        AddItem(item.aliases[0], value, offset);
        earlier.Add(items_.back().column);
      }
    }
  }

  syntax::Names QualifierOf(const ExprPtr& value) {
    if (qualifiers_.empty()) {
      for (const Column& column : input_.columns())
        qualifiers_[column.value.get()] = column.qualifier;
    }
    const auto found = qualifiers_.find(value.get());
    return found == qualifiers_.end() ? syntax::Names() : found->second;
  }

  const Item* ItemOf(const Expression& column) const {
    const auto found =
        column.is(Expression::Kind::kColumn) ? item_index_.find(column.id) : item_index_.end();
    return found == item_index_.end() ? nullptr : &items_[found->second];
  }

  // With what aliases stand for in their place.
  ExprPtr WrittenOut(const ExprPtr& value) {
    return Rewrite(value, [&](const ExprPtr& part) -> ExprPtr {
      const Item* item = ItemOf(*part);
      if (item == nullptr) return nullptr;
      if (item->is_generated)
        FailAt(item->offset,
               "the column of a generator can be used only in ORDER BY, or in an outer query");
      ExprPtr& known = written_out_[part->id];
      if (!known) known = WrittenOut(item->value);
      return known;
    });
  }

  // Null unless the key is a position in the list.
  const Item* ItemAt(const syntax::Expression& key) const {
    if (key.kind != syntax::Expression::Kind::kLiteral || !key.type.is(kInt)) return nullptr;
    if (key.value.integer() < 1 || key.value.integer() > std::ssize(items_))
      FailAt(analyzer_.Place(key.offset), "the list has ", Counted(items_.size(), "column"),
             ", and none at position ", key.value.integer());
    return &items_[key.value.integer() - 1];
  }

  bool IsAll(const syntax::Expression& key) const {
    return key.kind == syntax::Expression::Kind::kName && key.names.size() == 1 &&
           IsSameName(key.names[0], "all") && input_.Find(key.names, offset_).column == nullptr &&
           output_.Find(key.names, offset_).column == nullptr;
  }

  void ResolveGrouping() {
    Resolver resolver = ResolverFor("GROUP BY", time_window_ ? kHasGenerator : 0);
    resolver.aliases.scope = &output_;
    const auto add = [&](const syntax::ExpressionPtr& key) {
      const Item* item = ItemAt(*key);
      return aggregation_.AddKey(
          WrittenOut(item != nullptr ? item->column.value : resolver.Resolve(*key)),
          analyzer_.Place(key->offset));
    };
    if (select_.group_by.size() == 1 && select_.group_by[0].is_plain &&
        IsAll(*select_.group_by[0].sets[0][0])) {
      for (const Item& item : items_) {
        if (const ExprPtr value = WrittenOut(item.column.value); !value->has(kHasAggregate))
          aggregation_.AddKey(value, item.offset);
      }
      return;
    }
    std::vector<std::vector<size_t>> sets(1);
    for (const syntax::Grouping& grouping : select_.group_by) {
      std::ranges::for_each(grouping.keys, add);
      constexpr size_t kMaxSets = 4096;
      if (sets.size() * grouping.sets.size() > kMaxSets)
        FailAt(offset_, "GROUP BY may have ", kMaxSets, " grouping sets");
      std::vector<std::vector<size_t>> product;
      for (std::vector<size_t>& earlier : sets) {
        const size_t first = product.size();
        product.insert(product.end(), grouping.sets.size() - 1, earlier);
        product.push_back(std::move(earlier));
        for (size_t i = 0; i < grouping.sets.size(); ++i)
          std::ranges::transform(grouping.sets[i], std::back_inserter(product[first + i]), add);
      }
      sets = std::move(product);
    }
    if (!std::ranges::all_of(select_.group_by, &syntax::Grouping::is_plain))
      aggregation_.sets = std::move(sets);
  }

  void ResolveHaving() {
    if (!select_.having) return;
    Resolver resolver = ResolverFor("HAVING", kHasAggregate);
    resolver.aliases = {&output_, [&](const ExprPtr& column) {
                          return column && std::ranges::count(aggregation_.keys(), column) == 0;
                        }};
    const auto hides_column = [&](const Item& item) {
      return item.value->kind != Expression::Kind::kColumn &&
             std::ranges::any_of(input_.columns(), [&](const Column& column) {
               return IsSameName(column.name, item.column.name);
             });
    };
    if (std::ranges::any_of(items_, hides_column)) resolver.aliases.keys = &aggregation_.keys();
    having_ = WrittenOut(resolver.ResolveCondition(*select_.having));
    if (having_->has(kHasWindow))
      FailAt(analyzer_.Place(select_.having->offset),
             "HAVING can't have a window. Filter in an outer query");
  }

  void ResolveOrder() {
    order_ = select_.order_by;
    if (order_.size() == 1 && IsAll(*order_[0].key)) {
      order_.resize(items_.size(), order_[0]);
      for (const Item& item : items_) sort_keys_.push_back(item.column.value);
      return;
    }
    const bool aggregates =
        !select_.group_by.empty() || std::ranges::any_of(items_, [](const Item& item) {
          return item.value->has(kHasAggregate);
        });
    Resolver resolver = ResolverFor("ORDER BY", kHasWindow | (aggregates ? kHasAggregate : 0));
    resolver.aliases = {&output_, [](const ExprPtr&) { return true; }};
    for (const syntax::SortItem& sort : order_) {
      const Item* item = ItemAt(*sort.key);
      sort_keys_.push_back(item != nullptr ? item->column.value : resolver.Resolve(*sort.key));
    }
  }

  // Applies `change` to every expression that is still to be worked out.
  void ChangeAll(const std::function<ExprPtr(const ExprPtr&, size_t offset)>& change) {
    for (Item& item : items_) item.value = change(item.value, item.offset);
    for (size_t i = 0; i < sort_keys_.size(); ++i)
      sort_keys_[i] = change(sort_keys_[i], analyzer_.Place(order_[i].key->offset));
    for (auto& [generator, first_item] : generators_)
      generator = change(generator, generator->offset);
  }

  // Aggregates and windows come before the list, so they can't use its columns.
  ExprPtr WithoutAliasesWithin(const ExprPtr& value) {
    return Rewrite(value, [&](const ExprPtr& part) -> ExprPtr {
      if (!part->has(kHasAggregate | kHasWindow | kHasGenerator)) return part;
      if (part->is(Expression::Kind::kCall) || part->is(Expression::Kind::kLambda) ||
          part->is(Expression::Kind::kDuckDb))
        return nullptr;
      const ExprPtr written = WrittenOut(part);
      if (written != part && std::ranges::any_of(written->arguments, [&](const ExprPtr& argument) {
            return argument->has(kIsVolatile | kHasWindow |
                                 (part->is(Expression::Kind::kAggregate) ? kHasAggregate : 0));
          }))
        FailAt(part->offset,
               "this can't use the alias of an aggregate, a window or a random value. Work that "
               "out in a subquery");
      return written;
    });
  }

  // Whether HAVING is sure to drop the one row that aggregates give for no rows.
  bool DropsEmptyTotal() const {
    if (!having_) return false;
    const ExprPtr verdict = Rewrite(having_, [](const ExprPtr& part) -> ExprPtr {
      if (!part->is(Expression::Kind::kAggregate)) return nullptr;
      return MakeLiteral(part->type, part->accumulator ? part->accumulator()->Finish()
                                     : part->sql.starts_with("count") ? Value::Integer(0)
                                                                      : Value());
    });
    return verdict->is(Expression::Kind::kLiteral) && !verdict->value.is_true();
  }

  void ApplyAggregation() {
    bool aggregates = !select_.group_by.empty() || having_;
    ChangeAll([&](const ExprPtr& value, size_t) {
      aggregates = aggregates || value->has(kHasAggregate);
      return WithoutAliasesWithin(value);
    });
    if (!aggregates) return;
    if (is_correlated_ && select_.group_by.empty() && !DropsEmptyTotal())
      ++analyzer_.correlated_totals;
    // A key may be an item that is made of aliases.
    for (Item& item : items_) {
      if (const auto known = written_out_.find(item.column.value->id);
          known != written_out_.end() && std::ranges::count(aggregation_.keys(), known->second) > 0)
        item.value = known->second;
    }
    ChangeAll(std::bind_front(&Aggregation::Over, &aggregation_));
    if (having_) having_ = aggregation_.Over(having_, analyzer_.Place(select_.having->offset));
    aggregation_.Apply(plan_);
    if (having_) analyzer_.Filter(plan_, having_);
  }

  void ApplyGenerators() {
    for (auto [generator, index] : std::exchange(generators_, {})) {
      if (generator->has(kHasWindow))
        FailAt(generator->offset,
               "a generator can't have a window within it. Work that out in a subquery");
      for (const Column& column : analyzer_.Generate(plan_, generator, /*is_outer=*/false))
        items_[index++].value = column.value;
    }
  }

  // Those within others come first.
  void ApplyWindows() {
    ExpressionIndex windows;
    Exprs columns;
    ChangeAll([&](const ExprPtr& value, size_t) {
      return Rewrite(value, [&](const ExprPtr& part) -> ExprPtr {
        if (!part->has(kHasWindow)) return part;
        if (std::ranges::any_of(part->arguments,
                                [](const ExprPtr& inner) { return inner->has(kHasWindow); }))
          return nullptr;
        const size_t index = windows.Add(part);
        if (index == columns.size()) columns.push_back(analyzer_.NewColumn("window", part->type));
        return columns[index];
      });
    });
    analyzer_.AddColumns(plan_, windows.all(), columns);
    if (!columns.empty()) ApplyWindows();
  }

  // The items that other expressions use are worked out first, each once.
  void AddUsedItems() {
    std::unordered_set<int> used;
    const auto note = [&](const ExprPtr& column) { used.insert(column->id); };
    for (const Item& item : items_) ForEachColumn(item.value, note);
    for (const ExprPtr& key : sort_keys_) {
      if (!select_.is_distinct && (ItemOf(*key) == nullptr || key->type.is_nested()))
        ForEachColumn(key, note);
    }
    Exprs values;
    Exprs columns;
    std::unordered_set<int> pending;
    for (Item& item : items_) {
      if (used.erase(item.column.value->id) == 0) continue;
      ForEachColumn(item.value, [&](const ExprPtr& column) {
        if (!pending.contains(column->id)) return;
        analyzer_.AddColumns(plan_, std::exchange(values, {}), std::exchange(columns, {}));
        pending.clear();
      });
      values.push_back(std::exchange(item.value, item.column.value));
      columns.push_back(item.column.value);
      pending.insert(item.column.value->id);
    }
    analyzer_.AddColumns(plan_, values, columns);
  }

  // After DISTINCT, only the list is left to sort by.
  void SortByItemsAlone() {
    ExpressionIndex values;
    Exprs columns;
    for (const Item& item : items_) {
      if (item.value->type.Contains(kMap))
        FailAt(item.offset, "DISTINCT can't compare values of the type ", item.value->type.ToSql());
      if (values.Add(item.value) == columns.size()) columns.push_back(item.column.value);
    }
    for (size_t i = 0; i < sort_keys_.size(); ++i) {
      sort_keys_[i] = Rewrite(sort_keys_[i], [&](const ExprPtr& part) -> ExprPtr {
        if (const std::optional<size_t> index = values.Find(*part)) return columns[*index];
        if (part->is(Expression::Kind::kColumn) && ItemOf(*part) == nullptr)
          FailAt(analyzer_.Place(order_[i].key->offset),
                 "with DISTINCT, ORDER BY can use only what the SELECT lists");
        return nullptr;
      });
    }
  }

  std::string Count(const char* clause, const syntax::ExpressionPtr& given) const {
    if (!given) return "";
    const Scope none;
    CallSite call = analyzer_.CallAt(given->offset, clause,
                                     {Resolver(analyzer_, none, clause).Resolve(*given)});
    call.Require(0, "!int");
    if (call.NotNullConstant(0).integer() < 0) call.Fail("can't be negative");
    return absl::StrCat(" ", clause, " ", call.Constant(0).integer());
  }

  Plan Project() {
    if (select_.is_distinct) SortByItemsAlone();
    AddUsedItems();
    Plan result;
    std::vector<std::string> list;
    for (const Item& item : items_) {
      if (ItemOf(*item.column.value) == &item)
        list.push_back(absl::StrCat(
            analyzer_.Sql(select_.is_distinct ? MakeNormalized(item.value) : item.value), " AS ",
            analyzer_.Sql(item.column.value)));
      result.columns.push_back(item.column);
    }
    if (list.empty()) FailAt(offset_, "the SELECT has no columns");
    std::string sql = absl::StrCat(select_.is_distinct ? "SELECT DISTINCT " : "SELECT ",
                                   JoinList(list, ", "), " FROM ", plan_.from);
    SqlTemplate order;
    for (size_t i = 0; i < sort_keys_.size(); ++i) {
      if (sort_keys_[i]->is(Expression::Kind::kLiteral)) continue;
      order.Add(order.arguments.empty() ? " ORDER BY" : ",");
      AddSortKey(sort_keys_[i], order_[i], order);
    }
    analyzer_.has_sorted = analyzer_.has_sorted || !order.arguments.empty();
    // DuckDB sees the list's names only as whole keys.
    const bool needs_outer_query = std::ranges::any_of(
        order.arguments, [&](const ExprPtr& key) { return ItemOf(*key) == nullptr; });
    if (select_.is_distinct && needs_outer_query) sql = "SELECT * FROM (" + sql + ")";
    const std::string sort = analyzer_.Sql(Finish(
        {.kind = Expression::Kind::kDuckDb, .arguments = order.arguments, .sql = order.sql}));
    result.from = absl::StrCat("(", sql, sort, Count("LIMIT", select_.limit),
                               Count("OFFSET", select_.skip), ")");
    return result;
  }

  Analyzer& analyzer_;
  const syntax::Select& select_;
  const size_t offset_;
  const size_t outer_uses_;  // As OuterUses gave it before FROM was analyzed.
  Plan plan_;
  Scope input_;
  Aggregation aggregation_;

  std::vector<Item> items_;
  Scope output_;
  // These three are by the id of a column.
  std::unordered_map<int, size_t> item_index_;
  std::unordered_map<int, size_t> listed_;
  std::unordered_map<int, ExprPtr> written_out_;
  std::unordered_map<const Expression*, syntax::Names> qualifiers_;
  std::vector<std::pair<ExprPtr, size_t>> generators_;  // Each with the index of its first item.
  ExprPtr time_window_;
  Column time_window_column_;
  bool is_correlated_ = false;
  ExprPtr having_;
  std::vector<syntax::SortItem> order_;
  Exprs sort_keys_;
};

}  // namespace

Plan Analyzer::Visit(const syntax::Select& select, size_t offset, const Scope* outer) {
  const size_t outer_uses = OuterUses(outer);
  Plan input = select.from ? Analyze(*select.from, outer) : OneRow();
  // On the heap, since this recurses.
  return std::make_unique<SelectAnalysis>(*this, select, offset, std::move(input), outer,
                                          outer_uses)
      ->Run();
}

}  // namespace parka::sql
