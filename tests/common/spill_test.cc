#include <memory>
#include <random>
#include <string>
#include <vector>

#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include "common/operation_context.h"
#include "common/spill/batch_buffer.h"
#include "common/temporary_file.h"

namespace parka {
namespace {

BatchPtr Texts(const std::string& text, int64_t rows) {
  return MakeBatch(arrow::schema({arrow::field("text", arrow::utf8())}), rows,
                   {RepeatText(text, rows)});
}

TEST(TemporaryFile, IsWrittenInAnyOrderAndReadToItsEnd) {
  TemporaryFile file;
  file.Write(3, "def");
  file.Write(0, "abc");
  EXPECT_EQ(file.size(), 6);
  EXPECT_EQ(file.Read(2, 100)->ToString(), "cdef");
  EXPECT_EQ(file.Read(7, 1)->size(), 0);
}

TEST(TemporaryFile, TakesMorePartsThanOneSystemCallDoes) {
  std::vector<std::string> texts(3000);
  std::string whole;
  for (size_t i = 0; i < texts.size(); ++i) whole += texts[i] = i % 7 == 0 ? "" : std::to_string(i);
  TemporaryFile file;
  file.WriteAll(5, {texts.begin(), texts.end()});
  EXPECT_EQ(file.Read(5, 1 << 20)->ToString(), whole);
}

TEST(SpillArea, GetsItsMemoryBackFromABuffer) {
  const OperationContext ctx(std::make_shared<Runtime>(1));
  const auto area = std::make_shared<SpillArea>(ctx, 10'000);
  {
    BatchBuffer buffer(area);
    buffer.Append(Texts("text", 1000));
    EXPECT_FALSE(area->Reserve(10'000));
  }
  EXPECT_TRUE(area->Reserve(10'000));
}

TEST(SpillArea, ReusesTheSpaceOfDestroyedBuffersAndNoOther) {
  const OperationContext ctx(std::make_shared<Runtime>(1));
  const auto area = std::make_shared<SpillArea>(ctx, 0);
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a test is repeatable.
  std::vector<std::unique_ptr<BatchBuffer>> buffers(8);
  std::vector<BatchPtr> expected(buffers.size());
  for (int step = 0; step < 500; ++step) {
    const size_t i = random() % buffers.size();
    if (buffers[i]) {
      ASSERT_TRUE(buffers[i]->Read()()->Equals(*expected[i])) << step;
    }
    expected[i] = Texts(std::to_string(step), 1 + static_cast<int64_t>(random() % 1000));
    buffers[i] = std::make_unique<BatchBuffer>(area);
    buffers[i]->Append(expected[i]);
    buffers[i]->Seal();
  }
  // The buffers have written about 2 MB in all, and hold less than 60 KB at a time.
  const int64_t size = 1 << 20;
  const int64_t end = area->Write({arrow::Buffer::FromString(std::string(size, 'x'))});
  EXPECT_LT(end, 200'000);
  area->Free(end, size);
  buffers.clear();
  EXPECT_EQ(area->Write({arrow::Buffer::FromString(std::string(size, 'x'))}), 0);
}

}  // namespace
}  // namespace parka
