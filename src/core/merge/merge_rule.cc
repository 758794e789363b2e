#include "core/merge/merge_rule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <absl/strings/strip.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include "common/text.h"
#include "core/merge/unavailable.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "format/avro/avro_rows.h"
#include "format/bytes.h"

namespace parka {
namespace {

using Kind = JavaValue::Kind;

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr const char* kUnavailableValueProperty =
    "hoodie.record.merge.property.hoodie.write.partial.update.unavailable.value";

// Makes the rule merge as one of Hudi's own payload classes does. False for any other class.
bool ApplyPayload(std::string_view payload, MergeRule& rule) {
  if (!absl::ConsumePrefix(&payload, "org.apache.hudi.")) return false;
  for (const char* package : {"common.model.", "payload."}) absl::ConsumePrefix(&payload, package);
  if (payload == "OverwriteWithLatestAvroPayload" || payload == "HoodieAvroPayload") {
    rule.ordering_fields.clear();
  } else if (payload == "OverwriteNonDefaultsWithLatestAvroPayload") {
    rule.ordering_fields.clear();
    rule.fill = MergeRule::Fill::kDefaults;
    rule.hudi0_fills_only_from_base = true;
  } else if (payload == "PartialUpdateAvroPayload") {
    rule.fill = MergeRule::Fill::kDefaults;
    rule.meta_columns_of_later = true;
  } else if (payload == "AWSDmsAvroPayload") {
    rule = {.delete_field = "Op", .delete_marker = "D"};
  } else if (payload == "debezium.MySqlDebeziumAvroPayload") {
    rule = {.ordering_fields = {"_event_bin_file", "_event_pos"},
            .delete_field = "_change_operation_type",
            .delete_marker = "d"};
  } else if (payload == "debezium.PostgresDebeziumAvroPayload") {
    rule = {.ordering_fields = {"_event_lsn"},
            .fill = MergeRule::Fill::kUnavailable,
            .unavailable_marker = kDebeziumUnavailableMarker,
            .delete_field = "_change_operation_type",
            .delete_marker = "d"};
  } else {
    return payload == "DefaultHoodieRecordPayload" || payload == "EventTimeAvroPayload";
  }
  rule.deletes_beat_base = true;
  return true;
}

// Goes by the first of these that decides: the merge mode, a custom merger, the payload class, and
// the id of a built-in merger.
void ApplyMergeMode(const TableConfig& config, MergeRule& rule) {
  const std::string mode = config.Get({"hoodie.record.merge.mode"});
  const std::string payload = config.payload();
  const std::string strategy =
      config.Get({"hoodie.record.merge.strategy.id", "hoodie.compaction.record.merger.strategy"});
  const bool mode_decides = config.features.has_merge_modes && !mode.empty() && mode != "CUSTOM";
  if (mode_decides) {
    if (mode == "COMMIT_TIME_ORDERING") rule.ordering_fields.clear();
    if (!mode.ends_with("_TIME_ORDERING")) rule.custom_merger = "the merge mode " + mode;
  } else if (!strategy.empty() && strategy != kCommitTimeStrategy &&
             strategy != kEventTimeStrategy && strategy != kPayloadStrategy) {
    rule.custom_merger = "the merger " + strategy;
  } else if (!payload.empty()) {
    if (!ApplyPayload(payload, rule)) rule.custom_merger = "the payload class " + payload;
  } else if (mode == "CUSTOM") {
    rule.custom_merger = "the merge mode CUSTOM";
  } else if (strategy == kCommitTimeStrategy || mode == "COMMIT_TIME_ORDERING") {
    rule.ordering_fields.clear();
  } else if (!config.features.merges_as_hudi1) {
    ApplyPayload(kOverwritePayload, rule);
  }
}

// The delete marker and the partial update mode.
void ApplyProperties(const TableConfig& config, MergeRule& rule) {
  const auto take = [&](const char* key, std::string& value) {
    const std::string found = config.Get({key});
    if (!found.empty()) value = found;
  };
  take(kDeleteFieldProperty, rule.delete_field);
  take(kDeleteMarkerProperty, rule.delete_marker);
  take(kUnavailableValueProperty, rule.unavailable_marker);
  const std::string mode = config.Get({"hoodie.table.partial.update.mode"});
  if (mode == "IGNORE_DEFAULTS") {
    rule.fill = MergeRule::Fill::kDefaults;
  } else if (mode == "FILL_UNAVAILABLE") {
    rule.fill = MergeRule::Fill::kUnavailable;
  } else if (!mode.empty() && mode != "NONE") {
    rule.custom_merger = "the partial update mode " + mode;
  }
}

// Removes the fields that the table lacks or that can't be compared. If Java's result would depend
// on one, the rule is marked as custom.
void DropUnusableFields(const arrow::Schema& schema, MergeRule& rule) {
  // Old writers stored the default ordering field, "ts", whether or not there was such a column.
  std::erase_if(rule.ordering_fields, [&](const std::string& field) {
    const TypePtr type = TypeOfField(schema, field);
    if (type && !CanOrderBy(*type)) rule.custom_merger = "the ordering field " + field;
    if (!type && field.starts_with("_event_")) rule.custom_merger = "the absent column " + field;
    return !type || !CanOrderBy(*type);
  });
  std::erase_if(rule.advisory_fields, [&](const std::string& field) {
    const TypePtr type = TypeOfField(schema, field);
    return !type || !CanOrderBy(*type);
  });
}

// Each AppendSortable encodes a value so that comparing the bytes compares the values. An integer
// is big-endian, with its sign bit flipped.
void AppendSortable(int64_t value, std::string& out) {
  const uint64_t swapped = __builtin_bswap64(static_cast<uint64_t>(value) ^ kSignBit);
  AppendLittleEndian(swapped, out);
}

// As Double.compare: -0.0 is below 0.0, and NaN above all.
void AppendSortable(double value, std::string& out) {
  const auto bits = std::bit_cast<int64_t>(std::isnan(value) ? std::nan("") : value);
  AppendSortable(bits < 0 ? bits ^ INT64_MAX : bits, out);
}

void AppendSortable(const arrow::Decimal128& value, std::string& out) {
  AppendSortable(value.high_bits(), out);
  AppendBigEndian(value.low_bits(), out);
}

// Ends with the bytes 0 0, so that another value may follow. A zero within the text becomes 0 1.
void AppendSortable(std::string_view text, std::string& out) {
  for (const char byte : text) {
    out += byte;
    if (byte == '\0') out += '\1';
  }
  out.append(2, '\0');
}

// A binlog file's name ends in a number that gains a digit after 999999, so that number is compared
// by its length first.
void AppendBinlogName(std::string_view name, std::string& out) {
  const size_t number = name.find_last_not_of("0123456789") + 1;
  AppendSortable(name.substr(0, number), out);
  AppendSortable(static_cast<int64_t>(name.size() - number), out);
  out += name.substr(number);
}

uint8_t BinlogNameSize(std::string_view name) {
  return static_cast<uint8_t>(std::min<size_t>(name.size(), UINT8_MAX));
}

int64_t MicrosPerUnit(const arrow::DataType& timestamp) {
  return As<arrow::TimestampType>(timestamp).unit() == arrow::TimeUnit::MILLI ? 1000 : 1;
}

bool IsInteger(const arrow::DataType& type) {
  return arrow::is_integer(type.id()) || arrow::is_temporal(type.id()) ||
         type.id() == arrow::Type::BOOL;
}

void AppendSortable(const arrow::Array& values, int64_t row, std::string& out) {
  switch (values.type_id()) {
    case arrow::Type::FLOAT:
      return AppendSortable(double{As<arrow::FloatArray>(values).Value(row)}, out);
    case arrow::Type::DOUBLE:
      return AppendSortable(As<arrow::DoubleArray>(values).Value(row), out);
    case arrow::Type::DECIMAL128:
      return AppendSortable(arrow::Decimal128(As<arrow::Decimal128Array>(values).Value(row)), out);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return AppendSortable(As<arrow::BinaryArray>(values).GetView(row), out);
    default:
      return AppendSortable(IntegerAt(values, row), out);
  }
}

// False if Java's class for the value can't be compared with the column's.
bool AppendSortable(const JavaValue& value, const arrow::DataType& type, std::string& out) {
  if (value.kind == Kind::kNull) return false;
  if (value.kind == Kind::kFloat || value.kind == Kind::kDouble) {
    AppendSortable(value.real, out);
    return arrow::is_floating(type.id());
  }
  if (value.kind == Kind::kString || value.kind == Kind::kBytes) {
    AppendSortable(std::string_view(value.bytes), out);
    return arrow::is_binary_like(type.id());
  }
  if (value.kind == Kind::kDecimal) {
    constexpr int kMaxDigits = 38;
    if (type.id() != arrow::Type::DECIMAL128) return false;
    const auto stored = arrow::Decimal256::FromBigEndian(
        reinterpret_cast<const uint8_t*>(value.bytes.data()), static_cast<int>(value.bytes.size()));
    if (!stored.ok() || value.scale < -kMaxDigits || value.scale > kMaxDigits) return false;
    // Arrow can be wrong when it divides by more than one 32-bit word.
    constexpr int kDigitsInWord = 9;
    int growth = As<arrow::DecimalType>(type).scale() - value.scale;
    arrow::Decimal256 scaled = *stored;
    for (; growth < -kDigitsInWord; growth += kDigitsInWord)
      scaled = scaled.ReduceScaleBy(kDigitsInWord, /*round=*/false);
    scaled = growth >= 0 ? scaled.IncreaseScaleBy(growth) : scaled.ReduceScaleBy(-growth);
    const auto words = scaled.little_endian_array();
    AppendSortable(arrow::Decimal128(static_cast<int64_t>(words[1]), words[0]), out);
    return true;
  }
  const bool is_micros = value.kind == Kind::kTimestamp && type.id() == arrow::Type::TIMESTAMP;
  AppendSortable(is_micros ? value.integer / MicrosPerUnit(type) : value.integer, out);
  return IsInteger(type);
}

JavaValue JavaValueAt(const arrow::Array& values, int64_t row) {
  if (values.IsNull(row)) return {.kind = Kind::kNull};
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return {.kind = Kind::kBoolean, .integer = IntegerAt(values, row)};
    case arrow::Type::FLOAT:
      return {.kind = Kind::kFloat, .real = As<arrow::FloatArray>(values).Value(row)};
    case arrow::Type::DOUBLE:
      return {.kind = Kind::kDouble, .real = As<arrow::DoubleArray>(values).Value(row)};
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return {.kind = values.type_id() == arrow::Type::STRING ? Kind::kString : Kind::kBytes,
              .bytes = As<arrow::BinaryArray>(values).GetString(row)};
    case arrow::Type::DECIMAL128: {
      const arrow::Decimal128 value(As<arrow::Decimal128Array>(values).Value(row));
      const int scale = As<arrow::DecimalType>(*values.type()).scale();
      const auto bytes =
          arrow::Decimal256(value).IncreaseScaleBy(JavaValue::kAvroScale - scale).ToBytes();
      return {.kind = Kind::kDecimal,
              .bytes = DecimalBytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()}),
              .scale = JavaValue::kAvroScale};
    }
    default:  // A date is an int too: Spark fails on the date branch.
      return {.kind = values.type()->byte_width() == 4 ? Kind::kInt : Kind::kLong,
              .integer = IntegerAt(values, row)};
  }
}

