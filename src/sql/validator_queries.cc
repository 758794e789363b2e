#include "sql/validator_queries.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/text.h"
#include "core/schema/value_text.h"
#include "sql/parser/quoting.h"
#include "sql/query_runner.h"

namespace parka {
namespace {

constexpr const char* kBeforeView = "staged_table_before";
constexpr const char* kAfterView = "staged_table_after";

ComposedSql QueryOn(const std::string& view, const ValidatorQuery& query) {
  const std::string text = absl::StrReplaceAll(query.sql, {{"<TABLE_NAME>", view}});
  const std::vector<Token> tokens = ScriptReader(text, Dialect::kSpark).NextStatement();
  if (!TokenCursor(tokens).SeesAny({"SELECT", "WITH", "("}))
    Fail(ErrorKind::kInvalidInput, "it must be a query, such as SELECT count(*) FROM <TABLE_NAME>");
  return ComposedSql(Tokens(tokens)).Detached();
}

// Null if the query gives no row.
BatchPtr FirstRows(const Rows& rows) {
  BatchPtr batch = rows.schema ? rows.batches() : nullptr;
  while (batch && batch->num_rows() == 0) batch = rows.batches();
  return batch;
}

// The first value, as Java's toString gives it for a row that Spark has collected.
std::string CollectedText(const arrow::Array& values) {
  std::string text;
  if (values.type_id() != arrow::Type::TIMESTAMP) {
    AppendJavaText(values, 0, text);
    return text;
  }
  const bool is_millis = As<arrow::TimestampType>(*values.type()).unit() == arrow::TimeUnit::MILLI;
  const int64_t stored = IntegerAt(values, 0);
  text = absl::FormatTime("%E4Y-%m-%d %H:%M:%E*S",
                          is_millis ? absl::FromUnixMillis(stored) : absl::FromUnixMicros(stored),
                          absl::UTCTimeZone());
  return absl::StrContains(text, '.') ? text : text + ".0";
}

// These two return why the query fails, or "" if it passes.
std::string CheckSingleResult(QueryRunner& queries, const ValidatorQuery& query) {
  const BatchPtr rows = FirstRows(queries.Query(QueryOn(kAfterView, query)));
  std::string found;
  if (!rows) {
    found = "no row";
  } else if (rows->num_rows() > 1 && rows->num_columns() > 1) {
    found = "several rows and columns";
  } else if (rows->column(0)->IsNull(0)) {
    found = "null";
  } else if (const std::string text = CollectedText(*rows->column(0)); text != query.expected) {
    found = Quoted(text);
  }
  return found.empty() ? "" : absl::StrCat("it gives ", found, ", not ", Quoted(query.expected));
}

// Java calls two results equal if their intersection has as many rows as the earlier one. So the
// later one may have more, and a result with a repeated row equals none.
std::string CompareResults(QueryRunner& queries, const ValidatorQuery& query) {
  const BatchPtr counts = FirstRows(
      queries.Query(ComposedSql("WITH earlier_result AS (", QueryOn(kBeforeView, query),
                                ") SELECT (SELECT count(*) FROM earlier_result), (SELECT count(*) "
                                "FROM (SELECT * FROM earlier_result INTERSECT SELECT * FROM (",
                                QueryOn(kAfterView, query), ")))")));
  const int64_t earlier = IntegerAt(*counts->column(0), 0);
  const int64_t common = IntegerAt(*counts->column(1), 0);
  if ((common == earlier) == (query.kind == ValidatorQuery::Kind::kEquality)) return "";
  return absl::StrCat("it gives ", Counted(earlier, "row"), " before the write, and ",
                      common == earlier ? "none of them changes"
                                        : absl::StrCat(common,
                                                       " of them after it, not counting "
                                                       "repeats"));
}

}  // namespace

void RunValidatorQueries(const std::vector<ValidatorQuery>& queries,
                         const std::shared_ptr<const Scan>& before,
                         const std::shared_ptr<const Scan>& after) {
  const OperationContext& ctx = *after->snapshot().table().ctx;
  QueryRunner runner(ctx, nullptr, Dialect::kSpark);
  runner.engine().scans().supplied = {.scans = {{kBeforeView, before}, {kAfterView, after}}};
  for (const char* view : {kBeforeView, kAfterView})
    runner.CreateViewOfScan(view, "supplied_rows(" + QuoteText(view) + ")");
  for (const ValidatorQuery& query : queries) {
    const std::string subject = absl::StrCat("the pre-commit validator's query `", query.sql, "`");
    std::string failure;
    try {
      failure = query.kind == ValidatorQuery::Kind::kSingleResult ? CheckSingleResult(runner, query)
                                                                  : CompareResults(runner, query);
    } catch (const Error& error) {
      ctx.CheckCancelled();
      Fail(error.kind(), "nothing was committed, since ", subject, " can't be run: ", error.what());
    }
    if (!failure.empty())
      Fail(ErrorKind::kInvalidInput, subject, " failed: ", failure, ". Nothing was committed");
  }
}

}  // namespace parka
