#include "sql/duckdb/plain_files.h"

#include <algorithm>
#include <memory>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <duckdb/common/file_system.hpp>
#include <duckdb/function/replacement_scan.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "connectors/files/csv_layout.h"
#include "connectors/files/extension_types.h"
#include "connectors/files/file_mapping.h"
#include "connectors/files/folders.h"
#include "connectors/files/number_text.h"
#include "connectors/files/pandas_index.h"
#include "connectors/files/parquet_columns.h"
#include "core/keys/keys.h"
#include "core/schema/value_text.h"
#include "format/parquet/parquet_chunks.h"
#include "sql/duckdb/catalog_names.h"
#include "sql/duckdb/result_buffer.h"

namespace parka {
namespace {

using duckdb::Value;
using NamedValues = std::vector<std::pair<std::string, Value>>;

// An argument with an empty name goes by its position.
duckdb::unique_ptr<duckdb::TableRef> TableRefOf(const std::string& function,
                                                const NamedValues& arguments) {
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> expressions;
  for (const auto& [name, value] : arguments) {
    expressions.push_back(duckdb::make_uniq<duckdb::ConstantExpression>(value));
    expressions.back()->SetAlias(name);
  }
  auto reference = duckdb::make_uniq<duckdb::TableFunctionRef>();
  reference->function =
      duckdb::make_uniq<duckdb::FunctionExpression>(function, std::move(expressions));
  return reference;
}

duckdb::unique_ptr<duckdb::TableRef> ReplaceFileName(
    duckdb::ClientContext& context, duckdb::ReplacementScanInput& input,
    duckdb::optional_ptr<duckdb::ReplacementScanData> /*data*/) {
  if (input.schema_name.starts_with(kOurDatabase)) return nullptr;
  const std::string path = duckdb::ReplacementScan::GetFullPath(input);
  const auto ends_in = [&](const duckdb::vector<std::string>& extensions) {
    return duckdb::ReplacementScan::CanReplace(path, extensions);
  };
  std::string format;
  if (ends_in({"csv", "tsv"})) format = "csv";
  if (ends_in({"json", "jsonl", "ndjson"})) format = "json";
  if (ends_in({"parquet"})) format = "parquet";
  if (ends_in({"avro"})) format = "avro";
  if (format.empty()) return nullptr;
  NamedValues arguments;
  for (const std::string& text : {path, format, std::string()}) arguments.emplace_back("", text);
  auto reference = TableRefOf(kPlainFilesFunction, arguments);
  if (!duckdb::FileSystem::HasGlob(path))
    reference->alias = duckdb::FileSystem::GetFileSystem(context).ExtractBaseName(path);
  return reference;
}

struct FoundFiles {
  std::vector<FileSource> sources;
  std::vector<FolderValues> folder_values;
};

FoundFiles FindFiles(const std::string& path, duckdb::ClientContext& context,
                     const ScanEnvironment& environment) {
  const auto locate = [&](const std::string& name) {
    Location location = Locate(environment.ctx, name, environment.options);
    if (!absl::StrContains(name, ":/")) location.path = name;  // As the user gave it, for messages.
    return location;
  };
  auto& file_system = duckdb::FileSystem::GetFileSystem(context);
  std::vector<std::string> paths;
  if (!duckdb::FileSystem::HasGlob(path) && !file_system.FileExists(path) &&
      file_system.DirectoryExists(path)) {
    for (const std::string& name : ListInputFiles(locate(path)))
      paths.push_back(JoinPath(path, name));
    if (paths.empty()) Fail(ErrorKind::kNotFound, "the folder ", path, " has no files");
  } else {
    for (const auto& file : file_system.GlobFiles(path)) paths.push_back(file.path);
    std::ranges::sort(paths);  // They come in the order of the disk's listing.
  }
  FoundFiles found;
  // All are on one storage, whose client is costly to make.
  const std::shared_ptr<Storage> storage = locate(paths.at(0)).storage;
  for (const std::string& name : paths) {
    FileSource& source = found.sources.emplace_back();
    source.location.storage = storage;
    source.location.path = absl::StrContains(name, ":/") ? ResolveLocation(name) : name;
    found.folder_values.push_back(ValuesInFolders(ParentPath(name)));
  }
  return found;
}

FileOptions FileOptionsOf(const TableFunctionCall& call) {
  FileOptions options{.format = call.arguments.at(1), .empty_rows = "keep"};
  if (call.arguments.at(2).size() == 1) options.delimiter = call.arguments[2][0];
  return options;
}

bool HasNullType(const FieldPtr& field) {
  return field->type()->id() == arrow::Type::NA ||
         std::ranges::any_of(field->type()->fields(), HasNullType);
}

// DuckDB skips row groups and folders by a query's filters, so it reads whatever it types as we do.
bool IsOrdinaryParquet(const arrow::Schema& columns) {
  const PandasIndex index = PandasIndex::Of(columns);
  return index.unnamed_columns.empty() && !index.range &&
         std::ranges::none_of(columns.fields(), HasExtension) &&
         std::ranges::none_of(columns.fields(), HasNullType);
}

// Remote files are probed only in the first row group of all, to spare requests.
int64_t LongestRowIn(const ParquetReader& reader, bool is_first_file) try {
  int64_t longest = 0;
  for (int group = 0; group < reader.row_groups(); ++group) {
    const bool probes = !reader.file()->is_remote() || (is_first_file && group == 0);
    longest = std::max(
        longest, EstimateLongestRow(reader.footer(), group, probes ? reader.file() : nullptr));
  }
  return longest;
} catch (const Error&) {
  return INT64_MAX;  // So our reader takes it, and reports the damage if the query comes to it.
}

// DuckDB would cast every file to the first one's types, rounding as it goes, and let a folder's
// value hide the file's own. And it passes rows on 2,048 at a time, however long they are.
bool SuitDuckDb(const FoundFiles& found, duckdb::ClientContext& context,
                const OperationContext& ctx) {
  std::vector<SchemaPtr> schemas(found.sources.size());
  std::vector<int64_t> row_bytes(schemas.size());
  ctx.ForEach(schemas.size(), [&](size_t i) {
    const FileSource& source = found.sources[i];
    const ParquetReader reader(source.Open(), source.path());
    schemas[i] = ParquetColumns(reader);
    row_bytes[i] = LongestRowIn(reader, i == 0);
  });
  const int64_t longest = std::ranges::max(row_bytes);
  ShrinkResultBuffer(context, longest, ctx.memory_limit());
  if (longest > ctx.memory_limit() / 4 / ctx.threads() / STANDARD_VECTOR_SIZE) return false;
  const std::string shape = TypeName(*PlainType(arrow::struct_(schemas[0]->fields())));
  const auto is_like_first = [&](const SchemaPtr& schema) {
    return IsOrdinaryParquet(*schema) &&
           TypeName(*PlainType(arrow::struct_(schema->fields()))) == shape;
  };
  const auto is_in_files = [&](const FieldPtr& column) {
    return FindField(schemas[0]->fields(), column->name()) >= 0;
  };
  return std::ranges::all_of(schemas, is_like_first) &&
         std::ranges::none_of(FolderColumns(found.folder_values), is_in_files);
}

// For read_parquet. Null unless each file lies in folders of the same columns.
Value HiveTypesOf(const FoundFiles& found) {
  const arrow::FieldVector columns = FolderColumns(found.folder_values);
  const auto has_all = [&](const FolderValues& values) { return values.size() == columns.size(); };
  if (columns.empty() || !std::ranges::all_of(found.folder_values, has_all)) return Value();
  duckdb::child_list_t<Value> types;
  for (const FieldPtr& column : columns) {
    const TypePtr type = StorableType(column->type(), column->name());
    types.emplace_back(column->name(),
                       type->id() == arrow::Type::TIMESTAMP ? "TIMESTAMPTZ" : TypeName(*type));
  }
  return Value::STRUCT(std::move(types));
}

// `parka write` refuses a file whose first row is data, or whose names don't tell its columns
// apart. DuckDB makes up names for it.
bool HasUsableHeader(const FileSource& source, const FileOptions& options) {
  const std::vector<std::string> names = FindCsvLayout(source, options, {}).names;
  std::set<std::string> seen;
  return std::ranges::all_of(names, [&](const std::string& name) {
    return seen.insert(absl::AsciiStrToLower(name)).second && !Number::Parse(name, '.') &&
           !ParseMoment(name, DateOrder::kUnknown);
  });
}

// A type that Hudi lacks may still be queried.
FieldPtr ForQueries(const FieldPtr& column) {
  try {
    return arrow::field(column->name(), StorableType(column->type(), column->name()));
  } catch (const Error&) {
    return arrow::field(column->name(), PlainType(column->type()));
  }
}

// The messages about input name the flags of `parka write`.
[[noreturn]] void FailWithRemedy(ErrorKind kind, const std::string& problem,
                                 const std::string& format) {
  const bool has_remedy =
      (kind == ErrorKind::kInvalidInput || kind == ErrorKind::kUnsupported) && format != "avro";
  Fail(kind, problem,
       has_remedy ? absl::StrCat(". In SQL, read_", format, "(...) reads it by DuckDB's rules")
                  : "");
}

BatchStream ReadPart(const std::shared_ptr<const FileMapping>& mapping, size_t part,
                     const std::string& format, const OperationContext& ctx) {
  return [mapping, part, format, &ctx, batches = BatchStream(), rows = int64_t{0}]() mutable {
    try {
      if (!batches) batches = mapping->Read(part, ctx, {});
      BatchPtr batch = batches();
      rows += batch ? batch->num_rows() : 0;
      return batch;
    } catch (const BadValue& bad) {
      FailWithRemedy(bad.kind(),
                     absl::StrCat(mapping->Describe(part, rows + bad.row), ", column ", bad.column,
                                  ": ", bad.what()),
                     format);
    } catch (const Error& error) {
      FailWithRemedy(error.kind(), error.what(), format);
    }
  };
}

Splits PlanSplits(const std::vector<NamedFile>& files, const arrow::Schema& all,
                  const std::vector<int>& columns, const std::string& format,
                  const OperationContext& ctx) {
  arrow::FieldVector targets;
  for (const int column : columns) targets.push_back(all.field(column));
  std::vector<std::pair<std::shared_ptr<const FileMapping>, size_t>> parts;
  for (const NamedFile& named : files) {
    const auto mapping = std::make_shared<FileMapping>(named, arrow::schema(targets), all,
                                                       /*fills_missing=*/true);
    for (size_t part = 0; part < mapping->parts(); ++part) parts.emplace_back(mapping, part);
  }
  return {parts.size(), [parts, format, &ctx](size_t i) {
            return ReadPart(parts[i].first, parts[i].second, format, ctx);
          }};
}

}  // namespace

void ReplaceFileNames(duckdb::DatabaseInstance& database) {
  auto& scans = duckdb::DBConfig::GetConfig(database).replacement_scans;
  scans.emplace(scans.begin(), ReplaceFileName);
}

duckdb::unique_ptr<duckdb::TableRef> DuckDbsReaderFor(const TableFunctionCall& call,
                                                      duckdb::ClientContext& context,
                                                      const ScanEnvironment& environment) {
  const FileOptions options = FileOptionsOf(call);
  if (options.format != "csv" && options.format != "parquet") return nullptr;
  const FoundFiles found = FindFiles(call.arguments[0], context, environment);
  duckdb::vector<Value> paths;
  for (const FileSource& source : found.sources) paths.emplace_back(source.path());
  NamedValues arguments;
  arguments.emplace_back("", Value::LIST(duckdb::LogicalType::VARCHAR, std::move(paths)));
  try {
    if (options.format == "parquet") {
      if (!SuitDuckDb(found, context, environment.ctx)) return nullptr;
    } else if (call.arguments[2].size() <= 1 && HasUsableHeader(found.sources[0], options)) {
      return nullptr;
    }
  } catch (const Error& error) {
    // DuckDB reports a bad Parquet file in its own words.
    if (options.format == "csv") FailWithRemedy(error.kind(), error.what(), options.format);
  }
  if (!call.arguments[2].empty()) {
    arguments.emplace_back("delim", call.arguments[2]);
    arguments.emplace_back("header", Value::BOOLEAN(true));
  }
  if (Value types = HiveTypesOf(found); !types.IsNull())
    arguments.emplace_back("hive_types", std::move(types));
  return TableRefOf("read_" + options.format, arguments);
}

PlainFiles OpenPlainFiles(const TableFunctionCall& call, duckdb::ClientContext& context,
                          const ScanEnvironment& environment) {
  const OperationContext& ctx = environment.ctx;
  const FileOptions options = FileOptionsOf(call);
  const FoundFiles found = FindFiles(call.arguments[0], context, environment);
  const Destination destination{.takes_any_row = true};
  std::vector<NamedFile> files(found.sources.size());
  try {
    ctx.ForEach(files.size(), [&](size_t i) {
      files[i] = OpenUserFile(found.sources[i], options, destination, ctx);
    });
  } catch (const Error& error) {
    FailWithRemedy(error.kind(), error.what(), options.format);
  }
  AddFolderColumns(files, found.folder_values, destination);
  arrow::FieldVector columns = MergedColumns(files);
  if (columns.empty()) Fail(ErrorKind::kInvalidInput, call.arguments[0], " has no columns");
  std::ranges::transform(columns, columns.begin(), ForQueries);
  const SchemaPtr schema = arrow::schema(columns);
  return {schema, [files, schema, options, &ctx](const std::vector<int>& chosen) {
            return PlanSplits(files, *schema, chosen, options.format, ctx);
          }};
}

}  // namespace parka