ArrayPtr FieldIfOfType(const arrow::RecordBatch& batch, const char* name, arrow::Type::type id) {
  ArrayPtr values = batch.GetColumnByName(name);
  return values && values->type_id() == id ? values : nullptr;
}

}  // namespace

MergeRule MergeRule::For(const TableConfig& config, const AvroType& record,
                         const InstantTime& as_of) {
  const auto is_until = [&](const char* key) {
    return !as_of.empty() && as_of <= InstantTime(config.Get({key}));
  };
  std::vector<std::string> fields;
  if (!is_until(kLastUnorderedInstantKey)) fields = config.ordering_fields;
  MergeRule rule{.ordering_fields = fields};
  ApplyMergeMode(config, rule);
  ApplyProperties(config, rule);
  rule.is_as_hudi0 = !config.features.merges_as_hudi1 || is_until(kLastHudi0InstantKey);
  const bool has_hudi0_readers = !config.features.has_merge_modes && config.merge_on_read;
  rule.hudi0_fills_only_from_base &= has_hudi0_readers || rule.is_as_hudi0;
  if ((has_hudi0_readers || rule.is_as_hudi0) && rule.ordering_fields.empty())
    rule.advisory_fields = fields;
  DropUnusableFields(*ToArrowSchema(record), rule);
  for (size_t i = 0; i < record.names.size(); ++i) {
    if (record.defaults[i] != "null") rule.defaults[record.names[i]] = record.defaults[i];
  }
  return rule;
}

