// Fails and crashes a change of table version at every storage call, and reads and writes beside
// it.

#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/config/instant_time.h"
#include "process.h"

namespace parka {
namespace {

using enum Option;
using testing::HasSubstr;

struct Change {
  int from;
  int to;
  std::string type;
  bool is_indexed = false;
};

std::string NameOf(const Change& change) {
  return absl::StrCat(change.from, "_to_", change.to, "_", change.type,
                      change.is_indexed ? "_Indexed" : "");
}

void PrintTo(const Change& change, std::ostream* out) { *out << NameOf(change); }

std::vector<Change> AllChanges() {
  std::vector<Change> all;
  for (const int from : {6, 8, 9}) {
    for (const int to : {6, 8, 9}) {
      if (from != to) all.insert(all.end(), {{from, to, "cow", true}, {from, to, "mor", true}});
    }
  }
  all.insert(all.end(), {{2, 6, "mor", false}, {5, 9, "mor", false}, {6, 5, "mor", false}});
  return all;
}

// A table with an archive, a compaction, a savepoint, and logs on either side of them.
class VersionChangeTest : public testing::TestWithParam<Change> {
 protected:
  struct Attempt {
    MemoryDisk disk;
    std::optional<Error> failure;
    std::string failed_step;  // Empty if the work ended first.
  };

  VersionChangeTest() {
    const Process process(start_, 1);
    Options options = OptionsOf(GetParam().is_indexed ? Form::kIndexed : Form::kPlain);
    options.Set(kTableVersion, absl::StrCat(GetParam().from));
    process.Create(GetParam().type, options);
    std::vector<InstantTime> times = {process.Write({{0, 1}, {2, 1}}).instant,
                                      process.Write({{0, 2}}).instant};
    process.Open().Compact();
    times.push_back(process.Write({{0, 3}}).instant);
    process.Open().Archive({OptionsOf({{kKeepMinCommits, "2"}, {kKeepMaxCommits, "2"}})});
    process.Open().Savepoint();
    times.push_back(process.Write({{0, 4}, {2, 4}}).instant);
    for (const InstantTime& time : times) {
      history_.push_back({{.as_of = time.text()}, process.Read({.as_of = time.text()})});
      // Between two commits, where both clocks agree.
      const Query since{.since = process.Open().timeline().SortTimeOf(time).text()};
      history_.push_back({since, process.Read(since)});
    }
    indexes_ = process.Open().config().indexes;
  }

  static Rows rows() { return {{0, 4}, {2, 4}}; }

  static void Run(const Process& process) { process.Open().Upgrade(GetParam().to); }

  // A crash is a failure that lasts.
  static Attempt Try(const MemoryDisk& disk, int number, bool crashes, uint64_t seed) {
    Attempt attempt{disk.Copy()};
    Process process(attempt.disk, seed);
    process.clock->skew = kMinute / 2;
    process.on_step = [&, left = number](const Step& step) mutable {
      const bool is_dead = crashes && !attempt.failed_step.empty();
      if (!is_dead && ((crashes && !step.is_mutation) || left-- != 0)) return;
      if (!is_dead) attempt.failed_step = absl::StrCat(step.action, " ", step.path);
      Fail(ErrorKind::kIo, "can't ", step.action, " ", step.path);
    };
    attempt.failure = FailureOf([&] { Run(process); });
    return attempt;
  }

  // What a crash may leave: all, only what was synced, and each half of the rest.
  static std::vector<MemoryDisk> Aftermaths(const MemoryDisk& disk) {
    std::vector<MemoryDisk> disks = {disk.Copy(), disk.Copy(), disk.Copy(), disk.Copy()};
    disks[1].CutPower([] { return false; });
    for (const int parity : {0, 1})
      disks[2 + parity].CutPower([turn = parity]() mutable { return turn++ % 2 == 0; });
    return disks;
  }

