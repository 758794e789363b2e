// Random writers, readers and services that pause, fail and die, checked against a model.
#include <algorithm>
#include <cstdlib>

#include <gtest/gtest.h>

#include "core/config/instant_time.h"
#include "core/timeline/rollback_records.h"
#include "ledger.h"
#include "process.h"
#include "scheduler.h"

namespace parka {
namespace {

using enum Option;

constexpr int kKeys = 6;
constexpr int kProcesses = 3;
constexpr int kRounds = 2;
constexpr int kOperationsPerRound = 4;

// How often each kind of operation succeeded, so that a test can't pass by failing them all.
using Tally = std::map<std::string, int>;

void Require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

bool IsOfMetadataTable(const std::string& path) {
  return path.find("/.hoodie/metadata/") != std::string::npos;
}

class History {
 public:
  History(uint64_t seed, Form form, Tally& tally) : random_(seed), form_(form), tally_(tally) {}

  // Returns the first thing that went wrong and what led to it, or "".
  std::string Run(int operations) {
    Catch([&] { Create(); });
    for (int round = 0; round < kRounds && violation_.empty(); ++round) {
      steps_until_cut_ = Chance(3) ? Below(3000) : -1;
      scheduler_.emplace(random_);
      scheduler_->Run(kProcesses, [&](size_t) {
        for (int i = 0; i < operations && steps_until_cut_ != 0; ++i)
          Catch([&] { Operation(*this).Run(); });
      });
      if (steps_until_cut_ == 0) CutPower();
      Catch([&] {
        Require(NewProcess()->Read() == ledger_.rows(), "the rows differ after a round");
      });
    }
    if (violation_.empty()) Catch([&] { CheckHeals(); });
    return violation_.empty() ? "" : violation_ + "\n" + log_;
  }

 private:
  // One command of one process.
  class Operation {
   public:
    explicit Operation(History& history)
        : history_(history),
          ledger_(history.ledger_),
          process_(history.NewProcess()),
          first_entry_(ledger_.entries.size()),
          steps_until_fault_(history.Chance(4) ? history.Below(400) : -1),
          fault_(static_cast<Fault>(history.Below(3))),
          steps_until_pause_(history.Chance(3) ? history.Below(200) : -1) {
      process_->on_step = [this](const Step& step) { OnStep(step); };
      process_->clock->on_sleep = [this] { history_.scheduler_->Yield(); };
    }

    void Run() {
      const std::optional<Error> failure = FailureOf([&] { Choose(); });
      absl::StrAppend(&history_.log_, name_, ": ", failure ? failure->what() : "done", "\n");
      if (!failure) {
        ++history_.tally_[name_];
        Require(entry_ || !effect_, "a write was acknowledged but not committed");
        if (entry_) ledger_.entries[*entry_].is_acknowledged = true;
        return;
      }
      const ErrorKind kind = failure->kind();
      Require(!entry_ || kind == ErrorKind::kOutcomeUnknown,
              "a change was made but reported as failed");
      // Only a scheduled clustering, which nobody runs, may defeat a healthy writer.
      const bool may_lose =
          !effect_ ||
          std::string_view(failure->what()).find("until the clustering") != std::string::npos;
      const bool is_a_refusal = kind == ErrorKind::kConflict || kind == ErrorKind::kNotFound ||
                                kind == ErrorKind::kInvalidInput;
      Require(was_faulted_ || (may_lose && is_a_refusal),
              absl::StrCat(name_, " failed for no reason: ", failure->what()));
    }

   private:
    enum class Fault { kFailure, kCrash, kCancel };

    void Choose() {
      const int64_t pick = history_.Below(24);
      if (pick < 7)
        return Write("upsert", [](Rows& rows, int64_t id, int64_t value) {
          rows[id] = std::max(rows[id], value);
        });
      if (pick < 9) return Write("delete", [](Rows& rows, int64_t id, int64_t) { rows.erase(id); });
      if (pick < 10)
        return Write(history_.Chance(3) ? "insert_overwrite_table" : "insert_overwrite",
                     [](Rows& rows, int64_t id, int64_t value) { rows[id] = value; });
      if (pick < 12) return Increment();
      if (pick < 16) return Read(/*is_as_of=*/pick == 15);
      name_ = std::array{"compact",   "cluster", "clean",   "archive",
                         "savepoint", "unsave",  "restore", "rollback"}
                  .at(pick - 16);
      const Table table = process_->Open();
      const std::vector<InstantTime> savepoints = table.timeline().Savepoints();
      const InstantTime savepoint =
          savepoints.empty() ? InstantTime::Earliest() : savepoints.back();
      const ServiceOptions options{
          OptionsOf({{kClusterSortColumns, history_.Chance(2) ? "value" : ""}})};
      if (name_ == "compact") table.Compact({.only_schedule = history_.Chance(2)}, options);
      if (name_ == "cluster") table.Cluster({.only_schedule = history_.Chance(6)}, options);
      if (name_ == "clean") table.Clean({}, options);
      if (name_ == "archive") table.Archive(options);
      if (name_ == "savepoint") table.Savepoint({}, options);
      if (name_ == "unsave") table.DeleteSavepoint(savepoint, options);
      if (name_ == "restore") table.Restore(target_ = savepoint, options);
      if (name_ == "rollback" && !table.timeline().commits().empty())
        table.RollBack(target_ = table.timeline().commits().back().time, options);
    }