Properties PropertiesOfPayload(const std::string& payload) {
  // A nameless field shows whether the payload keeps the table's ordering fields, and isn't stored.
  const std::vector<std::string> placeholder = {""};
  MergeRule rule{.ordering_fields = placeholder};
  ApplyPayload(payload, rule);
  Properties properties = {
      {"hoodie.table.legacy.payload.class", payload},
      {"hoodie.record.merge.mode",
       rule.ordering_fields.empty() ? "COMMIT_TIME_ORDERING" : "EVENT_TIME_ORDERING"},
      {"hoodie.table.ordering.fields", JoinList(rule.ordering_fields)},
      {kDeleteFieldProperty, rule.delete_field},
      {kDeleteMarkerProperty, rule.delete_marker},
      {kUnavailableValueProperty, rule.unavailable_marker}};
  if (rule.fill != MergeRule::Fill::kNothing) {
    properties["hoodie.table.partial.update.mode"] =
        rule.fill == MergeRule::Fill::kDefaults ? "IGNORE_DEFAULTS" : "FILL_UNAVAILABLE";
  }
  std::erase_if(properties, [](const auto& entry) { return entry.second.empty(); });
  return properties;
}

bool MergeRule::orders_by_binlog() const {
  return ordering_fields.size() == 2 && ordering_fields[0] == "_event_bin_file" &&
         ordering_fields[1] == "_event_pos" && delete_field == "_change_operation_type";
}

