#include "sql/parser/types.h"

#include <map>

#include <absl/strings/ascii.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "common/error.h"
#include "common/text.h"
#include "format/avro/avro_schema.h"
#include "sql/parser/quoting.h"

namespace parka {
namespace {

TypePtr ParseTypeAt(TokenCursor& cursor, int depth);

// Up to two numbers in brackets, or the defaults.
std::pair<int, int> Parameters(TokenCursor& cursor, int first, int second) {
  if (!cursor.Accept("(")) return {first, second};
  first = cursor.Integer();
  second = cursor.Accept(",") ? cursor.Integer() : 0;
  cursor.Expect(")");
  return {first, second};
}

TypePtr ParseTimestamp(TokenCursor& cursor, bool is_local) {
  constexpr int kMillisDigits = 3;
  constexpr int kMicrosDigits = 6;
  const int digits = Parameters(cursor, kMicrosDigits, 0).first;
  if (digits > kMicrosDigits) {
    Fail(ErrorKind::kUnsupported, "Hudi stores timestamps to 6 digits at most, not ", digits);
  }
  is_local = cursor.Accept("WITH LOCAL TIME ZONE") || is_local;
  cursor.Accept("WITHOUT TIME ZONE");
  return arrow::timestamp(digits <= kMillisDigits ? arrow::TimeUnit::MILLI : arrow::TimeUnit::MICRO,
                          is_local ? "" : "UTC");
}

// Within a column every value may be null, whatever is declared.
FieldPtr ParseChild(TokenCursor& cursor, const std::string& name, int depth) {
  const TypePtr type = ParseTypeAt(cursor, depth + 1);
  cursor.Accept("NOT NULL");
  if (cursor.Accept("COMMENT")) cursor.String();
  return arrow::field(name, type);
}

TypePtr ParseStruct(TokenCursor& cursor, int depth) {
  const bool in_parentheses = cursor.Accept("(");
  if (!in_parentheses) cursor.Expect("<");
  arrow::FieldVector fields;
  do {
    const std::string name = cursor.Name("a field's name");
    cursor.Accept(":");
    fields.push_back(ParseChild(cursor, name, depth));
  } while (cursor.Accept(","));
  cursor.Expect(in_parentheses ? ")" : ">");
  return arrow::struct_(fields);
}

TypePtr ParseTypeAt(TokenCursor& cursor, int depth) {
  static const std::map<std::string, TypePtr> simple = {
      {"BOOLEAN", arrow::boolean()}, {"BOOL", arrow::boolean()},     {"TINYINT", arrow::int32()},
      {"BYTE", arrow::int32()},      {"SMALLINT", arrow::int32()},   {"SHORT", arrow::int32()},
      {"INT", arrow::int32()},       {"INTEGER", arrow::int32()},    {"BIGINT", arrow::int64()},
      {"LONG", arrow::int64()},      {"FLOAT", arrow::float32()},    {"REAL", arrow::float32()},
      {"DOUBLE", arrow::float64()},  {"DATE", arrow::date32()},      {"STRING", arrow::utf8()},
      {"VARCHAR", arrow::utf8()},    {"CHAR", arrow::utf8()},        {"TEXT", arrow::utf8()},
      {"BINARY", arrow::binary()},   {"VARBINARY", arrow::binary()}, {"BYTES", arrow::binary()}};
  if (depth >= kMaxNesting)
    Fail(ErrorKind::kUnsupported, "a type nests deeper than ", kMaxNesting, " levels");
  const std::string name = absl::AsciiStrToUpper(cursor.Name("a type"));
  if (const auto found = simple.find(name); found != simple.end()) {
    if (name == "DOUBLE") cursor.Accept("PRECISION");
    if (arrow::is_binary_like(found->second->id())) Parameters(cursor, 0, 0);
    return found->second;
  }
  if (name == "DECIMAL" || name == "DEC" || name == "NUMERIC") {
    const auto [precision, scale] = Parameters(cursor, 10, 0);
    if (precision < 1 || precision > arrow::Decimal128Type::kMaxPrecision || scale > precision) {
      Fail(ErrorKind::kInvalidInput, "DECIMAL(", precision, ",", scale,
           ") needs 1 to 38 digits, and a scale within them");
    }
    return arrow::decimal128(precision, scale);
  }
  if (name == "TIMESTAMP" || name == "TIMESTAMP_NTZ" || name == "TIMESTAMP_LTZ") {
    // Spark's TIMESTAMP_LTZ, which has no precision, is its plain TIMESTAMP.
    return ParseTimestamp(cursor,
                          name == "TIMESTAMP_NTZ" || (name == "TIMESTAMP_LTZ" && cursor.Sees("(")));
  }
  if (name == "STRUCT" || name == "ROW") return ParseStruct(cursor, depth);
  if (name != "ARRAY" && name != "MAP") {
    Fail(ErrorKind::kUnsupported, "the type ", Quoted(name),
         " isn't supported. docs/sql.md lists those that are");
  }
  cursor.Expect("<");
  const FieldPtr first = ParseChild(cursor, "element", depth);
  TypePtr type = arrow::list(first);
  if (name == "MAP") {
    if (first->type()->id() != arrow::Type::STRING)
      Fail(ErrorKind::kUnsupported, "Hudi's maps have STRING keys only");
    cursor.Expect(",");
    type = std::make_shared<arrow::MapType>(arrow::utf8(), ParseChild(cursor, "value", depth));
  }
  cursor.Expect(">");
  return type;
}

}  // namespace

TypePtr ParseType(TokenCursor& cursor) { return ParseTypeAt(cursor, 0); }

std::string DuckType(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return "BOOLEAN";
    case arrow::Type::DATE32:
      return "DATE";
    case arrow::Type::TIMESTAMP:
      return As<arrow::TimestampType>(type).timezone().empty() ? "TIMESTAMP" : "TIMESTAMPTZ";
    case arrow::Type::DECIMAL128:
      return absl::StrCat("DECIMAL(", As<arrow::DecimalType>(type).precision(), ",",
                          As<arrow::DecimalType>(type).scale(), ")");
    case arrow::Type::LIST:
      return DuckType(*type.field(0)->type()) + "[]";
    case arrow::Type::MAP:
      return absl::StrCat("MAP(VARCHAR, ", DuckType(*As<arrow::MapType>(type).item_type()), ")");
    case arrow::Type::STRUCT: {
      std::vector<std::string> fields;
      for (const FieldPtr& field : type.fields())
        fields.push_back(QuoteName(field->name()) + " " + DuckType(*field->type()));
      return absl::StrCat("STRUCT(", JoinList(fields, ", "), ")");
    }
    default:
      return type.ToString();  // int32, double, string and the rest are DuckDB's names too.
  }
}

