// MergeRule and Overlay on small batches, against outcomes worked out from Hudi's merge rules.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/merge/merge_rule.h"
#include "core/merge/overlay.h"
#include "core/merge/unavailable.h"
#include "core/schema/columns.h"
#include "format/avro/avro_rows.h"

namespace parka {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::nullopt_t kNull = std::nullopt;

struct Row {
  std::string key;
  std::optional<int64_t> ts;
  std::optional<std::string> value;
  bool is_deleted = false;

  bool operator==(const Row&) const = default;
};
using Rows = std::vector<Row>;

std::ostream& operator<<(std::ostream& out, const Row& row) {
  return out << row.key << ' ' << testing::PrintToString(row.ts) << ' '
             << row.value.value_or("null") << (row.is_deleted ? " deleted" : "");
}

AvroTypePtr RowType() {
  return ParseAvroSchema(R"({"type": "record", "name": "row", "fields": [
      {"name": "key", "type": "string"},
      {"name": "ts", "type": ["null", "long"], "default": null},
      {"name": "value", "type": ["null", "string"], "default": null},
      {"name": "_hoodie_is_deleted", "type": "boolean"}]})");
}

BatchPtr ToBatch(const Rows& rows) {
  arrow::StringBuilder keys;
  arrow::Int64Builder times;
  arrow::StringBuilder values;
  arrow::BooleanBuilder deleted;
  for (const Row& row : rows) {
    Check(keys.Append(row.key));
    Check(row.ts ? times.Append(*row.ts) : times.AppendNull());
    Check(row.value ? values.Append(*row.value) : values.AppendNull());
    Check(deleted.Append(row.is_deleted));
  }
  return MakeBatch(ToArrowSchema(*RowType()), std::ssize(rows),
                   {Unwrap(keys.Finish()), Unwrap(times.Finish()), Unwrap(values.Finish()),
                    Unwrap(deleted.Finish())});
}

void AppendRows(const arrow::RecordBatch& batch, Rows& rows) {
  const std::vector<ArrayPtr>& columns = batch.columns();
  for (int64_t i = 0; i < batch.num_rows(); ++i) {
    Row& row = rows.emplace_back();
    row.key = As<arrow::StringArray>(*columns[0]).GetString(i);
    if (columns[1]->IsValid(i)) row.ts = As<arrow::Int64Array>(*columns[1]).Value(i);
    if (columns[2]->IsValid(i)) row.value = As<arrow::StringArray>(*columns[2]).GetString(i);
    row.is_deleted = As<arrow::BooleanArray>(*columns[3]).Value(i);
  }
}

// Unless `properties` say otherwise, the table is of version 9 and its ordering field is ts.
MergeRule RuleOf(Properties properties) {
  properties.emplace("hoodie.table.name", "test");
  properties.emplace("hoodie.table.type", "MERGE_ON_READ");
  properties.emplace("hoodie.table.version", "9");
  properties.emplace("hoodie.table.precombine.field", "ts");
  return MergeRule::For(TableConfig::FromProperties(std::move(properties)), *RowType());
}

MergeRule EventTimeRule() { return RuleOf({{"hoodie.record.merge.mode", "EVENT_TIME_ORDERING"}}); }

MergeRule CommitTimeRule() {
  return RuleOf({{"hoodie.record.merge.mode", "COMMIT_TIME_ORDERING"}});
}

MergeRule PartialUpdateRule() {
  return RuleOf({{"hoodie.record.merge.mode", "EVENT_TIME_ORDERING"},
                 {"hoodie.table.partial.update.mode", "IGNORE_DEFAULTS"}});
}

MergeRule Version6Rule(const std::string& payload) {
  return RuleOf({{"hoodie.table.version", "6"},
                 {"hoodie.compaction.payload.class", "org.apache.hudi.common.model." + payload}});
}

JavaValue JavaLong(int64_t value) { return {.kind = JavaValue::Kind::kLong, .integer = value}; }

// A file slice in memory: base rows, and log blocks in the order that they are added.
class TestSlice {
 public:
  enum class By { kKey, kPosition };

  // By position, every logged key must be in the base.
  TestSlice(const MergeRule& rule, Rows base, By by = By::kKey,
            Overlay::Duplicates duplicates = Overlay::Duplicates::kChangeFirst)
      : base_(std::move(base)),
        by_(by),
        ordering_types_(rule.ordering_fields.size(), arrow::int64()),
        overlay_(rule, ToArrowSchema(*RowType()), duplicates) {}

