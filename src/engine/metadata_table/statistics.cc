#include "engine/metadata_table/statistics.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>
#include <nlohmann/json.hpp>

#include "core/config/instant_time.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/metadata_table/entries.h"
#include "format/avro/avro_json.h"
#include "format/avro/avro_rows.h"
#include "format/parquet/legacy_calendar.h"

namespace parka {
namespace {

using nlohmann::json;
using Type = arrow::Type;

// The branches of a bound's union.
enum Branch {
  kBoolean = 1,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kDate,
  kDecimal,
  kTime,
  kTimestamp,
  kLocalDate
};
// Java's numbers for the types of version 2, as far as they need names.
constexpr int kDecimalOrdinal = 10;
constexpr int kMillisOrdinal = 15;
constexpr int kLocalOrdinals = 3;
constexpr int kOldDecimalScale = 15;
constexpr size_t kLongestBound = 1024;

int OrdinalOf(const arrow::DataType& type) {
  static const std::map<Type::type, int> ordinals = {{Type::BOOL, 2},
                                                     {Type::INT32, 3},
                                                     {Type::INT64, 4},
                                                     {Type::FLOAT, 5},
                                                     {Type::DOUBLE, 6},
                                                     {Type::STRING, 7},
                                                     {Type::BINARY, 8},
                                                     {Type::FIXED_SIZE_BINARY, 9},
                                                     {Type::DECIMAL128, kDecimalOrdinal},
                                                     {Type::DATE32, 12},
                                                     {Type::TIME32, 13},
                                                     {Type::TIME64, 14}};
  if (type.id() != Type::TIMESTAMP)
    return ordinals.contains(type.id()) ? ordinals.at(type.id()) : 0;
  const auto& timestamp = As<arrow::TimestampType>(type);
  return kMillisOrdinal + timestamp.unit() - arrow::TimeUnit::MILLI +
         (timestamp.timezone().empty() ? kLocalOrdinals : 0);
}

bool RealLess(double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; }

// The rows of the least and the greatest value. There must be one that isn't null.
template <typename Get, typename Less = std::less<>>
std::pair<int64_t, int64_t> Extremes(const arrow::Array& values, const Get& get,
                                     const Less& less = {}) {
  int64_t least = -1;
  int64_t greatest = -1;
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row)) continue;
    if (least < 0 || less(get(row), get(least))) least = row;
    if (greatest < 0 || less(get(greatest), get(row))) greatest = row;
  }
  return {least, greatest};
}

std::pair<int64_t, int64_t> Extremes(const arrow::Array& values) {
  switch (values.type_id()) {
    case Type::FLOAT:
      return Extremes(
          values, [&](int64_t row) { return As<arrow::FloatArray>(values).Value(row); }, RealLess);
    case Type::DOUBLE:
      return Extremes(
          values, [&](int64_t row) { return As<arrow::DoubleArray>(values).Value(row); }, RealLess);
    case Type::DECIMAL128:
      return Extremes(values, [&](int64_t row) {
        return arrow::Decimal128(As<arrow::Decimal128Array>(values).Value(row));
      });
    case Type::STRING:
    case Type::BINARY:
      return Extremes(values,
                      [&](int64_t row) { return As<arrow::BinaryArray>(values).GetView(row); });
    case Type::FIXED_SIZE_BINARY:
      return Extremes(values, [&](int64_t row) {
        return As<arrow::FixedSizeBinaryArray>(values).GetView(row);
      });
    default:
      return Extremes(values, [&](int64_t row) { return IntegerAt(values, row); });
  }
}

std::string Shortened(std::string_view bytes, bool is_text, bool is_max) {
  const std::string_view greatest = is_text ? "\xF4\x8F\xBF\xBF" : "\xFF";
  const auto is_bad_cut = [&](size_t at) {
    return (is_text && (bytes[at] & 0xC0) == 0x80) || bytes.substr(at).starts_with(greatest);
  };
  size_t end = kLongestBound;
  while (end < bytes.size() && is_bad_cut(end)) ++end;
  return absl::StrCat(bytes.substr(0, end), is_max && end < bytes.size() ? greatest : "");
}

