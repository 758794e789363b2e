#include "engine/write/group_task.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/error.h"
#include "common/flat_column.h"
#include "core/filegroup/cdc_writer.h"
#include "core/filegroup/changelog_rows.h"
#include "core/filegroup/log_writer.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/slice_rewrite.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"
#include "engine/index/buckets.h"
#include "engine/write/flink_readers.h"

namespace parka {
namespace {

bool GoesToLog(const WriteJob& job, const GroupTask& task) {
  if (!task.changes) return job.settings.logs_new_keys;
  // A key that is deleted outright may be among the inserts, and would then merge with its base
  // row.
  const bool logs_inserts = job.settings.logs_new_keys && !task.changes->outright_deletes;
  return job.snapshot.table().config.merge_on_read && !task.changes->needs_rewrite &&
         (task.insert_count == 0 || logs_inserts);
}

// A task that begins a group must have its `new_file_id`.
DataFileName NameOfFirstFile(const WriteJob& job, const GroupTask& task, size_t number) {
  const GroupChanges fresh{.slice = {{task.partition, task.new_file_id}}};
  const GroupChanges& changes = task.changes ? *task.changes : fresh;
  return GoesToLog(job, task)
             ? NextLogName(job.snapshot.table().config, changes.slice, changes.compaction,
                           job.instant, number)
             : BaseFileName(job.snapshot, changes.slice.group.file_id, job.instant, number);
}

std::string NewFileIdFor(const WriteJob& job, const GroupTask& task) {
  const OperationContext& ctx = *job.snapshot.table().ctx;
  return task.bucket < 0 ? NewRandomFileId(ctx)
                         : job.settings.index.buckets->NewFileId(
                               task.partition, task.bucket, job.settings.replaces_groups(), ctx);
}

class TaskRunner {
 public:
  TaskRunner(const WriteJob& job, const GroupTask& task, size_t number)
      : job_(job),
        task_(task),
        number_(number),
        schema_(*job.snapshot.schema),
        rule_(*job.snapshot.rule) {}

  std::vector<WriteStat> Run() {
    if (GoesToLog(job_, task_)) return {WriteLog()};
    // A reader that is behind would also lose the logs that the new base file takes in.
    if (job_.settings.may_have_flink_readers && task_.changes &&
        (task_.changes->has_rows() || !task_.changes->slice.logs.empty()))
      CheckKeepsNoChangelog(job_.snapshot, "make changes that need a base file rewritten");
    if (task_.changes) Rewrite(*task_.changes);
    if (task_.insert_count > 0) AppendInserts();
    FinishBase();
    return std::move(stats_);
  }

 private:
  const TableConfig& config() const { return job_.snapshot.table().config; }
  const OperationContext& ctx() const { return *job_.snapshot.table().ctx; }

  static WriteStat StatFor(const GroupChanges& changes, const DataFileName& name) {
    return {.group = changes.slice.group,
            .file_name = name.ToString(),
            .previous_commit = changes.slice.instant(),
            .inserts = changes.counts.inserted,
            .updates = changes.counts.updated,
            .deletes = changes.counts.deleted + changes.counts.absent};
  }

  ArrayPtr NextSequenceNumbers(int64_t rows) {
    std::string number = absl::StrCat(job_.instant, "_", number_, "_");
    const size_t prefix = number.size();
    absl::StrAppend(&number, next_sequence_);
    next_sequence_ += rows;
    size_t size = number.size();
    const size_t longest = prefix + absl::StrCat(next_sequence_).size();
    number.resize(longest + kTextSlack, '0');
    FlatBuilder numbers(arrow::utf8(), rows);
    // Counts up in the digits themselves.
    numbers.AppendTexts(rows, rows * static_cast<int64_t>(longest), std::to_address(number.end()),
                        [&, is_first = true]() mutable {
                          if (std::exchange(is_first, false))
                            return std::string_view(number.data(), size);
                          size_t digit = size - 1;
                          for (; number[digit] == '9'; --digit) number[digit] = '0';
                          if (digit < prefix) {
                            ++digit;
                            ++size;
                          }
                          ++number[digit];
                          return std::string_view(number.data(), size);
                        });
    return numbers.Finish();
  }

