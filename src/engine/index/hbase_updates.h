// Keeps a table's HBase index up with its commits and rollbacks. HBase has no transactions, so a
// commit is first noted in `.hoodie/.parka/hbase-updates`. If it then fails, the entries of its
// file groups are put back at once, or after a kill or a lost lock by the next commit or rollback.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/options/options.h"
#include "core/transaction/listener.h"

namespace parka {

// Does all that `listener` does too. It adds nothing for a table that remembers no HBase index.
std::shared_ptr<const TimelineListener> WithHBaseUpdates(
    std::shared_ptr<const TimelineListener> listener);

// Gives every stored key its entry, and notes whether any key is in two file groups. Returns such a
// key. `options` say where the index is.
std::optional<std::string> FillHBaseIndex(TimelineEditor& editor, const Options& options);

// False if a key may be in two file groups, of which HBase names only one: an insert has put it
// there, or another program has inserted rows since the index was last filled.
bool HBaseNamesEveryLocation(const Timeline& timeline);

}  // namespace parka
