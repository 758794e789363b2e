#include "sql/parser/literals.h"

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "sql/parser/error_positions.h"
#include "sql/types/datetime.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"

namespace parka::sql {
namespace {

using LiteralNode = syntax::Expression;

LiteralNode LiteralOf(const Type& type, Value value) {
  return {.kind = LiteralNode::Kind::kLiteral, .type = type, .value = std::move(value)};
}

bool IsOfKind(Tokens tokens, size_t index, Token::Kind kind) {
  return index < tokens.size() && tokens[index].kind == kind;
}

// Nullopt for a name that begins with a digit.
std::optional<LiteralNode> NumberLiteral(const Token& token, bool is_negative) {
  const size_t size = token.value.find_last_of("0123456789.") + 1;
  const std::string text = token.value.substr(0, size);
  const std::string suffix = absl::AsciiStrToUpper(token.value.substr(size));
  std::optional<Digits> digits = Digits::Parse(text);
  if (!digits) return std::nullopt;
  digits->is_negative = is_negative;
  const auto check = [&](bool fits, const Type& type) {
    if (!fits)
      FailAt(token.offset, "the number ", Quoted(token.value), " doesn't fit ", type.ToSql());
  };
  const bool has_exponent = text.find_first_of("eE") != std::string::npos;
  if (suffix == "D" || suffix == "F" || (suffix.empty() && has_exponent)) {
    const Type type = suffix == "F" ? kFloat : kDouble;
    const double real = type.is(kFloat) ? digits->ToFloat() : digits->ToDouble();
    check(std::isfinite(real), type);
    return LiteralOf(type, Value::Real(real));
  }
  const Int128 whole =
      digits->In(Type::Decimal(kMaxDecimalDigits, 0)).value_or(PowerOfTen(kMaxDecimalDigits));
  for (const auto& [letter, type] : {std::pair<std::string_view, Type>("", kInt),
                                     {"", kLong},
                                     {"L", kLong},
                                     {"S", kShort},
                                     {"Y", kByte}}) {
    if (suffix != letter || !IsDigits(text)) continue;
    const bool fits = Fits(whole, type.bits());
    if (fits) return LiteralOf(type, Value::Unscaled(whole));
    check(suffix.empty(), type);
  }
  if (!suffix.empty() && suffix != "BD") return std::nullopt;
  const int64_t scale = std::max<int64_t>(-digits->exponent, 0);
  const int64_t precision = std::max(
      {std::ssize(digits->digits) + std::max<int64_t>(digits->exponent, 0), scale, int64_t{1}});
  check(precision <= kMaxDecimalDigits, Type::Decimal(kMaxDecimalDigits, 0));
  const Type type = Type::Decimal(static_cast<int>(precision), static_cast<int>(scale));
  return LiteralOf(type, Value::Unscaled(digits->In(type).value_or(0)));
}

bool SeesIntervalUnit(Tokens tokens, size_t index) {
  if (!IsOfKind(tokens, index, Token::Kind::kWord)) return false;
  const std::string word = absl::AsciiStrToLower(tokens[index].value);
  const std::string_view unit = absl::StripSuffix(word, "s");
  return FindIntervalUnit(word) || unit == "week" || unit == "millisecond" || unit == "microsecond";
}

// The tokens of a signed number or text that has a unit after it, or else 0.
size_t IntervalValueSize(Tokens tokens) {
  const size_t index = !tokens.empty() && tokens[0].IsAnyOf({"-", "+"}) ? 1 : 0;
  const bool is_value = IsOfKind(tokens, index, Token::Kind::kNumber) ||
                        IsOfKind(tokens, index, Token::Kind::kString);
  return is_value && SeesIntervalUnit(tokens, index + 1) ? index + 1 : 0;
}

LiteralNode IntervalOfUnitsLiteral(const std::string& text, size_t offset) {
  const std::optional<IntervalOfUnits> found = ParseIntervalOfUnits(text);
  if (!found)
    FailAt(offset, Quoted(text), " is not an interval. Write one such as INTERVAL 3 DAYS");
  const Type type = Type::Interval(found->first, found->last);
  if (type.is(kYearMonth) && found->last > IntervalUnit::kMonth)
    FailAt(offset, "an interval can't mix years or months with days or times. Add two intervals");
  const CalendarInterval& length = found->length;
  return LiteralOf(type, Value::Integer(Exact(Int128{length.days} * kMicrosPerDay + length.micros +
                                              length.months)));
}

// After INTERVAL.
LiteralNode IntervalLiteral(TokenCursor& cursor) {
  const size_t offset = cursor.offset();
  std::string text;
  while (IntervalValueSize(cursor.rest()) > 0) {
    const bool is_negative = cursor.Accept("-");
    cursor.Accept("+");
    const Token& value = cursor.Next("");
    if (text.empty() && TokenCursor(cursor.rest().subspan(1)).Sees("TO")) {
      const Type type = ParseIntervalUnits(cursor).value_or(kVoid);
      const auto length = type.is(kVoid) || value.kind != Token::Kind::kString
                              ? std::nullopt
                              : ParseAnsiInterval(value.value, type);
      if (!length) FailAt(offset, Quoted(value.value), " is not a valid interval of those units");
      return LiteralOf(type, Value::Integer(is_negative ? Exact(-Int128{*length}) : *length));
    }
    if (std::ranges::any_of(value.value, absl::ascii_isalpha))
      FailAt(value.offset, "an interval's unit follows a number, not ", Quoted(value.value));
    std::string_view number = absl::StripAsciiWhitespace(value.value);
    const bool cancels = is_negative && absl::ConsumePrefix(&number, "-");
    absl::StrAppend(&text, is_negative && !cancels ? "-" : "", number, " ", cursor.Next("").value,
                    " ");
  }
  return IntervalOfUnitsLiteral(text.empty() ? cursor.String() : text, offset);
}

LiteralNode BinaryLiteral(const Token& token) {
  std::string bytes;
  if (!absl::HexStringToBytes(std::string(token.value.size() % 2, '0') + token.value, &bytes))
    FailAt(token.offset, Quoted(token.value), " is not hexadecimal");
  return LiteralOf(kBinary, Value::Text(bytes));
}

std::optional<LiteralNode> ParseAnyLiteral(TokenCursor& cursor, Dialect dialect) {
  const Tokens rest = cursor.rest();
  const size_t sign = cursor.Sees("-") ? 1 : 0;
  if (IsOfKind(rest, sign, Token::Kind::kNumber)) {
    std::optional<LiteralNode> number = NumberLiteral(rest[sign], sign == 1);
    if (number) cursor = TokenCursor(rest.subspan(sign + 1));
    return number;
  }
  if (IsOfKind(rest, 0, Token::Kind::kString)) {
    std::string text = cursor.String();
    while (dialect == Dialect::kSpark && IsOfKind(cursor.rest(), 0, Token::Kind::kString))
      text += cursor.String();
    return LiteralOf(kString, Value::Text(text));
  }
  if (!IsOfKind(rest, 0, Token::Kind::kWord)) return std::nullopt;
  if (cursor.Accept("NULL")) return LiteralOf(kVoid, Value());
  if (cursor.AcceptAny({"TRUE", "FALSE"}))
    return LiteralOf(kBoolean, Value::Boolean(rest[0].Is("TRUE")));
  const bool precedes_text = IsOfKind(rest, 1, Token::Kind::kString);
  if ((precedes_text || IntervalValueSize(rest.subspan(1)) > 0) && cursor.Accept("INTERVAL"))
    return IntervalLiteral(cursor);
  if (!precedes_text) return std::nullopt;
  if (cursor.Accept("X")) return BinaryLiteral(cursor.Next(""));
  for (const auto& [word, type] : {std::pair("DATE", kDate),
                                   {"TIMESTAMP", kTimestamp},
                                   {"TIMESTAMP_LTZ", kTimestamp},
                                   {"TIMESTAMP_NTZ", kTimestampNtz}}) {
    if (cursor.Accept(word))
      return LiteralNode{
          .kind = LiteralNode::Kind::kTimeLiteral, .name = cursor.String(), .type = type};
  }
  return std::nullopt;
}

}  // namespace

std::optional<syntax::Expression> ParseLiteral(TokenCursor& cursor, Dialect dialect) {
  const size_t offset = cursor.offset();
  std::optional<LiteralNode> literal = ParseAnyLiteral(cursor, dialect);
  if (literal) literal->offset = offset;
  return literal;
}

std::optional<Type> ParseIntervalUnits(TokenCursor& cursor) {
  const auto first = cursor.at_end() ? std::nullopt : FindIntervalUnit(cursor.rest()[0].value);
  if (!first) return std::nullopt;
  const size_t offset = cursor.Next("").offset;
  if (!cursor.Accept("TO")) return Type::Interval(*first, *first);
  const std::optional<IntervalUnit> last = FindIntervalUnit(cursor.Name("a unit"));
  if (!last || *last <= *first || (*first <= IntervalUnit::kMonth && *last > IntervalUnit::kMonth))
    FailAt(offset, "an interval is of YEAR TO MONTH, or from DAY, HOUR or MINUTE to a finer unit");
  return Type::Interval(*first, *last);
}

}  // namespace parka::sql
