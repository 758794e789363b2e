#include "engine/table_definition.h"

#include <algorithm>
#include <array>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/text.h"
#include "core/keys/keys.h"
#include "core/keys/time_partition_formatter.h"
#include "core/schema/columns.h"
#include "core/schema/schema_change.h"
#include "core/schema/value_text.h"
#include "engine/feature_check.h"
#include "engine/write/delete_marker.h"

namespace parka {
namespace {

std::vector<std::string> FieldsIn(const Options& options, Option option) {
  const std::string text = options.Text(option);
  return text == "no_precombine" ? std::vector<std::string>() : SplitList(text);
}

// The custom key generator takes "field:SIMPLE" or "field:TIMESTAMP".
std::string WithoutKind(const std::string& entry) { return entry.substr(0, entry.find(':')); }

// The option's fields, spelled as the columns are.
std::vector<std::string> ResolveFields(const arrow::Schema& columns, const Options& options,
                                       Option option, std::string_view role,
                                       bool (*is_fit)(const arrow::DataType&)) {
  std::vector<std::string> resolved;
  for (const std::string& entry : FieldsIn(options, option)) {
    const std::string field = option == Option::kPartitionFields ? WithoutKind(entry) : entry;
    const TypePtr type = TypeOfField(columns, field);
    if (!type) {
      Fail(ErrorKind::kInvalidInput, "the ", role, " field ", Quoted(field),
           " is not among the columns: ", JoinList(columns.field_names(), ", "), ".",
           Suggestion(field, columns.field_names()));
    }
    if (!is_fit(*type)) {
      Fail(ErrorKind::kInvalidInput, "the ", role, " field ", field, " can't be of type ",
           TypeName(*type), ". Choose a column of text, numbers or times");
    }
    std::vector<std::string> path;
    const arrow::FieldVector* level = &columns.fields();
    for (const std::string_view name : absl::StrSplit(field, '.')) {
      const FieldPtr& found = (*level)[FindField(*level, name)];
      path.push_back(found->name());
      level = &found->type()->fields();
    }
    if (std::ranges::count(resolved, JoinList(path, ".")) > 0) {
      Fail(ErrorKind::kInvalidInput, "the ", role, " field ", field, " is given twice");
    }
    resolved.push_back(JoinList(path, "."));
  }
  return resolved;
}

// Each one's type and class, in the order of KeyGeneratorType.
constexpr std::array<std::pair<const char*, const char*>, 6> kKeyGenerators = {
    {{"", ""},
     {"SIMPLE", "Simple"},
     {"COMPLEX", "Complex"},
     {"NON_PARTITION", "Nonpartitioned"},
     {"TIMESTAMP", "TimestampBased"},
     {"CUSTOM", "Custom"}}};

void DefineKeys(const arrow::Schema& columns, const Options& options, const TableFeatures& features,
                Properties& properties) {
  const auto keys = ResolveFields(columns, options, Option::kRecordKey, "key", CanBeKey);
  const auto partitions =
      ResolveFields(columns, options, Option::kPartitionFields, "partition", CanBeKey);
  const std::vector<std::string> entries = FieldsIn(options, Option::kPartitionFields);
  std::vector<std::string> with_kinds;
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string kind =
        absl::AsciiStrToUpper(entries[i].substr(WithoutKind(entries[i]).size()));
    if (!kind.empty() && kind != ":SIMPLE" && kind != ":TIMESTAMP")
      Fail(ErrorKind::kInvalidInput, "the partition field ", entries[i],
           " must end in :SIMPLE or :TIMESTAMP, if anything");
    with_kinds.push_back(partitions[i] + (kind.empty() ? ":SIMPLE" : kind));
  }
  std::string usual = partitions.empty()
                          ? "NON_PARTITION"
                          : (partitions.size() == 1 && keys.size() <= 1 ? "SIMPLE" : "COMPLEX");
  if (absl::StrContains(JoinList(entries), ':')) usual = "CUSTOM";
  const std::string chosen =
      options.Has(Option::kKeyGenerator) ? options.Text(Option::kKeyGenerator) : usual;
  if (chosen != usual && chosen != "CUSTOM" && (chosen != "COMPLEX" || usual == "CUSTOM") &&
      (chosen != "TIMESTAMP" || usual != "SIMPLE")) {
    Fail(ErrorKind::kInvalidInput, "the key generator ", chosen, " doesn't suit ", keys.size(),
         " key and ", partitions.size(), " partition fields. Leave the option out");
  }
  if ((chosen == "TIMESTAMP" || absl::StrContains(JoinList(with_kinds), ":TIMESTAMP")) &&
      options.Flag(Option::kDropPartitionColumns)) {
    Fail(ErrorKind::kInvalidInput,
         "a folder that is named by time doesn't hold the column's value, so ",
         OptionKey(Option::kDropPartitionColumns), " would lose it. Leave that out");
  }
  properties["hoodie.table.recordkey.fields"] = JoinList(keys);
  properties["hoodie.table.partition.fields"] =
      JoinList(chosen == "CUSTOM" && features.has_partition_field_kinds ? with_kinds : partitions);
  if (features.has_key_generator_type) {
    properties["hoodie.table.keygenerator.type"] = chosen;
    return;
  }
  const auto* generator =
      std::ranges::find(kKeyGenerators, chosen, &std::pair<const char*, const char*>::first);
  properties["hoodie.table.keygenerator.class"] =
      absl::StrCat("org.apache.hudi.keygen.", generator->second, "KeyGenerator");
  if (chosen == "CUSTOM") properties[kParkaPartitionKindsKey] = JoinList(with_kinds);
}

// Stores what Java would take from its JVM or its defaults, and later writers from theirs.
void DefineBucketsAndZones(const arrow::Schema& columns, Options& options, Properties& properties) {
  if (options.Text(Option::kIndexType) == "BUCKET") {
    options.Set(Option::kBucketCount, options.Text(Option::kBucketCount));
    if (!options.Has(Option::kTableVersion)) properties[kBucketsAsHudi1Key] = "true";
  }
  properties[kParkaKeyZoneKey] = "UTC";
  for (const std::string& entry : FieldsIn(options, Option::kPartitionFields)) {
    const TypePtr type = TypeOfField(columns, WithoutKind(entry));
    const bool is_time = options.Text(Option::kKeyGenerator) == "TIMESTAMP" ||
                         absl::EndsWithIgnoreCase(entry, ":TIMESTAMP");
    if (!type || !is_time) continue;
    properties[kJodaZoneIdsKey] = "true";
    if (options.Has(Option::kTimeZone) ||
        !TimePartitionFormatter(options, *type, absl::UTCTimeZone()).depends_on_writers_zone())
      continue;
    options.Set(
        options.Has(Option::kTimeOutputZone) ? Option::kTimeInputZone : Option::kTimeOutputZone,
        "UTC");
  }
}

// The mode CUSTOM says only that the payload class decides, so it needs one.
bool NamesMergeMode(const Options& options, bool has_payload) {
  if (options.Text(Option::kMergeMode) != "CUSTOM") return options.Has(Option::kMergeMode);
  if (has_payload) return false;
  Fail(ErrorKind::kUnsupported, OptionKey(Option::kMergeMode),
       "=CUSTOM needs one of Hudi's own classes in ", OptionKey(Option::kPayloadClass),
       ". Name one, or leave the mode out");
}

void DefineMerging(const arrow::Schema& columns, Options options, const TableFeatures& features,
                   Properties& properties) {
  const std::string payload = options.Text(Option::kPayloadClass);
  Properties implied = payload.empty() ? Properties() : PropertiesOfPayload(payload);
  const bool is_plain = !implied.contains("hoodie.table.partial.update.mode") &&
                        !absl::StrContains(payload, "Debezium") &&
                        !absl::StrContains(payload, "Dms");
  if (implied.contains("hoodie.table.ordering.fields") &&
      (features.has_several_ordering_fields || !options.Has(Option::kOrderingFields))) {
    options.Set(Option::kOrderingFields, implied["hoodie.table.ordering.fields"]);
  }
  const auto ordering =
      ResolveFields(columns, options, Option::kOrderingFields, "ordering", CanOrderBy);
  if (ordering.empty() && options.Text(Option::kMergeMode) == "EVENT_TIME_ORDERING") {
    Fail(ErrorKind::kInvalidInput, "EVENT_TIME_ORDERING needs an ordering field. Name one");
  }
  std::string mode = NamesMergeMode(options, !payload.empty()) && is_plain
                         ? options.Text(Option::kMergeMode)
                         : implied["hoodie.record.merge.mode"];
  if (mode.empty() || ordering.empty())
    mode = ordering.empty() ? "COMMIT_TIME_ORDERING" : "EVENT_TIME_ORDERING";
  properties[features.has_several_ordering_fields ? "hoodie.table.ordering.fields"
                                                  : "hoodie.table.precombine.field"] =
      JoinList(ordering);
  if (features.has_merge_modes)
    properties["hoodie.record.merge.mode"] =
        is_plain || features.has_merge_properties ? mode : "CUSTOM";
  if (features.has_merge_properties) {
    if (!is_plain) properties.merge(implied);
    return;
  }
  const bool by_event = mode == "EVENT_TIME_ORDERING";
  properties[kPayloadKey] = is_plain ? absl::StrCat("org.apache.hudi.common.model.",
                                                    by_event ? "DefaultHoodieRecordPayload"
                                                             : "OverwriteWithLatestAvroPayload")
                                     : payload;
  if (features.has_merge_modes) {
    properties["hoodie.record.merge.strategy.id"] =
        is_plain ? (by_event ? kEventTimeStrategy : kCommitTimeStrategy) : kPayloadStrategy;
  } else {
    properties["hoodie.compaction.record.merger.strategy"] = kEventTimeStrategy;
  }
  if (payload.ends_with(".AWSDmsAvroPayload") && !features.has_partial_update_payload)
    properties[kPayloadKey] = "org.apache.hudi.payload.AWSDmsAvroPayload";
}

bool IsMachineInUtc() {
  const absl::TimeZone zone = absl::LocalTimeZone();
  const absl::Time now = absl::Now();
  const absl::Time other_season = now + absl::Hours(182 * 24);
  return zone.At(now).offset == 0 && zone.At(other_season).offset == 0;
}

// Whether Hudi 1.x would misread such a table of version 6 in this machine's time zone. It tells a
// log's slice by the modification time of a commit's file, in the JVM's zone, and ours are in UTC.
bool IsMisreadAtVersion6(const Options& options) {
  return options.Text(Option::kTableType) == "MERGE_ON_READ" && !IsMachineInUtc();
}

}  // namespace

