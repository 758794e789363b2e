// The commands that may run without end: `parka ingest`, `maintain` and `read --follow`.

#include <arrow/type.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/results.h"
#include "cli/signals.h"
#include "cli/terminal_output.h"
#include "connectors/export/change_feed.h"
#include "connectors/ingest/ingest.h"
#include "connectors/jobs/maintain.h"

namespace parka {
namespace {

class ChangeOutputWriter {
 public:
  ChangeOutputWriter(const Arguments& arguments, const OperationContext& ctx)
      : arguments_(arguments), ctx_(ctx), format_(OutputFormat(arguments)) {
    if (format_ == "parquet" || format_ == "json")
      Fail(ErrorKind::kUsage, "changes have no end, which ", format_,
           " needs. Give --format jsonl, csv or table");
    if (!RootOf(arguments.output.empty() ? "" : ResolveLocation(arguments.output)).empty())
      Fail(ErrorKind::kUsage, "a follower's --output is a local file");
  }

  void Print(const ChangeFeed::Changes& changes) {
    if (writer_ && format_ != "jsonl" && changes.schema->field_names() != schema_->field_names())
      Fail(ErrorKind::kConflict,
           "the table's columns have changed. Run this again, or give --format jsonl or --columns");
    schema_ = changes.schema;
    if (!writer_)
      writer_ = MakeOutputWriter(format_, schema_, OpenEndlessOutput(arguments_.output), ctx_);
    bool has_rows = false;
    changes.read([&](const BatchPtr& batch) {
      writer_->Print(batch);
      has_rows = true;
    });
    if (has_rows) writer_->Flush();
  }

 private:
  const Arguments& arguments_;
  const OperationContext& ctx_;
  std::string format_;
  SchemaPtr schema_;
  std::unique_ptr<OutputWriter> writer_;
};

}  // namespace

void RunFollow(const Arguments& arguments, const OperationContext& ctx) {
  const bool is_endless = arguments.follows || arguments.options.Flag(Option::kFollow);
  const int64_t interval_millis = FollowIntervalMillis(arguments.options);
  ChangeOutputWriter writer(arguments, ctx);
  // Before the checkpoint is first stored, from when on a signal must end it in order.
  const std::function<bool()> should_stop = StopOnSignals();
  ChangeFeed feed(Table::Open(ctx, arguments.path), {.start = arguments.query,
                                                     .options = arguments.options,
                                                     .columns = NamedColumns(arguments),
                                                     .with_meta_columns = arguments.with_meta,
                                                     .where = arguments.where,
                                                     .checkpoint = arguments.checkpoint,
                                                     .restarts = arguments.restarts});
  for (int64_t polled_at = ctx.clock().NowMillis(); !should_stop();) {
    if (const std::optional<ChangeFeed::Changes> changes = feed.Next()) {
      writer.Print(*changes);
      feed.StoreCheckpoint();
      continue;
    }
    if (!is_endless) return;
    SleepUntil(ctx, polled_at + interval_millis, should_stop);
    polled_at = ctx.clock().NowMillis();
    feed.Poll();
  }
}

void RunMaintain(const Arguments& arguments, const OperationContext& ctx) {
  MaintainSettings settings{.metrics_address = arguments.metrics_address};
  if (arguments.follows) {
    settings.interval_millis = static_cast<int64_t>(1000 * arguments.interval_seconds);
    settings.should_stop = StopOnSignals();
  }
  const Table table = Table::Open(ctx, arguments.path);
  PrintJson(MaintainTable(table, settings, arguments.options, PrintMessage), arguments, ctx);
}

void RunIngest(const Arguments& arguments, const OperationContext& ctx) {
  IngestSettings settings = arguments.ingest;
  settings.should_stop = StopOnSignals();
  settings.restarts = arguments.restarts;
  settings.metrics_address = arguments.metrics_address;
  Options options = arguments.options;
  if (settings.streamer.filters_duplicates) {
    const std::string operation = options.Text(Option::kOperation);
    if (operation != "insert" && operation != "bulk_insert")
      Fail(ErrorKind::kUsage, "--filter-dupes is for inserts. Give --op INSERT or BULK_INSERT");
    options.Set(Option::kOperation, "insert");  // A bulk insert looks up no keys.
  }
  PrintJson(Ingest(ctx, arguments.path, settings, options, PrintMessage), arguments, ctx);
}

}  // namespace parka
