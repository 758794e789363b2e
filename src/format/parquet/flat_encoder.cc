#include "format/parquet/flat_encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_run_reader.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/flat_column.h"
#include "format/parquet/parquet_runs.h"
#include "format/parquet/searchable_chunks.h"

namespace parka {
namespace {

// A page is filled, compressed and summed while it is in the cache.
constexpr int64_t kPageBytes = 256 << 10;
constexpr int64_t kMaxPageRows = 16 << 10;
constexpr int64_t kRowsPerStep = 1024;
constexpr int64_t kMaxStepBytes = 1 << 20;
constexpr int64_t kMaxDictionaryBytes = 1 << 20;
constexpr size_t kMaxStatisticBytes = 4096;
constexpr size_t kMaxPageBoundBytes = 256;

template <typename Value>
constexpr bool kIsText = std::is_same_v<Value, std::string_view>;

template <typename Value>
auto ValuesOf(const arrow::ArrayData& data) {
  if constexpr (kIsText<Value>) {
    return FlatText(data);
  } else {
    return data.GetValues<Value>(1);
  }
}

// Floats go by their bits, so that -0.0 stays apart from 0.0, and NaN equals itself.
template <typename Value>
std::string_view ValueBytes(const Value& value) {
  if constexpr (kIsText<Value>) {
    return value;
  } else {
    return {reinterpret_cast<const char*>(&value), sizeof(value)};
  }
}

template <typename Value>
[[gnu::flatten]] uint32_t HashOf(const Value& value) {
  const std::string_view bytes = ValueBytes(value);
  return static_cast<uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

// As memcmp, whose call costs more than comparing a short text does.
[[gnu::always_inline]] inline std::strong_ordering CompareTexts(std::string_view a,
                                                                std::string_view b) {
  constexpr size_t kMaxShortBytes = 64;
  const size_t shared = std::min(a.size(), b.size());
  if (shared > kMaxShortBytes) return a <=> b;
  if (shared >= 8) {
    // The last word may overlap the one before.
    for (size_t offset = 0;; offset = std::min(offset + 8, shared - 8)) {
      const auto in_a = WordAt<uint64_t>(a, offset);
      const auto in_b = WordAt<uint64_t>(b, offset);
      if (in_a != in_b) return __builtin_bswap64(in_a) <=> __builtin_bswap64(in_b);
      if (offset == shared - 8) return a.size() <=> b.size();
    }
  }
  for (size_t offset = 0; offset < shared; ++offset) {
    if (a[offset] != b[offset]) return WordAt<uint8_t>(a, offset) <=> WordAt<uint8_t>(b, offset);
  }
  return a.size() <=> b.size();
}

template <typename Value>
bool Less(const Value& a, const Value& b) {
  if constexpr (kIsText<Value>) {
    return std::is_lt(CompareTexts(a, b));
  } else {
    return a < b;
  }
}

template <typename Value>
bool HaveSameBytes(const Value& a, const Value& b) {
  if constexpr (kIsText<Value>) {
    return std::is_eq(CompareTexts(a, b));
  } else {
    using Bits = std::conditional_t<sizeof(Value) == 4, uint32_t, uint64_t>;
    return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b);
  }
}

template <typename Value>
bool IsNan([[maybe_unused]] const Value& value) {
  if constexpr (std::is_floating_point_v<Value>) {
    return std::isnan(value);
  } else {
    return false;
  }
}

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

// Each gives a bound for text that is too long to be one itself, and keeps UTF-8 valid.
std::string ShortLowerBound(std::string_view text) {
  size_t end = kMaxStatisticBytes;
  while (end > 0 && ContinuesCharacter(text[end])) --end;
  return std::string(text.substr(0, end));
}

std::string ShortUpperBound(std::string_view text) {
  for (size_t end = kMaxStatisticBytes; end > 0; --end) {
    const char last = text[end - 1];
    if (ContinuesCharacter(text[end]) || last == '\x7F' || last == '\xBF' || last == '\xFF')
      continue;
    return std::string(text.substr(0, end - 1)) + static_cast<char>(last + 1);
  }
  return std::string(text);
}

template <typename Value>
class Range {
 public:
  template <typename Values>
  void Add(const Values& values, int64_t first, int64_t count) {
    const int64_t end = first + count;
    for (; !is_set_ && first < end; ++first) {
      min_ = max_ = values[first];
      is_set_ = true;
      has_nan_ = has_nan_ || IsNan(min_);
    }
    Value min = min_;
    Value max = max_;
    for (; first < end; ++first) {
      const Value value = values[first];
      if (Less(max, value)) {
        max = value;
      } else if (Less(value, min)) {
        min = value;
      } else if (IsNan(value)) [[unlikely]] {
        has_nan_ = true;
      }
    }
    min_ = min;
    max_ = max;
  }