json BoundAt(const arrow::Array& values, int64_t row, bool is_version_2, bool is_max) {
  const auto bound = [](Branch branch, json value) {
    return json{{kBranchMember, branch}, {"value", std::move(value)}};
  };
  switch (values.type_id()) {
    case Type::BOOL:
      return bound(kBoolean, IntegerAt(values, row) != 0);
    case Type::FLOAT:
      return bound(kFloat, As<arrow::FloatArray>(values).Value(row));
    case Type::DOUBLE:
      return bound(kDouble, As<arrow::DoubleArray>(values).Value(row));
    case Type::STRING:
    case Type::BINARY: {
      const bool is_text = values.type_id() == Type::STRING;
      return bound(is_text ? kString : kBytes,
                   Shortened(As<arrow::BinaryArray>(values).GetView(row), is_text, is_max));
    }
    case Type::FIXED_SIZE_BINARY:
      return bound(kBytes, As<arrow::FixedSizeBinaryArray>(values).GetView(row));
    case Type::DECIMAL128: {
      const int growth =
          is_version_2 ? 0 : kOldDecimalScale - As<arrow::DecimalType>(*values.type()).scale();
      const auto bytes = arrow::Decimal128(As<arrow::Decimal128Array>(values).Value(row))
                             .IncreaseScaleBy(growth)
                             .ToBytes();
      return bound(is_version_2 ? kBytes : kDecimal,
                   DecimalBytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    }
    default:
      if (values.type_id() == Type::DATE32 && !is_version_2)
        return bound(kDate, IntegerAt(values, row));
      return bound(values.type()->byte_width() == 4 ? kInt : kLong, IntegerAt(values, row));
  }
}

arrow::Decimal128 DecimalIn(const json& bound) {
  const auto& bytes = bound.at("value").get_ref<const std::string&>();
  return Unwrap(arrow::Decimal128::FromBigEndian(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                 static_cast<int>(bytes.size())));
}

int OrdinalIn(const json& stats) { return stats.value("/valueType/typeOrdinal"_json_pointer, 0); }

bool BoundLess(const json& a, const json& b, int ordinal) {
  if (a.at(kBranchMember) == kDecimal || ordinal == kDecimalOrdinal)
    return DecimalIn(a) < DecimalIn(b);
  const json& x = a.at("value");
  const json& y = b.at("value");
  return x.is_number_float() && y.is_number_float() ? RealLess(x, y) : x < y;
}

void Widen(json& stats, const char* side, const json& bound) {
  const bool is_max = side == std::string_view("maxValue");
  if (!stats.contains(side)) {
    stats[side] = bound;
  } else if (is_max ? BoundLess(stats[side], bound, OrdinalIn(stats))
                    : BoundLess(bound, stats[side], OrdinalIn(stats))) {
    // A type only widens, so a number keeps the branch that is there.
    stats[side] = bound.at("value").is_number() && stats[side].at("value").is_number()
                      ? json{{kBranchMember, stats[side][kBranchMember]}, {"value", bound["value"]}}
                      : bound;
  }
}

void Count(json& stats, const char* counter, int64_t more) {
  stats[counter] = stats.value(counter, int64_t{0}) + more;
}

json EmptyStats(const arrow::DataType& type, const std::string& field, const std::string& file_name,
                bool is_version_2) {
  json stats = {{"fileName", file_name},
                {"columnName", field},
                {"isDeleted", false},
                {"isTightBound", false}};
  for (const char* counter : {"valueCount", "nullCount", "totalSize", "totalUncompressedSize"})
    stats[counter] = 0;
  if (!is_version_2) return stats;
  stats["valueType"]["typeOrdinal"] = OrdinalOf(type);
  if (type.id() == Type::DECIMAL128)
    stats["valueType"]["additionalInfo"] = absl::StrCat(As<arrow::DecimalType>(type).precision(),
                                                        ",", As<arrow::DecimalType>(type).scale());
  return stats;
}

void AddBounds(const arrow::Array& values, json& stats, bool is_version_2) {
  if (values.null_count() == values.length()) return;
  const auto [least, greatest] = Extremes(values);
  Widen(stats, "minValue", BoundAt(values, least, is_version_2, /*is_max=*/false));
  Widen(stats, "maxValue", BoundAt(values, greatest, is_version_2, /*is_max=*/true));
}

void AddValues(const arrow::Array& values, json& stats, bool is_version_2) {
  AddBounds(values, stats, is_version_2);
  Count(stats, "valueCount", values.length());
  Count(stats, "nullCount", values.null_count());
}

class Measurer {
 public:
  Measurer(const Snapshot& snapshot, const std::vector<std::string>& fields,
           const std::string& file_name, bool is_version_2)
      : snapshot_(snapshot), fields_(fields), is_version_2_(is_version_2) {
    for (const std::string& field : fields)
      stats_.push_back(EmptyStats(*TypeOfField(*snapshot.schema->stored, field), field, file_name,
                                  is_version_2));
  }

  void MeasureBase(const FileSlice& slice) {
    const BaseFile file(snapshot_, slice);
    std::vector<std::string> unknown;
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (!file.parquet() || snapshot_.schema->history || !TakeFromFooter(*file.parquet(), i))
        unknown.push_back(fields_[i]);
    }
    if (unknown.empty()) return;
    const BaseStream batches = file.Read(ColumnsHolding(*snapshot_.schema->stored, unknown));
    while (const BatchPtr batch = batches().rows) Add(*batch, unknown);
  }

  void MeasureLog(const FileSlice& slice) {
    const BatchStream batches =
        ReadFileRows(snapshot_, slice, ColumnsHolding(*snapshot_.schema->stored, fields_));
    while (const BatchPtr batch = batches()) Add(*batch, fields_);
  }

  std::vector<json> Finish() { return std::move(stats_); }

 private:
  void Add(const arrow::RecordBatch& batch, const std::vector<std::string>& fields) {
    for (const std::string& field : fields) {
      json& stats = stats_[std::ranges::find(fields_, field) - fields_.begin()];
      AddValues(*ValuesOfField(batch, field), stats, is_version_2_);
    }
  }

  // A footer may leave out NaN, and long values.
  bool TakeFromFooter(const ParquetReader& file, size_t index) {
    const int column = file.schema()->GetFieldIndex(fields_[index]);
    const TypePtr type = TypeOfField(*snapshot_.schema->stored, fields_[index]);
    if (column < 0 || arrow::is_floating(type->id()) ||
        !file.schema()->field(column)->type()->Equals(type))
      return false;
    json stats = stats_[index];
    for (int group = 0; group < file.row_groups(); ++group) {
      const ColumnRange range = file.Range(group, column);
      if (range.nulls < 0 ||
          (range.may_have_values && (!range.min || !range.min->type->Equals(type))))
        return false;
      for (const auto& bound : {range.min, range.max}) {
        if (range.may_have_values)
          AddBounds(*Unwrap(arrow::MakeArrayFromScalar(*bound, 1)), stats, is_version_2_);
      }
      Count(stats, "valueCount", file.RowsIn(group));
      Count(stats, "nullCount", range.nulls);
    }
    stats_[index] = std::move(stats);
    return true;
  }

  const Snapshot& snapshot_;
  const std::vector<std::string>& fields_;
  bool is_version_2_;
  std::vector<json> stats_;
};

