// An expression whose names are resolved, and whose every part has Spark's type. All coercions are
// explicit casts in it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <climits>

#include "sql/types/cast.h"
#include "sql/types/decimal.h"

namespace parka::sql {

// With the expressions that aliases and views stand for written out.
inline constexpr int64_t kMaxExpressionNodes = 4'000'000;

struct Expression;
using ExprPtr = std::shared_ptr<const Expression>;
using Exprs = std::vector<ExprPtr>;

class Arguments;
// What a call gives for one row. Several threads may run it at once.
using Body = std::function<Value(const Arguments&)>;

// The state of an aggregate for one group.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  virtual void Add(std::span<const Value> row) = 0;
  // `other` is of the same class, and its rows come after this one's.
  virtual void Merge(const Accumulator& other) = 0;
  virtual Value Finish() const = 0;
};
using AccumulatorFactory = std::function<std::unique_ptr<Accumulator>()>;

// How a call's arguments reach its body.
enum class Passing : uint8_t {
  kNotNull,  // A null argument makes the result null, and the body isn't run.
  kAll,
  kLazily,  // The body evaluates those that it needs.
};

// What an expression has, at any depth.
enum Trait : uint8_t {
  kHasInput = 1,  // It depends on the row.
  kIsVolatile = 2,
  kHasAggregate = 4,
  kHasWindow = 8,
  kHasGenerator = 16,
};

struct Expression {
  enum class Kind : uint8_t {
    kLiteral,
    kColumn,     // `name` is what it is called in DuckDB, which is unique in the statement.
    kCall,       // Of `body`. If it has `sql`, that gives the same in DuckDB, and faster.
    kLambda,     // Its parameters take the slots from `id`, and its argument is its result.
    kVariable,   // The parameter in the slot `id`.
    kInput,      // Argument `id` of the function by which DuckDB calls us.
    kDuckDb,     // What only `sql` can give: a subquery, or a function of DuckDB's own.
    kAggregate,  // `sql`, which may call the accumulator with the first `id` arguments.
    kWindow,     // The same, with OVER.
    kGrouping,   // Whether the row's grouping set lacks its argument.
    kGenerator,  // Its argument is an array of structs, each of which becomes a row.
  };

  Kind kind;
  Type type;
  // With `sql`, it tells calls apart: two that agree in these and in their arguments are the same.
  std::string name;
  Exprs arguments;
  Value value;
  int id = 0;
  // With a ? for each argument, in order. Any after those are not placeholders.
  std::string sql;
  Body body;
  Passing passing = Passing::kNotNull;
  AccumulatorFactory accumulator;
  // Set if `body` is this plain operation on two numbers whenever the exact result fits.
  std::optional<Operator> arithmetic;
  // The outer columns that a subquery uses.
  Exprs correlated;
  SettingsPtr settings;
  size_t offset = SIZE_MAX;  // In the script.
  // An aggregate whose result follows the order of its rows.
  bool depends_on_order = false;
  // A literal that was written as one, rather than worked out.
  bool is_written = false;

  // Finish sets these from the arguments.
  uint8_t traits = 0;
  int first_free_slot = INT_MAX;
  int depth = 1;
  int64_t node_count = 1;
  size_t hash = 0;

  bool is(Kind other) const { return kind == other; }
  bool has(uint8_t any_of) const { return (traits & any_of) != 0; }
  // Whether it has one value, though working that out may fail.
  bool is_constant() const { return traits == 0 && first_free_slot == INT_MAX; }
};

// Every node is made by this. A constant call becomes a literal, unless it fails: it may then be in
// a branch that is never taken.
ExprPtr Finish(Expression node);

ExprPtr MakeLiteral(const Type& type, Value value);
ExprPtr MakeWrittenLiteral(const Type& type, Value value);
inline ExprPtr MakeNull(const Type& type) { return MakeLiteral(type, Value()); }
inline ExprPtr MakeInteger(int64_t number) { return MakeLiteral(kInt, Value::Integer(number)); }
inline ExprPtr MakeText(std::string text) {
  return MakeLiteral(kString, Value::Text(std::move(text)));
}

// The types must pass CanCast. Gives `input` itself if it has the type.
ExprPtr MakeCast(const ExprPtr& input, const Type& type, CastMode mode, const SettingsPtr& settings,
                 std::optional<size_t> offset = {});
ExprPtr MakeField(const ExprPtr& input, size_t index);
// `input`, or if DuckDB orders or compares its type otherwise than Spark, its sort key.
ExprPtr MakeComparable(const ExprPtr& input);

// With zero in place of each negative zero, as Spark gives the keys of groups.
ExprPtr MakeNormalized(const ExprPtr& input);
// Whether it is a cast that keeps every value, and their order.
bool IsWidening(const Expression& node);

bool AreSame(const Expression& left, const Expression& right);

// From the top down, `replace` gives what takes a node's place, or null to look within it.
ExprPtr Rewrite(const ExprPtr& node, const std::function<ExprPtr(const ExprPtr&)>& replace);

// Also those that its subqueries use.
void ForEachColumn(const ExprPtr& expression, const std::function<void(const ExprPtr&)>& visit);

// Numbers the expressions that differ, from 0.
class ExpressionIndex {
 public:
  std::optional<size_t> Find(const Expression& expression) const;
  size_t Add(const ExprPtr& expression);
  const Exprs& all() const { return all_; }

 private:
  Exprs all_;
  std::unordered_multimap<size_t, size_t> by_hash_;
};

// "" unless it is a boolean, a number or a string.
std::string DuckDbTypeName(const Type& type);

}  // namespace parka::sql
