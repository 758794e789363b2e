#include "cli/streamer_flags.h"

#include <array>

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "common/error.h"
#include "connectors/ingest/ingest.h"

namespace parka {
namespace {

constexpr const char* kGroup = "Hudi Streamer's";
constexpr const char* kHidden = "";

struct OptionFlag {
  const char* names;
  const char* key;
  const char* description;
};

constexpr std::array kOptionFlags = {
    OptionFlag{"--target-table", "hoodie.table.name", "The table's name"},
    OptionFlag{"--table-type", "hoodie.table.type", "COPY_ON_WRITE or MERGE_ON_READ"},
    OptionFlag{"--source-ordering-field,--source-ordering-fields", "hoodie.table.ordering.fields",
               "As --ordering"},
    OptionFlag{"--payload-class", "hoodie.datasource.write.payload.class", "One of Hudi's own"},
    OptionFlag{"--merge-mode,--record-merge-mode", "hoodie.record.merge.mode",
               "EVENT_TIME_ORDERING or COMMIT_TIME_ORDERING"},
    OptionFlag{"--base-file-format", "hoodie.table.base.file.format", "PARQUET"},
    OptionFlag{"--sync-tool-classes", "hoodie.meta.sync.client.tool.class",
               "Hudi's tool for the Hive Metastore, for Glue, or both"}};

// They tune Spark, or retries and services that Parka handles by itself.
constexpr std::array kTuningFlags = {"--spark-master",
                                     "--max-pending-compactions",
                                     "--max-pending-clustering",
                                     "--delta-sync-scheduling-weight",
                                     "--delta-sync-scheduling-minshare",
                                     "--compact-scheduling-weight",
                                     "--compact-scheduling-minshare",
                                     "--cluster-scheduling-weight",
                                     "--cluster-scheduling-minshare",
                                     "--retry-interval-seconds",
                                     "--max-retry-count"};
constexpr std::array kTuningSwitches = {
    "--retry-on-source-failures", "--retry-last-pending-inline-clustering",
    "--retry-last-pending-inline-compaction", "--force-empty-sync"};

struct RefusedFlag {
  const char* names;
  bool has_value;
  const char* remedy;
};

constexpr std::array kRefusedFlags = {
    RefusedFlag{"--commit-on-errors", false, "give --bad-records PATH instead"},
    RefusedFlag{"--run-bootstrap", false, "ingest the files with ParquetDFSSource instead"},
    RefusedFlag{"--allow-commit-on-no-checkpoint-change", false,
                "Parka commits only when it has taken something. Leave it out"},
    RefusedFlag{"--ignore-checkpoint,--initial-checkpoint-provider", true,
                "say where to begin with --checkpoint instead"},
    RefusedFlag{"--post-write-termination-strategy-class", true,
                "leave it and --continuous out, and the job ends once it has caught up"},
    RefusedFlag{"--merge-impl-classes,--merge-strategy-id,--record-merge-strategy-id", true,
                "Parka runs no merger written in Java. Give --merge-mode or --payload-class"}};

void AddJobFlags(CLI::App& app, StreamerFlags& flags, Arguments& arguments) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* description) {
    return app.add_option(name, value, description)
        ->type_name(type)
        ->allow_extra_args(false)
        ->group(kGroup);
  };
  add("--target-base-path", arguments.path, "URI", "In place of TABLE")->excludes("TABLE");
  add("--props", flags.props_file, "FILE", "The job's properties");
  add("--hoodie-conf", flags.hoodie_confs, "KEY=VALUE", "On top of --props")
      ->check([](const std::string& text) {
        return text.find('=') == std::string::npos ? "give it as KEY=VALUE" : "";
      });
  add("--source-class", flags.source_class, "CLASS",
      "One of Hudi's DFS, Kafka, Debezium or incremental sources");
  add("--schemaprovider-class", flags.schema_provider_class, "CLASS",
      "One of Hudi's providers for files or a registry");
  add("--transformer-class", flags.transformer_classes, "CLASS,...",
      "Hudi's SQL, SQL file, flattening or DMS transformers");
  add("--source-limit", flags.source_limit, "N", "The most messages or bytes in a commit")
      ->check(CLI::Range(int64_t{1}, int64_t{INT64_MAX}));
  add("--checkpoint", arguments.ingest.streamer.checkpoint, "TEXT",
      "Go on from here, unless an earlier run was given the same");
  app.add_flag_callback(
         "--continuous", [&] { arguments.follows = true; }, "As --follow")
      ->group(kGroup);
  app.add_option_function<int>(
         "--min-sync-interval-seconds",
         [&](int seconds) {
           if (seconds > 0) arguments.ingest.commit_millis = int64_t{1000} * seconds;
         },
         "As --commit-interval")
      ->excludes("--commit-interval")
      ->check(CLI::NonNegativeNumber)
      ->group(kGroup);
}

