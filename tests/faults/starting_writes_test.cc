// Writes beside a Java writer that has taken an earlier instant, and is slow to show it.
#include <gtest/gtest.h>

#include "core/config/instant_time.h"
#include "core/transaction/heartbeat.h"
#include "process.h"

namespace parka {
namespace {

class JavaIsStarting : public testing::TestWithParam<std::tuple<const char*, const char*>> {
 protected:
  JavaIsStarting() {
    const auto& [type, version] = GetParam();
    process.Create(type, OptionsOf({{Option::kTableVersion, version}}));
    process.Write({{1, 1}});
    *process.clock->now += kMinute;
    table = process.Open().context();
    javas = table->InstantTimeAt(*process.clock->now - 100);
  }

  void AddFile(const std::string& path) {
    disk.files[path] = std::make_shared<MemoryDisk::File>("", 0, *process.clock->now);
  }
  void AddHeartbeat() { AddFile(HeartbeatPath(*table, javas)); }
  void AddInstant(InstantState state) {
    const Action action = table->config.merge_on_read ? Action::kDeltaCommit : Action::kCommit;
    AddFile(table->TimelinePathOf(Instant{.time = javas, .action = action}.In(state).FileName()));
  }

  // Java gets as far as `state` during the write, or with none only to its heartbeat. It goes on
  // when Parka waits.
  void ExpectWriteToGiveWay(std::optional<InstantState> state) {
    bool has_begun = false;
    process.on_step = [&](const Step& step) {
      if (!step.path.ends_with(".parquet") || step.action != "finish" ||
          std::exchange(has_begun, true))
        return;
      AddHeartbeat();
      if (state) AddInstant(*state);
    };
    // What Java would take for completed before it began, and so not check for conflicts.
    std::optional<Rows> seen_by_java;
    process.clock->on_sleep = [&] {
      if (!has_begun || seen_by_java) return;
      seen_by_java = Process(disk, 2).Read();
      AddInstant(InstantState::kRequested);
      AddInstant(InstantState::kInflight);
    };
    process.Write({{0, 1}});
    EXPECT_EQ(seen_by_java, (Rows{{1, 1}}));
    EXPECT_EQ(process.Read(), (Rows{{0, 1}, {1, 1}}));
  }

  int64_t MillisToWrite() {
    const int64_t start = *process.clock->now;
    process.Write({{0, 1}});
    EXPECT_EQ(process.Read(), (Rows{{0, 1}, {1, 1}}));
    return *process.clock->now - start;
  }

  MemoryDisk disk;
  Process process{disk, 1};
  TableContextPtr table;
  InstantTime javas;
};

INSTANTIATE_TEST_SUITE_P(, JavaIsStarting,
                         testing::Combine(testing::Values("cow", "mor"),
                                          testing::Values("5", "6", "8")));

TEST_P(JavaIsStarting, AWriteGivesWayToARequestThatComesLate) {
  ExpectWriteToGiveWay(InstantState::kRequested);
}

TEST_P(JavaIsStarting, AWriteGivesWayToARequestThatComesHalfAMinuteLate) {
  *process.clock->now += kMinute / 2;
  ExpectWriteToGiveWay(InstantState::kRequested);
}

TEST_P(JavaIsStarting, AWriteGivesWayToAHeartbeatAlone) { ExpectWriteToGiveWay(std::nullopt); }

TEST_P(JavaIsStarting, TheWaitForARequestThatNeverComesEndsAfterTenSeconds) {
  AddHeartbeat();
  process.clock->on_sleep = [&] { AddHeartbeat(); };
  EXPECT_NEAR(static_cast<double>(MillisToWrite()), 10'000, 1'000);
}

TEST_P(JavaIsStarting, NothingWaitsForTheHeartbeatOfAnInstantThatWasRolledBack) {
  AddInstant(InstantState::kRequested);
  AddInstant(InstantState::kInflight);
  process.Open().RollBack(javas);
  AddHeartbeat();
  EXPECT_LT(MillisToWrite(), 1'000);
}

}  // namespace
}  // namespace parka
