#include "format/log/kryo.h"

#include <algorithm>
#include <bit>
#include <map>

#include <absl/time/civil_time.h>

#include "common/text.h"
#include "format/bytes.h"
#include "format/utf16.h"

namespace parka {
namespace {

using Kind = JavaValue::Kind;

// A class is written as 0 for null, 1 and a name, or its registration number plus 2.
constexpr uint64_t kNullTag = 0;
constexpr uint64_t kNamedTag = 1;
constexpr uint64_t kIntTag = 2;
constexpr uint64_t kStringTag = 3;
constexpr uint64_t kFloatTag = 4;
constexpr uint64_t kBooleanTag = 5;
constexpr uint64_t kByteTag = 6;
constexpr uint64_t kShortTag = 8;
constexpr uint64_t kLongTag = 9;
constexpr uint64_t kDoubleTag = 10;
// Hudi registers its own classes after Kryo's, at numbers that change between releases. Of those
// only Avro's Utf8 can be an ordering value.
constexpr uint64_t kFirstHudiTag = 12;

class KryoReader {
 public:
  explicit KryoReader(std::string_view payload) : reader_(payload) {}

  std::vector<DeleteEntry> ReadArray(bool has_ordering) {
    ReadClass();
    std::vector<DeleteEntry> entries;
    ReadObject([&](DeleteEntry&) {
      const int64_t count = reader_.CheckedCount(static_cast<int64_t>(reader_.Varint() - 1), 2);
      for (int64_t i = 0; i < count; ++i)
        entries.push_back(has_ordering ? ReadRecord() : ReadKey());
    });
    if (!reader_.empty()) Fail(ErrorKind::kCorrupt, "a delete block is longer than its entries");
    return entries;
  }

 private:
  struct Class {
    uint64_t tag;
    std::string name;
  };

  Class ReadClass() {
    const uint64_t tag = reader_.Varint();
    if (tag != kNamedTag) return {tag, ""};
    const auto [entry, is_new] = class_names_.try_emplace(reader_.Varint());
    if (is_new) entry->second = ReadText();
    return {tag, entry->second};
  }

  // An object is null, a repeat of an earlier one, or new and then read by `fill`. Any kind of
  // object is held in a DeleteEntry: a string in its key, an ordering value in its ordering.
  template <typename Fill>
  DeleteEntry ReadObject(const Fill& fill) {
    const uint64_t marker = reader_.Varint();
    if (marker == 0) return {};
    if (marker > 1) {
      if (marker - 2 >= objects_.size()) Fail(ErrorKind::kCorrupt, "a Kryo reference is unknown");
      return objects_[marker - 2];
    }
    const size_t number = objects_.size();
    objects_.emplace_back();
    DeleteEntry object;
    fill(object);
    return objects_[number] = object;
  }

  DeleteEntry ReadKey() {
    const auto read_string = [&](DeleteEntry& text) { text.key = ReadText(); };
    ReadClass();
    return ReadObject([&](DeleteEntry& entry) {
      entry.partition = ReadObject(read_string).key;
      entry.key = ReadObject(read_string).key;
    });
  }

  DeleteEntry ReadRecord() {
    ReadClass();
    return ReadObject([&](DeleteEntry& entry) {
      entry = ReadKey();
      entry.ordering = ReadOrdering();
    });
  }

  std::vector<JavaValue> ReadOrdering() {
    const Class type = ReadClass();
    switch (type.tag) {
      case kNullTag:
        return {};
      case kIntTag:
        return {{.kind = Kind::kInt, .integer = reader_.Zigzag()}};
      case kByteTag:
        return {{.kind = Kind::kLong, .integer = reader_.BigEndian<int8_t>()}};
      case kShortTag:
        return {{.kind = Kind::kLong, .integer = reader_.BigEndian<int16_t>()}};
      case kLongTag:
        return {{.kind = Kind::kLong, .integer = ByteReader::Unzigzag(ReadVarlong())}};
      case kBooleanTag:
        return {{.kind = Kind::kBoolean, .integer = reader_.Byte()}};
      case kFloatTag:
        return {{.kind = Kind::kFloat, .real = std::bit_cast<float>(reader_.BigEndian<int32_t>())}};
      case kDoubleTag:
        return {
            {.kind = Kind::kDouble, .real = std::bit_cast<double>(reader_.BigEndian<int64_t>())}};
      default:
        return ReadObject([&](DeleteEntry& value) { value.ordering = {ReadBoxed(type)}; }).ordering;
    }
  }

