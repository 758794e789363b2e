#include "write/key_forms.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "filegroup/sample.h"
#include "record/columns.h"
#include "record/time_folder.h"

namespace parka {
namespace {

using Timestamps = TimeSpelling::Timestamps;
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

class FormFinder {
 public:
  FormFinder(const Snapshot& snapshot, const Options& options)
      : snapshot_(snapshot), config_(snapshot.table().config), options_(options) {}

  KeyGenerator Find() {
    const KeyGenerator with_keys = BestOf(KeyForms(), /*by_keys=*/true);
    return BestOf(PathForms(with_keys), /*by_keys=*/false);
  }

 private:
  const arrow::DataType& TypeOf(const std::string& field) const {
    return *TypeOfField(*snapshot_.schema->data, field);
  }

  void VaryTimes(Generators& generators, const std::vector<std::string>& fields,
                 TimeSpelling KeyGenerator::* place) const {
    const auto has = [&](arrow::Type::type type) {
      return std::ranges::any_of(
          fields, [&](const std::string& field) { return TypeOf(field).id() == type; });
    };
    if (has(arrow::Type::DATE32)) {
      // Only Flink records such a type.
      const bool is_flinks = config_.Get({"hoodie.table.keygenerator.type"}) == "COMPLEX_AVRO";
      Vary(generators, std::vector{is_flinks, !is_flinks},
           [&](KeyGenerator& generator, bool choice) {
             (generator.*place).dates_are_numbers = choice;
           });
    }
    if (!has(arrow::Type::TIMESTAMP)) return;
    const Timestamps usual =
        options_.Flag(Option::kTimestampsAsText) ? Timestamps::kMillisText : Timestamps::kNumber;
    Vary(generators,
         std::vector{usual, Timestamps::kNumber, Timestamps::kText, Timestamps::kMillisText,
                     Timestamps::kSqlFolder},
         [&](KeyGenerator& generator, Timestamps choice) {
           (generator.*place).timestamps = choice;
         });
    Vary(generators, std::vector{false, true},
         [&](KeyGenerator& generator, bool choice) { (generator.*place).is_utc = choice; });
  }

  Generators KeyForms() const {
    Generators forms = {KeyGenerator(config_)};
    const bool is_complex = config_.key_generator == KeyGeneratorType::kComplex;
    if (config_.key_fields.size() == 1 &&
        (is_complex || config_.key_generator == KeyGeneratorType::kUnknown)) {
      const std::string stored = config_.Get({"hoodie.table.complex.keygenerator.encoding"});
      bool is_bare = options_.Has(Option::kBareComplexKey) ? options_.Flag(Option::kBareComplexKey)
                                                           : config_.version < kNewestTableVersion;
      if (!stored.empty()) is_bare = stored == "VALUE_ONLY";
      is_bare = is_bare || !is_complex;
      Vary(forms, std::vector{!is_bare, is_bare},
           [](KeyGenerator& generator, bool choice) { generator.names_fields = choice; });
    }
    VaryTimes(forms, config_.key_fields, &KeyGenerator::in_keys);
    return forms;
  }

  // As the options say, and then as other writers do by default, for what the options leave open.
  std::vector<std::shared_ptr<const TimeFolder>> TimeFolders(const std::string& field) {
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
    guess(Option::kTimeOutputZone, {"UTC"});
    std::vector<std::shared_ptr<const TimeFolder>> folders;
    std::optional<Error> failure;
    for (const Options& options : all) {
      try {
        folders.push_back(std::make_shared<TimeFolder>(options, type));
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
      std::vector<std::shared_ptr<const TimeFolder>> choices;
      const bool is_untold = config_.key_generator == KeyGeneratorType::kCustom &&
                             !absl::StrContains(declared[i], ':');
      // Below table version 8 the custom key generator doesn't record its fields' kinds.
      const bool is_time = config_.key_generator == KeyGeneratorType::kTimestamp ||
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
        generator.time_folders[i] = choice;
      });
    }
    VaryTimes(forms, config_.partition_fields, &KeyGenerator::in_paths);
    if (!declared.empty() &&
        !config_.properties.contains("hoodie.datasource.write.hive_style_partitioning")) {
      Vary(forms, std::vector{false, true},
           [](KeyGenerator& generator, bool choice) { generator.hive_style = choice; });
    }
    return forms;
  }

  bool IsGivenAsTime(const std::string& field) const {
    const std::string given = absl::StrCat(options_.Text(Option::kPartitionFields), ",",
                                           config_.Get({kOwnPartitionKindsKey}));
    return std::ranges::any_of(SplitList(given), [&](const std::string& entry) {
      return absl::EqualsIgnoreCase(entry, field + ":TIMESTAMP");
    });
  }

  void AddPossibleTimeFolders(const std::string& field,
                              std::vector<std::shared_ptr<const TimeFolder>>& choices) {
    if (TypeOf(field).id() == arrow::Type::STRING && !options_.Has(Option::kTimeInputFormat))
      return;
    std::ranges::copy(TimeFolders(field), std::back_inserter(choices));
  }

  const std::vector<SampledRows>& samples() {
    if (samples_) return *samples_;
    std::vector<std::string> fields = config_.key_fields;
    fields.insert(fields.end(), config_.partition_fields.begin(), config_.partition_fields.end());
    fields.emplace_back(kRecordKeyColumn);
    return samples_.emplace(SampleRows(snapshot_, fields));
  }

  int64_t Matches(const KeyGenerator& generator, bool by_keys) {
    int64_t matches = 0;
    for (const SampledRows& sample : samples()) {
      try {
        const ArrayPtr spelled =
            by_keys ? generator.Keys(*sample.rows) : generator.Paths(*sample.rows);
        const std::vector<std::string_view> keys =
            TextViews(*sample.rows->GetColumnByName(kRecordKeyColumn));
        const std::vector<std::string_view> texts = TextViews(*spelled);
        for (size_t row = 0; row < texts.size(); ++row) {
          matches +=
              (by_keys ? texts[row] == keys[row] : FolderOf(texts[row]) == sample.group.partition)
                  ? 1
                  : 0;
        }
      } catch (const BadValue&) {
        continue;  // Not the form that these rows have.
      }
    }
    return matches;
  }

  KeyGenerator BestOf(const Generators& forms, bool by_keys) {
    const auto& folders = forms[0].time_folders;
    const bool is_certain =
        forms.size() == 1 && config_.key_generator != KeyGeneratorType::kUnknown &&
        (by_keys || std::ranges::count(folders, nullptr) == std::ssize(folders));
    // Without these there is nothing to compare with.
    const bool is_stored = by_keys ? config_.has_meta_columns && !config_.key_fields.empty()
                                   : !config_.drops_partition_columns;
    if (is_certain || !is_stored || samples().empty()) return forms[0];
    std::vector<int64_t> matches;
    for (const KeyGenerator& form : forms) matches.push_back(Matches(form, by_keys));
    const auto best = std::ranges::max_element(matches);
    if (*best > 0) return forms[best - matches.begin()];
    const SampledRows& sample = samples()[0];
    Fail(ErrorKind::kUnsupported, "can't write to ", snapshot_.table().path, ": its ",
         by_keys ? "key " : "folder ",
         Quoted(by_keys ? TextViews(*sample.rows->GetColumnByName(kRecordKeyColumn))[0]
                        : sample.group.partition),
         " doesn't follow from its row, so new rows would be duplicates. If it is partitioned by "
         "time, give the hoodie.keygen.timebased options as its "
         "other writers do. If it has a timestamp as text, set TZ to their time zone. A custom "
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

}  // namespace parka
