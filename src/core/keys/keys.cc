#include "core/keys/keys.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/config/file_names.h"
#include "core/keys/key_map.h"
#include "core/keys/time_partition_formatter.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"

namespace parka {
namespace {

constexpr size_t kMaxFolderNameBytes = 255;

std::vector<ArrayPtr> FieldValues(const arrow::RecordBatch& batch,
                                  const std::vector<std::string>& fields) {
  std::vector<ArrayPtr> columns;
  for (const std::string& field : fields) {
    columns.push_back(ValuesOfField(batch, field));
    if (!columns.back()) Fail(ErrorKind::kCorrupt, "the table has no column for its key ", field);
  }
  return columns;
}

void AppendTimestamp(const arrow::Array& values, int64_t row, const KeyTimeFormat& spelling,
                     std::string& out) {
  using enum KeyTimeFormat::Timestamps;
  const auto& type = As<arrow::TimestampType>(*values.type());
  const int64_t count = IntegerAt(values, row);
  absl::Time time = type.unit() == arrow::TimeUnit::MILLI ? absl::FromUnixMillis(count)
                                                          : absl::FromUnixMicros(count);
  if (spelling.timestamps == kMillisText)
    time = absl::UnixEpoch() + absl::Trunc(time - absl::UnixEpoch(), absl::Milliseconds(1));

  out += absl::FormatTime(
      spelling.timestamps == kSqlFolder ? "%E4Y-%m-%d %H%%3A%M%%3A%S" : "%E4Y-%m-%d %H:%M:%S.%E*f",
      time, spelling.zone);
}

// Returns whether there was any text: none for a null or an empty string.
bool AppendKeyText(const arrow::Array& values, int64_t row, const KeyTimeFormat& spelling,
                   std::string& out) {
  const size_t size = out.size();
  const arrow::Type::type type = values.type_id();
  if (values.IsNull(row)) return false;
  if (type == arrow::Type::TIMESTAMP && spelling.timestamps != KeyTimeFormat::Timestamps::kNumber) {
    AppendTimestamp(values, row, spelling, out);
  } else if (arrow::is_temporal(type) &&
             (type != arrow::Type::DATE32 || spelling.dates_are_numbers)) {
    absl::StrAppend(&out, IntegerAt(values, row));
  } else {
    AppendJavaText(values, row, out);
  }
  return out.size() > size;
}

[[noreturn]] void FailKey(int64_t row, const std::vector<std::string>& fields) {
  throw BadValue(row, JoinList(fields),
                 "the record key is null or empty. Give the row a key, or leave it out");
}

bool IsSafePath(std::string_view path) {
  for (const std::string_view folder : absl::StrSplit(path, '/')) {
    if (folder.empty() || folder == "." || folder == ".." || folder.starts_with(kMetaFolder) ||
        folder.size() > kMaxFolderNameBytes || folder.find('\0') != std::string_view::npos) {
      return false;
    }
  }
  return true;
}

// Throws BadValue for a text that would be read back from its folder as another.
void CheckFolderKeepsValues(const KeyGenerator& generator, const arrow::RecordBatch& batch) {
  const bool slash_divides = generator.partition_fields.size() > 1 && !generator.url_encodes;
  for (const std::string& field : generator.partition_fields) {
    const ArrayPtr values = ValuesOfField(batch, field);
    if (!values) continue;
    for (int64_t row = 0;
         generator.default_partition != kDefaultPartition && row < values->length(); ++row) {
      if (values->IsNull(row))
        throw BadValue(
            row, field,
            "null can't be read back from a folder's name below table version 5. Change the value");
    }
    if (values->type_id() != arrow::Type::STRING) continue;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      const std::string_view text = As<arrow::StringArray>(*values).GetView(row);
      const bool is_lost =
          text.empty() || text == kDefaultPartition ||
          ((slash_divides || generator.slashes_dates) && absl::StrContains(text, '/'));
      if (!is_lost || values->IsNull(row)) continue;
      throw BadValue(row, field,
                     absl::StrCat(Quoted(text),
                                  " can't be read back from a folder's name, and the table "
                                  "keeps its partition values nowhere else. Change the value"));
    }
  }
}

// A fast path for a single string partition field, which formats each distinct value once. Two
// values may give the same path, so the paths are grouped again.
Partitioning PartitionByText(const KeyGenerator& generator, const arrow::Array& values) {
  Partitioning by_value = GroupByPath(values);
  TextColumn distinct;
  for (const std::string& value : by_value.paths) {
    distinct.bytes() += value;
    distinct.EndValue();
  }
  const SchemaPtr schema =
      arrow::schema({arrow::field(generator.partition_fields[0], values.type())});
  Partitioning by_path = GroupByPath(
      *generator.Paths(*MakeBatch(schema, std::ssize(by_value.paths), {distinct.Finish()})));
  for (int32_t& row : by_value.rows) row = by_path.rows[row];
  return {std::move(by_path.paths), std::move(by_value.rows)};
}

}  // namespace

