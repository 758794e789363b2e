// The procedures that look inside log files.
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <nlohmann/json.hpp>

#include "catalog/hudi_entries.h"
#include "common/text.h"
#include "core/filegroup/listing.h"
#include "core/schema/value_text.h"
#include "engine/log_contents.h"
#include "format/avro/avro_rows.h"
#include "sql/procedures/invocation.h"
#include "storage/location.h"

namespace parka {
namespace {

// The table's logs whose whole paths fit the call's pattern, in the order of those paths.
std::vector<Location> ChosenLogs(Invocation& call) {
  const std::string given = call.Text("log_file_path_pattern");
  const std::string pattern =
      RootOf(given).empty() ? ResolveLocation(given) : PathOfLocation(given);
  if (absl::StrContains(pattern, '{')) Refuse("A pattern with braces", "Use * and ?");
  const TableContext& table = *call.table().context();
  std::vector<Location> logs;
  for (const auto& [partition, files] : ListPartitions(table)) {
    for (const DirectoryEntry& file : files) {
      const std::optional<DataFileName> name = ParseDataFileName(file.name);
      const std::string path = table.PathOf(JoinPath(partition, file.name));
      if (name && name->is_log() && fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME) == 0)
        logs.push_back({table.storage, path});
    }
  }
  std::ranges::sort(logs, {}, &Location::path);
  return logs;
}

StatementResult ShowLogBlocks(Invocation& call) {
  constexpr std::array kJavaNames = {"COMMAND_BLOCK",   "DELETE_BLOCK",     "CORRUPT_BLOCK",
                                     "AVRO_DATA_BLOCK", "HFILE_DATA_BLOCK", "PARQUET_DATA_BLOCK",
                                     "CDC_DATA_BLOCK"};
  ResultTable rows = call.NewRows();
  const auto add_block = [&](const LogBlock& block, const SchemaPtr&, const BatchStream& batches) {
    int64_t records = 0;
    while (const BatchPtr batch = batches()) records += batch->num_rows();
    nlohmann::ordered_json header = nlohmann::ordered_json::object();
    for (const auto& [key, value] : block.header) header[BlockKeyName(key)] = value;
    rows.Add({block.Get(BlockKey::kInstant), records,
              kJavaNames.at(static_cast<size_t>(block.type)), header.dump(), "{}"});
  };
  for (const Location& log : ChosenLogs(call))
    ReadUnlessDeleted([&] { VisitLogFile(log, add_block); });
  return call.Shown(rows, 10);
}

std::string JsonString(std::string_view text) {
  std::string json;
  AppendJsonString(text, json);
  return json;
}

// A `fixed` prints as its signed bytes, and `bytes` as Latin-1 text.
std::string TextOfAvroBytes(const AvroType& type, const std::string& bytes) {
  if (type.kind == AvroKind::kFixed) {
    return "[" + absl::StrJoin(std::vector<int8_t>(bytes.begin(), bytes.end()), ", ") + "]";
  }
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xC0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? 0x80 | (byte & 0x3F) : byte);
  }
  return JsonString(text);
}

// As Avro's GenericData prints a value, which knows no logical types.
std::string AvroText(const AvroType& type, const arrow::Array& values, int64_t row) {
  if (values.IsNull(row)) return "null";
  std::vector<std::string> items;
  switch (type.kind) {
    case AvroKind::kUnion:
      if (type.value_branches() != 1) Refuse("Showing a union of types", "Use `parka log`");
      return AvroText(*type.children.at(type.null_branch == 0 ? 1 : 0), values, row);
    case AvroKind::kRecord:
      for (int i = 0; i < std::ssize(type.children); ++i)
        items.push_back(JsonString(type.names[i]) + ": " +
                        AvroText(*type.children[i], *As<arrow::StructArray>(values).field(i), row));
      return "{" + JoinList(items, ", ") + "}";
    case AvroKind::kArray:
    case AvroKind::kMap: {
      const auto& list = As<arrow::ListArray>(values);
      const auto* map = dynamic_cast<const arrow::MapArray*>(&values);
      for (int64_t at = list.value_offset(row); at < list.value_offset(row + 1); ++at)
        items.push_back(map == nullptr ? AvroText(*type.children[0], *list.values(), at)
                                       : JsonString(ValueText(*map->keys(), at)) + ": " +
                                             AvroText(*type.children[0], *map->items(), at));
      return absl::StrCat(map == nullptr ? "[" : "{", JoinList(items, ", "),
                          map == nullptr ? "]" : "}");
    }
    case AvroKind::kBytes:
    case AvroKind::kFixed: {
      if (values.type_id() == arrow::Type::BINARY)
        return TextOfAvroBytes(type, As<arrow::BinaryArray>(values).GetString(row));
      const std::string bytes = As<arrow::FixedSizeBinaryArray>(values).GetString(row);
      return TextOfAvroBytes(
          type, arrow::is_decimal(values.type_id()) ? DecimalBytes(bytes, type.fixed_size) : bytes);
    }
    case AvroKind::kInt:
    case AvroKind::kLong:
      return absl::StrCat(IntegerAt(values, row));
    default: {
      std::string text;
      AppendJavaText(values, row, text);
      const bool is_quoted =
          values.type_id() == arrow::Type::STRING || text == "NaN" || text.ends_with("Infinity");
      return is_quoted ? JsonString(text) : text;
    }
  }
}

StatementResult ShowLogRecords(Invocation& call) {
  if (call.Flag("merge")) Refuse("merge => true", "Query the table for its merged rows");
  const std::vector<Location> logs = ChosenLogs(call);
  if (logs.empty())
    Fail(ErrorKind::kNotFound, "no log file fits the pattern. show_fsview_all lists the logs");
  ResultTable rows = call.NewRows();
  int64_t wanted = call.Limit(10);
  const auto add_records = [&](const LogBlock& block, const SchemaPtr&,
                               const BatchStream& batches) {
    if (block.type == BlockType::kDelete) return;
    for (BatchPtr batch; wanted > 0 && (batch = batches());) {
      const AvroTypePtr type = ParseAvroSchema(block.Get(BlockKey::kSchema));
      const ArrayPtr records = Unwrap(batch->ToStructArray());
      for (int64_t row = 0; row < batch->num_rows() && wanted > 0; ++row, --wanted)
        rows.Add({AvroText(*type, *records, row)});
    }
  };
  for (size_t i = 0; i < logs.size() && wanted > 0; ++i)
    ReadUnlessDeleted([&] { VisitLogFile(logs[i], add_records); });
  return call.Filtered(rows.Finish());
}

}  // namespace

std::vector<Procedure> LogProcedures() {
  return {
      {"show_logfile_metadata", "table, path, log_file_path_pattern!, limit, filter",
       "instant_time STRING, record_count INT, block_type STRING, header_metadata STRING, "
       "footer_metadata STRING",
       ShowLogBlocks},
      {"show_logfile_records", "table, path, log_file_path_pattern!, merge, limit, filter",
       "records STRING", ShowLogRecords},
  };
}

}  // namespace parka
