// One call in a query, as its function sees it: the function checks and converts the arguments,
// and gives the expression that works out the result.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sql/functions/coercion.h"
#include "sql/functions/evaluator.h"

namespace parka::sql {

// DuckDB's SQL with a ? for each of the arguments.
struct SqlTemplate {
  std::string sql;
  Exprs arguments;

  void Add(std::string_view text) { sql += text; }
  void Add(std::string_view before, const ExprPtr& argument, std::string_view after = "") {
    absl::StrAppend(&sql, before, "?", after);
    arguments.push_back(argument);
  }
};

struct WindowSpec {
  SqlTemplate sql;  // OVER (...)
  bool is_ordered = false;
  bool has_frame = false;
};

// A lambda can't be resolved until its function says what the parameters' types are.
struct UnboundLambda {
  size_t parameter_count = 0;
  std::function<ExprPtr(const std::vector<Type>&)> bind;
};

class CallSite {
 public:
  size_t size() const { return arguments.size(); }
  const ExprPtr& operator[](size_t index) const { return arguments.at(index); }
  const Type& type(size_t index) const { return arguments.at(index)->type; }
  bool is_ansi() const { return settings->is_ansi; }

  // Converts an argument as ImplicitType says, or fails.
  const Type& Require(size_t index, std::string_view choices);
  void Convert(size_t index, const Type& type) {
    arguments[index] = CastTo(arguments[index], type);
  }
  // Converts the arguments from `first` on, at every `step`, to their common type.
  Type Unify(Widening widening, size_t first = 0, size_t step = 1);
  Type Unify(Widening widening, const std::vector<size_t>& indices);
  Type CommonTypeOf(const std::vector<Type>& types, Widening widening) const;
  void RequireOrderable(const Type& type) const;
  // Fails unless the argument is the same for every row.
  Value Constant(size_t index) const;
  // The same, and it mustn't be null.
  Value NotNullConstant(size_t index) const;
  // Gives the lambda's result type. The lambda may leave out the last `optional` parameters.
  Type BindLambda(size_t index, std::vector<Type> parameters, size_t optional = 0);

  // A call of `body` on the arguments as they now are. `sql` must give the same in DuckDB.
  ExprPtr Returns(const Type& type, Body body, Passing passing = Passing::kNotNull,
                  std::string sql = "") const;
  // The same on other arguments.
  ExprPtr Compute(Exprs inputs, const Type& type, Body body,
                  Passing passing = Passing::kNotNull) const;
  // One with no arguments that may differ from row to row.
  ExprPtr Volatile(const Type& type, Body body) const;
  // Another function, at the same place.
  ExprPtr Invoke(std::string_view function, Exprs inputs) const;
  ExprPtr CastTo(const ExprPtr& input, const Type& type) const;
  // What `use` makes of a value, which is evaluated once however often `use` repeats it.
  ExprPtr Let(const ExprPtr& value,
              const std::function<ExprPtr(const CallSite&, const ExprPtr&)>& use) const;
  // The function in ANSI mode, with null in place of its errors.
  ExprPtr Try(std::string_view function) const;
  CallSite WithAnsi(bool is_ansi) const;

  // These have the call's DISTINCT, FILTER and OVER. Only rows that meet `condition` count.
  ExprPtr Aggregate(std::string_view duckdb_function, const Exprs& inputs, const Type& type,
                    ExprPtr condition = nullptr) const;
  ExprPtr Accumulate(const Exprs& inputs, const Type& type, AccumulatorFactory make) const;
  // `rows` is an array of structs.
  ExprPtr Generator(const ExprPtr& rows) const;

  template <typename... Parts>
  [[noreturn]] void Fail(const Parts&... problem) const {
    FailWith(absl::StrCat(problem...));
  }
  // Says that the function doesn't take arguments of these types.
  [[noreturn]] void FailOnTypes() const;

  std::string name;
  Exprs arguments;  // Null in place of each unbound lambda.
  SettingsPtr settings;
  size_t offset = SIZE_MAX;
  int slots_in_use = 0;  // By the parameters of enclosing lambdas.
  std::map<size_t, UnboundLambda> lambdas;
  // What each argument would be called as a field of a struct, or "".
  std::vector<std::string> field_names;
  bool is_distinct = false;
  bool ignores_nulls = false;
  bool depends_on_order = false;
  ExprPtr filter;
  const WindowSpec* window = nullptr;

 private:
  [[noreturn]] void FailWith(const std::string& problem) const;
  Expression AggregateNode(SqlTemplate call, const Type& type, ExprPtr condition) const;
};

}  // namespace parka::sql