sql::Type SparkTypeOfColumn(const arrow::DataType& type) {
  std::vector<sql::Field> fields;
  for (const FieldPtr& field : type.fields())
    fields.push_back({field->name(), SparkTypeOfColumn(*field->type())});
  switch (type.id()) {
    case arrow::Type::LIST:
      return sql::Type::Array(fields[0].type);
    case arrow::Type::MAP:
      return sql::Type::Map(fields[0].type.item(0), fields[0].type.item(1));
    case arrow::Type::STRUCT:
      return sql::Type::Struct(std::move(fields));
    case arrow::Type::DECIMAL128:
      return sql::Type::Decimal(As<arrow::DecimalType>(type).precision(),
                                As<arrow::DecimalType>(type).scale());
    case arrow::Type::TIMESTAMP:
      return As<arrow::TimestampType>(type).timezone().empty() ? sql::kTimestampNtz
                                                               : sql::kTimestamp;
    default:
      break;
  }
  static const std::map<arrow::Type::type, sql::TypeId> plain = {
      {arrow::Type::BOOL, sql::kBoolean},  {arrow::Type::INT32, sql::kInt},
      {arrow::Type::INT64, sql::kLong},    {arrow::Type::FLOAT, sql::kFloat},
      {arrow::Type::DOUBLE, sql::kDouble}, {arrow::Type::STRING, sql::kString},
      {arrow::Type::DATE32, sql::kDate}};
  const auto found = plain.find(type.id());
  return found == plain.end() ? sql::kBinary : found->second;
}

}  // namespace parka