Properties KeyProperties(const arrow::Schema& columns, const Options& options,
                         const TableFeatures& features) {
  Properties properties;
  DefineKeys(columns, options, features, properties);
  return properties;
}

Properties OrderingProperties(const arrow::Schema& columns, const Options& options) {
  const auto fields =
      ResolveFields(columns, options, Option::kOrderingFields, "ordering", CanOrderBy);
  if (fields.size() > 1) Fail(ErrorKind::kInvalidInput, "give one ordering field, not several");
  if (fields.empty()) return {};
  return {{"hoodie.table.precombine.field", fields[0]}};
}

std::string TimeZoneWarning(const Options& options, const TableFeatures& features) {
  constexpr std::string_view kStart = "this machine's time zone isn't UTC. ";
  if (!features.merges_as_hudi1 && !IsMachineInUtc()) {
    return absl::StrCat(kStart,
                        "Hudi before 0.14 ignores that the table's is, so start its JVMs "
                        "with -Duser.timezone=UTC");
  }
  const bool is_named = options.Has(Option::kTableVersion);
  if (!IsMisreadAtVersion6(options) || (is_named && features.has_completion_times)) return "";
  return absl::StrCat(
      kStart, "In such a zone Hudi 1.x misreads a merge-on-read table of version 6, ",
      is_named ? "as this one is. Start its JVMs with -Duser.timezone=UTC"
               : "so this one gets a later version. For Hudi 0.x, Athena and Trino, create it "
                 "with hoodie.write.table.version=6");
}

