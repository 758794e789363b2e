#include "sql/analyzer/analyzer.h"

#include <algorithm>
#include <array>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "common/text.h"
#include "sql/analyzer/lowering.h"
#include "sql/analyzer/resolver.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/query_parser.h"
#include "sql/parser/quoting.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

// What a value is cast to on its way into a column. Other conversions are left to the writer, which
// names the row that doesn't fit.
Type TypeForStoring(const Type& given, const Type& target, const SessionSettings& settings) {
  const bool depends_on_zone = given.is_datetime() || (given.is(kString) && target.is(kTimestamp) &&
                                                       settings.zone != Zone());
  if (given.is(kVoid) || (target.is(kString) && given.is_atomic()) ||
      (target.is_datetime() && depends_on_zone))
    return target;
  if (!given.is_nested() || given.id() != target.id() ||
      given.fields().size() != target.fields().size())
    return given;
  std::vector<Type> children;
  const auto partner_of = [&](const Field& field) {
    return std::ranges::find_if(
        target.fields(), [&](const Field& other) { return IsSameName(other.name, field.name); });
  };
  const bool is_by_name =
      given.is(kStruct) && std::ranges::all_of(given.fields(), [&](const Field& field) {
        return partner_of(field) != target.fields().end();
      });
  for (const Field& field : given.fields())
    children.push_back(TypeForStoring(
        field.type, is_by_name ? partner_of(field)->type : target.item(children.size()), settings));
  return (is_by_name ? given : target).WithChildren(children);
}

Type WithLocalTimes(const Type& type) {
  std::vector<Type> children;
  for (const Field& field : type.fields()) children.push_back(WithLocalTimes(field.type));
  return type.is_nested()      ? type.WithChildren(children)
         : type.is(kTimestamp) ? kTimestampNtz
                               : type;
}

const Column& JoinColumn(const Scope& side, const std::string& name, const char* which,
                         size_t offset) {
  const Column* column = side.Find({name}, offset).column;
  if (column == nullptr)
    FailAt(offset, "the ", which, " side of the join has no column ", Quoted(name));
  return *column;
}

}  // namespace

std::vector<Column> Plan::visible() const {
  std::vector<Column> found = columns;
  std::erase_if(found, std::not_fn(&Column::is_visible));
  return found;
}

void ApplyAlias(std::vector<Column>& columns, const std::string& alias, const syntax::Names& names,
                size_t offset) {
  std::erase_if(columns, [&](const Column& column) {
    return !column.is_visible() &&
           (!names.empty() || column.visibility == Column::Visibility::kByQualifiedName);
  });
  if (!names.empty() && names.size() != columns.size())
    FailAt(offset, "there are ", Counted(names.size(), "name"), " for ",
           Counted(columns.size(), "column"));
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i].qualifier = alias.empty() ? syntax::Names() : syntax::Names{alias};
    if (!names.empty()) columns[i].name = names[i];
  }
}

AnalyzedQuery Analyze(const syntax::Relation& query, const Environment& environment) {
  return Analyzer(environment).Run(query);
}

AnalyzedQuery Analyzer::Run(const syntax::Relation& query) {
  const Plan plan = Analyze(query, nullptr);
  const std::vector<Column> columns = plan.visible();
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  const auto targets = environment_.targets ? environment_.targets(names)
                                            : std::vector<std::optional<Type>>(names.size());
  AnalyzedQuery result{.temporary_views = used_views_, .stored_views = used_stored_views_};
  std::vector<std::string> items;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Type& given = columns[i].value->type;
    const bool shifts = environment_.shows_local_times && settings_->zone != Zone();
    const Type type = shifts ? WithLocalTimes(given)
                             : TypeForStoring(given, targets.at(i).value_or(given), *settings_);
    const bool is_nameable = !names[i].empty() && !absl::StrContains(names[i], '\0');
    items.push_back(Sql(MakeCast(columns[i].value, type, CastMode::kAnsi, settings_)) +
                    (is_nameable ? " AS " + QuoteName(names[i]) : ""));
    result.columns.push_back({names[i], type});
  }
  result.sql = absl::StrCat("SELECT ", JoinList(items, ", "), " FROM ", plan.from);
  return result;
}

