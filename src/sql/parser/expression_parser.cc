// Operators, by Spark's precedence, and the expressions that aren't calls.
#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "sql/parser/error_positions.h"
#include "sql/parser/literals.h"
#include "sql/parser/query_parser.h"

namespace parka::sql {
namespace {

struct BinaryOperator {
  std::string_view symbols;
  std::string_view name;
  int precedence;
};

// One that begins like another comes before it.
constexpr std::array<BinaryOperator, 22> kBinaryOperators = {{
    {"*", "*", 6},     {"/", "/", 6},        {"%", "%", 6},    {"DIV", "div", 6}, {"+", "+", 5},
    {"-", "-", 5},     {"| |", "concat", 5}, {"&", "&", 4},    {"^", "^", 3},     {"|", "|", 2},
    {"<=>", "<=>", 1}, {"= =", "=", 1},      {"=", "=", 1},    {"< >", "!=", 1},  {"! =", "!=", 1},
    {"< =", "<=", 1},  {"! >", "<=", 1},     {"> =", ">=", 1}, {"! <", ">=", 1},  {"<", "<", 1},
    {">", ">", 1},     {"", "", 0},
}};

[[noreturn]] void FailTooDeep(size_t offset) {
  throw ErrorInScript(
      offset, absl::StrCat("an expression nests deeper than ", kMaxExpressionDepth, " levels"),
      ErrorKind::kUnsupported);
}

}  // namespace

QueryParser::Level::Level(QueryParser& parser) : parser_(parser) {
  if (parser.depth_ == kMaxExpressionDepth) FailTooDeep(parser.offset());
  ++parser.depth_;
}

syntax::ExpressionPtr QueryParser::Finish(Node node) {
  for (const NodePtr& argument : node.arguments)
    node.depth = std::max(node.depth, argument->depth + 1);
  if (node.depth > kMaxExpressionDepth) FailTooDeep(node.offset);
  return std::make_shared<const Node>(std::move(node));
}

syntax::ExpressionPtr QueryParser::Operator(size_t offset, std::string name,
                                            syntax::Expressions arguments) {
  return Finish({.kind = Node::Kind::kCall,
                 .offset = offset,
                 .name = std::move(name),
                 .arguments = std::move(arguments),
                 .is_operator = true});
}

syntax::ExpressionPtr QueryParser::Literal(size_t offset, const Type& type, Value value) {
  return Finish(
      {.kind = Node::Kind::kLiteral, .offset = offset, .type = type, .value = std::move(value)});
}

syntax::ExpressionPtr QueryParser::Expression() {
  // The values of a long list are spared the way down through the operators.
  if (const Tokens rest = cursor_.rest(); rest.size() > 1 && rest[1].IsAnyOf({",", ")"})) {
    if (std::optional<Node> literal = ParseLiteral(cursor_, dialect_))
      return Finish(*std::move(literal));
  }
  const Level level(*this);
  return Connective(/*is_or=*/true);
}

syntax::ExpressionPtr QueryParser::Connective(bool is_or) {
  const size_t start = offset();
  syntax::Expressions operands;
  do {
    operands.push_back(is_or ? Connective(/*is_or=*/false) : Negation());
  } while (cursor_.Accept(is_or ? "OR" : "AND"));
  return operands.size() == 1 ? operands[0]
                              : Operator(start, is_or ? "or" : "and", std::move(operands));
}

syntax::ExpressionPtr QueryParser::Negation() {
  const size_t start = offset();
  if (!cursor_.AcceptAny({"NOT", "!"})) return Predicate(Binary());
  const Level level(*this);
  return Operator(start, "not", {Negation()});
}

syntax::ExpressionPtr QueryParser::Like(NodePtr value, bool is_negated) {
  const Token& word = cursor_.Next("");
  const std::string name = absl::AsciiStrToLower(word.value);
  const auto test = [&](syntax::Expressions operands) {
    const NodePtr like = Operator(word.offset, name, std::move(operands));
    return is_negated ? Operator(word.offset, "not", {like}) : like;
  };
  if (cursor_.SeesAny({"ANY (", "SOME (", "ALL ("})) {
    const bool needs_all = cursor_.Next("").Is("ALL");
    syntax::Expressions tests;
    for (const NodePtr& pattern : BracketedList()) tests.push_back(test({value, pattern}));
    if (tests.empty()) cursor_.FailExpecting("at least one pattern before this");
    return tests.size() == 1 ? tests[0] : Operator(word.offset, needs_all ? "and" : "or", tests);
  }
  syntax::Expressions operands = {std::move(value), Binary()};
  if (cursor_.Accept("ESCAPE"))
    operands.push_back(Literal(word.offset, kString, Value::Text(cursor_.String())));
  return test(std::move(operands));
}

syntax::ExpressionPtr QueryParser::Predicate(NodePtr value) {
  const size_t start = offset();
  const bool is_is = cursor_.Accept("IS");
  const bool is_negated = (is_is || cursor_.SeesAny({"NOT BETWEEN", "NOT IN", "NOT LIKE",
                                                     "NOT ILIKE", "NOT RLIKE", "NOT REGEXP"})) &&
                          cursor_.Accept("NOT");
  const auto negated_if = [&](bool negates, const NodePtr& test) {
    return negates ? Operator(start, "not", {test}) : test;
  };
  if (is_is) {
    if (cursor_.Accept("NULL"))
      return Operator(start, is_negated ? "isnotnull" : "isnull", {value});
    if (cursor_.Accept("UNKNOWN"))
      return Operator(start, is_negated ? "is not unknown" : "is unknown", {value});
    if (cursor_.SeesAny({"TRUE", "FALSE"}))
      return negated_if(is_negated, Operator(start, "<=>", {value, Primary()}));
    if (!cursor_.Accept("DISTINCT FROM"))
      cursor_.FailExpecting("NULL, TRUE, FALSE or DISTINCT FROM");
    return negated_if(!is_negated, Operator(start, "<=>", {value, Binary()}));
  }
  if (cursor_.Accept("BETWEEN")) {
    const NodePtr lower = Binary();
    cursor_.Expect("AND");
    return negated_if(is_negated, Operator(start, "between", {value, lower, Binary()}));
  }
  if (cursor_.AcceptAny({"RLIKE", "REGEXP"}))
    return negated_if(is_negated, Operator(start, "rlike", {value, Binary()}));
  if (cursor_.SeesAny({"LIKE", "ILIKE"})) return Like(std::move(value), is_negated);
  if (!cursor_.Sees("IN (")) return value;
  cursor_.Expect("IN");
  if (SeesBracketedQuery()) {
    const bool is_row = value->kind == Node::Kind::kCall && value->name == "struct";
    return negated_if(is_negated,
                      Finish({.kind = Node::Kind::kInSubquery,
                              .offset = start,
                              .arguments = is_row ? value->arguments : std::vector{value},
                              .query = BracketedQuery()}));
  }
  if (cursor_.Sees("( )")) FailAt(offset(), "IN needs at least one value");
  syntax::Expressions operands = BracketedList();
  operands.insert(operands.begin(), std::move(value));
  return negated_if(is_negated, Operator(start, "in", std::move(operands)));
}

syntax::ExpressionPtr QueryParser::Binary(int min_precedence) {
  NodePtr left = Unary();
  while (true) {
    const size_t start = offset();
    const BinaryOperator& found =
        *std::ranges::find_if(kBinaryOperators, [&](const BinaryOperator& each) {
          return each.precedence == 0 || cursor_.Sees(each.symbols);
        });
    if (found.precedence <= min_precedence || cursor_.SeesAny({"DIV ,", "DIV FROM"})) return left;
    if (cursor_.SeesAny({"- >", "= >"})) cursor_.FailExpecting("an operator");
    cursor_.Expect(found.symbols);
    syntax::Expressions operands = {left, Binary(found.precedence)};
    if (found.name == "concat") {
      while (cursor_.Accept("| |")) operands.push_back(Binary(found.precedence));
    }
    left = found.name == "!=" ? Operator(start, "not", {Operator(start, "=", std::move(operands))})
                              : Operator(start, std::string(found.name), std::move(operands));
  }
}

syntax::ExpressionPtr QueryParser::Unary() {
  const size_t start = offset();
  NodePtr value;
  if (std::optional<Node> literal = ParseLiteral(cursor_, dialect_)) {
    value = Finish(*std::move(literal));
  } else if (cursor_.SeesAny({"-", "+", "~"})) {
    const Level level(*this);
    const Token& sign = cursor_.Next("");
    return Operator(start, sign.Is("-") ? "negative" : sign.Is("+") ? "positive" : "~", {Unary()});
  } else {
    value = Primary();
  }
  while (true) {
    const size_t at = offset();
    if (cursor_.Accept("[")) {
      value = Operator(at, "[]", {value, Expression()});
      cursor_.Expect("]");
    } else if (cursor_.Accept(".")) {
      value = Finish({.kind = Node::Kind::kField,
                      .offset = offset(),
                      .name = cursor_.Name("a field"),
                      .arguments = {value}});
    } else {
      return value;
    }
  }
}

syntax::ExpressionPtr QueryParser::Primary() {
  const size_t start = offset();
  if (std::optional<Node> literal = ParseLiteral(cursor_, dialect_))
    return Finish(*std::move(literal));
  if (const NodePtr lambda = Lambda()) return lambda;
  if (cursor_.Sees("(")) return Bracketed();
  if (cursor_.Accept("*")) return Finish({.kind = Node::Kind::kStar, .offset = start});
  if (cursor_.Accept(":"))
    return Finish(
        {.kind = Node::Kind::kParameter, .offset = start, .name = cursor_.Name("a parameter")});
  const bool begins_clause =
      SeesClause() || cursor_.SeesAny({"AND", "OR", "THEN", "WHEN", "SELECT"});
  if (cursor_.at_end() || cursor_.rest()[0].kind == Token::Kind::kSymbol ||
      (begins_clause && !cursor_.Sees("WINDOW (")))
    cursor_.FailExpecting("a value");
  const TokenCursor after(cursor_.rest().subspan(1));
  if (cursor_.Sees("CASE") && !after.at_end() && !after.SeesAny({",", ")", "FROM", "AS", ".", "="}))
    return Case();
  if (dialect_ == Dialect::kFlink && cursor_.SeesAny({"ARRAY [", "MAP ["})) {
    const std::string name = absl::AsciiStrToLower(cursor_.Name());
    return Operator(start, name, BracketedList());
  }
  if (after.Sees("(") && !cursor_.Sees("IDENTIFIER")) return Call();
  syntax::Names names = DottedName();
  const bool is_star = cursor_.Accept(". *");
  return Finish({.kind = is_star ? Node::Kind::kStar : Node::Kind::kName,
                 .offset = start,
                 .names = std::move(names)});
}

syntax::Names QueryParser::DottedName() {
  const size_t start = offset();
  if (cursor_.Accept("IDENTIFIER (")) {
    const std::string text = cursor_.String();
    cursor_.Expect(")");
    try {
      const std::vector<Token> tokens = ScriptReader(text, dialect_).NextStatement();
      QueryParser inner(tokens, dialect_);
      if (inner.cursor_.Sees("IDENTIFIER (")) inner.cursor_.FailExpecting("a name");
      syntax::Names names = inner.DottedName();
      inner.ExpectEnd();
      return names;
    } catch (const Error& error) {
      FailAt(start, "within IDENTIFIER, ", error.what());
    }
  }
  syntax::Names names;
  do {
    names.push_back(cursor_.Name());
  } while (!cursor_.Sees(". *") && cursor_.Accept("."));
  return names;
}

// Null if none is next.
syntax::ExpressionPtr QueryParser::Lambda() {
  TokenCursor ahead = cursor_;
  const bool has_brackets = ahead.Accept("(");
  syntax::Names parameters;
  do {
    if (ahead.at_end() || !ahead.rest()[0].is_name()) return nullptr;
    parameters.push_back(ahead.Name());
  } while (has_brackets && ahead.Accept(","));
  if ((has_brackets && !ahead.Accept(")")) || !ahead.Accept("- >")) return nullptr;
  const size_t start = std::exchange(cursor_, ahead).offset();
  return Finish({.kind = Node::Kind::kLambda,
                 .offset = start,
                 .names = std::move(parameters),
                 .arguments = {Expression()}});
}

// An expression that may have `AS name` after it.
syntax::ExpressionPtr QueryParser::Labelled() {
  NodePtr value = Expression();
  const std::string label = Alias(/*is_of_table=*/false);
  if (label.empty()) return value;
  Node labelled = *value;
  labelled.label = label;
  return Finish(std::move(labelled));
}

syntax::ExpressionPtr QueryParser::Bracketed() {
  const size_t start = offset();
  if (SeesBracketedQuery())
    return Finish({.kind = Node::Kind::kSubquery, .offset = start, .query = BracketedQuery()});
  cursor_.Expect("(");
  syntax::Expressions fields = {Labelled()};
  while (cursor_.Accept(",")) fields.push_back(Labelled());
  if (fields.size() == 1 && !fields[0]->label.empty())
    FailAt(start, "an alias belongs after the bracket");
  cursor_.Expect(")");
  return fields.size() == 1 ? fields[0] : Operator(start, "struct", std::move(fields));
}

// "case" has conditions and results in turn, and perhaps a last result. "case of" has the tested
// value before those.
syntax::ExpressionPtr QueryParser::Case() {
  const size_t start = cursor_.Next("").offset;
  syntax::Expressions operands;
  const bool has_subject = !cursor_.Sees("WHEN");
  if (has_subject) operands.push_back(Expression());
  do {
    cursor_.Expect("WHEN");
    operands.push_back(Expression());
    cursor_.Expect("THEN");
    operands.push_back(Expression());
  } while (cursor_.Sees("WHEN"));
  if (cursor_.Accept("ELSE")) operands.push_back(Expression());
  cursor_.Expect("END");
  return Operator(start, has_subject ? "case of" : "case", std::move(operands));
}

syntax::Expressions QueryParser::List() {
  syntax::Expressions items = {Expression()};
  while (cursor_.Accept(",")) items.push_back(Expression());
  return items;
}

// It may be empty.
syntax::Expressions QueryParser::BracketedList() {
  const char* closing = cursor_.Accept("[") ? "]" : (cursor_.Expect("("), ")");
  syntax::Expressions items = cursor_.Sees(closing) ? syntax::Expressions() : List();
  cursor_.Expect(closing);
  return items;
}

syntax::ExpressionPtr ParseExpression(Tokens tokens, Dialect dialect) {
  QueryParser parser(tokens, dialect);
  syntax::ExpressionPtr expression = parser.Expression();
  parser.ExpectEnd();
  return expression;
}

}  // namespace parka::sql
