// What `parka timeline`, `files` and `info` show.
#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <arrow/type.h>

#include "common/row_builder.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/schema/value_text.h"
#include "core/timeline/archive.h"
#include "engine/health.h"
#include "engine/index/remembered_hbase.h"
#include "engine/metadata_table/metadata_table.h"
#include "engine/table.h"

namespace parka {
namespace {

// The engines that can read the table. docs/versions.md explains why.
std::string ReadersOf(const TableConfig& config) {
  const std::string_view hudi = config.features.oldest_hudi_reader;
  if (hudi.empty()) return "Parka, the Hudi release that wrote it and later ones";
  std::string readers = absl::StrCat("Parka, Hudi ", hudi, " and later");
  if (!config.features.suits_other_engines) return readers;
  readers += ", Athena, Trino";
  if (config.merge_on_read) return readers + " (without the logs)";
  const bool suits_daft = config.has_meta_columns && !config.drops_partition_columns &&
                          config.key_generator != KeyGeneratorType::kTimestamp &&
                          config.key_generator != KeyGeneratorType::kCustom;
  return readers + (suits_daft ? ", Daft" : "");
}

}  // namespace

BatchPtr Table::DescribeTimeline(bool with_archive) const {
  std::vector<Instant> instants;
  if (with_archive) instants = ReadArchive(*context_, /*with_commits=*/true);
  instants.insert(instants.end(), timeline_->instants().begin(), timeline_->instants().end());
  RowBuilder rows({"instant", "completed", "action", "state", "operation"},
                  {"inserted", "updated", "deleted", "files", "bytes"});
  for (const Instant& instant : instants) {
    std::string operation;
    std::vector<int64_t> totals;
    if (instant.is_write() && instant.completed()) {
      const CommitMetadata& commit = timeline_->MetadataOf(instant);
      operation = absl::AsciiStrToLower(commit.operation);
      WriteStat sum;
      for (const WriteStat& file : commit.files) {
        sum.inserts += file.inserts;
        sum.updates += file.updates;
        sum.deletes += file.deletes;
        sum.file_size += file.file_size;
      }
      totals = {sum.inserts, sum.updates, sum.deletes, std::ssize(commit.files), sum.file_size};
    }
    rows.Add(
        {instant.time.text(), NullIfEmpty(instant.completed() ? instant.sort_time().text() : ""),
         std::string(instant.action_name()), std::string(StateName(instant.state)),
         NullIfEmpty(operation)},
        totals);
  }
  return rows.Finish();
}

BatchPtr Table::DescribeFiles() const {
  RowBuilder rows({"partition", "file_id", "instant", "kind", "file"}, {"bytes"});
  for (const FileSlice& slice : ListSlices(snapshot())) {
    const auto add = [&](const char* kind, const DataFile& file) {
      rows.Add({slice.group.partition, slice.group.file_id, slice.instant().text(), kind,
                JoinPath(slice.group.partition, file.name)},
               {file.size});
    };
    if (slice.base) add("base", *slice.base);
    for (const DataFile& log : slice.logs) add("log", log);
  }
  return rows.Finish();
}

BatchPtr Table::DescribeIndexes() const {
  RowBuilder rows({"index", "state", "columns"}, {"file_groups", "bytes"});
  if (RemembersHBaseIndex(config())) rows.Add({kHBaseIndexName, "complete", std::nullopt}, {0, 0});
  const auto metadata = MetadataTable::Open(*timeline_);
  if (!metadata) return rows.Finish();
  for (const auto* indexes : {&config().indexes, &config().inflight_indexes}) {
    for (const std::string& index : *indexes) {
      const std::vector<FileSlice> slices = ListSlicesIn(metadata->snapshot(), {index});
      int64_t bytes = 0;
      for (const FileSlice& slice : slices) bytes += slice.bytes();
      rows.Add({index, config().HasIndex(index) ? "complete" : "being built",
                NullIfEmpty(JoinList(metadata->definitions().Of(index, config()).fields))},
               {std::ssize(slices), bytes});
    }
  }
  return rows.Finish();
}

BatchPtr Table::Describe(const Options& options, std::optional<int64_t> unsynced_commits) const {
  const Snapshot state = snapshot();
  std::set<std::string> partitions;
  int64_t base_files = 0;
  int64_t log_files = 0;
  int64_t bytes = 0;
  const std::vector<FileSlice> slices = ListSlices(state);
  for (const FileSlice& slice : slices) {
    partitions.insert(slice.group.partition);
    base_files += slice.base ? 1 : 0;
    log_files += std::ssize(slice.logs);
    bytes += slice.bytes();
  }
  std::vector<std::string> columns;
  for (const FieldPtr& field : state.schema->data->fields()) {
    columns.push_back(absl::StrCat(field->name(), " ", TypeName(*field->type())));
  }
  std::string merging =
      state.rule->ordering_fields.empty() ? "COMMIT_TIME_ORDERING" : "EVENT_TIME_ORDERING";
  if (!state.rule->custom_merger.empty()) merging = state.rule->custom_merger;
  const std::vector<Instant>& commits = timeline_->commits();
  RowBuilder row(
      {"name", "path", "type", "key", "ordering", "partition_by", "merge_mode", "columns",
       "latest_commit", "readable_by"},
      {"version", "commits", "pending_instants", "partitions", "base_files", "log_files", "bytes"});
  row.Add(
      {config().name, path(), config().merge_on_read ? "MERGE_ON_READ" : "COPY_ON_WRITE",
       NullIfEmpty(JoinList(config().key_fields)), NullIfEmpty(JoinList(config().ordering_fields)),
       NullIfEmpty(JoinList(config().partition_fields)), merging, JoinList(columns, ", "),
       NullIfEmpty(commits.empty() ? "" : commits.back().time.text()), ReadersOf(config())},
      {config().version, std::ssize(commits),
       std::ranges::count(timeline_->instants(), false, &Instant::completed),
       std::ssize(partitions), base_files, log_files, bytes});
  const Options all = Options::StoredIn(config().properties).With(options);
  return AssessHealth(*this, slices, all, unsynced_commits).AppendTo(row.Finish());
}

}  // namespace parka
