#include "connectors/ingest/ingest.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include <absl/strings/str_format.h>
#include <arrow/type.h>

#include "common/build_options.h"
#include "common/module.h"
#include "common/text.h"
#include "connectors/files/batch_file.h"
#include "connectors/files/dms.h"
#include "connectors/files/write_files.h"
#include "connectors/ingest/async_services.h"
#include "connectors/ingest/bad_records.h"
#include "connectors/ingest/transform.h"
#include "connectors/ingest/unfilled_rows.h"
#include "connectors/jobs/metrics.h"
#include "connectors/kafka/kafka_source.h"
#include "connectors/streamer/provided_schema.h"
#include "core/config/instant_time.h"
#include "core/merge/unavailable.h"
#include "core/schema/columns.h"
#include "core/timeline/remembered_delete_list.h"

namespace parka {
namespace {

constexpr Metric kIngestCommits = {"parka_ingest_commits_total", "Commits of this job."};
constexpr Metric kIngestRecords = {"parka_ingest_records_total", "Records taken, by outcome."};
constexpr Metric kIngestLag = {"parka_ingest_lag", "What was yet to be taken at the last commit."};
constexpr Metric kIngestLastCommit = {"parka_ingest_last_commit_timestamp_seconds",
                                      "When this job last committed."};

// The table's checkpoint is no longer the one that a micro-batch was read from.
class CheckpointMoved : public Error {
 public:
  CheckpointMoved()
      : Error(ErrorKind::kInvalidInput, "another ingester has moved the checkpoint") {}
};

CheckpointCommits OwnCommits(const Timeline& timeline, const Source& source) {
  return {timeline, std::bind_front(&Source::IsOwn, &source)};
}

std::unique_ptr<Source> MakeSource(const OperationContext& ctx, const IngestSettings& settings,
                                   const Options& options, const std::string& table) {
  const auto check_has_no_restart = [&] {
    if (settings.restarts) Fail(ErrorKind::kUsage, "--restart is for a source that is a table");
  };
  if (settings.from.starts_with("kafka://")) {
    check_has_no_restart();
    if (PARKA_WITH_KAFKA == 0) {
      Fail(ErrorKind::kUnsupported,
           "this build of Parka can't read from Kafka. Build it with -DPARKA_WITH_KAFKA=ON");
    }
    return PARKA_IMPORT("kafka", parka_make_kafka_source)(ctx, settings, options);
  }
  if (settings.skips_expired ||
      !(settings.schema_file + settings.schema_registry + settings.debezium).empty())
    Fail(ErrorKind::kUsage,
         "--schema, --schema-registry, --debezium and --skip-expired are for --from "
         "kafka://HOST:PORT/TOPIC");
  const Location from = Locate(ctx, settings.from, options);
  if (from.path == table) Fail(ErrorKind::kUsage, "a table can't be ingested into itself");
  const StreamerSettings::SourceKind kind = settings.streamer.source;
  if (kind == StreamerSettings::SourceKind::kTable)
    return MakeTableSource(ctx, settings, Table::Open(ctx, from));
  if (const std::optional<Table> source = Table::OpenIfExists(ctx, from)) {
    if (kind == StreamerSettings::SourceKind::kFolder)
      Fail(ErrorKind::kUsage, from.path, " is a Hudi table. Its source class is HoodieIncrSource");
    return MakeTableSource(ctx, settings, *source);
  }
  check_has_no_restart();
  if (!from.storage->is_remote() && !std::filesystem::is_directory(from.path))
    Fail(ErrorKind::kNotFound, "there is no folder at ", from.path,
         ". Check --from, or give single files to `parka write`");
  return MakeFolderSource(
      ctx, settings, from,
      {table, settings.bad_records.empty() ? "" : ResolveLocation(settings.bad_records)});
}

// The columns of a new table. A delete marker that the source has added is not one of them.
SchemaPtr NewColumns(const std::vector<NamedFile>& files, const MicroBatch& micro_batch) {
  const SchemaPtr columns = ColumnsFor(files);
  const int marker = micro_batch.marks_deletes ? columns->GetFieldIndex(kIsDeletedColumn) : -1;
  return marker < 0 ? columns : Unwrap(columns->RemoveField(marker));
}

class Ingester {
 public:
  Ingester(const OperationContext& ctx, const std::string& table, const IngestSettings& settings,
           const Options& options, const std::function<void(const std::string&)>& print)
      : ctx_(ctx),
        settings_(settings),
        options_(options),
        print_(print),
        location_(Locate(ctx, table, options)),
        source_(MakeSource(ctx, settings, options, location_.path)),
        services_(ctx, location_.path, options, print),
        metrics_(location_.path, settings.metrics_address) {
    if (options.Text(Option::kOperation).starts_with("insert_overwrite"))
      Fail(ErrorKind::kUsage,
           "each commit of an overwrite would undo the last. Choose another --op");
    const StreamerSettings& streamer = settings.streamer;
    if (settings.has_transform()) transform_.emplace(ctx, settings);
    if (!streamer.source_schema.path.empty())
      source_schema_.emplace(ctx, streamer.source_schema, source_->added_columns());
    if (!streamer.target_schema.path.empty())
      target_schema_.emplace(ctx, streamer.target_schema, source_->added_columns());
    if (!settings.bad_records.empty()) bad_records_.emplace(ctx, settings.bad_records);
  }

