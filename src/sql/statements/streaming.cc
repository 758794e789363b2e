#include "sql/statements/streaming.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "engine/follower.h"
#include "engine/scan/changelog.h"

namespace parka {
namespace {

// Whether each row of the result comes from one row of one table.
bool IsRowByRow(Tokens query) {
  const auto combines_rows = [](const Token& token) {
    return token.IsAnyOf({"SELECT", "JOIN", "GROUP", "HAVING", "ORDER", "SORT", "OVER", "UNION",
                          "EXCEPT", "INTERSECT", "LIMIT", "OFFSET", "QUALIFY", "SAMPLE",
                          "TABLESAMPLE", "PIVOT"});
  };
  TokenCursor cursor(query);
  if (!cursor.Accept("SELECT") || cursor.Sees("DISTINCT") ||
      std::ranges::any_of(cursor.rest(), combines_rows))
    return false;
  cursor.Until({"FROM"});
  return cursor.Accept("FROM") && TokenCursor(cursor.Until({"WHERE"})).Items().size() == 1;
}

// The query's columns begin with a row's kind, and then that kind with its tag.
constexpr int kTagColumn = 1;

// Runs the query on each commit's changes.
class Stream {
 public:
  Stream(QueryRunner& queries, ComposedSql sql, int64_t limit, bool is_filtered,
         const FollowedTable& followed, const OperationContext& ctx)
      : queries_(queries),
        ctx_(ctx),
        sql_(std::move(sql)),
        rows_left_(limit),
        interval_millis_(FollowIntervalMillis(followed.options)),
        follower_(Follower::Since(followed.table, followed.start)),
        tagged_schema_(Run({ChangelogSchema(*followed.table.Read().schema()), {}}).schema),
        schema_(Unwrap(tagged_schema_->RemoveField(kTagColumn))) {
    if (is_filtered) follower_.GiveUpdatesAs(UpdateForm::kTagged);
  }

  const SchemaPtr& schema() const { return schema_; }

  BatchPtr Next() {
    while (rows_left_ > 0) {
      if (const BatchPtr batch = batches_()) {
        const BatchPtr rows = changes_.Resolve(batch, kTagColumn)->Slice(0, rows_left_);
        rows_left_ -= rows->num_rows();
        return rows;
      }
      batches_ = StreamOf({});
      const std::optional<Follower::Step> step = follower_.Next();
      if (!step) return Wait();
      const Rows rows = Run(*step);
      if (!rows.schema->Equals(*tagged_schema_))
        Fail(ErrorKind::kConflict, "the columns of ", follower_.table().path(),
             " have changed. Run the query again");
      batches_ = rows.batches;
      changes_ = FilteredChanges();
    }
    return nullptr;
  }

 private:
  Rows Run(const Follower::Step& step) {
    const FieldPtr kind = step.schema->field(0)->WithName(kChangeKindColumn);
    std::optional<SuppliedRows>& supplied = queries_.engine().scans().supplied;
    supplied = {Unwrap(step.schema->SetField(0, kind)), step.rows};
    const absl::Cleanup withdraw = [&] { supplied.reset(); };
    return queries_.Query(sql_, {&follower_.table()});
  }

  BatchPtr Wait() {
    constexpr int64_t kLongestNapMillis = 50;
    if (std::exchange(is_waiting_, true)) {
      ctx_.CheckCancelled();
      const int64_t nap = std::min(kLongestNapMillis, interval_millis_ - waited_millis_);
      ctx_.clock().SleepMillis(nap);
      waited_millis_ += nap;
    }
    if (waited_millis_ >= interval_millis_) {
      follower_.Poll();
      waited_millis_ = 0;
      is_waiting_ = false;
    }
    return Unwrap(arrow::RecordBatch::MakeEmpty(schema_));
  }

  QueryRunner& queries_;
  const OperationContext& ctx_;
  ComposedSql sql_;
  int64_t rows_left_;
  int64_t interval_millis_;
  Follower follower_;
  SchemaPtr tagged_schema_;
  SchemaPtr schema_;
  FilteredChanges changes_;
  BatchStream batches_ = StreamOf({});
  bool is_waiting_ = false;
  int64_t waited_millis_ = 0;
};

}  // namespace

std::optional<Rows> FollowQuery(QueryRunner& queries, Tokens query, const OperationContext& ctx) {
  const std::optional<FollowedTable> followed = queries.engine().scans().followed;
  int64_t limit = INT64_MAX;
  if (query.size() > 2 && query[query.size() - 2].Is("LIMIT") &&
      absl::SimpleAtoi(query.back().value, &limit))
    query = query.first(query.size() - 2);
  if (!followed || !IsRowByRow(query)) return std::nullopt;
  const std::string kind = ChangelogSchema(*followed->table.Read().schema())->field(0)->name();
  const ComposedSql sql(absl::StrCat("SELECT substring(", kChangeKindColumn, ", 1, 2) AS ", kind,
                                     ", ", kChangeKindColumn, ","),
                        query.subspan(1));
  const bool is_filtered =
      std::ranges::any_of(query, [](const Token& token) { return token.Is("WHERE"); });
  try {
    const auto stream = std::make_shared<Stream>(queries, sql, limit, is_filtered, *followed, ctx);
    return Rows{stream->schema(), [stream] { return stream->Next(); }};
  } catch (const Error& error) {
    // Only an aggregate can't have the row's kind added to its columns.
    if (absl::StrContains(error.what(), kChangeKindColumn)) return std::nullopt;
    throw;
  }
}

}  // namespace parka
