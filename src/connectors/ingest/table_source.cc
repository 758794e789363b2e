// A source that ingests another Hudi table: its rows, and then its changes.
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "connectors/files/batch_file.h"
#include "connectors/ingest/source.h"
#include "connectors/streamer/streamer_checkpoint.h"
#include "core/schema/columns.h"
#include "engine/follower.h"
#include "engine/scan/changelog.h"

namespace parka {
namespace {

constexpr const char* kTableKey = "parka.ingest.table";
constexpr const char* kPositionKey = "parka.ingest.position";

// A changelog's data columns, and then any that marks deletes.
SchemaPtr ColumnsOfWrite(const arrow::Schema& changelog, bool marks_deletes) {
  arrow::FieldVector fields(changelog.fields().begin() + 1, changelog.fields().end());
  std::erase_if(fields, [](const FieldPtr& field) {
    return IsMetaColumn(field->name()) || field->name() == kIsDeletedColumn;
  });
  if (marks_deletes) fields.push_back(arrow::field(kIsDeletedColumn, arrow::boolean()));
  return arrow::schema(fields);
}

BatchPtr AsWrite(const arrow::RecordBatch& changes, const SchemaPtr& schema) {
  std::vector<ArrayPtr> columns;
  for (const FieldPtr& field : schema->fields()) {
    if (field->name() != kIsDeletedColumn)
      columns.push_back(changes.GetColumnByName(field->name()));
  }
  if (std::ssize(columns) == schema->num_fields())
    return MakeBatch(schema, changes.num_rows(), std::move(columns));
  arrow::BooleanBuilder is_deleted;
  for (const std::string_view kind : TextViews(*changes.column(0)))
    Check(is_deleted.Append(kind == kDeletedRow || kind == kOldRow));
  columns.push_back(Unwrap(is_deleted.Finish()));
  return MakeBatch(schema, changes.num_rows(), std::move(columns));
}

BatchPtr PickChanges(const BatchPtr& changes, const std::vector<std::string_view>& wanted) {
  const std::vector<std::string_view> kinds = TextViews(*changes->column(0));
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < std::ssize(kinds); ++row) {
    if (std::ranges::count(wanted, kinds[row]) > 0) rows.push_back(row);
  }
  return rows.size() == kinds.size() ? changes : TakeRows(changes, rows);
}

bool IsInstant(std::string_view text) {
  constexpr size_t kDigitsToTheSecond = 14;
  return IsDigits(text) && text.size() >= kDigitsToTheSecond;
}

class TableSource : public Source {
 public:
  TableSource(const OperationContext& ctx, const IngestSettings& settings, Table table)
      : ctx_(ctx),
        settings_(settings),
        follower_(std::move(table)),
        copies_deletes_(!settings.streamer.has_source()),
        streamer_start_(settings.streamer.checkpoint),
        needs_old_rows_(copies_deletes_) {}

  Options NewTableOptions(Options options) const override {
    if (!copies_deletes_) return options;
    const TableConfig& config = follower_.table().config();
    Options inherited;
    if (!options.Has(Option::kRecordKey) && !config.key_fields.empty()) {
      inherited.Set(Option::kRecordKey, JoinList(config.key_fields));
      inherited.Set(Option::kPartitionFields, JoinList(config.partition_fields));
      inherited.Set(Option::kOrderingFields, JoinList(config.ordering_fields));
    }
    if (MayMoveRows(SplitList(inherited.With(options).Text(Option::kPartitionFields))))
      inherited.Set(Option::kIndexType, "GLOBAL_BLOOM");
    return inherited.With(options);
  }

  void CheckFits(const Table& table, const Options& options) override {
    if (!copies_deletes_) return;
    CheckTakesChanges(table, options, "a table");
    const TableConfig& config = table.config();
    needs_old_rows_ = settings_.has_transform() || MayChangeKey(config.key_fields) ||
                      (MayMoveRows(config.partition_fields) &&
                       !Index::For(table.snapshot(), table.WriterOptions(options)).is_global);
  }

  std::string delete_column() const override { return copies_deletes_ ? kIsDeletedColumn : ""; }

  bool IsOwn(const ExtraMetadata& metadata) const override {
    const auto found = metadata.find(kTableKey);
    if (found != metadata.end()) return found->second == follower_.table().path();
    return settings_.streamer.has_source() &&
           IsInstant(StreamerCheckpoint::Parse(metadata).position);
  }

  void Resume(const History& history) override {
    const ExtraMetadata* metadata = history();
    const Table table = follower_.table().Refreshed();
    // Until a commit has moved the checkpoint on from the one that it began with.
    const ExtraMetadata checkpoint = metadata == nullptr ? ExtraMetadata() : *metadata;
    if (!first_checkpoint_) first_checkpoint_ = checkpoint;
    if (settings_.restarts && checkpoint == first_checkpoint_) {
      follower_ = Follower(table);
      return;
    }
    if (const std::optional<std::string> since = streamer_start_.Resume(metadata)) {
      follower_ = FollowerAfter(table, *since, metadata);
      return;
    }
    if (metadata == nullptr && settings_.streamer.starts_at_latest_commit) {
      Fail(ErrorKind::kUnsupported,
           "the job asks for only the source's latest commit, as READ_LATEST does. Give the "
           "instant to begin after as --checkpoint, or 0 for all its rows");
    }
    follower_ = metadata == nullptr
                    ? Follower(table)
                    : Follower(table, DecodeFile("the checkpoint of " + table.path(), [&] {
                                 return FollowPosition::Parse(metadata->at(kPositionKey));
                               }));
  }

