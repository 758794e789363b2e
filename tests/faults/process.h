// One simulated Parka process, working on a small table on a MemoryDisk.
#pragma once

#include <map>
#include <optional>
#include <random>
#include <string>

#include "common/error.h"
#include "engine/table.h"
#include "memory_disk.h"

namespace parka {

// The table's columns are `part`, which is the key's remainder by 2; `id`, the key; and `value`,
// the ordering field.
using Rows = std::map<int64_t, int64_t>;

inline constexpr const char* kTablePath = "/table";
inline constexpr int64_t kMinute = 60'000;

struct SimulatedClock : Clock {
  int64_t NowMillis() override { return *now + skew; }
  void SleepMillis(int64_t millis) override {
    *now += millis;
    on_sleep();
  }

  std::shared_ptr<int64_t> now = std::make_shared<int64_t>(1741064767891);
  int64_t skew = 0;
  std::function<void()> on_sleep = [] {};
};

class Process {
 public:
  Process(MemoryDisk& disk, uint64_t seed);

  std::function<void(const Step&)> on_step = [](const Step&) {};
  std::shared_ptr<SimulatedClock> clock = std::make_shared<SimulatedClock>();
  std::shared_ptr<Runtime> runtime = std::make_shared<Runtime>(1);
  OperationContext ctx{runtime};
  std::vector<std::string> warnings;

  void Create(const std::string& type, Options options = {}) const;
  Table Open() const { return Table::Open(ctx, {storage_, kTablePath}); }
  WriteSummary Write(const Rows& rows, const std::string& operation = "upsert",
                     Options options = {}) const;
  Rows Read(const Query& query = {}) const { return RowsOf(Open(), query); }

  static WriteInput InputOf(const Rows& rows);
  // Throws std::logic_error if a key is there twice.
  Rows RowsOf(const Table& table, const Query& query = {}) const;

 private:
  std::mt19937_64 random_;
  std::shared_ptr<Storage> storage_;
};

Options OptionsOf(const std::map<Option, std::string>& values);

// The kinds of table whose writes and services differ in what they store.
enum class Form {
  kPlain,
  kVersion6,
  kIndexed,
  kIndexedVersion6,
  kVersion2,
  kVersion5,
  kIndexedVersion5
};
std::string NameOf(Form form);
Options OptionsOf(Form form);

// The failure of `work`, if any.
std::optional<Error> FailureOf(const std::function<void()>& work);

}  // namespace parka
