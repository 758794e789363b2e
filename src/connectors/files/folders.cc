#include "connectors/files/folders.h"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/error.h"
#include "connectors/files/file_wrapper.h"
#include "connectors/files/number_text.h"
#include "core/keys/keys.h"

namespace parka {
namespace {

constexpr std::array kUnfinishedEndings = {".tmp",        ".part",       ".partial",
                                           ".crdownload", ".inprogress", "._COPYING_"};

void List(const Location& root, const std::string& below, int depth,
          std::vector<std::string>& files) {
  const std::string folder = JoinPath(root.path, below);
  if (depth > kMaxFolderDepth) {
    Fail(ErrorKind::kInvalidInput, folder, " lies more than ", kMaxFolderDepth,
         " folders deep. Move it");
  }
  for (const DirectoryEntry& entry : root.storage->List(folder)) {
    if (entry.name == ".hoodie") {
      Fail(ErrorKind::kInvalidInput, folder,
           " is a Hudi table, whose files hold old rows too. Copy it with `parka ingest`, or query "
           "it as a table");
    }
    if (entry.name == "_delta_log" || entry.name.ends_with(".metadata.json")) {
      Fail(ErrorKind::kInvalidInput, folder,
           " belongs to a Delta or Iceberg table, whose files hold old rows too. Export its rows "
           "first");
    }
    if (IsHiddenInput(entry)) continue;
    if (entry.is_directory) List(root, JoinPath(below, entry.name), depth + 1, files);
    if (!entry.is_directory && entry.size > 0) files.push_back(JoinPath(below, entry.name));
  }
}

// What all the values of one column can be read as. See Spark's PartitioningUtils.
class FolderProfile {
 public:
  void Add(const std::string& text) {
    has_values_ = true;
    const std::optional<Number> number = Number::Parse(text, '.');
    all_numbers_ = all_numbers_ && number && !number->is_grouped;
    if (all_numbers_) {
      const std::optional<int64_t> integer = number->ToInteger();
      has_fraction_ = has_fraction_ || number->has_fraction;
      all_ints_ = all_ints_ && integer && std::in_range<int32_t>(*integer);
      all_longs_ = all_longs_ && integer;
      all_doubles_ = all_doubles_ && number->ToDouble();
      digits_ = std::max(digits_, number->whole_digits());
    }
    // Only as 2024-03-01 and 2024-03-01 05:06:07, which may have a fraction.
    constexpr size_t kDateSize = 10;
    constexpr size_t kTimeSize = 19;
    const bool is_date = text.size() == kDateSize;
    const bool is_time = text.size() >= kTimeSize && text[kDateSize] == ' ' &&
                         text.find_first_not_of(".0123456789", kTimeSize) == std::string::npos;
    const std::optional<Moment> moment = ParseMoment(text, DateOrder::kUnknown);
    all_times_ =
        all_times_ && (is_date || is_time) && text[4] == '-' && moment && moment->nanos % 1000 == 0;
    has_time_ = has_time_ || is_time;
  }

  TypePtr Type() const {
    if (!has_values_) return arrow::null();
    if (all_times_)
      return has_time_ ? arrow::timestamp(arrow::TimeUnit::MICRO, "UTC") : arrow::date32();
    if (!all_numbers_) return arrow::utf8();
    if (has_fraction_) return all_doubles_ ? arrow::float64() : arrow::utf8();
    if (all_longs_) return all_ints_ ? arrow::int32() : arrow::int64();
    return digits_ <= arrow::Decimal128Type::kMaxPrecision ? arrow::decimal128(digits_, 0)
                                                           : arrow::utf8();
  }

 private:
  bool has_values_ = false;
  bool all_numbers_ = true;
  bool has_fraction_ = false;
  bool all_ints_ = true;
  bool all_longs_ = true;
  bool all_doubles_ = true;
  int digits_ = 0;
  bool all_times_ = true;
  bool has_time_ = false;
};

// A folder's values are read as text, so that a text column gets "007" as it is written.
class FileInFolders : public FileWrapper {
 public:
  FileInFolders(std::shared_ptr<const UserFile> file, FolderValues values,
                const arrow::FieldVector& added)
      : FileWrapper(std::move(file)), values_(std::move(values)) {
    arrow::FieldVector fields = source_schema_->fields();
    sources_.resize(fields.size());
    std::iota(sources_.begin(), sources_.end(), 0);
    fields.insert(fields.end(), added.begin(), added.end());
    sources_.resize(fields.size(), -1);
    schema_ = arrow::schema(fields);
  }