  void Add(const Range& other) {
    has_nan_ = has_nan_ || other.has_nan_;
    if (other.is_set_) Add(std::array{other.min_, other.max_}, 0, 2);
  }

  TextBounds ForPage() const {
    if constexpr (kIsText<Value>) {
      if (is_set_ && std::max(min_.size(), max_.size()) <= kMaxPageBoundBytes)
        return {std::string(min_), std::string(max_)};
    }
    return {};
  }

  void Describe(parquet::EncodedStatistics& statistics) {
    // Spark counts NaN as the greatest number, so it would skip it by the bounds of the others.
    if (!is_set_ || has_nan_) return;
    if constexpr (std::is_floating_point_v<Value>) {
      // Parquet's rule, since the two zeros compare as equal.
      if (min_ == 0) min_ = -Value{0};
      if (max_ == 0) max_ = 0;
    }
    // Long values need bounds too, or Java's column_stats would leave the row group out.
    const std::string_view min = ValueBytes(min_);
    const std::string_view max = ValueBytes(max_);
    const bool min_fits = min.size() <= kMaxStatisticBytes;
    const bool max_fits = max.size() <= kMaxStatisticBytes;
    statistics.set_min(min_fits ? std::string(min) : ShortLowerBound(min));
    statistics.set_max(max_fits ? std::string(max) : ShortUpperBound(max));
    statistics.is_min_value_exact = min_fits;
    statistics.is_max_value_exact = max_fits;
    if (statistics.max().size() > kMaxStatisticBytes) statistics.ClearMinMax();
  }

 private:
  bool is_set_ = false;
  bool has_nan_ = false;
  Value min_{};
  Value max_{};
};

// Gives each distinct value an index, from 0. Text is not copied, so it must outlive the
// dictionary.
template <typename Value>
class Dictionary {
 public:
  uint32_t IndexOf(const Value& value) {
    const uint32_t hash = HashOf(value);
    const size_t mask = slots_.size() - 1;
    size_t position = hash & mask;
    for (; slots_[position].index != kEmpty; position = (position + 1) & mask) {
      const Slot slot = slots_[position];
      if (slot.hash == hash && HaveSameBytes(entries_[slot.index], value)) return slot.index;
    }
    return Add(value, hash, position);
  }

  const std::vector<Value>& entries() const { return entries_; }
  const std::string& page() const { return page_; }

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;
  struct Slot {
    uint32_t hash = 0;
    uint32_t index = kEmpty;
  };

  [[gnu::noinline]] uint32_t Add(const Value& value, uint32_t hash, size_t position) {
    const auto index = static_cast<uint32_t>(entries_.size());
    slots_[position] = {hash, index};
    entries_.push_back(value);
    if constexpr (kIsText<Value>) AppendLittleEndian(static_cast<int32_t>(value.size()), page_);
    page_ += ValueBytes(value);
    if (3 * entries_.size() < slots_.size()) return index;
    std::vector<Slot> grown(4 * slots_.size());
    for (const Slot& slot : slots_) {
      if (slot.index == kEmpty) continue;
      size_t free = slot.hash & (grown.size() - 1);
      while (grown[free].index != kEmpty) free = (free + 1) & (grown.size() - 1);
      grown[free] = slot;
    }
    slots_ = std::move(grown);
    return index;
  }

