// SELECT with its clauses, set operations and WITH.
#include "sql/parser/query_parser.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "sql/parser/error_positions.h"

namespace parka::sql {
namespace {

using syntax::Expressions;

std::vector<Expressions> RollupOrCube(const std::vector<Expressions>& parts, bool is_cube,
                                      size_t offset) {
  constexpr size_t kMaxCubeParts = 12;
  if (parts.size() > (is_cube ? kMaxCubeParts : 64))
    FailAt(offset, "a CUBE may have ", kMaxCubeParts, " parts, and a ROLLUP 64");
  std::vector<Expressions> sets(is_cube ? size_t{1} << parts.size() : parts.size() + 1);
  for (size_t set = 0; set < sets.size(); ++set) {
    for (size_t i = 0; i < parts.size(); ++i) {
      const size_t from_end = parts.size() - 1 - i;
      if (is_cube ? (set >> from_end & 1) == 0 : from_end >= set)
        sets[set].insert(sets[set].end(), parts[i].begin(), parts[i].end());
    }
  }
  return sets;
}

}  // namespace

syntax::RelationPtr QueryParser::Finish(size_t offset, decltype(syntax::Relation::node) node,
                                        const std::vector<RelationPtr>& inputs) {
  int depth = 1;
  for (const RelationPtr& input : inputs) depth = std::max(depth, input ? input->depth + 1 : 1);
  if (depth > kMaxRelationDepth) {
    throw ErrorInScript(offset,
                        absl::StrCat("joins, subqueries and set operations nest deeper than ",
                                     kMaxRelationDepth, " levels"),
                        ErrorKind::kUnsupported);
  }
  return std::make_shared<const syntax::Relation>(offset, depth, std::move(node));
}

syntax::Select QueryParser::SelectAllFrom(RelationPtr input) {
  const NodePtr star = Finish({.kind = Node::Kind::kStar, .offset = input->offset});
  return {.items = {{star}}, .from = std::move(input)};
}

// Whether what follows a bracket is a query, rather than a value or a join.
bool QueryParser::SeesQuery(TokenCursor ahead) const {
  if (ahead.SeesAny({"SELECT", "WITH", "VALUES", "FROM", "TABLE"}))
    return !TokenCursor(ahead.rest().subspan(1)).SeesAny({")", ",", ".", "="});
  if (!ahead.Sees("(") || !SeesQuery(TokenCursor(ahead.rest().subspan(1)))) return false;
  ahead.Bracketed();
  return ahead.SeesAny({")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER BY", "LIMIT"});
}

bool QueryParser::SeesBracketedQuery() const {
  return cursor_.Sees("(") && SeesQuery(TokenCursor(cursor_.rest().subspan(1)));
}

syntax::RelationPtr QueryParser::BracketedQuery() {
  cursor_.Expect("(");
  RelationPtr query = Query();
  cursor_.Expect(")");
  return query;
}

// Most keywords may also be names, so the word after one decides.
bool QueryParser::SeesClause() const {
  if (cursor_.at_end() || cursor_.rest()[0].kind != Token::Kind::kWord) return false;
  if (cursor_.SeesAny({"FROM", "WHERE", "HAVING", "UNION", "INTERSECT", "EXCEPT", "MINUS",
                       "GROUP BY", "ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY",
                       "LATERAL VIEW"}))
    return true;
  const Tokens rest = cursor_.rest();
  if (cursor_.Sees("WINDOW")) return rest.size() > 2 && rest[1].is_name() && rest[2].Is("AS");
  return cursor_.SeesAny({"LIMIT", "OFFSET"}) && rest.size() > 1 &&
         (rest[1].kind == Token::Kind::kNumber ||
          rest[1].IsAnyOf({"(", ":", "ALL", "CAST", "NULL"}) ||
          (rest[1].Is("-") && !(rest.size() > 2 && rest[2].follows_space)));
}

// "" if there is none.
std::string QueryParser::Alias(bool is_of_table) {
  if (cursor_.Accept("AS")) return cursor_.Name("an alias");
  if (cursor_.at_end() || !cursor_.rest()[0].is_name() || SeesClause()) return "";
  const bool is_keyword =
      is_of_table && cursor_.SeesAny({"JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI",
                                      "ANTI", "NATURAL", "LATERAL", "ON", "USING", "PIVOT (",
                                      "UNPIVOT", "SELECT", "TABLESAMPLE (", "LIMIT", "QUALIFY"});
  return is_keyword ? "" : cursor_.Name();
}

syntax::Names QueryParser::BracketedNames() {
  cursor_.Expect("(");
  syntax::Names names = cursor_.Names();
  cursor_.Expect(")");
  return names;
}

syntax::RelationPtr QueryParser::Query() {
  const Level level(*this);
  const size_t start = offset();
  if (!cursor_.Accept("WITH")) return OrderAndLimit(SetOperations(/*is_intersection=*/false));
  if (cursor_.Sees("RECURSIVE") && !cursor_.SeesAny({"RECURSIVE AS", "RECURSIVE ("}))
    FailAt(offset(), "Spark 3.5 has no WITH RECURSIVE. Use --dialect duckdb");
  syntax::With with;
  std::vector<RelationPtr> inputs;
  do {
    syntax::Aliased& table = with.tables.emplace_back();
    table.alias = cursor_.Name("a name for the query");
    if (cursor_.Sees("(") && !SeesBracketedQuery()) table.columns = BracketedNames();
    cursor_.Accept("AS");
    inputs.push_back(table.input = BracketedQuery());
  } while (cursor_.Accept(","));
  inputs.push_back(with.query = OrderAndLimit(SetOperations(/*is_intersection=*/false)));
  return Finish(start, std::move(with), inputs);
}

// INTERSECT binds tighter than the others.
syntax::RelationPtr QueryParser::SetOperations(bool is_intersection) {
  const auto operand = [&] {
    return is_intersection ? QueryPrimary() : SetOperations(/*is_intersection=*/true);
  };
  syntax::SetOperation run{.operands = {operand()}};
  size_t start = offset();
  const auto finish_run = [&] {
    return run.operands.size() == 1 ? run.operands[0] : Finish(start, run, run.operands);
  };
  while (is_intersection ? cursor_.Sees("INTERSECT")
                         : cursor_.SeesAny({"UNION", "EXCEPT", "MINUS"})) {
    const Token& word = cursor_.Next("");
    const std::string name = word.Is("MINUS") ? "EXCEPT" : absl::AsciiStrToUpper(word.value);
    const bool keeps_duplicates = !cursor_.Accept("DISTINCT") && cursor_.Accept("ALL");
    if (name != run.name || keeps_duplicates != run.keeps_duplicates) {
      run = {name, keeps_duplicates, {finish_run()}};
      start = word.offset;
    }
    run.operands.push_back(operand());
  }
  return finish_run();
}

syntax::RelationPtr QueryParser::QueryPrimary() {
  const size_t start = offset();
  if (cursor_.Sees("(")) return BracketedQuery();
  if (cursor_.Sees("VALUES")) return InlineTable();
  if (cursor_.Accept("TABLE")) return Finish(start, syntax::Table{DottedName()});
  RelationPtr from = cursor_.Accept("FROM") ? From() : nullptr;
  if (!cursor_.Sees("SELECT")) cursor_.FailExpecting("a query");
  return Select(std::move(from));
}

syntax::RelationPtr QueryParser::Select(RelationPtr from) {
  const size_t start = cursor_.Next("").offset;
  syntax::Select select{.is_distinct = cursor_.Accept("DISTINCT"), .from = std::move(from)};
  if (!cursor_.SeesAny({"ALL ,", "ALL FROM"})) cursor_.Accept("ALL");
  select.items = Items();
  if (!select.from && cursor_.Accept("FROM")) select.from = From();
  while (cursor_.Sees("LATERAL VIEW")) select.from = LateralView(select.from);
  if (cursor_.Accept("WHERE")) select.where = Expression();
  if (cursor_.Accept("GROUP BY")) select.group_by = GroupBy();
  if (cursor_.Accept("HAVING")) select.having = Expression();
  WindowClause(select);
  if (cursor_.Sees("QUALIFY"))
    FailAt(offset(), "Spark 3.5 has no QUALIFY. Filter in an outer query, or use --dialect duckdb");
  const RelationPtr input = select.from;
  return Finish(start, std::move(select), {input});
}

void QueryParser::WindowClause(syntax::Select& select) {
  for (bool more = cursor_.Accept("WINDOW"); more; more = cursor_.Accept(",")) {
    std::string name = cursor_.Name("a window's name");
    cursor_.Expect("AS");
    select.windows.emplace_back(std::move(name), Window());
  }
}

syntax::RelationPtr QueryParser::OrderAndLimit(RelationPtr query) {
  if (!cursor_.SeesAny({"ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "LIMIT", "OFFSET"}))
    return query;
  const auto* inner = std::get_if<syntax::Select>(&query->node);
  const bool extends = inner != nullptr && inner->order_by.empty() && !inner->limit && !inner->skip;
  syntax::Select select = extends ? *inner : SelectAllFrom(query);
  // With one partition, there is nothing to distribute, and each kind of sort is a whole one.
  if (cursor_.Accept("DISTRIBUTE BY")) List();
  if (cursor_.AcceptAny({"ORDER BY", "SORT BY", "CLUSTER BY"})) select.order_by = SortItems();
  WindowClause(select);
  if (!cursor_.Accept("LIMIT ALL") && cursor_.Accept("LIMIT")) select.limit = Expression();
  if (cursor_.Accept("OFFSET")) select.skip = Expression();
  const RelationPtr input = select.from;
  return Finish(query->offset, std::move(select), {input});
}

std::vector<syntax::Item> QueryParser::Items() {
  std::vector<syntax::Item> items;
  do {
    syntax::Item& item = items.emplace_back(Expression());
    if (cursor_.Sees("AS (") && cursor_.Accept("AS")) {
      item.aliases = BracketedNames();
    } else if (const bool is_empty = cursor_.rest().size() > 1 && cursor_.Sees("AS") &&
                                     cursor_.rest()[1].value.empty();
               is_empty) {
      item.aliases = {Alias(/*is_of_table=*/false)};
    } else if (std::string alias = cursor_.Sees("FOR") ? "" : Alias(/*is_of_table=*/false);
               !alias.empty()) {
      item.aliases = {std::move(alias)};
    }
  } while (cursor_.Accept(","));
  return items;
}

std::vector<syntax::SortItem> QueryParser::SortItems() {
  std::vector<syntax::SortItem> items;
  do {
    syntax::SortItem& item = items.emplace_back(Expression());
    item.is_descending = !cursor_.Accept("ASC") && cursor_.Accept("DESC");
    item.nulls_first =
        cursor_.Accept("NULLS FIRST") || (!cursor_.Accept("NULLS LAST") && !item.is_descending);
  } while (cursor_.Accept(","));
  return items;
}

// ROLLUP, CUBE or GROUPING SETS, with its brackets.
std::vector<Expressions> QueryParser::GroupingSets() {
  const Level level(*this);
  const Token& word = cursor_.Next("");
  cursor_.Accept("SETS");
  cursor_.Expect("(");
  std::vector<Expressions> sets;
  do {
    if (word.Is("GROUPING") && cursor_.SeesAny({"ROLLUP (", "CUBE (", "GROUPING SETS ("})) {
      std::ranges::move(GroupingSets(), std::back_inserter(sets));
    } else if (cursor_.Accept("( )")) {
      sets.emplace_back();
    } else {
      const NodePtr set = Expression();
      sets.push_back(set->is_operator && set->name == "struct" ? set->arguments : Expressions{set});
    }
  } while (cursor_.Accept(","));
  cursor_.Expect(")");
  return word.Is("GROUPING") ? sets : RollupOrCube(sets, word.Is("CUBE"), word.offset);
}

std::vector<syntax::Grouping> QueryParser::GroupBy() {
  const size_t start = offset();
  std::vector<syntax::Grouping> groupings;
  std::vector<Expressions> keys;
  do {
    if (cursor_.SeesAny({"ROLLUP (", "CUBE (", "GROUPING SETS ("})) {
      groupings.push_back({GroupingSets(), /*is_plain=*/false});
    } else {
      groupings.push_back({{keys.emplace_back(Expressions{Expression()})}});
    }
  } while (cursor_.Accept(","));
  if (cursor_.SeesAny({"WITH ROLLUP", "WITH CUBE"}) && cursor_.Accept("WITH"))
    return {{RollupOrCube(keys, cursor_.Next("").Is("CUBE"), start), /*is_plain=*/false}};
  if (!cursor_.Sees("GROUPING SETS")) return groupings;
  // The keys before it only name the columns, and give them their order.
  syntax::Grouping names{.is_plain = false};
  for (const Expressions& key : keys) names.keys.push_back(key[0]);
  names.sets = GroupingSets();
  return {names};
}

syntax::RelationPtr ParseQuery(Tokens tokens, Dialect dialect) {
  QueryParser parser(tokens, dialect);
  syntax::RelationPtr query = parser.Query();
  parser.ExpectEnd();
  return query;
}

}  // namespace parka::sql
