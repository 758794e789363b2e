// What the passing of time, a wrong clock and a full disk do to a table.
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/config/instant_time.h"
#include "core/schema/columns.h"
#include "process.h"

namespace parka {
namespace {

using enum Option;
using testing::HasSubstr;

constexpr int64_t kDay = kMinute * 60 * 24;

void DeleteAt(const Table& table, int64_t id, int64_t ordering) {
  const BatchPtr row = Process::InputOf({{id, ordering}}).open(0)();
  const BatchPtr marked =
      Unwrap(row->AddColumn(row->num_columns(), kIsDeletedColumn,
                            Unwrap(arrow::MakeArrayFromScalar(arrow::BooleanScalar(true), 1))));
  table.Write({1, [&](size_t) { return StreamOf({marked}); }, nullptr}, {});
}

class EachForm : public testing::TestWithParam<std::tuple<const char*, Form>> {
 protected:
  EachForm() { process.Create(std::get<0>(GetParam()), OptionsOf(std::get<1>(GetParam()))); }

  MemoryDisk disk;
  Process process{disk, 1};
};

INSTANTIATE_TEST_SUITE_P(, EachForm,
                         testing::Combine(testing::Values("cow", "mor"),
                                          testing::Values(Form::kPlain, Form::kVersion6,
                                                          Form::kIndexed, Form::kIndexedVersion6)));

TEST_P(EachForm, ADeleteIsRememberedForSevenDays) {
  process.Write({{1, 1}});
  DeleteAt(process.Open(), 0, 20);
  *process.clock->now += 7 * kDay - kMinute;
  EXPECT_EQ(process.Write({{0, 15}}).rows.stale, 1);
  *process.clock->now += 2 * kMinute;
  EXPECT_EQ(process.Write({{0, 15}}).rows.inserted, 1);
}

TEST_P(EachForm, AnInsertGivesWayToADeleteThatCommitsFirst) {
  process.Write({{1, 1}});
  Process other(disk, 2);
  other.clock->now = process.clock->now;
  bool has_file = false;
  bool has_deleted = false;
  process.on_step = [&](const Step& step) {
    has_file = has_file || (step.action == "finish" && step.path.ends_with(".parquet"));
    if (has_file && step.action == "lock" && !std::exchange(has_deleted, true))
      DeleteAt(other.Open(), 0, 20);
  };
  EXPECT_EQ(process.Write({{0, 15}}).rows.stale, 1);
  EXPECT_EQ(other.Read(), (Rows{{1, 1}}));
}

TEST_P(EachForm, ACommitAndACleanFromAClockThatIsAheadCanBeRolledBack) {
  for (int64_t value = 1; value <= 3; ++value) process.Write({{0, value}}, "insert_overwrite");
  process.clock->skew = kDay;
  const InstantTime ahead =
      process.Write({{0, 9}, {2, 9}}, "upsert", OptionsOf({{kCleanCommits, "2"}})).instant;
  ASSERT_EQ(process.Open().timeline().instants().back().action, Action::kClean);
  process.clock->skew = 0;
  EXPECT_THAT(FailureOf([&] { process.Write({{1, 1}}); }).value().what(),
              HasSubstr("parka rollback"));

  process.Open().RollBack(ahead);
  process.Write({{0, 4}, {2, 4}});
  EXPECT_EQ(process.Read(), (Rows{{0, 4}, {2, 4}}));
  EXPECT_TRUE(process.Open().Check().empty());
}

TEST_P(EachForm, ACleanFreesAFullDisk) {
  for (int64_t value = 1; value <= 3; ++value) process.Write({{0, value}}, "insert_overwrite");
  const auto data_files = [&] {
    return std::ranges::count_if(disk.files,
                                 [](const auto& file) { return file.first.ends_with(".parquet"); });
  };
  process.on_step = [&](const Step& step) {
    if (step.is_mutation && !step.action.starts_with("delete") && data_files() == 3)
      throw DiskFull("no room");
  };
  process.Open().Clean({}, {OptionsOf({{kCleanVersions, "1"}})});
  EXPECT_EQ(data_files(), 1);
  EXPECT_EQ(process.Read(), (Rows{{0, 3}}));
  EXPECT_TRUE(process.Open().Check().empty());
}

}  // namespace
}  // namespace parka
