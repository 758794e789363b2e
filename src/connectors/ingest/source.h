// The interface of an ingest job's source, which cuts its records into micro-batches. Each commit
// keeps the source's checkpoint in its extra metadata.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/files/input_file.h"
#include "connectors/streamer/streamer_settings.h"
#include "core/timeline/checkpoint_commits.h"
#include "engine/table.h"

namespace parka {

struct IngestSettings {
  std::string from;
  bool follows = false;
  // Unset: only size cuts a commit.
  std::optional<int64_t> commit_millis;
  int64_t commit_bytes = 0;
  std::string transform;
  std::string bad_records;
  FileOptions files;
  // For Kafka:
  bool skips_expired = false;
  std::string schema_file;
  std::string schema_registry;
  std::string debezium;  // "postgres", "mysql" or "".
  // For a table: begins with its rows, whatever the checkpoint says.
  bool restarts = false;
  std::string metrics_address;  // See Metrics.
  // Polled often. Once it is true, the job commits its micro-batch and ends.
  std::function<bool()> should_stop;
  StreamerSettings streamer;

  bool has_transform() const { return !transform.empty() || !streamer.transformers.empty(); }
};

// A commit that empties the table of its older rows, before a micro-batch's own.
struct Truncation {
  // Those of the table's rows that stay.
  std::function<BatchPtr(const BatchPtr&)> survivors;
  // The source's checkpoint before the micro-batch.
  std::function<ExtraMetadata(const TableFeatures&)> checkpoint;
};

// What one commit takes.
struct MicroBatch {
  std::function<std::vector<NamedFile>(const Destination&)> open;
  // The source's checkpoint after it, for a table with these features.
  std::function<ExtraMetadata(const TableFeatures&)> checkpoint;
  // What is yet to be taken, such as 120 of "message".
  int64_t lag = 0;
  std::string_view lag_unit;
  // It replays changes in their order, whatever their ordering values.
  bool later_write_wins = false;
  // It may bring `_hoodie_is_deleted`, which is not to become a column of the table.
  bool marks_deletes = false;
  // May be null. The rows that its updates replace, as deletes that are applied first. They remove
  // what an update moves to another key or partition, or out of the transform's result.
  std::function<std::vector<NamedFile>(const Destination&)> open_replaced;
  // May be null. Called after `open`, which is what finds a truncate among the records.
  std::function<std::optional<Truncation>()> truncation;
};

// For one thread.
class Source {
 public:
  // Gives the extra metadata of the source's earlier commits, from the newest, and then null.
  using History = std::function<const ExtraMetadata*()>;

  virtual ~Source() = default;

  // Fills in what the source implies about a table that is yet to be made.
  virtual Options NewTableOptions(Options options) const { return options; }
  // Throws unless the table can take the source's rows correctly.
  virtual void CheckFits(const Table& /*table*/, const Options& /*options*/) {}
  // Before each micro-batch is opened, tells it of the table, or of the options that will define
  // one.
  virtual void Prepare(const std::optional<Table>& /*table*/, const Options& /*options*/) {}
  // Called before the first Take if the table merges by AWS DMS's column `Op`.
  virtual void ExpectDmsFiles() {}
  // The column by which its rows say that they are deletes, or "".
  virtual std::string delete_column() const { return ""; }
  // The columns that it adds to each record, which a provided schema need not list.
  virtual arrow::FieldVector added_columns() const { return {}; }

  // Whether a commit with this extra metadata has this source's checkpoint.
  virtual bool IsOwn(const ExtraMetadata& metadata) const = 0;
  // Forgets what it has taken, and goes on from the table's checkpoint.
  virtual void Resume(const History& history) = 0;
  // Reads until the micro-batch is full, or the deadline has passed. Unless it follows, it stops at
  // what was there when it began. Nullopt if there was nothing.
  virtual std::optional<MicroBatch> Take(int64_t deadline_millis) = 0;
  virtual bool is_caught_up() const = 0;
};

// The context and the settings must outlive each of these.
std::unique_ptr<Source> MakeFolderSource(const OperationContext& ctx,
                                         const IngestSettings& settings, Location folder,
                                         const std::vector<std::string>& excluded);
std::unique_ptr<Source> MakeTableSource(const OperationContext& ctx, const IngestSettings& settings,
                                        Table table);

// Returns early if `should_stop` does.
void SleepUntil(const OperationContext& ctx, int64_t deadline_millis,
                const std::function<bool()>& should_stop);
// Throws unless the write is an upsert into a table with a key. `source` is for the message.
void CheckTakesChanges(const Table& table, const Options& options, std::string_view source);

}  // namespace parka
