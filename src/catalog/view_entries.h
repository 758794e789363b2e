// Views in a Hive Metastore or Glue, in the form that Spark keeps them in.
#pragma once

#include "catalog/metastore.h"

namespace parka {

// False for a view of Hive's or Trino's, whose query is in another dialect.
bool IsSparkViewEntry(const HiveTable& entry);

StoredView ViewOfEntry(const HiveTable& entry);
// `entry` is the view's that it replaces, or has only a name.
HiveTable EntryOfView(const StoredView& view, HiveTable entry);

}  // namespace parka
