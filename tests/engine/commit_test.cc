// Commits under failing storage, odd clocks and other writers.
#include <algorithm>
#include <fstream>
#include <set>

#include <gmock/gmock.h>

#include "common/error.h"
#include "support/watched_table.h"

namespace parka {
namespace {

class Commit : public WatchedTable, public testing::WithParamInterface<const char*> {
 protected:
  Commit() {
    ctx.warn = [](const std::string&) {};
  }

  void Reset() {
    storage->watch = [](const StorageCall&) {};
    Create(GetParam());
    Write(Rows(0, 2, 1));
  }

  // Runs `other_writer` once, after the next write has planned and before it locks the table.
  void Interpose(const std::function<void()>& other_writer) {
    storage->watch = [other_writer, is_due = true](const StorageCall& call) mutable {
      if (call.action == "lock" && std::exchange(is_due, false)) other_writer();
    };
  }

  const Values before = {{0, 1}, {1, 1}};
  const Values after = {{0, 1}, {1, 2}, {2, 2}};
};

INSTANTIATE_TEST_SUITE_P(, Commit, testing::Values("cow", "mor"));

TEST_P(Commit, LeavesAloneAJavaWriterThatTookTheSameInstant) {
  Reset();
  std::string request;
  storage->watch = [&](const StorageCall& call) {
    if (request.empty() && call.action == "publish" && call.path.ends_with("commit.requested"))
      std::ofstream(request = call.path).close();
  };
  try {
    Write(Rows(0, 2, 2));
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kConflict);
  }
  Write(Rows(2, 2, 2));
  EXPECT_TRUE(std::filesystem::exists(request)) << request;
}

TEST_P(Commit, LeavesTheOldRowsOrTheNewWhicheverCallFails) {
  // If the failure lasts, nothing can be cleaned up, as after a crash.
  for (const bool lasts : {false, true}) {
    std::set<Values> outcomes;
    for (int failing = 0, calls = 1; calls >= failing; ++failing) {
      Reset();
      calls = 0;
      storage->watch = [&](const StorageCall& call) {
        const int number = calls++;
        if (lasts ? number >= failing : number == failing)
          Fail(ErrorKind::kIo, call.action, " ", call.path);
      };
      std::optional<ErrorKind> failure;
      try {
        Write(Rows(1, 2, 2));
      } catch (const Error& error) {
        failure = error.kind();
      }
      storage->watch = [](const StorageCall&) {};
      const Values rows = *outcomes.insert(Read()).first;
      if (failure != ErrorKind::kOutcomeUnknown) {
        ASSERT_EQ(rows, failure ? before : after) << failing;
      }
      ASSERT_NE(failure, ErrorKind::kCorrupt) << failing;
      Write(Rows(1, 2, 2));
      ASSERT_EQ(Read(), after) << failing;
    }
    EXPECT_EQ(outcomes, (std::set{before, after}));
  }
}

TEST_P(Commit, GivesNoFileGroupTheIdOfABucket) {
  // Two of every three numbers would begin a UUID with 00053167.
  runtime->random = [draws = std::make_shared<std::atomic<uint64_t>>()] {
    const uint64_t draw = ++*draws;
    return (draw % 3 == 0 ? 0xFFFF'FFFF'0000'0000 : 0x0005'3167'0000'0000) + draw;
  };
  Create(GetParam());
  Write(Rows(0, 6, 1, 6));
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    if (entry.path().extension() != ".parquet") continue;
    EXPECT_THAT(entry.path().filename().string(), testing::StartsWith("ffffffff-"));
    ++files;
  }
  EXPECT_EQ(files, 6);
}

TEST_P(Commit, MarksAndSyncsEveryFileBeforeItPublishes) {
  Reset();
  std::vector<StorageCall> calls;
  storage->watch = [&](const StorageCall& call) { calls.push_back(call); };
  Write(Rows(1, 2, 2));
  const auto index_of = [&](std::string_view action, const std::string& part) {
    const auto found = std::ranges::find_if(calls, [&](const StorageCall& call) {
      return call.action == action && call.path.find(part) != std::string::npos;
    });
    EXPECT_NE(found, calls.end()) << action << " " << part;
    return found - calls.begin();
  };
  const Table table = Open();
  const Instant& commit = table.timeline().commits().back();
  const std::vector<WriteStat>& files = table.timeline().MetadataOf(commit).files;
  ASSERT_EQ(files.size(), 2);
  const auto completed = std::ranges::find_if(calls, [&](const StorageCall& call) {
    return call.action == "publish" && call.path.ends_with(commit.FileName());
  });
  ASSERT_NE(completed, calls.end());
  for (const WriteStat& file : files) {
    const std::string data = absl::StrCat(path, "/", file.group.partition, "/", file.file_name);
    EXPECT_LT(index_of("publish", "inflight"), index_of("create", file.file_name + ".marker."));
    EXPECT_LT(index_of("sync", file.file_name + ".marker."), index_of("create", data));
    EXPECT_LT(index_of("sync", data), completed - calls.begin());
  }
}

TEST_P(Commit, TimesRiseWhenTheClockStandsStillOrStepsBack) {
  struct SlowClock : Clock {
    int64_t NowMillis() override { return now -= 3; }
    void SleepMillis(int64_t /*millis*/) override {}
    int64_t now = 1741064767891;
  };
  for (const std::string version : {"6", "9"}) {
    runtime->clock = std::make_shared<SlowClock>();
    Options options;
    options.Set(Option::kTableVersion, version);
    Create(GetParam(), options);
    Write(Rows(0, 2, 1));
    Write(Rows(1, 2, 2));
    const std::vector<Instant> commits = Open().timeline().commits();
    ASSERT_EQ(commits.size(), 2);
    EXPECT_THAT(commits[0].time.text(), testing::StartsWith("20250304050607"));
    EXPECT_EQ(commits[0].time < commits[0].completion_time, version == "9");
    EXPECT_LT(commits[0].sort_time(), commits[1].time);
    EXPECT_EQ(Read(), after);
  }
}

TEST_P(Commit, RetriesWhenAnotherWriterChangesItsFileGroup) {
  Create(GetParam());
  Write(Rows(0, 4, 1));
  Interpose([&] { Write(Rows(2, 1, 7)); });
  Write(Rows(0, 1, 5));
  EXPECT_EQ(Read(), (Values{{0, 5}, {1, 1}, {2, 7}, {3, 1}}));
}

TEST_P(Commit, RetriesWhenAnotherWriterInsertsItsKey) {
  Create(GetParam());
  Interpose([&] { Write(Rows(9, 1, 1)); });
  EXPECT_EQ(Write(Rows(9, 1, 2)).rows.updated, 1);
  EXPECT_EQ(Read(), (Values{{9, 2}}));
  EXPECT_EQ(Open().timeline().instants().size(), 2);
}

}  // namespace
}  // namespace parka
