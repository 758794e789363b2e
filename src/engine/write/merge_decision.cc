#include "engine/write/merge_decision.h"

#include <algorithm>

#include <arrow/type.h>

#include "core/schema/columns.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

// A delete block holds decimals at one scale, which must not round the ordering value.
bool DeleteBlocksHoldOrdering(const Snapshot& snapshot) {
  return std::ranges::none_of(snapshot.rule->ordering_fields, [&](const std::string& field) {
    const TypePtr type = TypeOfField(*snapshot.schema->stored, field);
    return type->id() == arrow::Type::DECIMAL128 &&
           As<arrow::DecimalType>(*type).scale() > JavaValue::kAvroScale;
  });
}

}  // namespace

MergeDecider::MergeDecider(const Snapshot& snapshot, const WriteSettings& settings)
    : rule_(*snapshot.rule),
      later_write_wins_(settings.later_write_wins),
      deletes_fit_logs_(DeleteBlocksHoldOrdering(snapshot)),
      logs_old_rows_(snapshot.schema->has_operation_column()),
      ignores_logged_deletes_(logs_old_rows_ && !IsWrittenByFlink(snapshot.table())) {}

MergeDecision MergeDecider::Decide(const RecordVersion& change, const StoredKey& stored,
                                   int32_t group, bool awaits_compaction) const {
  const RecordVersion& current = stored.current();
  const bool repeats_delete =
      change.is_delete && current.is_delete && change.ordering == current.ordering;
  return {.key = stored.key_number,
          .group = group,
          .is_live = !current.is_delete,
          .wins = later_write_wins_ || Supersedes(change, current) ||
                  (ignores_logged_deletes_ && current.is_delete),
          .is_needed = !repeats_delete,
          .fits_log = FitsLog(change, stored, awaits_compaction),
          .fills_gaps = FillsGaps(change, stored),
          .position =
              static_cast<int32_t>(stored.position > INT32_MAX ? kNoPosition : stored.position)};
}

bool MergeDecider::IsPartialUpdate(const RecordVersion& change) const {
  return rule_.fill != MergeRule::Fill::kNothing && !change.is_delete;
}

bool MergeDecider::FillsGaps(const RecordVersion& change, const StoredKey& stored) const {
  return IsPartialUpdate(change) && !stored.current().is_delete && !later_write_wins_;
}

// Readers merge a key's log records with each other first, and the result with the base row last.
// They go by the table's rule alone, and know nothing of this write's options.
bool MergeDecider::FitsLog(const RecordVersion& change, const StoredKey& stored,
                           bool awaits_compaction) const {
  const RecordVersion* in_base = stored.in_base;
  const RecordVersion* in_logs = stored.in_logs;
  if (!JavaReadsAlike(change, stored)) return false;

  // A delete block would round the ordering value.
  if (change.is_delete && !change.ordering.empty() && !deletes_fit_logs_) return false;

  // A log record with no ordering value may hide earlier ones that have a greater value than this
  // row. The pending compaction can leave one of those in the base file, where it would win.
  if (awaits_compaction && !change.ordering_is_ignored && !change.ordering.empty() &&
      in_logs != nullptr && in_logs->ordering.empty())
    return false;

  // Readers would fill the row's gaps from a base row that has been deleted.
  if (IsPartialUpdate(change) && stored.current().is_delete && in_base != nullptr) return false;

  // Readers combine a partial update with the stored row, whichever of them wins.
  if (FillsGaps(change, stored)) return true;

  // Otherwise it must beat both. After a logged delete, for instance, a row with a lower ordering
  // value than the deleted base row would bring that row back.
  return (in_logs == nullptr || Supersedes(change, *in_logs)) &&
         (in_base == nullptr || Supersedes(change, *in_base));
}

// Whether Java's readers would merge the row, in a log, as Parka's do.
bool MergeDecider::JavaReadsAlike(const RecordVersion& change, const StoredKey& stored) const {
  const RecordVersion* in_base = stored.in_base;
  const RecordVersion* in_logs = stored.in_logs;

  // They fail on comparing a logged ordering value with a base row's null.
  if (!rule_.ordering_fields.empty() && !change.ordering.empty() && in_base != nullptr &&
      in_base->ordering.empty() && !in_base->is_snapshot)
    return false;

  // Hudi 0.x compares advisory fields among log records, and so would keep the earlier record. In a
  // changelog, the row that is replaced becomes such a record.
  const RecordVersion* logged = in_logs == nullptr && logs_old_rows_ ? in_base : in_logs;
  if (change.ordering_is_ignored && !change.is_delete && logged != nullptr &&
      change.ordering < logged->ordering)
    return false;

  if (rule_.hudi0_fills_only_from_base && IsPartialUpdate(change) && in_logs != nullptr)
    return false;

  return (in_logs == nullptr || JavaPicksSameWinner(change, *in_logs)) &&
         (in_base == nullptr || JavaPicksSameWinner(change, *in_base));
}

}  // namespace parka
