#include "engine/write/key_forms.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/sample.h"
#include "core/filegroup/slice_reader.h"
#include "core/keys/joda.h"
#include "core/keys/time_partition_formatter.h"
#include "core/schema/columns.h"
#include "core/timeline/time_zone.h"

namespace parka {
namespace {

using Timestamps = KeyTimeFormat::Timestamps;
using Generators = std::vector<KeyGenerator>;

// Each generator with each choice. The first of the result is the first of both.
template <typename Choice, typename Apply>
void Vary(Generators& generators, const std::vector<Choice>& choices, const Apply& apply) {
  Generators varied;
  for (const KeyGenerator& generator : generators) {
    for (const Choice& choice : choices) apply(varied.emplace_back(generator), choice);
  }
  generators = std::move(varied);
}

bool IsUtc(const absl::TimeZone& zone) {
  absl::TimeZone::CivilTransition transition;
  return zone.At(absl::UnixEpoch()).offset == 0 &&
         !zone.NextTransition(absl::UnixEpoch(), &transition);
}

class FormFinder {
 public:
  FormFinder(const Snapshot& snapshot, const Options& options)
      : snapshot_(snapshot), config_(snapshot.table().config), options_(options) {}

  KeyGenerator FindKeys() { return BestOf(KeyForms(), /*by_keys=*/true); }
  KeyGenerator Find() {
    if (config_.partition_fields.empty()) CheckHasNoFolders();
    KeyGenerator found = BestOf(PathForms(FindKeys()), /*by_keys=*/false);
    if (!config_.partition_fields.empty() && !Records(Option::kUrlEncodePartitioning) &&
        !options_.Has(Option::kUrlEncodePartitioning) && !config_.drops_partition_columns &&
        !samples().empty()) {
      KeyGenerator other = found;
      other.url_encodes = !found.url_encodes;
      found.is_escaping_known = found.url_encodes || Matches(other, false) < Matches(found, false);
    }
    return found;
  }

  bool KeysFitAllRows() const {
    return std::ranges::any_of(
        KeyForms(), [&](const KeyGenerator& form) { return FitsAllRows(form, /*by_keys=*/true); });
  }

 private:
  // A table below version 3 leaves it to its writers.
  KeyGeneratorType GeneratorType() const {
    const std::string given = options_.Text(Option::kKeyGenerator);
    if (config_.key_generator != KeyGeneratorType::kUnknown ||
        config_.features.records_key_generator)
      return config_.key_generator;
    return given.empty() ? KeyGeneratorType::kUnknown : ParseKeyGenerator(given);
  }

  void CheckHasNoFolders() const {
    for (const Instant& commit : snapshot_.timeline->commits()) {
      const std::vector<WriteStat>& files = snapshot_.timeline->MetadataOf(commit).files;
      if (files.empty()) continue;
      if (files[0].group.partition.empty()) return;
      Fail(ErrorKind::kUnsupported, "can't write to ", snapshot_.table().path,
           ": it has the folder ", Quoted(files[0].group.partition),
           ", and records no partition fields. Use Java Hudi");
    }
  }

  const arrow::DataType& TypeOf(const std::string& field) const {
    return *TypeOfField(*snapshot_.schema->data, field);
  }

  std::optional<absl::TimeZone> KnownZone() const {
    if (const std::string stored = config_.Get({kParkaKeyZoneKey}); !stored.empty())
      return JavaTimeZone(stored);
    return FindWritersZone(*snapshot_.timeline, options_.Text(Option::kTimelineZone));
  }

  // Those that times may be spelled in, the likeliest first. Flink spells them in UTC.
  std::vector<absl::TimeZone> Zones() const {
    const absl::TimeZone utc = absl::UTCTimeZone();
    const absl::TimeZone zone = KnownZone().value_or(absl::LocalTimeZone());
    if (IsUtc(zone) || config_.properties.contains(kParkaKeyZoneKey)) return {zone};
    if (config_.Get({"hoodie.table.keygenerator.type"}).ends_with("_AVRO")) return {utc, zone};
    return {zone, utc};
  }

  bool DependsOnZone(const KeyGenerator& form, bool by_keys) const {
    if ((by_keys ? form.in_keys : form.in_paths).timestamps != Timestamps::kNumber) return true;
    return !by_keys && std::ranges::any_of(form.time_formatters, [](const auto& folder) {
      return folder && folder->depends_on_writers_zone();
    });
  }

