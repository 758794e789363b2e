#include "record/keys.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "format/file_names.h"
#include "record/columns.h"
#include "record/key_map.h"
#include "record/value_text.h"

namespace parka {
namespace {

constexpr std::string_view kDefaultPartition = "__HIVE_DEFAULT_PARTITION__";
constexpr size_t kLongestFolderName = 255;

std::vector<ArrayPtr> FieldValues(const arrow::RecordBatch& batch,
                                  const std::vector<std::string>& fields) {
  std::vector<ArrayPtr> columns;
  for (const std::string& field : fields) {
    columns.push_back(ValuesOfField(batch, field));
    if (!columns.back()) Fail(ErrorKind::kCorrupt, "the table has no column for its key ", field);
  }
  return columns;
}

// Returns whether there was any text: none for a null or an empty string.
bool AppendKeyText(const arrow::Array& values, int64_t row, std::string& out) {
  const size_t size = out.size();
  if (values.IsNull(row)) return false;
  if (arrow::is_temporal(values.type_id()) && values.type_id() != arrow::Type::DATE32) {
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

void AppendUrlEncoded(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"#%'*/:=?\\{[]^\x7F";
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < 0x20 || kEscaped.find(letter) != std::string::npos) {
      absl::StrAppendFormat(&out, "%%%02X", letter);
    } else {
      out += letter;
    }
  }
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

bool IsSafePath(std::string_view path) {
  for (const std::string_view folder : absl::StrSplit(path, '/')) {
    if (folder.empty() || folder == "." || folder == ".." || folder.starts_with(kMetaFolder) ||
        folder.size() > kLongestFolderName || folder.find('\0') != std::string_view::npos) {
      return false;
    }
  }
  return true;
}

}  // namespace

ArrayPtr RecordKeys(const TableConfig& config, const arrow::RecordBatch& batch) {
  const std::vector<std::string>& fields = config.key_fields;
  const std::vector<ArrayPtr> columns = FieldValues(batch, fields);
  const bool names_fields = fields.size() > 1 || config.key_generator == KeyGeneratorType::kComplex;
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
      if (AppendKeyText(*columns[i], row, out)) {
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

Partitioning PartitionRows(const TableConfig& config, const arrow::RecordBatch& batch) {
  const std::vector<std::string>& fields = config.partition_fields;
  if (fields.empty()) return {{""}, std::vector<int32_t>(batch.num_rows())};
  const std::vector<ArrayPtr> columns = FieldValues(batch, fields);
  TextColumn paths;
  std::string& out = paths.bytes();
  std::string value;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (i > 0) out += '/';
      if (config.hive_style_partitioning) absl::StrAppend(&out, fields[i], "=");
      value.clear();
      if (!AppendKeyText(*columns[i], row, config.url_encode_partitioning ? value : out)) {
        out += kDefaultPartition;
      }
      AppendUrlEncoded(value, out);
    }
    paths.EndValue();
  }
  Partitioning result = GroupByPath(*paths.Finish());
  for (int32_t i = 0; i < std::ssize(result.paths); ++i) {
    if (IsSafePath(result.paths[i])) continue;
    throw BadValue(std::ranges::find(result.rows, i) - result.rows.begin(), JoinList(fields),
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
    }
  }
  return values;
}

}  // namespace parka
