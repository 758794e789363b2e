#include "sql/duckdb/programs.h"

#include <duckdb/execution/expression_executor_state.hpp>
#include <duckdb/function/aggregate_function.hpp>
#include <duckdb/function/scalar_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>

#include "sql/duckdb/errors.h"
#include "sql/duckdb/vector_arithmetic.h"
#include "sql/duckdb/vectors.h"
#include "sql/functions/evaluator.h"

namespace parka::sql {
namespace {

using duckdb::idx_t;
using duckdb::Vector;
using BoundArguments = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;

struct SharedPrograms : duckdb::ScalarFunctionInfo, duckdb::AggregateFunctionInfo {
  explicit SharedPrograms(const Programs& programs) : programs(programs) {}
  const Programs& programs;
};

struct BoundProgram : duckdb::FunctionData {
  explicit BoundProgram(std::shared_ptr<const Program> program) : program(std::move(program)) {}
  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<BoundProgram>(program);
  }
  bool Equals(const FunctionData& other) const override {
    return program == other.Cast<BoundProgram>().program;
  }

  std::shared_ptr<const Program> program;
};

struct ThreadEvaluator : duckdb::FunctionLocalState {
  Evaluator evaluator;
};

// The number stays an argument: DuckDB compares plans by their serialized form, which has no more.
template <typename Function>
duckdb::unique_ptr<duckdb::FunctionData> BindProgram(duckdb::ClientContext& /*context*/,
                                                     Function& function,
                                                     BoundArguments& arguments) {
  return KeepingErrorKind([&] {
    const Programs& programs = static_cast<const SharedPrograms&>(*function.function_info).programs;
    const bool is_constant =
        arguments[0]->GetExpressionClass() == duckdb::ExpressionClass::BOUND_CONSTANT;
    const size_t number = is_constant ? arguments[0]
                                                ->template Cast<duckdb::BoundConstantExpression>()
                                                .value.template GetValue<uint32_t>() -
                                            kFirstProgramNumber
                                      : SIZE_MAX;
    if (number >= programs.size() || programs[number]->inputs.size() + 1 != arguments.size())
      Fail(ErrorKind::kInvalidInput, function.name, " is only for Parka's own use");
    function.arguments = {duckdb::LogicalType::INTEGER};
    for (const Type& input : programs[number]->inputs)
      function.arguments.push_back(DuckDbTypeOf(input));
    function.varargs = duckdb::LogicalType::INVALID;
    function.return_type = DuckDbTypeOf(programs[number]->expression->type);
    return duckdb::make_uniq<BoundProgram>(programs[number]);
  });
}

std::vector<VectorReader> ReadersOf(const Program& program, Vector* inputs, idx_t count,
                                    bool copies) {
  std::vector<VectorReader> readers;
  readers.reserve(program.inputs.size());
  for (const Type& type : program.inputs)
    readers.emplace_back(inputs[readers.size() + 1], count, type, copies);
  return readers;
}

void EvaluateRows(duckdb::DataChunk& input, duckdb::ExpressionState& state, Vector& result) {
  const auto& call = state.expr.Cast<duckdb::BoundFunctionExpression>();
  const Program& program = *call.bind_info->Cast<BoundProgram>().program;
  const Expression& expression = *program.expression;
  Evaluator& evaluator =
      duckdb::ExecuteFunctionState::GetFunctionState(state)->Cast<ThreadEvaluator>().evaluator;
  const bool is_constant =
      call.function.GetStability() != duckdb::FunctionStability::VOLATILE && input.AllConstant();
  const idx_t count = is_constant ? 1 : input.size();
  KeepingErrorKind([&] {
    result.SetVectorType(duckdb::VectorType::FLAT_VECTOR);
    if (TryVectorArithmetic(expression, input, count, result)) return;
    const std::vector<VectorReader> readers =
        ReadersOf(program, input.data.data(), count, /*copies=*/false);
    evaluator.inputs.resize(readers.size());
    for (idx_t row = 0; row < count; ++row) {
      for (size_t i = 0; i < readers.size(); ++i) evaluator.inputs[i] = readers[i].At(row);
      WriteValue(evaluator.Evaluate(expression), expression.type, result, row);
    }
  });
  if (is_constant) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

// An aggregate's state is a pointer, which is null until its first row.
class States {
 public:
  States(Vector& states, idx_t count, const duckdb::AggregateInputData& data)
      : program(*data.bind_data->Cast<BoundProgram>().program) {
    states.ToUnifiedFormat(count, format_);
  }

  Accumulator*& At(idx_t row) {
    return *reinterpret_cast<Accumulator** const*>(format_.data)[format_.sel->get_index(row)];
  }
  Accumulator& Started(idx_t row) {
    if (At(row) == nullptr) At(row) = program.expression->accumulator().release();
    return *At(row);
  }

  const Program& program;

 private:
  duckdb::UnifiedVectorFormat format_;
};

void AddRows(Vector* inputs, duckdb::AggregateInputData& data, idx_t /*input_count*/,
             Vector& targets, idx_t count) {
  KeepingErrorKind([&] {
    States states(targets, count, data);
    const std::vector<VectorReader> readers =
        ReadersOf(states.program, inputs, count, /*copies=*/true);
    Values values(readers.size());
    for (idx_t row = 0; row < count; ++row) {
      for (size_t i = 0; i < readers.size(); ++i) values[i] = readers[i].At(row);
      states.Started(row).Add(values);
    }
  });
}

void MergeStates(Vector& sources, Vector& targets, duckdb::AggregateInputData& data, idx_t count) {
  KeepingErrorKind([&] {
    States from(sources, count, data);
    States to(targets, count, data);
    for (idx_t row = 0; row < count; ++row) {
      if (from.At(row) != nullptr) to.Started(row).Merge(*from.At(row));
    }
  });
}

void FinishStates(Vector& sources, duckdb::AggregateInputData& data, Vector& result, idx_t count,
                  idx_t offset) {
  KeepingErrorKind([&] {
    States states(sources, count, data);
    const Expression& aggregate = *states.program.expression;
    for (idx_t row = 0; row < count; ++row)
      WriteValue(
          states.At(row) != nullptr ? states.At(row)->Finish() : aggregate.accumulator()->Finish(),
          aggregate.type, result, offset + row);
  });
}

void DestroyStates(Vector& sources, duckdb::AggregateInputData& data, idx_t count) {
  States states(sources, count, data);
  for (idx_t row = 0; row < count; ++row) delete std::exchange(states.At(row), nullptr);
}

}  // namespace

void RegisterPrograms(duckdb::DatabaseInstance& database, const Programs& programs) {
  using duckdb::LogicalType;
  duckdb::ExtensionLoader loader(database, "parka");
  const auto shared = duckdb::make_shared_ptr<SharedPrograms>(programs);
  for (const bool is_volatile : {false, true}) {
    duckdb::ScalarFunction function(is_volatile ? "spark_eval_volatile" : "spark_eval",
                                    {LogicalType::INTEGER}, LogicalType::ANY, EvaluateRows,
                                    BindProgram<duckdb::ScalarFunction>);
    function.varargs = LogicalType::ANY;
    function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
    function.SetFallible();
    if (is_volatile) function.SetStability(duckdb::FunctionStability::VOLATILE);
    function.init_local_state =
        [](duckdb::ExpressionState&, const duckdb::BoundFunctionExpression&,
           duckdb::FunctionData*) -> duckdb::unique_ptr<duckdb::FunctionLocalState> {
      return duckdb::make_uniq<ThreadEvaluator>();
    };
    function.function_info = shared;
    loader.RegisterFunction(function);
  }
  duckdb::AggregateFunction aggregate(
      "spark_aggregate", {LogicalType::INTEGER}, LogicalType::ANY,
      [](const duckdb::AggregateFunction&) -> idx_t { return sizeof(void*); },
      [](const duckdb::AggregateFunction&, duckdb::data_ptr_t state) {
        *reinterpret_cast<Accumulator**>(state) = nullptr;
      },
      AddRows, MergeStates, FinishStates, duckdb::FunctionNullHandling::SPECIAL_HANDLING, nullptr,
      BindProgram<duckdb::AggregateFunction>, DestroyStates);
  aggregate.varargs = LogicalType::ANY;
  aggregate.function_info = shared;
  loader.RegisterFunction(aggregate);
}

}  // namespace parka::sql
