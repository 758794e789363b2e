// The procedures that build, drop and show the metadata table.
#include <algorithm>

#include <absl/strings/str_format.h>

#include "catalog/resolve_table.h"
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
  return call.OneRow({absl::StrFormat("%s Metadata Table in %s (duration=%.3f%s)", verb,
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
  const Context& context = call.context();
  std::vector<Target> targets;
  for (const std::string& name : SplitList(call.Text("table")))
    targets.push_back(context.Open(SplitTableName(context.catalog.external(), name)));
  ServiceReport report;
  std::string paths;  // As in Java, a comma comes before each.
  for (const auto& [table, options] : targets) {
    if (table.config().HasIndex(kFilesIndex)) report.Add(table.DropIndex(kFilesIndex, {options}));
    absl::StrAppend(&paths, ",", MetadataPath(table));
  }
  return call.OneRow({"Deleted Metadata Table at '" + paths + "'"}, report);
}

// Java lists the metrics of the reader that it opens for this call, and opens that without any.
StatementResult ShowReaderMetrics(Invocation& call) {
  OpenMetadataTable(call.table());
  return call.Filtered(call.NewRows().Finish());
}

StatementResult ShowListedPartitions(Invocation& call) {
  ResultTable rows = call.NewRows();
  for (const auto& entry : ListedByMetadata(call.table())) rows.Add({entry.first});
  return call.Filtered(rows.Finish());
}

StatementResult ShowListedFiles(Invocation& call) {
  ResultTable rows = call.NewRows();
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
  ResultTable rows = call.NewRows();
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
      {"create_metadata_table", "table!", "result STRING", CreateMetadataTable},
      {"init_metadata_table", "table!, read_only", "result STRING", InitMetadataTable},
      {"delete_metadata_table", "table!", "result STRING", DeleteMetadataTable},
      {"show_metadata_table_partitions", "table, path, filter", "partition STRING",
       ShowListedPartitions},
      {"show_metadata_table_files", "table, path, partition, limit, filter", "file_path STRING",
       ShowListedFiles},
      {"show_metadata_table_stats", "table, path, filter", "stat_key STRING, stat_value STRING",
       ShowReaderMetrics},
      {"validate_metadata_table_files", "table!, verbose",
       "partition STRING, file_name STRING, is_present_in_fs BOOLEAN, "
       "is_present_in_metadata BOOLEAN, fs_size BIGINT, metadata_size BIGINT",
       ValidateListedFiles},
  };
}

}  // namespace parka