bool MergeRule::orders_by_lsn() const {
  return ordering_fields.size() == 1 && ordering_fields[0] == "_event_lsn" &&
         delete_field == "_change_operation_type";
}

bool JavaPicksSameWinner(const RecordVersion& later, const RecordVersion& earlier) {
  if (later.is_delete && later.ordering.empty()) return true;
  if (later.is_snapshot || earlier.is_snapshot) return later.ordering >= earlier.ordering;
  return later.binlog_name_size == earlier.binlog_name_size || earlier.ordering.empty();
}

std::string OrderingOfLogPosition(std::string_view binlog_file, int64_t position) {
  std::string ordering;
  if (!binlog_file.empty()) AppendBinlogName(binlog_file, ordering);
  AppendSortable(position, ordering);
  return ordering;
}

std::vector<std::string> MergeRule::Fields() const {
  std::vector<std::string> fields = ordering_fields;
  fields.insert(fields.end(), advisory_fields.begin(), advisory_fields.end());
  fields.insert(fields.end(), {kIsDeletedColumn, kOperationColumn});
  if (!delete_field.empty()) fields.push_back(delete_field);
  return fields;
}

VersionReader::VersionReader(const MergeRule& rule, const arrow::RecordBatch& batch)
    : is_deleted_(FieldIfOfType(batch, kIsDeletedColumn, arrow::Type::BOOL)),
      operation_(FieldIfOfType(batch, kOperationColumn, arrow::Type::STRING)),
      delete_field_(ValuesOfField(batch, rule.delete_field)),
      delete_marker_(rule.delete_marker),
      reads_advisory_fields_(!rule.advisory_fields.empty()),
      orders_by_binlog_(rule.orders_by_binlog()),
      orders_by_lsn_(rule.orders_by_lsn()) {
  for (const std::string& field :
       reads_advisory_fields_ ? rule.advisory_fields : rule.ordering_fields) {
    if (ArrayPtr values = ValuesOfField(batch, field)) ordering_.push_back(std::move(values));
  }
  // Columns of other types than Debezium's compare as plain values.
  const bool has_position = !ordering_.empty() && ordering_.back()->type_id() == arrow::Type::INT64;
  orders_by_lsn_ = orders_by_lsn_ && has_position;
  orders_by_binlog_ = orders_by_binlog_ && has_position && ordering_.size() == 2 &&
                      ordering_[0]->type_id() == arrow::Type::STRING;
}