  std::vector<Slot> slots_{256};
  std::vector<Value> entries_;
  std::string page_;
};

// Calls visit(first, count) for each run of values among these rows.
template <typename Visit>
void ForEachValidRun(const arrow::ArrayData& data, int64_t first, int64_t count,
                     const Visit& visit) {
  if (!data.MayHaveNulls()) return visit(first, count);
  arrow::internal::VisitSetBitRunsVoid(data.buffers[0]->data(), data.offset + first, count,
                                       [&](int64_t at, int64_t size) { visit(first + at, size); });
}

// A nullable column's page begins with a definition level for each row: 0 for a null, and 1 for a
// value. Empty `levels` mean that all are 1.
std::string EncodeDefinitionLevels(std::span<const uint32_t> levels, int64_t rows) {
  std::string runs;
  levels.empty() ? AppendRepeat(1, rows, 1, runs) : AppendRuns(levels, 1, runs);
  std::string sized;
  AppendLittleEndian(static_cast<int32_t>(runs.size()), sized);
  return sized + runs;
}

template <typename Value>
class ChunkEncoder {
 public:
  ChunkEncoder(const std::vector<ArrayPtr>& arrays, bool is_nullable, bool has_short_pages)
      : arrays_(arrays), is_nullable_(is_nullable), has_short_pages_(has_short_pages) {
    for (const ArrayPtr& array : arrays) {
      rows_ += array->length();
      nulls_ += array->null_count();
      plain_bytes_ += array->length() * (kIsText<Value> ? 4 : int64_t{sizeof(Value)});
      if (kIsText<Value> && array->length() > 0)
        plain_bytes_ += std::ssize(FlatText(*array->data()).Span(0, array->length()));
    }
  }

  EncodedChunk Encode(arrow::Compression::type codec) {
    Dictionary<Value> dictionary;
    const bool is_indexed = nulls_ < rows_ && IsWorthADictionary(arrays_) && Index(dictionary);
    PageWriter pages(codec, is_indexed ? rows_ : plain_bytes_ + plain_bytes_ / 64,
                     has_short_pages_);
    if (is_indexed) {
      const std::vector<Value>& entries = dictionary.entries();
      pages.WriteDictionary(dictionary.page(), std::ssize(entries));
      range_.Add(entries, 0, std::ssize(entries));
      index_width_ = static_cast<int>(std::bit_width((entries.size() - 1) | 1));
    }
    ForEachStep([&](const arrow::ArrayData& data, int64_t first, int64_t count) {
      AddRows(data, first, count);
      if (IsPageFull()) EndPage(pages);
      return true;
    });
    if (page_rows_ > 0 || rows_ == 0) EndPage(pages);
    EncodedChunk chunk = pages.Finish();
    range_.Describe(chunk.statistics.set_null_count(nulls_));
    chunk.page_statistics = std::move(page_statistics_);
    return chunk;
  }

 private:
  // The definition levels come first in a page, but are known last, so room is left for them. They
  // take less than two bits a row.
  static constexpr int64_t kRoomForLevels = kMaxPageRows / 4;

  bool IsPageFull() const {
    if (has_short_pages_) return page_rows_ == kShortPageRows;
    return page_rows_ >= kMaxPageRows || body_.length() >= kRoomForLevels + kPageBytes;
  }

  template <typename Step>
  bool ForEachStep(const Step& step) const {
    for (const ArrayPtr& array : arrays_) {
      for (int64_t first = 0; first < array->length();) {
        int64_t count = std::min(kRowsPerStep, array->length() - first);
        if (has_short_pages_) count = std::min(count, kShortPageRows - page_rows_);
        if constexpr (kIsText<Value>) {
          const FlatText text(*array->data());
          while (count > 1 && std::ssize(text.Span(first, count)) > kMaxStepBytes) count /= 2;
        }
        if (!step(*array->data(), first, count)) return false;
        first += count;
      }
    }
    return true;
  }

