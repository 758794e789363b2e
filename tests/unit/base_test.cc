#include <algorithm>
#include <atomic>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include "base/error.h"
#include "base/executor.h"
#include "base/row_builder.h"
#include "base/text.h"
#include "spill/batch_buffer.h"

namespace parka {
namespace {

TEST(Executor, RunsEveryStepOfNestedLoopsOnce) {
  Executor executor(4);
  std::vector<std::atomic<int>> runs(2500);
  executor.ForEach(50, [&](size_t outer) {
    executor.ForEach(50, [&](size_t inner) { ++runs[outer * 50 + inner]; });
  });
  EXPECT_EQ(std::ranges::count_if(runs, [](const auto& count) { return count == 1; }), 2500);
}

TEST(Executor, RethrowsTheFailureOfTheLowestStep) {
  Executor executor(4);
  const auto run = [&] {
    executor.ForEach(100, [](size_t step) {
      if (step >= 7) Fail(ErrorKind::kIo, step);
    });
  };
  EXPECT_THAT(run, testing::ThrowsMessage<Error>(testing::StrEq("7")));
}

TEST(Text, ParsesByteSizes) {
  EXPECT_EQ(ParseByteSize("4096"), 4096);
  EXPECT_EQ(ParseByteSize("1.5 GiB"), 3 << 29);
  EXPECT_EQ(ParseByteSize("120mb"), 120 << 20);
  for (const char* bad : {"", "MB", "-1", "1 parsec", "nan", "1e30"})
    EXPECT_FALSE(ParseByteSize(bad)) << bad;
}

BatchPtr Numbers(int64_t first, int64_t count) {
  RowBuilder rows({"text"}, {"number"});
  for (int64_t number = first; number < first + count; ++number)
    rows.Add({absl::StrCat(number)}, {number});
  return rows.Finish();
}

TEST(BatchBuffer, ReadsAnyRangeInOrderOfPositionWhereverItIsKept) {
  for (const int64_t budget : {0, 2000, 1 << 20}) {
    BatchBuffer buffer(std::make_shared<SpillArea>(budget));
    buffer.Append(Numbers(200, 100), 2);
    buffer.Append(Numbers(0, 100), 1);
    buffer.Append(Numbers(50, 150)->Slice(50), 1);
    buffer.Seal();
    std::vector<BatchPtr> batches;
    const BatchStream stream = buffer.Read(90, 150);
    while (BatchPtr batch = stream()) batches.push_back(batch);
    EXPECT_TRUE(Concatenate(batches)->Equals(*Numbers(90, 150))) << budget;
  }
}

}  // namespace
}  // namespace parka
