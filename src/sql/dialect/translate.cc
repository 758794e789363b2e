#include "sql/dialect/translate.h"

#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <arrow/type.h>

#include "base/error.h"
#include "base/text.h"
#include "sql/dialect/spark_functions.h"
#include "sql/dialect/types.h"

namespace parka {
namespace {

using Kind = Token::Kind;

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

bool IsAnyOf(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

// Whether a value or a name ends here, so that a `[` would index it.
bool EndsValue(const Token& token) {
  return token.closes() || token.kind == Kind::kQuotedName ||
         (token.kind == Kind::kWord && !IsAnyOf(token, {"SELECT", "WHERE", "IN", "AND", "OR",
                                                        "WHEN", "THEN", "ELSE", "BY", "ARRAY"}));
}

bool BeginsAlias(const TokenCursor& cursor) {
  return !cursor.at_end() && cursor.rest()[0].is_name() &&
         !IsAnyOf(cursor.rest()[0],
                  {"WHERE", "GROUP", "HAVING", "ORDER",  "LIMIT",     "JOIN",  "INNER",
                   "LEFT",  "RIGHT", "FULL",   "CROSS",  "NATURAL",   "SEMI",  "ANTI",
                   "ON",    "USING", "UNION",  "EXCEPT", "INTERSECT", "WINDOW"});
}

class Translator {
 public:
  explicit Translator(Dialect dialect) : dialect_(dialect) {}

  std::string All(Tokens tokens) const {
    std::string out;
    const Token* previous = nullptr;
    for (TokenCursor cursor(tokens); !cursor.at_end(); previous = cursor.rest().data() - 1) {
      if (previous != nullptr && cursor.rest()[0].follows_space) out += ' ';
      const bool is_member = previous != nullptr && previous->Is(".");
      std::optional<std::string> text;
      if (!is_member && dialect_ != Dialect::kDuckDb) text = Construct(cursor, previous);
      out += text ? *text : Plain(cursor);
    }
    return out;
  }

 private:
  bool is_spark() const { return dialect_ == Dialect::kSpark; }

  std::string Plain(TokenCursor& cursor) const {
    const Token& token = cursor.rest()[0];
    if (token.opens()) {
      const Tokens inside = cursor.Bracketed();
      return token.value + All(inside) + inside.data()[inside.size()].value;
    }
    cursor.Next("");
    if (token.kind == Kind::kQuotedName) return QuoteName(token.value);
    if (token.kind == Kind::kString) return QuoteText(token.value);
    return token.kind == Kind::kNumber && is_spark() ? TypedNumber(token.value) : token.value;
  }

  static std::string TypedNumber(const std::string& number) {
    static const std::map<std::string, std::string> types = {
        {"L", "BIGINT"}, {"S", "SMALLINT"}, {"Y", "TINYINT"}, {"D", "DOUBLE"}, {"F", "FLOAT"}};
    const size_t size = number.find_last_of("0123456789.") + 1;
    const std::string suffix = absl::AsciiStrToUpper(number.substr(size));
    if (suffix == "BD") return number.substr(0, size);
    const auto type = types.find(suffix);

    if (type == types.end()) return number;
    // The least BIGINT is the negation of a number that is not one.
    return absl::StrCat("CAST('", number.substr(0, size), "' AS ",
                        number == "9223372036854775808L" ? "HUGEINT" : type->second, ")");
  }

  std::vector<std::string> Arguments(Tokens tokens) const {
    std::vector<std::string> arguments;
    for (TokenCursor cursor(tokens); !cursor.at_end(); cursor.Accept(","))
      arguments.push_back(All(cursor.Until({","})));
    return arguments;
  }

  // Syntax that DuckDB lacks, or gives another meaning. Nullopt, with nothing consumed, for any
  // other.
  std::optional<std::string> Construct(TokenCursor& cursor, const Token* previous) const {
    const Tokens rest = cursor.rest();
    if (is_spark() && rest[0].Is("^"))
      Fail(ErrorKind::kUnsupported, "^ isn't supported. Use xor(a, b) or pow(a, b)");
    if (rest.size() > 2 && rest[2].is_name() && cursor.Accept("DEFAULT .")) return "";
    if (is_spark() && rest.size() > 1 && IsAnyOf(rest[0], {"LIKE", "ILIKE"}) &&
        rest[1].kind == Kind::kString && absl::StrContains(rest[1].value, '\\') &&
        !TokenCursor(rest.subspan(2)).Sees("ESCAPE")) {
      const std::string like = cursor.Name();
      return absl::StrCat(like, " ", QuoteText(cursor.String()), R"( ESCAPE '\')");
    }
    if (cursor.Accept("<=>")) return " IS NOT DISTINCT FROM ";
    if (rest[0].Is("[") && is_spark() && previous != nullptr && EndsValue(*previous))
      return Subscript(cursor.Bracketed());
    if (rest[0].Is("VALUES") && previous != nullptr && IsAnyOf(*previous, {"FROM", "JOIN"}))
      return InlineTable(cursor);
    if (rest.size() < 2 || !rest[0].is_name()) return std::nullopt;
    if (TokenCursor(rest.subspan(1)).Sees("TIMESTAMP AS OF")) return TimeTravel(cursor);
    if (rest[1].kind == Kind::kString && !rest[1].follows_space && cursor.Accept("X")) {
      return absl::StrCat("unhex(", QuoteText(cursor.String()), ")");
    }
    if (rest[1].kind == Kind::kString && is_spark() &&
        IsAnyOf(rest[0], {"TIMESTAMP", "TIMESTAMP_NTZ"})) {
      return cursor.Next("").Is("TIMESTAMP") ? "TIMESTAMPTZ" : "TIMESTAMP";
    }
    if (rest[0].Is("MAP") && rest[1].Is("[")) return Call(cursor);
    const bool is_call = rest[1].Is("(") && (previous == nullptr || !previous->Is("AS"));
    if (is_call && IsAnyOf(rest[0], {"CAST", "TRY_CAST"})) return Cast(cursor);
    if (is_call && IsAnyOf(rest[0], {"array", "map", "named_struct", "concat"}))
      return Call(cursor);
    if (is_call && is_spark()) return SparkFunction(cursor);
    return std::nullopt;
  }

  std::string Subscript(Tokens index) const {
    if (index.size() == 1 && index[0].kind == Kind::kString) return "[" + All(index) + "]";
    return absl::StrCat("[spark_index(", All(index), ")]");
  }

  std::string InlineTable(TokenCursor& cursor) const {
    cursor.Expect("VALUES");
    std::vector<std::string> rows;
    do {
      rows.push_back("(" + All(cursor.Bracketed()) + ")");
    } while (cursor.Sees(", (") && cursor.Accept(","));
    return absl::StrCat("(VALUES ", JoinList(rows, ", "), ")");
  }

  static std::string TimeTravel(TokenCursor& cursor) {
    const std::string table = cursor.Name();
    cursor.Expect("TIMESTAMP AS OF");
    const Token& time = cursor.Next("a time");
    return absl::StrCat("hudi_query(", QuoteText(table),
                        ", 'snapshot', as_of := ", QuoteText(time.value), ")",
                        BeginsAlias(cursor) ? "" : " AS " + QuoteName(table));
  }

  std::string Cast(TokenCursor& cursor) const {
    const std::string function = cursor.Name();
    TokenCursor inside(cursor.Bracketed());
    std::string value = All(inside.Until({"AS"}));
    inside.Expect("AS");
    const Token& name = inside.rest().empty() ? inside.Next("a type") : inside.rest()[0];
    if (IsAnyOf(name, {"TINYINT", "SMALLINT", "SHORT", "INT", "INTEGER", "BIGINT", "LONG"})) {
      value = absl::StrCat("truncate_for_cast(", value, ")");
    }
    if (IsAnyOf(name, {"STRING", "VARCHAR"})) value = absl::StrCat("unzone_for_cast(", value, ")");
    if (name.Is("BINARY") || name.Is("BYTES")) return absl::StrCat("encode(", value, ")");
    const bool is_foreign = IsAnyOf(name, {"TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "DECIMAL"}) ||
                            (name.Is("TIMESTAMP") && is_spark()) ||
                            (inside.rest().size() > 1 && inside.rest()[1].Is("<"));
    const std::string type = is_foreign ? DuckType(*ParseType(inside)) : "";
    return absl::StrCat(function, "(", value, " AS ", type, All(inside.rest()), ")");
  }

  std::optional<std::string> SparkFunction(TokenCursor& cursor) const {
    TokenCursor call = cursor;
    const std::string name = absl::AsciiStrToLower(call.Name());
    if (!HasSparkMeaning(name)) return std::nullopt;
    const std::vector<std::string> arguments = Arguments(call.Bracketed());
    cursor = call;
    return SpellSparkCall(name, arguments);
  }

  std::string Call(TokenCursor& cursor) const {
    const std::string name = absl::AsciiStrToLower(cursor.Name());
    const Tokens tokens = cursor.Bracketed();
    const std::vector<std::string> arguments = Arguments(tokens);
    if (name == "array") return absl::StrCat("list_value(", JoinList(arguments, ", "), ")");
    // Unlike DuckDB's concat, || gives null if any part is null.
    if (name == "concat")
      return arguments.empty() ? "''" : absl::StrCat("((", JoinList(arguments, ") || ("), "))");
    if (arguments.size() % 2 != 0)
      Fail(ErrorKind::kInvalidInput, name, " takes pairs of arguments: a key, then its value");
    std::vector<std::string> pairs;
    for (size_t i = 0; i < arguments.size(); i += 2)
      pairs.push_back(absl::StrCat(arguments[i], ": ", arguments[i + 1]));
    return absl::StrCat(name == "map" ? "(MAP {" : "({", JoinList(pairs, ", "), "})");
  }

  Dialect dialect_;
};

}  // namespace

std::string Translate(Tokens tokens, Dialect dialect) { return Translator(dialect).All(tokens); }

std::string QuoteName(std::string_view name) {
  if (absl::StrContains(name, '\0'))
    Fail(ErrorKind::kInvalidInput, "a name can't hold a NUL character");
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

std::string QuoteText(std::string_view text) {
  // DuckDB's parser stops at a NUL.
  constexpr std::string_view kNul("\0", 1);
  const std::string quoted =
      absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "''"}, {kNul, "' || chr(0) || '"}}), "'");
  return absl::StrContains(text, '\0') ? "(" + quoted + ")" : quoted;
}

}  // namespace parka
