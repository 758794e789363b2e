// Fails and crashes each write and service at every storage call in turn, and then its recovery.
#include <gtest/gtest.h>

#include "core/config/instant_time.h"
#include "core/transaction/rollback.h"
#include "engine/services/clustering.h"
#include "engine/services/compaction.h"
#include "engine/services/recovery.h"
#include "process.h"

namespace parka {
namespace {

using enum Option;

struct Scenario {
  std::string name;
  std::string type;
  // Must be safe to run again.
  std::function<void(const Process&)> run;
  // What it does to the rows. Null for a service that changes none.
  std::optional<Rows> after;
  std::function<void(const Process&)> prepare = [](const Process&) {};
  Form form = Form::kPlain;
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

// NOLINTBEGIN(bugprone-throwing-static-initialization)
const Rows kFirst = {{0, 1}, {1, 1}, {2, 1}};
const Rows kBefore = {{0, 3}, {1, 2}, {2, 1}, {3, 3}};
// NOLINTEND(bugprone-throwing-static-initialization)

InstantTime FirstCommit(const Process& process) {
  return process.Open().timeline().commits()[0].time;
}

std::vector<Scenario> Scenarios() {
  const auto write = [](const Rows& rows, const std::string& operation,
                        const Options& options = {}) {
    return [=](const Process& process) { process.Write(rows, operation, options); };
  };
  const Options tight = OptionsOf({{kCompactDeltaCommits, "1"},
                                   {kCleanVersions, "1"},
                                   {kKeepMinCommits, "2"},
                                   {kKeepMaxCommits, "2"}});
  const auto cluster = [](const Process& process) {
    process.Open().Cluster({}, {OptionsOf({{kClusterSortColumns, "value"}})});
  };
  const auto archive = [=](const Process& process) { process.Open().Archive({tight}); };
  const auto save = [](const Process& process) {
    process.Open().Savepoint({FirstCommit(process)});
  };
  std::vector<Scenario> all;
  for (const std::string type : {"cow", "mor"}) {
    all.insert(
        all.end(),
        {
            {"Upsert", type, write({{1, 5}, {4, 5}}, "upsert"),
             Rows{{0, 3}, {1, 5}, {2, 1}, {3, 3}, {4, 5}}},
            {"Delete", type, write({{0, 0}}, "delete"), Rows{{1, 2}, {2, 1}, {3, 3}}},
            {"Overwrite", type, write({{4, 0}}, "insert_overwrite"), Rows{{1, 2}, {3, 3}, {4, 0}}},
            {"Cluster", type, cluster},
            {"Clean",
             type,
             [=](const Process& process) { process.Open().Clean({}, {tight}); },
             {},
             cluster},
            {"Restore", type, [](const Process& process) { process.Open().Restore(); }, kFirst,
             save},
            {"RollBack", type,
             [](const Process& process) {
               const std::vector<Instant> commits = process.Open().timeline().commits();
               process.Open().RollBack(commits.size() == 3 ? commits.back().time : InstantTime());
             },
             Rows{{0, 1}, {1, 2}, {2, 1}}},
        });
  }
  all.insert(all.end(),
             {
                 {"OverwriteTable", "cow", write({{4, 0}}, "insert_overwrite_table"), Rows{{4, 0}}},
                 {"DropPartition", "mor",
                  [](const Process& process) { process.Open().EmptyPartitions({"p0"}, {}); },
                  Rows{{1, 2}, {3, 3}}},
                 {"Compact", "mor", [](const Process& process) { process.Open().Compact(); }},
                 {"ClusterByPlan",
                  "mor",
                  [](const Process& process) { process.Open().Cluster(); },
                  {},
                  [](const Process& process) { process.Open().Cluster({.only_schedule = true}); }},
                 {"Savepoint", "mor", save},
                 {"Archive", "mor", archive, {}, write({{0, 3}}, "upsert")},
                 {"ArchiveAndMerge",
                  "cow",
                  archive,
                  {},
                  [=](const Process& process) {
                    for (int files = 0; files < 9; ++files) {
                      archive(process);
                      process.Write({{0, 3}}, "upsert", OptionsOf({{kCleanVersions, "9"}}));
                    }
                  }},
                 {"UpsertWithServices", "mor", write({{1, 5}}, "upsert", tight),
                  Rows{{0, 3}, {1, 5}, {2, 1}, {3, 3}}},
             });
  return all;
}

// `names` picks among those of merge-on-read tables. With none, all are taken.
std::vector<Scenario> ScenariosOf(Form form, const std::set<std::string>& names = {}) {
  std::vector<Scenario> picked;
  for (const Scenario& scenario : Scenarios()) {
    if (names.empty() || (scenario.type == "mor" && names.contains(scenario.name)))
      picked.emplace_back(scenario).form = form;
  }
  return picked;
}

// What the next writer or service does about the dead, before its own work.
void RecoverFromCrash(const Process& process) {
  const Table table = process.Open();
  const ServiceRequest request{table.timeline().table_ptr()};
  Recover(request, table.timeline());
  RunCompactionPlans(request);
  RunClusteringPlans(request);
}

class Sweep : public testing::TestWithParam<Scenario> {
 protected:
  struct Attempt {
    MemoryDisk disk;
    std::optional<Error> failure;
    std::string failed_step;  // Empty if the work ended first.
  };