  // Rows fit a zone that isn't theirs whenever they lie far enough from midnight.
  [[noreturn]] void FailUnknownZone(bool by_keys) const {
    Fail(
        ErrorKind::kInvalidInput, "can't write to ", snapshot_.table().path, ": its ",
        by_keys ? "keys" : "folders",
        " have times in the time zone of its earlier writers, which it doesn't record. In another "
        "zone, rows would be duplicated. Set hoodie.table.timeline.timezone to their zone, such as "
        "UTC or America/Los_Angeles");
  }

  void VaryTimes(Generators& generators, const std::vector<std::string>& fields,
                 KeyTimeFormat KeyGenerator::* spelling) const {
    const auto has = [&](arrow::Type::type type) {
      return std::ranges::any_of(
          fields, [&](const std::string& field) { return TypeOf(field).id() == type; });
    };
    if (has(arrow::Type::DATE32)) {
      // Only Flink records such a type. Its older releases, which record a class, spell dates as
      // text.
      const bool is_flinks = config_.Get({"hoodie.table.keygenerator.type"}) == "COMPLEX_AVRO";
      Vary(generators, std::vector{is_flinks, !is_flinks},
           [&](KeyGenerator& generator, bool choice) {
             (generator.*spelling).dates_are_numbers = choice;
           });
    }
    if (!has(arrow::Type::TIMESTAMP)) return;
    const Timestamps usual =
        options_.Flag(Option::kTimestampsAsText) ? Timestamps::kMillisText : Timestamps::kNumber;
    Vary(generators,
         std::vector{usual, Timestamps::kNumber, Timestamps::kText, Timestamps::kMillisText,
                     Timestamps::kSqlFolder},
         [&](KeyGenerator& generator, Timestamps choice) {
           (generator.*spelling).timestamps = choice;
         });
    Vary(generators, Zones(), [&](KeyGenerator& generator, absl::TimeZone choice) {
      (generator.*spelling).zone = choice;
    });
  }

  Generators KeyForms() const {
    Generators forms = {KeyGenerator(config_)};
    const bool is_complex = GeneratorType() == KeyGeneratorType::kComplex;
    if (config_.key_fields.size() == 1 &&
        (is_complex || config_.key_generator == KeyGeneratorType::kUnknown)) {
      const std::string stored = config_.Get({"hoodie.table.complex.keygenerator.encoding"});
      bool is_bare = options_.Has(Option::kBareComplexKey)
                         ? options_.Flag(Option::kBareComplexKey)
                         : !config_.features.names_single_complex_key_field;
      if (!stored.empty()) is_bare = stored == "VALUE_ONLY";
      is_bare = is_bare || !is_complex;
      Vary(forms, std::vector{!is_bare, is_bare},
           [](KeyGenerator& generator, bool choice) { generator.names_fields = choice; });
    }
    VaryTimes(forms, config_.key_fields, &KeyGenerator::in_keys);
    return forms;
  }

  // As the options say, and then as other writers do by default, for what the options leave open.
  std::vector<std::shared_ptr<const TimePartitionFormatter>> TimeFolders(const std::string& field) {
    const arrow::DataType& type = TypeOf(field);
    std::vector<Options> all = {options_};
    const auto guess = [&](Option option, const std::vector<const char*>& values) {
      if (options_.Has(option) || samples().empty()) return;
      for (const Options& base : std::vector(all)) {
        for (const char* value : values) all.emplace_back(base).Set(option, value);
      }
    };
    if (!arrow::is_temporal(type.id()))
      guess(Option::kTimeType,
            {"EPOCHMILLISECONDS", "UNIX_TIMESTAMP", "EPOCHMICROSECONDS", "SCALAR"});
    guess(Option::kTimeOutputFormat,
          {"yyyyMMdd", "yyyyMMddHH", "yyyy-MM-dd", "yyyy/MM/dd", "yyyy/MM/dd/HH"});

    std::vector<std::shared_ptr<const TimePartitionFormatter>> folders;
    const std::vector<absl::TimeZone> zones = Zones();
    const ZoneIds ids = config_.created_by_parka && !config_.IsOn(kJodaZoneIdsKey)
                            ? ZoneIds::kParka01
                            : ZoneIds::kJoda;
    std::optional<Error> failure;
    for (const Options& options : all) {
      try {
        for (const absl::TimeZone& zone : zones)
          folders.push_back(std::make_shared<TimePartitionFormatter>(options, type, zone, ids));
      } catch (const Error& error) {
        if (!failure) failure = error;
      }
    }
    if (folders.empty()) throw Error(failure.value());
    return folders;
  }