void AddOptionFlags(CLI::App& app, StreamerFlags& flags, Arguments& arguments) {
  for (const OptionFlag& flag : kOptionFlags) {
    app.add_option_function<std::string>(
           flag.names,
           [&flags, key = flag.key](const std::string& value) {
             flags.options.emplace_back(key, value);
           },
           flag.description)
        ->group(kGroup);
  }
  app.add_flag_callback(
         "--filter-dupes",
         [&] {
           arguments.ingest.streamer.filters_duplicates = true;
           flags.options.emplace_back("hoodie.datasource.write.insert.drop.duplicates", "true");
         },
         "Insert only the rows whose keys are new")
      ->group(kGroup);
  app.add_flag_callback(
         "--disable-compaction",
         [&] { flags.options.emplace_back("hoodie.compact.inline", "false"); },
         "Leave compaction to another job")
      ->group(kGroup);
  app.add_flag_callback(
         "--enable-sync,--enable-hive-sync",
         [&] { flags.options.emplace_back("hoodie.datasource.meta.sync.enable", "true"); },
         "Sync the table to a catalog after each commit")
      ->group(kGroup);
}

}  // namespace

void AddStreamerFlags(CLI::App& ingest, StreamerFlags& flags, Arguments& arguments) {
  ingest.get_option("TABLE")->required(false);
  ingest.get_option("--from")->required(false);
  ingest.get_option("--op")->transform(
      [](const std::string& text) { return absl::AsciiStrToLower(text); });
  AddJobFlags(ingest, flags, arguments);
  AddOptionFlags(ingest, flags, arguments);
  for (const char* name : kTuningFlags) ingest.add_option(name)->group(kHidden);
  for (const char* name : kTuningSwitches) ingest.add_flag(name)->group(kHidden);
  for (const RefusedFlag& flag : kRefusedFlags) {
    (flag.has_value ? ingest.add_option(flag.names) : ingest.add_flag(flag.names))
        ->each([flag](const std::string&) {
          Fail(ErrorKind::kUsage, absl::StrReplaceAll(flag.names, {{",", " or "}}),
               " isn't supported: ", flag.remedy);
        })
        ->group(kHidden);
  }
}

std::vector<std::string> ResolveIngestSettings(const OperationContext& ctx,
                                               const StreamerFlags& flags,
                                               const std::vector<std::string>& options,
                                               Arguments& arguments) {
  if (arguments.path.empty()) Fail(ErrorKind::kUsage, "TABLE or --target-base-path is required");
  IngestSettings& settings = arguments.ingest;
  settings.follows = arguments.follows;
  settings.files = arguments.file_options;
  if (settings.commit_bytes == 0) settings.commit_bytes = DefaultCommitBytes(ctx);
  std::vector<StreamerProps::Entry> entries;
  entries.reserve(options.size());
  for (const std::string& option : options) {
    const size_t equals = option.find('=');
    entries.emplace_back(option.substr(0, equals), option.substr(equals + 1));
  }
  std::vector<std::string> rest;
  for (const auto& [key, value] : ApplyStreamerJob(ctx, flags, entries, settings))
    rest.push_back(absl::StrCat(key, "=", value));
  return rest;
}

}  // namespace parka
