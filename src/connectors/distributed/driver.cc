#include "connectors/distributed/driver.h"

#include <algorithm>

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "connectors/files/batch_file.h"
#include "connectors/statements/insert_options.h"
#include "connectors/statements/statement_rows.h"
#include "core/timeline/checkpoint_commits.h"
#include "engine/column_changes.h"
#include "engine/write_session.h"
#include "format/schema_text.h"

namespace parka {
namespace {

constexpr const char* kQueryKey = "parka.spark.query";
constexpr const char* kBatchKey = "parka.spark.batch";
// JSON, from a sink's identifier to its last batch's number.
constexpr const char* kJavaBatchKey = "_hudi_streaming_sink_checkpoint";

class BatchIsWritten : public Error {
 public:
  BatchIsWritten() : Error(ErrorKind::kInvalidInput, "the table has this batch") {}
};

void CheckIsNew(const Timeline& timeline, const StreamBatch& batch) {
  const auto is_own = [&](const ExtraMetadata& extra) {
    return extra.contains(kQueryKey) && extra.at(kQueryKey) == batch.query;
  };
  const auto is_javas = [&](const ExtraMetadata& extra) {
    return batch.java_identifier && extra.contains(kJavaBatchKey) &&
           nlohmann::json::parse(extra.at(kJavaBatchKey)).contains(*batch.java_identifier);
  };
  const std::optional<Instant> last = CheckpointCommits(timeline, [&](const ExtraMetadata& extra) {
                                        return is_own(extra) || is_javas(extra);
                                      }).Next();
  if (!last) return;
  const ExtraMetadata& extra = timeline.MetadataOf(*last).extra;
  if (is_own(extra)
          ? std::stoll(extra.at(kBatchKey)) >= batch.number
          : nlohmann::json::parse(extra.at(kJavaBatchKey)).at(batch.java_identifier.value()) ==
                absl::StrCat(batch.number))
    throw BatchIsWritten();
}

PartitionClause PartitionOf(const WriteStatement& statement) {
  PartitionClause values;
  const SchemaPtr schema = arrow::schema({arrow::field("value", arrow::utf8())});
  for (const auto& [name, text] : statement.partition)
    values.emplace_back(
        name, MakeBatch(schema, 1, {text ? RepeatText(*text, 1) : Nulls(arrow::utf8(), 1)}));
  return values;
}

// A write of rows that don't depend on what the table holds.
class RowsDriver {
 public:
  RowsDriver(const OperationContext& ctx, const Cluster& cluster, const DistributedWrite& request)
      : ctx_(ctx), cluster_(cluster), request_(request) {}

  std::optional<WriteSummary> Run() {
    std::optional<WriteTarget> target = OpenTarget();
    if (!target) return std::nullopt;
    const std::optional<StreamBatch>& batch = request_.batch;
    if (target->existing && batch) CheckIsNew(target->existing->timeline(), *batch);
    std::optional<StagedSizes> staged;
    if (replaces_table_) {
      // The old table goes only once the rows are staged, since they may be bad, or come from it.
      staged =
          cluster_.Stage(VacantLocation().path,
                         PlanOf(Fit(VacantLocation(), std::nullopt, target->options).Prepare()));
      Table::Purge(ctx_, request_.table);
    }
    const FileWrite files = Fit(request_.table, target->existing, target->options);
    PreparedWrite write = files.Prepare();
    write.settings.emptied_partitions = emptied_;
    CommitOptions& commit = write.settings.commit_options = target->commit_options;
    if (batch) {
      commit.extra_metadata = {{kQueryKey, batch->query}, {kBatchKey, absl::StrCat(batch->number)}};
      commit.check = [&](const Timeline& now) { CheckIsNew(now, *batch); };
    }
    const StepPlan plan = PlanOf(write);
    const bool needs_shuffle = write.settings.operation != Operation::kBulkInsert ||
                               write.settings.combines_keys || write.settings.index.buckets;
    if (!staged && needs_shuffle) {
      staged = write.settings.partitions_to_delete ? StagedSizes()
                                                   : cluster_.Stage(files.table().path(), plan);
    }
    std::set<std::string> partitions;
    for (const auto& [partition, bytes] : staged.value_or(StagedSizes()))
      partitions.insert(partition);
    WriteSession session(files.table(), std::move(write));
    session.StageElsewhere(std::move(partitions),
                           [&](const Snapshot& snapshot, Transaction& transaction) {
                             return staged ? cluster_.Write(snapshot, plan, *staged, transaction)
                                           : cluster_.Load(snapshot, plan, transaction);
                           });
    return session.Run();
  }

 private:
  bool has_spark_defaults() const { return request_.options.Flag(Option::kSparkDefaults); }

