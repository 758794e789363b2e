#include "sql/duckdb/vectors.h"

#include <algorithm>
#include <array>
#include <set>

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include "common/error.h"
#include "sql/types/datetime.h"
#include "sql/types/interval.h"

namespace parka::sql {
namespace {

using duckdb::LogicalTypeId;
using duckdb::PhysicalType;

constexpr std::array<std::pair<TypeId, LogicalTypeId>, 14> kSameTypes = {{
    {kBoolean, LogicalTypeId::BOOLEAN},
    {kByte, LogicalTypeId::TINYINT},
    {kShort, LogicalTypeId::SMALLINT},
    {kInt, LogicalTypeId::INTEGER},
    {kLong, LogicalTypeId::BIGINT},
    {kFloat, LogicalTypeId::FLOAT},
    {kDouble, LogicalTypeId::DOUBLE},
    {kString, LogicalTypeId::VARCHAR},
    {kBinary, LogicalTypeId::BLOB},
    {kDate, LogicalTypeId::DATE},
    {kTimestamp, LogicalTypeId::TIMESTAMP_TZ},
    {kTimestampNtz, LogicalTypeId::TIMESTAMP},
    {kInterval, LogicalTypeId::INTERVAL},
    {kVoid, LogicalTypeId::SQLNULL},
}};

// A type that Spark lacks becomes the nearest that holds its values, or else text.
Type SparkTypeOf(const duckdb::LogicalType& type) {
  const auto* same =
      std::ranges::find(kSameTypes, type.id(), &std::pair<TypeId, LogicalTypeId>::second);
  if (same != kSameTypes.end()) return same->first;
  switch (type.id()) {
    case LogicalTypeId::DECIMAL:
      return Type::Decimal(duckdb::DecimalType::GetWidth(type),
                           duckdb::DecimalType::GetScale(type));
    case LogicalTypeId::UTINYINT:
      return kShort;
    case LogicalTypeId::USMALLINT:
      return kInt;
    case LogicalTypeId::UINTEGER:
      return kLong;
    case LogicalTypeId::UBIGINT:
      return DecimalTypeFor(kLong);
    case LogicalTypeId::HUGEINT:
    case LogicalTypeId::UHUGEINT:
      return Type::Decimal(kMaxDecimalDigits, 0);
    case LogicalTypeId::TIMESTAMP_SEC:
    case LogicalTypeId::TIMESTAMP_MS:
    case LogicalTypeId::TIMESTAMP_NS:
      return kTimestampNtz;
    case LogicalTypeId::ARRAY:
      return Type::Array(SparkTypeOf(duckdb::ArrayType::GetChildType(type)));
    case LogicalTypeId::LIST:
      return Type::Array(SparkTypeOf(duckdb::ListType::GetChildType(type)));
    case LogicalTypeId::MAP:
      return Type::Map(SparkTypeOf(duckdb::MapType::KeyType(type)),
                       SparkTypeOf(duckdb::MapType::ValueType(type)));
    case LogicalTypeId::STRUCT: {
      std::vector<Field> fields;
      for (const auto& [name, child] : duckdb::StructType::GetChildTypes(type))
        fields.push_back(
            {name.empty() ? absl::StrCat("col", fields.size() + 1) : name, SparkTypeOf(child)});
      return Type::Struct(std::move(fields));
    }
    default:
      return kString;
  }
}

template <typename Stored>
Stored& Cell(duckdb::Vector& vector, duckdb::idx_t row) {
  return reinterpret_cast<Stored*>(vector.GetData())[row];
}

void WriteItems(const Value& value, const Type& type, duckdb::Vector& vector, duckdb::idx_t row) {
  const duckdb::idx_t width = type.fields().size();
  const duckdb::list_entry_t entry(duckdb::ListVector::GetListSize(vector), value.size() / width);
  Cell<duckdb::list_entry_t>(vector, row) = entry;
  duckdb::ListVector::Reserve(vector, entry.offset + entry.length);
  duckdb::Vector& child = duckdb::ListVector::GetEntry(vector);
  for (int64_t i = 0; i < value.size(); ++i)
    WriteValue(value[i], type.item(i),
               type.is(kMap) ? *duckdb::StructVector::GetEntries(child)[i % 2] : child,
               entry.offset + i / width);
  duckdb::ListVector::SetListSize(vector, entry.offset + entry.length);
}

}  // namespace

duckdb::LogicalType DuckDbTypeOf(const Type& type) {
  if (type.is(kDecimal)) return duckdb::LogicalType::DECIMAL(type.precision(), type.scale());
  if (type.is(kArray)) return duckdb::LogicalType::LIST(DuckDbTypeOf(type.element()));
  if (type.is(kMap))
    return duckdb::LogicalType::MAP(DuckDbTypeOf(type.key()), DuckDbTypeOf(type.value()));
  if (!type.is(kStruct)) {
    const TypeId id = type.is(kVoid) ? kInt : type.is_interval() ? kInterval : type.id();
    return std::ranges::find(kSameTypes, id, &std::pair<TypeId, LogicalTypeId>::first)->second;
  }
  if (type.fields().empty())
    Fail(ErrorKind::kUnsupported, "a struct with no fields isn't supported");
  // DuckDB's names must differ, in any case.
  duckdb::child_list_t<duckdb::LogicalType> children;
  std::set<std::string> taken = {""};
  for (const Field& field : type.fields()) {
    std::string name = field.name;
    while (!taken.insert(absl::AsciiStrToLower(name)).second)
      absl::StrAppend(&name, "_", children.size());
    children.emplace_back(name, DuckDbTypeOf(field.type));
  }
  return duckdb::LogicalType::STRUCT(std::move(children));
}

BoundColumn ColumnOf(const std::string& name, const duckdb::LogicalType& type) {
  BoundColumn column{name, SparkTypeOf(type)};
  if (const duckdb::LogicalType wanted = DuckDbTypeOf(column.type); wanted != type)
    column.cast_to = wanted.ToString();
  return column;
}

VectorReader::VectorReader(duckdb::Vector& vector, duckdb::idx_t count, const Type& type,
                           bool copies)
    : type_(type), physical_(vector.GetType().InternalType()), copies_(copies) {
  if (type.is_nested()) vector.Flatten(count);
  vector.ToUnifiedFormat(count, format_);
  if (!type.is_nested()) return;
  duckdb::Vector& inner = type.is(kStruct) ? vector : duckdb::ListVector::GetEntry(vector);
  const duckdb::idx_t size = type.is(kStruct) ? count : duckdb::ListVector::GetListSize(vector);
  if (type.is(kMap)) inner.Flatten(size);
  children_.reserve(type.fields().size());
  for (size_t i = 0; i < type.fields().size(); ++i)
    children_.emplace_back(type.is(kArray) ? inner : *duckdb::StructVector::GetEntries(inner)[i],
                           size, type.item(i), copies);
}

Value VectorReader::At(duckdb::idx_t row) const {
  const duckdb::idx_t index = format_.sel->get_index(row);
  if (!format_.validity.RowIsValid(index)) return {};
  const auto read = [&]<typename Stored>(Stored /*sample*/) -> const Stored& {
    return reinterpret_cast<const Stored*>(format_.data)[index];
  };
  switch (physical_) {
    case PhysicalType::BOOL:
    case PhysicalType::INT8:
      return Value::Integer(read(int8_t{}));
    case PhysicalType::INT16:
      return Value::Integer(read(int16_t{}));
    case PhysicalType::INT32:
      return Value::Integer(read(int32_t{}));
    case PhysicalType::INT64:
      return Value::Integer(read(int64_t{}));
    case PhysicalType::INT128: {
      const duckdb::hugeint_t& number = read(duckdb::hugeint_t());
      return Value::Unscaled(Int128{number.upper} << 64 | number.lower);
    }
    case PhysicalType::FLOAT:
      return Value::Real(read(float{}));
    case PhysicalType::DOUBLE:
      return Value::Real(read(double{}));
    case PhysicalType::VARCHAR: {
      const duckdb::string_t& text = read(duckdb::string_t());
      return copies_ ? Value::Text(text.GetString())
                     : Value::BorrowedText({text.GetData(), text.GetSize()});
    }
    case PhysicalType::INTERVAL: {
      const duckdb::interval_t& interval = read(duckdb::interval_t());
      if (type_.is(kInterval))
        return CalendarInterval{interval.months, interval.days, interval.micros}.ToValue();
      return Value::Unscaled(Int128{interval.days} * kMicrosPerDay + interval.micros +
                             interval.months);
    }
    default: {
      const duckdb::list_entry_t entry =
          type_.is(kStruct) ? duckdb::list_entry_t(index, 1) : read(duckdb::list_entry_t());
      Values items;
      items.reserve(entry.length * children_.size());
      for (duckdb::idx_t i = 0; i < entry.length; ++i) {
        for (const VectorReader& child : children_) items.push_back(child.At(entry.offset + i));
      }
      return Value::Items(std::move(items));
    }
  }
}

void WriteValue(const Value& value, const Type& type, duckdb::Vector& vector, duckdb::idx_t row) {
  if (value.is_null()) return duckdb::FlatVector::SetNull(vector, row, true);
  switch (vector.GetType().InternalType()) {
    case PhysicalType::BOOL:
    case PhysicalType::INT8:
      Cell<int8_t>(vector, row) = static_cast<int8_t>(value.integer());
      return;
    case PhysicalType::INT16:
      Cell<int16_t>(vector, row) = static_cast<int16_t>(value.integer());
      return;
    case PhysicalType::INT32:
      Cell<int32_t>(vector, row) = static_cast<int32_t>(value.integer());
      return;
    case PhysicalType::INT64:
      Cell<int64_t>(vector, row) = value.integer();
      return;
    case PhysicalType::INT128:
      Cell<duckdb::hugeint_t>(vector, row) = {static_cast<int64_t>(value.unscaled() >> 64),
                                              static_cast<uint64_t>(value.unscaled())};
      return;
    case PhysicalType::FLOAT:
      Cell<float>(vector, row) = static_cast<float>(value.real());
      return;
    case PhysicalType::DOUBLE:
      Cell<double>(vector, row) = value.real();
      return;
    case PhysicalType::VARCHAR:
      if (type.is(kString) && !simdjson::validate_utf8(value.text()))
        Fail(ErrorKind::kUnsupported,
             "a STRING would hold bytes that aren't UTF-8. Keep them as BINARY, or use decode or "
             "hex");
      Cell<duckdb::string_t>(vector, row) = duckdb::StringVector::AddStringOrBlob(
          vector, value.size() == 0 ? "" : value.text().data(), value.size());
      return;
    case PhysicalType::INTERVAL: {
      const CalendarInterval interval = CalendarInterval::Of(value, type);
      Cell<duckdb::interval_t>(vector, row) = {static_cast<int32_t>(interval.months),
                                               static_cast<int32_t>(interval.days),
                                               interval.micros};
      return;
    }
    case PhysicalType::STRUCT:
      for (int64_t i = 0; i < value.size(); ++i)
        WriteValue(value[i], type.item(i), *duckdb::StructVector::GetEntries(vector)[i], row);
      return;
    default:
      return WriteItems(value, type, vector, row);
  }
}

}  // namespace parka::sql