Plan Analyzer::Analyze(const syntax::Relation& relation, const Scope* outer) {
  constexpr int64_t kMaxRelations = 100'000;
  const size_t offset = Place(relation.offset);
  if (depth_ > kMaxRelationDepth || ++relation_count_ > kMaxRelations) {
    throw ErrorInScript(
        offset,
        absl::StrCat("with its views written out, the query nests deeper than ", kMaxRelationDepth,
                     " levels, or has over ", kMaxRelations, " tables and subqueries"),
        ErrorKind::kUnsupported);
  }
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };
  return PointingAt(offset, [&] {
    return std::visit([&](const auto& node) { return Visit(node, offset, outer); }, relation.node);
  });
}

CallSite Analyzer::CallAt(size_t offset, std::string name, Exprs arguments) const {
  return {std::move(name), std::move(arguments), settings_, Place(offset)};
}

std::string Analyzer::Sql(const ExprPtr& expression) const { return Lower(expression, backend()); }

ExprPtr Analyzer::NewColumn(std::string_view name, const Type& type) {
  constexpr int64_t kMaxShown = 30;  // By EXPLAIN.
  const int id = ++next_id_;
  return Finish(
      {.kind = Expression::Kind::kColumn,
       .type = type,
       .name = absl::StrCat(CharacterRange(name.substr(0, name.find('\0')), 0, kMaxShown), "#", id),
       .id = id});
}

void Analyzer::AddColumns(Plan& plan, const Exprs& values, const Exprs& columns) const {
  if (values.empty()) return;
  std::string sql = "(SELECT *";
  for (size_t i = 0; i < values.size(); ++i)
    absl::StrAppend(&sql, ", ", Sql(values[i]), " AS ", Sql(columns[i]));
  plan.from = absl::StrCat(sql, " FROM ", plan.from, ")");
  plan.is_join = false;
}

void Analyzer::Filter(Plan& plan, const ExprPtr& condition) const {
  plan.from = absl::StrCat("(SELECT * FROM ", plan.from, " WHERE ", Sql(condition), ")");
  plan.is_join = false;
}

std::string Analyzer::SelectAs(const Plan& plan, const std::vector<Type>& types, size_t offset,
                               bool as_keys) const {
  std::vector<std::string> items;
  for (const Column& column : plan.visible()) {
    const ExprPtr value = CallAt(offset, "cast").CastTo(column.value, types.at(items.size()));
    items.push_back(Sql(as_keys ? MakeNormalized(value) : value));
  }
  return absl::StrCat("SELECT ", JoinList(items, ", "), " FROM ", plan.from);
}

std::vector<Column> Analyzer::Generate(Plan& plan, const ExprPtr& generator, bool is_outer) {
  ExprPtr rows = generator->arguments[0];
  if (is_outer || generator->name.ends_with("_outer")) {
    rows =
        CallAt(generator->offset, "or a null row")
            .Compute(
                {rows}, rows->type,
                [](const Arguments& a) { return a[0].size() > 0 ? a[0] : Value::Items({Value()}); },
                Passing::kAll);
  }
  const ExprPtr row = NewColumn(generator->name, generator->type);
  const bool is_constant = rows->is(Expression::Kind::kLiteral);
  plan.from =
      absl::StrCat("(SELECT *, unnest(", is_constant ? LowerAsVolatile(rows, backend()) : Sql(rows),
                   ") AS ", Sql(row), " FROM ", plan.from, ")");
  std::vector<Column> columns;
  Exprs fields;
  Exprs values;
  for (const Field& field : generator->type.fields()) {
    fields.push_back(MakeField(row, columns.size()));
    values.push_back(columns.emplace_back(field.name, NewColumn(field.name, field.type)).value);
  }
  AddColumns(plan, fields, values);
  return columns;
}

Plan Analyzer::Rename(const std::string& table, const std::vector<Field>& fields) {
  Plan plan;
  std::vector<std::string> names;
  for (const Field& field : fields)
    names.push_back(
        Sql(plan.columns.emplace_back(field.name, NewColumn(field.name, field.type)).value));
  plan.from = absl::StrCat(table, " AS t", ++next_id_, "(", JoinList(names, ", "), ")");
  return plan;
}

