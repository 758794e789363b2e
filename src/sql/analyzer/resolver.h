// Resolves the names in the expressions of one clause, and types them. Its parts are in
// resolver.cc, calls.cc and subqueries.cc.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sql/analyzer/analyzer.h"

namespace parka::sql {

// The aliases of a SELECT, as another of its items or clauses sees them.
struct Aliases {
  const Scope* scope = nullptr;
  // Whether an alias hides this column of the same name. Within an aggregate it never does.
  std::function<bool(const ExprPtr&)> hides;
  // Nor does it within an expression that is one of these. May be null.
  const Exprs* keys = nullptr;
};

class Resolver {
 public:
  // `clause` is for messages. `scope` must outlive this.
  Resolver(Analyzer& analyzer, const Scope& scope, std::string clause)
      : analyzer_(analyzer), scope_(scope), clause_(std::move(clause)) {}

  ExprPtr Resolve(const syntax::Expression& node);
  // One that rows are chosen by.
  ExprPtr ResolveCondition(const syntax::Expression& node);
  ExprPtr ResolveItem(const syntax::Item& item);
  ExprPtr ResolveGenerator(const syntax::Expression& node);
  // What `*` or `name.*` stands for. The values may be fields of a struct.
  std::vector<Column> ExpandStar(const syntax::Expression& star);
  // What Spark calls the column of an expression that has been resolved, and has no alias.
  std::string ColumnName(const syntax::Expression& node) const;
  // How such a name shows the expression within another.
  std::string Shown(const syntax::Expression& node) const;

  // The Traits that the clause may have.
  uint8_t allowed = 0;
  Aliases aliases;
  const std::vector<std::pair<std::string, syntax::Window>>* windows = nullptr;
  // What grouping_id() without arguments takes.
  const Exprs* grouping_keys = nullptr;
  // A further FILTER for every aggregate.
  ExprPtr aggregate_filter;
  bool first_and_last_skip_nulls = false;
  // A call of window(), and the column that stands for it.
  std::pair<ExprPtr, ExprPtr> time_window;

 private:
  struct Variable {
    std::string name;
    ExprPtr value;
  };

  ExprPtr Dispatch(const syntax::Expression& node);
  ExprPtr ResolveAsKey(const syntax::Expression& node);
  ExprPtr ResolveName(const syntax::Expression& node);
  ExprPtr FindColumn(const syntax::Names& names, size_t offset, size_t& names_used);
  [[noreturn]] void FailOnName(const syntax::Names& names, size_t offset) const;
  ExprPtr ResolveField(const ExprPtr& input, const std::string& name, size_t offset) const;
  ExprPtr ResolveTimeLiteral(const syntax::Expression& node);
  ExprPtr ResolveCast(const syntax::Expression& node);

  ExprPtr ResolveCall(const syntax::Expression& node);
  void AddArguments(const syntax::Expression& node, CallSite& call);
  UnboundLambda Unbound(const syntax::Expression& lambda);
  ExprPtr ResolveGrouping(CallSite& call) const;
  ExprPtr ResolveDuckDbCall(CallSite& call, Backend::FunctionKind kind) const;
  const syntax::Window& Definition(const syntax::Window& window, size_t offset) const;
  WindowSpec ResolveWindow(const syntax::Window& given, size_t offset);
  void Allow(Trait trait, const CallSite& call) const;

  void NoteNegation(const syntax::Expression& node);
  void NoteTests(const syntax::Expression& node);
  ExprPtr ResolveSubquery(const syntax::Expression& node);
  void CheckTotals(const syntax::Expression& node, int totals) const;
  ExprPtr WithoutNull(const syntax::Expression& node, const ExprPtr& found, const CallSite& call);

  void NoteForm(const syntax::Expression& node, const CallSite& call);
  std::string ShownCall(const syntax::Expression& node) const;
  std::string ShownWindow(const syntax::Expression& node) const;

  Analyzer& analyzer_;
  const Scope& scope_;
  std::string clause_;
  std::vector<Variable> variables_;  // Each is in the slot of its index.
  bool is_in_aggregate_ = false;
  bool is_in_condition_ = false;
  // The parts of a condition for which null does as well as false.
  std::unordered_set<const syntax::Expression*> filters_;
  // The IN subqueries that an odd number of NOTs stand over.
  std::unordered_set<const syntax::Expression*> negated_;
  // Those whose value Spark's optimizer may test by SQL's rules after all, and whether it does.
  std::unordered_map<const syntax::Expression*, std::shared_ptr<bool>> tested_;
  // For the operators that Spark shows by the types of their operands: $0 and $1 stand for those.
  std::unordered_map<const syntax::Expression*, const char*> forms_;
  // For the nodes whose text depends on what they resolved to.
  std::unordered_map<const syntax::Expression*, std::string> shown_;
};

// " key DESC NULLS LAST", as a template.
void AddSortKey(const ExprPtr& key, const syntax::SortItem& item, SqlTemplate& sql);

}  // namespace parka::sql
