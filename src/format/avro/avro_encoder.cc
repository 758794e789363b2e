#include <algorithm>
#include <array>
#include <utility>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/flat_column.h"
#include "common/text.h"
#include "format/avro/avro_rows.h"
#include "format/bytes.h"

namespace parka {

struct AvroEncoder::Node {
  const AvroType* type;
  ArrayPtr values;
  ArrayPtr map_keys;
  std::vector<Node> children;
  // Of a top-level field that is a number or a text, perhaps in a union with null. Otherwise kNull.
  AvroKind flat_kind = AvroKind::kNull;
  const arrow::ArrayData* flat_data = nullptr;
};

namespace {

using EncoderNode = AvroEncoder::Node;

EncoderNode MakeEncoderNode(const AvroType& type, const ArrayPtr& values) {
  EncoderNode node{&type, values};
  if (type.kind == AvroKind::kUnion && type.value_branches() > 1) {
    Fail(ErrorKind::kUnsupported, "writing a union of several types to a log isn't supported");
  }
  for (int i = 0; i < std::ssize(type.children); ++i) {
    ArrayPtr child = values;
    if (type.kind == AvroKind::kRecord) child = As<arrow::StructArray>(*values).field(i);
    if (type.kind == AvroKind::kArray) child = As<arrow::ListArray>(*values).values();
    if (type.kind == AvroKind::kMap) {
      node.map_keys = As<arrow::MapArray>(*values).keys();
      child = As<arrow::MapArray>(*values).items();
    }
    node.children.push_back(MakeEncoderNode(*type.children[i], child));
  }
  return node;
}

template <typename T>
T ValueAt(const EncoderNode& node, int64_t row) {
  return node.values->data()->GetValues<T>(1)[row];
}

std::string_view TextAt(const ArrayPtr& values, int64_t row) {
  return As<arrow::BinaryArray>(*values).GetView(row);
}

std::string_view FixedAt(const EncoderNode& node, int64_t row) {
  return As<arrow::FixedSizeBinaryArray>(*node.values).GetView(row);
}

bool IsDecimal(const EncoderNode& node) {
  return node.values->type_id() == arrow::Type::DECIMAL128;
}

void Encode(const EncoderNode& node, int64_t row, std::string& out) {
  const AvroType& type = *node.type;
  switch (type.kind) {
    case AvroKind::kNull:
      return;
    case AvroKind::kBoolean:
      return out.push_back(As<arrow::BooleanArray>(*node.values).Value(row) ? 1 : 0);
    case AvroKind::kInt:
      return AppendZigzag(ValueAt<int32_t>(node, row), out);
    case AvroKind::kLong:
      return AppendZigzag(ValueAt<int64_t>(node, row), out);
    case AvroKind::kFloat:
      return AppendLittleEndian(ValueAt<float>(node, row), out);
    case AvroKind::kDouble:
      return AppendLittleEndian(ValueAt<double>(node, row), out);
    case AvroKind::kBytes:
      if (IsDecimal(node)) return AppendSized(DecimalBytes(FixedAt(node, row)), out);
      [[fallthrough]];
    case AvroKind::kString:
      return AppendSized(TextAt(node.values, row), out);
    case AvroKind::kFixed:
      out +=
          IsDecimal(node) ? DecimalBytes(FixedAt(node, row), type.fixed_size) : FixedAt(node, row);
      return;
    case AvroKind::kEnum: {
      const auto symbol = std::ranges::find(type.names, TextAt(node.values, row));
      if (symbol == type.names.end()) {
        Fail(ErrorKind::kInvalidInput, Quoted(TextAt(node.values, row)),
             " is not among the values of its enum: ", JoinList(type.names, ", "));
      }
      return AppendZigzag(symbol - type.names.begin(), out);
    }
    case AvroKind::kArray:
    case AvroKind::kMap: {
      const auto& list = As<arrow::ListArray>(*node.values);
      if (list.value_length(row) > 0) AppendZigzag(list.value_length(row), out);
      for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
        if (node.map_keys) AppendSized(TextAt(node.map_keys, item), out);
        Encode(node.children[0], item, out);
      }
      return AppendZigzag(0, out);
    }
    case AvroKind::kRecord:
      for (const EncoderNode& child : node.children) Encode(child, row, out);
      return;
    case AvroKind::kUnion: {
      const int value_branch = type.null_branch == 0 ? 1 : 0;
      const bool is_null = type.nullable() && node.values->IsNull(row);
      const int branch = is_null ? type.null_branch : value_branch;
      AppendZigzag(branch, out);
      return Encode(node.children[branch], row, out);
    }
  }
}

AvroKind FlatKindOf(const EncoderNode& field) {
  using enum AvroKind;
  const AvroType* type = field.type;
  if (type->kind == kUnion && type->nullable() && type->children.size() == 2)
    type = type->children[1 - type->null_branch].get();
  const AvroKind kind = type->kind;
  if (kind == kInt || kind == kLong || kind == kFloat || kind == kDouble) return kind;
  return kind == kString && FlatWidth(*field.values->type()) == kTextWidth ? kind : kNull;
}

// A branch, a length and a text.
constexpr int64_t kMaxFlatBytes = 2 + kTextSlack;

// Encode for the usual fields, without its calls. Returns the end of what it wrote, or null if the
// field or its value is of another kind.
char* PutFlat(const EncoderNode& field, int64_t row, char* next) {
  if (field.flat_kind == AvroKind::kNull) return nullptr;
  const arrow::ArrayData& data = *field.flat_data;
  if (field.type->kind == AvroKind::kUnion) {
    const int null_branch = field.type->null_branch;
    if (data.buffers[0] && !arrow::bit_util::GetBit(data.buffers[0]->data(), data.offset + row))
      return PutZigzag(null_branch, next);
    next = PutZigzag(1 - null_branch, next);
  }
  switch (field.flat_kind) {
    case AvroKind::kInt:
      return PutZigzag(data.GetValues<int32_t>(1)[row], next);
    case AvroKind::kLong:
      return PutZigzag(data.GetValues<int64_t>(1)[row], next);
    case AvroKind::kFloat:
      return PutLittleEndian(data.GetValues<float>(1)[row], next);
    case AvroKind::kDouble:
      return PutLittleEndian(data.GetValues<double>(1)[row], next);
    default:
      break;
  }
  const FlatText texts(data);
  const std::string_view text = texts[row];
  if (text.size() > kTextSlack) return nullptr;
  next = PutZigzag(std::ssize(text), next);
  CopyText(text, texts.end(), next);
  return next + text.size();
}

}  // namespace

