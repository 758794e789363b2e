// What each command does, once the flags that command_line.cc declares are parsed. Rows go to
// standard output, and all else to standard error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/options/options.h"
#include "connectors/files/input_file.h"
#include "connectors/ingest/source.h"
#include "engine/scan/scan.h"
#include "engine/sql_parameter.h"

namespace parka {

// The flags of all commands. Each command uses its own.
struct Arguments {
  std::string path;  // The table, or for `log` the file.
  std::string format;
  Options options;

  std::vector<std::string> files;
  FileOptions file_options;

  IngestSettings ingest;

  Query query;
  bool follows = false;
  std::string checkpoint;
  bool restarts = false;
  std::optional<std::string> columns;
  std::optional<std::string> where;
  bool with_meta = false;
  std::string output;
  bool overwrites = false;
  std::string file_format;
  std::string ddl;

  bool with_archive = false;

  std::string instant;
  std::vector<std::string> partitions;
  std::string comment;
  std::vector<std::string> built_indexes;
  std::vector<std::string> dropped_indexes;
  bool dry_run = false;
  bool only_schedule = false;
  bool deletes_savepoint = false;
  std::string table_version;
  bool is_forced = false;
  double interval_seconds = 60;
  std::string metrics_address;

  std::string warehouse = "parka-warehouse";
  std::string catalog;
  std::string dialect = "spark";
  // Each is NAME=VALUE.
  std::vector<std::string> sql_settings;
  std::vector<std::string> sql_parameters;
  std::optional<std::string> sql;
  std::optional<std::string> sql_file;
};

// Those that --columns names.
std::optional<std::vector<std::string>> NamedColumns(const Arguments& arguments);
SqlParameters ParametersOf(const Arguments& arguments);
// The one that --format names, or --output implies, or else "".
std::string OutputFormat(const Arguments& arguments);

// commands.cc
void RunWrite(const Arguments& arguments, const OperationContext& ctx);
void RunRead(const Arguments& arguments, const OperationContext& ctx);
void RunExport(const Arguments& arguments, const OperationContext& ctx);
void RunTimeline(const Arguments& arguments, const OperationContext& ctx);
void RunFiles(const Arguments& arguments, const OperationContext& ctx);
void RunInfo(const Arguments& arguments, const OperationContext& ctx);
void RunLog(const Arguments& arguments, const OperationContext& ctx);
void RunOptions(const Arguments& arguments, const OperationContext& ctx);

// stream_commands.cc
void RunFollow(const Arguments& arguments, const OperationContext& ctx);
void RunIngest(const Arguments& arguments, const OperationContext& ctx);
void RunMaintain(const Arguments& arguments, const OperationContext& ctx);

// sql_shell/sql_command.cc
void RunSql(const Arguments& arguments, const OperationContext& ctx);

// service_commands.cc
void RunCompact(const Arguments& arguments, const OperationContext& ctx);
void RunCluster(const Arguments& arguments, const OperationContext& ctx);
void RunClean(const Arguments& arguments, const OperationContext& ctx);
void RunArchive(const Arguments& arguments, const OperationContext& ctx);
void RunSavepoint(const Arguments& arguments, const OperationContext& ctx);
void RunRestore(const Arguments& arguments, const OperationContext& ctx);
void RunRollback(const Arguments& arguments, const OperationContext& ctx);
void RunDropPartition(const Arguments& arguments, const OperationContext& ctx);
void RunErase(const Arguments& arguments, const OperationContext& ctx);
void RunTtl(const Arguments& arguments, const OperationContext& ctx);
void RunIndex(const Arguments& arguments, const OperationContext& ctx);
void RunCheck(const Arguments& arguments, const OperationContext& ctx);
void RunSync(const Arguments& arguments, const OperationContext& ctx);
void RunUpgrade(const Arguments& arguments, const OperationContext& ctx);

}  // namespace parka
