// A table that is only ever written to must not grow dearer.
#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include "core/config/instant_time.h"
#include "process.h"

namespace parka {
namespace {

struct Window {
  double calls = 0;
  double entries_listed = 0;
  double bytes = 0;
  size_t max_files = 0;
};

class SteadyState : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, SteadyState, testing::Values("cow", "mor"));

// Services come round every few commits, so costs are averaged over a hundred.
TEST_P(SteadyState, TheLastCommitCostsWhatTheHundredthDid) {
  const char* wanted = std::getenv("PARKA_COMMITS");
  const int commits = wanted == nullptr ? 1200 : std::stoi(wanted);
  constexpr int kWindow = 100;
  MemoryDisk disk;
  Process process(disk, 1);
  process.Create(GetParam());
  std::vector<Window> windows(commits / kWindow + 1);
  Rows rows;
  for (int commit = 0; commit < std::ssize(windows) * kWindow; ++commit) {
    Window& window = windows[commit / kWindow];
    process.on_step = [&](const Step& step) {
      window.calls += 1;
      (step.action == "go on listing" ? window.entries_listed : window.bytes) +=
          static_cast<double>(step.amount);
    };
    *process.clock->now += kMinute;
    process.Write({{commit % 10, rows[commit % 10] = commit}});
    window.max_files = std::max(window.max_files, disk.files.size());
  }
  const Window& early = windows[1];
  // Once in 10,000 commits the archive merges all its files, which no hundred should answer for.
  constexpr int kLateWindows = 10;
  Window late;
  for (const Window& window : std::span(windows).last(kLateWindows)) {
    late = {late.calls + window.calls / kLateWindows,
            late.entries_listed + window.entries_listed / kLateWindows,
            late.bytes + window.bytes / kLateWindows, std::max(late.max_files, window.max_files)};
  }
  RecordProperty("ratios", absl::StrCat("calls ", late.calls / early.calls, ", entries ",
                                        late.entries_listed / early.entries_listed, ", bytes ",
                                        late.bytes / early.bytes, ", files ", early.max_files,
                                        " to ", late.max_files));
  EXPECT_LE(late.calls, 1.5 * early.calls);
  EXPECT_LE(late.entries_listed, 1.5 * early.entries_listed);
  EXPECT_LE(late.bytes, 1.5 * early.bytes);
  EXPECT_LE(late.max_files, early.max_files * 5 / 4);
  EXPECT_EQ(process.Read(), rows);
  EXPECT_EQ(process.warnings, std::vector<std::string>());
}

TEST_P(SteadyState, TheDefaultsKeepTenCommitsAndAnHour) {
  for (const auto& [minutes_apart, retained] : {std::pair(2, 30), std::pair(60, 10)}) {
    MemoryDisk disk;
    const Process process(disk, 1);
    process.Create(GetParam());
    std::vector<InstantTime> instants;
    for (int commit = 0; commit < 60; ++commit) {
      *process.clock->now += minutes_apart * kMinute;
      instants.push_back(process.Write({{0, commit}}).instant);
    }
    // Compactions are commits too.
    const int oldest =
        60 - (minutes_apart == 60 && GetParam() == std::string("mor") ? 8 : retained);
    EXPECT_EQ(process.Read({.as_of = instants[oldest].text()}), (Rows{{0, oldest}}));
    EXPECT_THROW(process.Read({.as_of = instants[oldest - 15].text()}), Error);
  }
}

TEST_P(SteadyState, AReaderThatTheCleanerOvertakesGetsAnErrorAndNotFewerRows) {
  MemoryDisk disk;
  const Process process(disk, 1);
  process.Create(GetParam(), OptionsOf({{Option::kKeepMinCommits, "2"}}));
  for (const int64_t id : {0, 1, 1, 1}) process.Write({{id, 1}});
  process.Open().Archive();
  const Table stale = process.Open();
  process.Write({{0, 2}}, "insert_overwrite", OptionsOf({{Option::kCleanVersions, "1"}}));
  EXPECT_THROW(process.RowsOf(stale), Error);
}

TEST_P(SteadyState, AWriterThatARestoreOvertakesGoesOn) {
  MemoryDisk disk;
  const Process process(disk, 1);
  process.Create(GetParam());
  process.Write({{0, 1}});
  process.Open().Savepoint();
  process.Write({{1, 1}});
  process.Write({{9, 0}}, "delete");  // With no files, so that the writer looks further back.
  const Table stale = process.Open();
  stale.snapshot();
  process.Open().Restore();
  stale.Write(Process::InputOf({{2, 1}}), {});
  EXPECT_EQ(process.Read(), (Rows{{0, 1}, {2, 1}}));
}

TEST(Version6, AWriterWhoseLogGoesWithARolledBackCompactionWritesAgain) {
  MemoryDisk disk;
  Process other(disk, 1);
  other.Create("mor", OptionsOf(Form::kVersion6).With(OptionsOf({{Option::kSmallFileLimit, "0"}})));
  other.Write({{0, 1}});
  other.Write({{0, 2}});
  const InstantTime plan = other.Open().Compact({.only_schedule = true}).instants.at(0);

  Process writer(disk, 2);
  writer.clock->now = other.clock->now;
  bool has_log = false;
  bool is_rolled_back = false;
  writer.on_step = [&](const Step& step) {
    has_log = has_log || (step.action == "finish" &&
                          step.path.find(plan.text() + ".log.") != std::string::npos);
    if (has_log && step.action == "lock" && !std::exchange(is_rolled_back, true))
      other.Open().RollBack(plan);
  };
  writer.Write({{0, 3}});
  EXPECT_TRUE(is_rolled_back);
  EXPECT_EQ(other.Read(), (Rows{{0, 3}}));
}

class ArchiveMerge : public testing::Test {
 protected:
  // Leaves a version 6 table whose next archival merges files.
  ArchiveMerge() {
    const Process process(start_, 1);
    process.Create("cow", OptionsOf(Form::kVersion6));
    for (int64_t value = 0; value < 40; ++value) {
      instants_.push_back(process.Write({{0, value}}).instant);
      MemoryDisk copy = start_.Copy();
      Archive(Process(copy, 2));
      if (ArchiveFiles(copy) < ArchiveFiles(start_)) return;
      Archive(process);
    }
    ADD_FAILURE() << "no archival merged files";
  }