  JavaValue ReadBoxed(const Class& type) {
    if (type.tag == kStringTag) return {.kind = Kind::kString, .bytes = ReadText()};
    if (type.tag >= kFirstHudiTag || type.name == "org.apache.avro.util.Utf8") {
      return {.kind = Kind::kString, .bytes = ReadBytes()};
    }
    if (type.name == "java.math.BigDecimal") {
      return {.kind = Kind::kDecimal,
              .bytes = ReadBytes(),
              .scale = static_cast<int32_t>(reader_.Zigzag())};
    }
    if (type.name == "java.time.LocalDate") {
      const auto year = static_cast<int32_t>(reader_.Varint());
      const uint8_t month = reader_.Byte();
      const absl::CivilDay day(year, month, reader_.Byte());
      return {.kind = Kind::kDate, .integer = day - absl::CivilDay(1970)};
    }
    if (type.name == "java.sql.Timestamp") {
      return {.kind = Kind::kTimestamp, .integer = static_cast<int64_t>(ReadVarlong() * 1000)};
    }
    Fail(ErrorKind::kUnsupported, "a delete block orders by the Java class ",
         type.name.empty() ? absl::StrCat("number ", type.tag) : Quoted(type.name),
         ", which isn't supported");
  }

  // Like a varint, but the ninth byte is the last and gives all its eight bits.
  uint64_t ReadVarlong() {
    uint64_t value = 0;
    for (int shift = 0; shift < 56; shift += 7) {
      const uint8_t byte = reader_.Byte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    return value | uint64_t{reader_.Byte()} << 56;
  }

  std::string ReadBytes() {
    return std::string(reader_.Take(static_cast<int64_t>(reader_.Varint() - 1)));
  }

  std::string ReadText() {
    uint8_t byte = reader_.Byte();
    if (byte < 0x80) {
      std::string ascii;
      for (; byte < 0x80; byte = reader_.Byte()) ascii += static_cast<char>(byte);
      return ascii + static_cast<char>(byte & 0x7F);
    }
    uint64_t units = byte & 0x3FU;
    if ((byte & 0x40) != 0) units |= reader_.Varint() << 6;
    if (units == 0) return "";
    // Each UTF-16 unit is encoded alone, so a surrogate pair takes six bytes.
    std::u16string text(reader_.CheckedCount(static_cast<int64_t>(units - 1)), u'\0');
    for (char16_t& unit : text) {
      byte = reader_.Byte();
      const int more = std::max(std::countl_one(byte) - 1, 0);
      unit = more == 0 ? byte : byte & (0x3F >> more);
      for (int i = 0; i < more; ++i)
        unit = static_cast<char16_t>(unit << 6 | (reader_.Byte() & 0x3F));
    }
    return FromUtf16(text);
  }

  ByteReader reader_;
  std::map<uint64_t, std::string> class_names_;
  std::vector<DeleteEntry> objects_;
};

// Names each class, since the numbers that Hudi registers them under differ between releases.
class KryoWriter {
 public:
  std::string WriteArray(const std::vector<DeleteEntry>& entries, bool has_ordering) {
    BeginObject(absl::StrCat("[L", has_ordering ? kRecordClass : kKeyClass, ";"));
    AppendVarint(entries.size() + 1, out_);
    for (const DeleteEntry& entry : entries) {
      if (has_ordering) BeginObject(kRecordClass);
      BeginObject(kKeyClass);
      for (const std::string* text : {&entry.partition, &entry.key}) {
        AppendVarint(kNewObject, out_);
        WriteText(*text);
      }
      if (has_ordering)
        WriteOrdering(entry.ordering.empty() ? JavaValue{Kind::kNull} : entry.ordering[0]);
    }
    return std::move(out_);
  }

