// The tree that a query in Spark's or Flink's SQL is parsed into. No name in it is resolved yet.
// Nodes are shared and never change, and they don't point into the script.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sql/types/value.h"

namespace parka::sql::syntax {

struct Expression;
struct Relation;
using ExpressionPtr = std::shared_ptr<const Expression>;
using Expressions = std::vector<ExpressionPtr>;
using RelationPtr = std::shared_ptr<const Relation>;
using Names = std::vector<std::string>;

struct SortItem {
  ExpressionPtr key;
  bool is_descending = false;
  bool nulls_first = true;
};

struct FrameBound {
  // In the order that they have in a frame.
  enum class Kind { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };

  Kind kind = Kind::kCurrentRow;
  ExpressionPtr distance;
};

struct Frame {
  bool is_range = false;
  FrameBound first;
  FrameBound last;
};

struct Window {
  std::string name;  // If it stands for one of the WINDOW clause.
  Expressions partition_by;
  std::vector<SortItem> order_by;
  std::optional<Frame> frame;
};

struct Expression {
  enum class Kind {
    kLiteral,      // `value` of `type`.
    kTimeLiteral,  // The text `name` as a `type`, which may depend on the session's zone.
    kName,         // `names`, with dots between.
    kStar,         // All the columns of `names`, or of every table.
    kParameter,    // :name
    kCall,         // The function or operator `name`, of `arguments`.
    kCast,         // To `type`. `name` is "cast" or "try_cast".
    kField,        // The field `name` of the argument.
    kLambda,       // From the parameters `names` to the argument.
    kSubquery,     // The one value of `query`.
    kExists,
    kInSubquery,  // Whether `query` has the row `arguments`.
  };

  Kind kind;
  size_t offset = 0;  // In the script.
  int depth = 1;
  std::string name;
  Names names;
  Expressions arguments;
  Type type;
  Value value;
  RelationPtr query;
  // What it is called as a field of a struct, or as a named argument.
  std::string label;

  // For a call.
  bool is_operator = false;  // Written with symbols or keywords, not as name(arguments).
  bool is_distinct = false;
  bool ignores_nulls = false;
  ExpressionPtr filter;
  std::shared_ptr<const Window> window;
};

// An item of a SELECT. Only a generator has several aliases.
struct Item {
  ExpressionPtr value;
  Names aliases;
};

struct Table {
  Names name;
  bool is_path = false;  // Given as text in quotes.
  ExpressionPtr as_of;
  std::vector<std::pair<std::string, std::string>> options;  // Of Flink's hint.
};

struct TableFunction {
  ExpressionPtr call;
};

// A table expression in DuckDB's SQL. No query is parsed into one.
struct DuckDbTable {
  std::string sql;
};

struct InlineTable {
  std::vector<Expressions> rows;
};

struct Aliased {
  RelationPtr input;
  std::string alias;  // A subquery may have none.
  Names columns;
};

struct Join {
  enum class Kind { kInner, kLeft, kRight, kFull, kSemi, kAnti };

  RelationPtr left;
  RelationPtr right;
  Kind kind = Kind::kInner;
  bool is_lateral = false;
  bool is_natural = false;
  ExpressionPtr condition;
  Names using_columns;
};

struct LateralView {
  RelationPtr input;
  ExpressionPtr generator;
  bool is_outer = false;
  std::string alias;
  Names columns;
};

struct Pivot {
  RelationPtr input;
  std::vector<Item> aggregates;
  Expressions columns;
  std::vector<Item> values;
};

struct Unpivot {
  struct Group {
    Expressions columns;
    std::string alias;
  };

  RelationPtr input;
  bool keeps_nulls = false;
  Names value_columns;
  std::string name_column;
  std::vector<Group> groups;
};

// GROUP BY a, ROLLUP (b, c) has two of these: {{a}} and {{b, c}, {b}, {}}.
struct Grouping {
  std::vector<Expressions> sets;
  bool is_plain = true;
  Expressions keys;  // Of the form GROUP BY a, b GROUPING SETS (...).
};

struct Select {
  bool is_distinct = false;
  std::vector<Item> items;
  RelationPtr from;  // May be null.
  ExpressionPtr where;
  std::vector<Grouping> group_by;
  ExpressionPtr having;
  std::vector<std::pair<std::string, Window>> windows;
  std::vector<SortItem> order_by;
  ExpressionPtr limit;
  ExpressionPtr skip;  // OFFSET
};

struct SetOperation {
  std::string name;  // UNION, INTERSECT or EXCEPT.
  bool keeps_duplicates = false;
  std::vector<RelationPtr> operands;  // From left to right.
};

struct With {
  std::vector<Aliased> tables;
  RelationPtr query;
};

struct Relation {
  size_t offset = 0;
  int depth = 1;
  std::variant<Table, TableFunction, DuckDbTable, InlineTable, Aliased, Join, LateralView, Pivot,
               Unpivot, Select, SetOperation, With>
      node;
};

}  // namespace parka::sql::syntax
