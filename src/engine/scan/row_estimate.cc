#include "engine/scan/row_estimate.h"

#include <algorithm>
#include <map>

#include <arrow/type.h>

#include "core/config/file_names.h"
#include "core/timeline/archive_summary.h"

namespace parka {

int64_t EstimateTableRows(const Snapshot& snapshot) {
  // Of archived commits' files only the sizes are at hand.
  constexpr int64_t kUsualBytesPerValue = 8;
  const int64_t bytes_per_row = kUsualBytesPerValue * (snapshot.schema->stored->num_fields() + 1);
  const Timeline& timeline = *snapshot.timeline;
  const ArchiveSummary& archived = timeline.archive_summary();
  std::map<FileGroupId, int64_t> rows;
  for (const std::string& partition : archived.Partitions()) {
    for (const CommittedFile& file : archived.FilesIn(partition)) {
      const auto name = ParseDataFileName(file.name);
      if (!name) continue;
      int64_t& count = rows[{partition, name->file_id}];
      count = std::max(count, file.size / bytes_per_row);
    }
  }
  for (const Instant& commit : timeline.commits()) {
    const CommitMetadata& metadata = timeline.MetadataOf(commit);
    for (const FileGroupId& group : metadata.replaced) rows.erase(group);
    // A log's rows are mostly updates of the base file's.
    for (const WriteStat& file : metadata.files)
      rows[file.group] = file.is_log() ? std::max(rows[file.group], file.rows) : file.rows;
  }
  int64_t total = 0;
  for (const auto& [group, count] : rows) total += count;
  return total;
}

}  // namespace parka
