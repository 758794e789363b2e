// The procedures that act on a table as a whole, or on its partitions.
#include <fnmatch.h>

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "catalog/sync/catalog_sync.h"
#include "common/options/secrets.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "sql/parser/quoting.h"
#include "sql/procedures/invocation.h"
#include "sql/statements/statements.h"

namespace parka {
namespace {

StatementResult ShowTableProperties(Invocation& call) {
  ResultTable rows = call.NewRows();
  for (const auto& [key, value] : call.table().config().properties)
    rows.Add({key, NamesSecret(key) ? ShownValue(key, value) : WithoutUrlSecrets(value)});
  return call.Shown(rows, 10);
}

ServiceReport DropNamedPartitions(Invocation& call, const std::string& argument) {
  const Table& table = call.table();
  std::vector<std::string> paths;
  for (const std::string& given : SplitList(call.Text(argument))) {
    if (!absl::StrContains(given, '*')) {
      paths.push_back(given);
      continue;
    }
    // A star is any text, slashes included, and nothing else is special.
    const std::string glob =
        absl::StrReplaceAll(given, {{"\\", "\\\\"}, {"?", "\\?"}, {"[", "\\["}});
    for (const FileSlice& slice : ListSlices(table.snapshot(), {.allows_damaged = true})) {
      if (fnmatch(glob.c_str(), slice.group.partition.c_str(), 0) == 0)
        paths.push_back(slice.group.partition);
    }
  }
  if (paths.empty()) return {{"No partition matches"}};
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return table.DropPartitions(paths, call.service_options());
}

StatementResult DropPartition(Invocation& call) {
  return call.OneRow({"Success"}, DropNamedPartitions(call, "partition"));
}

// Java's gives no row either.
StatementResult TruncateTable(Invocation& call) {
  StatementResult result = StatementResult::Of(call.NewRows().Finish());
  result.summary =
      call.Text("partitions").empty()
          ? Execute(AlterPartitions{call.table_name(), AlterPartitions::Kind::kTruncate},
                    call.context())
                .summary
          : JoinList(DropNamedPartitions(call, "partitions").lines, "\n");
  return result;
}

StatementResult SyncToHive(Invocation& call) {
  for (const auto& [name, option] : {std::pair("metastore_uri", Option::kMetastoreUris),
                                     {"mode", Option::kSyncMode},
                                     {"partition_fields", Option::kSyncPartitionFields},
                                     {"partition_extractor_class", Option::kSyncExtractor},
                                     {"strategy", Option::kSyncStrategy},
                                     {"sync_incremental", Option::kSyncIsIncremental}})
    call.SetFrom(name, option);
  return call.OneRow({"hive sync success."}, SyncCatalogs(call.table(), call.options()));
}

StatementResult CopyToTemporaryView(Invocation& call) {
  const std::string type = call.Has("query_type") ? call.Text("query_type") : "snapshot";
  const std::string table = QuoteText(call.Text("table"));
  const std::string begin = call.Text("begin_instance_time");
  const std::string end = call.Text("end_instance_time");
  if (type == "incremental" && (begin.empty() || end.empty()))
    Fail(ErrorKind::kInvalidInput,
         "an incremental query needs begin_instance_time and end_instance_time");
  const bool travels = type == "snapshot" && !call.Text("as_of_instant").empty();
  const ComposedSql query(
      "SELECT * FROM",
      type == "incremental"
          ? absl::StrCat("hudi_table_changes(", table, ", 'latest_state', ", QuoteText(begin), ", ",
                         QuoteText(end), ")")
          : absl::StrCat("hudi_query(", table, ", ", QuoteText(type),
                         travels ? ", as_of := " + QuoteText(call.Text("as_of_instant")) : "",
                         ")"));
  Execute(CreateView{.name = TableName{"", call.Text("view_name")},
                     .replaces = call.Flag("replace"),
                     .query = query.tokens()},
          call.context());
  return call.OneRow({0});
}

}  // namespace

std::vector<Procedure> TableProcedures() {
  return {
      {"show_table_properties", "table, path, limit, filter", "key STRING, value STRING",
       ShowTableProperties},
      {"drop_partition", "table!, partition!", "result STRING", DropPartition},
      {"truncate_table", "table!, partitions", "result STRING, time_cost BIGINT", TruncateTable},
      {"hive_sync",
       "table!, metastore_uri, username, password, use_jdbc, mode, partition_fields, "
       "partition_extractor_class, strategy, sync_incremental",
       "result STRING", SyncToHive},
      {"copy_to_temp_view",
       "table!, query_type, view_name!, begin_instance_time, end_instance_time, as_of_instant, "
       "replace, global",
       "status INT", CopyToTemporaryView},
  };
}

}  // namespace parka
