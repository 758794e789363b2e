#include "catalog/sync/catalog_sync.h"

#include <algorithm>
#include <array>
#include <exception>

#include "catalog/hudi_entries.h"
#include "catalog/sync/iceberg_entry.h"
#include "catalog/sync/table_sync.h"
#include "engine/iceberg/publication.h"
#include "storage/retry.h"

namespace parka {
namespace {

// A catalog or an entry that fails doesn't stop the next.
ServiceReport SyncAll(const std::vector<SyncTarget>& targets, const TableContextPtr& table,
                      const Options& options) {
  ServiceReport report;
  std::exception_ptr first_failure;
  std::set<std::string> iceberg_entries;
  for (const SyncTarget& target : targets) {
    std::unique_ptr<Metastore> metastore;
    for (const auto sync : {SyncTable, SyncIcebergEntry}) {
      try {
        if (!metastore) metastore = OpenMetastore(*table->ctx, target.uri.catalog, options);
        iceberg_entries.insert(IcebergEntryAddress(*metastore, target, options));
        report.Add({sync(*metastore, target, table, options)});
      } catch (const Unanswered&) {
        if (!first_failure) first_failure = std::current_exception();
        break;
      } catch (const std::exception&) {
        if (!first_failure) first_failure = std::current_exception();
      }
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  report.Add({SyncRememberedIcebergEntries(iceberg_entries, table, options)});
  return report;
}

}  // namespace

void CatalogSyncHook::CheckBeforeWrite(const ServiceRequest& request) {
  const TableContext& table = *request.table;
  for (const SyncTarget& target : SyncTargetsOf(table, request.options)) {
    const std::string both = absl::StrCat(target.uri.ToString(), " ", table.path);
    const std::scoped_lock lock(mutex_);
    if (checked_.contains(both)) continue;
    try {
      const auto metastore = OpenMetastore(*table.ctx, target.uri.catalog, request.options);
      PlanEntries(*metastore, target, table, request.options);
      CheckIcebergEntry(*metastore, target, table, request.options);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kIo) throw;
    }
    checked_.insert(both);
  }
}

ServiceReport CatalogSyncHook::Run(const ServiceRequest& request) {
  const std::scoped_lock lock(mutex_);
  const bool counts_failures = !request.options.Flag(Option::kSyncIgnoresFailures);
  if (counts_failures) tables_behind_.insert(request.table->path);
  ServiceReport report =
      SyncAll(SyncTargetsOf(*request.table, request.options), request.table, request.options);
  if (!counts_failures || !request.is_iceberg_behind) tables_behind_.erase(request.table->path);
  return report;
}

bool CatalogSyncHook::is_behind() const {
  const std::scoped_lock lock(mutex_);
  return !tables_behind_.empty();
}

ServiceReport SyncCatalogs(const Table& table, const Options& options) {
  const Options all = table.WriterOptions(options);
  const TableContextPtr context = table.InTimeZone(options).context();
  ServiceReport report = PublishIceberg({context, all}, {.deletes_unused = true});
  // With Iceberg metadata to sync, a catalog must be asked for.
  const bool is_for_iceberg = all.Has(Option::kIceberg) || PublishesIceberg(context->config);
  const bool names_catalog =
      std::ranges::any_of(std::array{Option::kMetastoreUris, Option::kSyncMode, Option::kSyncTools,
                                     Option::kSyncDatabase, Option::kSyncTable},
                          [&](Option option) { return all.Has(option); });
  const std::vector<SyncTarget> targets =
      SyncTargetsOf(*context, all, /*is_requested=*/!is_for_iceberg || names_catalog);
  report.Add(SyncAll(targets, context, all));
  if (report.lines.empty()) {
    report.lines.emplace_back(targets.empty() ? "The Iceberg metadata is up to date"
                                              : "The catalog is up to date");
  }
  return report;
}

std::optional<int64_t> CountUnsyncedCommits(const Table& table, const Options& options) {
  const TableContext& context = *table.context();
  const Options all = Options::StoredIn(table.config().properties).With(options);
  std::optional<int64_t> most;
  try {
    if (PublishesIceberg(context.config)) {
      const std::optional<IcebergVersion> version = NewestIcebergVersion(table.timeline());
      most = version ? std::max(version->unpublished_commits,
                                CountCommitsBehindIcebergEntries(table.timeline(), *version, all))
                     : std::ssize(table.timeline().commits());
    }
    // Such a sync leaves the entry's time as it is, unless it changes something else.
    if (all.Flag(Option::kSyncIsConditional)) return most;
    for (const SyncTarget& target : SyncTargetsOf(context, all)) {
      const auto metastore = OpenMetastore(*context.ctx, target.uri.catalog, all);
      for (const PlannedEntry& entry : PlanEntries(*metastore, target, context, all)) {
        const InstantTime synced(entry.existing ? entry.existing->Parameter(kSyncedTimeKey) : "");
        const auto is_later = [&](const Instant& commit) { return commit.time > synced; };
        most =
            std::max(most.value_or(0), std::ranges::count_if(table.timeline().commits(), is_later));
      }
    }
  } catch (const Error& error) {
    context.ctx->CheckCancelled();
    context.ctx->warn(absl::StrCat("the lag of the catalog sync is unknown: ", error.what()));
    return std::nullopt;
  }
  return most;
}

}  // namespace parka