 private:
  static constexpr std::string_view kKeyClass = "org.apache.hudi.common.model.HoodieKey";
  static constexpr std::string_view kRecordClass = "org.apache.hudi.common.model.DeleteRecord";
  static constexpr uint64_t kNewObject = 1;

  void BeginObject(std::string_view class_name) {
    const size_t number = std::ranges::find(class_names_, class_name) - class_names_.begin();
    AppendVarint(kNamedTag, out_);
    AppendVarint(number, out_);
    if (number == class_names_.size()) WriteText(class_names_.emplace_back(class_name));
    AppendVarint(kNewObject, out_);
  }

  // The reverse of KryoReader::ReadOrdering.
  void WriteOrdering(const JavaValue& value) {
    switch (value.kind) {
      case Kind::kInt:
        AppendVarint(kIntTag, out_);
        return AppendZigzag(value.integer, out_);
      case Kind::kLong:
        AppendVarint(kLongTag, out_);
        return WriteVarlong(static_cast<uint64_t>(value.integer) << 1 ^
                            static_cast<uint64_t>(value.integer >> 63));
      case Kind::kBoolean:
        AppendVarint(kBooleanTag, out_);
        return out_.push_back(static_cast<char>(value.integer));
      case Kind::kFloat:
        AppendVarint(kFloatTag, out_);
        return AppendBigEndian(std::bit_cast<int32_t>(static_cast<float>(value.real)), out_);
      case Kind::kDouble:
        AppendVarint(kDoubleTag, out_);
        return AppendBigEndian(std::bit_cast<int64_t>(value.real), out_);
      case Kind::kString:
        AppendVarint(kStringTag, out_);
        AppendVarint(kNewObject, out_);
        return WriteText(value.bytes);
      case Kind::kDecimal:
        BeginObject("java.math.BigDecimal");
        AppendVarint(value.bytes.size() + 1, out_);
        out_ += value.bytes;
        return AppendZigzag(value.scale, out_);
      case Kind::kDate: {
        BeginObject("java.time.LocalDate");
        const absl::CivilDay day = absl::CivilDay(1970) + value.integer;
        AppendVarint(static_cast<uint32_t>(day.year()), out_);
        out_ += {static_cast<char>(day.month()), static_cast<char>(day.day())};
        return;
      }
      case Kind::kTimestamp:
        BeginObject("java.sql.Timestamp");
        return WriteVarlong(static_cast<uint64_t>(value.integer / 1000));
      default:
        return AppendVarint(kNullTag, out_);
    }
  }

  void WriteVarlong(uint64_t value) {
    for (int shift = 0; shift < 56 && value >= 0x80; shift += 7, value >>= 7)
      out_ += static_cast<char>(value | 0x80);
    out_ += static_cast<char>(value);
  }

  // In the form that any text may have: its length in UTF-16 units, and each unit as UTF-8.
  void WriteText(std::string_view text) {
    const std::u16string units = ToUtf16(text);
    const uint64_t length = units.size() + 1;
    out_ += static_cast<char>(0x80 | (length >> 6 != 0 ? 0x40 : 0) | (length & 0x3F));
    if (length >> 6 != 0) AppendVarint(length >> 6, out_);
    for (const char16_t unit : units) {
      if (unit < 0x80) {
        out_ += static_cast<char>(unit);
        continue;
      }
      if (unit >= 0x800) out_ += static_cast<char>(0xE0 | unit >> 12);
      out_ += static_cast<char>((unit >= 0x800 ? 0x80 : 0xC0) | (unit >> 6 & 0x3F));
      out_ += static_cast<char>(0x80 | (unit & 0x3F));
    }
  }

  std::string out_;
  std::vector<std::string> class_names_;
};

}  // namespace

std::string EncodeKryoDeletes(const std::vector<DeleteEntry>& entries, bool has_ordering) {
  return KryoWriter().WriteArray(entries, has_ordering);
}

std::vector<DeleteEntry> DecodeKryoDeletes(std::string_view payload, bool has_ordering) {
  return KryoReader(payload).ReadArray(has_ordering);
}

}  // namespace parka
