#include "engine/write/staging.h"

#include <cmath>
#include <mutex>

#include <arrow/array.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include "core/keys/keys.h"
#include "core/schema/columns.h"
#include "engine/index/buckets.h"
#include "engine/write/key_collisions.h"

namespace parka {
namespace {

// A batch is split among its partitions, so with many of them small batches are joined first.
constexpr int64_t kMinRowsPerPartition = 512;

class Stager {
 public:
  Stager(const Snapshot& snapshot, const WriteSettings& settings, const KeyGenerator& generator)
      : snapshot_(snapshot),
        settings_(settings),
        generator_(generator),
        area_(std::make_shared<SpillArea>(*snapshot.table().ctx,
                                          snapshot.table().ctx->buffer_budget())) {
    if (!settings.spans_partitions() && !snapshot.table().config.key_fields.empty() &&
        settings.operation != Operation::kDeletePartition &&
        (snapshot.timeline->commits().empty() || !settings.looks_up_keys()))
      buckets_ = settings.index.buckets.get();
  }

  void StagePart(const WriteInput& input, size_t part) {
    int64_t rows_before = 0;
    Pending pending;
    try {
      const BatchStream batches = input.open(part);
      while (const BatchPtr batch = batches()) {
        snapshot_.table().ctx->CheckCancelled();
        Add(settings_.delete_marker ? settings_.delete_marker->Apply(*batch) : batch, part,
            pending);
        rows_before += batch->num_rows();
        if (std::ssize(pending.buffer_of_row) >=
                kMinRowsPerPartition * std::ssize(pending.buffers) ||
            pending.bytes >= snapshot_.table().ctx->task_budget() / 4) {
          Flush(std::exchange(pending, {}));
        }
      }
    } catch (const BadValue& bad) {
      Fail(bad.kind(), input.describe(part, rows_before + bad.row), ", column ", bad.column, ": ",
           bad.what());
    }
    Flush(pending);
  }

  StagedRows Finish() {
    std::erase_if(staged_.partitions, [](const auto& entry) { return entry.second->rows() == 0; });
    for (const auto& [path, buffer] : staged_.partitions) buffer->Seal();
    return std::move(staged_);
  }

 private:
  // A range of Pending::buffers.
  struct PartitionTargets {
    int32_t first;
    int32_t count;
  };

  struct Pending {
    std::vector<BatchPtr> batches;
    int64_t bytes = 0;
    std::vector<int32_t> buffer_of_row;
    // For each partition, or for each bucket of each.
    std::vector<BatchBuffer*> buffers;
    std::vector<int64_t> positions;
    std::map<std::string, PartitionTargets> targets_of_path;
  };

  // Returns the rows as they are kept, and the name of their key column.
  std::pair<BatchPtr, std::string> WithKeys(const BatchPtr& batch) const {
    if (settings_.operation == Operation::kDeletePartition)
      return {MakeBatch(arrow::schema(arrow::FieldVector()), batch->num_rows(), {}), ""};
    const TableConfig& config = snapshot_.table().config;
    ArrayPtr keys = batch->GetColumnByName(kRecordKeyColumn);
    if (!keys && !config.key_fields.empty()) keys = generator_.Keys(*batch);
    arrow::FieldVector fields;
    std::vector<ArrayPtr> columns;
    std::string key_column;
    for (int i = 0; i < batch->num_columns() && settings_.operation != Operation::kDelete; ++i) {
      if (IsMetaColumn(batch->column_name(i))) continue;
      fields.push_back(batch->schema()->field(i));
      columns.push_back(batch->column(i));
      if (columns.back() == keys && batch->column_name(i) == config.key_fields.at(0)) {
        key_column = batch->column_name(i);
      }
    }
    if (keys && key_column.empty()) {
      key_column = kRecordKeyColumn;
      fields.push_back(arrow::field(key_column, arrow::utf8()));
      columns.push_back(keys);
    }
    const BatchPtr rows = MakeBatch(arrow::schema(fields), batch->num_rows(), columns);
    const bool is_delete = settings_.operation == Operation::kDelete;
    return {is_delete ? WithIdentifyingValues(rows, *batch, generator_) : rows, key_column};
  }

  BatchPtr WithPartitionNumbers(const BatchPtr& rows, Partitioning partitioning) {
    std::vector<int32_t> numbers;
    {
      const std::scoped_lock lock(mutex_);
      for (const std::string& path : partitioning.paths) {
        const auto [entry, is_new] = path_numbers_.try_emplace(path, staged_.paths.size());
        if (is_new) staged_.paths.push_back(path);
        numbers.push_back(entry->second);
      }
    }
    for (int32_t& row : partitioning.rows) row = numbers[row];
    return Unwrap(rows->AddColumn(
        rows->num_columns(), kPartitionNumberColumn,
        std::make_shared<arrow::Int32Array>(
            rows->num_rows(), arrow::Buffer::FromVector(std::move(partitioning.rows)))));
  }

