#include "sql/duckdb/hudi_scan.h"

#include <atomic>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "base/error.h"
#include "base/text.h"
#include "record/columns.h"
#include "sql/duckdb/pushdown.h"
#include "sql/duckdb/rewrites.h"
#include "sql/reports.h"
#include "storage/local_storage.h"

namespace parka {
namespace {

using duckdb::ClientContext;
using duckdb::column_t;
using duckdb::LogicalType;
using duckdb::make_uniq;
using duckdb::unique_ptr;

constexpr const char* kTimelineFunction = "hudi_query_timeline";
constexpr const char* kFilesFunction = "hudi_filesystem_view";

struct SharedEnvironment : duckdb::TableFunctionInfo, duckdb::ReplacementScanData {
  explicit SharedEnvironment(ScanEnvironment& environment) : environment(environment) {}
  ScanEnvironment& environment;
};

struct BoundScan : duckdb::TableFunctionData {
  // One is set: the table's rows, or a report about it.
  std::shared_ptr<const Scan> scan;
  BatchPtr report;
  SchemaPtr schema;
  std::string name;
  // The leading meta columns that `*` leaves out. They are virtual columns, so names still find
  // them.
  int hidden = 0;
  Predicate predicate;

  static column_t HiddenId(int column) {
    constexpr column_t kPastDuckDbsOwn = 1000;
    return duckdb::VIRTUAL_COLUMN_START + kPastDuckDbsOwn + column;
  }

  // The scan's column, or -1 for the stand-in that DuckDB asks for when it needs none.
  int ColumnOf(column_t id) const {
    if (id < duckdb::VIRTUAL_COLUMN_START) return static_cast<int>(id) + hidden;
    return id >= HiddenId(0) && id < HiddenId(hidden) ? static_cast<int>(id - HiddenId(0)) : -1;
  }

  unique_ptr<FunctionData> Copy() const override { return make_uniq<BoundScan>(*this); }
  bool SupportStatementCache() const override { return false; }
};

struct GlobalState : duckdb::GlobalTableFunctionState {
  Splits splits;
  std::atomic<size_t> next_split = 0;
  std::atomic<size_t> splits_done = 0;
  // What DuckDB asked for, and for each column its place in the splits' batches, or -1.
  SchemaPtr schema;
  std::vector<int> places;
  duckdb::ArrowTableSchema conversion;

