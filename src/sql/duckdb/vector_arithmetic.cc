#include "sql/duckdb/vector_arithmetic.h"

#include <array>

namespace parka::sql {
namespace {

template <typename Number>
using Lanes = std::array<Number, STANDARD_VECTOR_SIZE>;

// Calls `use` with a pointer to the integers of a vector of this type.
template <typename Use>
void WithIntegers(duckdb::PhysicalType type, void* data, const Use& use) {
  switch (type) {
    case duckdb::PhysicalType::INT8:
      return use(static_cast<int8_t*>(data));
    case duckdb::PhysicalType::INT16:
      return use(static_cast<int16_t*>(data));
    case duckdb::PhysicalType::INT32:
      return use(static_cast<int32_t*>(data));
    case duckdb::PhysicalType::INT64:
      return use(static_cast<int64_t*>(data));
    default:
      return use(static_cast<duckdb::hugeint_t*>(data));
  }
}

// Copies the operand, with 1 for each null, which it also notes in the result. Returns false if a
// number needs more than 64 bits.
template <typename Stored, typename Number>
bool Gather(const Stored* data, const duckdb::UnifiedVectorFormat& format, size_t count,
            Lanes<Number>& lanes, duckdb::Vector& result) {
  bool fits = true;
  const auto load = [&](size_t row, size_t index) {
    if constexpr (std::is_same_v<Stored, duckdb::hugeint_t>) {
      lanes[row] = static_cast<int64_t>(data[index].lower);
      fits &= data[index].upper == lanes[row] >> 63;
    } else {
      lanes[row] = data[index];  // NOLINT(bugprone-signed-char-misuse): they are numbers.
    }
  };
  if (format.validity.AllValid() && !format.sel->IsSet()) {
    for (size_t row = 0; row < count; ++row) load(row, row);
    return fits;
  }
  for (size_t row = 0; row < count; ++row) {
    if (const size_t index = format.sel->get_index(row); format.validity.RowIsValid(index)) {
      load(row, index);
    } else {
      lanes[row] = 1;
      duckdb::FlatVector::Validity(result).SetInvalid(row);
    }
  }
  return fits;
}

bool OfDoubles(Operator operation, duckdb::DataChunk& input, size_t count, duckdb::Vector& result) {
  std::array<Lanes<double>, 2> operands;  // NOLINT: Gather fills them.
  for (const size_t i : {0, 1}) {
    duckdb::UnifiedVectorFormat format;
    input.data[i + 1].ToUnifiedFormat(count, format);
    Gather(reinterpret_cast<const double*>(format.data), format, count, operands[i], result);
  }
  auto* out = reinterpret_cast<double*>(result.GetData());
  for (size_t row = 0; row < count; ++row) {
    const double x = operands[0][row];
    const double y = operands[1][row];
    if (operation == Operator::kDivide && y == 0) return false;
    out[row] = operation == Operator::kAdd        ? x + y
               : operation == Operator::kSubtract ? x - y
               : operation == Operator::kMultiply ? x * y
                                                  : x / y;
  }
  return true;
}

bool OfIntegers(const Expression& program, duckdb::DataChunk& input, size_t count,
                duckdb::Vector& result) {
  constexpr int kMaxShift = 18;
  const bool multiplies = program.arithmetic == Operator::kMultiply;
  const std::array scales = {program.arguments[0]->type.scale(),
                             program.arguments[1]->type.scale()};
  const int scale = multiplies ? scales[0] + scales[1] : std::max(scales[0], scales[1]);
  if (scale != program.type.scale() || (!multiplies && std::abs(scales[0] - scales[1]) > kMaxShift))
    return false;
  std::array<Lanes<int64_t>, 2> operands;  // NOLINT: Gather fills them.
  bool fits = true;
  for (const size_t i : {0, 1}) {
    duckdb::UnifiedVectorFormat format;
    input.data[i + 1].ToUnifiedFormat(count, format);
    WithIntegers(input.data[i + 1].GetType().InternalType(), format.data, [&](const auto* data) {
      fits &= Gather(data, format, count, operands[i], result);
    });
  }
  if (!fits) return false;
  // Numbers of 64 bits can't overflow 128 here.
  const auto left_factor = static_cast<int64_t>(multiplies ? 1 : PowerOfTen(scale - scales[0]));
  const auto right_factor = static_cast<int64_t>(multiplies ? 1 : PowerOfTen(scale - scales[1])) *
                            (program.arithmetic == Operator::kSubtract ? -1 : 1);
  const Int128 max = (program.type.is(kDecimal) ? PowerOfTen(program.type.precision())
                                                : Int128{1} << (program.type.bits() - 1)) -
                     1;
  WithIntegers(
      result.GetType().InternalType(), result.GetData(), [&]<typename Stored>(Stored* out) {
        bool all_fit = true;
        for (size_t row = 0; row < count; ++row) {
          const int64_t x = operands[0][row];
          const int64_t y = operands[1][row];
          const Int128 exact =
              multiplies ? Int128{x} * y : Int128{x} * left_factor + Int128{y} * right_factor;
          all_fit &= static_cast<__uint128_t>(exact) + max <= 2 * static_cast<__uint128_t>(max);
          if constexpr (std::is_same_v<Stored, duckdb::hugeint_t>) {
            out[row] = {static_cast<int64_t>(exact >> 64), static_cast<uint64_t>(exact)};
          } else {
            out[row] = static_cast<Stored>(exact);
          }
        }
        fits = all_fit;
      });
  return fits;
}

}  // namespace

bool TryVectorArithmetic(const Expression& program, duckdb::DataChunk& input, duckdb::idx_t count,
                         duckdb::Vector& result) {
  const auto is_input = [&](int index) {
    return program.arguments[index]->is(Expression::Kind::kInput) &&
           program.arguments[index]->id == index;
  };
  if (!program.arithmetic || !is_input(0) || !is_input(1) || count > STANDARD_VECTOR_SIZE)
    return false;
  return program.type.is(kDouble) ? OfDoubles(*program.arithmetic, input, count, result)
                                  : OfIntegers(program, input, count, result);
}

}  // namespace parka::sql
