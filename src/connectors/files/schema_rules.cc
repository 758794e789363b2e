#include "connectors/files/schema_rules.h"

#include <algorithm>
#include <set>

#include <absl/strings/match.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "common/error.h"
#include "common/text.h"
#include "connectors/files/dms.h"
#include "connectors/files/new_columns.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/column_changes.h"

namespace parka {
namespace {

using Kind = ColumnChange::Kind;

// Whether keys, partitions or ordering depend on the column or field.
bool IsDefining(const TableConfig& config, const std::vector<std::string>& path) {
  const std::string prefix = JoinList(path, ".") + ".";
  const auto is_within = [&](const std::string& field) {
    return absl::StartsWithIgnoreCase(field + ".", prefix);
  };
  return std::ranges::any_of(config.key_fields, is_within) ||
         std::ranges::any_of(config.partition_fields, is_within) ||
         std::ranges::any_of(config.ordering_fields, is_within);
}

// A query's types follow those of its input, where one stray word makes a column text. That is no
// reason to change the table's type, so the value is refused instead. Key, partition and ordering
// fields are only ever widened.
MayRetype RetypesFor(const UserFile& file, const TableConfig& config, const SchemaRules& rules) {
  return [&](const std::vector<std::string>& path, const arrow::DataType& from,
             const arrow::DataType& to) {
    if (IsWidening(from, to)) return true;
    if (IsDefining(config, path)) return false;
    if (file.is_query_result()) return arrow::is_decimal(from.id()) && IsPromotion(from, to);
    return rules.converts_types ? IsConversion(from, to) : IsPromotion(from, to);
  };
}

std::vector<std::string> MissingColumns(const UserFile& file, const arrow::Schema& table,
                                        const SchemaRules& rules) {
  std::vector<std::string> missing = table.field_names();
  std::erase_if(missing, [&](const std::string& name) {
    return file.is_sparse() || name == kIsDeletedColumn || name == rules.optional_column ||
           FindField(file.schema()->fields(), name) >= 0;
  });
  return missing;
}

// A float or a double holds only the smaller integers exactly, and readers would round the rest.
void CheckStoredValuesFit(const Table& table, const arrow::Schema& revised,
                          const std::vector<ColumnChange>& changes) {
  std::set<std::string> columns;
  for (const ColumnChange& change : changes) {
    if (change.kind == Kind::kRetype &&
        (arrow::is_floating(change.type->id()) || arrow::is_decimal(change.type->id())))
      columns.insert(change.path[0]);
  }
  for (const std::string& name : columns) {
    const Scan scan = table.Read();
    const int column = scan.schema()->GetFieldIndex(name);
    if (column < 0) continue;  // An earlier file of this write has added it.
    const FieldPtr target = revised.GetFieldByName(name);
    const Splits splits = scan.Plan(std::vector<int>(1, column));
    try {
      table.context()->ctx->ForEach("checking", splits.count, [&](size_t i) {
        for (const BatchStream batches = splits.open(i); const BatchPtr batch = batches();)
          ConvertColumn(batch->column(0), *target, {.fills_missing_fields = true});
      });
    } catch (const BadValue& bad) {
      Fail(ErrorKind::kInvalidInput, "the input would change the column ", name, " to ",
           TypeName(*target->type()), ", but of the table's values ", bad.what());
    }
  }
}

}  // namespace

SchemaRules SchemaRules::From(const Table& table, const Options& options) {
  const bool has_history = table.snapshot().schema->history || options.Flag(Option::kSchemaOnRead);
  const bool reconciles = options.Flag(Option::kReconcileSchema);
  const bool may_drop = options.Flag(Option::kAllowColumnDrop);
  // Java validates the input's columns as they come, before any is filled in.
  const bool sets_null =
      options.Flag(Option::kNullForMissingColumns) && !options.Flag(Option::kValidateSchema);
  return {.fills_missing = reconciles || may_drop || sets_null,
          // With a history, Java keeps the columns that it knows.
          .drops_missing = may_drop && !has_history,
          .reconciles = reconciles,
          .converts_types = reconciles && has_history,
          .optional_column = TakesDmsFiles(table, options) ? kDmsOperationColumn : ""};
}

std::vector<ColumnChange> ChangesForFiles(const Table& table, const std::vector<NamedFile>& files,
                                          const SchemaRules& rules, const Options& options) {
  std::vector<ColumnChange> changes;
  Snapshot revised = table.snapshot();
  const SchemaPtr original = revised.schema->data;
  for (const NamedFile& named : files) {
    const std::vector<std::string> missing = MissingColumns(*named.file, *original, rules);
    try {
      for (const ColumnChange& change :
           ChangesToHold(*named.file, *revised.schema->data,
                         RetypesFor(*named.file, table.config(), rules))) {
        // A new column beside a missing one is taken for a misspelling, and left to be refused.
        const bool is_new_column = change.kind == Kind::kAdd && change.path.size() == 1;
        if (is_new_column && !missing.empty() &&
            (!rules.fills_missing || !Suggestion(change.path[0], missing).empty()))
          continue;
        changes.push_back(change);
      }
      for (const ColumnChange& change : ChangesToSettleTypes(*named.file, *revised.schema))
        changes.push_back(change);
      revised = ReviseColumns(table.snapshot(), changes, options);
    } catch (const Error& error) {
      Fail(error.kind(), named.path, " doesn't fit the table's columns: ", error.what());
    }
  }
  const auto is_checked = [](const NamedFile& named) {
    return named.file->retyping() == Retyping::kAsChecked;
  };
  if (std::ranges::none_of(files, is_checked))
    CheckStoredValuesFit(table, *revised.schema->data, changes);
  const bool brings_more = std::ranges::any_of(
      changes, [](const ColumnChange& change) { return change.kind != Kind::kComment; });
  if (!rules.drops_missing || (rules.reconciles && !brings_more)) return changes;
  for (const ColumnChange& change : ChangesToDropMissing(files, *original)) {
    if (!IsDefining(table.config(), change.path) && change.path[0] != rules.optional_column)
      changes.push_back(change);
  }
  return changes;
}

}  // namespace parka
