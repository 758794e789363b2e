#include <algorithm>

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include "format/avro/avro_rows.h"
#include "format/bytes.h"

namespace parka {

// A type and the builder of its values, which is null if they are skipped.
struct AvroDecoder::Node {
  const AvroType* type;
  arrow::ArrayBuilder* builder;
  arrow::Type::type arrow_id;
  AvroKind kind;  // The type's, kept near.
  std::vector<Node> children;
};

namespace {

using Node = AvroDecoder::Node;

template <typename Builder>
Builder& BuilderOf(const Node& node) {
  return *static_cast<Builder*>(node.builder);
}

Node MakeNode(const AvroType& type, arrow::ArrayBuilder* builder) {
  Node node{&type, builder, type.arrow_type->id(), type.kind};
  int member = 0;
  for (const AvroTypePtr& child : type.children) {
    arrow::ArrayBuilder* child_builder = nullptr;
    const bool stands_for_union = type.kind == AvroKind::kUnion &&
                                  (type.value_branches() <= 1 || child->kind == AvroKind::kNull);
    if (builder == nullptr || stands_for_union) {
      child_builder = builder;
    } else if (type.kind == AvroKind::kArray) {
      child_builder = BuilderOf<arrow::ListBuilder>(node).value_builder();
    } else if (type.kind == AvroKind::kMap) {
      child_builder = BuilderOf<arrow::MapBuilder>(node).item_builder();
    } else {
      child_builder = builder->child(member++);
    }
    node.children.push_back(MakeNode(*child, child_builder));
  }
  return node;
}

template <typename Builder, typename Value>
void Put(const Node& node, const Value& value) {
  if (node.builder == nullptr) return;
  if (const arrow::Status status = BuilderOf<Builder>(node).Append(value); !status.ok()) {
    Check(status);
  }
}

void PutInteger(const Node& node, int64_t value) {
  const auto narrow = static_cast<int32_t>(value);
  if (node.type->kind == AvroKind::kInt && narrow != value) {
    Fail(ErrorKind::kCorrupt, "an Avro int holds ", value);
  }
  switch (node.arrow_id) {
    case arrow::Type::INT32:
      return Put<arrow::Int32Builder>(node, narrow);
    case arrow::Type::DATE32:
      return Put<arrow::Date32Builder>(node, narrow);
    case arrow::Type::TIME32:
      return Put<arrow::Time32Builder>(node, narrow);
    case arrow::Type::TIME64:
      return Put<arrow::Time64Builder>(node, value);
    case arrow::Type::TIMESTAMP:
      return Put<arrow::TimestampBuilder>(node, value);
    default:
      return Put<arrow::Int64Builder>(node, value);
  }
}

void PutBytes(const Node& node, std::string_view bytes) {
  if (node.builder == nullptr) return;
  if (node.arrow_id == arrow::Type::FIXED_SIZE_BINARY) {
    return Put<arrow::FixedSizeBinaryBuilder>(node, bytes);
  }
  if (node.arrow_id != arrow::Type::DECIMAL128) return Put<arrow::BinaryBuilder>(node, bytes);
  // A fixed type may be wider than 128 bits, padded with the sign.
  while (bytes.size() > 16 && bytes[0] == (static_cast<int8_t>(bytes[1]) < 0 ? '\xFF' : '\0')) {
    bytes.remove_prefix(1);
  }
  const auto value = arrow::Decimal128::FromBigEndian(
      reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int32_t>(bytes.size()));
  if (!value.ok()) Fail(ErrorKind::kCorrupt, "a decimal has ", bytes.size(), " bytes");
  Put<arrow::Decimal128Builder>(node, *value);
}

inline size_t ReadChoice(ByteReader& reader, size_t choices) {
  const int64_t choice = reader.Zigzag();
  if (static_cast<uint64_t>(choice) >= choices) {
    Fail(ErrorKind::kCorrupt, "an Avro union or enum has no choice ", choice);
  }
  return choice;
}

void Decode(const Node& node, ByteReader& reader);

void DecodeUnion(const Node& node, ByteReader& reader) {
  const Node& branch = node.children[ReadChoice(reader, node.children.size())];
  if (branch.builder != node.builder) {
    Put<arrow::StructBuilder>(node, true);
    for (const Node& other : node.children) {
      if (&other != &branch && other.builder != node.builder) Check(other.builder->AppendNull());
    }
  }
  Decode(branch, reader);
}

void Decode(const Node& node, ByteReader& reader) {
  switch (node.kind) {
    case AvroKind::kNull:
      if (node.builder != nullptr) Check(node.builder->AppendNull());
      return;
    case AvroKind::kBoolean:
      return Put<arrow::BooleanBuilder>(node, reader.Byte() != 0);
    case AvroKind::kInt:
    case AvroKind::kLong:
      return PutInteger(node, reader.Zigzag());
    case AvroKind::kFloat:
      return Put<arrow::FloatBuilder>(node, reader.LittleEndian<float>());
    case AvroKind::kDouble:
      return Put<arrow::DoubleBuilder>(node, reader.LittleEndian<double>());
    case AvroKind::kBytes:
    case AvroKind::kString:
      return PutBytes(node, ReadSized(reader));
    case AvroKind::kFixed:
      return PutBytes(node, reader.Take(node.type->fixed_size));
    case AvroKind::kEnum:
      return PutBytes(node, node.type->names[ReadChoice(reader, node.type->names.size())]);
    case AvroKind::kArray:
      Put<arrow::ListBuilder>(node, true);
      return ForEachAvroItem(reader, [&] { Decode(node.children[0], reader); });
    case AvroKind::kMap:
      if (node.builder != nullptr) Check(BuilderOf<arrow::MapBuilder>(node).Append());
      return ForEachAvroItem(reader, [&] {
        const std::string_view key = ReadSized(reader);
        if (node.builder != nullptr) {
          auto* keys = BuilderOf<arrow::MapBuilder>(node).key_builder();
          Check(static_cast<arrow::StringBuilder*>(keys)->Append(key));
        }
        Decode(node.children[0], reader);
      });
    case AvroKind::kRecord:
      Put<arrow::StructBuilder>(node, true);
      for (const Node& child : node.children) Decode(child, reader);
      return;
    case AvroKind::kUnion:
      return DecodeUnion(node, reader);
  }
}

// Most fields of a log are skipped, and are numbers or texts. This passes those without a call.
void DecodeField(const Node& field, ByteReader& reader) {
  if (field.builder != nullptr) return Decode(field, reader);
  const Node& value = field.kind == AvroKind::kUnion
                          ? field.children[ReadChoice(reader, field.children.size())]
                          : field;
  if (value.kind == AvroKind::kString) {
    ReadSized(reader);
  } else if (value.kind == AvroKind::kLong) {
    reader.Varint();
  } else if (value.kind == AvroKind::kDouble) {
    reader.Take(sizeof(double));
  } else {
    Decode(value, reader);
  }
}

}  // namespace

AvroDecoder::AvroDecoder(AvroTypePtr record, const std::vector<int>& fields)
    : record_(std::move(record)) {
  const SchemaPtr all = ToArrowSchema(*record_);
  arrow::FieldVector wanted;
  for (int i = 0; i < all->num_fields(); ++i) {
    arrow::ArrayBuilder* builder = nullptr;
    if (std::ranges::find(fields, i) != fields.end()) {
      wanted.push_back(all->field(i));
      builder = builders_.emplace_back(Unwrap(arrow::MakeBuilder(all->field(i)->type()))).get();
    }
    fields_.push_back(MakeNode(*record_->children[i], builder));
  }
  schema_ = arrow::schema(wanted);
}

AvroDecoder::~AvroDecoder() = default;

void AvroDecoder::Append(std::string_view datum) {
  ByteReader reader(datum);
  AppendNext(reader);
  if (!reader.empty()) Fail(ErrorKind::kCorrupt, "a record is longer than its schema allows");
}

void AvroDecoder::AppendNext(ByteReader& reader) {
  for (const Node& field : fields_) DecodeField(field, reader);
  ++rows_;
}

BatchPtr AvroDecoder::Finish() {
  std::vector<ArrayPtr> columns;
  columns.reserve(builders_.size());
  for (const auto& builder : builders_) columns.push_back(Unwrap(builder->Finish()));
  return MakeBatch(schema_, std::exchange(rows_, 0), std::move(columns));
}

}  // namespace parka
