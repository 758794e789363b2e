#include "filegroup/sample.h"

#include <ranges>
#include <set>

#include <arrow/record_batch.h>

#include "filegroup/file_view.h"
#include "filegroup/slice_reader.h"
#include "record/columns.h"

namespace parka {

std::vector<SampledRows> SampleRows(const Snapshot& snapshot,
                                    const std::vector<std::string>& fields) {
  constexpr size_t kGroups = 4;
  constexpr int64_t kRows = 256;
  const SchemaPtr columns = ColumnsHolding(*snapshot.schema->stored, fields);
  std::vector<SampledRows> samples;
  const auto take = [&](const std::vector<FileSlice>& slices) {
    for (const FileSlice& slice : slices) {
      if (samples.size() == kGroups) return;
      BatchPtr rows = slice.base ? BaseFile(snapshot, slice).Read(columns)().rows : nullptr;
      if (!rows && !slice.logs.empty()) rows = ReadSlice(snapshot, slice, columns)();
      if (rows && rows->num_rows() > 0) samples.push_back({slice.group, rows->Slice(0, kRows)});
    }
  };
  std::set<std::string> recent;
  for (const Instant& commit : std::views::reverse(snapshot.timeline->commits())) {
    for (const WriteStat& file : snapshot.timeline->MetadataOf(commit).files) {
      if (recent.size() < kGroups) recent.insert(file.group.partition);
    }
    if (recent.size() == kGroups) break;
  }
  const SliceSelection sound{.on_damage = [](const Error&) {}};
  take(ListSlicesIn(snapshot, {recent.begin(), recent.end()}, sound));
  if (samples.empty() && !snapshot.timeline->commits().empty()) take(ListSlices(snapshot, sound));
  return samples;
}

}  // namespace parka
