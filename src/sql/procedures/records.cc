#include "sql/procedures/records.h"

#include <absl/strings/ascii.h>

namespace parka {

using nlohmann::json;

json RecordOf(const Timeline& timeline, const Instant& instant) {
  if (!instant.archived_content) return timeline.Read(instant, ReadCommitRecord);
  return instant.archived_content->empty() ? json() : ReadCommitRecord(*instant.archived_content);
}

std::optional<std::string> TextOfField(const json& record, const char* name) {
  const json& value = FieldOf(record, name);
  if (value.is_null()) return std::nullopt;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

int64_t NumberOfField(const json& record, const char* name) {
  const json& value = FieldOf(record, name);
  return value.is_number() ? value.get<int64_t>() : 0;
}

std::string StateOf(const Instant& instant) {
  return absl::AsciiStrToUpper(StateName(instant.state));
}

WriteTotals WriteTotals::Of(const json& commit) {
  WriteTotals totals;
  for (const json& files : FieldOf(commit, "partitionToWriteStats")) totals.AddPartition(files);
  return totals;
}

void WriteTotals::AddPartition(const json& files) {
  ++partitions;
  for (const json& file : files) {
    bytes += NumberOfField(file, "totalWriteBytes");
    rows += NumberOfField(file, "numWrites");
    inserts += NumberOfField(file, "numInserts");
    errors += NumberOfField(file, "totalWriteErrors");
    const std::optional<std::string> previous = TextOfField(file, "prevCommit");
    if (previous == "null") {
      ++added_files;
    } else if (previous) {
      ++updated_files;
      updates += NumberOfField(file, "numUpdateWrites");
    }
  }
}

}  // namespace parka