std::shared_ptr<arrow::Scalar> DecimalBound(const json& stats, const json& bound,
                                            const arrow::DecimalType& type) {
  const std::string info = stats.value("/valueType/additionalInfo"_json_pointer, "");
  const bool is_old = bound.at(kBranchMember) == kDecimal;
  if (!is_old &&
      !(OrdinalIn(stats) == kDecimalOrdinal && info.ends_with(absl::StrCat(",", type.scale()))))
    return nullptr;
  const auto value =
      DecimalIn(bound).Rescale(is_old ? kOldDecimalScale : type.scale(), type.scale());
  return value.ok() ? std::make_shared<arrow::Decimal128Scalar>(*value, type.GetSharedPtr())
                    : nullptr;
}

std::shared_ptr<arrow::Scalar> ScalarOf(const json& stats, const char* side,
                                        const arrow::DataType& type) {
  if (!stats.contains(side)) return nullptr;
  const json& value = stats[side].at("value");
  const int branch = stats[side].at(kBranchMember);
  const int ordinal = OrdinalIn(stats);
  if (type.id() == Type::DECIMAL128)
    return DecimalBound(stats, stats[side], As<arrow::DecimalType>(type));
  switch (type.id()) {
    case Type::BOOL:
      return branch == kBoolean ? std::make_shared<arrow::BooleanScalar>(value.get<bool>())
                                : nullptr;
    case Type::FLOAT:
    case Type::DOUBLE:
      return branch == (type.id() == Type::FLOAT ? kFloat : kDouble)
                 ? std::make_shared<arrow::DoubleScalar>(value.get<double>())
                 : nullptr;
    case Type::STRING:
      // Java orders text in two ways, which agree on how any text compares with ASCII.
      if (branch != kString ||
          !std::ranges::all_of(value.get_ref<const std::string&>(), absl::ascii_isascii))
        return nullptr;
      return std::make_shared<arrow::StringScalar>(value.get<std::string>());
    case Type::INT32:
    case Type::INT64:
      if (branch != kInt && branch != kLong) return nullptr;
      return std::make_shared<arrow::Int64Scalar>(value.get<int64_t>());
    case Type::DATE32:
      if (branch != kDate && branch != kLocalDate && branch != kInt) return nullptr;
      return std::make_shared<arrow::Date32Scalar>(value.get<int32_t>());
    case Type::TIMESTAMP: {
      // Without their type, some releases gave milliseconds as microseconds.
      const bool is_micros = As<arrow::TimestampType>(type).unit() == arrow::TimeUnit::MICRO;
      if (ordinal == 0 ? !is_micros : ordinal != OrdinalOf(type)) return nullptr;
      if (branch != kLong && branch != kTimestamp) return nullptr;
      return std::make_shared<arrow::TimestampScalar>(value.get<int64_t>(), type.GetSharedPtr());
    }
    default:
      return nullptr;
  }
}

