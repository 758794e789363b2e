// Below table version 8, a log's name doesn't say which write it is of. So a reader lists the logs
// of unfinished writes too, and must tell their removal from the loss of a log that it needs.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include "format/log/log_file.h"
#include "process.h"

namespace parka {
namespace {

class VanishingLogs : public testing::Test {
 protected:
  VanishingLogs() {
    reader_.Create("mor", OptionsOf(Form::kVersion6)
                              .With(OptionsOf({{Option::kKeepMinCommits, "2"},
                                               {Option::kCompactInline, "false"},
                                               {Option::kSmallFileLimit, "0"}})));
    reader_.Write({{0, 1}});
  }

  // Runs a write that gives up once it has written its log, and `meanwhile` just before that.
  void WriteAndGiveUp(const std::function<void()>& meanwhile) {
    Process writer(disk_, 2);
    writer.clock->now = reader_.clock->now;
    bool has_logged = false;
    bool has_given_up = false;
    writer.on_step = [&](const Step& step) {
      has_logged = has_logged || (step.is_mutation && absl::StrContains(step.path, "/p0/."));
      if (!has_logged || step.path != absl::StrCat(kTablePath, "/.hoodie") ||
          std::exchange(has_given_up, true))
        return;
      meanwhile();
      Fail(ErrorKind::kIo, "it gives up");
    };
    EXPECT_THROW(writer.Write({{0, 9}}), Error);
  }

  // Leaves the first commits of the group in partition p0 only in the archive.
  void ArchiveEarlierCommits() {
    const InstantTime last = reader_.Open().snapshot().timeline->commits().back().time;
    for (const int64_t value : {1, 2, 3}) reader_.Write({{1, value}});
    reader_.Open().Archive();
    EXPECT_TRUE(reader_.Open().snapshot().timeline->IsArchived(last));
  }

  std::string OnlyLog() const {
    std::vector<std::string> logs;
    for (const auto& [path, unused] : disk_.files) {
      if (absl::StrContains(path, "/p0/") && absl::StrContains(path, ".log.")) logs.push_back(path);
    }
    EXPECT_EQ(logs.size(), 1);
    return logs.at(0);
  }

  int64_t CountRows(const Splits& splits) const {
    int64_t rows = 0;
    ReadInOrder(splits, reader_.ctx, [&](const BatchPtr& batch) { rows += batch->num_rows(); });
    return rows;
  }

  void ExpectLogIsMissed(const Splits& splits, const std::string& log) const {
    const std::optional<Error> error = FailureOf([&] { CountRows(splits); });
    EXPECT_EQ(error ? error->what() : "", absl::StrCat(log, " does not exist"));
  }

  MemoryDisk disk_;
  Process reader_{disk_, 1};
};

TEST_F(VanishingLogs, AReaderOutlastsAWriteThatWasUnderWay) {
  Splits splits;
  WriteAndGiveUp([&] { splits = reader_.Open().Read().Plan({0}); });
  EXPECT_EQ(splits.files, 2);
  EXPECT_EQ(CountRows(splits), 1);
}

TEST_F(VanishingLogs, AReaderOutlastsAWriteThatBeganAfterIt) {
  const Table table = reader_.Open();
  table.snapshot();
  Splits splits;
  WriteAndGiveUp([&] { splits = table.Read().Plan({0}); });
  EXPECT_EQ(splits.files, 2);
  EXPECT_EQ(CountRows(splits), 1);
}

TEST_F(VanishingLogs, AlsoInASliceWhoseCommitsAreArchived) {
  ArchiveEarlierCommits();
  const Table table = reader_.Open();
  table.snapshot();
  Splits splits;
  WriteAndGiveUp([&] { splits = table.Read().Plan({0}); });
  EXPECT_EQ(splits.files, 5);
  EXPECT_EQ(CountRows(splits), 2);
}

TEST_F(VanishingLogs, ACommittedLogIsMissed) {
  reader_.Write({{0, 2}});
  const Splits splits = reader_.Open().Read().Plan({0});
  const std::string log = OnlyLog();
  disk_.files.erase(log);
  ExpectLogIsMissed(splits, log);
}

TEST_F(VanishingLogs, SoIsOneWhoseCommitIsNoLongerOnRecord) {
  reader_.Write({{0, 2}});
  ArchiveEarlierCommits();
  std::erase_if(disk_.files,
                [](const auto& file) { return absl::StrContains(file.first, "archive"); });
  const Splits splits = reader_.Open().Read().Plan({0});
  const std::string log = OnlyLog();
  disk_.files.erase(log);
  ExpectLogIsMissed(splits, log);
}

TEST_F(VanishingLogs, SoIsOneWhoseCommitFileIsEmpty) {
  const InstantTime time = reader_.Write({{0, 2}}).instant;
  disk_.files.at(absl::StrCat(kTablePath, "/.hoodie/", time, ".deltacommit"))->bytes.clear();
  *reader_.clock->now += kMinute;
  const std::string log = OnlyLog();
  const Splits while_active = reader_.Open().Read().Plan({0});
  ArchiveEarlierCommits();
  const Splits once_archived = reader_.Open().Read().Plan({0});
  disk_.files.erase(log);
  ExpectLogIsMissed(while_active, log);
  ExpectLogIsMissed(once_archived, log);
}

// Java renames a log when it unschedules the compaction that the log was named for.
TEST_F(VanishingLogs, SoIsOneThatWasRenamedSinceItsCommit) {
  reader_.Write({{0, 2}});
  const std::string first_log = OnlyLog();
  const InstantTime plan = reader_.Open().Compact({.only_schedule = true}).instants.at(0);
  reader_.Write({{0, 3}});
  const std::string renamed = absl::StrReplaceAll(first_log, {{".log.1_", ".log.2_"}});
  for (const auto& [path, file] : MemoryDisk::Files(disk_.files)) {
    if (!absl::StrContains(path, plan.text())) continue;
    if (absl::StrContains(path, plan.text() + ".log.")) disk_.files[renamed] = file;
    disk_.files.erase(path);
  }
  EXPECT_EQ(reader_.Read(), (Rows{{0, 3}}));
  const Splits splits = reader_.Open().Read().Plan({0});
  disk_.files.erase(renamed);
  ExpectLogIsMissed(splits, renamed);
}

// No commit names a rollback's log, and without it the blocks that it cancels would be read.
TEST_F(VanishingLogs, SoIsOneThatCancelsAFailedWrite) {
  const InstantTime failed = reader_.Write({{0, 2}}).instant;
  std::erase_if(disk_.files, [&](const auto& file) {
    return absl::StrContains(file.first, "/.hoodie/" + failed.text());
  });
  const std::string log = absl::StrReplaceAll(OnlyLog(), {{".log.1_", ".log.2_"}});
  StringFile commands((disk_.files[log] = std::make_shared<MemoryDisk::File>())->bytes);
  WriteLogBlock(BlockType::kCommand,
                {{BlockKey::kInstant, failed.text()},
                 {BlockKey::kTargetInstant, failed.text()},
                 {BlockKey::kCommand, "0"}},
                "", commands);
  *reader_.clock->now += kMinute;
  ArchiveEarlierCommits();
  EXPECT_EQ(reader_.Read(), (Rows{{0, 1}, {1, 3}}));
  const Splits splits = reader_.Open().Read().Plan({0});
  disk_.files.erase(log);
  ExpectLogIsMissed(splits, log);
}

}  // namespace
}  // namespace parka
