#include "sql/row_query.h"

#include "common/error.h"
#include "common/text.h"
#include "sql/parser/query_parser.h"
#include "sql/parser/quoting.h"
#include "sql/query_runner.h"
#include "sql/settings.h"

namespace parka {
namespace {

// Hudi Streamer calls the rows <SRC>. A WITH clause may have a `source` of its own.
constexpr const char* kSourceMark = "<SRC>";

ComposedSql TransformQuery(std::string_view query) {
  ScriptReader reader(query, Dialect::kSpark);
  const std::vector<Token> tokens = reader.NextStatement();
  if (!TokenCursor(tokens).SeesAny({"SELECT", "WITH", "("}) || !reader.NextStatement().empty())
    Fail(ErrorKind::kUsage,
         "a transform is one query, such as: SELECT id, upper(name) AS name FROM source");
  ComposedSql sql;
  for (TokenCursor cursor(tokens); !cursor.at_end();) {
    if (cursor.Accept("< SRC >")) {
      sql.Add(QuoteName(kSourceMark));
    } else {
      sql.Add(Tokens(&cursor.Next(""), 1));
    }
  }
  sql::ParseQuery(sql.tokens(), Dialect::kSpark);  // So that a mistake shows before any row comes.
  return sql;
}

class DuckDbRowQuery : public RowQuery {
 public:
  DuckDbRowQuery(const OperationContext& ctx, std::string_view query,
                 const SqlParameters& parameters = {})
      : text_(query), sql_(TransformQuery(text_)), queries_(ctx, nullptr, Dialect::kSpark) {
    if (!parameters.empty())
      queries_.Configure({}, {.parameters = ValuesOfParameters(parameters, Dialect::kSpark)});
  }

  DuckDbRowQuery(const OperationContext& ctx, const FunctionCall& call)
      : queries_(ctx, nullptr, Dialect::kSpark) {
    std::vector<std::string> arguments;
    arguments.reserve(call.arguments.size());
    for (const auto& text : call.arguments) arguments.push_back(text ? QuoteText(*text) : "x");
    sql_ = ComposedSql(absl::StrCat("SELECT ", call.function, "(", JoinList(arguments, ", "),
                                    ") FROM source AS t(x)"));
    // Text that isn't a time is null, as no write should fail for it.
    queries_.Configure({}, {.zone = sql::ZoneNamed(call.time_zone),
                            .zone_name = call.time_zone,
                            .fails_on_legacy_times = false});
  }

  Rows Run(SuppliedRows rows) override {
    queries_.Begin(nullptr);
    queries_.engine().scans().supplied = std::move(rows);
    for (const char* name : {"source", kSourceMark})
      queries_.CreateViewOfScan(name, "supplied_rows('source')");
    return queries_.Query(sql_);
  }

 private:
  std::string text_;
  ComposedSql sql_;
  QueryRunner queries_;
};

}  // namespace

std::unique_ptr<RowQuery> PrepareRowQuery(const OperationContext& ctx, std::string_view query) {
  return std::make_unique<DuckDbRowQuery>(ctx, query);
}

std::unique_ptr<RowQuery> PrepareRowFilter(const OperationContext& ctx, std::string_view condition,
                                           const SqlParameters& parameters) {
  ComposedSql::Condition(condition, Dialect::kSpark);  // Throws unless it is one expression.
  return std::make_unique<DuckDbRowQuery>(
      ctx, absl::StrCat("SELECT * FROM source WHERE (", condition, "\n)"), parameters);
}

std::unique_ptr<RowQuery> PrepareRowFunction(const OperationContext& ctx,
                                             const FunctionCall& call) {
  return std::make_unique<DuckDbRowQuery>(ctx, call);
}

std::string QueryOfScript(std::string_view script) {
  ScriptReader reader(script, Dialect::kSpark);
  std::vector<std::string> views;
  std::vector<Token> statement = reader.NextStatement();
  if (statement.empty()) Fail(ErrorKind::kInvalidInput, "it has no query");
  for (std::vector<Token> next; !(next = reader.NextStatement()).empty(); statement = next) {
    TokenCursor cursor(statement);
    if (!cursor.AcceptAny({"CREATE OR REPLACE TEMPORARY VIEW", "CREATE OR REPLACE TEMP VIEW",
                           "CREATE TEMPORARY VIEW", "CREATE TEMP VIEW", "CACHE LAZY TABLE",
                           "CACHE TABLE"})) {
      Fail(ErrorKind::kUnsupported, "line ", statement[0].line,
           ": before the last query, Parka takes only CREATE TEMPORARY VIEW and CACHE TABLE, each "
           "with AS and a query");
    }
    const std::string_view name = cursor.Next("a name").raw;
    cursor.Expect("AS");
    if (cursor.at_end()) cursor.FailExpecting("a query");
    views.push_back(absl::StrCat(name, " AS (", TextOf(cursor.rest()), ")"));
  }
  if (views.empty()) return std::string(TextOf(statement));
  return absl::StrCat("WITH ", JoinList(views, ", "), " SELECT * FROM (", TextOf(statement), ")");
}

Predicate PredicateOf(const OperationContext& ctx, const SchemaPtr& columns,
                      std::string_view condition) {
  QueryRunner queries(ctx, nullptr, Dialect::kSpark);
  queries.engine().scans().supplied = {columns};
  try {
    const ComposedSql query("SELECT * FROM supplied_rows('source') WHERE",
                            ComposedSql::Condition(condition, Dialect::kSpark));
    queries.Query(query.tokens(), {}, [](const std::string& sql) { return "EXPLAIN " + sql; });
  } catch (const Error&) {
    ctx.CheckCancelled();
    return {};
  }
  return queries.engine().scans().explained;
}

}  // namespace parka
