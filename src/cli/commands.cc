#include "cli/commands.h"

#include <unistd.h>

#include <algorithm>

#include <absl/strings/str_format.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "cli/output.h"
#include "cli/terminal_output.h"
#include "common/error.h"
#include "common/terminal_text.h"
#include "common/text.h"
#include "connectors/export/export.h"
#include "connectors/files/write_files.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/log_contents.h"
#include "engine/sql_runner.h"

namespace parka {
namespace {

void PrintText(std::string_view text) {
  const auto output = OpenOutput("");
  output->Append(text);
  output->Finish();
}

void PrintBatch(const BatchPtr& batch, const Arguments& arguments, const OperationContext& ctx) {
  MakeOutputWriter(arguments.format, batch->schema(), OpenOutput(""), ctx)
      ->PrintAll(StreamOf({batch}));
}

std::unique_ptr<OutputFile> OpenRowOutput(const std::string& path, const Location& location) {
  return location.storage && location.storage->is_remote()
             ? location.storage->CreateReplacing(location.path)
             : OpenOutput(path.starts_with("file:") ? location.path : path);
}

std::optional<std::vector<std::string>> NamedColumns(const Arguments& arguments) {
  return arguments.columns ? std::optional(SplitList(*arguments.columns)) : std::nullopt;
}

void PrintLogAsJson(const Location& location) {
  const auto output = OpenOutput("");
  const char* separator = "[\n";
  VisitLogFile(location, [&](const LogBlock& block, const SchemaPtr&, const BatchStream& rows) {
    std::string text = absl::StrFormat(R"(%s{"type":"%s","offset":%d,"size":%d,"header":{)",
                                       std::exchange(separator, ",\n"), BlockTypeName(block.type),
                                       block.offset, block.size);
    for (const auto& [key, value] : block.header) {
      absl::StrAppend(&text, text.ends_with('{') ? "\"" : ",\"", BlockKeyName(key), "\":");
      AppendJsonString(value, text);
    }
    text += R"(},"rows":[)";
    const char* comma = "\n";
    while (const BatchPtr batch = rows()) {
      for (int64_t row = 0; row < batch->num_rows(); ++row)
        AppendJsonRow(*batch, row, text += std::exchange(comma, ",\n"));
      output->Append(std::exchange(text, ""));
    }
    output->Append(text + "]}");
  });
  output->Append(separator[0] == '[' ? "[]\n" : "\n]\n");
  output->Finish();
}

}  // namespace

std::vector<int> ChooseColumns(const arrow::Schema& schema, const Arguments& arguments,
                               bool with_meta) {
  return ChooseColumns(schema, NamedColumns(arguments), with_meta);
}

std::string OutputFormat(const Arguments& arguments) {
  for (const char* format : {"csv", "json", "jsonl", "parquet"}) {
    if (arguments.format.empty() && arguments.output.ends_with(absl::StrCat(".", format)))
      return format;
  }
  if (arguments.format == "parquet" && arguments.output.empty() && isatty(STDOUT_FILENO) != 0) {
    Fail(ErrorKind::kUsage, "Parquet isn't for a terminal. Give --output FILE");
  }
  return arguments.format;
}

void RunWrite(const Arguments& arguments, const OperationContext& ctx) {
  // The checks of the arguments depend on the effective operation.
  const Options options = WithEffectiveOperation(arguments.options);
  const bool names_partitions = options.Text(Option::kOperation) == "delete_partition" &&
                                options.Has(Option::kPartitionsToDelete);
  if (arguments.files.empty() && !names_partitions)
    Fail(ErrorKind::kUsage, "FILE is required. Run with --help for more information");
  const WriteRequest request{.table = Locate(ctx, arguments.path, options),
                             .input = InputFiles{arguments.files, arguments.file_options},
                             .options = options};
  if (const auto summary = WriteToTable(ctx, request)) PrintMessage(summary->ToString());
}

void RunRead(const Arguments& arguments, const OperationContext& ctx) {
  if (arguments.follows || !arguments.checkpoint.empty() || arguments.options.Flag(Option::kFollow))
    return RunFollow(arguments, ctx);
  const std::string format = OutputFormat(arguments);
  const Table table = Table::Open(ctx, arguments.path);
  const auto [scan, columns, schema] = table.Select({.query = arguments.query,
                                                     .options = arguments.options,
                                                     .columns = NamedColumns(arguments),
                                                     .with_meta_columns = arguments.with_meta});
  const Location output = arguments.output.empty() ? Location() : Locate(ctx, arguments.output);
  const auto writer =
      MakeOutputWriter(format, schema, OpenRowOutput(arguments.output, output), ctx);
  const auto print = [&](const BatchPtr& batch) { writer->Print(batch); };
  if (arguments.where) {
    SqlRunnerFor("--where").ReadMatchingRows(ctx, table, scan.query(), schema, *arguments.where,
                                             print);
  } else {
    ReadInOrder(scan.Plan(columns), ctx, print);
  }
  writer->Finish();
}

void RunExport(const Arguments& arguments, const OperationContext& ctx) {
  const Scan scan = Table::Open(ctx, arguments.path).Read(arguments.query.With(arguments.options));
  const ExportRequest request{
      .destination = Locate(ctx, arguments.output),
      .columns = ChooseColumns(*scan.schema(), arguments, /*with_meta=*/!arguments.columns),
      .format = arguments.format.empty() ? "parquet" : arguments.format,
      .overwrites = arguments.overwrites,
      .for_vertica = arguments.ddl == "vertica"};
  const ExportSummary summary = Export(scan, request);
  PrintText(summary.ddl);
  PrintMessage(absl::StrCat("Exported ", Counted(summary.rows, "row"), " in ",
                            Counted(summary.files, "file"), " to ", request.destination.path));
}

void RunTimeline(const Arguments& arguments, const OperationContext& ctx) {
  PrintBatch(Table::Open(ctx, arguments.path).DescribeTimeline(arguments.with_archive), arguments,
             ctx);
}

void RunFiles(const Arguments& arguments, const OperationContext& ctx) {
  PrintBatch(Table::Open(ctx, arguments.path).DescribeFiles(), arguments, ctx);
}

void RunInfo(const Arguments& arguments, const OperationContext& ctx) {
  const BatchPtr info = Table::Open(ctx, arguments.path).Describe();
  std::string text;
  if (arguments.format == "json") {
    AppendJsonRow(*info, 0, text);
    return PrintText(text + "\n");
  }
  for (int i = 0; i < info->num_columns(); ++i) {
    absl::StrAppendFormat(&text, "%-18s%s\n", info->column_name(i),
                          info->column(i)->IsNull(0) ? "-" : ValueText(*info->column(i), 0));
  }
  PrintText(EscapeControls(text));
}

void RunLog(const Arguments& arguments, const OperationContext& ctx) {
  const Location file = Locate(ctx, arguments.path);
  if (arguments.format == "json") return PrintLogAsJson(file);
  VisitLogFile(file, [&](const LogBlock& block, const SchemaPtr& schema, const BatchStream& rows) {
    std::string text = absl::StrCat(block.offset > 0 ? "\n" : "", BlockTypeName(block.type),
                                    " block at byte ", block.offset, ", ", block.size, " bytes\n");
    for (const auto& [key, value] : block.header) {
      if (key != BlockKey::kSchema)
        absl::StrAppend(&text, "  ", BlockKeyName(key), " = ", Quoted(value), "\n");
    }
    PrintText(EscapeControls(text));
    if (schema) MakeOutputWriter("table", schema, OpenOutput(""), ctx)->PrintAll(rows);
  });
}

void RunOptions(const Arguments& /*arguments*/, const OperationContext& /*ctx*/) {
  PrintText(OptionReference());
}

}  // namespace parka