KeyGenerator::KeyGenerator(const TableConfig& config)
    : key_fields(config.key_fields),
      names_fields(key_fields.size() > 1 || config.key_generator == KeyGeneratorType::kComplex),
      partition_fields(config.partition_fields),
      time_formatters(partition_fields.size()),
      default_partition(config.features.has_hive_default_partition ? kDefaultPartition
                                                                   : kOlderDefaultPartition),
      hive_style(config.hive_style_partitioning),
      url_encodes(config.url_encode_partitioning),
      slashes_dates(config.slashes_dates),
      drops_partition_columns(config.drops_partition_columns) {}

ArrayPtr KeyGenerator::Keys(const arrow::RecordBatch& batch) const {
  const std::vector<std::string>& fields = key_fields;
  const std::vector<ArrayPtr> columns = FieldValues(batch, fields);

  if (!names_fields && columns[0]->type_id() == arrow::Type::STRING) {
    const auto& keys = As<arrow::StringArray>(*columns[0]);
    for (int64_t row = 0; row < keys.length(); ++row) {
      if (keys.IsNull(row) || keys.value_length(row) == 0) FailKey(row, fields);
    }
    return columns[0];
  }
  TextColumn keys;
  std::string& out = keys.bytes();
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    bool has_value = false;
    for (size_t i = 0; i < fields.size(); ++i) {
      if (names_fields) absl::StrAppend(&out, i > 0 ? "," : "", fields[i], ":");
      if (AppendKeyText(*columns[i], row, in_keys, out)) {
        has_value = true;
      } else {
        out += columns[i]->IsNull(row) ? "__null__" : "__empty__";
      }
    }
    if (!has_value) FailKey(row, fields);
    keys.EndValue();
  }
  return keys.Finish();
}

Partitioning GroupByPath(const arrow::Array& paths) {
  KeyMap distinct;
  Partitioning result;
  const std::vector<std::string_view> views = TextViews(paths);
  // A few at a time, since the map makes room for every key that it is given.
  constexpr size_t kStep = 1024;
  for (size_t first = 0; first < views.size(); first += kStep) {
    const auto numbers =
        distinct.Add(std::span(views).subspan(first, std::min(kStep, views.size() - first)));
    result.rows.insert(result.rows.end(), numbers.begin(), numbers.end());
  }
  for (int32_t i = 0; i < distinct.size(); ++i) result.paths.emplace_back(distinct.key(i));
  return result;
}

std::string UrlDecoded(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    int byte = 0;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           absl::ascii_isxdigit(text[i + 1]) && absl::ascii_isxdigit(text[i + 2]) &&
                           absl::SimpleHexAtoi(text.substr(i + 1, 2), &byte);
    out += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return out;
}

std::string UrlEncoded(std::string_view text, std::string_view more) {
  constexpr std::string_view kEscaped = "\"#%'*/:=?\\{[]^\x7F";
  std::string out;
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < 0x20 || kEscaped.find(letter) != std::string::npos ||
        more.find(letter) != std::string::npos) {
      absl::StrAppendFormat(&out, "%%%02X", letter);
    } else {
      out += letter;
    }
  }
  return out;
}

