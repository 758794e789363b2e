#include "c_api/rows.h"

#include <new>

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "c_api/conditions.h"
#include "c_api/operation.h"
#include "common/error.h"
#include "common/process.h"
#include "core/schema/value_text.h"

// NOLINTNEXTLINE(readability-identifier-naming): Python's, if the process has it.
extern "C" __attribute__((weak)) void* PyCapsule_GetPointer(void* capsule, const char* name);

namespace parka {
namespace {

// Opens the rows only when they are first pulled, since some readers ask just for the schema.
class RowReader : public arrow::RecordBatchReader {
 public:
  RowReader(std::shared_ptr<ApiOperation> operation, SchemaPtr schema,
            std::function<BatchStream()> open)
      : operation_(std::move(operation)), schema_(std::move(schema)), open_(std::move(open)) {}

  SchemaPtr schema() const override { return schema_; }

  arrow::Status ReadNext(BatchPtr* batch) override {
    const ParkaStatus status = operation_->Guard([&] {
      if (!batches_) batches_ = open_();
      do {
        *batch = batches_();
      } while (*batch && (*batch)->num_rows() == 0);
    });
    operation_->stream_status = status;
    return status == PARKA_OK ? arrow::Status::OK() : arrow::Status::IOError(operation_->error());
  }

 private:
  std::shared_ptr<ApiOperation> operation_;
  SchemaPtr schema_;
  std::function<BatchStream()> open_;
  BatchStream batches_;
};

void ExportRows(const ParkaOperation& handle, const SchemaPtr& schema,
                const std::function<BatchStream()>& open, ArrowArrayStream* rows) {
  if (rows == nullptr) Fail(ErrorKind::kUsage, "the argument rows is NULL");
  Check(arrow::ExportRecordBatchReader(MakeProcessOwned<RowReader>(handle.shared, schema, open),
                                       rows));
}

void ExportScan(const ParkaOperation& handle, const ParkaScanRequest& request,
                ArrowArrayStream* rows) {
  ApiOperation& operation = *handle.shared;
  if (!operation.open_narrowed) Fail(ErrorKind::kUsage, "only the rows of a read can be scanned");
  const arrow::Schema& all = *operation.rows().schema();
  std::vector<std::string> names = TextsOf(request.columns, "columns");
  if (names.empty()) names = all.field_names();
  std::vector<int> columns;
  arrow::FieldVector fields;
  for (const std::string& name : names) {
    if (columns.emplace_back(all.GetFieldIndex(name)) < 0)
      Fail(ErrorKind::kUsage, "the read has no column ", name);
    fields.push_back(all.field(columns.back()));
  }
  Predicate predicate;
  AddConditions(SpanOf(request.conditions, request.condition_count, "conditions"), all, predicate);
  ExportRows(
      handle, arrow::schema(fields),
      [&operation, columns, predicate] {
        operation.Resume();  // An earlier reader may have been cancelled.
        return operation.open_narrowed(columns, predicate);
      },
      rows);
}

// Only a full check sees a decimal with too many digits, as DuckDB makes of a HUGEINT.
arrow::Status Validate(const arrow::RecordBatch& batch) {
  ARROW_RETURN_NOT_OK(batch.Validate());
  for (const ArrayPtr& column : batch.columns()) {
    if (arrow::is_decimal(column->type_id())) ARROW_RETURN_NOT_OK(column->ValidateFull());
  }
  return arrow::Status::OK();
}

void CheckImported(const arrow::Status& status) {
  if (!status.ok())
    Fail(ErrorKind::kInvalidInput, "the data is not a table of rows: ", status.message());
}

ParkaPreview Preview(ApiOperation& operation, size_t max_rows) {
  const arrow::Schema& schema = *operation.rows().schema();
  std::vector<std::string> types;
  for (const auto& field : schema.fields()) types.push_back(TypeName(*field->type()));
  std::vector<std::string> cells;
  size_t count = 0;
  const BatchStream batches = max_rows > 0 ? operation.rows().Open(/*peeks=*/true) : nullptr;
  for (BatchPtr batch; count < max_rows && (batch = batches());) {
    for (int64_t row = 0; row < batch->num_rows() && count < max_rows; ++row, ++count) {
      for (const ArrayPtr& column : batch->columns())
        cells.push_back(column->IsNull(row) ? "NULL" : ValueText(*column, row));
    }
  }
  return {.names = operation.KeepList(schema.field_names()),
          .types = operation.KeepList(std::move(types)),
          .row_count = count,
          .cells = operation.KeepList(std::move(cells))};
}

}  // namespace

RowStream ImportRows(ArrowArrayStream* stream) {
  if (stream == nullptr) Fail(ErrorKind::kUsage, "the operation needs a stream of rows");
  const auto reader = arrow::ImportRecordBatchReader(stream);
  CheckImported(reader.status());
  return {(*reader)->schema(), [reader = *reader] {
            const arrow::Result<BatchPtr> next = reader->Next();
            const arrow::Status status = next.ok() && *next ? Validate(**next) : next.status();
            CheckEnvironment(status);
            if (!status.ok())
              Fail(ErrorKind::kInvalidInput,
                   "the data's stream failed, and nothing was committed: ", status.message());
            return *next;
          }};
}

SchemaPtr ImportColumns(ArrowSchema* schema) {
  if (schema == nullptr) Fail(ErrorKind::kUsage, "the operation needs the columns of its rows");
  const arrow::Result<SchemaPtr> columns = arrow::ImportSchema(schema);
  CheckImported(columns.status());
  return *columns;
}

BatchStream OperationRows::Open(bool peeks) {
  if (is_rereadable_) return open_();
  const std::scoped_lock lock(mutex_);
  if (is_read_)
    Fail(ErrorKind::kUsage,
         "these rows have been read. Keep them the first time, or run the query again");
  if (!only_stream_) only_stream_ = open_();
  is_read_ = !peeks;
  return [this, peeks, next = size_t{0}]() mutable {
    if (next < peeked_.size()) return peeked_[next++];
    BatchPtr batch = only_stream_();
    if (peeks && batch) peeked_.push_back(batch);
    next = peeked_.size();
    return batch;
  };
}

}  // namespace parka

ParkaStatus parka_operation_rows(ParkaOperation* operation, ArrowArrayStream* rows) {
  return parka::CallOn(operation, [&](parka::ApiOperation& shared) {
    const auto open = [&shared] { return shared.rows().Open(/*peeks=*/false); };
    parka::ExportRows(*operation, shared.rows().schema(), open, rows);
  });
}

ParkaStatus parka_operation_scan(ParkaOperation* operation, const ParkaScanRequest* request,
                                 ArrowArrayStream* rows) {
  return parka::CallOn(operation, [&](parka::ApiOperation&) {
    parka::ExportScan(*operation, parka::StructOf(request, "the request"), rows);
  });
}

ParkaStatus parka_operation_stream_status(const ParkaOperation* operation) {
  return operation != nullptr ? operation->shared->stream_status.load() : PARKA_ERROR_USAGE;
}

ParkaStatus parka_operation_preview(ParkaOperation* operation, size_t max_rows,
                                    ParkaPreview* result) {
  return parka::CallOn(operation, [&](parka::ApiOperation& shared) {
    parka::FillResult(result, [&] { return parka::Preview(shared, max_rows); });
  });
}

ArrowArrayStream* parka_capsule_new() { return new (std::nothrow) ArrowArrayStream(); }

void parka_capsule_free(void* capsule) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule, "arrow_array_stream"));
  parka::ReleaseIfLive(stream);
  delete stream;
}