  // Adds the meta columns. A base file fills in the last two itself, so only a log passes an id.
  BatchPtr WithMetaColumns(const arrow::RecordBatch& staged, const std::string& log_file_id = "") {
    const int64_t rows = staged.num_rows();
    const ArrayPtr sequence = NextSequenceNumbers(rows);
    const auto for_log = [&](const std::string& text) {
      return log_file_id.empty() ? Nulls(arrow::utf8(), rows) : RepeatText(text, rows);
    };
    std::vector<ArrayPtr> columns = {
        RepeatText(job_.instant.text(), rows), sequence,
        job_.key_column.empty() ? sequence : staged.GetColumnByName(job_.key_column),
        for_log(task_.partition), for_log(log_file_id)};
    if (schema_.has_operation_column()) columns.push_back(RepeatText(kInsertOperation, rows));
    for (int i = 0; i < schema_.data->num_fields(); ++i) columns.push_back(staged.column(i));
    return MakeBatch(schema_.stored, rows, std::move(columns));
  }

  // Calls `remove(key, versions, row)` for each delete, and returns the other rows, or null.
  template <typename Remove>
  BatchPtr SplitOffDeletes(const BatchPtr& staged, const Remove& remove) const {
    const std::vector<std::string_view> keys = TextViews(*staged->GetColumnByName(job_.key_column));
    const VersionReader versions(rule_, *staged);
    std::vector<int32_t> kept;
    for (int32_t row = 0; row < staged->num_rows(); ++row) {
      if (job_.settings.operation == Operation::kDelete || versions.IsDelete(row)) {
        remove(keys[row], versions, row);
      } else {
        kept.push_back(row);
      }
    }
    if (kept.empty()) return nullptr;
    return kept.size() == keys.size() ? staged : TakeRows(staged, kept);
  }

  template <typename Take>
  void ForEachOutrightDelete(const GroupChanges& changes, const Take& take) const {
    const BatchStream batches =
        changes.outright_deletes ? changes.outright_deletes->Read() : StreamOf({});
    while (const BatchPtr batch = batches()) {
      std::vector<std::string_view> keys = TextViews(*batch->GetColumnByName(job_.key_column));
      take(keys);
    }
  }

  WriteStat WriteLog() {
    const std::optional<GroupChanges>& changes = task_.changes;
    const DataFileName name = NameOfFirstFile(job_, task_, number_);
    WriteStat stat{.group = FileGroupId{task_.partition, name.file_id},
                   .file_name = name.ToString()};
    if (changes) {
      const PlannedSlice earlier = changes->slice.ForPlan();
      stat = StatFor(*changes, name);
      stat.base_file = earlier.base;
      stat.earlier_logs = earlier.logs;
    }
    if (!config().features.has_log_per_commit) stat.previous_commit = name.instant;
    const bool has_positions = job_.settings.writes_positions && changes &&
                               !changes->positions.empty() && task_.insert_count == 0 &&
                               !schema_.has_operation_column();
    LogWriter log(job_.create_file(task_.partition, name, changes.has_value()), job_.instant,
                  schema_.in_files(), config().features, job_.settings.log_block_bytes,
                  has_positions ? changes->slice.base.value().parts.instant : InstantTime());
    if (job_.settings.writes_parquet_blocks) log.UseParquet(job_.settings.format.compression);
    const auto append = [&](const BatchPtr& stored) {
      ctx().CheckCancelled();
      log.AppendRows(*ToFileColumns(job_.snapshot, stored));
      stat.rows += stored->num_rows();
    };
    if (changes && schema_.has_operation_column()) {
      ForEachChangelogBatch(
          job_.snapshot, changes->slice, IncomingOf(*changes),
          [&](const BatchPtr& rows) { append(AsWrittenNow(*rows, name.file_id)); });
    } else if (changes) {
      LogChanges(*changes, has_positions, log, stat);
    }
    const BatchStream inserts = task_.insert_count > 0
                                    ? task_.inserts->Read(task_.first_insert, task_.insert_count)
                                    : StreamOf({});
    while (const BatchPtr batch = inserts()) append(WithMetaColumns(*batch, name.file_id));
    stat.inserts += task_.insert_count;
    stat.file_size = log.Finish();
    return stat;
  }

  // Gives stored rows the meta columns of this write's log, apart from their keys and operations.
  BatchPtr AsWrittenNow(const arrow::RecordBatch& stored, const std::string& file_id) {
    const int64_t rows = stored.num_rows();
    std::vector<ArrayPtr> columns = stored.columns();
    columns[0] = RepeatText(job_.instant.text(), rows);
    columns[1] = NextSequenceNumbers(rows);
    columns[kPartitionIndex] = RepeatText(task_.partition, rows);
    columns[kFileNameIndex] = RepeatText(file_id, rows);
    return MakeBatch(schema_.stored, rows, std::move(columns));
  }