int TableVersionFor(const Options& options) {
  const bool is_named = options.Has(Option::kTableVersion);
  int version = is_named ? static_cast<int>(options.Number(Option::kTableVersion)) : 6;
  const auto need = [&](int oldest, std::string_view feature) {
    if (is_named && version < oldest) {
      Fail(ErrorKind::kInvalidInput, feature, " needs table version ", oldest, " or later. Leave ",
           OptionKey(Option::kTableVersion), " out");
    }
    version = std::max(version, oldest);
  };
  if (options.Text(Option::kConcurrencyMode) == "NON_BLOCKING_CONCURRENCY_CONTROL")
    need(8, "non-blocking concurrency control");
  // As in Java, a table that can't have them does without.
  if (!is_named && options.Flag(Option::kPartitionStats) &&
      !options.Text(Option::kPartitionFields).empty()) {
    version = std::max(version, 8);
  }
  if (!is_named && IsMisreadAtVersion6(options)) version = 8;
  if (FieldsIn(options, Option::kOrderingFields).size() > 1) need(9, "ordering by several fields");
  // Below version 9, Java's class goes by the one column that Hudi Streamer makes of those two.
  const std::string ordering = options.Text(Option::kOrderingFields);
  if (options.Text(Option::kPayloadClass).ends_with("MySqlDebeziumAvroPayload") &&
      (ordering.empty() || (!is_named && ordering != "_event_seq"))) {
    need(9, "ordering by _event_bin_file and _event_pos, and not by _event_seq,");
  }
  if (options.Text(Option::kIndexType) == "RECORD_LEVEL_INDEX" ||
      options.Flag(Option::kPartitionedRecordIndex)) {
    need(9, "a partitioned record index");
  }
  if (FieldsIn(options, Option::kRecordKey).empty())
    need(TableFeatures::OldestVersionWith(&TableFeatures::has_generated_keys),
         "a table without a key");
  for (const auto& [flag, description] : OlderFeaturesIn(options))
    need(TableFeatures::OldestVersionWith(flag), description);
  return version;
}

