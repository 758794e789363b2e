#include "common/flat_column.h"

#include <algorithm>
#include <array>

#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include "common/error.h"

namespace parka {
namespace {

template <typename Number>
void Gather(const Number* from, std::span<const uint32_t> rows, Number* to) {
  for (const uint32_t row : rows) *to++ = from[row];
}

}  // namespace

int FlatWidth(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
    case arrow::Type::FLOAT:
      return 4;
    case arrow::Type::INT64:
    case arrow::Type::DOUBLE:
      return 8;
    case arrow::Type::TIMESTAMP:
      return As<arrow::TimestampType>(type).unit() == arrow::TimeUnit::SECOND ? kNotFlat : 8;
    case arrow::Type::DECIMAL128:
      return kDecimalWidth;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return kTextWidth;
    default:
      return kNotFlat;
  }
}

FlatBuilder::FlatBuilder(TypePtr type, int64_t rows)
    : type_(std::move(type)),
      width_(FlatWidth(*type_)),
      rows_(rows),
      values_(
          Unwrap(arrow::AllocateBuffer(width_ == kTextWidth ? 4 * (rows + 1) : rows * width_))) {
  if (width_ == kTextWidth) values_->mutable_data_as<int32_t>()[0] = 0;
}

uint8_t* FlatBuilder::Validity() {
  if (!validity_) {
    validity_ = Unwrap(arrow::AllocateBitmap(rows_));
    std::ranges::fill(validity_->mutable_span_as<uint8_t>(), 0xFF);
  }
  return validity_->mutable_data();
}

void FlatBuilder::AppendNulls(int64_t count) {
  arrow::bit_util::SetBitsTo(Validity(), size_, count, false);
  if (width_ == kTextWidth) {
    int32_t* const offsets = values_->mutable_data_as<int32_t>() + size_;
    std::fill_n(offsets + 1, count, offsets[0]);
  } else {
    std::fill_n(values_->mutable_data() + size_ * width_, count * width_, 0);
  }
  size_ += count;
}

void FlatBuilder::AppendNumbers(std::string_view bytes) {
  std::ranges::copy(bytes, values_->mutable_data_as<char>() + size_ * width_);
  size_ += std::ssize(bytes) / width_;
}

void FlatBuilder::ReserveText(int64_t bytes) { Check(text_.Reserve(bytes + kTextSlack)); }

void FlatBuilder::AppendSlice(const arrow::ArrayData& values, int64_t first, int64_t count) {
  if (values.MayHaveNulls()) {
    arrow::internal::CopyBitmap(values.buffers[0]->data(), values.offset + first, count, Validity(),
                                size_);
  }
  if (width_ != kTextWidth) {
    return AppendNumbers({values.GetValues<char>(1, (values.offset + first) * width_),
                          static_cast<size_t>(count * width_)});
  }
  const FlatText text(values);
  const int32_t* const from = text.offsets() + first;
  int32_t* const to = values_->mutable_data_as<int32_t>() + size_;
  const int64_t shift = text_.length() - from[0];
  for (int64_t row = 1; row <= count; ++row) to[row] = static_cast<int32_t>(from[row] + shift);
  if (from[count] > from[0]) Check(text_.Append(text.Span(first, count)));
  size_ += count;
}

void FlatBuilder::AppendChosen(const arrow::ArrayData& values, std::span<const uint32_t> rows) {
  for (size_t i = 0; values.MayHaveNulls() && i < rows.size(); ++i) {
    const bool is_valid =
        arrow::bit_util::GetBit(values.buffers[0]->data(), values.offset + rows[i]);
    arrow::bit_util::SetBitTo(Validity(), size_ + static_cast<int64_t>(i), is_valid);
  }
  if (width_ == kTextWidth) {
    const FlatText text(values);
    int64_t bytes = 0;
    for (const uint32_t row : rows) bytes += std::ssize(text[row]);
    return AppendTexts(std::ssize(rows), bytes, text.end(),
                       [text, row = rows.begin()]() mutable { return text[*row++]; });
  }
  if (width_ == kDecimalWidth) {
    using Decimal = std::array<char, kDecimalWidth>;
    Gather(values.GetValues<Decimal>(1), rows, values_->mutable_data_as<Decimal>() + size_);
  } else if (width_ == 4) {
    Gather(values.GetValues<int32_t>(1), rows, values_->mutable_data_as<int32_t>() + size_);
  } else {
    Gather(values.GetValues<int64_t>(1), rows, values_->mutable_data_as<int64_t>() + size_);
  }
  size_ += std::ssize(rows);
}

ArrayPtr FlatBuilder::Finish() {
  if (text_.length() > INT32_MAX)
    Fail(ErrorKind::kUnsupported, "a batch holds more than 2 GiB of text in one column");
  arrow::BufferVector buffers = {validity_, values_};
  if (width_ == kTextWidth) {
    // Budgets count the bytes in use, so much more mustn't be held.
    const bool is_loose = text_.capacity() > text_.length() + text_.length() / 4 + 1024;
    buffers.push_back(Unwrap(text_.Finish(/*shrink_to_fit=*/is_loose)));
  }
  return arrow::MakeArray(arrow::ArrayData::Make(type_, size_, std::move(buffers),
                                                 validity_ ? arrow::kUnknownNullCount : 0));
}

}  // namespace parka
