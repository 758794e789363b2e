// The columns that names can find at one place in a query.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sql/functions/expression.h"
#include "sql/parser/syntax.h"

namespace parka::sql {

struct Column {
  enum class Visibility {
    kVisible,
    kByName,           // Left out of `*`.
    kByQualifiedName,  // The other side's column of a join with USING.
  };

  std::string name;
  ExprPtr value;            // A kColumn.
  syntax::Names qualifier;  // Its table's alias, or its catalog, database and name.
  Visibility visibility = Visibility::kVisible;

  bool is_visible() const { return visibility == Visibility::kVisible; }
};

// Spark compares names in any case.
bool IsSameName(std::string_view left, std::string_view right);

class Scope {
 public:
  struct Match {
    const Column* column = nullptr;
    size_t names_used = 0;  // Those after them are fields.
  };

  // `outer` is that of the enclosing query, and must outlive this.
  explicit Scope(const std::vector<Column>& columns = {}, const Scope* outer = nullptr);

  void Add(const Column& column);
  // Not in the outer scopes. It fails if the name is ambiguous.
  Match Find(const syntax::Names& names, size_t offset) const;
  // What `qualifier.*` stands for.
  std::vector<Column> Expand(const syntax::Names& qualifier) const;
  bool Has(const Expression& column) const { return ids_.contains(column.id); }

  const std::vector<Column>& columns() const { return columns_; }
  const Scope* outer() const { return outer_; }

  // Those of these columns that subqueries have used.
  mutable Exprs correlated;

 private:
  std::vector<Column> columns_;
  std::unordered_multimap<std::string, size_t> by_name_;
  std::unordered_set<int> ids_;
  const Scope* outer_;
};

}  // namespace parka::sql