  Generators PathForms(const KeyGenerator& with_keys) {
    Generators forms = {with_keys};
    const std::vector<std::string> declared =
        SplitList(config_.Get({"hoodie.table.partition.fields"}));
    for (size_t i = 0; i < declared.size(); ++i) {
      std::vector<std::shared_ptr<const TimePartitionFormatter>> choices;
      const KeyGeneratorType type = GeneratorType();
      const bool is_untold =
          (type == KeyGeneratorType::kCustom && !absl::StrContains(declared[i], ':')) ||
          (type == KeyGeneratorType::kUnknown &&
           config_.Get({"hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type"})
               .empty());
      // Below table version 8 the custom key generator doesn't record its fields' kinds.
      const bool is_time = type == KeyGeneratorType::kTimestamp ||
                           absl::EndsWithIgnoreCase(declared[i], ":TIMESTAMP") ||
                           (is_untold && IsGivenAsTime(config_.partition_fields[i]));
      if (is_time) {
        choices = TimeFolders(config_.partition_fields[i]);
      } else {
        choices = {nullptr};
        if (is_untold && !samples().empty())
          AddPossibleTimeFolders(config_.partition_fields[i], choices);
      }
      Vary(forms, choices, [&](KeyGenerator& generator, const auto& choice) {
        generator.time_formatters[i] = choice;
      });
    }
    VaryTimes(forms, config_.partition_fields, &KeyGenerator::in_paths);
    if (declared.empty()) return forms;
    VaryUnlessRecorded(forms, Option::kHiveStylePartitioning, &KeyGenerator::hive_style);
    VaryUnlessRecorded(forms, Option::kUrlEncodePartitioning, &KeyGenerator::url_encodes);
    return forms;
  }

  bool Records(Option option) const {
    return config_.properties.contains(std::string(OptionKey(option)));
  }

  // Tables record these from version 3 on.
  void VaryUnlessRecorded(Generators& forms, Option option, bool KeyGenerator::* flag) const {
    if (Records(option)) return;
    std::vector choices = {options_.Flag(option)};
    if (!options_.Has(option)) {
      // The samples may all be of folders with nothing to escape.
      const auto is_escaped = [](const FileSlice& slice) {
        return UrlDecoded(slice.group.partition) != slice.group.partition;
      };
      const bool is_likely =
          option == Option::kUrlEncodePartitioning &&
          std::ranges::any_of(ListSlices(snapshot_, {.allows_damaged = true}), is_escaped);
      choices = {is_likely, !is_likely};
    }
    Vary(forms, choices, [&](KeyGenerator& generator, bool choice) { generator.*flag = choice; });
  }

  bool IsGivenAsTime(const std::string& field) const {
    const std::string given = absl::StrCat(options_.Text(Option::kPartitionFields), ",",
                                           config_.Get({kParkaPartitionKindsKey}));
    return std::ranges::any_of(SplitList(given), [&](const std::string& entry) {
      return absl::EqualsIgnoreCase(entry, field + ":TIMESTAMP");
    });
  }

  void AddPossibleTimeFolders(const std::string& field,
                              std::vector<std::shared_ptr<const TimePartitionFormatter>>& choices) {
    const arrow::DataType& type = TypeOf(field);
    if (type.id() == arrow::Type::BOOL ||
        (type.id() == arrow::Type::STRING && !options_.Has(Option::kTimeInputFormat)))
      return;
    std::ranges::copy(TimeFolders(field), std::back_inserter(choices));
  }

  std::vector<std::string> SampledFields() const {
    std::vector<std::string> fields = config_.key_fields;
    fields.insert(fields.end(), config_.partition_fields.begin(), config_.partition_fields.end());
    fields.emplace_back(kRecordKeyColumn);
    return fields;
  }

  const std::vector<SampledRows>& samples() {
    if (!samples_) samples_ = SampleRows(snapshot_, SampledFields());
    return *samples_;
  }