  Sweep() {
    const Process process(start_, 1);
    process.Create(GetParam().type,
                   OptionsOf(GetParam().form).With(OptionsOf({{kSmallFileLimit, "0"}})));
    process.Write(kFirst);
    process.Write({{1, 2}});
    process.Write({{0, 3}, {3, 3}});
    GetParam().prepare(process);
  }

  // A crash is a failure that lasts. One at a read is the same as one at the next change.
  static Attempt Try(const MemoryDisk& disk, int number, bool crashes, uint64_t seed,
                     const std::function<void(const Process&)>& work) {
    Attempt attempt{disk.Copy()};
    Process process(attempt.disk, seed);
    process.on_step = [&, left = number](const Step& step) mutable {
      const bool is_dead = crashes && !attempt.failed_step.empty();
      if (!is_dead && ((crashes && !step.is_mutation) || left-- != 0)) return;
      if (!is_dead) attempt.failed_step = absl::StrCat(step.action, " ", step.path);
      Fail(ErrorKind::kIo, "can't ", step.action, " ", step.path);
    };
    attempt.failure = FailureOf([&] { work(process); });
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

  static Rows after() { return GetParam().after.value_or(kBefore); }

  static Rows CheckOutcome(MemoryDisk& disk, const std::optional<Error>& failure) {
    Rows rows = Process(disk, 3).Read();
    if (failure && failure->kind() == ErrorKind::kOutcomeUnknown) {
      EXPECT_TRUE(rows == kBefore || rows == after());
    } else {
      EXPECT_EQ(rows, failure ? kBefore : after());
    }
    EXPECT_TRUE(!failure || failure->kind() != ErrorKind::kCorrupt) << failure.value().what();
    return rows;
  }

  static void CheckRunsAgain(MemoryDisk disk) {
    const Process process(disk, 4);
    GetParam().run(process);
    EXPECT_EQ(process.Read(), after());
    for (const Finding& finding : process.Open().Check()) ADD_FAILURE() << finding.problem;
  }

  void SweepRecovery(const MemoryDisk& crashed, const Rows& settled) {
    for (int number = 0; !HasFailure(); ++number) {
      const Attempt attempt = Try(crashed, number, /*crashes=*/true, 5, RecoverFromCrash);
      SCOPED_TRACE("and then at " + attempt.failed_step);
      for (MemoryDisk& disk : Aftermaths(attempt.disk)) {
        if (!IsNew(disk, recovered_)) continue;
        const Process process(disk, 6);
        EXPECT_EQ(process.Read(), settled);
        RecoverFromCrash(process);
        EXPECT_EQ(process.Read(), settled);
        EXPECT_EQ(process.Open().timeline().Pending().size(), 0);
        // What the dead process deleted must not come back either.
        disk.CutPower([] { return false; });
        EXPECT_EQ(FindOrphans(Process(disk, 7).Open().context()).size(), 0);
      }
      if (attempt.failed_step.empty()) break;
    }
  }

  // Lock files and markers decide nothing, so disks that differ only in them count as one.
  static bool IsNew(const MemoryDisk& disk, std::set<std::string>& seen) {
    MemoryDisk essence{disk.files, disk.synced_files};
    for (MemoryDisk::Files* files : {&essence.files, &essence.synced_files}) {
      std::erase_if(*files, [](const auto& entry) {
        return entry.first.ends_with("/lock") || entry.first.find("/.temp/") != std::string::npos;
      });
    }
    return seen.insert(essence.Fingerprint()).second;
  }

  MemoryDisk start_;
  std::set<std::string> recovered_;
};

const auto kName = [](const testing::TestParamInfo<Scenario>& info) {
  return absl::StrCat(info.param.name, "_", info.param.type, "_", NameOf(info.param.form));
};
INSTANTIATE_TEST_SUITE_P(, Sweep, testing::ValuesIn(Scenarios()), kName);
INSTANTIATE_TEST_SUITE_P(Old, Sweep,
                         testing::ValuesIn(ScenariosOf(Form::kVersion6, {"Upsert", "RollBack"})),
                         kName);
INSTANTIATE_TEST_SUITE_P(LongOld, Sweep, testing::ValuesIn(ScenariosOf(Form::kVersion6)), kName);
INSTANTIATE_TEST_SUITE_P(Version2, Sweep,
                         testing::ValuesIn(ScenariosOf(Form::kVersion2, {"Upsert"})), kName);
INSTANTIATE_TEST_SUITE_P(LongHudi0Version2, Sweep, testing::ValuesIn(ScenariosOf(Form::kVersion2)),
                         kName);
INSTANTIATE_TEST_SUITE_P(LongHudi0Version5, Sweep, testing::ValuesIn(ScenariosOf(Form::kVersion5)),
                         kName);
INSTANTIATE_TEST_SUITE_P(LongHudi0Indexed, Sweep,
                         testing::ValuesIn(ScenariosOf(Form::kIndexedVersion5,
                                                       {"Upsert", "Compact", "RollBack"})),
                         kName);
INSTANTIATE_TEST_SUITE_P(LongIndexed, Sweep,
                         testing::ValuesIn(ScenariosOf(Form::kIndexed,
                                                       {"Upsert", "Delete", "Compact", "Clean",
                                                        "RollBack", "Restore"})),
                         kName);

TEST_P(Sweep, OneCallFails) {
  std::set<std::string> seen;
  for (int number = 0; !HasFailure(); ++number) {
    Attempt attempt = Try(start_, number, /*crashes=*/false, 2, GetParam().run);
    SCOPED_TRACE(attempt.failed_step);
    CheckOutcome(attempt.disk, attempt.failure);
    if (seen.insert(attempt.disk.Fingerprint()).second) CheckRunsAgain(attempt.disk);
    if (attempt.failed_step.empty()) break;
  }
  EXPECT_GT(seen.size(), 3);
}

TEST_P(Sweep, ItCrashesAndThenItsRecoveryDoes) {
  std::set<std::string> seen;
  std::set<Rows> outcomes;
  for (int number = 0; !HasFailure(); ++number) {
    const Attempt attempt = Try(start_, number, /*crashes=*/true, 2, GetParam().run);
    SCOPED_TRACE("crashed at " + attempt.failed_step);
    for (MemoryDisk& disk : Aftermaths(attempt.disk)) {
      const Rows rows = *outcomes.insert(CheckOutcome(disk, attempt.failure)).first;
      if (!IsNew(disk, seen)) continue;
      CheckRunsAgain(disk.Copy());
      // An outcome that isn't synced yet may still go either way.
      MemoryDisk bare = disk.Copy();
      bare.CutPower([] { return false; });
      if (Process(bare, 3).Read() == rows) SweepRecovery(disk, rows);
    }
    if (attempt.failed_step.empty()) break;
  }
  EXPECT_EQ(outcomes, (std::set{kBefore, after()}));
}

}  // namespace
}  // namespace parka
