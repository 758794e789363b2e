#include "sql/duckdb/narrow_decimals.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include "common/error.h"

namespace parka {
namespace {

// Null if the type stays.
TypePtr NarrowDecimalFor(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128) return nullptr;
  const auto& decimal = As<arrow::Decimal128Type>(type);
  if (decimal.precision() < 10 || decimal.precision() > 18) return nullptr;
  return arrow::decimal64(decimal.precision(), decimal.scale());
}

}  // namespace

FieldPtr WithNarrowDecimals(const FieldPtr& field) {
  const TypePtr type = NarrowDecimalFor(*field->type());
  return type ? field->WithType(type) : field;
}

ArrayPtr WithNarrowDecimals(const ArrayPtr& values) {
  const TypePtr type = NarrowDecimalFor(*values->type());
  if (!type) return values;
  const int64_t rows = values->length();
  const BufferPtr narrow = Unwrap(arrow::AllocateBuffer(rows * int64_t{sizeof(int64_t)}));
  auto* const to = narrow->mutable_data_as<int64_t>();
  const auto* const halves = values->data()->GetValues<int64_t>(1, 2 * values->offset());
  for (int64_t row = 0; row < rows; ++row) {
    to[row] = halves[2 * row];
    if (halves[2 * row + 1] != (to[row] < 0 ? -1 : 0) && values->IsValid(row)) [[unlikely]]
      Fail(ErrorKind::kCorrupt, "a stored value doesn't fit its type, ",
           values->type()->ToString());
  }
  BufferPtr validity;
  if (values->null_count() > 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(
        arrow::default_memory_pool(), values->null_bitmap_data(), values->offset(), rows));
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, rows, {validity, narrow}, values->null_count()));
}

}  // namespace parka
