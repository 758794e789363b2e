#include "sql/duckdb/legacy_dates.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <duckdb/common/multi_file/multi_file_states.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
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

void CheckScans(const ScanEnvironment& environment, duckdb::LogicalOperator& plan) {
  for (const auto& child : plan.children) CheckScans(environment, *child);
  if (plan.type != duckdb::LogicalOperatorType::LOGICAL_GET) return;
  auto& scan = plan.Cast<duckdb::LogicalGet>();
  if (scan.function.name != "read_parquet" && scan.function.name != "parquet_scan") return;
  // The scan's own names are the query's aliases.
  const auto& bound = scan.bind_data->Cast<duckdb::MultiFileBindData>();
  std::vector<std::string> columns;
  for (const duckdb::ColumnIndex& column : scan.GetColumnIds()) {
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

}  // namespace

void RefuseLegacyDates(duckdb::DatabaseInstance& database, const ScanEnvironment& environment) {
  duckdb::OptimizerExtension extension;
  extension.optimizer_info = duckdb::make_shared_ptr<Info>(environment);
  // Before the optimizer, which may answer from the file's statistics.
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                       duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
    KeepingErrorKind([&] { CheckScans(static_cast<Info&>(*input.info).environment, *plan); });
  };
  duckdb::OptimizerExtension::Register(duckdb::DBConfig::GetConfig(database), extension);
}

}  // namespace parka