// Java takes a base file's stats from its footer, and only then does it give a size.
bool IsFromFooter(const json& stats) { return stats.value("totalSize", int64_t{-1}) != 0; }

// Java merges the bounds of those row groups that have any, and so leaves out the others' values.
bool MayLeaveOutRowGroup(const json& stats, const arrow::DataType& type) {
  // Parquet's Java library stores statistics only while the two bounds take less than twice this.
  constexpr int64_t kLongText = 2048;
  if (!IsFromFooter(stats)) return false;
  // A row group with a NaN has no bounds, and no count shows it.
  if (arrow::is_floating(type.id())) return true;
  // A row group with no statistics at all is counted as nulls.
  return type.id() == Type::STRING && stats.value("nullCount", int64_t{-1}) != 0 &&
         stats.value("totalUncompressedSize", kLongText) >= kLongText;
}

// Java also counts as null the values of a row group without statistics, and those of a type that
// it can't compare.
bool ProvesAllNull(const json& stats, const arrow::DataType& type) {
  const int64_t values = stats.value("valueCount", int64_t{0});
  return !IsFromFooter(stats) && !stats.contains("minValue") && values > 0 &&
         stats.value("nullCount", int64_t{-1}) == values &&
         (arrow::is_primitive(type.id()) || type.id() == Type::STRING);
}

}  // namespace

bool HasStatistics(const arrow::DataType& type, bool is_version_2) {
  if (type.id() != Type::DECIMAL128 || is_version_2) return OrdinalOf(type) != 0;
  const auto& decimal = As<arrow::DecimalType>(type);
  return decimal.scale() <= kOldDecimalScale &&
         decimal.precision() - decimal.scale() <= kOldDecimalScale;
}

std::vector<std::string> DefaultStatsFields(const Snapshot& snapshot, bool is_version_2) {
  const TableConfig& config = snapshot.table().config;
  // Hudi 0.x takes them all.
  const size_t most = config.features.limits_default_stats_columns ? 32 : SIZE_MAX;
  std::vector<std::string> fields;
  for (const FieldPtr& field : snapshot.schema->in_files().data->fields()) {
    if (fields.size() < most && HasStatistics(*field->type(), is_version_2))
      fields.push_back(field->name());
  }
  if (config.has_meta_columns)
    fields.insert(fields.begin(), {kCommitTimeColumn, kPartitionColumn, kRecordKeyColumn});
  return fields;
}

