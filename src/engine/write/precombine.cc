#include "engine/write/precombine.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/schema/columns.h"
#include "engine/write/staging.h"

namespace parka {
namespace {

// Whether the change replaces the stored row whatever that row's ordering value. Under a rule that
// fills gaps, a delete must also keep the stored row from filling them.
bool IsUnordered(const MergeRule& rule, const RecordVersion& version) {
  return version.ordering.empty() &&
         (!rule.ordering_fields.empty() ||
          (version.is_delete && rule.fill != MergeRule::Fill::kNothing));
}

}  // namespace

BatchStream ReadKeysAndVersions(const BatchBuffer& rows, const MergeRule& rule,
                                const std::string& key_column) {
  std::vector<std::string> fields = rule.Fields();
  fields.insert(fields.end(),
                {key_column, kPartitionNumberColumn, kRowNumberColumn, kIsInsertColumn});
  return rows.ReadColumns(ColumnsHolding(*rows.schema(), fields));
}

PrecombinedRows Precombine(const BatchBuffer& rows, const std::string& key_column,
                           const Snapshot& snapshot, const WriteSettings& settings,
                           const std::function<bool(std::string_view key)>& keeps_repeats) {
  const MergeRule& rule = *snapshot.rule;
  const MergeDecider decider(snapshot, settings);
  PrecombinedRows result;
  std::vector<WinningRow>& winners = result.winners;
  winners.reserve(rows.rows());
  result.keys.Reserve(rows.rows());
  int64_t next_row = 0;
  const BatchStream batches = ReadKeysAndVersions(rows, rule, key_column);
  while (const BatchPtr batch = batches()) {
    const std::vector<int32_t> numbers =
        result.keys.Add(TextViews(*batch->GetColumnByName(key_column)));
    const VersionReader versions(rule, *batch);
    const ArrayPtr row_numbers = batch->GetColumnByName(kRowNumberColumn);
    const ArrayPtr partitions = batch->GetColumnByName(kPartitionNumberColumn);
    const ArrayPtr inserts = batch->GetColumnByName(kIsInsertColumn);
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      WinningRow row{row_numbers ? As<arrow::Int64Array>(*row_numbers).Value(i) : next_row++,
                     versions.At(i)};
      if (partitions) row.partition = As<arrow::Int32Array>(*partitions).Value(i);
      row.has_only_inserts = inserts && As<arrow::BooleanArray>(*inserts).Value(i);
      row.version.is_delete = row.version.is_delete || settings.operation == Operation::kDelete;
      if (numbers[i] == std::ssize(winners)) {  // The key's first row.
        winners.push_back(std::move(row));
        continue;
      }
      WinningRow& winner = winners[numbers[i]];
      if (keeps_repeats(result.keys.key(numbers[i]))) {
        if (!row.version.is_delete && !winner.version.is_delete) {
          result.repeats.push_back({row.row, numbers[i], row.partition});
          continue;
        }
        // Where rows don't merge, one that is marked as deleted is only left out.
        ++result.counts.absent;
        if (winner.version.is_delete) winner = std::move(row);
        continue;
      }
      row.input_rows = ++winner.input_rows;
      row.has_only_inserts = winner.has_only_inserts &= row.has_only_inserts;
      const bool wins = decider.Wins(row.version, winner.version);
      row.overrides_stored = winner.overrides_stored || IsUnordered(rule, winner.version);
      if (IsUnordered(rule, row.version) && row.version.is_delete && winner.version.is_delete) {
        // The earlier delete stays the winner, so that its ordering value is remembered.
        winner.overrides_stored = true;
      } else if (wins) {
        winner = std::move(row);
      }
      ++(wins ? result.counts.superseded : result.counts.stale);
    }
  }
  return result;
}

}  // namespace parka
