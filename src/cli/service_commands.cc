// The commands that run table services, such as `parka compact` and `parka clean`.
#include <algorithm>

#include <absl/strings/str_cat.h>
#include <arrow/record_batch.h>

#include "catalog/sync/catalog_sync.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/results.h"
#include "cli/terminal_output.h"
#include "common/terminal_text.h"
#include "common/text.h"
#include "core/config/instant_time.h"
#include "engine/table.h"
#include "engine/upgrade/upgrade.h"

namespace parka {
namespace {

ServiceOptions ServiceOptionsOf(const Arguments& arguments) {
  return {.options = arguments.options, .dry_run = arguments.dry_run};
}

}  // namespace

void RunCompact(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(
      table.Compact({.only_schedule = arguments.only_schedule}, ServiceOptionsOf(arguments)),
      arguments, ctx);
}

void RunCluster(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(
      table.Cluster({.only_schedule = arguments.only_schedule}, ServiceOptionsOf(arguments)),
      arguments, ctx);
}

void RunClean(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(table.Clean({}, ServiceOptionsOf(arguments)), arguments, ctx);
}

void RunArchive(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(table.Archive(ServiceOptionsOf(arguments)), arguments, ctx);
}

void RunRestore(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(table.Restore(InstantTime(arguments.instant), ServiceOptionsOf(arguments)), arguments,
              ctx);
}

void RunRollback(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(table.RollBack(InstantTime(arguments.instant), ServiceOptionsOf(arguments)),
              arguments, ctx);
}

void RunDropPartition(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(table.DropPartitions(arguments.partitions, ServiceOptionsOf(arguments)), arguments,
              ctx);
}

void RunTtl(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(table.DropExpiredPartitions(ServiceOptionsOf(arguments)), arguments, ctx);
}

void RunSavepoint(const Arguments& arguments, const OperationContext& ctx) {
  const Table table = Table::Open(ctx, arguments.path);
  PrintResult(
      arguments.deletes_savepoint
          ? table.DeleteSavepoint(InstantTime(arguments.instant), ServiceOptionsOf(arguments))
          : table.Savepoint({InstantTime(arguments.instant), arguments.comment},
                            ServiceOptionsOf(arguments)),
      arguments, ctx);
}

void RunErase(const Arguments& arguments, const OperationContext& ctx) {
  const EraseRequest erase{arguments.where.value_or(""), ParametersOf(arguments),
                           arguments.is_forced};
  PrintResult(Table::Open(ctx, arguments.path).Erase(erase, ServiceOptionsOf(arguments)), arguments,
              ctx);
}

void RunIndex(const Arguments& arguments, const OperationContext& ctx) {
  if (!arguments.dropped_indexes.empty() || !arguments.built_indexes.empty()) {
    const IndexChanges changes{arguments.dropped_indexes, arguments.built_indexes,
                               SplitList(arguments.columns.value_or(""))};
    return PrintResult(
        Table::Open(ctx, arguments.path).ChangeIndexes(changes, ServiceOptionsOf(arguments)),
        arguments, ctx);
  }
  const BatchPtr rows = Table::Open(ctx, arguments.path).DescribeIndexes();
  MakeOutputWriter(arguments.format.empty() ? "table" : arguments.format, rows->schema(),
                   OpenOutput(""), ctx)
      ->PrintAll(StreamOf({rows}));
}

void RunCheck(const Arguments& arguments, const OperationContext& ctx) {
  const std::vector<Finding> findings =
      Table::Open(ctx, arguments.path).Check(ServiceOptionsOf(arguments));
  const auto output = OpenOutput("");
  for (const Finding& finding : findings) {
    // Sentences don't fit a grid.
    if (arguments.format != "json")
      output->Append(PrintableMessage(absl::StrCat(finding.severity(), ", ", finding.kind, ": ",
                                                   finding.problem, "\n  ", finding.remedy, "\n")));
  }
  output->Finish();
  if (arguments.format == "json") {
    const BatchPtr batch = FindingsAsRows(findings);
    MakeOutputWriter("json", batch->schema(), OpenOutput(""), ctx)->PrintAll(StreamOf({batch}));
  }
  const size_t errors = std::ranges::count_if(findings, &Finding::is_error);
  if (errors > 0)
    Fail(ErrorKind::kCorrupt, "the check found ", Counted(errors, "error"), " in ", arguments.path);
  PrintMessage(absl::StrCat("Every current row can be read, and no partition has a key twice",
                            findings.empty() ? "" : "; " + Counted(findings.size(), "warning")));
}

void RunSync(const Arguments& arguments, const OperationContext& ctx) {
  PrintResult(SyncCatalogs(Table::Open(ctx, arguments.path), arguments.options), arguments, ctx);
}

void RunUpgrade(const Arguments& arguments, const OperationContext& ctx) {
  const int version = ParseTableVersion(arguments.table_version);
  const ServiceReport report =
      Table::Open(ctx, arguments.path).Upgrade(version, ServiceOptionsOf(arguments));
  for (const std::string& line : report.lines) PrintMessage(line);
  PrintJson(report, arguments, ctx);
}

}  // namespace parka