  // Returns false if the dictionary grows too large after all.
  bool Index(Dictionary<Value>& dictionary) {
    indices_ = Unwrap(arrow::AllocateBuffer(4 * (rows_ - nulls_)));
    uint32_t* next = indices_->mutable_data_as<uint32_t>();
    return ForEachStep([&](const arrow::ArrayData& data, int64_t step_first, int64_t step_count) {
      ForEachValidRun(data, step_first, step_count, [&](int64_t first, int64_t count) {
        const auto values = ValuesOf<Value>(data);
        if constexpr (kIsText<Value>) {
          if (IsOneText(values, first, count)) {
            next = std::fill_n(next, count, dictionary.IndexOf(values[first]));
            return;
          }
        }
        for (int64_t row = first; row < first + count; ++row)
          *next++ = dictionary.IndexOf(values[row]);
      });
      return std::ssize(dictionary.page()) <= kMaxDictionaryBytes;
    });
  }

  // Whether all these values are equal, as they often are in a commit time or a partition column.
  static bool IsOneText(const FlatText& values, int64_t first, int64_t count) {
    if (values.Span(first, count - 1) != values.Span(first + 1, count - 1)) return false;
    for (int64_t row = first + 1; row < first + count; ++row) {
      if (values[row].size() != values[first].size()) return false;
    }
    return true;
  }

  void AddRows(const arrow::ArrayData& data, int64_t step_first, int64_t step_count) {
    if (nulls_ > 0) definition_levels_.resize(page_rows_ + step_count);
    ForEachValidRun(data, step_first, step_count, [&](int64_t first, int64_t count) {
      if (nulls_ > 0)
        std::fill_n(definition_levels_.begin() + page_rows_ + first - step_first, count, 1);
      page_values_ += count;
      if (index_width_ == 0) AddPlain(ValuesOf<Value>(data), first, count);
    });
    page_rows_ += step_count;
  }

  char* ExtendBody(int64_t size) {
    const int64_t start = std::max(body_.length(), kRoomForLevels);
    Check(body_.Reserve(start + size + kTextSlack - body_.length()));
    body_.UnsafeAdvance(start + size - body_.length());
    return reinterpret_cast<char*>(body_.mutable_data()) + start;
  }

  template <typename Values>
  void AddPlain(const Values values, int64_t first, int64_t count) {
    page_range_.Add(values, first, count);
    if constexpr (kIsText<Value>) {
      char* next = ExtendBody(4 * count + std::ssize(values.Span(first, count)));
      for (int64_t row = first; row < first + count; ++row) {
        const std::string_view text = values[row];
        const auto size = static_cast<int32_t>(text.size());
        std::memcpy(next, &size, 4);
        CopyText(text, values.end(), next + 4);
        next += 4 + size;
      }
    } else {
      std::memcpy(ExtendBody(count * int64_t{sizeof(Value)}), values + first,
                  count * sizeof(Value));
    }
  }

  void EndPage(PageWriter& pages) {
    std::string runs;
    if (index_width_ > 0) {
      runs += static_cast<char>(index_width_);
      AppendRuns(indices_->span_as<uint32_t>().subspan(values_written_, page_values_), index_width_,
                 runs);
    }
    std::ranges::copy(runs, ExtendBody(std::ssize(runs)));
    const std::string levels =
        is_nullable_ ? EncodeDefinitionLevels(definition_levels_, page_rows_) : "";
    char* const bytes = reinterpret_cast<char*>(body_.mutable_data());
    char* const start = bytes + kRoomForLevels - levels.size();
    std::ranges::copy(levels, start);
    pages.WriteData({start, bytes + body_.length()}, page_rows_,
                    index_width_ > 0 ? parquet::Encoding::RLE_DICTIONARY : parquet::Encoding::PLAIN,
                    page_range_.ForPage());
    if (index_width_ == 0) DescribePage(page_statistics_.emplace_back());
    range_.Add(std::exchange(page_range_, {}));
    values_written_ += page_values_;
    page_rows_ = page_values_ = 0;
    definition_levels_.clear();
    body_.Rewind(0);
  }

  void DescribePage(parquet::EncodedStatistics& statistics) const {
    Range<Value>(page_range_).Describe(statistics.set_null_count(page_rows_ - page_values_));
    statistics.all_null_value = page_values_ == 0;
    if (std::max(statistics.min().size(), statistics.max().size()) > kMaxPageBoundBytes)
      statistics.ClearMinMax();
  }

