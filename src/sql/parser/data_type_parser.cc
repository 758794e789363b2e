// The names of types within queries.
#include <map>

#include <absl/strings/ascii.h>

#include "common/text.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/literals.h"
#include "sql/parser/query_parser.h"

namespace parka::sql {
namespace {

Type ParseNestedType(TokenCursor& cursor, Dialect dialect, int depth);

std::vector<Field> ParseFields(TokenCursor& cursor, Dialect dialect, int depth) {
  std::vector<Field> fields;
  do {
    std::string name = cursor.Name("a field's name");
    cursor.Accept(":");
    fields.push_back({std::move(name), ParseNestedType(cursor, dialect, depth + 1)});
    cursor.Accept("NOT NULL");
    if (cursor.Accept("COMMENT")) cursor.String();
  } while (cursor.Accept(","));
  return fields;
}

Type ParseDecimalType(TokenCursor& cursor) {
  const size_t offset = cursor.offset();
  if (!cursor.Accept("(")) return Type::Decimal(10, 0);
  const int precision = cursor.Integer();
  const int scale = cursor.Accept(",") ? cursor.Integer() : 0;
  cursor.Expect(")");
  if (precision < 1 || precision > kMaxDecimalDigits || scale > precision)
    FailAt(offset, "a DECIMAL needs 1 to 38 digits, and a scale within them");
  return Type::Decimal(precision, scale);
}

Type ParseNestedType(TokenCursor& cursor, Dialect dialect, int depth) {
  static const std::map<std::string, TypeId> plain = {{"BOOLEAN", kBoolean},
                                                      {"TINYINT", kByte},
                                                      {"BYTE", kByte},
                                                      {"SMALLINT", kShort},
                                                      {"SHORT", kShort},
                                                      {"INT", kInt},
                                                      {"INTEGER", kInt},
                                                      {"BIGINT", kLong},
                                                      {"LONG", kLong},
                                                      {"FLOAT", kFloat},
                                                      {"REAL", kFloat},
                                                      {"DOUBLE", kDouble},
                                                      {"DATE", kDate},
                                                      {"STRING", kString},
                                                      {"BINARY", kBinary},
                                                      {"VOID", kVoid},
                                                      {"TIMESTAMP", kTimestamp},
                                                      {"TIMESTAMP_LTZ", kTimestamp},
                                                      {"TIMESTAMP_NTZ", kTimestampNtz}};
  const size_t offset = cursor.offset();
  if (depth > kMaxSqlNesting)
    FailAt(offset, "a type nests deeper than ", kMaxSqlNesting, " levels");
  const bool is_flink = dialect == Dialect::kFlink;
  const std::string name = absl::AsciiStrToUpper(cursor.Name("a type"));
  if (const auto found = plain.find(name); found != plain.end()) return found->second;
  if (is_flink && (name == "VARCHAR" || name == "BYTES"))
    return name == "BYTES" ? kBinary : kString;
  if (name == "DECIMAL" || name == "DEC" || name == "NUMERIC") return ParseDecimalType(cursor);
  if (name == "INTERVAL") return ParseIntervalUnits(cursor).value_or(kInterval);
  if (!is_flink && (name == "VARCHAR" || name == "CHAR" || name == "CHARACTER")) {
    cursor.Expect("(");  // Spark wants a length, and then ignores it.
    cursor.Integer();
    cursor.Expect(")");
    return kString;
  }
  if (name != "ARRAY" && name != "MAP" && name != (is_flink ? "ROW" : "STRUCT")) {
    std::vector<std::string> names = {"DECIMAL", "VARCHAR", "INTERVAL", "ARRAY", "MAP", "STRUCT"};
    for (const auto& entry : plain) names.push_back(entry.first);
    FailAt(offset, "there is no type ", Quoted(name), ".", Suggestion(name, names));
  }
  cursor.Expect("<");
  Type type;
  if (name == "ARRAY" || name == "MAP") {
    type = ParseNestedType(cursor, dialect, depth + 1);
    if (name == "MAP") cursor.Expect(",");
    type = name == "MAP" ? Type::Map(type, ParseNestedType(cursor, dialect, depth + 1))
                         : Type::Array(type);
  } else {
    type =
        Type::Struct(cursor.Sees(">") ? std::vector<Field>() : ParseFields(cursor, dialect, depth));
  }
  cursor.Expect(">");
  return type;
}

}  // namespace

Type ParseDataType(TokenCursor& cursor, Dialect dialect) {
  return ParseNestedType(cursor, dialect, 0);
}

Type ParseSchemaText(std::string_view text) {
  try {
    const std::vector<Token> tokens = ScriptReader(text, Dialect::kSpark).NextStatement();
    TokenCursor cursor(tokens);
    const bool has_names = tokens.size() > 1 && (tokens[1].is_name() || tokens[1].Is(":"));
    const Type type = has_names ? Type::Struct(ParseFields(cursor, Dialect::kSpark, 0))
                                : ParseDataType(cursor, Dialect::kSpark);
    cursor.ExpectEnd();
    return type;
  } catch (const Error& error) {  // Its position is not one in the script.
    Fail(error.kind(), "in the schema ", Quoted(text), ": ", error.what());
  }
}

}  // namespace parka::sql