Plan Analyzer::Visit(const syntax::Aliased& aliased, size_t offset, const Scope* outer) {
  Plan plan = Analyze(*aliased.input, outer);
  ApplyAlias(plan.columns, aliased.alias, aliased.columns, offset);
  if (const TableName& table = environment_.changed_table;
      std::holds_alternative<syntax::TableFunction>(aliased.input->node) && !table.name.empty() &&
      IsSameName(aliased.alias, table.name)) {
    for (Column& column : plan.columns)
      column.qualifier = {"spark_catalog", table.database, table.name};
  }
  return plan;
}

Plan Analyzer::Visit(const syntax::LateralView& view, size_t offset, const Scope* outer) {
  Plan plan = view.input ? Analyze(*view.input, outer) : OneRow();
  const Scope scope(plan.columns, outer);
  const ExprPtr generator =
      Resolver(*this, scope, "LATERAL VIEW").ResolveGenerator(*view.generator);
  std::vector<Column> added = Generate(plan, generator, view.is_outer);
  ApplyAlias(added, view.alias, view.columns, offset);
  plan.columns.insert(plan.columns.end(), added.begin(), added.end());
  return plan;
}

// DuckDB takes no subquery on the left side's rows in the ON of an outer join. So each becomes a
// column of that side.
ExprPtr Analyzer::WithSubqueriesIn(Plan& left, const ExprPtr& condition) {
  const Scope scope(left.columns);
  return Rewrite(condition, [&](const ExprPtr& part) -> ExprPtr {
    if (!part->is(Expression::Kind::kDuckDb) || !absl::StrContains(part->sql, "SELECT "))
      return nullptr;
    bool is_of_left = part->first_free_slot == INT_MAX;
    ForEachColumn(part, [&](const ExprPtr& used) { is_of_left = is_of_left && scope.Has(*used); });
    if (!is_of_left) return part;
    ExprPtr column = NewColumn("subquery", part->type);
    AddColumns(left, {part}, {column});
    return column;
  });
}

Plan Analyzer::Visit(const syntax::Join& join, size_t offset, const Scope* outer) {
  using JoinKind = syntax::Join::Kind;
  Plan left = Analyze(*join.left, outer);
  const Scope left_scope(left.columns, outer);
  const Plan right = Analyze(*join.right, join.is_lateral ? &left_scope : outer);
  const Scope right_scope(right.columns);
  Plan plan{.columns = left.columns, .is_join = true};
  plan.columns.insert(plan.columns.end(), right.columns.begin(), right.columns.end());

  syntax::Names shared = join.using_columns;
  for (const Column& column : join.is_natural ? left.visible() : std::vector<Column>()) {
    const Column* other = right_scope.Find({column.name}, offset).column;
    if (other != nullptr && other->name != column.name)
      FailAt(offset, "Spark's NATURAL JOIN would take ", Quoted(column.name), " and ",
             Quoted(other->name), " for different columns. Join with USING");
    if (other != nullptr) shared.push_back(column.name);
  }
  const CallSite call = CallAt(offset, "join");
  ExprPtr condition =
      join.condition
          ? Resolver(*this, Scope(plan.columns, outer), "ON").ResolveCondition(*join.condition)
          : nullptr;
  if (condition && join.kind != JoinKind::kInner) condition = WithSubqueriesIn(left, condition);
  // The columns of USING come first, and once.
  std::vector<Column> keys;
  Exprs coalesced;
  Exprs coalesced_columns;
  for (const std::string& name : shared) {
    const Column& first = JoinColumn(left_scope, name, "left", offset);
    const Column& second = JoinColumn(right_scope, name, "right", offset);
    const ExprPtr equal = call.Invoke("=", {first.value, second.value});
    condition = condition ? call.Invoke("and", {condition, equal}) : equal;
    keys.push_back(join.kind == JoinKind::kRight ? second : first);
    if (join.kind == JoinKind::kFull) {
      coalesced.push_back(call.Invoke("coalesce", {first.value, second.value}));
      keys.back() = {name, coalesced_columns.emplace_back(NewColumn(name, coalesced.back()->type))};
    }
    for (Column& column : plan.columns) {
      if (column.value == first.value || column.value == second.value)
        column.visibility = Column::Visibility::kByQualifiedName;
    }
  }
  if (join.kind >= JoinKind::kSemi) plan.columns.resize(left.columns.size());
  for (const Column& key : keys)
    std::erase_if(plan.columns, [&](const Column& column) { return column.value == key.value; });
  plan.columns.insert(plan.columns.begin(), keys.begin(), keys.end());

  constexpr std::array kWords = {" JOIN ",      " LEFT JOIN ", " RIGHT JOIN ",
                                 " FULL JOIN ", " SEMI JOIN ", " ANTI JOIN "};
  const bool is_cross = !condition && join.kind == JoinKind::kInner;
  plan.from =
      absl::StrCat(left.from, is_cross ? " CROSS JOIN " : kWords.at(static_cast<size_t>(join.kind)),
                   join.is_lateral ? "LATERAL (SELECT * FROM " + right.from + ")"
                   : right.is_join ? "(" + right.from + ")"
                                   : right.from,
                   is_cross ? "" : " ON " + (condition ? Sql(condition) : "true"));
  AddColumns(plan, coalesced, coalesced_columns);
  return plan;
}

