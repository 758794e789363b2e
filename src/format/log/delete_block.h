// The content of a log's delete block: Avro since Hudi 0.14, Kryo before.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

// An ordering value, in the Java class that its writer chose.
struct JavaValue {
  // The numbers are the branches of the Avro union.
  enum class Kind {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kDate,
    kDecimal,
    kTime,
    kTimestamp,
  };
  // The scale of every decimal in the Avro form.
  static constexpr int kAvroScale = 15;

  Kind kind = Kind::kInt;
  int64_t integer = 0;  // Also days, or microseconds.
  double real = 0;
  std::string bytes;  // Also a decimal's unscaled value: two's complement, big-endian.
  int scale = 0;
};

struct DeleteEntry {
  std::string key;
  std::string partition;
  // One value for each ordering field. None, null or an int 0 deletes whatever is stored.
  std::vector<JavaValue> ordering;
};

// The numbers are stored.
enum class DeleteBlockForm : int32_t { kKryoKeys = 1, kKryoRecords = 2, kAvro = 3 };

// Throws kCorrupt, or kUnsupported for a Java class that it doesn't know.
std::vector<DeleteEntry> DecodeDeleteBlock(std::string_view content);

// The Kryo forms leave ordering values out, so their entries delete whatever is stored. Those
// releases look at a delete's value only to pass over a stale one, which Parka never writes.
std::string EncodeDeleteBlock(const std::vector<DeleteEntry>& entries, DeleteBlockForm form);

// The same block without the entries that are flagged. The others keep their ordering values.
std::string DeleteBlockWithout(std::string_view content, const std::vector<bool>& removed);

}  // namespace parka