  bool Omits(const std::string& path) const override {
    const int column = FindField(schema_->fields(), path);
    return (column < 0 || SourceOf(column) >= 0) && file_->Omits(path);
  }

  BatchStream Read(size_t part, const std::vector<int>& columns,
                   const arrow::FieldVector& targets) const override {
    std::vector<int> sources;
    arrow::FieldVector source_targets;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (SourceOf(columns[i]) < 0) continue;
      sources.push_back(SourceOf(columns[i]));
      source_targets.push_back(targets.at(i));
    }
    return [this, columns, batches = file_->Read(part, sources, source_targets)] {
      BatchPtr batch = batches();
      for (int i = 0; batch && i < std::ssize(columns); ++i) {
        if (SourceOf(columns[i]) >= 0) continue;
        const FolderValue& value = values_[columns[i] - source_schema_->num_fields()];
        const int64_t rows = batch->num_rows();
        batch = Unwrap(batch->AddColumn(
            i, value.column,
            value.text ? RepeatText(*value.text, rows) : Nulls(arrow::utf8(), rows)));
      }
      return batch;
    };
  }

 private:
  FolderValues values_;
};

}  // namespace

bool IsHiddenInput(const DirectoryEntry& entry) {
  const std::string& name = entry.name;
  if (entry.is_directory && !name.starts_with('.') && absl::StrContains(name, '=')) return false;
  const auto ends_name = [&](const char* ending) { return absl::EndsWithIgnoreCase(name, ending); };
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("~$") ||
         std::ranges::any_of(kUnfinishedEndings, ends_name);
}

std::vector<std::string> ListInputFiles(const Location& folder) {
  std::vector<std::string> files;
  List(folder, "", 0, files);
  std::ranges::sort(files);
  return files;
}

FolderValues ValuesInFolders(std::string_view folder) {
  FolderValues values;
  for (const std::string_view name : absl::StrSplit(folder, '/')) {
    const size_t sign = name.find('=');
    if (sign == 0 || sign == std::string_view::npos) continue;
    FolderValue& value = values.emplace_back();
    value.column = UrlDecoded(name.substr(0, sign));
    const std::string_view text = name.substr(sign + 1);
    if (!text.empty() && text != kDefaultPartition) value.text = UrlDecoded(text);
  }
  return values;
}

arrow::FieldVector FolderColumns(const std::vector<FolderValues>& values) {
  arrow::FieldVector columns;
  std::vector<FolderProfile> profiles;
  for (const FolderValues& of_file : values) {
    for (const FolderValue& value : of_file) {
      if (FindField(columns, value.column) < 0)
        columns.push_back(arrow::field(value.column, arrow::null()));
      profiles.resize(columns.size());
      if (value.text) profiles[FindField(columns, value.column)].Add(*value.text);
    }
  }
  for (size_t i = 0; i < columns.size(); ++i) columns[i] = columns[i]->WithType(profiles[i].Type());
  return columns;
}

void AddFolderColumns(std::vector<NamedFile>& files, const std::vector<FolderValues>& values,
                      const Destination& destination) {
  const arrow::FieldVector columns = FolderColumns(values);
  for (size_t i = 0; i < files.size(); ++i) {
    // JSON Lines with no rows has no columns, and must get none from its folders.
    if (!files[i].file || files[i].file->schema()->num_fields() == 0) continue;
    FolderValues missing;
    arrow::FieldVector added;
    for (const FolderValue& value : values[i]) {
      const std::string name = destination.NameFor(value.column);
      if (FindField(files[i].file->schema()->fields(), name) >= 0) continue;
      missing.push_back(value);
      const TypePtr& type = columns[FindField(columns, value.column)]->type();
      // As numbers, the keys 1.1 and 1.10 would be the same key.
      const bool stays_text = type->id() == arrow::Type::DOUBLE && destination.IsKey(name);
      added.push_back(arrow::field(name, stays_text ? arrow::utf8() : type));
    }
    if (!added.empty())
      files[i].file = std::make_shared<FileInFolders>(files[i].file, std::move(missing), added);
  }
}

}  // namespace parka