  // Lock files and markers decide nothing, so disks that differ only in them count as one.
  bool IsNew(const MemoryDisk& disk) {
    MemoryDisk essence{disk.files, disk.files};
    const auto is_idle = [](const auto& entry) {
      return entry.first.ends_with("/lock") || entry.first.find("/.temp/") != std::string::npos;
    };
    std::erase_if(essence.files, is_idle);
    std::erase_if(essence.synced_files, is_idle);
    // The properties of two versions may have the same size.
    MemoryDisk copy = disk.Copy();
    const int version = Process(copy, 3).Open().config().version;
    return seen_.insert(absl::StrCat(version, essence.Fingerprint())).second;
  }

  static std::string Command() {
    return absl::StrCat("`parka upgrade ", kTablePath, " --to ", GetParam().to, "`");
  }

  // The rows can always be read. The past may have to wait, but is never wrong.
  void CheckUnfinished(MemoryDisk& disk) const {
    const Process process(disk, 3);
    const Table table = process.Open();
    EXPECT_EQ(process.RowsOf(table), rows());
    for (const auto& [query, expected] : history_) {
      Rows found = expected;
      const auto failure = FailureOf([&] { found = process.RowsOf(table, query); });
      EXPECT_EQ(found, expected);
      if (failure) {
        EXPECT_THAT(failure->what(), HasSubstr(Command()));
      }
    }
  }

  void CheckFinishes(MemoryDisk disk) const {
    const Process process(disk, 4);
    process.clock->skew = kMinute;
    Rows expected = rows();
    if (process.Open().config().properties.contains("parka.upgrade.to")) {
      const auto failure = FailureOf([&] { process.Write({{0, 9}}); });
      EXPECT_THAT(failure ? failure->what() : "", HasSubstr(Command()));
    }
    Run(process);
    const Table table = process.Open();
    EXPECT_EQ(table.config().version, GetParam().to);
    EXPECT_EQ(table.config().indexes, indexes_);
    for (const auto& [query, past] : history_) EXPECT_EQ(process.RowsOf(table, query), past);
    for (const auto& [path, file] : disk.files) {
      const bool is_of_other_layout = GetParam().to <= 6
                                          ? path.starts_with("/table/.hoodie/timeline/")
                                          : path.starts_with("/table/.hoodie/2") ||
                                                path.starts_with("/table/.hoodie/archived/");
      EXPECT_FALSE(is_of_other_layout || path.ends_with(".parka-upgrade")) << path;
    }
    process.Write({{0, 5}, {4, 5}});
    expected[0] = expected[4] = 5;
    EXPECT_EQ(process.Read(), expected);
    for (const Finding& finding : process.Open().Check())
      EXPECT_FALSE(finding.is_error) << finding.problem;
  }

