#include "c_api/conditions.h"

#include <cmath>

#include <absl/strings/numbers.h>
#include <arrow/type.h>

#include "c_api/arguments.h"

namespace parka {
namespace {

// Nullopt if statistics can't be compared with it.
std::optional<Literal> LiteralOf(const std::string& text, const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::STRING:
      return text;
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      if (double value = 0; absl::SimpleAtod(text, &value) && !std::isnan(value)) return value;
      return std::nullopt;
    case arrow::Type::TIMESTAMP:
      if (As<arrow::TimestampType>(type).unit() == arrow::TimeUnit::NANO) return std::nullopt;
      [[fallthrough]];
    case arrow::Type::BOOL:
    case arrow::Type::INT32:
    case arrow::Type::INT64:
    case arrow::Type::DATE32:
    case arrow::Type::DECIMAL128:
      if (int64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

void AddCondition(const ParkaCondition& given, const arrow::Schema& columns, Predicate& predicate) {
  if (given.test < PARKA_TEST_IN || given.test > PARKA_TEST_IS_NOT_NULL)
    FailUnknownEnum("test", given.test);
  const bool compares = given.test != PARKA_TEST_IN && given.test < PARKA_TEST_IS_NULL;
  if (compares && given.values.count != 1) Fail(ErrorKind::kUsage, "a comparison takes one value");
  Condition condition{TextOf(given.column, "column"), static_cast<Condition::Test>(given.test)};
  const FieldPtr column = columns.GetFieldByName(condition.column);
  if (!column || column->type()->num_fields() > 0) return;
  for (const ParkaString& value : SpanOf(given.values.items, given.values.count, "values")) {
    std::optional<Literal> literal = LiteralOf(BytesOf(value, "values"), *column->type());
    if (!literal) return;
    condition.values.push_back(*std::move(literal));
  }
  predicate.push_back(std::move(condition));
}

}  // namespace

void AddConditions(std::span<const ParkaCondition> given, const arrow::Schema& columns,
                   Predicate& predicate) {
  for (const ParkaCondition& condition : given) AddCondition(condition, columns, predicate);
}

}  // namespace parka
