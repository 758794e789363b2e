#include "connectors/ingest/transform.h"

#include <atomic>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/text.h"
#include "connectors/files/batch_file.h"
#include "connectors/files/file_mapping.h"
#include "connectors/ingest/debezium_columns.h"
#include "connectors/streamer/column_transformers.h"
#include "core/keys/keys.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "format/schema_text.h"

namespace parka {
namespace {

// The source's columns so far, as an Arrow schema, since their names needn't be valid in Avro.
constexpr const char* kColumnsKey = "parka.ingest.columns";

// Counts Debezium's updates and deletes. They don't bring the whole old row, so one that the query
// leaves out may be of a row that it let through.
BatchStream CountingChanges(BatchStream batches, const std::string& column,
                            std::atomic<int64_t>& count) {
  if (column != kDebeziumOperationColumn) return batches;
  return [batches = std::move(batches), column, &count] {
    BatchPtr batch = batches();
    const ArrayPtr operations = batch ? batch->GetColumnByName(column) : nullptr;
    for (int64_t row = 0; operations && row < operations->length(); ++row) {
      const std::string operation = operations->IsNull(row) ? "" : ValueText(*operations, row);
      if (operation == "u" || operation == "d") ++count;
    }
    return batch;
  };
}

// The position of a Debezium snapshot's row doesn't say which changes it includes. So a delete that
// the query makes of such a row must have none. Thread-safe.
class SnapshotPositions {
 public:
  // For the query's input.
  BatchStream Recording(BatchStream batches) {
    return [this, batches = std::move(batches)]() -> BatchPtr {
      BatchPtr batch = batches();
      const int column = batch ? PositionColumn(*batch) : -1;
      if (column < 0) return batch;
      const ArrayPtr positions = batch->column(column);
      const bool is_postgres = batch->column_name(column) == kPostgresLsnColumn;
      const auto operations = TextViews(*batch->GetColumnByName(kDebeziumOperationColumn));
      const std::scoped_lock lock(mutex_);
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        if (operations[row] != "r" || positions->IsNull(row)) continue;
        // MySQL's first snapshot has an exact position.
        const int64_t position = IntegerAt(*positions, row);
        if (is_postgres || position == 0) positions_.insert(position);
      }
      return batch;
    };
  }

  // For its result.
  BatchStream Clearing(BatchStream batches) {
    return [this, batches = std::move(batches)]() -> BatchPtr {
      BatchPtr batch = batches();
      const int column = batch ? PositionColumn(*batch) : -1;
      const std::scoped_lock lock(mutex_);
      if (column < 0 || positions_.empty()) return batch;
      std::vector<ArrayPtr> columns = batch->columns();
      const ArrayPtr positions = columns[column];
      const auto operations = TextViews(*batch->GetColumnByName(kDebeziumOperationColumn));
      arrow::Int64Builder kept;
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        const bool has_none =
            positions->IsNull(row) ||
            (operations[row] == "d" && positions_.contains(IntegerAt(*positions, row)));
        Check(has_none ? kept.AppendNull() : kept.Append(IntegerAt(*positions, row)));
      }
      columns[column] = Unwrap(kept.Finish());
      return MakeBatch(batch->schema(), batch->num_rows(), std::move(columns));
    };
  }

 private:
  // -1 unless these are Debezium's rows.
  static int PositionColumn(const arrow::RecordBatch& batch) {
    const ArrayPtr operations = batch.GetColumnByName(kDebeziumOperationColumn);
    if (!operations || operations->type_id() != arrow::Type::STRING) return -1;
    for (const char* name : {kPostgresLsnColumn, kMysqlPositionColumn}) {
      const int column = batch.schema()->GetFieldIndex(name);
      if (column >= 0 && batch.column(column)->type_id() == arrow::Type::INT64) return column;
    }
    return -1;
  }

  std::mutex mutex_;
  std::set<int64_t> positions_;
};

bool HasNoType(const FieldPtr& column) { return column->type()->id() == arrow::Type::NA; }

SchemaPtr TypedColumns(const SchemaPtr& columns) {
  if (!columns) return nullptr;
  arrow::FieldVector fields = columns->fields();
  std::erase_if(fields, HasNoType);
  return arrow::schema(fields);
}

// The columns that have only been null, in these files and before.
std::vector<std::string> UntypedColumns(const std::vector<NamedFile>& files,
                                        const SchemaPtr& earlier) {
  arrow::FieldVector all = earlier ? earlier->fields() : arrow::FieldVector();
  for (const NamedFile& named : files) {
    const SchemaPtr schema = named.file->schema();
    all.insert(all.end(), schema->fields().begin(), schema->fields().end());
  }
  arrow::FieldVector settled = all;
  std::erase_if(settled, HasNoType);
  std::vector<std::string> names;
  for (const FieldPtr& column : all) {
    if (!HasNoType(column) || IsMetaColumn(column->name()) || column->name() == kIsDeletedColumn ||
        FindField(settled, column->name()) >= 0)
      continue;
    names.push_back(column->name());
    settled.push_back(column);
  }
  return names;
}

SchemaPtr WithColumnsOfType(const SchemaPtr& schema, const std::vector<std::string>& names,
                            const TypePtr& type) {
  arrow::FieldVector fields = schema->fields();
  for (const std::string& name : names) {
    const int index = FindField(fields, name);
    if (index < 0) fields.push_back(arrow::field(name, type));
    if (index >= 0) fields[index] = fields[index]->WithType(type);
  }
  return arrow::schema(fields);
}