AvroEncoder::AvroEncoder(const AvroType& record, const arrow::RecordBatch& batch) {
  for (int i = 0; i < batch.num_columns(); ++i) {
    Node& field = fields_.emplace_back(MakeEncoderNode(*record.children[i], batch.column(i)));
    field.flat_kind = FlatKindOf(field);
    field.flat_data = field.values->data().get();
  }
}

AvroEncoder::~AvroEncoder() = default;

void AvroEncoder::Append(int64_t row, std::string& out) const {
  std::array<char, 1024> buffer;
  char* next = buffer.data();
  for (const EncoderNode& field : fields_) {
    char* const end = PutFlat(field, row, next);
    if (end != nullptr) next = end;
    if (end != nullptr && next + kMaxFlatBytes <= std::to_address(buffer.end())) continue;
    out.append(buffer.data(), std::exchange(next, buffer.data()) - buffer.data());
    if (end == nullptr) Encode(field, row, out);
  }
  out.append(buffer.data(), next - buffer.data());
}

std::string DecimalBytes(std::string_view value, int size) {
  const char sign = static_cast<int8_t>(value.back()) < 0 ? '\xFF' : '\0';
  while (value.size() > 1 && value.back() == sign &&
         ((value[value.size() - 2] ^ sign) & 0x80) == 0) {
    value.remove_suffix(1);
  }
  if (size > 0 && std::ssize(value) > size) {
    Fail(ErrorKind::kInvalidInput, "a decimal doesn't fit the ", size, " bytes of its column");
  }
  std::string bytes(std::max<int64_t>(size - std::ssize(value), 0), sign);
  bytes.append(value.rbegin(), value.rend());
  return bytes;
}

}  // namespace parka