Properties DefineTable(const arrow::Schema& columns, const Options& options,
                       const std::string& path) {
  if (columns.num_fields() == 0)
    Fail(ErrorKind::kInvalidInput, "a table needs at least one column");
  CheckColumnNames(columns.fields());
  if (const std::string zone = options.Text(Option::kTimelineZone);
      !zone.empty() && zone != "UTC" && zone != "LOCAL") {
    Fail(ErrorKind::kUnsupported, "a new table's timeline is in UTC. Leave ",
         OptionKey(Option::kTimelineZone), " out");
  }
  const FieldPtr marker = columns.GetFieldByName(kIsDeletedColumn);
  if (marker && marker->type()->id() != arrow::Type::BOOL) {
    Fail(ErrorKind::kInvalidInput, kIsDeletedColumn, " must be a boolean, not ",
         TypeName(*marker->type()));
  }
  const std::string name = options.Has(Option::kTableName) ? options.Text(Option::kTableName)
                                                           : std::string(BaseName(path));
  const int version = TableVersionFor(options);
  const TableFeatures features = TableFeatures::Of(version);

  Properties properties = LayoutProperties(version);

  properties.insert({
      {"hoodie.table.name", name},
      {"hoodie.table.format", features.has_table_format ? "native" : ""},
      {"hoodie.table.base.file.format", "PARQUET"},
      {"hoodie.table.create.schema", ToAvroJson(columns, name)},
      {"hoodie.table.timeline.timezone", "UTC"},
      {kParkaVersionKey, "1"},
  });
  // Spark follows this. Otherwise its first write would upgrade the table, and if that is an
  // UPDATE, Hudi 1.2.0 works it out without the logs.
  if (!options.Has(Option::kTableVersion) && version < kNewestTableVersion)
    properties["hoodie.write.auto.upgrade"] = "false";
  std::vector<Option> plain = {Option::kTableType, Option::kMetaColumns,
                               Option::kDropPartitionColumns, Option::kHiveStylePartitioning,
                               Option::kUrlEncodePartitioning};
  if (options.Flag(Option::kChangeFiles))
    plain.insert(plain.end(), {Option::kChangeFiles, Option::kChangeFileMode});
  for (const Option option : plain) properties.emplace(OptionKey(option), options.Text(option));
  if (options.Flag(Option::kChangelog)) properties[kHasOperationColumnKey] = "true";
  DefineKeys(columns, options, features, properties);
  DefineMerging(columns, options, features, properties);
  properties.merge(PropertiesOfDeleteMarker(columns, options));
  Options stored = options;
  DefineBucketsAndZones(columns, stored, properties);
  properties.merge(stored.ToStored());
  std::erase_if(properties, [](const auto& entry) { return entry.second.empty(); });
  properties["hoodie.table.checksum"] = TableChecksum(properties);
  return properties;
}

