// How failures of storage are retried and reported.
#include <functional>
#include <optional>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <gmock/gmock.h>
#include <parquet/file_reader.h>

#include "common/error.h"
#include "storage/retry.h"
#include "storage/storage.h"

namespace parka {
namespace {

// Fails every read as storage may, without naming a path.
class UnreadableFile : public InputFile {
 public:
  explicit UnreadableFile(ErrorKind kind) : kind_(kind) {}
  int64_t size() const override { return 100; }
  BufferPtr Read(int64_t /*offset*/, int64_t /*length*/) override { Fail(kind_, "not now"); }

 private:
  ErrorKind kind_;
};

std::optional<ErrorKind> KindOfDecoding(const std::function<void()>& decode) {
  try {
    DecodeFile("/table/file", decode);
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

TEST(DecodeFile, AFailureOfStorageKeepsItsKindThroughArrowAndParquet) {
  for (const ErrorKind kind :
       {ErrorKind::kIo, ErrorKind::kConflict, ErrorKind::kNotFound, ErrorKind::kCancelled}) {
    const auto file = AsArrowFile(std::make_shared<UnreadableFile>(kind));
    EXPECT_EQ(KindOfDecoding([&] { Unwrap(file->Read(10)); }), kind);
    EXPECT_EQ(KindOfDecoding([&] { parquet::ParquetFileReader::Open(file); }), kind);
  }
}

TEST(DecodeFile, DamageThatIsFoundBelowParquetNamesTheFile) {
  const auto file = AsArrowFile(std::make_shared<UnreadableFile>(ErrorKind::kCorrupt));
  const auto open = [&] { parquet::ParquetFileReader::Open(file); };
  EXPECT_EQ(KindOfDecoding(open), ErrorKind::kCorrupt);
  EXPECT_THAT(
      [&] { DecodeFile("/table/file", open); },
      testing::ThrowsMessage<Error>(testing::StartsWith("/table/file is damaged: not now")));
}

TEST(DecodeFile, MalformedBytesAreDamageAndALackOfMemoryIsNot) {
  const auto file = AsArrowFile(AsInputFile(arrow::Buffer::FromString("this is not Parquet")));
  EXPECT_EQ(KindOfDecoding([&] { parquet::ParquetFileReader::Open(file); }), ErrorKind::kCorrupt);
  EXPECT_EQ(KindOfDecoding([] { Check(arrow::Status::IOError("bad page of /table/file")); }),
            ErrorKind::kCorrupt);
  EXPECT_EQ(KindOfDecoding([] { Check(arrow::Status::OutOfMemory("malloc failed")); }),
            ErrorKind::kIo);
}

struct SleepingClock : Clock {
  int64_t NowMillis() override { return now; }
  void SleepMillis(int64_t millis) override { now += millis; }
  int64_t now = 0;
};

TEST(Retrier, AnOutageIsAnnouncedAndWaitedForOnce) {
  const auto runtime = std::make_shared<Runtime>(1);
  OperationContext ctx(runtime);
  const auto clock = std::make_shared<SleepingClock>();
  runtime->clock = clock;
  std::vector<std::string> warnings;
  ctx.warn = [&](const std::string& text) { warnings.push_back(text); };
  Retrier retrier;
  const auto fail_once = [&] {
    const auto throttled = [&] {
      retrier.NoteAnswer();
      throw Unanswered("slow down");
    };
    EXPECT_THROW(retrier.Run(ctx, throttled), Unanswered);
  };
  for (int request = 0; request < 4; ++request) fail_once();
  EXPECT_GE(clock->now, 45'000);
  EXPECT_LT(clock->now, 65'000);
  EXPECT_THAT(warnings, testing::ElementsAre(testing::StartsWith("slow down. Trying again")));

  retrier.Run(ctx, [] {});
  clock->now = 0;
  fail_once();
  EXPECT_GE(clock->now, 45'000);
  EXPECT_EQ(std::ssize(warnings), 2);
}

}  // namespace
}  // namespace parka
