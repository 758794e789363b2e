// Protocol Buffers' wire format, for the few small messages of HFiles and of HBase's servers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/bytes.h"

namespace parka::protobuf {

inline std::string_view TakeDelimited(ByteReader& reader) {
  return reader.Take(static_cast<int64_t>(reader.Varint()));
}

// Calls `field(number, integer, bytes)` for each field of a message. Throws kCorrupt.
template <typename Visit>
void ForEachField(std::string_view message, const Visit& field) {
  enum WireType : uint64_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
  for (ByteReader reader(message); !reader.empty();) {
    const uint64_t tag = reader.Varint();
    const uint64_t type = tag & 7;
    if (type == kVarint) {
      field(tag >> 3, reader.Varint(), std::string_view());
    } else if (type == kDelimited) {
      field(tag >> 3, 0, TakeDelimited(reader));
    } else if (type == kFixed64 || type == kFixed32) {
      field(tag >> 3, 0, reader.Take(type == kFixed64 ? 8 : 4));
    } else {
      Fail(ErrorKind::kCorrupt, "a protobuf message is malformed");
    }
  }
}

// Each occurrence of a field of bytes, text or a message.
inline std::vector<std::string_view> AllOf(std::string_view message, uint64_t number) {
  std::vector<std::string_view> values;
  ForEachField(message, [&](uint64_t found, uint64_t /*integer*/, std::string_view bytes) {
    if (found == number) values.push_back(bytes);
  });
  return values;
}

// Empty, or 0, if the field is absent.
inline std::string_view BytesOf(std::string_view message, uint64_t number) {
  const std::vector<std::string_view> values = AllOf(message, number);
  return values.empty() ? std::string_view() : values.back();
}

inline uint64_t IntegerOf(std::string_view message, uint64_t number) {
  uint64_t value = 0;
  ForEachField(message, [&](uint64_t found, uint64_t integer, std::string_view /*bytes*/) {
    if (found == number) value = integer;
  });
  return value;
}

inline std::string Delimited(std::string_view bytes) {
  std::string out;
  AppendVarint(bytes.size(), out);
  return out.append(bytes);
}

inline std::string Field(uint64_t number, int64_t value) {
  std::string out;
  AppendVarint(number << 3, out);
  AppendVarint(value, out);
  return out;
}

inline std::string Field(uint64_t number, std::string_view bytes) {
  std::string out;
  AppendVarint(number << 3 | 2, out);
  return out + Delimited(bytes);
}

}  // namespace parka::protobuf