    void Write(const std::string& operation, void (*apply)(Rows&, int64_t, int64_t)) {
      Rows input;
      for (int64_t count = 1 + history_.Below(3); count > 0; --count)
        input[history_.Below(kKeys)] = 1 + history_.Below(50);
      name_ = operation;
      effect_ = [=](Rows& rows) {
        for (const auto& written : input) {
          std::erase_if(rows, [&](const auto& row) {
            return operation == "insert_overwrite_table" ||
                   (operation == "insert_overwrite" && row.first % 2 == written.first % 2);
          });
        }
        for (const auto& [id, value] : input) apply(rows, id, value);
      };
      process_->Write(input, operation);
    }

    // As UPDATE does, so that a lost update shows.
    void Increment() {
      name_ = "increment";
      effect_ = [](Rows&) {};
      const int64_t id = history_.Below(kKeys);
      process_->Open().Change(
          [&](const Table& table) {
            const Rows read = process_->RowsOf(table);
            const bool is_there = read.contains(id);
            effect_ = [=](Rows& rows) {
              if (is_there) ++rows.at(id);
            };
            return Process::InputOf(is_there ? Rows{{id, read.at(id) + 1}} : Rows());
          },
          {});
    }

    void Read(bool is_as_of) {
      name_ = is_as_of ? "as of" : "read";
      Query query;
      if (is_as_of && first_entry_ > 0)
        query.as_of = ledger_.entries[history_.Below(std::ssize(ledger_.entries))].time.text();
      const Rows rows = process_->Read(query);
      for (size_t count = first_entry_; count <= ledger_.entries.size(); ++count) {
        if (ledger_.RowsAfter(count, InstantTime(query.as_of.value_or(""))) == rows) return;
      }
      Require(false, absl::StrCat("a read ", query.as_of.value_or("now"),
                                  " gave a state that never was: ", testing::PrintToString(rows)));
    }

    void OnStep(const Step& step) {
      if (step.action == "published") history_.Catch([&] { OnPublished(step.path); });
      int64_t& cut = history_.steps_until_cut_;
      if (!is_dead_ && cut != 0) {
        if (cut > 0) --cut;
        if (step.action == "wait" || history_.Chance(40)) history_.scheduler_->Yield();
        if (steps_until_pause_-- == 0) Pause();
      }
      const bool is_due = step.action != "wait" && steps_until_fault_-- == 0;
      is_dead_ = is_dead_ || cut == 0 || (is_due && fault_ == Fault::kCrash);
      was_faulted_ = was_faulted_ || is_due || is_dead_;
      if (is_due && fault_ == Fault::kCancel) process_->ctx.Cancel();
      if (is_dead_ || (is_due && fault_ == Fault::kFailure))
        Fail(ErrorKind::kIo, "can't ", step.action, " ", step.path);
    }

    // Long enough for whole commands of the others, and for any heartbeat to expire.
    void Pause() {
      *process_->clock->now += history_.Chance(2) ? 70 * kMinute : 0;
      for (int64_t turns = history_.Below(100); turns > 0; --turns) history_.scheduler_->Yield();
    }

    void OnPublished(const std::string& path) {
      const auto instant = ParseInstantFileName(BaseName(path));
      if (!instant || IsOfMetadataTable(path)) return;
      absl::StrAppend(&history_.log_, "  ", name_, " published ", BaseName(path), "\n");
      history_.CheckIsNewest(*instant);
      const std::string& bytes = history_.disk_.files.at(path)->bytes;
      Ledger::Entry entry{path, instant->time};
      if (instant->is_write() && instant->completed() &&
          !ParseCommitMetadata(bytes).only_moves_rows()) {
        entry.effect = effect_;
      } else if (instant->action_name() == name_ && instant->state == InstantState::kRequested &&
                 instant->is_rollback_or_restore()) {
        if (name_ != "restore" && RollbackPlan::Parse(bytes).targets.at(0).time != target_) return;
        entry.rolls_back = [target = target_,
                            restores = name_ == "restore"](const InstantTime& time) {
          return restores ? time > target : time == target;
        };
      } else {
        return;
      }
      Require(!entry_, "one command made two changes");
      entry_ = ledger_.entries.size();
      ledger_.entries.push_back(std::move(entry));
    }