bool VersionReader::IsDelete(int64_t row) const {
  if (is_deleted_ && is_deleted_->IsValid(row) &&
      As<arrow::BooleanArray>(*is_deleted_).Value(row)) {
    return true;
  }
  if (operation_ && operation_->IsValid(row)) {
    const std::string_view operation = As<arrow::StringArray>(*operation_).GetView(row);
    // Flink's DELETE and UPDATE_BEFORE.
    if (operation == "D" || operation == "-U") return true;
  }
  return delete_field_ && delete_field_->IsValid(row) &&
         ValueText(*delete_field_, row) == delete_marker_;
}

RecordVersion VersionReader::DebeziumVersionAt(int64_t row) const {
  RecordVersion version{.is_delete = IsDelete(row)};
  if (ordering_.front()->IsNull(row) || ordering_.back()->IsNull(row)) return version;
  const int64_t position = IntegerAt(*ordering_.back(), row);
  // "r" is Debezium's operation for a row that it read during a snapshot.
  version.is_snapshot = (orders_by_lsn_ || position == 0) && !version.is_delete && delete_field_ &&
                        delete_field_->IsValid(row) && ValueText(*delete_field_, row) == "r";
  if (version.is_snapshot && position == 0) return version;
  const std::string_view file =
      orders_by_binlog_ ? As<arrow::StringArray>(*ordering_[0]).GetView(row) : std::string_view();
  version.ordering = OrderingOfLogPosition(file, position);
  version.binlog_name_size = BinlogNameSize(file);
  return version;
}

RecordVersion VersionReader::At(int64_t row) const {
  if (orders_by_binlog_ || orders_by_lsn_) return DebeziumVersionAt(row);
  RecordVersion version{.is_delete = IsDelete(row), .ordering_is_ignored = reads_advisory_fields_};
  for (const ArrayPtr& values : ordering_) {
    if (values->IsNull(row)) return {.is_delete = version.is_delete};
    AppendSortable(*values, row, version.ordering);
  }
  // Java can't tell an int column's 0 from the 0 that marks a delete as unconditional.
  if (version.is_delete && ordering_.size() == 1 && ordering_[0]->type_id() == arrow::Type::INT32 &&
      IntegerAt(*ordering_[0], row) == 0) {
    version.ordering.clear();
  }
  return version;
}

std::vector<JavaValue> VersionReader::OrderingValues(int64_t row) const {
  std::vector<JavaValue> values;
  for (const ArrayPtr& column : ordering_) {
    if (column->IsNull(row) || reads_advisory_fields_) return {};
    values.push_back(JavaValueAt(*column, row));
  }
  return values;
}

RecordVersion VersionOfDelete(const DeleteEntry& entry, const std::vector<TypePtr>& types,
                              bool orders_by_binlog) {
  const std::vector<JavaValue>& values = entry.ordering;
  RecordVersion version{.is_delete = true};
  const bool is_int_zero =
      values.size() == 1 && values[0].kind == Kind::kInt && values[0].integer == 0;
  if (is_int_zero || values.size() != types.size()) return version;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!AppendSortable(values[i], *types[i], version.ordering)) return {.is_delete = true};
  }
  if (orders_by_binlog && types[0]->id() == arrow::Type::STRING &&
      types[1]->id() == arrow::Type::INT64) {
    version.ordering = OrderingOfLogPosition(values[0].bytes, values[1].integer);
    version.binlog_name_size = BinlogNameSize(values[0].bytes);
  }
  return version;
}

ArrayPtr SortKeys(const arrow::RecordBatch& batch, const std::vector<std::string>& fields) {
  std::vector<ArrayPtr> columns(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) columns[i] = ValuesOfField(batch, fields[i]);
  TextColumn keys;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    for (const ArrayPtr& values : columns) {
      keys.bytes().push_back(values->IsValid(row) ? 1 : 0);
      if (values->IsValid(row)) AppendSortable(*values, row, keys.bytes());
    }
    keys.EndValue();
  }
  return keys.Finish();
}

bool CanOrderBy(const arrow::DataType& type) {
  return IsInteger(type) || arrow::is_floating(type.id()) || arrow::is_binary_like(type.id()) ||
         type.id() == arrow::Type::DECIMAL128;
}

}  // namespace parka