  duckdb::idx_t MaxThreads() const override { return std::max<size_t>(splits.count, 1); }
};

struct LocalState : duckdb::ArrowScanLocalState {
  explicit LocalState(ClientContext& context)
      : ArrowScanLocalState(make_uniq<duckdb::ArrowArrayWrapper>(), context) {}
  BatchStream batches;
};

void Describe(ClientContext& context, const arrow::Schema& schema,
              duckdb::ArrowTableSchema& conversion) {
  duckdb::ArrowSchemaWrapper exported;
  Check(arrow::ExportSchema(schema, &exported.arrow_schema));
  duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, conversion, exported.arrow_schema);
}

struct Request {
  CatalogEntry table;
  Query query;
};

std::string TextOf(const duckdb::Value& value) {
  if (value.IsNull()) Fail(ErrorKind::kInvalidInput, "a table function's argument is null");
  return value.ToString();
}

CatalogEntry TableOf(const duckdb::TableFunctionBindInput& input,
                     const ScanEnvironment& environment) {
  const std::string table = TextOf(input.inputs[0]);
  if (input.table_function.name == "hudi_scan" || environment.catalog == nullptr) return {table};
  const TableName name = environment.catalog->NameIn(table);
  return table.find('/') != std::string::npos && !environment.catalog->Find(name)
             ? CatalogEntry{table}
             : environment.catalog->Get(name);
}

Table Open(const std::string& location, ScanEnvironment& environment) {
  const std::string path = ResolveLocalPath(location);
  if (!environment.tables.contains(path))
    environment.tables.emplace(path, Table::Open(environment.runtime, path));
  return environment.tables.at(path);
}

// hudi_scan(path), hudi_query(table, type), hudi_table_changes(table, format, since[, until]), or
// hudi_table(table), which is what a name stands for.
Request RequestOf(const duckdb::TableFunctionBindInput& input, const ScanEnvironment& environment) {
  const std::string& function = input.table_function.name;
  Request request{TableOf(input, environment)};
  Options options = request.table.properties.AsOptions();
  if (function != "hudi_scan") options = options.With(environment.options);
  Query& query = request.query;
  const auto is_second_of = [&](std::string_view first, std::string_view second) {
    const std::string given = absl::AsciiStrToLower(TextOf(input.inputs[1]));
    if (given != first && given != second) {
      Fail(ErrorKind::kInvalidInput, function, " takes '", first, "' or '", second, "', not ",
           Quoted(given));
    }
    return given == second;
  };
  if (function == "hudi_query") query.read_optimized = is_second_of("snapshot", "read_optimized");
  if (function == "hudi_table_changes") {
    query.changes = is_second_of("latest_state", "cdc");
    query.since = TextOf(input.inputs[2]);
    if (input.inputs.size() > 3) query.until = TextOf(input.inputs[3]);
  }
  for (const auto& [given, value] : input.named_parameters) {
    const std::string name = absl::AsciiStrToLower(given);
    const std::string text = TextOf(value);
    if (name == "as_of") query.as_of = text;
    if (name == "since" || name == "first") query.since = text;
    if (name == "first") query.includes_since = true;
    if (name == "until") query.until = text;
    if (name == "read_optimized") query.read_optimized = text == "true";
    if (name == "changes") query.changes = text == "true";
    if (name == "meta") request.table.shows_meta_columns = text == "true";
    for (const duckdb::Value& item : name == "options" ? duckdb::ListValue::GetChildren(value)
                                                       : duckdb::vector<duckdb::Value>()) {
      const std::pair<std::string, std::string> option =
          absl::StrSplit(TextOf(item), absl::MaxSplits('=', 1));
      options.Set(option.first, option.second, environment.runtime.warn);
    }
  }
  query = query.With(options);
  query.metadata = function == "hudi_scan" ? environment.metadata : MetadataUse::From(options);
  return request;
}

unique_ptr<duckdb::FunctionData> Bind(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                      duckdb::vector<LogicalType>& types,
                                      duckdb::vector<std::string>& names) {
  ScanEnvironment& environment = static_cast<SharedEnvironment&>(*input.info).environment;
  const std::string& function = input.table_function.name;
  auto bound = make_uniq<BoundScan>();
  bound->name = TextOf(input.inputs[0]);
  bool shows_meta_columns = true;
  if (function == kTimelineFunction || function == kFilesFunction) {
    const Table table = Open(TableOf(input, environment).path, environment);
    const std::string second = input.inputs.size() > 1 ? TextOf(input.inputs[1]) : "";
    bound->report = function == kFilesFunction
                        ? ReportFileSlices(table, second)
                        : ReportTimeline(table, absl::AsciiStrToLower(second) == "true");
    bound->schema = bound->report->schema();
  } else {
    const Request request = RequestOf(input, environment);
    bound->scan = std::make_shared<Scan>(Open(request.table.path, environment).Read(request.query));
    bound->schema = bound->scan->schema();
    if (function == "hudi_table")
      bound->schema = request.table.InOrder(
          *bound->schema, bound->scan->snapshot().table().config.partition_fields);
    shows_meta_columns = request.table.shows_meta_columns;
  }
  const arrow::FieldVector& fields = bound->schema->fields();
  while (!shows_meta_columns && bound->hidden < std::ssize(fields) &&
         IsMetaColumn(fields[bound->hidden]->name()))
    ++bound->hidden;
  duckdb::ArrowTableSchema visible;
  Describe(context, arrow::Schema({fields.begin() + bound->hidden, fields.end()}), visible);
  types = visible.GetTypes();
  names = visible.GetNames();
  return bound;
}

duckdb::virtual_column_map_t VirtualColumns(ClientContext& /*context*/,
                                            duckdb::optional_ptr<duckdb::FunctionData> data) {
  const auto& bound = data->Cast<BoundScan>();
  duckdb::virtual_column_map_t columns = {
      {duckdb::COLUMN_IDENTIFIER_EMPTY, {"", LogicalType::BOOLEAN}}};
  for (int i = 0; i < bound.hidden; ++i) {
    columns[BoundScan::HiddenId(i)] = {bound.schema->field(i)->name(), LogicalType::VARCHAR};
  }
  return columns;
}

// The filters stay in the plan: we only skip with them.
void NoteFilters(ClientContext& /*context*/, duckdb::LogicalGet& get, duckdb::FunctionData* data,
                 duckdb::vector<unique_ptr<duckdb::Expression>>& filters) {
  auto& bound = data->Cast<BoundScan>();
  const auto column_name = [&](size_t place) -> std::optional<std::string> {
    const int column = bound.ColumnOf(get.GetColumnIds().at(place).GetPrimaryIndex());
    return column < 0 ? std::nullopt : std::optional(bound.schema->field(column)->name());
  };
  for (const auto& filter : filters) AddConditions(*filter, column_name, bound.predicate);
}

unique_ptr<duckdb::GlobalTableFunctionState> InitGlobal(ClientContext& context,
                                                        duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundScan>();
  auto state = make_uniq<GlobalState>();
  std::vector<int> columns;
  arrow::FieldVector fields;
  for (const column_t id : input.column_ids) {
    const int column = bound.ColumnOf(id);
    state->places.push_back(column < 0 ? -1 : static_cast<int>(columns.size()));
    fields.push_back(column < 0 ? arrow::field("", arrow::boolean()) : bound.schema->field(column));
    if (column >= 0)
      columns.push_back(bound.scan ? bound.scan->schema()->GetFieldIndex(fields.back()->name())
                                   : column);
  }
  state->schema = arrow::schema(fields);
  Describe(context, *state->schema, state->conversion);
  const auto open_report = [report = bound.report, columns](size_t) {
    return StreamOf({Unwrap(report->SelectColumns(columns))});
  };
  state->splits = bound.scan ? bound.scan->Plan(columns, bound.predicate) : Splits{1, open_report};
  return state;
}

bool LoadNextBatch(GlobalState& global, LocalState& local) {
  BatchPtr batch;
  while (!local.batches || !(batch = local.batches())) {
    if (std::exchange(local.batches, nullptr)) ++global.splits_done;
    const size_t split = global.next_split++;
    if (split >= global.splits.count) return false;
    local.batch_index = split;
    local.batches = global.splits.open(split);
  }
  std::vector<ArrayPtr> columns;
  columns.reserve(global.places.size());
  for (const int place : global.places) {
    columns.push_back(place < 0 ? Nulls(arrow::boolean(), batch->num_rows())
                                : batch->column(place));
  }
  local.Reset();
  local.chunk = duckdb::make_shared_ptr<duckdb::ArrowArrayWrapper>();
  Check(arrow::ExportRecordBatch(*MakeBatch(global.schema, batch->num_rows(), columns),
                                 &local.chunk->arrow_array));
  return true;
}

void Produce(ClientContext& /*context*/, duckdb::TableFunctionInput& input,
             duckdb::DataChunk& output) {
  auto& global = input.global_state->Cast<GlobalState>();
  auto& local = input.local_state->Cast<LocalState>();
  const auto rows_left = [&] {
    return static_cast<duckdb::idx_t>(local.chunk->arrow_array.length) - local.chunk_offset;
  };
  while (rows_left() == 0) {
    if (!LoadNextBatch(global, local)) return;
  }
  output.SetCardinality(std::min<duckdb::idx_t>(STANDARD_VECTOR_SIZE, rows_left()));
  duckdb::ArrowTableFunction::ArrowToDuckDB(local, global.conversion.GetColumns(), output);
  local.chunk_offset += output.size();
}

duckdb::InsertionOrderPreservingMap<std::string> Explain(
    duckdb::TableFunctionToStringInput& input) {
  const auto& bound = input.bind_data->Cast<BoundScan>();
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines["Table"] = bound.name;
  const size_t all = bound.scan ? bound.scan->Plan({}).files : 0;
  if (all == 0) return lines;
  const size_t read = bound.scan->Plan({}, bound.predicate).files;
  lines["Files read"] = absl::StrCat(read, " of ", all);
  lines["Files pruned"] = absl::StrCat(all - std::min(read, all));
  return lines;
}

duckdb::TableFunction MakeFunction(const std::string& name, size_t arguments,
                                   ScanEnvironment& environment) {
  duckdb::TableFunction function(name, duckdb::vector<LogicalType>(arguments, LogicalType::ANY),
                                 Produce, Bind, InitGlobal);
  function.init_local =
      [](duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput&,
         duckdb::GlobalTableFunctionState*) -> unique_ptr<duckdb::LocalTableFunctionState> {
    return make_uniq<LocalState>(context.client);
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<LocalState>().batch_index);
  };
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* data) {
    const auto& bound = data->Cast<BoundScan>();
    return make_uniq<duckdb::NodeStatistics>(bound.scan ? bound.scan->EstimatedRows()
                                                        : bound.report->num_rows());
  };
  function.table_scan_progress = [](ClientContext&, const duckdb::FunctionData*,
                                    const duckdb::GlobalTableFunctionState* state) {
    const auto& global = state->Cast<GlobalState>();
    return 100.0 * static_cast<double>(global.splits_done) /
           static_cast<double>(global.MaxThreads());
  };
  function.to_string = Explain;
  function.get_virtual_columns = VirtualColumns;
  function.pushdown_complex_filter = NoteFilters;
  function.projection_pushdown = true;
  // Or else DuckDB would take two scans that differ only in what they skip for the same one.
  function.verify_serialization = false;
  function.function_info = duckdb::make_shared_ptr<SharedEnvironment>(environment);
  for (const char* time : {"as_of", "since", "first", "until"})
    function.named_parameters[time] = LogicalType::VARCHAR;
  for (const char* flag : {"read_optimized", "changes", "meta"})
    function.named_parameters[flag] = LogicalType::BOOLEAN;
  function.named_parameters["options"] = LogicalType::LIST(LogicalType::VARCHAR);
  return function;
}

