#include "core/timeline/late_writes.h"

#include <string_view>

#include "common/text.h"

namespace parka {

std::vector<std::string> LateWritesAmong(const TableContext& table,
                                         const std::map<std::string, DirectoryEntry>& files) {
  if (table.storage->medium() != Medium::kObjectStore) return {};
  // Such a file is the only one of its instant. That is rare, so storage is seldom asked.
  std::map<std::string_view, std::vector<std::string>> by_time;
  for (const auto& file : files) {
    const std::string_view name = file.first;
    const std::string_view time = name.substr(0, name.find_first_not_of("0123456789"));
    if (!time.empty()) by_time[time].push_back(file.first);
  }
  std::vector<std::string> alone;
  for (const auto& instant : by_time) {
    if (instant.second.size() == 1) alone.push_back(instant.second.front());
  }
  return table.storage->FindLateWrites(table.TimelinePathOf(""), alone);
}

std::string LateWriteObstacle(const TableContext& table, const Instant& instant) {
  if (!instant.completed()) return "";
  const int64_t millis =
      table.storage->MillisUntilSettled(table.TimelinePathOf(instant.FileName()));
  if (millis <= 0) return "";
  return absl::StrCat(
      "was sent to the store twice, and a late copy could bring it back for the next ",
      Counted(millis / 60'000 + 1, "minute"));
}

}  // namespace parka
