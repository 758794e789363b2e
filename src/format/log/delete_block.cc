#include "format/log/delete_block.h"

#include "format/bytes.h"
#include "format/log/kryo.h"

namespace parka {
namespace {

using Kind = JavaValue::Kind;

// Several ordering values: a nullable array of the union before it.
constexpr int64_t kArrayBranch = 12;

bool ReadPresence(ByteReader& reader) {
  const int64_t branch = reader.Zigzag();
  if (branch != 0 && branch != 1) Fail(ErrorKind::kCorrupt, "a delete entry is malformed");
  return branch == 1;
}

JavaValue ReadValue(int64_t branch, ByteReader& reader) {
  if (branch < 0 || branch >= kArrayBranch) {
    Fail(ErrorKind::kCorrupt, "a delete entry has an ordering value of unknown type ", branch);
  }
  JavaValue value{.kind = static_cast<Kind>(branch)};
  switch (value.kind) {
    case Kind::kNull:
      break;
    case Kind::kBoolean:
      value.integer = reader.Byte();
      break;
    case Kind::kFloat:
      value.real = reader.LittleEndian<float>();
      break;
    case Kind::kDouble:
      value.real = reader.LittleEndian<double>();
      break;
    case Kind::kDecimal:
      value.scale = JavaValue::kAvroScale;
      [[fallthrough]];
    case Kind::kBytes:
    case Kind::kString:
      value.bytes = ReadSized(reader);
      break;
    default:
      value.integer = reader.Zigzag();
  }
  return value;
}

void AppendValue(const JavaValue& value, std::string& out) {
  AppendZigzag(static_cast<int64_t>(value.kind), out);
  switch (value.kind) {
    case Kind::kNull:
      return;
    case Kind::kBoolean:
      return out.push_back(static_cast<char>(value.integer));
    case Kind::kFloat:
      return AppendLittleEndian(static_cast<float>(value.real), out);
    case Kind::kDouble:
      return AppendLittleEndian(value.real, out);
    case Kind::kDecimal:
    case Kind::kBytes:
    case Kind::kString:
      return AppendSized(value.bytes, out);
    default:
      return AppendZigzag(value.integer, out);
  }
}

std::vector<DeleteEntry> DecodeAvro(std::string_view payload) {
  std::vector<DeleteEntry> entries;
  ByteReader reader(payload);
  ForEachAvroItem(reader, [&] {
    DeleteEntry& entry = entries.emplace_back();
    if (ReadPresence(reader)) entry.key = ReadSized(reader);
    if (ReadPresence(reader)) entry.partition = ReadSized(reader);
    if (const int64_t branch = reader.Zigzag(); branch != kArrayBranch) {
      entry.ordering.push_back(ReadValue(branch, reader));
    } else if (ReadPresence(reader)) {
      ForEachAvroItem(reader,
                      [&] { entry.ordering.push_back(ReadValue(reader.Zigzag(), reader)); });
    }
  });
  if (!reader.empty()) Fail(ErrorKind::kCorrupt, "a delete block is longer than its entries");
  return entries;
}

std::string EncodeAvro(const std::vector<DeleteEntry>& entries) {
  std::string payload;
  if (!entries.empty()) AppendZigzag(std::ssize(entries), payload);
  for (const DeleteEntry& entry : entries) {
    for (const std::string* text : {&entry.key, &entry.partition}) {
      AppendZigzag(1, payload);
      AppendSized(*text, payload);
    }
    if (entry.ordering.size() <= 1) {
      AppendValue(entry.ordering.empty() ? JavaValue() : entry.ordering[0], payload);
      continue;
    }
    for (const int64_t number : {kArrayBranch, int64_t{1}, std::ssize(entry.ordering)}) {
      AppendZigzag(number, payload);
    }
    for (const JavaValue& value : entry.ordering) AppendValue(value, payload);
    AppendZigzag(0, payload);
  }
  AppendZigzag(0, payload);
  return payload;
}

std::string ContentOf(const std::vector<DeleteEntry>& entries, DeleteBlockForm form) {
  const std::string payload =
      form == DeleteBlockForm::kAvro
          ? EncodeAvro(entries)
          : EncodeKryoDeletes(entries, form == DeleteBlockForm::kKryoRecords);
  std::string content;
  AppendBigEndian(static_cast<int32_t>(form), content);
  AppendBigEndian(static_cast<int32_t>(payload.size()), content);
  return content + payload;
}

}  // namespace

std::vector<DeleteEntry> DecodeDeleteBlock(std::string_view content) {
  using enum DeleteBlockForm;
  ByteReader reader(content);
  const auto version = reader.BigEndian<int32_t>();
  const auto form = static_cast<DeleteBlockForm>(version);
  const std::string_view payload = reader.Take(reader.BigEndian<int32_t>());
  if (form == kAvro) return DecodeAvro(payload);
  if (form == kKryoKeys || form == kKryoRecords)
    return DecodeKryoDeletes(payload, form == kKryoRecords);
  Fail(ErrorKind::kUnsupported, "delete blocks of version ", version, " aren't supported");
}

std::string EncodeDeleteBlock(const std::vector<DeleteEntry>& entries, DeleteBlockForm form) {
  if (form == DeleteBlockForm::kAvro) return ContentOf(entries, form);
  std::vector<DeleteEntry> unordered = entries;
  for (DeleteEntry& entry : unordered) entry.ordering = {JavaValue()};
  return ContentOf(unordered, form);
}

std::string DeleteBlockWithout(std::string_view content, const std::vector<bool>& removed) {
  std::vector<DeleteEntry> kept;
  size_t number = 0;
  for (DeleteEntry& entry : DecodeDeleteBlock(content)) {
    if (!removed.at(number++)) kept.push_back(std::move(entry));
  }
  return ContentOf(kept, static_cast<DeleteBlockForm>(ByteReader(content).BigEndian<int32_t>()));
}

}  // namespace parka
