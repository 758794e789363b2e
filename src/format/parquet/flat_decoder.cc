#include "format/parquet/flat_decoder.h"

#include <algorithm>
#include <array>

#include <arrow/array/array_base.h>

#include "format/parquet/searchable_chunks.h"

namespace parka {
namespace {

// Definition levels and dictionary indices are unpacked so many at a time, to stay in the L1 cache.
constexpr int64_t kStep = 1024;

// The size of the text that follows, which is checked to be there.
inline size_t TextSizeAt(const char* next, const char* end) {
  uint32_t size = UINT32_MAX;
  if (end - next >= 4) std::memcpy(&size, next, 4);
  if (size > end - next - 4) [[unlikely]]
    Fail(ErrorKind::kCorrupt, "a text runs past the end of its page");
  return size;
}

const char* SkipTexts(int64_t count, const char* next, const char* end) {
  for (; count > 0; --count) next += 4 + TextSizeAt(next, end);
  return next;
}

}  // namespace

FlatDecoder::FlatDecoder(std::unique_ptr<PageReader> pages, TypePtr type, bool is_nullable,
                         StoredDecimals decimals)
    : pages_(std::move(pages)),
      type_(std::move(type)),
      width_(FlatWidth(*type_)),
      is_nullable_(is_nullable),
      decimals_(decimals) {
  NextPage();
  text_per_row_ =
      dictionary_ && width_ == kTextWidth
          ? dictionary_->buffers[2]->size() / std::max<int64_t>(dictionary_->length, 1) + 1
          : page_->plain_size / page_->count;
}

void FlatDecoder::NextPage() {
  for (left_in_page_ = 0; left_in_page_ == 0;) {
    page_ = &pages_->Next();
    if (page_->type == parquet::PageType::DICTIONARY_PAGE) ReadDictionary();
    if (page_->has_rows()) left_in_page_ = page_->count;
  }
  is_open_ = false;
}

void FlatDecoder::ReadDictionary() {
  if (dictionary_) Fail(ErrorKind::kCorrupt, "a column has two dictionaries");
  plain_ = ByteReader(pages_->ReadBody(/*has_definition_levels=*/false).values);
  const int min_entry_bytes = width_ == kDecimalWidth ? decimals_.width : 4;
  FlatBuilder entries(type_, plain_.CheckedCount(page_->count, min_entry_bytes));
  PassPlain(page_->count, &entries);
  dictionary_ = entries.Finish()->data();
  for (int64_t entry = 0; width_ == kTextWidth && entry < dictionary_->length; ++entry)
    longest_entry_ = std::max<int64_t>(longest_entry_, std::ssize(FlatText(*dictionary_)[entry]));
}

void FlatDecoder::OpenPage() {
  const PageReader::Body body = pages_->ReadBody(is_nullable_);
  definition_levels_ = RunReader(body.definition_levels, 1);
  has_nulls_ = is_nullable_ && !definition_levels_.Repeats(1, left_in_page_);
  plain_ = ByteReader(body.values);
  is_open_ = true;
  if (page_->encoding == parquet::Encoding::PLAIN) return;
  if (!dictionary_ || (page_->encoding != parquet::Encoding::RLE_DICTIONARY &&
                       page_->encoding != parquet::Encoding::PLAIN_DICTIONARY))
    Fail(ErrorKind::kCorrupt, "a page is not encoded as the footer says");
  const int width = plain_.empty() ? 0 : plain_.Byte();
  indices_ = RunReader(plain_.rest(), width);
}

void FlatDecoder::PassPlain(int64_t count, FlatBuilder* out) {
  if (width_ == kDecimalWidth) {
    const std::string_view stored = plain_.Take(count * decimals_.width);
    if (out != nullptr) decimals_.AppendTo(*out, stored);
    return;
  }
  if (width_ != kTextWidth) {
    const std::string_view numbers = plain_.Take(count * width_);
    if (out != nullptr) out->AppendNumbers(numbers);
    return;
  }
  const char* next = plain_.rest().data();
  const char* const end = next + plain_.remaining();
  if (out == nullptr) {
    next = SkipTexts(count, next, end);
  } else {
    // Room for the rest of the page saves measuring, unless that is a lot of room.
    const char* const last = end - next > kLargePageBytes ? SkipTexts(count, next, end) : end;
    out->AppendTexts(count, last - next, end, [&next, end] {
      const size_t size = TextSizeAt(next, end);
      const std::string_view text(next + 4, size);
      next += 4 + text.size();
      return text;
    });
  }
  plain_ = ByteReader({next, end});
}

void FlatDecoder::PassValues(int64_t count, FlatBuilder* out) {
  if (page_->encoding == parquet::Encoding::PLAIN) return PassPlain(count, out);
  if (out == nullptr) return indices_.Skip(count);
  std::array<uint32_t, kStep> room;
  for (; count > 0; count -= kStep) {
    const std::span<uint32_t> indices(room.data(), std::min(count, kStep));
    if (indices_.Read(indices) >= dictionary_->length)
      Fail(ErrorKind::kCorrupt, "a page refers to an entry that its dictionary lacks");
    out->AppendChosen(*dictionary_, indices);
  }
}

void FlatDecoder::PassRowsWithNulls(int64_t count, FlatBuilder* out) {
  std::array<uint32_t, kStep> room;
  for (; count > 0; count -= kStep) {
    const std::span<uint32_t> levels(room.data(), std::min(count, kStep));
    if (definition_levels_.Read(levels) > 1)
      Fail(ErrorKind::kCorrupt, "a page's nulls are malformed");
    for (auto run = levels.begin(); run != levels.end();) {
      const auto end = std::find(run, levels.end(), 1 - *run);
      if (*run == 1) PassValues(end - run, out);
      if (*run == 0 && out != nullptr) out->AppendNulls(end - run);
      run = end;
    }
  }
}

void FlatDecoder::PassRows(int64_t count, FlatBuilder* out) {
  next_row_ += count;
  while (count > 0) {
    if (left_in_page_ == 0) NextPage();
    const int64_t rows = std::min(count, left_in_page_);
    if (out != nullptr || rows < left_in_page_) {
      if (!is_open_) OpenPage();
      has_nulls_ ? PassRowsWithNulls(rows, out) : PassValues(rows, out);
    }
    left_in_page_ -= rows;
    count -= rows;
  }
}

ArrayPtr FlatDecoder::Read(int64_t rows) {
  FlatBuilder column(type_, rows);
  if (width_ == kTextWidth) column.ReserveText(std::min<int64_t>(rows * text_per_row_, 64 << 20));
  PassRows(rows, &column);
  return column.Finish();
}

int64_t FlatDecoder::RowsWithin(int64_t count, int64_t text_bytes) const {
  if (page_->encoding != parquet::Encoding::PLAIN)
    return std::clamp<int64_t>(text_bytes / longest_entry_, 1, count);
  if (plain_.remaining() <= text_bytes) return count;
  // This counts values. Nulls among so many rows only leave some of them for later.
  const char* const start = plain_.rest().data();
  int64_t values = 0;
  for (const char* next = start; values < count && next - start < text_bytes; ++values)
    next = SkipTexts(1, next, start + plain_.remaining());
  return values;
}

ArrayPtr FlatDecoder::ReadAtMost(int64_t rows, int64_t text_bytes) {
  if (width_ != kTextWidth) return Read(rows);
  FlatBuilder column(type_, rows);
  column.ReserveText(std::min<int64_t>({rows * text_per_row_, text_bytes, int64_t{64} << 20}));
  while (rows > 0 && column.text_bytes() < text_bytes) {
    if (left_in_page_ == 0) NextPage();
    if (!is_open_) OpenPage();
    const int64_t step =
        RowsWithin(std::min(rows, left_in_page_), text_bytes - column.text_bytes());
    PassRows(step, &column);
    rows -= step;
  }
  return column.Finish();
}

void FlatDecoder::Skip(int64_t rows) {
  const int64_t target = next_row_ + rows;
  const size_t page = target / kShortPageRows;
  if (rows >= left_in_page_ && page < short_pages_.size()) {
    pages_->SeekTo(short_pages_[page]);
    NextPage();
    next_row_ = target - target % kShortPageRows;
  }
  PassRows(target - next_row_, nullptr);
}

ArrayPtr FlatDecoder::ReadChosen(std::span<const int32_t> rows) {
  FlatBuilder column(type_, std::ssize(rows));
  for (const int32_t row : rows) {
    Skip(row - next_row_);
    PassRows(1, &column);
  }
  return column.Finish();
}

}  // namespace parka