void CheckAgrees(const Options& options, const Snapshot& snapshot) {
  const TableConfig& config = snapshot.table().config;
  const auto check = [&](Option option, std::string_view what, const std::string& actual) {
    std::vector<std::string> entries = FieldsIn(options, option);
    std::ranges::transform(entries, entries.begin(), WithoutKind);
    const std::string given = JoinList(entries);
    if (!options.Has(option) || absl::EqualsIgnoreCase(given, actual)) return;
    Fail(ErrorKind::kInvalidInput, "the ", what, " of ", snapshot.table().path, " is ",
         actual.empty() ? "not set" : actual, ", and can't be changed to ",
         given.empty() ? "none" : given, " (", OptionKey(option),
         "). Leave the setting out, or write to a new table");
  };
  const auto flag = [](bool on) { return on ? "true" : "false"; };
  if (config.key_fields.empty() && !config.features.has_generated_keys) {
    Fail(ErrorKind::kUnsupported, "can't write to ", snapshot.table().path,
         ": it doesn't record its key. Record that with `parka upgrade ", snapshot.table().path,
         " --to ", config.version, " -o ", OptionKey(Option::kRecordKey), "=COLUMNS`");
  }
  check(Option::kRecordKey, "key", JoinList(config.key_fields));
  check(Option::kPartitionFields, "partitioning", JoinList(config.partition_fields));
  check(Option::kOrderingFields, "ordering field", JoinList(config.ordering_fields));
  check(Option::kPayloadOrdering, "ordering field", JoinList(config.ordering_fields));
  check(Option::kTableType, "type", config.merge_on_read ? "MERGE_ON_READ" : "COPY_ON_WRITE");
  // If the table doesn't record these two, FindKeyGenerator compares them with its folders.
  for (const auto& [option, what] : {std::pair(Option::kHiveStylePartitioning, "Hive-style naming"),
                                     {Option::kUrlEncodePartitioning, "path escaping"}}) {
    const std::string key(OptionKey(option));
    if (config.properties.contains(key)) check(option, what, flag(config.IsOn(key.c_str())));
  }
  check(Option::kDropPartitionColumns, "dropping of partition columns",
        flag(config.drops_partition_columns));
  check(Option::kMetaColumns, "storing of meta columns", flag(config.has_meta_columns));
  check(Option::kChangeFiles, "writing of change files",
        flag(config.IsOn("hoodie.table.cdc.enabled")));
  const bool deletes_by_key = options.Text(Option::kKeyGenerator) == "GLOBAL_DELETE" &&
                              options.Text(Option::kOperation) == "delete";
  if (config.key_generator != KeyGeneratorType::kUnknown && !deletes_by_key)
    check(Option::kKeyGenerator, "key generator",
          kKeyGenerators.at(static_cast<size_t>(config.key_generator)).first);
  const Options stored = Options::StoredIn(config.properties);
  for (const Option option :
       {Option::kTimeType, Option::kTimeUnit, Option::kTimeInputFormat, Option::kTimeOutputFormat,
        Option::kTimeZone, Option::kTimeInputZone, Option::kTimeOutputZone}) {
    // The one zone would stand in for both of the others.
    const Option like =
        option == Option::kTimeZone && !stored.Has(option) ? Option::kTimeOutputZone : option;
    if (!stored.Has(like) || !options.Has(option) || options.Text(option) == stored.Text(like))
      continue;
    Fail(ErrorKind::kInvalidInput, snapshot.table().path, " names its folders by ", OptionKey(like),
         "=", stored.Text(like), ", which can't be changed to ", Quoted(options.Text(option)),
         ". Leave ", OptionKey(option), " out, or write to a new table");
  }
  DeleteMarker::From(options, *snapshot.rule);
  const std::string payload = config.payload().empty()
                                  ? config.Get({"hoodie.table.legacy.payload.class"})
                                  : config.payload();
  const bool names_mode =
      NamesMergeMode(options, options.Has(Option::kPayloadClass) || !payload.empty());
  if (options.Has(Option::kPayloadClass) && options.Text(Option::kPayloadClass) != kEmptyPayload) {
    const MergeRule asked =
        MergeRule::For({.properties = {{kPayloadKey, options.Text(Option::kPayloadClass)}},
                        .ordering_fields = config.ordering_fields},
                       *snapshot.schema->stored_type);
    // A marker that the table has apart from its payload class goes with any class that has none.
    const bool has_marker =
        !asked.delete_field.empty() || PropertiesOfPayload(payload).contains(kDeleteFieldProperty);
    if (asked.fill != snapshot.rule->fill ||
        (has_marker && asked.delete_field != snapshot.rule->delete_field))
      check(Option::kPayloadClass, "payload class", payload);
    const bool is_by_event = !snapshot.rule->ordering_fields.empty();
    if (asked.ordering_fields.empty() == is_by_event && !names_mode) {
      Fail(ErrorKind::kInvalidInput, snapshot.table().path, " merges by ",
           is_by_event ? "event" : "commit", " time, and ", options.Text(Option::kPayloadClass),
           " doesn't. Leave ", OptionKey(Option::kPayloadClass), " out",
           is_by_event ? ". To let one write win, set hoodie.record.merge.mode=COMMIT_TIME_ORDERING"
                       : "");
    }
  }
  if (options.Text(Option::kMergeMode) == "EVENT_TIME_ORDERING" &&
      snapshot.rule->ordering_fields.empty()) {
    check(Option::kMergeMode, "merge mode", "COMMIT_TIME_ORDERING");
  }
}

}  // namespace parka
