// `parka ingest` and `parka read --follow`.

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/terminal_output.h"
#include "connectors/files/convert.h"
#include "connectors/ingest/ingest.h"
#include "engine/follower.h"
#include "engine/sql_runner.h"

namespace parka {
namespace {

Follower StartFollower(const Table& table, const Arguments& arguments, const Location& checkpoint) {
  if (const auto stored =
          checkpoint.storage ? checkpoint.storage->ReadIfExists(checkpoint.path) : std::nullopt)
    return {table, DecodeFile(checkpoint.path, [&] { return FollowPosition::Parse(*stored); })};
  Query start = WithFollowStart(arguments.query, arguments.options);
  if (!start.since) start.since = "earliest";
  return Follower::Since(table, start);
}

// The condition may name `op`, so the tags go in a column of their own.
SuppliedRows ForFilter(const Follower::Step& step) {
  const SchemaPtr schema = Unwrap(
      step.schema->AddField(step.schema->num_fields(), arrow::field("_parka_tag", arrow::utf8())));
  Splits splits = step.rows;
  splits.open = [schema, open = step.rows.open](size_t index) -> BatchStream {
    return [schema, batches = open(index)]() -> BatchPtr {
      const BatchPtr batch = batches();
      return batch ? WithTagsLast(batch, schema) : nullptr;
    };
  };
  return {schema, splits};
}

class ChangeOutputWriter {
 public:
  ChangeOutputWriter(const Arguments& arguments, const OperationContext& ctx)
      : arguments_(arguments), ctx_(ctx), format_(OutputFormat(arguments)) {
    if (format_ == "parquet" || format_ == "json")
      Fail(ErrorKind::kUsage, "changes have no end, which ", format_,
           " needs. Give --format jsonl, csv or table");
    if (!RootOf(arguments.output.empty() ? "" : ResolveLocation(arguments.output)).empty())
      Fail(ErrorKind::kUsage, "a follower's --output is a local file");
    if (arguments.where) filter_ = SqlRunnerFor("--where").PrepareFilter(ctx, *arguments.where);
  }

  void Print(const Follower::Step& step) {
    std::vector<int> columns =
        ChooseColumns(*Unwrap(step.schema->RemoveField(0)), arguments_, arguments_.with_meta);
    for (int& column : columns) ++column;
    columns.insert(columns.begin(), 0);
    UseColumns(Unwrap(Unwrap(arrow::RecordBatch::MakeEmpty(step.schema))->SelectColumns(columns))
                   ->schema());
    bool has_rows = false;
    const auto print = [&](const BatchPtr& batch) {
      if (batch->num_rows() == 0) return;
      std::vector<ArrayPtr> values;
      for (const int column : columns) {
        values.push_back(filter_
                             ? ConvertColumn(batch->column(column), *step.schema->field(column), {})
                             : batch->column(column));
      }
      writer_->Print(MakeBatch(schema_, batch->num_rows(), std::move(values)));
      has_rows = true;
    };
    if (filter_) {
      const Rows rows = filter_->Run(ForFilter(step));
      FilteredChanges changes;
      while (const BatchPtr batch = rows.batches())
        print(changes.Resolve(batch, step.schema->num_fields()));
    } else {
      ReadInOrder(step.rows, ctx_, print);
    }
    if (has_rows) writer_->Flush();
  }

 private:
  void UseColumns(const SchemaPtr& schema) {
    if (writer_ && format_ != "jsonl" && schema->field_names() != schema_->field_names())
      Fail(ErrorKind::kConflict,
           "the table's columns have changed. Run this again, or give --format jsonl or --columns");
    schema_ = schema;
    if (!writer_)
      writer_ = MakeOutputWriter(format_, schema, OpenEndlessOutput(arguments_.output), ctx_);
  }

  const Arguments& arguments_;
  const OperationContext& ctx_;
  std::string format_;
  std::unique_ptr<RowQuery> filter_;
  SchemaPtr schema_;
  std::unique_ptr<OutputWriter> writer_;
};

}  // namespace

void RunFollow(const Arguments& arguments, const OperationContext& ctx) {
  const bool is_endless = arguments.follows || arguments.options.Flag(Option::kFollow);
  const int64_t interval_millis = FollowIntervalMillis(arguments.options);
  ChangeOutputWriter writer(arguments, ctx);
  const Location checkpoint =
      arguments.checkpoint.empty() ? Location() : Locate(ctx, arguments.checkpoint);
  Follower follower = StartFollower(Table::Open(ctx, arguments.path), arguments, checkpoint);
  if (arguments.where) follower.GiveUpdatesAs(UpdateForm::kTagged);
  const auto keep_position = [&] {
    if (checkpoint.storage && follower.position())
      checkpoint.storage->Replace(checkpoint.path, follower.position()->ToJson() + "\n");
  };
  const std::function<bool()> should_stop = StopOnSignals();
  keep_position();
  for (int64_t polled_at = ctx.clock().NowMillis(); !should_stop();) {
    if (const std::optional<Follower::Step> step = follower.Next()) {
      writer.Print(*step);
      keep_position();
      continue;
    }
    if (!is_endless) return;
    SleepUntil(ctx, polled_at + interval_millis, should_stop);
    polled_at = ctx.clock().NowMillis();
    follower.Poll();
  }
}

void RunIngest(const Arguments& arguments, const OperationContext& ctx) {
  constexpr int64_t kUsualCommitMillis = 5'000;
  IngestSettings settings = arguments.ingest;
  settings.should_stop = StopOnSignals();
  if (settings.follows && !settings.commit_millis) settings.commit_millis = kUsualCommitMillis;
  Options options = arguments.options;
  if (settings.streamer.filters_duplicates) {
    const std::string operation = options.Text(Option::kOperation);
    if (operation != "insert" && operation != "bulk_insert")
      Fail(ErrorKind::kUsage, "--filter-dupes is for inserts. Give --op INSERT or BULK_INSERT");
    options.Set(Option::kOperation, "insert");  // A bulk insert looks up no keys.
  }
  Ingest(ctx, arguments.path, settings, options, PrintMessage);
}

}  // namespace parka
