#include "engine/inline_indexes.h"

#include <algorithm>
#include <ranges>

#include <arrow/type.h>

#include "common/text.h"
#include "core/schema/columns.h"
#include "engine/metadata_table/definitions.h"
#include "engine/metadata_table/statistics.h"
#include "engine/retry.h"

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
        return !type || !HasStatistics(*type, request.table->config.features.has_index_versions);
      });
    }
    BuildIndexes(request, indexes);
  } catch (const Error& error) {
    request.table->ctx->warn(
        absl::StrCat("the statistics were dropped for the change of columns, and `parka index` "
                     "must build them again: ",
                     error.what()));
  }
}

ServiceReport RollBackWithoutIndexes(
    const ServiceRequest& request,
    const std::function<ServiceReport(const ServiceRequest&)>& roll_back) {
  const TableContext& table = *request.table;
  if (request.dry_run || !table.config.has_metadata_table()) return roll_back(request);
  ServiceRequest trial = request;
  trial.dry_run = true;
  roll_back(trial);  // If it is refused, the indexes stay.
  const IndexDefinitions definitions = IndexDefinitions::Load(table);
  std::vector<IndexRequest> indexes;
  for (const std::string& index : table.config.indexes) {
    indexes.push_back({index,
                       index == kRecordIndex ? std::vector<std::string>()
                                             : definitions.Of(index, table.config).fields,
                       index == kRecordIndex && definitions.partitions_record_index,
                       definitions.Of(index, table.config).expression});
  }
  DropIndex(request, kFilesIndex);
  ServiceReport report = roll_back(request);
  try {
    report.Add(BuildIndexes(request, indexes));
  } catch (const Error& error) {
    table.ctx->warn(
        absl::StrCat("the indexes ", JoinList(table.config.indexes, ", "),
                     " were dropped, and `parka index` must build them again: ", error.what()));
  }
  return report;
}

ServiceReport RollBackWithIndexes(const ServiceRequest& request, const InstantTime& time,
                                  const std::function<ServiceReport()>& roll_back) {
  const auto timeline = std::make_shared<Timeline>(request.table);
  if (!request.table->config.has_metadata_table() || time.empty()) return roll_back();
  const auto now = Snapshot::At(timeline).schema;
  const auto then = Snapshot::At(timeline, {Cutoff::Kind::kRequestedBy, time}).schema;
  const bool has_other_history =
      now->history && (!then->history ||
                       now->history->JsonAt(now->instant) != then->history->JsonAt(then->instant));
  if (now->data->Equals(*then->data) && !has_other_history) return roll_back();
  for (const auto& [index, definition] : IndexDefinitions::Load(*request.table).by_name) {
    if (!IsIndexOnColumn(index) || !request.table->config.HasIndex(index) ||
        definition.fields.empty())
      continue;
    const TypePtr type = TypeOfField(*then->stored, definition.fields[0]);
    if (has_other_history || !type ||
        !type->Equals(TypeOfField(*now->stored, definition.fields[0]))) {
      Fail(ErrorKind::kInvalidInput, "that would change the columns under the index ", index,
           ". First run `parka index ", request.table->path, " --drop ", index, "`");
    }
  }
  if (request.dry_run) return roll_back();
  const std::vector<IndexRequest> outdated =
      DropOutdatedStatistics(request, {{ColumnChange::Kind::kRetype}});
  try {
    ServiceReport report = roll_back();
    RebuildIndexes(request, outdated);
    return report;
  } catch (const Error&) {
    RebuildIndexes(request, outdated);
    throw;
  }
}

}  // namespace parka