  IngestSummary Run() {
    if (!metrics_.announcement().empty()) print_(metrics_.announcement());
    metrics_.Add(kIngestCommits, 0);
    Resume();
    table_ ? table_->CheckWrite(options_) : CheckCanCreate(location_.path, NewTableOptions());
    if (table_) source_->CheckFits(*table_, options_);
    if (TakesDmsFiles(table_, options_)) source_->ExpectDmsFiles();
    Clock& clock = ctx_.clock();
    int64_t cut_at = reported_at_ = clock.NowMillis();
    while (!settings_.should_stop() && (settings_.follows || !source_->is_caught_up())) {
      const std::optional<MicroBatch> micro_batch =
          source_->Take(settings_.commit_millis ? cut_at + *settings_.commit_millis : INT64_MAX);
      cut_at = clock.NowMillis();
      try {
        if (micro_batch) Commit(*micro_batch);
      } catch (const CheckpointMoved&) {
        if (!std::exchange(has_warned_of_other_ingester_, true))
          ctx_.warn(
              "the table's checkpoint has moved, as by another ingester. Going on from there");
        Resume();
        if (table_) source_->CheckFits(*table_, options_);
      }
    }
    if (totals_.commits == 0) print_(absl::StrCat("Nothing new in ", settings_.from));
    services_.Finish(settings_.should_stop);
    return totals_;
  }

 private:
  void Refresh() { table_ = table_ ? table_->Refreshed() : Table::OpenIfExists(ctx_, location_); }

  // The options of a table that is yet to be made.
  Options NewTableOptions() const {
    Options options = source_->NewTableOptions(options_);
    if (settings_.streamer.generates_keys && !options.Has(Option::kRecordKey))
      options.Set(Option::kRecordKey, "");
    return options;
  }

  void Resume() {
    Refresh();
    if (bad_records_) bad_records_->Forget();
    last_commit_ = {};
    if (!table_) return source_->Resume([] { return nullptr; });
    const Timeline& timeline = table_->timeline();
    CheckpointCommits commits = OwnCommits(timeline, *source_);
    source_->Resume([&]() -> const ExtraMetadata* {
      const std::optional<Instant> commit = commits.Next();
      const ExtraMetadata* metadata = commit ? &timeline.MetadataOf(*commit).extra : nullptr;
      if (commit && last_commit_.empty()) {
        last_commit_ = commit->time;
        if (transform_) transform_->Resume(metadata);
      }
      return metadata;
    });
  }

  void CheckFollowsCheckpoint(const Timeline& now) const {
    if (OwnCommits(now, *source_).Next().value_or(Instant()).time != last_commit_)
      throw CheckpointMoved();
  }

  // The rows, after the source schema, the transform and the target schema.
  OpenRows Reshaped(OpenRows open, const MicroBatch& micro_batch) {
    const auto add_step = [&](auto& step, const std::string& delete_column) {
      open = [&step, delete_column, before = std::move(open)](const Destination& destination) {
        NamedFile result = step.Apply(before, destination, delete_column);
        return result.file ? std::vector{std::move(result)} : std::vector<NamedFile>();
      };
    };
    const std::string marker =
        micro_batch.marks_deletes ? kIsDeletedColumn : source_->delete_column();
    if (source_schema_) add_step(*source_schema_, marker);
    if (transform_) add_step(*transform_, source_->delete_column());
    if (target_schema_) add_step(*target_schema_, marker);
    return open;
  }

