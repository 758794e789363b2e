// Parses queries, expressions and types by Spark's grammar, which also serves for Flink's SQL.
#pragma once

#include "sql/parser/syntax.h"
#include "sql/parser/tokens.h"

namespace parka::sql {

// Operators, calls and subqueries within each other. A list, or a run of ANDs or ORs, is one level.
inline constexpr int kMaxExpressionDepth = 1000;
// Joins, subqueries and set operations of different kinds, on top of each other.
inline constexpr int kMaxRelationDepth = 500;

// These take all the tokens. A mistake throws ErrorInScript.
syntax::RelationPtr ParseQuery(Tokens tokens, Dialect dialect);
syntax::ExpressionPtr ParseExpression(Tokens tokens, Dialect dialect);

Type ParseDataType(TokenCursor& cursor, Dialect dialect);
// A type, or the fields of a struct as "a INT, b STRING".
Type ParseSchemaText(std::string_view text);

// The parser itself. Its parts are in query_parser.cc, table_parser.cc, expression_parser.cc and
// call_parser.cc.
class QueryParser {
 public:
  QueryParser(Tokens tokens, Dialect dialect) : cursor_(tokens), dialect_(dialect) {}

  syntax::RelationPtr Query();
  syntax::ExpressionPtr Expression();
  void ExpectEnd() const { cursor_.ExpectEnd(); }

 private:
  using Node = syntax::Expression;
  using NodePtr = syntax::ExpressionPtr;
  using RelationPtr = syntax::RelationPtr;

  // Counts a level of recursion while it lives.
  class Level {
   public:
    explicit Level(QueryParser& parser);
    ~Level() { --parser_.depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    QueryParser& parser_;
  };

  // Queries.
  bool SeesQuery(TokenCursor ahead) const;
  bool SeesBracketedQuery() const;
  RelationPtr BracketedQuery();
  RelationPtr SetOperations(bool is_intersection);
  RelationPtr QueryPrimary();
  RelationPtr Select(RelationPtr from);
  RelationPtr OrderAndLimit(RelationPtr query);
  std::vector<syntax::Grouping> GroupBy();
  std::vector<syntax::Expressions> GroupingSets();
  void WindowClause(syntax::Select& select);
  std::vector<syntax::Item> Items();
  std::vector<syntax::SortItem> SortItems();
  bool SeesClause() const;
  std::string Alias(bool is_of_table);
  syntax::Names BracketedNames();
  static RelationPtr Finish(size_t offset, decltype(syntax::Relation::node) node,
                            const std::vector<RelationPtr>& inputs = {});
  static syntax::Select SelectAllFrom(RelationPtr input);

  // What follows FROM.
  RelationPtr From();
  RelationPtr Joins(RelationPtr left, bool follows_comma);
  RelationPtr TablePrimary();
  RelationPtr NamedTable();
  RelationPtr InlineTable();
  RelationPtr Sample(RelationPtr input);
  RelationPtr WithAlias(RelationPtr input, bool is_subquery = false);
  RelationPtr LateralView(const RelationPtr& input);
  RelationPtr Pivot(const RelationPtr& input);
  RelationPtr Unpivot(const RelationPtr& input);

  // Expressions.
  NodePtr Connective(bool is_or);
  NodePtr Negation();
  NodePtr Predicate(NodePtr value);
  NodePtr Like(NodePtr value, bool is_negated);
  NodePtr Binary(int min_precedence = 0);
  NodePtr Unary();
  NodePtr Primary();
  NodePtr Bracketed();
  NodePtr Case();
  NodePtr Lambda();
  syntax::Expressions List();
  syntax::Expressions BracketedList();
  NodePtr Labelled();
  syntax::Names DottedName();
  size_t offset() const { return cursor_.offset(); }
  static NodePtr Finish(Node node);
  static NodePtr Operator(size_t offset, std::string name, syntax::Expressions arguments);
  static NodePtr Literal(size_t offset, const Type& type, Value value);

  // Calls.
  NodePtr Call();
  bool SpecialArguments(Node& call);
  void CallSuffixes(Node& call);
  syntax::Window Window();
  syntax::FrameBound FrameBound();

  TokenCursor cursor_;
  Dialect dialect_;
  int depth_ = 0;
};

}  // namespace parka::sql