  // The caller holds the mutex. A buffer is read back by bucket, and then by part of the input.
  PartitionTargets TargetsOf(const std::string& path, size_t part, Pending& pending) {
    const auto [entry, is_new] = pending.targets_of_path.try_emplace(path);
    if (!is_new) return entry->second;
    auto& buffer = staged_.partitions[path];
    if (!buffer) buffer = std::make_shared<BatchBuffer>(area_);
    entry->second = {static_cast<int32_t>(pending.buffers.size()),
                     buckets_ != nullptr ? buckets_->CountIn(path) : 1};
    for (int64_t bucket = 0; bucket < entry->second.count; ++bucket) {
      pending.buffers.push_back(buffer.get());
      pending.positions.push_back(bucket << 32 | static_cast<int64_t>(part));
    }
    pending.bytes += entry->second.count * int64_t{sizeof(BatchBuffer*) + sizeof(int64_t)};
    return entry->second;
  }

  void Add(const BatchPtr& batch, size_t part, Pending& pending) {
    auto [rows, key_column] = WithKeys(batch);
    if (settings_.operation != Operation::kDelete &&
        settings_.operation != Operation::kDeletePartition)
      CheckOrdering(*snapshot_.rule, *rows, settings_.allows_null_ordering);
    const ArrayPtr paths = batch->GetColumnByName(kPartitionColumn);
    const auto partition = [&] {
      return paths ? GroupByPath(*paths) : generator_.Partition(*batch);
    };
    if (settings_.spans_partitions() && settings_.operation != Operation::kDelete)
      rows = WithPartitionNumbers(rows, partition());
    const Partitioning partitioning =
        settings_.spans_partitions() ? Partitioning{{""}, std::vector<int32_t>(rows->num_rows())}
                                     : partition();
    std::vector<PartitionTargets> targets;
    {
      const std::scoped_lock lock(mutex_);
      staged_.key_column = key_column;
      for (const std::string& path : partitioning.paths)
        targets.push_back(TargetsOf(path, part, pending));
    }
    const std::vector<std::string_view> keys = buckets_ != nullptr
                                                   ? TextViews(*rows->GetColumnByName(key_column))
                                                   : std::vector<std::string_view>();
    const VersionReader versions(*snapshot_.rule, *rows);
    const bool drops_deletes = !settings_.combines_keys && !settings_.inserts_into_logs;
    int64_t dropped = 0;
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      const bool is_dropped = drops_deletes && versions.IsDelete(row);
      const auto [first, count] = targets[partitioning.rows[row]];
      const int32_t bucket = count > 1 ? buckets_->Of(keys[row], count) : 0;
      pending.buffer_of_row.push_back(is_dropped ? -1 : first + bucket);
      dropped += is_dropped ? 1 : 0;
    }
    pending.batches.push_back(rows);
    pending.bytes += SizeInBytes(*rows);
    const std::scoped_lock lock(mutex_);
    staged_.dropped_deletes += dropped;
  }

  static void Flush(const Pending& pending) {
    if (pending.buffer_of_row.empty()) return;
    AppendByGroup(Concatenate(pending.batches), pending.buffer_of_row, pending.buffers,
                  pending.positions);
  }

  const Snapshot& snapshot_;
  const WriteSettings& settings_;
  const KeyGenerator& generator_;
  // Set if all the rows will be inserts. They are then staged in the order of their buckets, which
  // saves planning from copying them all again.
  const Buckets* buckets_ = nullptr;
  std::map<std::string, int32_t> path_numbers_;
  std::shared_ptr<SpillArea> area_;
  std::mutex mutex_;
  StagedRows staged_;
};

}  // namespace

void CheckOrdering(const MergeRule& rule, const arrow::RecordBatch& batch, bool allows_null) {
  const VersionReader versions(rule, batch);
  for (const std::string& field : rule.ordering_fields) {
    const ArrayPtr values = ValuesOfField(batch, field);
    // It would be greater than every number, so that no later row could replace this one.
    for (int64_t row = 0; arrow::is_floating(values->type_id()) && row < batch.num_rows(); ++row) {
      const bool is_nan = values->type_id() == arrow::Type::FLOAT
                              ? std::isnan(As<arrow::FloatArray>(*values).Value(row))
                              : std::isnan(As<arrow::DoubleArray>(*values).Value(row));
      if (is_nan && values->IsValid(row))
        throw BadValue(row, field,
                       "the ordering value is NaN. Give the row a number, or leave it out");
    }
    if (allows_null) continue;
    // Java's writers refuse to merge such a row too.
    for (int64_t row = 0; values->null_count() > 0 && row < batch.num_rows(); ++row) {
      if (values->IsValid(row) || versions.IsDelete(row)) continue;
      throw BadValue(row, field, "the ordering value is null. Give the row one, or leave it out");
    }
  }
}

StagedRows StageRows(const Snapshot& snapshot, const WriteInput& input,
                     const WriteSettings& settings, const KeyGenerator& generator) {
  if (settings.partitions_to_delete) return {};
  if (settings.delete_marker) settings.delete_marker->CheckFits(*snapshot.schema->data);
  Stager stager(snapshot, settings, generator);
  snapshot.table().ctx->ForEach("reading the input", input.parts,
                                [&](size_t part) { stager.StagePart(input, part); });
  return stager.Finish();
}

}  // namespace parka