  TestSlice& Upsert(const Rows& rows, std::vector<bool> absent = {}) {
    std::vector<std::string> keys;
    for (const Row& row : rows) keys.push_back(OverlayKey(row.key));
    const std::vector<std::string_view> views(keys.begin(), keys.end());
    overlay_.AddRows(ToBatch(rows), views, std::move(absent));
    return *this;
  }

  TestSlice& Delete(const std::string& key, std::optional<JavaValue> ordering = kNull) {
    DeleteEntry entry{.key = key};
    if (ordering) entry.ordering.push_back(*std::move(ordering));
    const RecordVersion version = VersionOfDelete(entry, ordering_types_);
    const std::string overlay_key = OverlayKey(key);
    const std::string_view view = overlay_key;
    overlay_.AddDeletes({&view, 1}, {&version, 1});
    return *this;
  }

  // The base's rows in their order, and then the inserts. The base comes in several batches.
  Rows Read() {
    constexpr int64_t kBatchRows = 2;
    const BatchPtr base = ToBatch(base_);
    Rows rows;
    for (int64_t first = 0; first < base->num_rows(); first += kBatchRows) {
      const BatchPtr batch = base->Slice(first, kBatchRows);
      const Overlay::Patch patch = by_ == By::kKey
                                       ? overlay_.MatchKeys(*batch, TextViews(*batch->column(0)))
                                       : overlay_.MatchPositions(*batch, first);
      AppendRows(*overlay_.Apply(patch, *batch, batch->schema()), rows);
    }
    while (const BatchPtr inserts = overlay_.NextUnmatched()) AppendRows(*inserts, rows);
    return rows;
  }

 private:
  std::string OverlayKey(const std::string& key) const {
    if (by_ == By::kKey) return key;
    const int64_t position = std::ranges::find(base_, key, &Row::key) - base_.begin();
    return std::string(Overlay::PositionKey(position));
  }

  Rows base_;
  By by_;
  std::vector<TypePtr> ordering_types_;
  Overlay overlay_;
};

TEST(MergeRule, FollowsTheMergeMode) {
  EXPECT_THAT(EventTimeRule().ordering_fields, ElementsAre("ts"));
  EXPECT_THAT(EventTimeRule().custom_merger, IsEmpty());
  EXPECT_THAT(CommitTimeRule().ordering_fields, IsEmpty());
  EXPECT_THAT(CommitTimeRule().custom_merger, IsEmpty());
}

TEST(MergeRule, FollowsThePayloadClassInVersion6) {
  EXPECT_THAT(Version6Rule("DefaultHoodieRecordPayload").ordering_fields, ElementsAre("ts"));
  EXPECT_THAT(Version6Rule("OverwriteWithLatestAvroPayload").ordering_fields, IsEmpty());
  EXPECT_EQ(Version6Rule("PartialUpdateAvroPayload").fill, MergeRule::Fill::kDefaults);
}

TEST(MergeRule, NamesAPayloadClassThatItDoesNotKnow) {
  const MergeRule rule = RuleOf({{"hoodie.record.merge.mode", "CUSTOM"},
                                 {"hoodie.compaction.payload.class", "com.example.Payload"}});
  EXPECT_THAT(rule.custom_merger, testing::HasSubstr("com.example.Payload"));
}

TEST(MergeRule, IgnoresAnOrderingFieldThatTheTableLacks) {
  const MergeRule rule = RuleOf({{"hoodie.table.precombine.field", "missing"}});
  EXPECT_THAT(rule.ordering_fields, IsEmpty());
  EXPECT_THAT(rule.custom_merger, IsEmpty());
}

TEST(EventTimeOrdering, KeepsTheHigherValueAndGivesATieToTheLaterWrite) {
  TestSlice slice(EventTimeRule(), {{"a", 5, "base"}, {"b", 5, "base"}, {"c", 5, "base"}});
  slice.Upsert({{"a", 6, "log"}, {"b", 4, "log"}, {"c", 5, "log"}, {"d", 1, "log"}});
  EXPECT_EQ(slice.Read(),
            (Rows{{"a", 6, "log"}, {"b", 5, "base"}, {"c", 5, "log"}, {"d", 1, "log"}}));
}

TEST(EventTimeOrdering, AppliesAmongLogRecordsToo) {
  TestSlice slice(EventTimeRule(), {});
  slice.Upsert({{"a", 2, "first"}, {"b", 2, "first"}, {"b", 2, "second"}});
  slice.Upsert({{"a", 1, "third"}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 2, "first"}, {"b", 2, "second"}}));
}

