#include "table/indexes.h"

#include <algorithm>
#include <ranges>

#include <arrow/type.h>

#include "metadata/definitions.h"
#include "metadata/statistics.h"
#include "record/columns.h"
#include "table/retry.h"

namespace parka {

ServiceReport BuildIndexes(const ServiceRequest& request,
                           const std::vector<IndexRequest>& indexes) {
  ServiceReport report;
  for (const IndexRequest& index : indexes) {
    RetryConflicts(request, /*may_lock=*/false,
                   [&](const Locking&) { report.Add(BuildIndex(request, index)); });
  }
  return report;
}

std::vector<IndexRequest> DropOutdatedStatistics(const ServiceRequest& request,
                                                 const std::vector<ColumnChange>& changes) {
  if (std::ranges::none_of(changes, &ColumnChange::reinterprets)) return {};
  const TableConfig config =
      LoadTableConfig(*request.table->storage, request.table->path).value_or(request.table->config);
  std::vector<IndexRequest> dropped;
  for (const char* index : {kColumnStats, kPartitionStats}) {
    if (config.HasIndex(index))
      dropped.push_back({index, IndexDefinitions::Load(*request.table).Of(index, config).fields});
  }
  for (const IndexRequest& index : std::views::reverse(dropped)) DropIndex(request, index.name);
  return dropped;
}

void RebuildIndexes(const ServiceRequest& request, std::vector<IndexRequest> indexes) {
  if (indexes.empty()) return;
  try {
    const Snapshot state = Snapshot::At(std::make_shared<Timeline>(request.table));
    for (IndexRequest& index : indexes) {
      std::erase_if(index.fields, [&](const std::string& field) {
        const TypePtr type = TypeOfField(*state.schema->in_files().stored, field);
        return !type || !HasStatistics(*type, request.table->config.version >= kNewestTableVersion);
      });
    }
    BuildIndexes(request, indexes);
  } catch (const Error& error) {
    request.table->runtime->warn(
        absl::StrCat("the statistics were dropped for the change of columns, and `parka index` "
                     "must build them again: ",
                     error.what()));
  }
}

}  // namespace parka
