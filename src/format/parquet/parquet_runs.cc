#include "format/parquet/parquet_runs.h"

#include <algorithm>

#include "format/vectorized.h"

namespace parka {
namespace {

constexpr size_t kGroup = 8;  // Values are packed so many at a time.
constexpr size_t kMaxPacked = 63 * kGroup;
constexpr size_t kShortestRepeat = 3 * kGroup;

void AppendPacked(std::span<const uint32_t> values, int width, std::string& out) {
  if (values.empty()) return;
  const size_t groups = (values.size() + kGroup - 1) / kGroup;
  out += static_cast<char>(2 * groups + 1);
  const size_t start = out.size();
  out.resize(start + groups * width + sizeof(uint64_t));
  char* next = &out[start];
  uint64_t pending = 0;
  int bits = 0;
  for (const uint32_t value : values) {
    pending |= uint64_t{value} << bits;
    bits += width;
    std::memcpy(next, &pending, sizeof(pending));
    next += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
  out.resize(start + groups * width);
}

// Returns the greatest value. It reads up to 8 bytes past the last one.
PARKA_VECTORIZED uint32_t Unpack(const char* packed, uint64_t bit, int width,
                                 std::span<uint32_t> values) {
  const uint64_t mask = (uint64_t{1} << width) - 1;
#pragma GCC unroll 4
  for (uint32_t& value : values) {
    uint64_t word = 0;
    std::memcpy(&word, packed + bit / 8, sizeof(word));
    value = static_cast<uint32_t>(word >> (bit % 8) & mask);
    bit += width;
  }
  uint32_t greatest = 0;
  for (const uint32_t value : values) greatest = std::max(greatest, value);
  return greatest;
}

}  // namespace

void AppendRepeat(uint32_t value, int64_t count, int width, std::string& out) {
  AppendZigzag(count, out);  // The header is the length, doubled.
  out.append(reinterpret_cast<const char*>(&value), (width + 7) / 8);
}

void AppendRuns(std::span<const uint32_t> values, int width, std::string& out) {
  size_t written = 0;
  for (size_t next = 0; next < values.size();) {
    size_t end = next + 1;
    if (next + kGroup <= values.size() && values[next + kGroup - 1] == values[next]) {
      while (end < values.size() && values[end] == values[next]) ++end;
    }
    const bool repeats = end - next >= kShortestRepeat;
    if (repeats || next - written == kMaxPacked) {
      AppendPacked(values.subspan(written, next - written), width, out);
      written = next;
    }
    if (repeats) {
      AppendRepeat(values[next], static_cast<int64_t>(end - next), width, out);
      written = next = end;
    } else {
      next += kGroup;
    }
  }
  AppendPacked(values.subspan(written), width, out);
}

RunReader::RunReader(std::string_view bytes, int width) : bytes_(bytes), width_(width) {
  if (width > 32) Fail(ErrorKind::kCorrupt, "a page's indices are ", width, " bits wide");
}

void RunReader::StartRun() {
  while (left_in_run_ == 0) {
    const uint64_t header = bytes_.Varint();
    if (header > UINT32_MAX) Fail(ErrorKind::kCorrupt, "a run is longer than any page");
    left_in_run_ = static_cast<int64_t>(header >> 1);
    packed_ = nullptr;
    repeated_ = 0;
    if ((header & 1) == 0) {
      const std::string_view value = bytes_.Take((width_ + 7) / 8);
      std::ranges::copy(value, reinterpret_cast<char*>(&repeated_));
    } else if (width_ == 0) {
      left_in_run_ *= kGroup;
    } else {
      // Some writers leave out the padding of the last group.
      const int64_t size = std::min(left_in_run_ * width_, bytes_.remaining());
      packed_ = bytes_.Take(size).data();
      next_bit_ = 0;
      left_in_run_ = size * 8 / width_;
    }
  }
}

uint32_t RunReader::Read(std::span<uint32_t> values) {
  const uint64_t mask = (uint64_t{1} << width_) - 1;
  uint32_t greatest = 0;
  while (!values.empty()) {
    StartRun();
    const std::span<uint32_t> some = values.first(std::min(std::ssize(values), left_in_run_));
    values = values.subspan(some.size());
    left_in_run_ -= std::ssize(some);
    if (packed_ == nullptr) {
      std::ranges::fill(some, repeated_);
      greatest = std::max(greatest, repeated_);
      continue;
    }
    const char* const packed = packed_;
    const size_t readable = bytes_.rest().data() + bytes_.remaining() - packed;
    const int width = width_;
    uint64_t bit = next_bit_;
    next_bit_ += some.size() * width;
    if (next_bit_ / 8 + sizeof(uint64_t) <= readable) {
      greatest = std::max(greatest, Unpack(packed, bit, width, some));
      continue;
    }
    for (uint32_t& value : some) {
      uint64_t word = 0;
      std::memcpy(&word, packed + bit / 8, std::min(sizeof(word), readable - bit / 8));
      value = static_cast<uint32_t>(word >> (bit % 8) & mask);
      greatest = std::max(greatest, value);
      bit += width;
    }
  }
  return greatest;
}

void RunReader::Skip(int64_t count) {
  while (count > 0) {
    StartRun();
    const int64_t skipped = std::min(count, left_in_run_);
    next_bit_ += skipped * width_;
    left_in_run_ -= skipped;
    count -= skipped;
  }
}

bool RunReader::Repeats(uint32_t value, int64_t count) {
  StartRun();
  return packed_ == nullptr && repeated_ == value && left_in_run_ >= count;
}

}  // namespace parka