    History& history_;
    Ledger& ledger_;
    std::unique_ptr<Process> process_;
    size_t first_entry_;
    int64_t steps_until_fault_;
    Fault fault_;
    int64_t steps_until_pause_;
    bool was_faulted_ = false;
    bool is_dead_ = false;

    std::string name_;
    Ledger::Effect effect_;
    InstantTime target_;
    std::optional<size_t> entry_;
  };

  int64_t Below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool Chance(int64_t one_in) { return Below(one_in) == 0; }

  void Catch(const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& failure) {
      if (violation_.empty()) violation_ = failure.what();
      absl::StrAppend(&log_, "WRONG: ", failure.what(), "\n");
    }
  }

  std::unique_ptr<Process> NewProcess() {
    auto process = std::make_unique<Process>(disk_, random_());
    process->clock->now = clock_.now;
    process->clock->skew = Chance(2) ? 0 : Below(kMinute / 2);
    return process;
  }

  void Create() {
    const Option retention = std::array{kCleanCommits, kCleanVersions, kCleanHours}.at(Below(3));
    const bool is_mor = !Chance(3);
    NewProcess()->Create(
        is_mor ? "mor" : "cow",
        OptionsOf(form_).With(OptionsOf({{retention, Chance(2) ? "1" : "2"},
                                         {kCompactDeltaCommits, Chance(2) ? "2" : "3"},
                                         {kKeepMinCommits, "2"},
                                         {kKeepMaxCommits, "3"},
                                         {kSmallFileLimit, Chance(2) ? "0" : "1MB"},
                                         {kLockWaitMillis, "1000000000"}})));
  }

  void CheckIsNewest(const Instant& published) const {
    // Version 6 records no time of completion.
    if (published.state == InstantState::kInflight ||
        (published.completed() && OptionsOf(form_).Number(kTableVersion) == 6))
      return;
    for (const auto& [path, file] : disk_.files) {
      const auto other = ParseInstantFileName(BaseName(path));
      if (!other || IsOfMetadataTable(path) || other->FileName() == published.FileName()) continue;
      Require(other->sort_time() < published.sort_time(),
              published.FileName() + " is not later than " + path);
    }
  }

  void CutPower() {
    log_ += "The power is cut\n";
    const MemoryDisk::Files before = disk_.files;
    disk_.CutPower([&] { return Chance(2); });
    std::erase_if(ledger_.entries, [&](const Ledger::Entry& entry) {
      return !entry.is_acknowledged && before.contains(entry.path) &&
             !disk_.files.contains(entry.path);
    });
  }

  // Ordinary commands, and no repair, must leave a sound table.
  void CheckHeals() {
    const std::unique_ptr<Process> process = NewProcess();
    process->Open().Cluster();
    process->Open().Compact();
    process->Write({{kKeys, 1}});
    Rows expected = ledger_.rows();
    expected[kKeys] = 1;
    Require(process->Read() == expected, "the rows differ at the end");
    for (const Finding& finding : process->Open().Check())
      Require(finding.kind == "archiving blocked", finding.problem);
  }

  std::mt19937_64 random_;
  Form form_;
  Tally& tally_;
  MemoryDisk disk_;
  SimulatedClock clock_;
  Ledger ledger_;
  std::optional<Scheduler> scheduler_;
  int64_t steps_until_cut_ = -1;
  std::string log_;
  std::string violation_;
};

int SettingOr(const char* variable, int fallback) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? fallback : std::stoi(text);
}

// In parts, so that the seeds can be shared among processes.
constexpr int kParts = 4;
constexpr int kUsualSeeds = 1000;
class Histories : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, Histories, testing::Range(0, kParts + 3));

// The parts past kParts are of the other forms of table, with a tenth of the seeds each.
TEST_P(Histories, AgreeWithTheModel) {
  const int first = SettingOr("PARKA_FIRST_SEED", 0);
  const int seeds = SettingOr("PARKA_SEEDS", kUsualSeeds);
  const auto form = static_cast<Form>(std::max(0, GetParam() - kParts + 1));
  Tally tally;
  for (int seed = first + GetParam(); seed < first + seeds;
       seed += form == Form::kPlain ? kParts : 10) {
    if (History(seed, form, tally).Run(kOperationsPerRound).empty()) continue;
    for (int operations = 1;; ++operations) {
      const std::string story = History(seed, form, tally).Run(operations);
      ASSERT_TRUE(story.empty()) << NameOf(form) << ", seed " << seed << ", shrunk to "
                                 << operations << " commands a round: " << story;
    }
  }
  if (seeds < kUsualSeeds) return;  // A few histories may lack a command by chance.
  for (const char* name :
       {"upsert", "delete", "insert_overwrite", "increment", "read", "as of", "compact", "cluster",
        "clean", "archive", "savepoint", "restore", "rollback"}) {
    EXPECT_GT(tally[name], form == Form::kPlain ? 10 : 2) << name;
  }
}

}  // namespace
}  // namespace parka
