#include "core/timeline/commit_record.h"

#include <iterator>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "common/checksum.h"
#include "core/timeline/avro_record.h"
#include "format/avro/avro_json.h"

namespace parka {
namespace {

using nlohmann::json;

// Java resolves records by name and fields by name, so their order is free.
constexpr std::string_view kFields = R"(
{"name":"partitionToWriteStats","type":["null",{"type":"map","values":{"type":"array","items":
{"type":"record","name":"HoodieWriteStat","fields":[
{"name":"fileId","type":"string?"},
{"name":"path","type":"string?"},
{"name":"prevCommit","type":"string?"},
{"name":"numWrites","type":"long?"},
{"name":"numDeletes","type":"long?"},
{"name":"numUpdateWrites","type":"long?"},
{"name":"totalWriteBytes","type":"long?"},
{"name":"totalWriteErrors","type":"long?"},
{"name":"partitionPath","type":"string?"},
{"name":"totalLogRecords","type":"long?"},
{"name":"totalUpdatedRecordsCompacted","type":"long?"},
{"name":"numInserts","type":"long?"},
{"name":"totalLogBlocks","type":"long?"},
{"name":"totalCorruptLogBlock","type":"long?"},
{"name":"totalRollbackBlocks","type":"long?"},
{"name":"fileSizeInBytes","type":"long?"},
{"name":"logVersion","type":"int?"},
{"name":"logOffset","type":"long?"},
{"name":"baseFile","type":"string?"},
{"name":"logFiles","type":["null","strings"]},
{"name":"cdcStats","type":["null",{"type":"map","values":"long"}]},
{"name":"prevBaseFile","type":"string?"},
{"name":"minEventTime","type":"long?"},
{"name":"maxEventTime","type":"long?"},
{"name":"runtimeStats","type":["null",{"type":"record","name":"HoodieRuntimeStats","fields":[
{"name":"totalScanTime","type":"long?"},
{"name":"totalCreateTime","type":"long?"},
{"name":"totalUpsertTime","type":"long?"}]}]},
{"name":"totalLogFilesCompacted","type":"long?"},
{"name":"totalLogReadTimeMs","type":"long?"},
{"name":"totalLogSizeCompacted","type":"long?"},
{"name":"numUpdates","type":"long?"}]}}}]},
{"name":"compacted","type":"boolean?"},
{"name":"extraMetadata","type":"texts?"},
{"name":"version","type":"version"},
{"name":"operationType","type":"string?"})";
constexpr std::string_view kReplacedField = R"(,{"name":"partitionToReplaceFileIds",
"type":["null",{"type":"map","values":"strings"}]})";

void SetIfNull(json& object, const char* key, const json& value) {
  if (json& member = object[key]; member.is_null()) member = value;
}

// Java unboxes these without checking for null.
void FillCounters(json& stat) {
  for (const char* counter :
       {"numWrites", "numInserts", "numUpdateWrites", "numDeletes", "totalWriteBytes",
        "fileSizeInBytes", "totalWriteErrors", "totalLogRecords", "totalUpdatedRecordsCompacted",
        "totalLogBlocks", "totalCorruptLogBlock", "totalRollbackBlocks", "totalLogFilesCompacted",
        "totalLogReadTimeMs", "totalLogSizeCompacted", "numUpdates"})
    SetIfNull(stat, counter, 0);
}

}  // namespace

const json& FieldOf(const json& record, const char* name) {
  static const json absent;
  const auto found = record.find(name);
  return found == record.end() ? absent : *found;
}

json ReadCommitRecord(std::string_view bytes) {
  VerifyJsonChecksum(bytes);
  return IsAvroContainer(bytes) ? ReadAvroContainer(bytes) : json::parse(bytes);
}

std::string WriteCommitRecord(json record, bool is_replace, CommitForm form) {
  SetIfNull(record, "partitionToWriteStats", json::object());
  SetIfNull(record, "extraMetadata", record.value("extraMetadataMap", json::object()));
  SetIfNull(record, "operationType", "UNKNOWN");
  SetIfNull(record, "compacted", record["operationType"] == "COMPACT");
  if (is_replace) SetIfNull(record, "partitionToReplaceFileIds", json::object());
  for (json& stats : record["partitionToWriteStats"]) {
    for (json& stat : stats) FillCounters(stat);
  }
  json& extra = record["extraMetadata"];
  for (auto entry = extra.begin(); entry != extra.end();)
    entry = entry->is_string() ? std::next(entry) : extra.erase(entry);
  for (const char* key : {"parkaCrc32", "version", "extraMetadataMap"}) record.erase(key);
  if (form == CommitForm::kJson) return JsonWithChecksum(record.dump(2));
  record["version"] = 1;
  return WriteHudiRecord(is_replace ? "HoodieReplaceCommitMetadata" : "HoodieCommitMetadata",
                         absl::StrCat(kFields, is_replace ? kReplacedField : ""), record);
}

}  // namespace parka
