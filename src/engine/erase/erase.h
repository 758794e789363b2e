// Deletes the rows that meet a condition, and removes their bytes from every file of the table:
//  1. row_search.h finds the keys of the matching rows, current or not, and the plan stores them.
//  2. An ordinary delete, and a compaction, take them out of the table's newest state.
//  3. file_eraser.h rewrites each older file that holds one of the keys.
//  4. Every file is searched again, and the metadata table is built afresh.
// After a crash, the next erase goes on from the stored keys. It deletes no row for them.
#pragma once

#include "engine/table.h"

namespace parka {

EraseReport EraseRows(const Table& table, const EraseRequest& erase, const ServiceOptions& options);

// Does nothing unless an erase has been interrupted. It waits for one that is running.
ServiceReport FinishErase(const Table& table, const Options& options);

}  // namespace parka