  static void Archive(const Process& process) {
    process.Open().Archive(
        {OptionsOf({{Option::kKeepMinCommits, "2"}, {Option::kKeepMaxCommits, "2"}})});
  }

  static int64_t ArchiveFiles(const MemoryDisk& disk) {
    return std::ranges::count_if(disk.files, [](const auto& file) {
      return file.first.find(".commits_.archive.") != std::string::npos;
    });
  }

  static std::vector<InstantTime> History(const Process& process) {
    std::vector<InstantTime> times;
    const Table table = process.Open();
    for (const Instant& commit : table.timeline().CommitsWithArchive())
      times.push_back(commit.time);
    return times;
  }

  MemoryDisk start_;
  std::vector<InstantTime> instants_;
};

TEST_F(ArchiveMerge, ACrashAtAnyStepLosesNoCommit) {
  for (int number = 0;; ++number) {
    MemoryDisk disk = start_.Copy();
    Process dying(disk, 2);
    dying.on_step = [left = number](const Step& step) mutable {
      if (step.is_mutation) --left;
      if (left < 0) Fail(ErrorKind::kIo, "it dies");
    };
    const bool died = FailureOf([&] { Archive(dying); }).has_value();
    disk.CutPower([turn = number]() mutable { return turn++ % 2 == 0; });
    const Process next(disk, 3);
    EXPECT_EQ(History(next), instants_) << number;
    Archive(next);
    EXPECT_EQ(History(next), instants_) << number;
    if (!died) break;
  }
}

TEST_F(ArchiveMerge, AReaderThatItOvertakesMissesNoCommit) {
  for (int number = 0, left = -1; left < 0; ++number) {
    MemoryDisk disk = start_.Copy();
    Process reader(disk, 3);
    left = number;
    reader.on_step = [&](const Step& step) {
      if (step.path.find("/archived") != std::string::npos && left-- == 0)
        Archive(Process(disk, 2));
    };
    EXPECT_EQ(History(reader), instants_) << number;
  }
}

}  // namespace
}  // namespace parka
