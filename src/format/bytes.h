// Integers in the encodings that Hudi's files use. Every read is checked against the bytes left.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "common/error.h"

namespace parka {

// Throws kCorrupt rather than read past the end. The bytes must outlive it and its views.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  int64_t remaining() const { return std::ssize(rest_); }
  std::string_view rest() const { return rest_; }

  std::string_view Take(int64_t size) {
    const std::string_view taken(rest_.data(), CheckedCount(size));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // A count of things that each take at least `each` of the bytes left.
  int64_t CheckedCount(int64_t count, int64_t each = 1) const {
    if (count < 0 || count > remaining() / each) [[unlikely]] {
      FailCount(count);
    }
    return count;
  }

  uint8_t Byte() { return static_cast<uint8_t>(Take(1)[0]); }

  template <typename T>
  T BigEndian() {
    uint64_t value = 0;
    for (const char byte : Take(sizeof(T))) value = value << 8 | static_cast<uint8_t>(byte);
    return static_cast<T>(value);
  }

  template <typename T>
  T LittleEndian() {
    T value;
    std::memcpy(&value, Take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  // Unsigned LEB128.
  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    Fail(ErrorKind::kCorrupt, "a number is longer than 64 bits");
  }

  static int64_t Unzigzag(uint64_t value) {
    return static_cast<int64_t>(value >> 1 ^ (0 - (value & 1)));
  }
  int64_t Zigzag() { return Unzigzag(Varint()); }

 private:
  [[noreturn, gnu::noinline]] void FailCount(int64_t count) const {
    Fail(ErrorKind::kCorrupt, "a length of ", count, " is given where ", remaining(),
         " bytes are left");
  }

  std::string_view rest_;
};

// Little-endian, for loops that have checked their bounds already.
template <typename Word>
Word WordAt(std::string_view bytes, size_t offset) {
  Word word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof(word));
  return word;
}

// Each Put function writes at `next`, where there must be room, and returns the end.
template <typename T>
char* PutBigEndian(T value, char* next) {
  for (int shift = 8 * (sizeof(T) - 1); shift >= 0; shift -= 8)
    *next++ = static_cast<char>(static_cast<std::make_unsigned_t<T>>(value) >> shift);
  return next;
}

template <typename T>
char* PutLittleEndian(T value, char* next) {
  std::memcpy(next, &value, sizeof(T));
  return next + sizeof(T);
}

inline char* PutVarint(uint64_t value, char* next) {
  for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
  *next = static_cast<char>(value);
  return next + 1;
}

inline uint64_t Zigzagged(int64_t number) {
  return static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
}

inline char* PutZigzag(int64_t number, char* next) { return PutVarint(Zigzagged(number), next); }

template <typename T>
void AppendBigEndian(T value, std::string& out) {
  std::array<char, sizeof(T)> bytes{};
  PutBigEndian(value, bytes.data());
  out.append(bytes.data(), bytes.size());
}

template <typename T>
void AppendLittleEndian(T value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

inline void AppendVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

inline void AppendZigzag(int64_t number, std::string& out) { AppendVarint(Zigzagged(number), out); }

// Avro's bytes and string: a zigzag length, then the bytes.
inline void AppendSized(std::string_view bytes, std::string& out) {
  AppendZigzag(std::ssize(bytes), out);
  out.append(bytes);
}
inline std::string_view ReadSized(ByteReader& reader) { return reader.Take(reader.Zigzag()); }

// Calls `item` for each item of an Avro array or map, which come in counted blocks.
template <typename Item>
void ForEachAvroItem(ByteReader& reader, const Item& item) {
  while (int64_t count = reader.Zigzag()) {
    if (count < 0) {
      count = count == INT64_MIN ? count : -count;
      reader.Zigzag();  // The block's size in bytes.
    }
    for (count = reader.CheckedCount(count); count > 0; --count) item();
  }
}

}  // namespace parka