TEST(EventTimeOrdering, ComparesNumbersAndNotTheirBytes) {
  TestSlice slice(EventTimeRule(), {{"a", 1, "base"}, {"b", 255, "base"}, {"c", -2, "base"}});
  slice.Upsert({{"a", -1, "log"}, {"b", 256, "log"}, {"c", -1, "log"}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 1, "base"}, {"b", 256, "log"}, {"c", -1, "log"}}));
}

TEST(EventTimeOrdering, TakesTheLaterWriteIfEitherValueIsNull) {
  TestSlice slice(EventTimeRule(), {{"a", kNull, "base"}, {"b", 5, "base"}});
  slice.Upsert({{"a", -1, "log"}, {"b", kNull, "log"}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", -1, "log"}, {"b", kNull, "log"}}));
}

TEST(CommitTimeOrdering, TakesTheLaterWriteWhateverItsValue) {
  TestSlice slice(CommitTimeRule(), {{"a", 5, "base"}, {"b", 5, "base"}, {"c", 5, "base"}});
  slice.Upsert({{"a", 9, "first"}}).Upsert({{"a", 1, "second"}});
  slice.Delete("b", JavaLong(1));
  slice.Delete("c", JavaLong(9)).Upsert({{"c", 1, "again"}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 1, "second"}, {"c", 1, "again"}}));
}

TEST(LoggedDelete, WithAnOrderingValueLosesOnlyToAHigherOne) {
  TestSlice slice(EventTimeRule(), {{"a", 5, "base"}, {"b", 5, "base"}, {"c", 5, "base"}});
  slice.Delete("a", JavaLong(4)).Delete("b", JavaLong(5)).Delete("c", JavaLong(6));
  EXPECT_EQ(slice.Read(), (Rows{{"a", 5, "base"}}));
}

// Java's default ordering value is the int 0. A long 0 is an ordinary value.
TEST(LoggedDelete, WithoutAnOrderingValueAlwaysWins) {
  TestSlice slice(EventTimeRule(),
                  {{"a", 5, "base"}, {"b", 5, "base"}, {"c", 5, "base"}, {"d", 5, "base"}});
  slice.Delete("a");
  slice.Delete("b", JavaValue{.kind = JavaValue::Kind::kNull});
  slice.Delete("c", JavaValue{.kind = JavaValue::Kind::kInt, .integer = 0});
  slice.Delete("d", JavaLong(0));
  EXPECT_EQ(slice.Read(), (Rows{{"d", 5, "base"}}));
}

TEST(LoggedDelete, OfAnAbsentKeyChangesNothing) {
  TestSlice slice(EventTimeRule(), {{"a", 5, "base"}});
  EXPECT_EQ(slice.Delete("b").Read(), (Rows{{"a", 5, "base"}}));
}

TEST(LoggedDelete, MayBeARowThatIsMarkedAsDeleted) {
  TestSlice slice(EventTimeRule(), {{"a", 5, "base"}, {"b", 5, "base"}});
  slice.Upsert({{"a", 4, "log", true}, {"b", 6, "log", true}, {"c", 6, "log", true}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 5, "base"}}));
}

TEST(LoggedDelete, HoldsAgainstALowerReinsertOnly) {
  TestSlice slice(EventTimeRule(), {{"a", 1, "base"}, {"b", 1, "base"}, {"c", 1, "base"}});
  slice.Delete("a", JavaLong(5)).Delete("b", JavaLong(5)).Delete("c", JavaLong(5));
  slice.Upsert({{"a", 4, "again"}, {"b", 5, "again"}, {"c", 6, "again"}});
  EXPECT_EQ(slice.Read(), (Rows{{"b", 5, "again"}, {"c", 6, "again"}}));
}

TEST(LoggedDelete, WithoutAnOrderingValueGivesWayToAnyLaterLogRecord) {
  TestSlice slice(EventTimeRule(), {});
  slice.Upsert({{"a", 5, "first"}}).Delete("a").Upsert({{"a", 1, "again"}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 1, "again"}}));
}

TEST(PartialUpdate, FillsTheWinnersNullsFromTheLoser) {
  TestSlice slice(PartialUpdateRule(), {{"a", 5, "base"}, {"b", 5, kNull}, {"c", 5, "base"}});
  slice.Upsert({{"a", 6, kNull}, {"b", 4, "log"}, {"c", 6, "log"}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 6, "base"}, {"b", 5, "log"}, {"c", 6, "log"}}));
}

TEST(PartialUpdate, IsOffByDefault) {
  TestSlice slice(EventTimeRule(), {{"a", 5, "base"}});
  EXPECT_EQ(slice.Upsert({{"a", 6, kNull}}).Read(), (Rows{{"a", 6, kNull}}));
}

