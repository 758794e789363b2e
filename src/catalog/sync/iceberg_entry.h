// The catalog's entry for a table's Iceberg metadata, as Iceberg's HiveCatalog and GlueCatalog
// store one. It has a name of its own, beside the Hudi table's.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "catalog/metastore.h"
#include "catalog/sync/sync_targets.h"
#include "engine/iceberg/publication.h"

namespace parka {

// As the table remembers it: its URI, and for Glue `|REGION|CATALOG|ENDPOINT`.
std::string IcebergEntryAddress(const Metastore& metastore, const SyncTarget& target,
                                const Options& options);

// Changes nothing. Throws kInvalidInput if another table has the name.
void CheckIcebergEntry(Metastore& metastore, const SyncTarget& target, const TableContext& table,
                       const Options& options);

// Points the entry at the newest version, or drops it if the options switch Iceberg off. Returns a
// sentence if it was created or dropped.
std::vector<std::string> SyncIcebergEntry(Metastore& metastore, const SyncTarget& target,
                                          const TableContextPtr& table, const Options& options);

// An entry names one version, and so would go stale if a writer left out the sync options. The
// table therefore remembers its entries, and this syncs those that aren't among `synced`.
std::vector<std::string> SyncRememberedIcebergEntries(const std::set<std::string>& synced,
                                                      const TableContextPtr& table,
                                                      const Options& options);

// Of the remembered entry that is furthest behind the newest version.
int64_t CountCommitsBehindIcebergEntries(const Timeline& timeline, const IcebergVersion& newest,
                                         const Options& options);

}  // namespace parka