  MemoryDisk start_;
  std::vector<std::pair<Query, Rows>> history_;
  std::vector<std::string> indexes_;
  std::set<std::string> seen_;
};

class UpgradeSweep : public VersionChangeTest {};
class UpgradeFailures : public VersionChangeTest {};

const auto kChangeName = [](const testing::TestParamInfo<Change>& info) {
  return NameOf(info.param);
};
INSTANTIATE_TEST_SUITE_P(, UpgradeSweep, testing::Values(Change{6, 9, "mor"}, Change{9, 6, "mor"}),
                         kChangeName);
INSTANTIATE_TEST_SUITE_P(LongIndexed, UpgradeSweep, testing::ValuesIn(AllChanges()), kChangeName);
INSTANTIATE_TEST_SUITE_P(LongIndexed, UpgradeFailures, testing::ValuesIn(AllChanges()),
                         kChangeName);

TEST_P(UpgradeSweep, ItCrashes) {
  std::set<int> versions;
  for (int number = 0; !HasFailure(); ++number) {
    const Attempt attempt = Try(start_, number, /*crashes=*/true, 2);
    SCOPED_TRACE("crashed at " + attempt.failed_step);
    for (MemoryDisk& disk : Aftermaths(attempt.disk)) {
      if (!attempt.failure) {
        EXPECT_EQ(Process(disk, 3).Open().config().version, GetParam().to);
      }
      if (!IsNew(disk)) continue;
      versions.insert(Process(disk, 3).Open().config().version);
      CheckUnfinished(disk);
      CheckFinishes(disk.Copy());
    }
    if (attempt.failed_step.empty()) break;
  }
  EXPECT_EQ(versions, (std::set{GetParam().from, GetParam().to}));
}

// The reader stops at each of its storage calls in turn, until the whole change is over.
TEST_P(UpgradeSweep, AReaderIsOvertaken) {
  const auto& [query, expected] = history_.at(4);
  int conflicts = 0;
  for (int number = 0, left = -1; left < 0 && !HasFailure(); ++number) {
    MemoryDisk disk = start_.Copy();
    Process reader(disk, 5);
    left = number;
    reader.on_step = [&](const Step&) {
      if (left-- == 0) Run(Process(disk, 6));
    };
    Rows found = expected;
    const auto failure = FailureOf([&] { found = reader.Read(query); });
    EXPECT_EQ(found, expected) << number;
    if (!failure) continue;
    ++conflicts;
    // As when a clean overtakes it, a file may go between its listing and its read.
    EXPECT_THAT(failure->kind(), testing::AnyOf(ErrorKind::kConflict, ErrorKind::kNotFound))
        << failure->what();
  }
  EXPECT_EQ(conflicts > 0, (GetParam().from <= 6) != (GetParam().to <= 6));
}

// Either the change is refused, or the write is, or it commits in the form that the table then has.
TEST_P(UpgradeSweep, AWriterIsOvertaken) {
  std::set<bool> were_refused;
  for (int number = 0, left = -1; left < 0 && !HasFailure(); ++number) {
    MemoryDisk disk = start_.Copy();
    Process writer(disk, 5);
    std::optional<Error> refusal;
    left = number;
    writer.on_step = [&](const Step&) {
      const bool holds_lock = disk.locks.contains({"/table/.hoodie", nullptr});
      if (holds_lock || left-- != 0) return;
      refusal = FailureOf([&] { Run(Process(disk, 6)); });
      were_refused.insert(refusal.has_value());
    };
    const auto failure = FailureOf([&] { writer.Write({{0, 7}}); });
    SCOPED_TRACE(number);
    if (refusal) {
      EXPECT_THAT(refusal->what(), HasSubstr("a live process"));
    }
    if (failure) {
      EXPECT_EQ(failure->kind(), ErrorKind::kConflict) << failure->what();
    }
    const Process process(disk, 7);
    EXPECT_EQ(process.Read(), (Rows{{0, failure ? 4 : 7}, {2, 4}}));
    EXPECT_EQ(process.Open().timeline().Pending().size(), 0);
  }
  EXPECT_EQ(were_refused, (std::set{false, true}));
}

TEST_P(UpgradeFailures, OneCallFails) {
  for (int number = 0; !HasFailure(); ++number) {
    Attempt attempt = Try(start_, number, /*crashes=*/false, 2);
    SCOPED_TRACE(attempt.failed_step);
    if (attempt.failure) {
      EXPECT_EQ(Process(attempt.disk, 3).Read(), rows());
    } else {
      EXPECT_EQ(Process(attempt.disk, 3).Open().config().version, GetParam().to);
    }
    if (IsNew(attempt.disk)) {
      CheckUnfinished(attempt.disk);
      CheckFinishes(attempt.disk.Copy());
    }
    if (attempt.failed_step.empty()) break;
  }
}

// The steps are too many for every pair, so each sweep takes every few of them.
TEST_P(UpgradeFailures, ItCrashesAndThenItsSecondRunDoes) {
  constexpr int kStride = 13;
  for (int first = 0; !HasFailure(); first += kStride) {
    const Attempt crashed = Try(start_, first, /*crashes=*/true, 2);
    if (crashed.failed_step.empty()) break;
    SCOPED_TRACE("crashed at " + crashed.failed_step);
    for (int second = first / kStride % kStride; !HasFailure(); second += kStride) {
      Attempt again = Try(crashed.disk, second, /*crashes=*/true, 8);
      if (again.failed_step.empty()) break;
      SCOPED_TRACE("and then at " + again.failed_step);
      again.disk.CutPower([] { return false; });
      if (!IsNew(again.disk)) continue;
      CheckUnfinished(again.disk);
      CheckFinishes(again.disk.Copy());
    }
  }
}

}  // namespace
}  // namespace parka
