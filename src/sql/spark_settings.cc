#include "sql/spark_settings.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "common/text.h"

namespace parka {
namespace {

// Beginnings of the keys that don't change a query's values: they tune Spark, choose between a
// result and an error, or are followed by the statements that they concern.
constexpr std::array kHarmlessSparkKeys = {"adaptive.",
                                           "analyzer.maxIterations",
                                           "analyzer.failAmbiguousSelfJoin",
                                           "autoBroadcastJoinThreshold",
                                           "broadcastTimeout",
                                           "catalog",
                                           "cbo.",
                                           "cli.",
                                           "codegen.",
                                           "constraintPropagation.",
                                           "crossJoin.",
                                           "datetime.java8API.",
                                           "debug.",
                                           "defaultColumn.enabled",
                                           "exchange.",
                                           "execution.",
                                           "extensions",
                                           "files.max",
                                           "files.min",
                                           "files.openCost",
                                           "hive.",
                                           "inMemory",
                                           "join.",
                                           "leafNodeDefaultParallelism",
                                           "legacy.createHiveTableByDefault",
                                           "legacy.allowNonEmptyLocationInCTAS",
                                           "legacy.parquet.datetimeRebaseModeInWrite",
                                           "legacy.parquet.int96RebaseModeInWrite",
                                           "maxPlanStringLength",
                                           "objectHashAggregate.",
                                           "optimizer.",
                                           "orc.",
                                           "parquet.aggregatePushdown",
                                           "parquet.columnarReaderBatchSize",
                                           "parquet.compression.",
                                           "parquet.datetimeRebaseModeInWrite",
                                           "parquet.enable",
                                           "parquet.filterPushdown",
                                           "parquet.fs.",
                                           "parquet.int96RebaseModeInWrite",
                                           "parquet.output",
                                           "parquet.recordLevelFilter.",
                                           "parquet.writeLegacyFormat",
                                           "avro.compression.",
                                           "avro.datetimeRebaseModeInWrite",
                                           "pivotMaxValues",
                                           "planChangeLog.",
                                           "pyspark.",
                                           "redaction.",
                                           "repl.",
                                           "shuffle.",
                                           "sources.bucketing.",
                                           "sources.commitProtocolClass",
                                           "sources.parallelPartitionDiscovery.",
                                           "sources.partitionOverwriteMode",
                                           "statistics.",
                                           "storeAssignmentPolicy",
                                           "streaming.",
                                           "subexpressionElimination.",
                                           "thriftServer.",
                                           "ui.",
                                           "variable.substitute",
                                           "warehouse.dir",
                                           "windowExec."};

// The values that Parka always behaves by, for the keys that it doesn't let a user change.
std::string_view FixedValuesOf(std::string_view key) {
  const auto is_among = [&](std::initializer_list<std::string_view> keys) {
    return std::ranges::count(keys, key) > 0;
  };
  if (is_among({"groupByOrdinal", "orderByOrdinal", "groupByAliases", "chunkBase64String.enabled",
                "jsonGenerator.ignoreNullFields", "lateralColumnAlias.enableImplicitResolution",
                "legacy.followThreeValuedLogicInArrayExists", "parquet.int96AsTimestamp"}))
    return "true";
  if (absl::StrContains(key, "RebaseModeInRead")) return "EXCEPTION or CORRECTED";
  if (key == "timestampType") return "TIMESTAMP_LTZ";
  if (key == "legacy.ctePrecedencePolicy") return "EXCEPTION or CORRECTED";
  if (key.starts_with("legacy.") || key.starts_with("ansi.") || key.starts_with("parser.") ||
      key.starts_with("function.") ||
      is_among({"files.ignoreCorruptFiles", "files.ignoreMissingFiles", "parquet.binaryAsString",
                "parquet.mergeSchema"}))
    return "false";
  return "";
}

}  // namespace

void ApplySparkSetting(const std::string& key, const std::string& value,
                       sql::SessionSettings& settings) {
  const std::string_view name = absl::StripPrefix(key, "spark.sql.");
  // Whether the value is the first of the two.
  const auto is = [&](std::string_view first, std::string_view second) {
    if (!absl::EqualsIgnoreCase(value, first) && !absl::EqualsIgnoreCase(value, second))
      Fail(ErrorKind::kUnsupported, key, " may be ", first, " or ", second, ", not ",
           Quoted(value));
    return absl::EqualsIgnoreCase(value, first);
  };
  if (name == "session.timeZone") {
    settings.zone = sql::ZoneNamed(value);
    settings.zone_name = value;
  } else if (name == "ansi.enabled") {
    settings.is_ansi = is("true", "false");
  } else if (name == "legacy.timeParserPolicy") {
    settings.fails_on_legacy_times = is("EXCEPTION", "CORRECTED");
  } else if (name == "legacy.sizeOfNull") {
    settings.size_of_null_is_negative = is("true", "false");
  } else if (name == "caseSensitive") {
    settings.is_case_sensitive = is("true", "false");
  } else if (name == "mapKeyDedupPolicy") {
    settings.last_map_key_wins = is("LAST_WIN", "EXCEPTION");
  } else if (name == "decimalOperations.allowPrecisionLoss") {
    settings.allows_precision_loss = is("true", "false");
  } else if (std::ranges::none_of(kHarmlessSparkKeys,
                                  [&](const char* start) { return name.starts_with(start); })) {
    const std::string_view fixed = FixedValuesOf(name);
    if (fixed.empty())
      Fail(ErrorKind::kUnsupported, "Parka doesn't know whether ", key,
           " changes results. Leave it out");
    if (!absl::StrContainsIgnoreCase(absl::StrCat(" ", fixed, " "), " " + value + " "))
      Fail(ErrorKind::kUnsupported, key, " = ", Quoted(value),
           " isn't supported. Parka works as Spark does with ", fixed);
  }
}

std::map<std::string, std::string> SparkSettingsOf(const sql::SessionSettings& settings) {
  std::map<std::string, std::string> all = {{"spark.sql.session.timeZone", settings.zone_name}};
  if (settings.is_ansi) all["spark.sql.ansi.enabled"] = "true";
  if (!settings.fails_on_legacy_times) all["spark.sql.legacy.timeParserPolicy"] = "CORRECTED";
  if (!settings.size_of_null_is_negative) all["spark.sql.legacy.sizeOfNull"] = "false";
  if (settings.is_case_sensitive) all["spark.sql.caseSensitive"] = "true";
  if (settings.last_map_key_wins) all["spark.sql.mapKeyDedupPolicy"] = "LAST_WIN";
  if (!settings.allows_precision_loss)
    all["spark.sql.decimalOperations.allowPrecisionLoss"] = "false";
  return all;
}

}  // namespace parka