  // Where a table can be defined, though not stored, while the one that it replaces is still there.
  Location VacantLocation() const {
    return {request_.table.storage, JoinPath(request_.table.path, ".hoodie/replacement")};
  }

  StepPlan PlanOf(const PreparedWrite& write) const {
    return {.seen = SeenCommits::Of(*write.snapshot.timeline),
            .columns = SchemaToText(*request_.columns),
            .options = write.options.ToMap(),
            .statement = request_.statement};
  }

  FileWrite Fit(const Location& location, const std::optional<Table>& existing,
                const Options& options) const {
    const bool retypes =
        has_spark_defaults() && request_.statement.kind == WriteStatement::Kind::kNone;
    return {ctx_,
            location,
            existing,
            {{"the DataFrame", StreamBatches(request_.columns, StreamOf({}),
                                             retypes ? Retyping::kByTypes : Retyping::kByValues)}},
            options};
  }

  Options OptionsOfStatement() {
    using enum WriteStatement::Kind;
    const Options& options = request_.options;
    switch (request_.statement.kind) {
      case kInsert:
        return OptionsOfInsert(options, has_spark_defaults());
      case kCreate:
        return OptionsOfFirstWrite(options, has_spark_defaults());
      case kInsertOverwrite:
        return OptionsOfOverwrite(Table::Open(ctx_, request_.table), options,
                                  PartitionOf(request_.statement), emptied_);
      default:
        return options;
    }
  }

  std::optional<WriteTarget> OpenTarget() {
    const Options options = OptionsOfStatement();
    std::optional<WriteTarget> target =
        OpenWriteTarget(ctx_, request_.table, request_.mode, options);
    if (!target || !has_spark_defaults()) return target;
    WriteTarget fresh{request_.table, std::nullopt, WithEffectiveOperation(options),
                      target->commit_options};
    if (!options.Has(Option::kRecordKey)) fresh.options.Set(Option::kRecordKey, "");
    if (!target->existing) return fresh;
    // Java deletes the table, and makes a new one. If that would be the same table, one commit that
    // replaces its rows is safer.
    if (request_.mode != SaveMode::kOverwrite ||
        options.Text(Option::kOperation) == "insert_overwrite_table")
      return target;
    target->options.Set(Option::kOperation, "insert_overwrite_table");
    replaces_table_ =
        !IsSameTable(*target, Fit(VacantLocation(), std::nullopt, fresh.options).table());
    return replaces_table_ ? fresh : target;
  }

  bool IsSameTable(const WriteTarget& target, const Table& defined) const {
    const Table& existing = target.existing.value();
    const auto merging = [](const Table& table) {
      const MergeRule rule = *table.snapshot().rule;
      return std::tuple(rule.fill, rule.delete_field, rule.custom_merger,
                        table.config().has_meta_columns);
    };
    try {
      Fit(request_.table, existing, target.options).Prepare();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalidInput && error.kind() != ErrorKind::kUnsupported)
        throw;
      return false;
    }
    return HaveSameColumnsAndKeys(existing.snapshot(), defined.snapshot()) &&
           merging(existing) == merging(defined);
  }

  const OperationContext& ctx_;
  const Cluster& cluster_;
  const DistributedWrite& request_;
  std::set<std::string> emptied_;
  bool replaces_table_ = false;
};

// Each attempt has the cluster run the statement's query again, on that attempt's snapshot.
WriteSummary DriveChange(const OperationContext& ctx, const Cluster& cluster,
                         const DistributedWrite& request) {
  const WriteStatement& statement = request.statement;
  const Table table = Table::Open(ctx, request.table);
  CheckRowsHaveKeys(table);
  const SchemaPtr columns = table.snapshot().schema->data;
  for (const std::string& name : statement.assigned)
    CheckAssignable(table.config(), *columns, FindField(columns->fields(), name));
  Options options = request.options;
  options.Set(Option::kOperation,
              statement.kind == WriteStatement::Kind::kDelete ? "delete" : "upsert");
  WriteSession session(table, table.PrepareChange(options, statement.merge.inserts()));
  session.StageElsewhere({}, [&](const Snapshot& snapshot, Transaction& transaction) {
    const StepPlan plan{.seen = SeenCommits::Of(*snapshot.timeline),
                        .options = options.ToMap(),
                        .statement = statement};
    return cluster.Write(snapshot, plan, cluster.Stage(table.path(), plan), transaction);
  });
  return session.Run();
}

}  // namespace

std::optional<WriteSummary> DriveWrite(const OperationContext& ctx, const Cluster& cluster,
                                       const DistributedWrite& request) try {
  if (request.statement.changes_rows()) return DriveChange(ctx, cluster, request);
  return RowsDriver(ctx, cluster, request).Run();
} catch (const BatchIsWritten&) {
  return std::nullopt;
}

}  // namespace parka
