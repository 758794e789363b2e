#include "engine/column_changes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <absl/strings/match.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "common/text.h"
#include "core/config/instant_time.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_reader.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "core/timeline/archive_summary.h"
#include "engine/metadata_table/definitions.h"

namespace parka {
namespace {

std::string HowToDrop(const TableContext& table, std::string_view index) {
  return absl::StrCat("First run `parka index ", table.path, " --drop ", index, "`");
}

void CheckIsFree(const Snapshot& snapshot, const ColumnChange& change, bool has_history) {
  const TableContext& table = snapshot.table();
  const std::string path = JoinList(change.path, ".");
  const auto check = [&](const std::vector<std::string>& fields, const std::string& reason) {
    for (const std::string& field : fields) {
      if (absl::StartsWithIgnoreCase(field + ".", path + "."))
        Fail(ErrorKind::kInvalidInput, "can't change the column ", path, ": ", reason);
    }
  };
  const std::string remedy = ". Write the rows to a new table instead";
  // An int that becomes a bigint is spelled as before, in keys and in folders' names.
  if (change.kind != ColumnChange::Kind::kRetype || change.type->id() != arrow::Type::INT64) {
    check(table.config.key_fields, "it is part of the key" + remedy);
    check(table.config.partition_fields, "the table is partitioned by it" + remedy);
  }
  check(table.config.ordering_fields, "it is an ordering field" + remedy);
  check({snapshot.rule->delete_field}, "it marks deletes" + remedy);
  for (const auto& [index, definition] : IndexDefinitions::Load(table).by_name) {
    if (IsIndexOnColumn(index) && table.config.HasIndex(index))
      check(definition.fields, "it has an index. " + HowToDrop(table, index));
  }
  // A partition's new bounds are merged with its old ones, which must compare alike.
  const TypePtr stored = TypeOfField(*snapshot.schema->data, path);
  if (change.kind == ColumnChange::Kind::kRetype && table.config.HasIndex(kPartitionStats) &&
      stored && !arrow::is_nested(stored->id()) && !stored->Equals(change.type) &&
      !IsWidening(*stored, *change.type) && !has_history) {
    Fail(ErrorKind::kInvalidInput, "can't change the column ", path, " to ", TypeName(*change.type),
         ": the partitions' statistics are of its old type. ", HowToDrop(table, kPartitionStats));
  }
}

// The field's type, through any arrays and maps above it. Null if there is no such field.
TypePtr TypeAt(TypePtr type, const std::vector<std::string>& path) {
  for (const std::string& name : path) {
    while (const TypePtr items = ItemsOf(*type)) type = items;
    const int index = FindField(type->fields(), name);
    if (index < 0) return nullptr;
    type = type->field(index)->type();
  }
  return type;
}

bool CanBeReadAs(const arrow::DataType& stored, const arrow::DataType& type) {
  if (stored.id() != type.id() || !arrow::is_nested(type.id()))
    return stored.Equals(type) || IsPromotion(stored, type);
  if (ItemsOf(type)) return CanBeReadAs(*ItemsOf(stored), *ItemsOf(type));
  return std::ranges::all_of(type.fields(), [&](const FieldPtr& field) {
    const int index = FindField(stored.fields(), field->name());
    return index < 0 || CanBeReadAs(*stored.field(index)->type(), *field->type());
  });
}

// Each Avro schema that the table has had, and the time of the last commit with it.
std::map<std::string, InstantTime> PastSchemas(const Timeline& timeline) {
  std::map<std::string, InstantTime> schemas;
  const bool reads_archive = timeline.archive_summary().is_whole();
  for (const Instant& commit : reads_archive ? timeline.CommitsWithArchive() : timeline.commits()) {
    const auto& extra = timeline.MetadataOf(commit).extra;
    const auto schema = extra.find("schema");
    if (schema == extra.end() || !schema->second.starts_with('{')) continue;
    InstantTime& last = schemas[schema->second];
    last = std::max(last, commit.time);
  }
  return schemas;
}

// A table that Flink has created doesn't show that it keeps a changelog until it has files.
Snapshot WithChangelog(const Snapshot& snapshot) {
  if (!ListSlices(snapshot).empty()) {
    Fail(ErrorKind::kInvalidInput, "the files of ", snapshot.table().path, " have no column ",
         kOperationColumn,
         ", so it can't keep a changelog. Leave changelog.enabled out, or write "
         "to a new table");
  }
  return snapshot.WithSchema(snapshot.schema->WithOperationColumn());
}

}  // namespace

Snapshot ReviseColumns(const Snapshot& snapshot, const std::vector<ColumnChange>& changes,
                       const Options& options) {
  if (options.Flag(Option::kChangelog) && !snapshot.schema->has_operation_column())
    return ReviseColumns(WithChangelog(snapshot), changes, options);
  if (changes.empty() && !snapshot.schema->history) return snapshot;
  const bool starts_history = options.Flag(Option::kSchemaOnRead);
  for (const ColumnChange& change : changes) {
    // Hive's CHANGE COLUMN repeats the type, even to give only a comment.
    const TypePtr stored = TypeAt(arrow::struct_(snapshot.schema->data->fields()), change.path);
    const bool keeps_type =
        change.kind == ColumnChange::Kind::kRetype && stored && stored->Equals(change.type);
    if (change.reinterprets() && !keeps_type)
      CheckIsFree(snapshot, change, starts_history || snapshot.schema->history);
  }
  return snapshot.WithSchema(EvolveSchema(*snapshot.schema, changes, starts_history,
                                          options.Flag(Option::kAllowColumnDrop)));
}

void CheckValuesConvert(const Snapshot& revised, const std::vector<ColumnChange>& changes) {
  std::vector<std::string> retyped;
  for (const ColumnChange& change : changes) {
    if (change.kind == ColumnChange::Kind::kRetype && revised.schema->history)
      retyped.push_back(change.path[0]);
  }
  if (retyped.empty()) return;
  const SchemaPtr columns = ColumnsHolding(*revised.schema->stored, retyped);
  const std::vector<FileSlice> slices = ListSlices(revised);
  try {
    revised.table().ctx->ForEach("checking", slices.size(), [&](size_t i) {
      for (const BatchStream batches = ReadSlice(revised, slices[i], columns); batches();) {
      }
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    Fail(ErrorKind::kInvalidInput, "a stored value doesn't fit the new type: ", error.what(),
         ". Update it first");
  }
}

void CheckAddedColumnsFitFiles(const Snapshot& revised, const std::vector<ColumnChange>& changes) {
  using Kind = ColumnChange::Kind;
  if (revised.schema->history || std::ranges::count(changes, Kind::kAdd, &ColumnChange::kind) == 0)
    return;
  const TypePtr columns = arrow::struct_(revised.schema->data->fields());
  for (const auto& [json, last] : PastSchemas(*revised.timeline)) {
    const TypePtr past = ParseAvroSchema(json)->arrow_type;
    const auto is_as_old = [&](const FileSlice& slice) { return slice.instant() <= last; };
    for (const ColumnChange& change : changes) {
      const TypePtr stored = change.kind == Kind::kAdd ? TypeAt(past, change.path) : nullptr;
      const TypePtr type = stored ? TypeAt(columns, change.path) : nullptr;
      if (!type || CanBeReadAs(*stored, *type) ||
          std::ranges::none_of(ListSlices(revised), is_as_old))
        continue;
      Fail(ErrorKind::kInvalidInput, "can't add the column ", JoinList(change.path, "."), " as ",
           TypeName(*type), ": the table's files still hold a dropped ", TypeName(*stored),
           " of that name. Give it that type, or another name");
    }
  }
}

bool HaveSameColumnsAndKeys(const Snapshot& a, const Snapshot& b) {
  const auto shape = [](const Snapshot& snapshot) {
    const TableConfig& config = snapshot.table().config;
    return std::tie(config.key_fields, config.partition_fields, config.key_generator,
                    config.merge_on_read, config.hive_style_partitioning,
                    config.url_encode_partitioning, snapshot.rule->ordering_fields);
  };
  return shape(a) == shape(b) && a.schema->data->Equals(*b.schema->data);
}

}  // namespace parka
