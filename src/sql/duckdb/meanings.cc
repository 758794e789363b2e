#include "sql/duckdb/meanings.h"

#include <duckdb/function/function_binder.hpp>
#include <duckdb/function/scalar_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>

namespace parka {
namespace {

using duckdb::LogicalType;
using Arguments = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;

void PassThrough(duckdb::DataChunk& input, duckdb::ExpressionState& /*state*/,
                 duckdb::Vector& result) {
  result.Reference(input.data[0]);
}

duckdb::unique_ptr<duckdb::FunctionData> BindTruncate(duckdb::ClientContext& context,
                                                      duckdb::ScalarFunction& function,
                                                      Arguments& arguments) {
  if (arguments[0]->return_type.IsFloating() ||
      arguments[0]->return_type.id() == duckdb::LogicalTypeId::DECIMAL) {
    duckdb::ErrorData error;
    auto truncated = duckdb::FunctionBinder(context).BindScalarFunction(
        DEFAULT_SCHEMA, "trunc", std::move(arguments), error);
    if (!truncated) error.Throw();
    arguments = Arguments();
    arguments.push_back(std::move(truncated));
  }
  function.SetReturnType(arguments[0]->return_type);
  return nullptr;
}

duckdb::unique_ptr<duckdb::FunctionData> BindUnzone(duckdb::ClientContext& /*context*/,
                                                    duckdb::ScalarFunction& function,
                                                    Arguments& arguments) {
  const LogicalType& type = arguments[0]->return_type;
  function.arguments[0] =
      type.id() == duckdb::LogicalTypeId::TIMESTAMP_TZ ? LogicalType::TIMESTAMP : type;
  function.SetReturnType(function.arguments[0]);
  return nullptr;
}

void AddOne(duckdb::DataChunk& input, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  // DuckDB counts negative indices from the end, and gives null for 0 as Spark does for them.
  duckdb::UnaryExecutor::Execute<int64_t, int64_t>(
      input.data[0], result, input.size(),
      [](int64_t index) { return index < 0 || index == INT64_MAX ? 0 : index + 1; });
}

duckdb::unique_ptr<duckdb::FunctionData> BindIndex(duckdb::ClientContext& /*context*/,
                                                   duckdb::ScalarFunction& function,
                                                   Arguments& arguments) {
  const bool is_index = arguments[0]->return_type.IsIntegral();
  function.arguments[0] = is_index ? LogicalType::BIGINT : arguments[0]->return_type;
  function.SetReturnType(function.arguments[0]);
  if (is_index) function.SetFunctionCallback(AddOne);
  return nullptr;
}

}  // namespace

void RegisterMeanings(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader loader(database, "parka");
  for (const auto& [name, bind] : {std::pair("truncate_for_cast", &BindTruncate),
                                   {"unzone_for_cast", &BindUnzone},
                                   {"spark_index", &BindIndex}}) {
    loader.RegisterFunction(
        duckdb::ScalarFunction(name, {LogicalType::ANY}, LogicalType::ANY, PassThrough, bind));
  }
}

}  // namespace parka
