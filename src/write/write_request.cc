#include "write/write_request.h"

#include <algorithm>
#include <map>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

namespace parka {

WriteSettings WriteSettings::From(const Options& options, const Runtime& runtime) {
  static const std::map<std::string, Operation> operations = {
      {"upsert", Operation::kUpsert},
      {"insert", Operation::kInsert},
      {"bulk_insert", Operation::kBulkInsert},
      {"delete", Operation::kDelete}};
  constexpr int64_t kSmallestFile = 4 << 10;
  WriteSettings settings{
      .operation = operations.at(options.Text(Option::kOperation)),
      .later_write_wins =
          options.Text(Option::kMergeMode) == "COMMIT_TIME_ORDERING" ||
          options.Text(Option::kPayloadClass).ends_with("OverwriteWithLatestAvroPayload"),
      .use_bloom_filter = options.Text(Option::kIndexType) == "BLOOM",
      .max_file_bytes = std::max(options.Number(Option::kMaxFileSize), kSmallestFile),
      .log_block_bytes = std::min(options.Number(Option::kLogBlockSize), runtime.task_budget() / 4),
      .lock_wait_millis = options.Number(Option::kLockWaitMillis),
      .format = {.compression = options.Text(Option::kCompression)}};
  settings.combines_keys = settings.looks_up_keys() || options.Flag(Option::kCombineBeforeInsert);
  if (settings.operation != Operation::kBulkInsert) {
    // A file that is nearly full isn't worth rewriting, whatever the limit.
    settings.small_file_bytes =
        std::min(options.Number(Option::kSmallFileLimit), settings.max_file_bytes / 6 * 5);
  }
  settings.format.row_group_bytes = std::min(
      {options.Number(Option::kRowGroupSize), runtime.task_budget() / 4, settings.max_file_bytes});
  std::ignore = absl::SimpleAtod(options.Text(Option::kBloomFalsePositiveRate),
                                 &settings.format.false_positive_rate);
  return settings;
}

RowCounts& RowCounts::operator+=(const RowCounts& other) {
  inserted += other.inserted;
  updated += other.updated;
  deleted += other.deleted;
  stale += other.stale;
  superseded += other.superseded;
  absent += other.absent;
  return *this;
}

std::string WriteSummary::ToString() const {
  std::string text =
      absl::StrCat("Committed ", instant, ": ", rows.inserted, " inserted, ", rows.updated,
                   " updated, ", rows.deleted, " deleted, ", rows.stale, " stale");
  if (rows.superseded > 0)
    absl::StrAppend(&text, ", ", rows.superseded, " replaced by a later input row");
  if (rows.absent > 0)
    absl::StrAppend(&text, ", ", rows.absent,
                    looked_up_keys
                        ? " already absent"
                        : " marked as deleted and left out (only an upsert deletes their keys)");
  if (rows.stale > 0) {
    absl::StrAppend(&text,
                    "\nStale rows were ignored, as their key already has a greater ordering value. "
                    "To let the later "
                    "write win, set ",
                    OptionKey(Option::kMergeMode), "=COMMIT_TIME_ORDERING");
  }
  return text;
}

}  // namespace parka
