#include "sql/statements/partitions.h"

#include <arrow/record_batch.h>

#include "common/text.h"
#include "sql/statements/statements.h"

namespace parka {
namespace {

// As in Java, whose service would go on to rewrite the dropped files.
void CheckNoneIsPlanned(const Table& table, const std::set<std::string>& partitions) {
  for (const auto& [group, plan] : table.timeline().PlannedGroups()) {
    if (partitions.contains(group.partition))
      Fail(ErrorKind::kInvalidInput, "the partition ", group.partition, " is part of the pending ",
           plan.action, " ", plan.time, ". Run that first, or roll it back");
  }
}

}  // namespace

PartitionClause ValuesOf(const PartitionSpec& spec, const Context& context) {
  PartitionClause values;
  for (const auto& [name, tokens] : spec) {
    values.emplace_back(name, nullptr);
    if (tokens.empty()) continue;
    const BatchPtr value = context.queries().Query(ComposedSql("SELECT", tokens)).batches();
    if (!value || value->num_rows() != 1 || value->num_columns() != 1)
      TokenCursor(tokens).FailExpecting("one value");
    values.back().second = value;
  }
  return values;
}

StatementResult Execute(const AlterPartitions& statement, const Context& context) {
  using enum AlterPartitions::Kind;
  Target target = context.Open(statement.table);
  const std::set<std::string> added = context.catalog.Get(statement.table).added_partitions;
  const PartitionChooser chooser(target.table, target.options, added);
  std::set<std::string> chosen = statement.partitions.empty() ? added : std::set<std::string>();
  for (const PartitionSpec& spec : statement.partitions) {
    for (const auto& [name, value] : spec) {
      if (value.empty())
        Fail(ErrorKind::kInvalidInput, "the partition column ", name, " needs a value");
    }
    const PartitionClause values = ValuesOf(spec, context);
    const std::set<std::string> matching =
        chooser.Matching(values, /*wildcards=*/statement.kind == kDrop);
    if (statement.kind != kAdd) {
      chosen.insert(matching.begin(), matching.end());
    } else if (const std::string path = chooser.PathOf(values); matching.empty()) {
      chosen.insert(path);
    } else if (!statement.is_conditional) {
      Fail(ErrorKind::kInvalidInput, "the table has the partition ", path,
           " already. Add IF NOT EXISTS");
    }
  }
  if (statement.kind == kDrop) CheckNoneIsPlanned(target.table, chosen);
  std::string summary = absl::StrCat(statement.kind == kAdd ? "Added " : "Dropped ",
                                     Counted(chosen.size(), "partition"));
  if (statement.kind == kAdd) {
    for (const std::string& path : chosen) target.table.MakePartition(path);
  } else if (statement.partitions.empty()) {
    target.options.Set(Option::kOperation, "insert_overwrite_table");
    summary = target.table.Write({}, target.options).ToString();
  } else if (!chosen.empty()) {
    absl::StrAppend(&summary, " as ", target.table.EmptyPartitions(chosen, target.options).instant);
  }
  if (statement.kind == kAdd || !added.empty()) {
    const TableName name = context.catalog.Qualify(statement.table);
    context.catalog.external().AlterTable(name, [&](CatalogEntry& entry) {
      std::set<std::string>& shown = entry.added_partitions;
      for (const std::string& path : chosen)
        statement.kind == kAdd ? void(shown.insert(path)) : void(shown.erase(path));
    });
  }
  return StatementResult::Saying(summary);
}

}  // namespace parka