ArrayPtr KeyGenerator::Paths(const arrow::RecordBatch& batch) const {
  const std::vector<ArrayPtr> columns = FieldValues(batch, partition_fields);
  TextColumn paths;
  std::string& out = paths.bytes();
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (i > 0) out += '/';
      if (hive_style) absl::StrAppend(&out, partition_fields[i], "=");
      const size_t start = out.size();
      if (!time_formatters[i]) {
        if (!AppendKeyText(*columns[i], row, in_paths, out)) out += default_partition;
      } else if (!time_formatters[i]->Append(*columns[i], row, out)) {
        throw BadValue(row, partition_fields[i],
                       absl::StrCat(Quoted(ValueText(*columns[i], row)),
                                    " is not a time in the form that the table's "
                                    "hoodie.keygen.timebased options give. Correct the value"));
      }
      const bool is_escaped = in_paths.timestamps == KeyTimeFormat::Timestamps::kSqlFolder &&
                              columns[i]->type_id() == arrow::Type::TIMESTAMP;
      if (!is_escaping_known && !is_escaped && UrlEncoded(out.substr(start)) != out.substr(start)) {
        throw BadValue(row, partition_fields[i],
                       absl::StrCat("the table doesn't record whether ", Quoted(out.substr(start)),
                                    " is escaped in a folder's name. Set hoodie.datasource.write."
                                    "partitionpath.urlencode as its other writers do"));
      }
      if (url_encodes && !is_escaped)
        out.replace(start, out.size(), UrlEncoded(std::string_view(out).substr(start)));
      if (slashes_dates)
        std::replace(out.begin() + static_cast<ptrdiff_t>(start), out.end(), '-', '/');
    }
    paths.EndValue();
  }
  return paths.Finish();
}

Partitioning KeyGenerator::Partition(const arrow::RecordBatch& batch) const {
  if (partition_fields.empty()) return {{""}, std::vector<int32_t>(batch.num_rows())};
  if (drops_partition_columns) CheckFolderKeepsValues(*this, batch);
  const ArrayPtr first = batch.GetColumnByName(partition_fields[0]);
  const bool is_plain_text = is_escaping_known && partition_fields.size() == 1 &&
                             !time_formatters[0] && first &&
                             first->type_id() == arrow::Type::STRING && first->null_count() == 0;
  Partitioning result = is_plain_text ? PartitionByText(*this, *first) : GroupByPath(*Paths(batch));
  for (int32_t i = 0; i < std::ssize(result.paths); ++i) {
    if (IsSafePath(result.paths[i])) continue;
    throw BadValue(std::ranges::find(result.rows, i) - result.rows.begin(),
                   JoinList(partition_fields),
                   absl::StrCat(Quoted(result.paths[i]),
                                " can't name a partition's folder. Change the value, or create "
                                "the table with hoodie.datasource.write.partitionpath.urlencode "
                                "and hoodie.datasource.write.hive_style_partitioning set to true"));
  }
  return result;
}

bool CanBeKey(const arrow::DataType& type) {
  return arrow::is_primitive(type.id()) || type.id() == arrow::Type::STRING ||
         type.id() == arrow::Type::DECIMAL128;
}

std::optional<std::vector<std::optional<std::string>>> PartitionValues(const TableConfig& config,
                                                                       std::string_view path) {
  const std::vector<std::string>& fields = config.partition_fields;
  std::vector<std::string_view> folders = absl::StrSplit(path, '/');
  if (fields.size() == 1) folders = {path};
  if (folders.size() != fields.size()) return std::nullopt;
  std::vector<std::optional<std::string>> values;
  for (size_t i = 0; i < fields.size(); ++i) {
    std::string_view text = folders[i];
    if (config.hive_style_partitioning && !absl::ConsumePrefix(&text, fields[i] + "=")) {
      return std::nullopt;
    }
    if (text == kDefaultPartition) {
      values.emplace_back();
    } else {
      values.emplace_back(config.url_encode_partitioning ? UrlDecoded(text) : std::string(text));
      if (config.slashes_dates) std::ranges::replace(*values.back(), '/', '-');
    }
  }
  return values;
}

}  // namespace parka