  const std::vector<ArrayPtr>& arrays_;
  bool is_nullable_;
  bool has_short_pages_;
  int64_t rows_ = 0;
  int64_t nulls_ = 0;
  int64_t plain_bytes_ = 0;
  Range<Value> range_;
  BufferPtr indices_;
  int index_width_ = 0;  // 0 if the values are plain.
  int64_t values_written_ = 0;
  std::vector<parquet::EncodedStatistics> page_statistics_;

  int64_t page_rows_ = 0;
  int64_t page_values_ = 0;
  Range<Value> page_range_;  // Of plain values.
  std::vector<uint32_t> definition_levels_;
  arrow::BufferBuilder body_;
};

}  // namespace

bool IsWorthADictionary(const std::vector<ArrayPtr>& arrays) {
  constexpr int64_t kSampleSize = 2048;
  const arrow::DataType& type = *arrays.at(0)->type();
  const int width = type.byte_width();
  if (!arrow::is_binary_like(type.id()) && width < 1) return true;
  int64_t rows = 0;
  for (const ArrayPtr& array : arrays) rows += array->length();
  const int64_t stride = rows / kSampleSize + 1;
  std::vector<uint32_t> seen(4 * kSampleSize);
  int64_t sampled = 0;
  int64_t repeats = 0;
  int64_t neighbours_equal = 0;
  int64_t row = 0;
  for (const ArrayPtr& array : arrays) {
    const auto at = [&](int64_t i) {
      if (width < 1) return FlatText(*array->data())[i];
      return std::string_view(array->data()->GetValues<char>(1, (array->offset() + i) * width),
                              width);
    };
    for (; row < array->length(); row += stride) {
      if (array->IsNull(row)) continue;
      const uint32_t hash = HashOf(at(row)) | 1;
      size_t position = (hash >> 1) % seen.size();
      while (seen[position] != 0 && seen[position] != hash) position = (position + 1) % seen.size();
      ++sampled;
      if (std::exchange(seen[position], hash) == hash) ++repeats;
      if (row > 0 && at(row) == at(row - 1)) ++neighbours_equal;
    }
    row -= array->length();
  }
  if (2 * std::max(repeats, neighbours_equal) >= sampled) return true;
  // By the birthday bound, there are about sampled^2 / (2 * repeats) distinct values.
  return sampled * sampled / (2 * repeats + 1) < rows / 4;
}

EncodedChunk EncodeFlat(const arrow::Field& field, const std::vector<ArrayPtr>& arrays,
                        arrow::Compression::type codec, bool has_short_pages) {
  const bool has_nulls = std::ranges::any_of(arrays, &arrow::Array::null_count);
  if (has_nulls && !field.nullable())
    Fail(ErrorKind::kInvalidInput, "the column ", field.name(), " can't hold a null");
  const auto encode = [&]<typename Value>(Value) {
    return ChunkEncoder<Value>(arrays, field.nullable(), has_short_pages).Encode(codec);
  };
  const int width = FlatWidth(*field.type());
  if (width == kTextWidth) return encode(std::string_view());
  if (arrow::is_floating(field.type()->id())) return width == 4 ? encode(0.0F) : encode(0.0);
  return width == 4 ? encode(int32_t{0}) : encode(int64_t{0});
}

EncodedChunk EncodeRepeated(std::string_view text, int64_t rows, arrow::Compression::type codec) {
  PageWriter pages(codec, 0);
  Dictionary<std::string_view> dictionary;
  const uint32_t index = dictionary.IndexOf(text);
  pages.WriteDictionary(dictionary.page(), 1);
  std::string body = EncodeDefinitionLevels({}, rows) + '\1';
  AppendRepeat(index, rows, 1, body);
  pages.WriteData(body, rows, parquet::Encoding::RLE_DICTIONARY);
  EncodedChunk chunk = pages.Finish();
  Range<std::string_view> range;
  range.Add(dictionary.entries(), 0, 1);
  range.Describe(chunk.statistics.set_null_count(0));
  return chunk;
}

}  // namespace parka