  std::optional<MicroBatch> Take(int64_t deadline_millis) override {
    if (is_caught_up() && settings_.follows) {
      SleepUntil(ctx_, deadline_millis, settings_.should_stop);
      follower_.Poll();
    }
    const bool is_snapshot = !follower_.position();
    const UpdateForm updates = needs_old_rows_ ? UpdateForm::kPair : UpdateForm::kInsert;
    follower_.GiveUpdatesAs(updates, updates);
    std::optional<Follower::Step> step = follower_.Next();
    if (!step) return std::nullopt;
    const SchemaPtr schema = ColumnsOfWrite(*step->schema, copies_deletes_);
    std::vector<std::string_view> kinds = {kInsertRow, kNewRow};
    if (copies_deletes_) kinds.push_back(kDeletedRow);
    BatchStream batches = Chain(step->rows.count, step->rows.open);
    int64_t bytes = 0;
    const auto next = [&]() -> BatchPtr {
      BatchPtr batch;
      // Old rows are deleted first, so they must all be of one commit.
      while (!(batch = batches()) && !is_snapshot && !needs_old_rows_ &&
             bytes < settings_.commit_bytes && (step = follower_.Next()))
        batches = Chain(step->rows.count, step->rows.open);
      if (batch) bytes += SizeInBytes(*batch);
      return batch ? AsWrite(*PickChanges(batch, kinds), schema) : nullptr;
    };
    const NamedFile rows{"the changes of " + follower_.table().path(),
                         BufferBatches(schema, next, ctx_)};
    MicroBatch micro_batch{.open = [rows](const Destination&) { return std::vector{rows}; },
                           .checkpoint =
                               [this](const TableFeatures&) {
                                 ExtraMetadata metadata{
                                     {kTableKey, follower_.table().path()},
                                     {kPositionKey, follower_.position().value().ToJson()}};
                                 streamer_start_.AddExtraMetadata(metadata);
                                 return metadata;
                               },
                           .lag = std::ssize(follower_.backlog()),
                           .lag_unit = "commit",
                           .later_write_wins = copies_deletes_,
                           .marks_deletes = copies_deletes_};
    if (!needs_old_rows_ || is_snapshot) return micro_batch;
    batches = Chain(step->rows.count, step->rows.open);
    const auto next_old = [&]() -> BatchPtr {
      const BatchPtr batch = batches();
      return batch ? AsWrite(*PickChanges(batch, {kOldRow}), schema) : nullptr;
    };
    const NamedFile old_rows{rows.path, BufferBatches(schema, next_old, ctx_)};
    if (old_rows.file->parts() > 0)
      micro_batch.open_replaced = [old_rows](const Destination&) { return std::vector{old_rows}; };
    return micro_batch;
  }

  bool is_caught_up() const override { return follower_.position() && follower_.backlog().empty(); }

 private:
  // `since` is --checkpoint, or else Streamer's position in `metadata`. Streamer's v2 key holds a
  // completion time and its older key a requested time. A follower takes the first from table
  // version 8 on and the second before it, so the key must match the version.
  Follower FollowerAfter(const Table& table, const std::string& since,
                         const ExtraMetadata* metadata) const {
    if (since.find_first_not_of('0') == std::string::npos) return Follower(table);
    if (!IsInstant(since))
      Fail(ErrorKind::kUsage, "a table's --checkpoint is an instant, or 0 for all its rows");
    if (since != settings_.streamer.checkpoint && metadata != nullptr &&
        StreamerCheckpoint::Parse(*metadata).is_v2 !=
            table.config().features.has_streamer_checkpoint_v2) {
      Fail(ErrorKind::kUnsupported, "Hudi Streamer's checkpoint ", since,
           " orders commits otherwise than ", table.path(), " does at its version. If no two of ",
           "its writes overlapped then, give --checkpoint ", since, "; or else an earlier instant");
    }
    return Follower::Since(table, {.since = since});
  }

  // Whether an update within one of the source's partitions may change these.
  bool MayMoveRows(const std::vector<std::string>& partition_fields) const {
    const TableConfig& config = follower_.table().config();
    return std::ranges::any_of(partition_fields, [&](const std::string& field) {
      return std::ranges::count(config.partition_fields, field) +
                 std::ranges::count(config.key_fields, field) ==
             0;
    });
  }

  bool MayChangeKey(const std::vector<std::string>& key_fields) const {
    return key_fields != follower_.table().config().key_fields && MayMoveRows(key_fields);
  }

  const OperationContext& ctx_;
  const IngestSettings& settings_;
  Follower follower_;
  std::optional<ExtraMetadata> first_checkpoint_;
  // Streamer's source gives only the rows that were written, and they merge as any others do.
  bool copies_deletes_;
  StreamerStart streamer_start_;
  // Whether an update may do more than overwrite its row in the table that is written. True until
  // that table exists.
  bool needs_old_rows_;
};

}  // namespace

std::unique_ptr<Source> MakeTableSource(const OperationContext& ctx, const IngestSettings& settings,
                                        Table table) {
  return std::make_unique<TableSource>(ctx, settings, std::move(table));
}

}  // namespace parka
