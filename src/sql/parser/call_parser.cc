// Calls of functions, those with keywords among their arguments, and windows.
#include <absl/strings/ascii.h>

#include "sql/parser/error_positions.h"
#include "sql/parser/query_parser.h"

namespace parka::sql {

syntax::ExpressionPtr QueryParser::Call() {
  const Token& word = cursor_.Next("");
  Node call{
      .kind = Node::Kind::kCall, .offset = word.offset, .name = absl::AsciiStrToLower(word.value)};
  if (word.Is("EXISTS") && SeesBracketedQuery())
    return Finish({.kind = Node::Kind::kExists, .offset = word.offset, .query = BracketedQuery()});
  cursor_.Expect("(");
  if (word.IsAnyOf({"CAST", "TRY_CAST"})) {
    call.kind = Node::Kind::kCast;
    call.arguments = {Expression()};
    cursor_.Expect("AS");
    call.type = ParseDataType(cursor_, dialect_);
  } else if (!cursor_.Sees(")") && !SpecialArguments(call)) {
    call.is_distinct = cursor_.Accept("DISTINCT");
    if (!cursor_.SeesAny({"ALL )", "ALL ,"})) cursor_.Accept("ALL");
    do {
      const bool is_named = !cursor_.at_end() && cursor_.rest()[0].is_name() &&
                            TokenCursor(cursor_.rest().subspan(1)).SeesAny({"= >", ": ="});
      if (!is_named) {
        call.arguments.push_back(word.Is("STRUCT") ? Labelled() : Expression());
        continue;
      }
      const std::string label = cursor_.Name();
      cursor_.AcceptAny({"= >", ": ="});
      Node argument = *Expression();
      argument.label = label;
      call.arguments.push_back(Finish(std::move(argument)));
    } while (cursor_.Accept(","));
    if (word.IsAnyOf({"FIRST", "LAST", "ANY_VALUE"}))
      call.ignores_nulls = cursor_.Accept("IGNORE NULLS");
  }
  if (!cursor_.Accept(")"))
    cursor_.FailExpecting(call.kind == Node::Kind::kCast ? ")" : "a comma or )");
  if (call.kind == Node::Kind::kCall) CallSuffixes(call);
  return Finish(std::move(call));
}

// Returns false, with nothing consumed, if the function has no keywords among its arguments.
bool QueryParser::SpecialArguments(Node& call) {
  syntax::Expressions& arguments = call.arguments;
  const std::string& name = call.name;
  const auto add_word = [&] {
    arguments.push_back(Literal(offset(), kString, Value::Text(cursor_.rest()[0].value)));
    cursor_.Next("");
  };
  const TokenCursor second(cursor_.rest().subspan(cursor_.at_end() ? 0 : 1));
  const bool adds = name == "timestampadd" || name == "dateadd" || name == "date_add";
  const bool subtracts = name == "timestampdiff" || name == "datediff" || name == "date_diff";
  if (name == "extract" && second.Sees("FROM")) {
    add_word();
    cursor_.Expect("FROM");
    arguments.push_back(Binary());
  } else if ((adds || subtracts) && second.Sees(",") &&
             cursor_.rest()[0].kind == Token::Kind::kWord &&
             cursor_.SeesAny({"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR", "HOUR",
                              "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"})) {
    add_word();
    cursor_.Expect(",");
    for (NodePtr& argument : List()) arguments.push_back(std::move(argument));
    if (arguments.size() == 3) {
      call.name = adds ? "timestampadd" : "timestampdiff";
    } else {  // It was a column.
      arguments[0] = Finish({.kind = Node::Kind::kName,
                             .offset = arguments[0]->offset,
                             .names = {std::string(arguments[0]->value.text())}});
    }
  } else if (name == "trim") {
    const bool has_side =
        cursor_.SeesAny({"BOTH", "LEADING", "TRAILING"}) && !second.SeesAny({")", ","});
    if (has_side)
      call.name = cursor_.Sees("BOTH") ? "trim" : cursor_.Sees("LEADING") ? "ltrim" : "rtrim";
    if (has_side) cursor_.Next("");
    if (!cursor_.Sees("FROM")) arguments = List();
    if (cursor_.Accept("FROM")) arguments.push_back(Binary());
  } else if (name == "position") {
    arguments = {Binary()};
    if (cursor_.Accept("IN")) {
      call.name = "locate";
      arguments.push_back(Binary());
    }
    while (cursor_.Accept(",")) arguments.push_back(Expression());
  } else if (name == "substring" || name == "substr" || name == "overlay") {
    arguments = {Expression()};
    for (const char* keyword : {"PLACING", "FROM", "FOR"}) {
      if (!cursor_.Accept(keyword)) continue;
      arguments.push_back(Binary());
      if (name == "substr") call.name = "substring";
    }
    while (cursor_.Accept(",")) arguments.push_back(Expression());
  } else {
    return false;
  }
  return true;
}

void QueryParser::CallSuffixes(Node& call) {
  if ((call.name == "percentile_cont" || call.name == "percentile_disc") &&
      call.arguments.size() == 1) {
    cursor_.Expect("WITHIN GROUP ( ORDER BY");
    const syntax::SortItem order = SortItems()[0];
    cursor_.Expect(")");
    call.arguments = {order.key, call.arguments[0],
                      Literal(call.offset, kBoolean, Value::Boolean(order.is_descending))};
    call.is_operator = true;
  }
  if (cursor_.Accept("FILTER ( WHERE")) {
    call.filter = Expression();
    cursor_.Expect(")");
  }
  if (!cursor_.Accept("RESPECT NULLS") && cursor_.Accept("IGNORE NULLS")) call.ignores_nulls = true;
  const Tokens rest = cursor_.rest();
  if (rest.size() > 1 && (rest[1].Is("(") || (rest[1].is_name() && !rest[1].Is("FROM"))) &&
      cursor_.Accept("OVER"))
    call.window = std::make_shared<syntax::Window>(Window());
}

syntax::Window QueryParser::Window() {
  syntax::Window window;
  if (!cursor_.Accept("(")) return {cursor_.Name("a window")};
  if (TokenCursor(cursor_.rest().subspan(cursor_.at_end() ? 0 : 1)).Sees(")") && !cursor_.Sees(")"))
    window.name = cursor_.Name("a window");
  if (cursor_.AcceptAny({"PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY"}))
    window.partition_by = List();
  if (cursor_.AcceptAny({"ORDER BY", "SORT BY"})) window.order_by = SortItems();
  if (cursor_.SeesAny({"ROWS", "RANGE"})) {
    syntax::Frame frame{.is_range = cursor_.Next("").Is("RANGE")};
    const bool has_both = cursor_.Accept("BETWEEN");
    frame.first = FrameBound();
    if (has_both) {
      cursor_.Expect("AND");
      frame.last = FrameBound();
    }
    window.frame = frame;
  }
  if (!cursor_.Accept(")")) cursor_.FailExpecting("PARTITION BY, ORDER BY, ROWS, RANGE or )");
  return window;
}

syntax::FrameBound QueryParser::FrameBound() {
  using Bound = syntax::FrameBound::Kind;
  if (cursor_.Accept("UNBOUNDED PRECEDING")) return {Bound::kUnboundedPreceding};
  if (cursor_.Accept("UNBOUNDED FOLLOWING")) return {Bound::kUnboundedFollowing};
  if (cursor_.Accept("CURRENT ROW")) return {Bound::kCurrentRow};
  const NodePtr distance = Expression();
  if (cursor_.Accept("PRECEDING")) return {Bound::kPreceding, distance};
  if (!cursor_.Accept("FOLLOWING")) cursor_.FailExpecting("PRECEDING or FOLLOWING");
  return {Bound::kFollowing, distance};
}

}  // namespace parka::sql