unique_ptr<duckdb::TableRef> ReplaceName(ClientContext& /*context*/,
                                         duckdb::ReplacementScanInput& input,
                                         duckdb::optional_ptr<duckdb::ReplacementScanData> data) {
  const Catalog* catalog = static_cast<SharedEnvironment&>(*data).environment.catalog;
  if (catalog == nullptr || !input.catalog_name.empty()) return nullptr;
  const TableName name = catalog->Resolve(
      {std::string(absl::StripPrefix(input.schema_name, kOurDatabase)), input.table_name});
  // This runs after DuckDB's own lookups, which find files. Get says what else went wrong.
  catalog->Get(name);
  duckdb::vector<unique_ptr<duckdb::ParsedExpression>> arguments;
  arguments.push_back(make_uniq<duckdb::ConstantExpression>(duckdb::Value(name.ToString())));
  auto reference = make_uniq<duckdb::TableFunctionRef>();
  reference->function = make_uniq<duckdb::FunctionExpression>("hudi_table", std::move(arguments));
  reference->alias = input.table_name;
  return reference;
}

}  // namespace

void RegisterHudiScans(duckdb::DatabaseInstance& database, ScanEnvironment& environment) {
  duckdb::ExtensionLoader loader(database, "parka");
  loader.RegisterFunction(MakeFunction("hudi_scan", 1, environment));
  loader.RegisterFunction(MakeFunction("hudi_table", 1, environment));
  loader.RegisterFunction(MakeFunction("hudi_query", 2, environment));
  for (const auto& [name, least] :
       {std::pair("hudi_table_changes", 3), {kTimelineFunction, 1}, {kFilesFunction, 1}}) {
    duckdb::TableFunctionSet forms(name);
    for (const size_t arguments : {least, least + 1})
      forms.AddFunction(MakeFunction(name, arguments, environment));
    loader.RegisterFunction(forms);
  }
  duckdb::DBConfig::GetConfig(database).replacement_scans.emplace_back(
      ReplaceName, make_uniq<SharedEnvironment>(environment));
}

}  // namespace parka
