#include "connectors/files/batch_file.h"

#include <absl/strings/str_cat.h>
#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/spill/batch_buffer.h"

namespace parka {
namespace {

constexpr int64_t kRowsPerPart = 128 << 10;

SchemaPtr PlainSchema(const arrow::Schema& schema) {
  arrow::FieldVector fields = schema.fields();
  for (FieldPtr& field : fields) field = field->WithType(PlainType(field->type()));
  return arrow::schema(fields, schema.metadata());
}

// Batches of a size and layout that every stage takes.
BatchStream InPlainBatches(const arrow::Schema& given, BatchStream batches) {
  return [schema = PlainSchema(given), batches = std::move(batches),
          rest = BatchPtr()]() mutable -> BatchPtr {
    constexpr int64_t kMaxRows = 64 << 10;
    while (!rest || rest->num_rows() == 0) {
      rest = batches();
      if (!rest) return nullptr;
    }
    const int64_t rows = std::min(rest->num_rows(), kMaxRows);
    std::vector<ArrayPtr> columns = rest->Slice(0, rows)->columns();
    rest = rest->Slice(rows);
    for (ArrayPtr& column : columns) {
      // A slice would bring all the items of its lists.
      column = InPlainLayout(column->type()->num_fields() > 0 ? Unwrap(arrow::Concatenate({column}))
                                                              : column);
    }
    return MakeBatch(schema, rows, std::move(columns));
  };
}

class BatchFile : public UserFile {
 public:
  BatchFile(SchemaPtr schema, const BatchStream& batches, const OperationContext& ctx)
      : schema_(std::move(schema)),
        rows_(std::make_shared<SpillArea>(ctx, ctx.buffer_budget() / 2)) {
    while (const BatchPtr batch = batches()) {
      ctx.CheckCancelled();
      if (batch->num_rows() > 0) rows_.Append(batch);
    }
    rows_.Seal();
  }

  SchemaPtr schema() const override { return schema_; }
  size_t parts() const override { return (rows_.rows() + kRowsPerPart - 1) / kRowsPerPart; }

  BatchStream Read(size_t part, const std::vector<int>& columns,
                   const arrow::FieldVector& /*targets*/) const override {
    const int64_t first = FirstRowOf(part);
    return [columns, batches = rows_.Read(first, std::min(kRowsPerPart, rows_.rows() - first))] {
      const BatchPtr batch = batches();
      return batch ? Unwrap(batch->SelectColumns(columns)) : nullptr;
    };
  }

  std::vector<BadRecord> DescribeRows(size_t part, const std::vector<int64_t>& rows,
                                      bool with_text) const override {
    std::vector<BadRecord> records(rows.size());
    for (size_t i = 0; i < rows.size(); ++i)
      records[i].location = absl::StrCat("row ", FirstRowOf(part) + rows[i] + 1);
    if (with_text) AddTextsOfRows(*this, part, rows, records);
    return records;
  }

 private:
  static int64_t FirstRowOf(size_t part) { return static_cast<int64_t>(part) * kRowsPerPart; }

  SchemaPtr schema_;
  BatchBuffer rows_;
};

class StreamFile : public UserFile {
 public:
  StreamFile(SchemaPtr schema, BatchStream batches, Retyping retyping)
      : schema_(std::move(schema)), batches_(std::move(batches)), retyping_(retyping) {}

  SchemaPtr schema() const override { return schema_; }
  bool DeclaresType(int /*column*/) const override { return false; }
  Retyping retyping() const override { return retyping_; }

  BatchStream Read(size_t /*part*/, const std::vector<int>& columns,
                   const arrow::FieldVector& /*targets*/) const override {
    return [this, columns] {
      const BatchPtr batch = batches_();
      return batch ? Unwrap(batch->SelectColumns(columns)) : nullptr;
    };
  }

  std::vector<BadRecord> DescribeRows(size_t /*part*/, const std::vector<int64_t>& rows,
                                      bool /*with_text*/) const override {
    std::vector<BadRecord> records(rows.size());
    for (size_t i = 0; i < rows.size(); ++i)
      records[i].location = absl::StrCat("row ", rows[i] + 1);
    return records;
  }

 private:
  SchemaPtr schema_;
  BatchStream batches_;
  Retyping retyping_;
};

class QueryResult : public BatchFile {
 public:
  using BatchFile::BatchFile;
  bool is_query_result() const override { return true; }
};

}  // namespace

std::unique_ptr<UserFile> StreamBatches(const SchemaPtr& schema, BatchStream batches,
                                        Retyping retyping) {
  return std::make_unique<StreamFile>(PlainSchema(*schema),
                                      InPlainBatches(*schema, std::move(batches)), retyping);
}

std::unique_ptr<UserFile> BufferBatches(const SchemaPtr& schema, const BatchStream& batches,
                                        const OperationContext& ctx) {
  return std::make_unique<BatchFile>(PlainSchema(*schema), InPlainBatches(*schema, batches), ctx);
}

std::unique_ptr<UserFile> BufferQueryResult(const SchemaPtr& schema, const BatchStream& batches,
                                            const OperationContext& ctx) {
  return std::make_unique<QueryResult>(PlainSchema(*schema), InPlainBatches(*schema, batches), ctx);
}

}  // namespace parka
