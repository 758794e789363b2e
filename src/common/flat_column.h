// Columns of numbers or text without nesting, which are most of any table, built by copying bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include <arrow/array/data.h>
#include <arrow/buffer_builder.h>

#include "common/arrow_util.h"

namespace parka {

inline constexpr int kTextWidth = 0;
inline constexpr int kDecimalWidth = 16;
inline constexpr int kNotFlat = -1;
// 4 or 8 for the numbers and times that Parquet stores as Arrow does, or one of the above.
int FlatWidth(const arrow::DataType& type);

// CopyText may write so many bytes, however short the text.
inline constexpr int64_t kTextSlack = 48;

// `readable_end` is where the memory that holds `text` ends. A copy of a fixed size needs no call.
inline void CopyText(std::string_view text, const char* readable_end, char* to) {
  if (text.size() <= kTextSlack && readable_end - text.data() >= kTextSlack) {
    std::memcpy(to, text.data(), kTextSlack);
  } else if (!text.empty()) {
    std::memcpy(to, text.data(), text.size());
  }
}

// The values of a text or binary column, which must outlive it. Nulls are not told apart.
class FlatText {
 public:
  explicit FlatText(const arrow::ArrayData& data)
      : offsets_(data.GetValues<int32_t>(1)),
        bytes_(data.GetValues<char>(2, 0)),
        end_(data.buffers[2] ? bytes_ + data.buffers[2]->size() : bytes_) {}

  std::string_view operator[](int64_t row) const { return Span(row, 1); }
  // The bytes of several values together.
  std::string_view Span(int64_t first, int64_t count) const {
    return {bytes_ + offsets_[first],
            static_cast<size_t>(offsets_[first + count] - offsets_[first])};
  }
  const int32_t* offsets() const { return offsets_; }
  const char* end() const { return end_; }

 private:
  const int32_t* offsets_;
  const char* bytes_;
  const char* end_;
};

// Makes a column of at most `rows` values, of a flat type.
class FlatBuilder {
 public:
  FlatBuilder(TypePtr type, int64_t rows);

  void AppendNulls(int64_t count);
  // Numbers, packed as Arrow has them.
  void AppendNumbers(std::string_view bytes);
  // Calls `next()` for each text. Their sizes add up to at most `max_bytes`.
  template <typename Next>
  void AppendTexts(int64_t count, int64_t max_bytes, const char* readable_end, Next next) {
    ReserveText(max_bytes);
    char* const bytes = reinterpret_cast<char*>(text_.mutable_data());
    int32_t* const ends = values_->mutable_data_as<int32_t>() + size_ + 1;
    int64_t end = text_.length();
    for (int64_t row = 0; row < count; ++row) {
      const std::string_view text = next();
      CopyText(text, readable_end, bytes + end);
      end += std::ssize(text);
      ends[row] = static_cast<int32_t>(end);
    }
    text_.UnsafeAdvance(end - text_.length());
    size_ += count;
  }
  void ReserveText(int64_t bytes);
  int64_t text_bytes() const { return text_.length(); }

  // `values` has this type.
  void AppendSlice(const arrow::ArrayData& values, int64_t first, int64_t count);
  void AppendChosen(const arrow::ArrayData& values, std::span<const uint32_t> rows);

  ArrayPtr Finish();

 private:
  uint8_t* Validity();

  TypePtr type_;
  int width_;
  int64_t rows_;
  int64_t size_ = 0;
  BufferPtr validity_;  // Null while there is no null.
  BufferPtr values_;    // For text, the offsets.
  arrow::BufferBuilder text_;
};

}  // namespace parka
