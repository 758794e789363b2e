#include "connectors/streamer/streamer_job.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>

#include "common/text.h"
#include "connectors/streamer/streamer_csv.h"
#include "connectors/streamer/streamer_kafka.h"
#include "connectors/streamer/streamer_transformers.h"

namespace parka {
namespace {

using SourceKind = StreamerSettings::SourceKind;

constexpr const char* kSourceFolderKey = "hoodie.streamer.source.dfs.root";
constexpr const char* kSourceTableKey = "hoodie.streamer.source.hoodieincr.path";
constexpr const char* kSourceSchemaKey = "hoodie.streamer.schemaprovider.source.schema.file";
constexpr const char* kTargetSchemaKey = "hoodie.streamer.schemaprovider.target.schema.file";
constexpr const char* kSourceUrlKey = "hoodie.streamer.schemaprovider.registry.url";
constexpr const char* kTargetUrlKey = "hoodie.streamer.schemaprovider.registry.targetUrl";

struct SourceClass {
  std::string_view name;  // In the package org.apache.hudi.utilities.sources.
  SourceKind kind = SourceKind::kNone;
  std::string_view format;
  std::string_view debezium;
};

constexpr std::array kSourceClasses = {
    SourceClass{"JsonDFSSource", SourceKind::kFolder, "jsonl", ""},
    SourceClass{"CsvDFSSource", SourceKind::kFolder, "csv", ""},
    SourceClass{"ParquetDFSSource", SourceKind::kFolder, "parquet", ""},
    SourceClass{"AvroDFSSource", SourceKind::kFolder, "avro", ""},
    SourceClass{"JsonKafkaSource", SourceKind::kKafka, "json", ""},
    SourceClass{"AvroKafkaSource", SourceKind::kKafka, "avro", ""},
    SourceClass{"debezium.PostgresDebeziumSource", SourceKind::kKafka, "avro", "postgres"},
    SourceClass{"debezium.MysqlDebeziumSource", SourceKind::kKafka, "avro", "mysql"},
    SourceClass{"HoodieIncrSource", SourceKind::kTable, "", ""}};

SourceClass FindSourceClass(const std::string& name) {
  std::vector<std::string> known;
  for (const SourceClass& source : kSourceClasses) {
    if (name == absl::StrCat("org.apache.hudi.utilities.sources.", source.name)) return source;
    known.emplace_back(source.name);
  }
  Fail(ErrorKind::kUnsupported, "Parka has no --source-class ", Quoted(name),
       ". Of org.apache.hudi.utilities.sources it has ", JoinList(known, ", "));
}

// With neither --source-class nor --from, the one key that names a source says what it is.
SourceKind SourceKindOfKeys(const StreamerProps& props) {
  std::vector<SourceKind> kinds;
  if (props.Has(kSourceFolderKey)) kinds.push_back(SourceKind::kFolder);
  if (props.Has(kStreamerTopicKey)) kinds.push_back(SourceKind::kKafka);
  if (props.Has(kSourceTableKey)) kinds.push_back(SourceKind::kTable);
  if (kinds.empty())
    Fail(ErrorKind::kUsage,
         "--from is required, unless a Hudi Streamer job's --props name the source");
  if (kinds.size() > 1)
    Fail(ErrorKind::kUsage, "the options name more than one source. Choose with --source-class");
  return kinds[0];
}

void ApplySourceClass(const SourceClass& source, IngestSettings& settings) {
  const auto imply = [&](std::string& setting, std::string_view value, std::string_view flag) {
    if (!setting.empty() && setting != value)
      Fail(ErrorKind::kUsage, flag, " contradicts --source-class. Leave one out");
    setting = value;
  };
  imply(settings.files.format, source.format, "--input-format");
  imply(settings.debezium, source.debezium, "--debezium");
  if (!settings.from.empty() &&
      settings.from.starts_with("kafka://") != (source.kind == SourceKind::kKafka))
    Fail(ErrorKind::kUsage, "--from contradicts --source-class. Leave one out");
  settings.streamer.source = source.kind;
  settings.streamer.generates_keys = true;
}

// One file often serves several jobs, so the keys of other sources are dropped, as in Streamer.
void ApplyFolderAndTableKeys(StreamerProps& props, IngestSettings& settings) {
  for (const auto& [kind, key] : {std::pair(SourceKind::kFolder, kSourceFolderKey),
                                  std::pair(SourceKind::kTable, kSourceTableKey)}) {
    const std::string path = props.Take(key);
    if (settings.streamer.source != kind || !settings.from.empty()) continue;
    if (path.empty()) Fail(ErrorKind::kUsage, "the source needs a path. Set ", key);
    settings.from = path;
  }
  constexpr const char* kStrategyKey =
      "hoodie.streamer.source.hoodieincr.missing.checkpoint.strategy";
  const std::string strategy = props.Take(kStrategyKey);
  if (!strategy.empty() && strategy != "READ_LATEST" && strategy != "READ_UPTO_LATEST_COMMIT") {
    Fail(ErrorKind::kInvalidInput, "option ", kStrategyKey, " can't be ", Quoted(strategy),
         ": Parka takes READ_UPTO_LATEST_COMMIT or READ_LATEST");
  }
  const bool reads_latest =
      props.TakeFlag("hoodie.streamer.source.hoodieincr.read_latest_on_missing_ckpt")
          .value_or(false);
  settings.streamer.starts_at_latest_commit = reads_latest || strategy == "READ_LATEST";
}

// The provider's name in org.apache.hudi.utilities.schema, or "". A job that names its source class
// is a whole command line, and then the keys alone choose no provider.
std::string SchemaProviderOf(const StreamerFlags& flags, const StreamerProps& props) {
  if (flags.schema_provider_class.empty()) {
    if (!flags.source_class.empty()) return "";
    const bool has_file = props.Has(kSourceSchemaKey) || props.Has(kTargetSchemaKey);
    const bool has_url = props.Has(kSourceUrlKey) || props.Has(kTargetUrlKey);
    if (has_file && has_url)
      Fail(ErrorKind::kUsage,
           "the options name schema files and a registry. Choose with --schemaprovider-class");
    if (has_file) return "FilebasedSchemaProvider";
    return has_url ? "SchemaRegistryProvider" : "";
  }
  const std::vector<std::string> known = {"FilebasedSchemaProvider", "SchemaRegistryProvider",
                                          "NullTargetSchemaRegistryProvider"};
  for (const std::string& name : known) {
    if (flags.schema_provider_class == "org.apache.hudi.utilities.schema." + name) return name;
  }
  Fail(ErrorKind::kUnsupported, "Parka has no --schemaprovider-class ",
       Quoted(flags.schema_provider_class), ". Of org.apache.hudi.utilities.schema it has ",
       JoinList(known, ", "), ". Save the schema as an .avsc file for the first");
}

// Returns the registry's URL of the source schema, or "".
std::string ApplySchemaProvider(const StreamerFlags& flags, StreamerProps& props,
                                StreamerSettings& streamer) {
  const std::string provider = SchemaProviderOf(flags, props);
  const std::string source_file = props.Take(kSourceSchemaKey);
  const std::string target_file = props.Take(kTargetSchemaKey);
  std::string source_url = props.Take(kSourceUrlKey);
  const std::string target_url = props.Take(kTargetUrlKey);
  if (provider.empty()) return source_url;
  const bool is_registry = provider != "FilebasedSchemaProvider";
  streamer.source_schema = {is_registry ? source_url : source_file, is_registry, ""};
  if (provider != "NullTargetSchemaRegistryProvider")
    streamer.target_schema = {is_registry ? target_url : target_file, is_registry, ""};
  if (streamer.source_schema.path.empty() && !flags.schema_provider_class.empty()) {
    Fail(ErrorKind::kUsage, provider, " needs a schema. Set ",
         is_registry ? kSourceUrlKey : kSourceSchemaKey);
  }
  return source_url;
}

// Which of the two schemas are applied depends on the source.
void FitSchemasToSource(const StreamerFlags& flags, IngestSettings& settings) {
  StreamerSettings& streamer = settings.streamer;
  // Debezium's schema is that of whole events, and not of their rows.
  if (!settings.debezium.empty()) {
    streamer.source_schema = {};
    return;
  }
  const bool has_own_types =
      settings.files.format == "parquet" || streamer.source == SourceKind::kTable;
  // In Streamer, the source schema stands in for a missing target schema.
  const bool stands_in = !flags.schema_provider_class.empty() &&
                         !flags.schema_provider_class.ends_with("NullTargetSchemaRegistryProvider");
  if (streamer.target_schema.path.empty() && (settings.has_transform() ? stands_in : has_own_types))
    streamer.target_schema = streamer.source_schema;
  if (has_own_types) streamer.source_schema = {};
}

// Streamer must be told to order Debezium's events by their positions, which Parka does anyway.
void DropDebeziumOrdering(StreamerProps& props) {
  props.TakeAll([](const std::string& key, const std::string& value) {
    const std::string fields = JoinList(SplitList(value));
    return (absl::StrContains(key, "precombine") || absl::StrContains(key, "ordering")) &&
           (fields == "_event_lsn" || fields == "_event_seq" ||
            fields == "_event_bin_file,_event_pos");
  });
}

StreamerProps GatherProps(const OperationContext& ctx, const StreamerFlags& flags,
                          const std::vector<StreamerProps::Entry>& options) {
  StreamerProps props(ctx);
  const auto set_command_line = [&] {
    for (const std::string& line : flags.hoodie_confs) props.SetFromLine(line);
    // Streamer goes by --op and --filter-dupes alone.
    for (const char* key :
         {"hoodie.datasource.write.operation", "hoodie.datasource.write.partitions.to.delete",
          "hoodie.datasource.insert.dup.policy",
          "hoodie.datasource.write.insert.drop.duplicates"}) {
      if (!flags.source_class.empty()) props.Take(key);
    }
    for (const auto& [key, value] : options) props.Set(key, value);
    for (const auto& [key, value] : flags.options) props.Set(key, value);
  };
  // The first time for the settings of the file's storage, and the second to override the file.
  set_command_line();
  if (flags.props_file.empty()) return props;
  props.SetFromFile(flags.props_file);
  set_command_line();
  return props;
}

}  // namespace

std::vector<StreamerProps::Entry> ApplyStreamerJob(const OperationContext& ctx,
                                                   const StreamerFlags& flags,
                                                   const std::vector<StreamerProps::Entry>& options,
                                                   IngestSettings& settings) {
  StreamerProps props = GatherProps(ctx, flags, options);
  StreamerSettings& streamer = settings.streamer;
  if (!flags.source_class.empty()) {
    ApplySourceClass(FindSourceClass(flags.source_class), settings);
  } else if (settings.from.empty()) {
    streamer.source = SourceKindOfKeys(props);
  }
  ApplyFolderAndTableKeys(props, settings);
  ApplyTransformers(flags, props, settings);
  const std::string schema_url = ApplySchemaProvider(flags, props, streamer);
  ApplyKafkaKeys(schema_url, props, settings);
  FitSchemasToSource(flags, settings);
  ApplyCsvKeys(flags.source_class.ends_with("CsvDFSSource"), props, settings);
  if (!settings.debezium.empty()) DropDebeziumOrdering(props);
  if (flags.source_limit && settings.from.starts_with("kafka://")) {
    streamer.commit_messages = *flags.source_limit;
  } else if (flags.source_limit) {
    settings.commit_bytes = std::min(settings.commit_bytes, *flags.source_limit);
  }
  return props.entries();
}

}  // namespace parka