  std::vector<NamedFile> Open(const MicroBatch& micro_batch, const Destination& destination) {
    std::vector<NamedFile> files;
    for (const auto* open : {&micro_batch.open_replaced, &micro_batch.open}) {
      if (*open)
        std::ranges::move(Reshaped(*open, micro_batch)(destination), std::back_inserter(files));
    }
    std::erase_if(files, [&](const NamedFile& named) {
      return !named.file ||
             (!table_ && (named.file->schema()->num_fields() == 0 || named.file->parts() == 0));
    });
    return files;
  }

  void Commit(const MicroBatch& micro_batch) {
    Refresh();
    if (table_) CheckFollowsCheckpoint(table_->timeline());
    Options options = table_ ? options_ : NewTableOptions();
    if (table_ && micro_batch.later_write_wins)
      options.Set(Option::kMergeMode, "COMMIT_TIME_ORDERING");
    Destination destination = CheckedDestinationFor(table_, options);
    if (bad_records_) destination.on_bad_record = std::bind_front(&BadRecords::Add, &*bad_records_);
    source_->Prepare(table_, options);
    const std::vector<NamedFile> files = Open(micro_batch, destination);
    if (table_ && micro_batch.truncation) {
      if (const std::optional<Truncation> truncation = micro_batch.truncation())
        Truncate(*truncation);
    }
    int64_t bad = 0;
    const auto store_bad_records = [&] { bad += bad_records_ ? bad_records_->Store() : 0; };
    // With no columns there is no table to keep a checkpoint in. The next commit's covers this too.
    if (!table_ && files.empty()) return store_bad_records();

    const FileWrite write(ctx_, location_, table_, files, options,
                          table_ ? nullptr : NewColumns(files, micro_batch));
    if (!table_) source_->CheckFits(write.table(), options);
    WriteInput input = write.Input(destination.on_bad_record);
    input.commit_options = {
        .extra_metadata = micro_batch.checkpoint(write.table().config().features),
        .check =
            [&](const Timeline& now) {
              CheckFollowsCheckpoint(now);
              store_bad_records();
            },
        .skips_services = true,
        .refill_bytes = RefillBytes(write.table())};
    if (transform_) transform_->AddExtraMetadata(input.commit_options.extra_metadata);
    WriteSummary summary;
    try {
      summary = WriteCheckingForRace(write.table(), input, options);
    } catch (const UnfilledValues& unfilled) {
      if (!bad_records_) throw;
      // The first try has set the other bad records aside.
      WriteInput rest = WithoutUnfilledRows(write.Input([](const BadRecord&) {}), write.table(),
                                            unfilled.keys, destination.on_bad_record);
      rest.commit_options = input.commit_options;
      summary = WriteCheckingForRace(write.table(), rest, options);
    }
    last_commit_ = summary.instant;
    services_.OnCommit();
    Count(summary, bad, micro_batch);
    Report(summary, bad, Counted(micro_batch.lag, micro_batch.lag_unit));
  }

  // This commit keeps the checkpoint from before the micro-batch, so that after a crash the
  // micro-batch is read again.
  void Truncate(const Truncation& truncation) {
    const Scan scan = table_->Read();
    std::vector<int> columns(scan.schema()->num_fields());
    std::iota(columns.begin(), columns.end(), 0);
    const Splits splits = scan.Plan(columns);
    const BatchStream stored = Chain(splits.count, splits.open);
    const auto next = [&]() -> BatchPtr {
      const BatchPtr rows = stored();
      return rows ? truncation.survivors(rows) : nullptr;
    };
    const NamedFile survivors{location_.path, BufferBatches(scan.schema(), next, ctx_)};
    Options options = options_;
    options.Set(Option::kOperation, "insert_overwrite_table");
    const FileWrite write(ctx_, location_, table_, std::vector<NamedFile>(1, survivors), options);
    WriteInput input = write.Input();
    input.commit_options.extra_metadata = truncation.checkpoint(table_->config().features);
    // A delete that follows the truncate in the log may have arrived before it.
    input.commit_options.extra_metadata[kKeepsDeletesKey] = "true";
    input.commit_options.check = [&](const Timeline& now) { CheckFollowsCheckpoint(now); };
    input.commit_options.skips_services = true;
    if (transform_) transform_->AddExtraMetadata(input.commit_options.extra_metadata);
    last_commit_ = WriteCheckingForRace(write.table(), input, options).instant;
    print_(absl::StrCat("Committed ", last_commit_, ": truncated, as the source's table was"));
    Refresh();
  }

