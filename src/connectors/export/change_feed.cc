#include "connectors/export/change_feed.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "connectors/files/convert.h"

namespace parka {
namespace {

Follower StartFollower(const Table& table, const ChangeFeedRequest& request,
                       const Location& checkpoint) {
  Query start = WithFollowStart(request.start, request.options);
  if (request.restarts && start.since && start.since != "earliest")
    Fail(ErrorKind::kUsage,
         "a restart begins with the table's rows. Leave out the time to start at");
  // Or else a run that died before it had given all the rows would be followed by one that skips
  // them.
  if (request.restarts && checkpoint.storage)
    checkpoint.storage->Delete(checkpoint.path, Durability::kSynced);
  if (const auto stored =
          checkpoint.storage ? checkpoint.storage->ReadIfExists(checkpoint.path) : std::nullopt)
    return {table, DecodeFile(checkpoint.path, [&] { return FollowPosition::Parse(*stored); })};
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

}  // namespace

ChangeFeed::ChangeFeed(const Table& table, ChangeFeedRequest request)
    : ctx_(*table.context()->ctx),
      request_(std::move(request)),
      checkpoint_(request_.checkpoint.empty() ? Location() : Locate(ctx_, request_.checkpoint)),
      filter_(request_.where ? SqlRunnerFor("--where").PrepareFilter(ctx_, *request_.where, {})
                             : nullptr),
      follower_(StartFollower(table, request_, checkpoint_)) {
  if (filter_) follower_.GiveUpdatesAs(UpdateForm::kTagged);
  StoreCheckpoint();
}

void ChangeFeed::StoreCheckpoint() {
  const std::optional<FollowPosition>& position = follower_.position();
  if (!checkpoint_.storage || !position || position->ToJson() == stored_position_) return;
  checkpoint_.storage->Replace(checkpoint_.path, position->ToJson() + "\n");
  stored_position_ = position->ToJson();
}

std::optional<ChangeFeed::Changes> ChangeFeed::Next() {
  StoreCheckpoint();
  const std::optional<Follower::Step> next = follower_.Next();
  if (!next) return std::nullopt;
  std::vector<int> columns = ChooseColumns(*Unwrap(next->schema->RemoveField(0)), request_.columns,
                                           request_.with_meta_columns);
  for (int& column : columns) ++column;
  columns.insert(columns.begin(), 0);
  const SchemaPtr schema =
      Unwrap(Unwrap(arrow::RecordBatch::MakeEmpty(next->schema))->SelectColumns(columns))->schema();

  const auto read = [this, step = *next, columns,
                     schema](const std::function<void(const BatchPtr&)>& take) {
    const auto take_columns = [&](const BatchPtr& batch) {
      if (batch->num_rows() == 0) return;
      std::vector<ArrayPtr> values;
      for (const int column : columns) {
        const ArrayPtr all = batch->column(column);
        values.push_back(filter_ ? ConvertColumn(all, *step.schema->field(column), {}) : all);
      }
      take(MakeBatch(schema, batch->num_rows(), std::move(values)));
    };
    if (!filter_) return ReadInOrder(step.rows, ctx_, take_columns);
    const Rows rows = filter_->Run(ForFilter(step));
    FilteredChanges changes;
    while (const BatchPtr batch = rows.batches())
      take_columns(changes.Resolve(batch, step.schema->num_fields()));
  };
  return Changes{schema, read};
}

}  // namespace parka
