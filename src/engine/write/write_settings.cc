#include "engine/write/write_settings.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <arrow/util/utf8.h>

#include "common/error.h"
#include "common/text.h"
#include "engine/write/flink_jobs.h"

namespace parka {

namespace {

constexpr std::array<std::string_view, 8> kOperationNames = {
    "UPSERT",           "INSERT",           "BULK_INSERT",
    "DELETE",           "INSERT_OVERWRITE", "INSERT_OVERWRITE_TABLE",
    "DELETE_PARTITION", "ALTER_SCHEMA"};

DuplicatePolicy DuplicatePolicyOf(const Options& options) {
  const std::string policy = options.Text(Option::kInsertDuplicatePolicy);
  if (policy == "fail") return DuplicatePolicy::kFail;
  return policy == "drop" || options.Flag(Option::kDropDuplicates) ? DuplicatePolicy::kDrop
                                                                   : DuplicatePolicy::kNone;
}

std::map<std::string, std::string> CheckedExtraMetadata(const Options& options) {
  std::map<std::string, std::string> extra = options.CommitExtraMetadata();
  arrow::util::InitializeUTF8();
  for (const auto& [key, value] : extra) {
    if (key == "schema" || key == "latest_schema" || key.starts_with("parka.")) {
      Fail(ErrorKind::kInvalidInput, "the option ", Quoted(key),
           " can't go into the commit, which has its own use for that key. Rename it, or change ",
           OptionKey(Option::kExtraMetadataPrefix));
    }
    if (!arrow::util::ValidateUTF8(key) || !arrow::util::ValidateUTF8(value)) {
      Fail(ErrorKind::kInvalidInput, "the option ", Quoted(key),
           " can't go into the commit, since it isn't UTF-8. Encode it as text");
    }
  }
  return extra;
}

}  // namespace

std::string_view OperationName(Operation operation) {
  return kOperationNames.at(static_cast<size_t>(operation));
}

Options WithEffectiveOperation(Options options) {
  const std::string operation = options.Text(Option::kOperation);
  if (options.Text(Option::kPayloadClass) == kEmptyPayload && !operation.starts_with("delete")) {
    if (operation != "upsert") {
      Fail(ErrorKind::kInvalidInput, kEmptyPayload, " makes every row a delete, which ", operation,
           " can't write. Leave out the operation, or ", OptionKey(Option::kPayloadClass));
    }
    options.Set(Option::kOperation, "delete");
  } else if (operation == "upsert" && DuplicatePolicyOf(options) != DuplicatePolicy::kNone) {
    options.Set(Option::kOperation, "insert");
  }
  return options;
}

WriteSettings WriteSettings::From(const Options& options, const Snapshot& snapshot) {
  const OperationContext& ctx = *snapshot.table().ctx;
  const std::string operation = absl::AsciiStrToUpper(options.Text(Option::kOperation));
  WriteSettings settings{
      .operation = static_cast<Operation>(std::ranges::find(kOperationNames, operation) -
                                          kOperationNames.begin()),
      .later_write_wins = options.Text(Option::kMergeMode) == "COMMIT_TIME_ORDERING",
      .index = Index::For(snapshot, options),

      .log_block_bytes = std::min(options.Number(Option::kLogBlockSize), ctx.task_budget() / 4),
      .writes_parquet_blocks = options.Text(Option::kLogBlockFormat) == "parquet",
      // Only where every Java release that opens the table is known to take these headers.
      .writes_positions = options.Flag(Option::kWritesPositions),
      .format = BaseFileFormat::From(options, ctx)};
  settings.logs_new_keys = settings.operation == Operation::kUpsert &&
                           snapshot.table().config.merge_on_read &&
                           !snapshot.table().config.key_fields.empty() &&
                           (snapshot.schema->has_operation_column() ||
                            options.Flag(Option::kChangelog) || IsWrittenByFlink(snapshot.table()));
  settings.delete_retention_millis =
      std::min(options.Number(Option::kDeleteHours), INT64_MAX / 2 / kHourMillis) * kHourMillis;
  settings.combines_keys =
      settings.looks_up_keys() ||
      options.Flag(options.Has(Option::kCombineBeforeInsert) ? Option::kCombineBeforeInsert
                                                             : Option::kDropDuplicates);
  settings.allows_null_ordering = !settings.combines_keys;
  settings.needs_empty_buckets = settings.operation == Operation::kBulkInsert &&
                                 !snapshot.table().config.merge_on_read &&
                                 !options.Flag(Option::kUsesRowWriter);
  if (settings.operation == Operation::kInsert && !snapshot.table().config.key_fields.empty()) {
    settings.duplicate_policy = DuplicatePolicyOf(options);
    if (!settings.checks_duplicates() && !options.Flag(Option::kAllowsInsertedDuplicates))
      Fail(ErrorKind::kUnsupported, OptionKey(Option::kAllowsInsertedDuplicates),
           "=false isn't supported in an insert, where it replaces only the keys that it meets in "
           "small files. Upsert, or leave the option out");
    settings.inserts_into_logs = snapshot.table().config.merge_on_read && settings.index.buckets &&
                                 !settings.checks_duplicates();
    if (settings.inserts_into_logs && !snapshot.timeline->commits().empty())
      settings.allows_null_ordering = false;
    // Partial updates merge their rows before the buckets are known.
    if (settings.inserts_into_logs && snapshot.rule->fill != MergeRule::Fill::kNothing)
      settings.combines_keys = true;
  }
  settings.delete_marker = DeleteMarker::From(options, *snapshot.rule);
  if (settings.operation == Operation::kDelete || settings.operation == Operation::kDeletePartition)
    settings.delete_marker.reset();  // Their rows need not have the column.
  if (settings.operation == Operation::kDeletePartition && options.Has(Option::kPartitionsToDelete))
    settings.partitions_to_delete = SplitList(options.Text(Option::kPartitionsToDelete));
  settings.SetCommitOptions(options, ctx);
  if (settings.operation != Operation::kBulkInsert) {
    // A file that is nearly full isn't worth rewriting, whatever the limit.
    settings.small_file_bytes =
        std::min(options.Number(Option::kSmallFileLimit), settings.format.max_file_bytes / 6 * 5);
  }
  return settings;
}

void WriteSettings::SetCommitOptions(const Options& options, const OperationContext& ctx) {
  extra_metadata = CheckedExtraMetadata(options);
  validators = ValidatorQueriesOf(options, ctx.warn);
  allows_empty_commit = options.Flag(Option::kAllowEmptyCommit);
  SetFlinkOptions(options);
}

void WriteSettings::SetFlinkOptions(const Options& options) {
  is_flink_stopped = options.Flag(Option::kFlinkBootstrapsIndex);
  may_have_flink_readers = options.Flag(Option::kFlinkStreamsTable);
}

RowCounts& RowCounts::operator+=(const RowCounts& other) {
  inserted += other.inserted;
  updated += other.updated;
  deleted += other.deleted;
  stale += other.stale;
  superseded += other.superseded;
  absent += other.absent;
  duplicates += other.duplicates;
  return *this;
}

void WriteSummary::Add(const ServiceReport& report) {
  messages.insert(messages.end(), report.lines.begin(), report.lines.end());
  failures.insert(failures.end(), report.failures.begin(), report.failures.end());
}

std::string WriteSummary::ToString() const {
  std::string text = absl::StrCat(instant.empty() ? "Nothing to commit" : "Committed ", instant,
                                  ": ", rows.inserted, " inserted, ", rows.updated, " updated, ",
                                  rows.deleted, " deleted, ", rows.stale, " stale");
  if (rows.superseded > 0)
    absl::StrAppend(&text, ", ", rows.superseded, " replaced by a later input row");
  if (rows.absent > 0)
    absl::StrAppend(&text, ", ", rows.absent,
                    looked_up_keys
                        ? " already absent"
                        : " marked as deleted and left out (only an upsert deletes their keys)");
  if (rows.duplicates > 0)
    absl::StrAppend(&text, ", ", Counted(rows.duplicates, "duplicate"), " dropped");
  if (replaced_groups > 0)
    absl::StrAppend(&text, ", ", Counted(replaced_groups, "file group"), " replaced");
  if (rows.stale > 0) {
    absl::StrAppend(&text,
                    "\nStale rows were ignored, as their key has, or was deleted with, a greater "
                    "ordering value. To let the later write win, set ",
                    OptionKey(Option::kMergeMode), "=COMMIT_TIME_ORDERING");
  }
  for (const std::string& line : messages) absl::StrAppend(&text, "\n", line);
  return text;
}

}  // namespace parka