// The query sees a column with no type as text. Such a column of its result waits for a value,
// unless the table has it already.
NamedFile WithoutEmptyText(const NamedFile& result, const Destination& destination,
                           const OperationContext& ctx) {
  const UserFile& file = *result.file;
  const SchemaPtr schema = file.schema();
  const auto read = [&](const std::vector<int>& columns) {
    return Chain(file.parts(),
                 [&file, columns](size_t part) { return file.Read(part, columns, {}); });
  };
  const auto has_value = [&](int column) {
    const BatchStream batches = read(std::vector<int>(1, column));
    while (const BatchPtr batch = batches()) {
      if (batch->column(0)->null_count() < batch->num_rows()) return true;
    }
    return false;
  };
  std::vector<int> kept;
  arrow::FieldVector fields;
  for (int column = 0; column < schema->num_fields(); ++column) {
    const FieldPtr& field = schema->field(column);
    if (field->type()->id() == arrow::Type::STRING && !destination.IsKey(field->name()) &&
        (!destination.columns || FindField(destination.columns->fields(), field->name()) < 0) &&
        !has_value(column))
      continue;
    kept.push_back(column);
    fields.push_back(field);
  }
  if (std::ssize(kept) == schema->num_fields()) return result;
  return {result.path, BufferQueryResult(arrow::schema(fields), read(kept), ctx)};
}

// A query may read its input more than once, so a result is buffered on its way to the next.
SuppliedRows Buffered(const Rows& rows, const OperationContext& ctx) {
  const std::shared_ptr<const UserFile> file = BufferQueryResult(rows.schema, rows.batches, ctx);
  std::vector<int> columns(file->schema()->num_fields());
  std::iota(columns.begin(), columns.end(), 0);
  const auto open = [file, columns](size_t part) { return file->Read(part, columns, {}); };
  return {file->schema(), Splits{file->parts(), open}};
}

}  // namespace

Transform::Transform(const OperationContext& ctx, const IngestSettings& settings)
    : ctx_(ctx), name_(settings.transform.empty() ? "the transformer" : "--transform") {
  std::vector<Transformer> transformers = settings.streamer.transformers;
  if (!settings.transform.empty())
    transformers.push_back(Transformer{Transformer::Kind::kQuery, settings.transform});
  for (const Transformer& transformer : transformers) {
    steps_.push_back(Step{transformer.kind, nullptr});
    if (transformer.kind == Transformer::Kind::kQuery)
      steps_.back().query = SqlRunnerFor(name_).PrepareTransform(ctx, transformer.query);
  }
}

Rows Transform::Run(const SuppliedRows& input) {
  std::optional<Rows> result;
  for (const Step& step : steps_) {
    if (step.query) {
      result = step.query->Run(result ? Buffered(*result, ctx_) : input);
      continue;
    }
    if (!result) result = Rows{input.schema, Chain(input.splits.count, input.splits.open)};
    result = step.kind == Transformer::Kind::kFlattening ? Flattened(*result)
                                                         : WithDmsOperation(*result);
  }
  return result.value();
}

void Transform::Resume(const ExtraMetadata* metadata) {
  if (metadata == nullptr || !metadata->contains(kColumnsKey)) return;
  columns_ =
      DecodeFile("the checkpoint", [&] { return SchemaFromText(metadata->at(kColumnsKey)); });
}

void Transform::AddExtraMetadata(ExtraMetadata& metadata) const {
  if (columns_) metadata[kColumnsKey] = SchemaToText(*columns_);
}

NamedFile Transform::Apply(const OpenRows& open_rows, const Destination& destination,
                           const std::string& delete_column) {
  const SchemaPtr known = TypedColumns(columns_);
  const std::vector<NamedFile> files = open_rows(BeforeReshaping(destination, known));
  const std::vector<std::string> untyped = UntypedColumns(files, columns_);
  const SchemaPtr columns = WithColumnsOfType(ColumnsFor(files, known), untyped, arrow::utf8());
  if (columns->num_fields() == 0) return {};
  std::vector<FileMapping> mappings;
  std::vector<std::pair<size_t, size_t>> parts;
  for (const NamedFile& named : files) {
    for (size_t part = 0; part < named.file->parts(); ++part)
      parts.emplace_back(mappings.size(), part);
    mappings.emplace_back(named, columns, *columns);
  }
  std::atomic<int64_t> changes_given = 0;
  std::atomic<int64_t> changes_kept = 0;
  SnapshotPositions snapshots;
  const auto open = [&](size_t i) {
    return snapshots.Recording(CountingChanges(
        ReadNamingRows(mappings[parts[i].first], parts[i].second, ctx_, destination), delete_column,
        changes_given));
  };
  try {
    const Rows rows = Run({columns, {parts.size(), open}});
    if (!delete_column.empty() && FindField(rows.schema->fields(), delete_column) < 0)
      Fail(ErrorKind::kInvalidInput, "its result lacks ", delete_column,
           ", so deletes would be lost. Select that too");
    NamedFile result{
        absl::StrCat("the result of ", name_, " on ", NameOfFiles(files)),
        BufferQueryResult(
            rows.schema,
            snapshots.Clearing(CountingChanges(rows.batches, delete_column, changes_kept)), ctx_)};
    if (changes_kept < changes_given) {
      Fail(ErrorKind::kInvalidInput, "it leaves out ", changes_given - changes_kept,
           " of the updates and deletes, whose old rows would stay in the table. In place of "
           "WHERE, select CASE WHEN ... THEN ",
           delete_column, " ELSE 'd' END AS ", delete_column);
    }
    columns_ = WithColumnsOfType(columns, untyped, arrow::null());
    if (!untyped.empty()) return WithoutEmptyText(result, destination, ctx_);
    return result;
  } catch (const Error& error) {
    Fail(error.kind(), name_, " failed: ", error.what());
  }
}

}  // namespace parka