  // A write may fail because another ingester has just made the table, or changed its columns. That
  // is thrown as CheckpointMoved, so that the job resumes.
  WriteSummary WriteCheckingForRace(const Table& table, const WriteInput& input,
                                    const Options& options) {
    try {
      return table.Write(input, options);
    } catch (const UnfilledValues&) {
      throw;
    } catch (const Error& error) {
      const bool was_missing = !table_;
      if (error.kind() != ErrorKind::kInvalidInput && error.kind() != ErrorKind::kConflict) throw;
      Refresh();
      const bool has_changed =
          table_ &&
          (was_missing || !table_->snapshot().schema->data->Equals(*table.snapshot().schema->data));
      if (has_changed) throw CheckpointMoved();
      if (table_) CheckFollowsCheckpoint(table_->timeline());
      throw;
    }
  }

  // Inserts rewrite only the base files below this size, so that a commit fits its interval.
  std::optional<int64_t> RefillBytes(const Table& table) const {
    constexpr int64_t kRewrittenBytesPerMilli = 2 << 10;
    if (!settings_.commit_millis) return std::nullopt;
    const Options all = table.WriterOptions(options_);
    return all.Has(Option::kSmallFileLimit) ? all.Number(Option::kSmallFileLimit)
                                            : *settings_.commit_millis * kRewrittenBytesPerMilli;
  }

  void Count(const WriteSummary& summary, int64_t bad, const MicroBatch& micro_batch) {
    const RowCounts& rows = summary.rows;
    totals_.rows += rows;
    totals_ = {totals_.commits + 1, totals_.rows, totals_.bad_records + bad, summary.instant,
               summary.completed};
    for (const auto& [outcome, count] : {std::pair("inserted", rows.inserted),
                                         {"updated", rows.updated},
                                         {"deleted", rows.deleted},
                                         {"stale", rows.stale},
                                         {"superseded", rows.superseded},
                                         {"absent", rows.absent},
                                         {"duplicate", rows.duplicates},
                                         {"bad", bad}})
      metrics_.Add(kIngestRecords, count, absl::StrCat("outcome=\"", outcome, "\""));
    metrics_.Set(kIngestLag, micro_batch.lag, absl::StrCat("unit=\"", micro_batch.lag_unit, "\""));
    metrics_.Set(kIngestLastCommit, ctx_.clock().NowMillis() / 1000);
    metrics_.Add(kIngestCommits, 1);
  }

  void Report(const WriteSummary& summary, int64_t bad, const std::string& lag) {
    const RowCounts& rows = summary.rows;
    const int64_t count = rows.inserted + rows.updated + rows.deleted + rows.stale +
                          rows.superseded + rows.absent + bad;
    const int64_t now = ctx_.clock().NowMillis();
    const int64_t millis = std::max<int64_t>(now - std::exchange(reported_at_, now), 1);
    const std::string text = summary.ToString();
    print_(absl::StrFormat("%s%s; %d rows/s, lag %s", text.substr(0, text.find('\n')),
                           bad > 0 ? absl::StrCat(", ", bad, " bad") : "", 1000 * count / millis,
                           lag));
    std::ranges::for_each(summary.messages, print_);
  }

  const OperationContext& ctx_;
  const IngestSettings& settings_;
  const Options& options_;
  const std::function<void(const std::string&)>& print_;
  Location location_;
  std::unique_ptr<Source> source_;
  std::optional<ProvidedSchema> source_schema_;
  std::optional<Transform> transform_;
  std::optional<ProvidedSchema> target_schema_;
  std::optional<BadRecords> bad_records_;
  AsyncServices services_;
  Metrics metrics_;

  std::optional<Table> table_;
  // The commit whose checkpoint the source has gone on from, or "".
  InstantTime last_commit_;
  int64_t reported_at_ = 0;
  IngestSummary totals_;
  bool has_warned_of_other_ingester_ = false;
};

}  // namespace

IngestSummary Ingest(const OperationContext& ctx, const std::string& table,
                     const IngestSettings& settings, const Options& options,
                     const std::function<void(const std::string&)>& print) {
  constexpr int64_t kUsualCommitMillis = 5'000;
  IngestSettings timed = settings;
  if (timed.follows && !timed.commit_millis) timed.commit_millis = kUsualCommitMillis;
  return Ingester(ctx, table, timed, WithEffectiveOperation(options), print).Run();
}

}  // namespace parka
