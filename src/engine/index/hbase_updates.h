// Keeps a table's HBase index up with its commits and rollbacks. HBase has no transactions, so a
// commit is first noted in `.hoodie/.parka/hbase-updates`. If it then fails to complete, the next
// commit or rollback puts the entries of its file groups right.
#pragma once

#include <memory>

#include "core/transaction/listener.h"

namespace parka {

// Does all that `listener` does too. It adds nothing for a table that remembers no HBase index.
std::shared_ptr<const TimelineListener> WithHBaseUpdates(
    std::shared_ptr<const TimelineListener> listener);

}  // namespace parka
