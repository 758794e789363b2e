// The procedures that build, drop and show the metadata table.
#include <algorithm>

#include <absl/strings/str_format.h>

#include "common/text.h"
#include "engine/metadata_table/lookups.h"
#include "sql/procedures/invocation.h"
#include "sql/procedures/reports.h"

namespace parka {
namespace {

// The sizes of data files, by partition and name.
using FileSizes = std::map<std::string, std::map<std::string, int64_t>>;

FileSizes SizesIn(const Listing& listing) {
  FileSizes sizes;
  for (const auto& [partition, files] : listing) {
    std::map<std::string, int64_t>& of_partition = sizes[partition];
    for (const DirectoryEntry& file : files) {
      if (ParseDataFileName(file.name)) of_partition[file.name] = file.size;
    }
  }
  return sizes;
}

FileSizes ListedByMetadata(const Table& table) {
  return SizesIn(ListByMetadata(*OpenMetadataTable(table), {}));
}

std::string MetadataPath(const Table& table) { return JoinPath(table.path(), ".hoodie/metadata"); }

// Builds it unless it exists.
StatementResult BuildMetadataTable(Invocation& call, std::string_view verb, std::string_view unit) {
  const OperationContext& ctx = call.context().ctx;
  const int64_t start = ctx.clock().NowMillis();
  const Table table = call.table();
  const ServiceReport report =
      verb == "Opened" ? ServiceReport() : table.BuildIndex({kFilesIndex}, call.service_options());
  const double seconds = static_cast<double>(ctx.clock().NowMillis() - start) / 1000;
  return Reported("result STRING",
                  {absl::StrFormat("%s Metadata Table in %s (duration=%.3f%s)", verb,
                                   MetadataPath(table), seconds, unit)},
                  report);
}

StatementResult CreateMetadataTable(Invocation& call) {
  if (call.table().config().HasIndex(kFilesIndex))
    Fail(ErrorKind::kInvalidInput,
         "the table has a metadata table already. Call delete_metadata_table first");
  return BuildMetadataTable(call, "Created", "secs");
}

StatementResult InitMetadataTable(Invocation& call) {
  OpenMetadataTable(call.table());
  return BuildMetadataTable(call, call.Flag("read_only") ? "Opened" : "Initialized", "sec");
}

StatementResult DeleteMetadataTable(Invocation& call) {
  const Table table = call.table();
  const ServiceReport report = table.config().HasIndex(kFilesIndex)
                                   ? table.DropIndex(kFilesIndex, call.service_options())
                                   : ServiceReport();
  // The comma is Java's.
  return Reported("result STRING", {"Deleted Metadata Table at '," + MetadataPath(table) + "'"},
                  report);
}

StatementResult ShowListedPartitions(Invocation& call) {
  ResultTable rows("partition STRING");
  for (const auto& entry : ListedByMetadata(call.table())) rows.Add({entry.first});
  return call.Filtered(rows.Finish());
}

StatementResult ShowListedFiles(Invocation& call) {
  ResultTable rows("file_path STRING");
  FileSizes listed = ListedByMetadata(call.table());
  for (const auto& entry : listed[FolderOf(call.Text("partition"))]) rows.Add({entry.first});
  return call.Shown(rows, 100);
}

StatementResult ValidateListedFiles(Invocation& call) {
  const Table& table = call.table();
  struct Sizes {
    std::optional<int64_t> stored;
    std::optional<int64_t> listed;
  };
  std::map<std::pair<std::string, std::string>, Sizes> all;
  for (const auto& [partition, files] : ListedByMetadata(table)) {
    for (const auto& [name, size] : files) all[{partition, name}].listed = size;
  }
  for (const auto& [partition, files] : SizesIn(ListPartitions(*table.context()))) {
    for (const auto& [name, size] : files) all[{partition, name}].stored = size;
  }
  ResultTable rows(
      "partition STRING, file_name STRING, is_present_in_fs BOOLEAN, "
      "is_present_in_metadata BOOLEAN, fs_size BIGINT, metadata_size BIGINT");
  for (const auto& [file, sizes] : all) {
    if (call.Flag("verbose") || sizes.stored != sizes.listed)
      rows.Add({file.first, file.second, sizes.stored.has_value(), sizes.listed.has_value(),
                sizes.stored.value_or(0), sizes.listed.value_or(0)});
  }
  return StatementResult::Of(rows.Finish());
}

}  // namespace

std::vector<Procedure> MetadataTableProcedures() {
  return {
      {"create_metadata_table", "table!", CreateMetadataTable},
      {"init_metadata_table", "table!, read_only", InitMetadataTable},
      {"delete_metadata_table", "table!", DeleteMetadataTable},
      {"show_metadata_table_partitions", "table, path, filter", ShowListedPartitions},
      {"show_metadata_table_files", "table, path, partition, limit, filter", ShowListedFiles},
      {"validate_metadata_table_files", "table!, verbose", ValidateListedFiles},
  };
}

}  // namespace parka
