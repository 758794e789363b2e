#include "engine/write/flink_readers.h"

#include "common/options/options.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

std::string RemedyWithoutReaders() {
  return absl::StrCat("If no such read follows the table, give ",
                      OptionKey(Option::kFlinkStreamsTable), "=false. Nothing was committed");
}

}  // namespace

void CheckKeepsNoChangelog(const Snapshot& snapshot, std::string_view work) {
  const TableContext& table = snapshot.table();
  if (!table.config.merge_on_read || !snapshot.schema->has_operation_column()) return;
  Fail(ErrorKind::kInvalidInput, "can't ", work, " in ", table.path,
       ": its changelog would lack the old rows, so Flink's streaming read would keep them. ",
       RemedyWithoutReaders());
}

void CheckCompletesInOrder(const Timeline& now, const InstantTime& time, bool is_job_stopped) {
  const TableContext& table = now.table();
  if (table.config.features.flink_reads_late_commits || !IsWrittenByFlink(table)) return;
  if (const InstantTime open = OpenWriteOfFlink(now);
      !open.empty() && open < time && !is_job_stopped) {
    Fail(ErrorKind::kInvalidInput, "can't commit to ", table.path, " before the write ", open,
         " of a Flink job, which the streaming read of Hudi 0.13 would then skip. Stop the job, "
         "and run this with index.bootstrap.enabled=true. ",
         RemedyWithoutReaders());
  }
  if (!now.commits().empty() && now.commits().back().time > time) {
    Fail(ErrorKind::kConflict, "the commit ", now.commits().back().time,
         " began later and has completed, so the streaming read of Flink with Hudi 0.13 would "
         "skip this one. ",
         RemedyWithoutReaders());
  }
}

}  // namespace parka
