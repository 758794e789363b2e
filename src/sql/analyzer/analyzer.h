// The analysis of one query's relations. Its parts are in analyzer.cc (joins, set operations and
// WITH), tables.cc, select.cc and pivots.cc. Expressions are in resolver.h.
#pragma once

#include <string>
#include <vector>

#include "sql/analyzer/analysis.h"
#include "sql/analyzer/scope.h"
#include "sql/functions/call_site.h"

namespace parka::sql {

// Rows, as far as they are analyzed.
struct Plan {
  // What follows FROM in DuckDB's SQL. It has at least these columns, under their unique names.
  std::string from;
  std::vector<Column> columns;
  bool is_join = false;

  std::vector<Column> visible() const;
};

class Analyzer {
 public:
  explicit Analyzer(const Environment& environment)
      : environment_(environment), settings_(environment.settings) {}

  AnalyzedQuery Run(const syntax::Relation& query);
  // `outer` has what a subquery may refer to, or is null.
  Plan Analyze(const syntax::Relation& relation, const Scope* outer);

  const SettingsPtr& settings() const { return settings_; }
  Backend& backend() const { return environment_.backend; }
  // Where an error about this place is shown: within a view, that is where the view is used.
  size_t Place(size_t offset) const { return view_use_ ? view_use_->offset : offset; }
  CallSite CallAt(size_t offset, std::string name, Exprs arguments = {}) const;
  std::string Sql(const ExprPtr& expression) const;

  // A column with a name of its own in DuckDB.
  ExprPtr NewColumn(std::string_view name, const Type& type);
  // Adds to the rows each of `values` as the column at the same index.
  void AddColumns(Plan& plan, const Exprs& values, const Exprs& columns) const;
  void Filter(Plan& plan, const ExprPtr& condition) const;
  // "SELECT values FROM ...", with these types. `as_keys` is for rows that are to be told apart.
  std::string SelectAs(const Plan& plan, const std::vector<Type>& types, size_t offset,
                       bool as_keys = false) const;
  // Repeats each row for each struct that a generator gives, and returns the structs' fields.
  std::vector<Column> Generate(Plan& plan, const ExprPtr& generator, bool is_outer);
  static Plan OneRow() { return {"(SELECT 1)"}; }

  // Whether any query so far has ORDER BY, so that later ones may get their rows in order.
  bool has_sorted = false;
  // The aggregations so far that have no GROUP BY, and whose rows depend on an outer query's.
  int correlated_totals = 0;
  // For each alias of an IN subquery, in lower case: whether a condition has used it.
  std::multimap<std::string, std::shared_ptr<bool>> membership_aliases;

 private:
  struct CommonTable {
    std::string name;
    std::string sql_name;
    std::vector<Field> columns;
  };
  struct ViewUse {
    const View* view;
    size_t offset;
  };

  Plan Visit(const syntax::Table& table, size_t offset, const Scope* outer);
  Plan Visit(const syntax::TableFunction& function, size_t offset, const Scope* outer);
  Plan Visit(const syntax::DuckDbTable& table, size_t /*offset*/, const Scope* /*outer*/) {
    return Scan(table.sql);
  }
  Plan Visit(const syntax::InlineTable& table, size_t offset, const Scope* outer);
  Plan Visit(const syntax::Aliased& aliased, size_t offset, const Scope* outer);
  Plan Visit(const syntax::Join& join, size_t offset, const Scope* outer);
  Plan Visit(const syntax::LateralView& view, size_t offset, const Scope* outer);
  Plan Visit(const syntax::Pivot& pivot, size_t offset, const Scope* outer);
  Plan Visit(const syntax::Unpivot& unpivot, size_t offset, const Scope* outer);
  Plan Visit(const syntax::Select& select, size_t offset, const Scope* outer);
  Plan Visit(const syntax::SetOperation& operation, size_t offset, const Scope* outer);
  Plan Visit(const syntax::With& with, size_t offset, const Scope* outer);

  // New columns for those of a table expression, by their position.
  Plan Rename(const std::string& table, const std::vector<Field>& fields);
  // For a table function or a file, as DuckDB binds it.
  Plan Scan(const std::string& table);
  ExprPtr WithSubqueriesIn(Plan& left, const ExprPtr& condition);
  Plan ExpandView(const View& view, const std::string& name, size_t offset);
  std::optional<Plan> FindTemporary(const std::string& name, size_t offset);
  std::optional<Plan> FindStored(const TableName& name, size_t offset);
  std::string ScanArguments(const syntax::Table& table);

  const Environment& environment_;
  SettingsPtr settings_;
  std::vector<CommonTable> common_tables_;  // The innermost last.
  std::optional<ViewUse> view_use_;
  std::set<std::string> used_views_;
  std::set<std::string> used_stored_views_;
  int next_id_ = 0;
  int depth_ = 0;
  int64_t relation_count_ = 0;
};

// Gives columns other names, all of them or none, and a table's alias.
void ApplyAlias(std::vector<Column>& columns, const std::string& alias, const syntax::Names& names,
                size_t offset);

}  // namespace parka::sql