TEST(PartialUpdate, TakesTheNewestValueAmongLogRecords) {
  TestSlice slice(PartialUpdateRule(), {{"a", 1, "base"}});
  slice.Upsert({{"a", 2, "log"}}).Upsert({{"a", 3, kNull}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 3, "log"}}));
}

TEST(PartialUpdate, TakesNothingFromADelete) {
  TestSlice slice(PartialUpdateRule(), {});
  slice.Upsert({{"a", 1, "deleted", true}}).Upsert({{"a", 2, kNull}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 2, kNull}}));
}

TEST(PartialUpdate, KeepsTheColumnsThatABlockLacks) {
  const std::vector<bool> lacks_value = {false, false, true, false};
  TestSlice slice(EventTimeRule(), {{"a", 5, "base"}, {"b", 5, "base"}});
  slice.Upsert({{"a", 6, kNull}, {"b", 4, kNull}}, lacks_value);
  EXPECT_EQ(slice.Read(), (Rows{{"a", 6, "base"}, {"b", 5, "base"}}));
}

TEST(PartialUpdate, FillsUnavailableValuesButNotNulls) {
  const MergeRule rule =
      RuleOf({{"hoodie.record.merge.mode", "EVENT_TIME_ORDERING"},
              {"hoodie.table.partial.update.mode", "FILL_UNAVAILABLE"},
              {"hoodie.record.merge.property.hoodie.write.partial.update.unavailable.value",
               kDebeziumUnavailableMarker}});
  TestSlice slice(rule, {{"a", 5, "base"}, {"b", 5, "base"}});
  slice.Upsert({{"a", 6, kDebeziumUnavailableMarker}, {"b", 6, kNull}});
  EXPECT_EQ(slice.Read(), (Rows{{"a", 6, "base"}, {"b", 6, kNull}}));
}

TEST(Overlay, GivesTheSameRowsByPositionAsByKey) {
  const Rows base = {
      {"e", 5, "base"}, {"d", 5, "base"}, {"c", 5, "base"}, {"b", 5, "base"}, {"a", 5, "base"}};
  for (const TestSlice::By by : {TestSlice::By::kKey, TestSlice::By::kPosition}) {
    SCOPED_TRACE(by == TestSlice::By::kKey ? "by key" : "by position");
    TestSlice slice(EventTimeRule(), base, by);
    slice.Upsert({{"a", 6, "first"}, {"c", 4, "first"}}).Delete("d").Upsert({{"a", 7, "second"}});
    slice.Delete("b", JavaLong(6)).Upsert({{"b", 7, "again"}});
    EXPECT_EQ(slice.Read(),
              (Rows{{"e", 5, "base"}, {"c", 5, "base"}, {"b", 7, "again"}, {"a", 7, "second"}}));
  }
}

TEST(Overlay, ChangesTheFirstOrEveryCopyOfADuplicateKey) {
  const Rows base = {{"a", 1, "one"}, {"a", 1, "two"}};
  TestSlice first(EventTimeRule(), base, TestSlice::By::kKey, Overlay::Duplicates::kChangeFirst);
  EXPECT_EQ(first.Upsert({{"a", 2, "log"}}).Read(), (Rows{{"a", 2, "log"}, {"a", 1, "two"}}));
  TestSlice all(EventTimeRule(), base, TestSlice::By::kKey, Overlay::Duplicates::kChangeAll);
  EXPECT_EQ(all.Upsert({{"a", 2, "log"}}).Read(), (Rows{{"a", 2, "log"}, {"a", 2, "log"}}));
}

// Java may log a decimal with more places than its column has.
TEST(VersionOfDelete, ReducesADecimalsScaleExactly) {
  const auto ordering = [](const std::string& digits, int scale) {
    const auto bytes = arrow::Decimal128(digits).ToBytes();
    const JavaValue value{
        .kind = JavaValue::Kind::kDecimal,
        .bytes = DecimalBytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()}),
        .scale = scale};
    return VersionOfDelete({.ordering = {value}}, {arrow::decimal128(38, 0)}).ordering;
  };
  // Each has a word of all ones.
  for (const std::string whole : {"4294967295", "18446744073709551615", "18446744069414584320"}) {
    for (int scale = 1; scale <= 18; ++scale)
      EXPECT_EQ(ordering(whole + std::string(scale, '4'), scale), ordering(whole, 0)) << scale;
  }
  EXPECT_NE(ordering("1", 0), ordering("2", 0));
}

}  // namespace
}  // namespace parka
