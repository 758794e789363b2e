#include "core/schema/predicate.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/time/civil_time.h>
#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "core/keys/keys.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"

namespace parka {
namespace {

using Test = Condition::Test;

struct Bounds {
  std::optional<Literal> min;  // Nullopt if unknown.
  std::optional<Literal> max;
  bool may_have_nulls = true;
  bool may_have_values = true;
};

bool MayMatch(const Condition& condition, const Bounds& bounds) {
  if (condition.test == Test::kIsNull) return bounds.may_have_nulls;
  if (condition.test == Test::kIsNotNull || !bounds.may_have_values) return bounds.may_have_values;
  return std::ranges::any_of(condition.values, [&](const Literal& value) {
    // An unknown bound, or one of another type, is unordered, and so rules nothing out below.
    const auto order = [&](const std::optional<Literal>& bound) {
      return bound && bound->index() == value.index() ? *bound <=> value
                                                      : std::partial_ordering::unordered;
    };
    const std::partial_ordering min = order(bounds.min);
    const std::partial_ordering max = order(bounds.max);
    switch (condition.test) {
      case Test::kLess:
        return !std::is_gteq(min);
      case Test::kAtMost:
        return !std::is_gt(min);
      case Test::kGreater:
        return !std::is_lteq(max);
      case Test::kAtLeast:
        return !std::is_lt(max);
      default:
        return !std::is_gt(min) && !std::is_lt(max);
    }
  });
}

std::optional<Literal> ToLiteral(const std::shared_ptr<arrow::Scalar>& scalar) {
  if (!scalar || !scalar->is_valid) return std::nullopt;
  const auto integer = [&] {
    return IntegerAt(*Unwrap(arrow::MakeArrayFromScalar(*scalar, 1)), 0);
  };
  switch (scalar->type->id()) {
    case arrow::Type::BOOL:
    case arrow::Type::INT32:
    case arrow::Type::INT64:
    case arrow::Type::DATE32:
      return integer();
    case arrow::Type::TIMESTAMP: {
      const auto unit = As<arrow::TimestampType>(*scalar->type).unit();
      int64_t micros = 0;
      if (unit == arrow::TimeUnit::MICRO) return integer();
      if (unit != arrow::TimeUnit::MILLI || __builtin_mul_overflow(integer(), 1000, &micros)) break;
      return micros;
    }
    case arrow::Type::DECIMAL128:
      if (const auto value = As<arrow::Decimal128Scalar>(*scalar).value.ToInteger<int64_t>();
          value.ok()) {
        return *value;
      }
      break;
    case arrow::Type::FLOAT:
      return double{As<arrow::FloatScalar>(*scalar).value};
    case arrow::Type::DOUBLE:
      return As<arrow::DoubleScalar>(*scalar).value;
    case arrow::Type::STRING:
      return std::string(As<arrow::StringScalar>(*scalar).view());
    default:
      break;
  }
  return std::nullopt;
}

// The bounds that a folder's name gives its partition field. With `may_continue`, the name may be
// only the part of the value before a slash.
Bounds BoundsOf(const std::optional<std::string>& text, const arrow::DataType& type,
                bool may_continue) {
  const bool is_text = type.id() == arrow::Type::STRING;
  // The default partition also takes the empty string, and a value that is its own name.
  if (!text) return {.may_have_values = is_text};
  // Before version 5 it was named "default".
  if (*text == "default") return {};
  std::optional<Literal> value;
  int64_t integer = 0;
  absl::CivilDay day;
  if (is_text) return {*text, may_continue ? *text + "0" : *text, false};  // '0' follows '/'.
  if (arrow::is_integer(type.id()) && absl::SimpleAtoi(*text, &integer)) value = integer;
  if (type.id() == arrow::Type::BOOL && (text == "true" || text == "false")) {
    value = int64_t{text == "true"};
  }
  if (type.id() == arrow::Type::DATE32 && absl::ParseCivilTime(*text, &day)) {
    value = int64_t{day - absl::CivilDay(1970)};
  }
  return {value, value, !value};
}

// For the leading partition columns, as far as the path tells.
std::vector<std::pair<FieldPtr, Bounds>> BoundsOfFolder(const TableConfig& config,
                                                        const arrow::Schema& schema,
                                                        std::string_view path, bool or_below) {
  if (path.empty() || config.literal_partition_fields == 0) return {};
  // Some writers don't record whether paths are Hive-style or URL-encoded. A path that could be
  // read in two ways gives no bounds.
  TableConfig leading{.partition_fields = config.partition_fields,
                      .hive_style_partitioning = config.hive_style_partitioning ||
                                                 path.starts_with(config.partition_fields[0] + "="),
                      .url_encode_partitioning = config.url_encode_partitioning};
  const bool records_style =
      config.properties.contains("hoodie.datasource.write.hive_style_partitioning");
  if ((records_style && leading.hive_style_partitioning != config.hive_style_partitioning) ||
      (!config.url_encode_partitioning && path.find('%') != std::string_view::npos)) {
    return {};
  }
  const size_t depth = std::ranges::count(path, '/') + 1;
  if (or_below && depth < leading.partition_fields.size()) leading.partition_fields.resize(depth);
  const auto values = PartitionValues(leading, path);
  std::vector<std::pair<FieldPtr, Bounds>> all;
  for (size_t i = 0; values && i < std::min(values->size(), config.literal_partition_fields); ++i) {
    const int column = FindField(schema.fields(), leading.partition_fields[i]);
    // An upgrade may have left that folder as it was.
    if (column < 0 || (*values)[i] == kOlderDefaultPartition) break;
    const FieldPtr& field = schema.field(column);
    const bool may_continue =
        or_below && !config.url_encode_partitioning && field->type()->id() == arrow::Type::STRING;
    all.emplace_back(field, BoundsOf((*values)[i], *field->type(), may_continue));
    // The folders below may hold the rest of this value, not the next.
    if (may_continue) break;
  }
  return all;
}

}  // namespace

bool MayMatch(const Condition& condition, const ColumnRange& range) {
  Bounds bounds{ToLiteral(range.min), ToLiteral(range.max), range.may_have_nulls,
                range.may_have_values};
  // Statistics leave out NaN, which SQL counts as the greatest number.
  if (bounds.max && std::holds_alternative<double>(*bounds.max) && condition.test != Test::kIn) {
    bounds.max.reset();
  }
  return MayMatch(condition, bounds);
}

bool PartitionMayMatch(const Predicate& predicate, const TableConfig& config,
                       const arrow::Schema& schema, std::string_view path, bool or_below) {
  if (path.empty()) return true;
  for (const Condition& condition : predicate) {
    if (condition.column == kPartitionColumn &&
        !MayMatch(condition, BoundsOf(std::string(path), *arrow::utf8(), or_below))) {
      return false;
    }
  }
  for (const auto& [field, bounds] : BoundsOfFolder(config, schema, path, or_below)) {
    for (const Condition& condition : predicate) {
      if (condition.column == field->name() && !MayMatch(condition, bounds)) return false;
    }
  }
  return true;
}

std::map<std::string, std::shared_ptr<arrow::Scalar>> PartitionColumnValues(
    const TableConfig& config, const arrow::Schema& schema, std::string_view path) {
  std::map<std::string, std::shared_ptr<arrow::Scalar>> values;
  for (const auto& [field, bounds] : BoundsOfFolder(config, schema, path, /*or_below=*/false)) {
    if (!bounds.may_have_values) values[field->name()] = arrow::MakeNullScalar(field->type());
    if (!bounds.min) continue;
    const auto* text = std::get_if<std::string>(&*bounds.min);
    values[field->name()] =
        text != nullptr ? std::make_shared<arrow::StringScalar>(*text)
                        : Unwrap(arrow::MakeScalar(field->type(), std::get<int64_t>(*bounds.min)));
  }
  return values;
}

}  // namespace parka
