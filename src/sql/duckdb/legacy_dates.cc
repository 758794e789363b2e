#include "sql/duckdb/legacy_dates.h"

#include <algorithm>
#include <array>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <duckdb/common/multi_file/multi_file_states.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "connectors/files/early_dates.h"
#include "format/parquet/parquet_reader.h"
#include "sql/duckdb/errors.h"

namespace parka {
namespace {

struct Info : duckdb::OptimizerExtensionInfo {
  explicit Info(const ScanEnvironment& environment) : environment(environment) {}
  const ScanEnvironment& environment;
};

void CheckFile(const ScanEnvironment& environment, const std::string& path,
               const std::vector<std::string>& columns) {
  std::optional<ParquetReader> file;
  try {
    const Location location = Locate(environment.ctx, path, environment.options);
    file.emplace(location.storage->Open(location.path), path);
  } catch (const Error& error) {
    // DuckDB reports a bad file in its own words.
    if (error.kind() == ErrorKind::kIo) throw;
  }
  if (!file || !file->has_legacy_calendar()) return;
  for (const std::string& name : columns) {
    const int column = FindField(file->schema()->fields(), name);
    for (int group = 0; column >= 0 && group < file->row_groups(); ++group) {
      if (file->Range(group, column).min) continue;  // An early one is withheld.
      const BatchStream batches = file->ReadRowGroup(group, {column});
      while (const BatchPtr batch = batches()) {
        if (!HasEarlyDate(batch->column_data(0))) continue;
        Fail(ErrorKind::kUnsupported, path,
             " has early dates in Spark's legacy calendar, in the column ", name,
             ", which SQL's Parquet reader can't convert. Load it with `parka write`, which does");
      }
    }
  }
}

// The columns whose values the operators above need, so far.
struct UsedColumns {
  duckdb::column_binding_set_t bindings;

  void AddThoseOf(const duckdb::Expression& expression) {
    if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_COLUMN_REF)
      bindings.insert(expression.Cast<duckdb::BoundColumnRefExpression>().binding);
    duckdb::ExpressionIterator::EnumerateChildren(
        expression, [&](const duckdb::Expression& child) { AddThoseOf(child); });
  }
};

// `used` is null if all its columns are.
void CheckScan(const ScanEnvironment& environment, duckdb::LogicalGet& scan,
               const UsedColumns* used) {
  if (scan.function.name != "read_parquet" && scan.function.name != "parquet_scan") return;
  // The scan's own names are the query's aliases.
  const auto& bound = scan.bind_data->Cast<duckdb::MultiFileBindData>();
  std::vector<std::string> columns;
  for (size_t i = 0; i < scan.GetColumnIds().size(); ++i) {
    if (used != nullptr && !used->bindings.contains({scan.table_index, i})) continue;
    const duckdb::ColumnIndex& column = scan.GetColumnIds()[i];
    const auto is_time = [](const duckdb::LogicalType& type) { return type.IsTemporal(); };
    if (!column.IsVirtualColumn() &&
        duckdb::TypeVisitor::Contains(scan.GetColumnType(column), is_time))
      columns.push_back(bound.names.at(column.GetPrimaryIndex()));
  }
  if (columns.empty()) return;
  const auto files = bound.file_list->GetAllFiles();
  environment.ctx.ForEach(files.size(),
                          [&](size_t i) { CheckFile(environment, files[i].path, columns); });
}

// A query names every column of a file, and only the optimizer drops those that it doesn't use.
void CheckScans(const ScanEnvironment& environment, duckdb::LogicalOperator& plan,
                UsedColumns& used, bool uses_all) {
  using enum duckdb::LogicalOperatorType;
  if (plan.type == LOGICAL_GET)
    CheckScan(environment, plan.Cast<duckdb::LogicalGet>(), uses_all ? nullptr : &used);
  if (plan.type == LOGICAL_PROJECTION) {
    const std::vector<duckdb::ColumnBinding> outputs = plan.GetColumnBindings();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (uses_all || used.bindings.contains(outputs[i])) used.AddThoseOf(*plan.expressions[i]);
    }
  } else {
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(
        plan, [&](duckdb::unique_ptr<duckdb::Expression>* each) { used.AddThoseOf(**each); });
  }
  const bool computes_anew =
      plan.type == LOGICAL_PROJECTION || plan.type == LOGICAL_AGGREGATE_AND_GROUP_BY;
  const bool passes_on =
      std::ranges::count(std::array{LOGICAL_FILTER, LOGICAL_ORDER_BY, LOGICAL_LIMIT, LOGICAL_WINDOW,
                                    LOGICAL_COMPARISON_JOIN, LOGICAL_CROSS_PRODUCT},
                         plan.type) > 0;
  for (const auto& child : plan.children)
    CheckScans(environment, *child, used, !computes_anew && (uses_all || !passes_on));
}

}  // namespace

void RefuseLegacyDates(duckdb::DatabaseInstance& database, const ScanEnvironment& environment) {
  duckdb::OptimizerExtension extension;
  extension.optimizer_info = duckdb::make_shared_ptr<Info>(environment);
  // Before the optimizer, which may answer from the file's statistics.
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                       duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
    UsedColumns used;
    KeepingErrorKind([&] {
      CheckScans(static_cast<Info&>(*input.info).environment, *plan, used, /*uses_all=*/true);
    });
  };
  duckdb::OptimizerExtension::Register(duckdb::DBConfig::GetConfig(database), extension);
}

}  // namespace parka
