#include "table/definition.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arrow/type.h>

#include "base/error.h"
#include "base/text.h"
#include "record/columns.h"
#include "record/keys.h"
#include "record/value_text.h"

namespace parka {
namespace {

void CheckNames(const arrow::FieldVector& fields, int depth) {
  std::set<std::string> seen;
  for (const FieldPtr& field : fields) {
    if (!IsAvroName(field->name())) {
      Fail(ErrorKind::kInvalidInput, "Hudi can't store a column named ", Quoted(field->name()),
           ". Rename it, using only letters, digits and _, and no digit first");
    }
    if (!seen.insert(absl::AsciiStrToLower(field->name())).second) {
      Fail(ErrorKind::kInvalidInput, "two columns are named ", field->name(), ". Rename one");
    }
    if (depth == 0 && IsMetaColumn(absl::AsciiStrToLower(field->name()))) {
      Fail(ErrorKind::kInvalidInput, "the name ", field->name(),
           " is Hudi's own. Rename the column");
    }
    if (depth >= kMaxNesting) {
      Fail(ErrorKind::kUnsupported, "the field ", field->name(), " nests deeper than ", kMaxNesting,
           " levels");
    }
    const arrow::DataType& type = *field->type();
    if (type.id() == arrow::Type::STRUCT && type.num_fields() == 0) {
      Fail(ErrorKind::kInvalidInput, "the struct ", field->name(), " has no fields. Leave it out");
    }
    const bool is_map = type.id() == arrow::Type::MAP;
    CheckNames(is_map ? type.field(0)->type()->fields() : type.fields(), depth + 1);
  }
}

std::vector<std::string> FieldsIn(const Options& options, Option option) {
  const std::string text = options.Text(option);
  return text == "no_precombine" ? std::vector<std::string>() : SplitList(text);
}

// The option's fields, spelled as the columns are.
std::vector<std::string> ResolveFields(const arrow::Schema& columns, const Options& options,
                                       Option option, std::string_view role,
                                       bool (*is_fit)(const arrow::DataType&)) {
  std::vector<std::string> resolved;
  for (const std::string& field : FieldsIn(options, option)) {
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

// "" if the options don't say.
std::string MergeModeIn(const Options& options) {
  if (options.Has(Option::kMergeMode) || !options.Has(Option::kPayloadClass)) {
    return options.Text(Option::kMergeMode);
  }
  return options.Text(Option::kPayloadClass).ends_with("OverwriteWithLatestAvroPayload")
             ? "COMMIT_TIME_ORDERING"
             : "EVENT_TIME_ORDERING";
}

std::string ChooseKeyGenerator(const Options& options, size_t keys, size_t partitions) {
  const std::string usual =
      partitions == 0 ? "NON_PARTITION" : (partitions == 1 && keys <= 1 ? "SIMPLE" : "COMPLEX");
  const std::string chosen =
      options.Has(Option::kKeyGenerator) ? options.Text(Option::kKeyGenerator) : usual;
  if (chosen != usual && chosen != "COMPLEX") {
    Fail(ErrorKind::kInvalidInput, "the key generator ", chosen, " doesn't suit ", keys,
         " key and ", partitions, " partition fields. Leave the option out");
  }
  return chosen;
}

}  // namespace

Properties DefineTable(const arrow::Schema& columns, const Options& options,
                       const std::string& path) {
  if (columns.num_fields() == 0)
    Fail(ErrorKind::kInvalidInput, "a table needs at least one column");
  CheckNames(columns.fields(), 0);
  const FieldPtr marker = columns.GetFieldByName(kIsDeletedColumn);
  if (marker && marker->type()->id() != arrow::Type::BOOL) {
    Fail(ErrorKind::kInvalidInput, kIsDeletedColumn, " must be a boolean, not ",
         TypeName(*marker->type()));
  }
  const auto keys = ResolveFields(columns, options, Option::kRecordKey, "key", CanBeKey);
  const auto partitions =
      ResolveFields(columns, options, Option::kPartitionFields, "partition", CanBeKey);
  const auto ordering =
      ResolveFields(columns, options, Option::kOrderingFields, "ordering", CanOrderBy);
  std::string mode = MergeModeIn(options);
  if (ordering.empty() && options.Text(Option::kMergeMode) == "EVENT_TIME_ORDERING") {
    Fail(ErrorKind::kInvalidInput, "EVENT_TIME_ORDERING needs an ordering field. Name one");
  }
  if (mode.empty() || ordering.empty())
    mode = ordering.empty() ? "COMMIT_TIME_ORDERING" : "EVENT_TIME_ORDERING";
  const std::string name = options.Has(Option::kTableName) ? options.Text(Option::kTableName)
                                                           : std::string(BaseName(path));

  Properties properties = options.ToStored();
  properties.insert({
      {"hoodie.table.name", name},
      {"hoodie.table.type", options.Text(Option::kTableType)},
      {"hoodie.table.version", options.Text(Option::kTableVersion)},
      {"hoodie.table.initial.version", options.Text(Option::kTableVersion)},
      {"hoodie.table.format", "native"},
      {"hoodie.table.base.file.format", "PARQUET"},
      {"hoodie.table.create.schema", ToAvroJson(columns, name)},
      {"hoodie.table.keygenerator.type",
       ChooseKeyGenerator(options, keys.size(), partitions.size())},
      {"hoodie.table.timeline.timezone", "UTC"},
      {"hoodie.timeline.layout.version", "2"},
      {"hoodie.timeline.path", "timeline"},
      {"hoodie.timeline.history.path", "history"},
      {"hoodie.archivelog.folder", "history"},
      {"hoodie.record.merge.mode", mode},
      {"hoodie.populate.meta.fields", "true"},
      {"hoodie.datasource.write.drop.partition.columns", "false"},
      {"hoodie.datasource.write.hive_style_partitioning",
       options.Text(Option::kHiveStylePartitioning)},
      {"hoodie.datasource.write.partitionpath.urlencode",
       options.Text(Option::kUrlEncodePartitioning)},
      {kParkaVersionKey, "1"},
  });
  if (!keys.empty()) properties["hoodie.table.recordkey.fields"] = JoinList(keys);
  if (!partitions.empty()) properties["hoodie.table.partition.fields"] = JoinList(partitions);
  if (!ordering.empty()) properties["hoodie.table.ordering.fields"] = JoinList(ordering);
  properties["hoodie.table.checksum"] = TableChecksum(properties);
  return properties;
}

void CheckAgrees(const Options& options, const Snapshot& snapshot) {
  const TableConfig& config = snapshot.table().config;
  const auto check = [&](Option option, std::string_view what, const std::string& actual) {
    const std::string given = JoinList(FieldsIn(options, option));
    if (!options.Has(option) || absl::EqualsIgnoreCase(given, actual)) return;
    Fail(ErrorKind::kInvalidInput, "the ", what, " of ", snapshot.table().path, " is ",
         actual.empty() ? "not set" : actual, ", and can't be changed to ",
         given.empty() ? "none" : given, " (", OptionKey(option),
         "). Leave the setting out, or write to a new table");
  };
  const auto flag = [](bool on) { return on ? "true" : "false"; };
  check(Option::kRecordKey, "key", JoinList(config.key_fields));
  check(Option::kPartitionFields, "partitioning", JoinList(config.partition_fields));
  check(Option::kOrderingFields, "ordering field", JoinList(config.ordering_fields));
  check(Option::kTableType, "type", config.merge_on_read ? "MERGE_ON_READ" : "COPY_ON_WRITE");
  check(Option::kHiveStylePartitioning, "Hive-style naming", flag(config.hive_style_partitioning));
  check(Option::kUrlEncodePartitioning, "path escaping", flag(config.url_encode_partitioning));
  check(Option::kKeyGenerator, "key generator",
        std::string(absl::StripSuffix(config.Get({"hoodie.table.keygenerator.type"}), "_AVRO")));
  if (options.Text(Option::kMergeMode) == "EVENT_TIME_ORDERING" &&
      snapshot.rule->ordering_fields.empty()) {
    check(Option::kMergeMode, "merge mode", "COMMIT_TIME_ORDERING");
  }
}

}  // namespace parka
