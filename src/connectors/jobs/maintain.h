// Runs a table's due services, once or round after round.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/table.h"

namespace parka {

struct MaintainSettings {
  // Between the starts of rounds. Unset for a single round.
  std::optional<int64_t> interval_millis;
  std::string metrics_address;  // See Metrics.
  // Polled between rounds.
  std::function<bool()> should_stop;
};

// A single round throws if a service fails, and returns its report. Otherwise a failure is a
// warning, the next round tries again, and the last report is returned. `print` is given each line.
ServiceReport MaintainTable(const Table& table, const MaintainSettings& settings,
                            const Options& options,
                            const std::function<void(const std::string&)>& print);

}  // namespace parka
