#include "sql/duckdb/hudi_scan.h"

#include <atomic>

#include <absl/strings/ascii.h>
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

#include "common/error.h"
#include "engine/scan/row_estimate.h"
#include "sql/duckdb/catalog_names.h"
#include "sql/duckdb/errors.h"
#include "sql/duckdb/narrow_decimals.h"
#include "sql/duckdb/plain_files.h"
#include "sql/duckdb/pushdown.h"
#include "sql/duckdb/result_buffer.h"

namespace parka {
namespace {

using duckdb::ClientContext;
using duckdb::column_t;
using duckdb::LogicalType;
using duckdb::make_uniq;
using duckdb::unique_ptr;

struct SharedEnvironment : duckdb::TableFunctionInfo, duckdb::ReplacementScanData {
  explicit SharedEnvironment(ScanEnvironment& environment) : environment(environment) {}
  ScanEnvironment& environment;
};

// Its hidden columns are virtual ones, so that names still find them.
struct BoundScan : duckdb::TableFunctionData, RowsOfCall {
  explicit BoundScan(RowsOfCall rows) : RowsOfCall(std::move(rows)) {}

  std::string name;
  Predicate predicate;
  ScanEnvironment* environment = nullptr;
  PlainFiles files;  // Read instead of the others, if it has a schema.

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
  // What DuckDB asked for, and for each column its index in the splits' batches, or -1.
  SchemaPtr schema;
  std::vector<int> batch_indices;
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
  KeepingErrorKind([&] { Check(arrow::ExportSchema(schema, &exported.arrow_schema)); });
  duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, conversion, exported.arrow_schema);
}

std::string TextOf(const duckdb::Value& value) {
  if (value.IsNull()) Fail(ErrorKind::kInvalidInput, "a table function's argument is null");
  return value.ToString();
}

TableFunctionCall CallOf(const duckdb::TableFunctionBindInput& input) {
  TableFunctionCall call{input.table_function.name};
  for (const duckdb::Value& argument : input.inputs) call.arguments.push_back(TextOf(argument));
  for (const auto& [name, value] : input.named_parameters) {
    const bool is_list = value.type().id() == duckdb::LogicalTypeId::LIST && !value.IsNull();
    for (const duckdb::Value& item :
         is_list ? duckdb::ListValue::GetChildren(value) : duckdb::vector<duckdb::Value>{value})
      call.named.emplace_back(absl::AsciiStrToLower(name), TextOf(item));
  }
  return call;
}

// What a row may take once it is decoded, by the files of the active commits.
int64_t EstimateLongestRow(const Timeline& timeline) {
  constexpr int64_t kFooterBytes = 1 << 20;  // With its bloom filter.
  constexpr int64_t kCompression = 10;
  int64_t longest = 0;
  for (const Instant& commit : timeline.commits()) {
    for (const WriteStat& file : timeline.MetadataOf(commit).files) {
      if (file.rows > 0) longest = std::max(longest, (file.file_size - kFooterBytes) / file.rows);
    }
  }
  return longest * kCompression;
}

unique_ptr<duckdb::FunctionData> Bind(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                      duckdb::vector<LogicalType>& types,
                                      duckdb::vector<std::string>& names) {
  ScanEnvironment& environment = static_cast<SharedEnvironment&>(*input.info).environment;
  auto bound = KeepingErrorKind([&] {
    const TableFunctionCall call = CallOf(input);
    const int64_t limit = environment.ctx.memory_limit();
    if (call.function != kPlainFilesFunction) {
      RowsOfCall rows = Resolve(call, environment);
      if (rows.scan)
        ShrinkResultBuffer(context, EstimateLongestRow(*rows.scan->snapshot().timeline), limit);
      return make_uniq<BoundScan>(std::move(rows));
    }
    ShrinkResultBuffer(context, /*row_bytes=*/limit, limit);  // Their rows may have any length.
    auto scan = make_uniq<BoundScan>(RowsOfCall());
    scan->files = OpenPlainFiles(call, context, environment);
    scan->schema = scan->others.schema = scan->files.schema;
    return scan;
  });
  bound->name = TextOf(input.inputs[0]);
  bound->environment = &environment;
  const arrow::FieldVector& fields = bound->schema->fields();
  environment.hidden_columns =
      arrow::Schema({fields.begin(), fields.begin() + bound->hidden}).field_names();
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
void PushDownFilters(ClientContext& /*context*/, duckdb::LogicalGet& get,
                     duckdb::FunctionData* data,
                     duckdb::vector<unique_ptr<duckdb::Expression>>& filters) {
  auto& bound = data->Cast<BoundScan>();
  const auto column_name = [&](size_t index) -> std::optional<std::string> {
    const int column = bound.ColumnOf(get.GetColumnIds().at(index).GetPrimaryIndex());
    return column < 0 ? std::nullopt : std::optional(bound.schema->field(column)->name());
  };
  KeepingErrorKind([&] {
    for (const auto& filter : filters) AddConditions(*filter, column_name, bound.predicate);
  });
}

unique_ptr<duckdb::GlobalTableFunctionState> InitGlobal(ClientContext& context,
                                                        duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundScan>();
  auto state = make_uniq<GlobalState>();
  const arrow::Schema& all = *(bound.scan ? bound.scan->schema() : bound.others.schema);
  std::vector<int> columns;
  arrow::FieldVector fields;
  for (const column_t id : input.column_ids) {
    const int column = bound.ColumnOf(id);
    state->batch_indices.push_back(column < 0 ? -1 : static_cast<int>(columns.size()));
    fields.push_back(column < 0 ? arrow::field("", arrow::boolean())
                                : WithNarrowDecimals(bound.schema->field(column)));
    if (column >= 0) columns.push_back(all.GetFieldIndex(fields.back()->name()));
  }
  state->schema = arrow::schema(fields);
  Describe(context, *state->schema, state->conversion);
  const auto open_others = [others = bound.others.splits, columns](size_t split) -> BatchStream {
    return [columns, batches = others.open(split)] {
      const BatchPtr batch = batches();
      return batch ? Unwrap(batch->SelectColumns(columns)) : nullptr;
    };
  };
  state->splits = KeepingErrorKind([&] {
    if (bound.files.schema) return bound.files.plan(columns);
    return bound.scan ? bound.scan->Plan(columns, bound.predicate)
                      : Splits{bound.others.splits.count, open_others};
  });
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
  columns.reserve(global.batch_indices.size());
  for (const int index : global.batch_indices) {
    columns.push_back(index < 0 ? Nulls(arrow::boolean(), batch->num_rows())
                                : WithNarrowDecimals(batch->column(index)));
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
    if (!KeepingErrorKind([&] { return LoadNextBatch(global, local); })) return;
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
  bound.environment->explained = bound.predicate;
  const auto count_files = [&](const Predicate& predicate) {
    return KeepingErrorKind([&] { return bound.scan->Plan({}, predicate).files; });
  };
  const size_t all = bound.scan ? count_files({}) : 0;
  if (all == 0) return lines;
  const size_t read = count_files(bound.predicate);
  lines["Files read"] = absl::StrCat(read, " of ", all);
  lines["Files pruned"] = absl::StrCat(all - std::min(read, all));
  if (read == all) return lines;
  for (const auto& [reason, files] :
       KeepingErrorKind([&] { return bound.scan->CountSkippedFiles(bound.predicate); }))
    lines["By " + reason] = absl::StrCat(files);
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
    return bound.scan ? make_uniq<duckdb::NodeStatistics>(KeepingErrorKind(
                            [&] { return EstimateTableRows(bound.scan->snapshot()); }))
                      : make_uniq<duckdb::NodeStatistics>();
  };
  function.table_scan_progress = [](ClientContext&, const duckdb::FunctionData*,
                                    const duckdb::GlobalTableFunctionState* state) {
    const auto& global = state->Cast<GlobalState>();
    return 100.0 * static_cast<double>(global.splits_done) /
           static_cast<double>(global.MaxThreads());
  };
  function.to_string = Explain;
  function.get_virtual_columns = VirtualColumns;
  function.pushdown_complex_filter = PushDownFilters;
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
  const SessionCatalog* catalog = static_cast<SharedEnvironment&>(*data).environment.catalog;
  if (catalog == nullptr || !input.catalog_name.empty()) return nullptr;
  const TableName name = catalog->Qualify(
      {std::string(absl::StripPrefix(input.schema_name, kOurDatabase)), input.table_name});
  // This runs after DuckDB's own lookups, which find files. Get says what else went wrong.
  KeepingErrorKind([&] { catalog->Get(name); });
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
  loader.RegisterFunction(MakeFunction("supplied_rows", 1, environment));
  loader.RegisterFunction(MakeFunction("hudi_metadata", 1, environment));
  loader.RegisterFunction(MakeFunction("hudi_query", 2, environment));
  for (const auto& [name, min_arguments] : {std::pair("hudi_table_changes", 3),
                                            {"hudi_query_timeline", 1},
                                            {"hudi_filesystem_view", 1}}) {
    duckdb::TableFunctionSet forms(name);
    for (const size_t arguments : {min_arguments, min_arguments + 1})
      forms.AddFunction(MakeFunction(name, arguments, environment));
    loader.RegisterFunction(forms);
  }
  duckdb::TableFunction files = MakeFunction(kPlainFilesFunction, 3, environment);
  files.bind_replace = [](ClientContext& context, duckdb::TableFunctionBindInput& input) {
    return KeepingErrorKind([&] {
      return DuckDbsReaderFor(CallOf(input), context,
                              static_cast<SharedEnvironment&>(*input.info).environment);
    });
  };
  loader.RegisterFunction(files);
  duckdb::DBConfig::GetConfig(database).replacement_scans.emplace_back(
      ReplaceName, make_uniq<SharedEnvironment>(environment));
}

}  // namespace parka