std::vector<json> MeasureFile(const Snapshot& snapshot, const FileSlice& file,
                              const std::vector<std::string>& fields, bool is_version_2) {
  Measurer measurer(snapshot, fields, (file.base ? *file.base : file.logs.at(0)).name,
                    is_version_2);
  file.base ? measurer.MeasureBase(file) : measurer.MeasureLog(file);
  return measurer.Finish();
}

json MeasureValues(const BatchStream& values, const arrow::DataType& type, const std::string& field,
                   const std::string& file_name, bool is_version_2) {
  json stats = EmptyStats(type, field, file_name, is_version_2);
  while (const BatchPtr batch = values()) AddValues(*batch->column(0), stats, is_version_2);
  // Java has an expression's values from Spark, and not from Avro, where a time is a number.
  if (type.id() == Type::TIMESTAMP && !is_version_2 && stats.contains("minValue"))
    stats["minValue"][kBranchMember] = stats["maxValue"][kBranchMember] = kTimestamp;
  return stats;
}

BatchStream ReadFileRows(const Snapshot& snapshot, const FileSlice& file,
                         const SchemaPtr& columns) {
  if (file.base) {
    const auto base = std::make_shared<const BaseFile>(snapshot, file);
    return [base, batches = base->Read(columns)] { return batches().rows; };
  }
  const auto logs = std::make_shared<const SliceLogs>(snapshot, file);
  return Chain(logs->blocks().size(), [&snapshot, logs, columns, group = file.group](size_t i) {
    const auto& [block, path] = logs->blocks()[i];
    if (block.type == BlockType::kDelete) return StreamOf({});
    const auto source = OpenBlockRows(snapshot.table().storage->Open(path), block, path);
    const auto stored =
        std::make_shared<const StoredRows>(snapshot, group.partition, columns, *source->schema(),
                                           InstantTime(block.Get(BlockKey::kInstant)));
    return BatchStream([source, stored, batches = source->Read(stored->file_columns())] {
      const BatchPtr batch = batches();
      return batch ? stored->Adapt(*batch) : nullptr;
    });
  });
}

std::string StatsValue(const json& stats, bool of_partition) {
  return EncodeEntry({{"key", ""}, {"type", of_partition ? 6 : 3}, {kStatsMember, stats}});
}

void MergeStats(const json& older, json& newer) {
  if (older.at("isDeleted") || newer.at("isDeleted") || newer.value("isTightBound", false)) return;
  for (const char* side : {"minValue", "maxValue"}) {
    if (older.contains(side)) Widen(newer, side, older[side]);
  }
  for (const char* counter : {"valueCount", "nullCount", "totalSize", "totalUncompressedSize"})
    Count(newer, counter, older.value(counter, int64_t{0}));
}

bool IsLesserBound(const json& a, const json& b, const json& stats) {
  return BoundLess(a, b, OrdinalIn(stats));
}

std::string BoundText(const json& stats, const char* side) {
  if (!stats.contains(side)) return "null";
  const json& value = stats[side].at("value");
  switch (stats[side].at(kBranchMember).get<int>()) {
    case kFloat:
      return JavaText(value.get<float>());
    case kDouble:
      return JavaText(value.get<double>());
    case kString:
      return value;
    case kBytes:
    case kDecimal: {
      const auto& bytes = value.get_ref<const std::string&>();
      return "[" + absl::StrJoin(std::vector<int8_t>(bytes.begin(), bytes.end()), ", ") + "]";
    }
    default:
      return value.dump();
  }
}

ColumnRange RangeOf(const json& stats, const arrow::DataType& type) {
  ColumnRange range{ScalarOf(stats, "minValue", type), ScalarOf(stats, "maxValue", type)};
  // Early dates may come from a footer in Spark's legacy calendar, and the stats don't say.
  const bool may_be_julian = range.min && DependsOnCalendar(*range.min);
  if (may_be_julian || MayLeaveOutRowGroup(stats, type)) range.min = range.max = nullptr;
  // Java counts 0 of each where a footer has no statistics.
  range.may_have_nulls = stats.value("nullCount", int64_t{-1}) != 0 || !stats.contains("minValue");
  range.may_have_values = !ProvesAllNull(stats, type);
  return range;
}

}  // namespace parka