  void LogChanges(const GroupChanges& changes, bool has_positions, LogWriter& log,
                  WriteStat& stat) {
    ForEachOutrightDelete(changes, [&](std::vector<std::string_view>& keys) {
      for (const std::string_view key : keys) log.AppendDelete({std::string(key), task_.partition});
    });
    // Before version 9 an entry has room for one value. Routing has seen that the delete wins.
    const bool keeps_ordering =
        rule_.ordering_fields.size() == 1 || config().features.has_several_ordering_fields;
    const BatchStream batches = changes.rows ? changes.rows->Read() : StreamOf({});
    auto next_position = changes.positions.begin();
    while (const BatchPtr batch = batches()) {
      ctx().CheckCancelled();
      std::vector<int64_t> positions(batch->num_rows(), kNoPosition);
      if (has_positions) {
        for (int64_t& position : positions) position = *next_position++;
      }
      const BatchPtr rows = SplitOffDeletes(batch, [&](std::string_view key,
                                                       const VersionReader& versions, int64_t row) {
        log.AppendDelete({std::string(key), task_.partition,
                          keeps_ordering ? versions.OrderingValues(row) : std::vector<JavaValue>()},
                         std::exchange(positions[row], kNoPosition));
      });
      if (!rows) continue;
      std::erase(positions, kNoPosition);
      log.AppendRows(*ToFileColumns(job_.snapshot, WithMetaColumns(*rows, stat.group.file_id)),
                     positions);
      stat.rows += rows->num_rows();
    }
  }

  Overlay LoadChanges(const GroupChanges& changes, const MergeRule& rule, Shard shard,
                      bool by_position) {
    Overlay overlay(rule, schema_.stored, Overlay::Duplicates::kChangeAll);
    ForEachOutrightDelete(changes, [&](std::vector<std::string_view>& keys) {
      shard.Keep(keys);
      overlay.AddDeletes(keys, std::vector(keys.size(), RecordVersion{.is_delete = true}));
    });
    const BatchStream batches = changes.rows ? changes.rows->Read() : StreamOf({});
    const std::vector<int64_t> positions(changes.positions.begin(), changes.positions.end());
    auto next_position = positions.begin();
    while (const BatchPtr batch = batches()) {
      std::vector<std::string_view> keys = TextViews(*batch->GetColumnByName(job_.key_column));
      const BatchPtr kept = shard.Keep(batch, keys);
      for (size_t row = 0; by_position && row < keys.size(); ++row)
        keys[row] = Overlay::PositionKey(*next_position++);
      std::vector<std::string_view> deleted;
      std::vector<RecordVersion> deletes;
      const BatchPtr rows = SplitOffDeletes(kept, [&](std::string_view /*key*/,
                                                      const VersionReader& versions, int64_t row) {
        deleted.push_back(std::exchange(keys[row], {}));
        deletes.push_back({rule.ordering_fields.empty() ? "" : versions.At(row).ordering, true});
      });
      overlay.AddDeletes(deleted, deletes);
      std::erase_if(keys, [](std::string_view key) { return key.data() == nullptr; });
      if (rows) overlay.AddRows(WithMetaColumns(*rows), keys);
    }
    return overlay;
  }

  IncomingChanges IncomingOf(const GroupChanges& changes) {
    MergeRule rule = rule_;
    if (job_.settings.later_write_wins) rule.ordering_fields.clear();
    constexpr int64_t kOverlayBytesPerRow = 200;
    const int64_t bytes =
        changes.counts.deleted * kOverlayBytesPerRow +
        (changes.rows ? changes.rows->bytes() + changes.rows->rows() * kOverlayBytesPerRow : 0);
    return {.rule = rule,
            .load =
                [this, &changes, rule](Shard shard, bool by_position) {
                  return LoadChanges(changes, rule, shard, by_position);
                },
            .shards = ShardsFor(bytes, ctx()),
            .is_empty = !changes.has_rows(),
            .has_positions = !changes.positions.empty()};
  }

