// From a parsed query to SQL that DuckDB runs with Spark's results. The analyzer resolves every
// name and type, so DuckDB's binder is left no choice. It knows DuckDB only through Backend.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/functions/expression.h"
#include "sql/parser/syntax.h"
#include "sql/session_catalog.h"

namespace parka::sql {

// An expression that DuckDB hands back to us to work out, by spark_eval(NUMBER, inputs), or an
// aggregate that it does by spark_aggregate.
struct Program {
  ExprPtr expression;
  std::vector<Type> inputs;
};

// A column as DuckDB has bound it.
struct BoundColumn {
  std::string name;
  Type type;
  // Set if DuckDB's type is one that Spark lacks: the DuckDB type to cast it to.
  std::string cast_to;
  bool is_hidden = false;  // Found by its name, but left out of `*`.
};

class Backend {
 public:
  enum class FunctionKind { kNone, kScalar, kAggregate };

  virtual ~Backend() = default;

  // The columns of a query in DuckDB's SQL, and after them any hidden ones of its scan.
  virtual std::vector<BoundColumn> Describe(const std::string& sql) = 0;
  virtual FunctionKind FindFunction(const std::string& name) = 0;
  // Returns its number.
  virtual size_t AddProgram(Program program) = 0;
};

// A view's query is analyzed again at each use, with the settings that it was made under.
struct View {
  syntax::RelationPtr query;
  SessionSettings settings;
  // What the view calls its columns, and what the query did when the view was made.
  std::vector<Field> columns;
  std::vector<std::string> query_names;
  // Those that it uses. Any other name in it is a table's, even if a view takes that name later.
  std::set<std::string> temporary_views;
  std::string name;  // Of a temporary one, as it was spelled.
};

// Throws if case matters, and a name that was looked up isn't spelled as it was defined.
void CheckSpelling(const SessionSettings& settings, std::string_view written,
                   std::string_view defined);

// What a query can refer to. Names are in lower case.
struct Environment {
  Backend& backend;
  const SessionCatalog* catalog;  // May be null.
  const std::map<std::string, View>& temporary_views;
  SettingsPtr settings;
  // Tables that the SQL around the query defines under these names.
  std::map<std::string, std::vector<Field>> outer_tables;
  // The table that a statement changes. Its scan has this name as its alias, unless it has another.
  TableName changed_table;
  // If the rows are to be stored: given the columns' names, the type that each goes to, if any.
  std::function<std::vector<std::optional<Type>>(const std::vector<std::string>&)> targets;
  // Gives each TIMESTAMP of the result as the TIMESTAMP_NTZ that the zone's clocks show.
  bool shows_local_times = false;
};

struct AnalyzedQuery {
  std::string sql;
  std::vector<Field> columns;
  // Those that it uses, at any depth. A stored view's name has its database.
  std::set<std::string> temporary_views;
  std::set<std::string> stored_views;
};

// A mistake throws ErrorInScript.
AnalyzedQuery Analyze(const syntax::Relation& query, const Environment& environment);

// `columns` are other names for those of the query, or none.
View MakeView(syntax::RelationPtr query, const AnalyzedQuery& analyzed,
              const std::vector<std::string>& columns, const SessionSettings& settings);

// Between a view and what a catalog holds of it. `session` gives the time zone if that has none.
StoredView StoredFormOf(const View& view, std::string query);
View ViewOfStored(const StoredView& stored, const SessionSettings& session);

}  // namespace parka::sql