  static int64_t Matches(const KeyGenerator& generator, bool by_keys,
                         const SampledRows& sample) try {
    const ArrayPtr spelled = by_keys ? generator.Keys(*sample.rows) : generator.Paths(*sample.rows);
    const std::vector<std::string_view> keys =
        TextViews(*sample.rows->GetColumnByName(kRecordKeyColumn));
    const std::vector<std::string_view> texts = TextViews(*spelled);
    int64_t matches = 0;
    for (size_t row = 0; row < texts.size(); ++row)
      matches +=
          (by_keys ? texts[row] == keys[row] : FolderOf(texts[row]) == sample.group.partition) ? 1
                                                                                               : 0;
    return matches;
  } catch (const BadValue&) {
    return 0;  // Not the form that these rows have.
  }

  int64_t Matches(const KeyGenerator& generator, bool by_keys) {
    int64_t matches = 0;
    for (const SampledRows& sample : samples()) matches += Matches(generator, by_keys, sample);
    return matches;
  }

  bool FitsAllRows(const KeyGenerator& form, bool by_keys) const {
    const SchemaPtr columns = ColumnsHolding(*snapshot_.schema->stored, SampledFields());
    for (const FileSlice& slice : ListSlices(snapshot_)) {
      const BatchStream batches = ReadSlice(snapshot_, slice, columns);
      while (const BatchPtr rows = batches()) {
        if (Matches(form, by_keys, {slice.group, rows}) < rows->num_rows()) return false;
      }
    }
    return true;
  }

  KeyGenerator BestOf(const Generators& forms, bool by_keys) {
    const auto& folders = forms[0].time_formatters;
    const bool is_certain =
        forms.size() == 1 && config_.key_generator != KeyGeneratorType::kUnknown &&
        (by_keys || folders.empty() || Records(Option::kHiveStylePartitioning)) &&
        (by_keys || std::ranges::count(folders, nullptr) == std::ssize(folders));
    // Without these there is nothing to compare with.
    const bool is_stored = by_keys ? config_.has_meta_columns && !config_.key_fields.empty()
                                   : !config_.drops_partition_columns;
    if (is_certain || !is_stored || samples().empty()) {
      if (DependsOnZone(forms[0], by_keys) && !config_.created_by_parka && !KnownZone())
        FailUnknownZone(by_keys);
      return forms[0];
    }
    std::vector<int64_t> matches;
    for (const KeyGenerator& form : forms) matches.push_back(Matches(form, by_keys));
    const auto best = std::ranges::max_element(matches);
    if (*best > 0) {
      const KeyGenerator& form = forms[best - matches.begin()];
      if (!DependsOnZone(form, by_keys) || KnownZone()) return form;
      // Parka made it before it stored the zone. One that gives every row its own key and folder
      // will do.
      for (size_t i = 0; config_.created_by_parka && i < forms.size(); ++i) {
        if (matches[i] == *best && FitsAllRows(forms[i], by_keys)) return forms[i];
      }
      FailUnknownZone(by_keys);
    }
    const SampledRows& sample = samples()[0];
    Fail(ErrorKind::kUnsupported, "can't write to ", snapshot_.table().path, ": its ",
         by_keys ? "key " : "folder ",
         Quoted(by_keys ? TextViews(*sample.rows->GetColumnByName(kRecordKeyColumn))[0]
                        : sample.group.partition),
         " doesn't follow from its row, so new rows would be duplicates. If it is partitioned by "
         "time, give the hoodie.keygen.timebased options as its "
         "other writers do. If it has a timestamp as text, set hoodie.table.timeline.timezone to "
         "their time zone. A custom "
         "Java key generator isn't supported");
  }

  const Snapshot& snapshot_;
  const TableConfig& config_;
  const Options& options_;
  std::optional<std::vector<SampledRows>> samples_;
};

}  // namespace

KeyGenerator FindKeyGenerator(const Snapshot& snapshot, const Options& options) {
  return FormFinder(snapshot, options).Find();
}

bool KeysFollowFromRows(const Snapshot& snapshot, const Options& options) {
  return !snapshot.table().config.has_meta_columns ||
         FormFinder(snapshot, options).KeysFitAllRows();
}

KeyGenerator FindKeySpelling(const Snapshot& snapshot, const Options& options) {
  return FormFinder(snapshot, options).FindKeys();
}

}  // namespace parka