  void Rewrite(const GroupChanges& changes) {
    const FileSlice& slice = changes.slice;
    std::shared_ptr<const ParquetReader> base;
    if (slice.base) base = BaseFile(job_.snapshot, slice).parquet();
    const DataFileName name = NameOfFirstFile(job_, task_, number_);
    const int64_t stored_rows = base ? base->rows() : EstimatedRows(job_.snapshot, slice);
    StartBase(StatFor(changes, name), name,
              stored_rows + changes.counts.inserted + task_.insert_count);

    if (config().IsOn("hoodie.table.cdc.enabled")) StartCdcFile(slice.group.file_id);

    IncomingChanges incoming = IncomingOf(changes);
    incoming.base = base;
    incoming.change_writer = cdc_writer_.get();
    RewriteSlice(job_.snapshot, slice, *base_, &incoming);
  }

  void StartCdcFile(const std::string& file_id) {
    DataFileName name = DataFileName::OfLog(file_id, job_.instant, number_);
    name.extension = "cdc";
    stats_.back().change_file = name.ToString();
    cdc_writer_ =
        std::make_unique<CdcWriter>(job_.create_file(task_.partition, name, /*has_group=*/true),
                                    job_.snapshot, job_.instant, job_.settings.log_block_bytes);
  }

  void AppendInserts() {
    // The plan's sizes are estimates. These bound the file when the rows prove it wrong.
    const int64_t max_bytes =
        job_.settings.format.max_file_bytes + job_.settings.format.max_file_bytes / 8;
    const int64_t bytes_per_row = task_.inserts->bytes() / task_.inserts->rows() + 1;
    const int64_t step =
        std::max<int64_t>(job_.settings.format.max_file_bytes / 8 / bytes_per_row, 1);
    int64_t rows_left = task_.insert_count;
    const BatchStream batches = task_.inserts->Read(task_.first_insert, task_.insert_count);
    while (const BatchPtr batch = batches()) {
      ctx().CheckCancelled();
      for (int64_t first = 0; first < batch->num_rows(); first += step) {
        if (base_ && base_->size() >= max_bytes && task_.bucket < 0) FinishBase();
        if (!base_) {
          const DataFileName name = BaseFileName(
              job_.snapshot, stats_.empty() ? task_.new_file_id : NewFileIdFor(job_, task_),
              job_.instant, number_);
          StartBase(
              {.group = FileGroupId{task_.partition, name.file_id}, .file_name = name.ToString()},
              name, rows_left);
        }
        const BatchPtr rows = batch->Slice(first, step);
        const BatchPtr stored = WithMetaColumns(*rows);
        base_->Append(stored);
        if (cdc_writer_) cdc_writer_->AddInserts(stored);
        stats_.back().inserts += rows->num_rows();
        rows_left -= rows->num_rows();
      }
    }
  }

  void StartBase(const WriteStat& stat, const DataFileName& name, int64_t expected_rows) {
    stats_.push_back(stat);
    base_ = std::make_unique<BaseFileWriter>(
        job_.create_file(task_.partition, name, !stat.previous_commit.empty()),
        BaseFileWriter::Identity{task_.partition, stat.file_name, expected_rows}, job_.snapshot,
        job_.settings.format);
  }

  void FinishBase() {
    stats_.back().rows = base_->rows();
    stats_.back().file_size = base_->Finish();
    base_.reset();
    if (cdc_writer_) stats_.back().change_file_size = cdc_writer_->Finish();
    cdc_writer_.reset();
  }

  const WriteJob& job_;
  const GroupTask& task_;
  size_t number_;
  const TableSchema& schema_;
  const MergeRule& rule_;
  int64_t next_sequence_ = 0;
  std::unique_ptr<BaseFileWriter> base_;
  std::unique_ptr<CdcWriter> cdc_writer_;
  std::vector<WriteStat> stats_;
};

}  // namespace

std::vector<NewFile> NameFirstFiles(const WriteJob& job, std::vector<GroupTask>& tasks) {
  std::vector<NewFile> files;
  for (GroupTask& task : tasks) {
    const size_t number = files.size();
    if (!task.changes) task.new_file_id = NewFileIdFor(job, task);
    files.push_back({task.partition, NameOfFirstFile(job, task, number), task.changes.has_value()});
  }
  return files;
}

std::vector<WriteStat> RunGroupTask(const WriteJob& job, const GroupTask& task, size_t number) {
  if (task.changes || !task.new_file_id.empty()) return TaskRunner(job, task, number).Run();
  GroupTask named = task;
  named.new_file_id = NewFileIdFor(job, task);
  return TaskRunner(job, named, number).Run();
}

}  // namespace parka
