// What follows FROM: tables, joins, lateral views and pivots.
#include <absl/strings/match.h>

#include "sql/parser/clauses.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/query_parser.h"

namespace parka::sql {
namespace {

// Nullopt, with nothing consumed, if no join is next.
std::optional<syntax::Join> ParseJoinWords(TokenCursor& cursor) {
  using JoinKind = syntax::Join::Kind;
  TokenCursor ahead = cursor;
  syntax::Join join{.is_natural = ahead.Accept("NATURAL")};
  for (const auto& [words, kind] : {std::pair("LEFT SEMI", JoinKind::kSemi),
                                    {"SEMI", JoinKind::kSemi},
                                    {"LEFT ANTI", JoinKind::kAnti},
                                    {"ANTI", JoinKind::kAnti},
                                    {"LEFT", JoinKind::kLeft},
                                    {"RIGHT", JoinKind::kRight},
                                    {"FULL", JoinKind::kFull},
                                    {"INNER", JoinKind::kInner},
                                    {"CROSS", JoinKind::kInner}}) {
    if (!ahead.Accept(words)) continue;
    join.kind = kind;
    ahead.Accept("OUTER");
    break;
  }
  if (!ahead.Accept("JOIN")) return std::nullopt;
  cursor = ahead;
  return join;
}

}  // namespace

syntax::RelationPtr QueryParser::From() {
  RelationPtr relation = Joins(TablePrimary(), /*follows_comma=*/false);
  while (cursor_.Accept(",")) relation = Joins(relation, /*follows_comma=*/true);
  while (cursor_.Sees("LATERAL VIEW")) relation = LateralView(relation);
  return Joins(relation, /*follows_comma=*/false);
}

// In Spark a comma binds as tightly as JOIN does.
syntax::RelationPtr QueryParser::Joins(RelationPtr left, bool follows_comma) {
  for (;; follows_comma = false) {
    const size_t start = offset();
    std::optional<syntax::Join> join = follows_comma ? syntax::Join() : ParseJoinWords(cursor_);
    if (!join) {
      if (!cursor_.SeesAny({"PIVOT (", "UNPIVOT"})) return left;
      left = cursor_.Sees("PIVOT") ? Pivot(left) : Unpivot(left);
      continue;
    }
    join->left = left;
    join->is_lateral = cursor_.Accept("LATERAL");
    join->right = TablePrimary();
    if (!follows_comma && !join->is_natural) {
      if (cursor_.Accept("ON")) {
        join->condition = Expression();
      } else if (cursor_.Accept("USING")) {
        join->using_columns = BracketedNames();
      }
    }
    left = Finish(start, *join, {left, join->right});
  }
}

syntax::RelationPtr QueryParser::TablePrimary() {
  const Level level(*this);
  const size_t start = offset();
  cursor_.Accept("LATERAL");
  // (VALUES ... JOIN ...) is a join, though it begins like a query.
  const auto joins_values = [&] {
    TokenCursor inside(TokenCursor(cursor_).Bracketed());
    inside.Until({"JOIN", "SELECT"});
    return inside.Sees("JOIN");
  };
  if (SeesBracketedQuery() && !(cursor_.Sees("( VALUES") && joins_values()))
    return WithAlias(Sample(BracketedQuery()), /*is_subquery=*/true);
  if (cursor_.Accept("(")) {
    const RelationPtr inner = Joins(TablePrimary(), /*follows_comma=*/false);
    cursor_.Expect(")");
    return WithAlias(Sample(inner));
  }
  if (cursor_.at_end() || SeesClause()) cursor_.FailExpecting("a table");
  const TokenCursor after(cursor_.rest().subspan(1));
  if (cursor_.Sees("VALUES") && !after.at_end() && !after.SeesAny({")", ",", "WHERE"}))
    return InlineTable();
  if (cursor_.rest()[0].is_name() && after.Sees("(") && !cursor_.Sees("IDENTIFIER"))
    return WithAlias(Finish(start, syntax::TableFunction{Call()}));
  return WithAlias(Sample(NamedTable()));
}

syntax::RelationPtr QueryParser::NamedTable() {
  const size_t start = offset();
  syntax::Table table{.is_path = cursor_.rest()[0].kind == Token::Kind::kString};
  if (cursor_.rest()[0].kind == Token::Kind::kSymbol) cursor_.FailExpecting("a table");
  table.name = table.is_path ? syntax::Names{cursor_.String()} : DottedName();
  table.options = ParseHint(cursor_);
  if (cursor_.SeesAny(
          {"VERSION AS OF", "FOR VERSION", "SYSTEM_VERSION AS OF", "FOR SYSTEM_VERSION"}))
    FailAt(offset(), "Hudi has no VERSION AS OF. Use TIMESTAMP AS OF, with an instant or a time");
  if (cursor_.AcceptAny(
          {"TIMESTAMP AS OF", "SYSTEM_TIME AS OF", "FOR TIMESTAMP AS OF", "FOR SYSTEM_TIME AS OF"}))
    table.as_of = Binary();
  return Finish(start, std::move(table));
}

syntax::RelationPtr QueryParser::InlineTable() {
  const size_t start = cursor_.Next("").offset;
  syntax::InlineTable table;
  do {
    const NodePtr row = Expression();
    const bool has_cells =
        row->kind == Node::Kind::kCall && (row->name == "struct" || row->name == "row");
    table.rows.push_back(has_cells ? row->arguments : syntax::Expressions{row});
  } while (cursor_.Accept(","));
  return WithAlias(Finish(start, std::move(table)));
}

syntax::RelationPtr QueryParser::Sample(RelationPtr input) {
  const size_t start = offset();
  if (!cursor_.Accept("TABLESAMPLE (")) return input;
  syntax::Select select = SelectAllFrom(input);
  if (cursor_.Sees("BUCKET")) FailAt(start, "TABLESAMPLE takes a number of ROWS or a PERCENT");
  const NodePtr amount = Expression();
  if (cursor_.Accept("PERCENT")) {
    const NodePtr share = Operator(start, "/", {amount, Literal(start, kDouble, Value::Real(100))});
    select.where = Operator(start, "<", {Operator(start, "rand", {}), share});
  } else {
    cursor_.Expect("ROWS");
    select.limit = amount;
  }
  cursor_.Expect(")");
  if (cursor_.Sees("REPEATABLE ("))
    FailAt(offset(),
           "REPEATABLE isn't supported: Spark's sample depends on its partitions. Filter by a hash "
           "of the key");
  return Finish(start, std::move(select), {input});
}

syntax::RelationPtr QueryParser::WithAlias(RelationPtr input, bool is_subquery) {
  const size_t start = offset();
  syntax::Aliased aliased{input, Alias(/*is_of_table=*/true)};
  if (aliased.alias.empty() && !is_subquery) return input;
  if (!aliased.alias.empty() && cursor_.Sees("(")) aliased.columns = BracketedNames();
  return Finish(start, std::move(aliased), {input});
}

syntax::RelationPtr QueryParser::LateralView(const RelationPtr& input) {
  const size_t start = offset();
  cursor_.Expect("LATERAL VIEW");
  syntax::LateralView view{.input = input, .is_outer = cursor_.Accept("OUTER")};
  if (cursor_.at_end()) cursor_.FailExpecting("a generator, such as explode");
  view.generator = Call();
  if (!cursor_.Sees("AS")) view.alias = Alias(/*is_of_table=*/true);
  for (std::string name = Alias(/*is_of_table=*/true); !name.empty();
       name = cursor_.Accept(",") ? cursor_.Name("a column") : "")
    view.columns.push_back(name);
  return Finish(start, std::move(view), {input});
}

syntax::RelationPtr QueryParser::Pivot(const RelationPtr& input) {
  const size_t start = offset();
  cursor_.Expect("PIVOT (");
  syntax::Pivot pivot{input, Items()};
  cursor_.Expect("FOR");
  pivot.columns = cursor_.Sees("(") ? BracketedList() : syntax::Expressions{Primary()};
  cursor_.Expect("IN (");
  pivot.values = Items();
  cursor_.Expect(") )");
  return Finish(start, std::move(pivot), {input});
}

syntax::RelationPtr QueryParser::Unpivot(const RelationPtr& input) {
  const size_t start = cursor_.Next("").offset;
  syntax::Unpivot unpivot{input,
                          !cursor_.Accept("EXCLUDE NULLS") && cursor_.Accept("INCLUDE NULLS")};
  cursor_.Expect("(");
  const bool has_several = cursor_.Sees("(");
  unpivot.value_columns = has_several ? BracketedNames() : syntax::Names{cursor_.Name("a column")};
  cursor_.Expect("FOR");
  unpivot.name_column = cursor_.Name("a column");
  cursor_.Expect("IN (");
  do {
    syntax::Expressions columns = has_several ? BracketedList() : syntax::Expressions{Primary()};
    unpivot.groups.push_back({std::move(columns), Alias(/*is_of_table=*/false)});
  } while (cursor_.Accept(","));
  cursor_.Expect(") )");
  return WithAlias(Finish(start, std::move(unpivot), {input}));
}

}  // namespace parka::sql