Plan Analyzer::Visit(const syntax::SetOperation& operation, size_t offset, const Scope* outer) {
  const CallSite call = CallAt(offset, operation.name);
  const std::string words =
      absl::StrCat(" ", operation.name, operation.keeps_duplicates ? " ALL " : " ");
  std::vector<Field> fields;
  std::string sql;
  // Spark widens two operands at a time, so a change of type applies to the result so far.
  for (const syntax::RelationPtr& operand : operation.operands) {
    const Plan plan = Analyze(*operand, outer);
    const std::vector<Column> columns = plan.visible();
    for (size_t i = 0; sql.empty() && i < columns.size(); ++i)
      fields.push_back({columns[i].name, columns[i].value->type});
    if (columns.size() != fields.size())
      FailAt(Place(operand->offset), "this side of the ", operation.name, " has ",
             Counted(columns.size(), "column"), ", and the first has ", fields.size());
    std::vector<Type> types;
    for (size_t i = 0; i < fields.size(); ++i) {
      const Type& given = columns[i].value->type;
      types.push_back(given.HasShapeOf(fields[i].type)
                          ? fields[i].type
                          : call.CommonTypeOf({fields[i].type, given}, Widening::kText));
      if (types[i].Contains(kMap) && words != " UNION ALL ") call.RequireOrderable(types[i]);
    }
    if (!std::ranges::equal(types, fields, {}, {}, &Field::type))
      sql = "(" + SelectAs(Rename("(" + sql + ")", fields), types, offset) + ")";
    for (size_t i = 0; i < fields.size(); ++i) fields[i].type = types[i];
    absl::StrAppend(&sql, sql.empty() ? "" : words, "(",
                    SelectAs(plan, types, offset, /*as_keys=*/words != " UNION ALL "), ")");
  }
  return Rename("(" + sql + ")", fields);
}

Plan Analyzer::Visit(const syntax::With& with, size_t offset, const Scope* outer) {
  const size_t enclosing = common_tables_.size();
  const absl::Cleanup leave = [&] { common_tables_.resize(enclosing); };
  std::vector<std::string> definitions;
  std::set<std::string> names;
  for (const syntax::Aliased& table : with.tables) {
    if (!names.insert(ToLower(table.alias)).second)
      FailAt(offset, "WITH defines ", Quoted(table.alias), " twice");
    const Plan plan = Visit(table, Place(table.input->offset), outer);
    CommonTable defined{table.alias, absl::StrCat("with_", ++next_id_)};
    std::vector<Type> types;
    for (const Column& column : plan.visible())
      types.push_back(defined.columns.emplace_back(column.name, column.value->type).type);
    definitions.push_back(
        absl::StrCat(defined.sql_name, " AS (", SelectAs(plan, types, offset), ")"));
    common_tables_.push_back(std::move(defined));
  }
  const Plan plan = Analyze(*with.query, outer);
  return {absl::StrCat("(WITH ", JoinList(definitions, ", "), " SELECT * FROM ", plan.from, ")"),
          plan.columns};
}

}  // namespace parka::sql
