#include "sql/functions/coercion.h"

#include <algorithm>
#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "sql/parser/query_parser.h"

namespace parka::sql {
namespace {

Type WiderDecimal(const Type& left, const Type& right) {
  const int scale = std::max(left.scale(), right.scale());
  return Type::Decimal(
      std::max(left.precision() - left.scale(), right.precision() - right.scale()) + scale, scale);
}

// `left` comes no later among the TypeIds than `right`.
std::optional<Type> CommonNumber(const Type& left, const Type& right, Widening widening,
                                 bool is_ansi) {
  if (!right.is(kDecimal)) return is_ansi && right.is(kFloat) ? kDouble : right;
  if (left.is_floating())
    return widening == Widening::kTightest ? std::nullopt : std::optional<Type>(kDouble);
  const Type wider = WiderDecimal(DecimalTypeFor(left), right);
  const bool holds_integer =
      left.is_integral() && DecimalTypeFor(left).precision() <= right.precision() - right.scale();
  return widening != Widening::kTightest || holds_integer ? std::optional(wider) : std::nullopt;
}

std::optional<Type> CommonWithText(const Type& other, bool is_ansi) {
  if (!other.is_atomic()) return std::nullopt;
  if (!is_ansi)
    return other.is(kBoolean) || other.is(kBinary) ? std::nullopt : std::optional<Type>(kString);
  if (other.is_interval()) return std::nullopt;
  return other.is_integral() ? kLong : other.is_numeric() ? kDouble : other;
}

bool Accepts(std::string_view choice, const Type& type) {
  if (choice == "any") return true;
  if (choice == "numeric") return type.is_numeric();
  if (choice == "integral") return type.is_integral();
  const Type named = TypeNamed(choice);
  return choice.ends_with('>') || choice.ends_with(')') ? named == type : named.is(type.id());
}

}  // namespace

bool ConvertsImplicitly(const Type& from, const Type& to) {
  if (from.is(kVoid) || from.HasShapeOf(to) || (from.is_interval() && from.id() == to.id()))
    return true;
  if (from.is(kArray) && to.is(kArray)) return ConvertsImplicitly(from.element(), to.element());
  if (to.is(kString)) return from.is_atomic();
  if (from.is(kString)) return to.is_numeric() || to.is_datetime() || to.is(kBinary);
  return (from.is_numeric() && to.is_numeric()) || (from.is_datetime() && to.is_datetime());
}

std::optional<Type> CommonType(const Type& left, const Type& right, Widening widening,
                               bool is_ansi) {
  if (left.id() > right.id()) return CommonType(right, left, widening, is_ansi);
  if (left == right) return left;
  if (left.is(kVoid) || (left.is_datetime() && right.is_datetime())) return right;
  if (left.is_numeric() && right.is_numeric()) return CommonNumber(left, right, widening, is_ansi);
  if (left.is(kString) || right.is(kString)) {
    return widening == Widening::kText ? CommonWithText(left.is(kString) ? right : left, is_ansi)
                                       : std::nullopt;
  }
  if (left.id() != right.id() || left.fields().size() != right.fields().size()) return std::nullopt;
  if (left.is_ansi_interval()) {
    return Type::Interval(std::min(left.first_unit(), right.first_unit()),
                          std::max(left.last_unit(), right.last_unit()));
  }
  std::vector<Type> children;
  for (size_t i = 0; i < left.fields().size(); ++i) {
    const Field& first = left.fields()[i];
    const std::optional<Type> child =
        CommonType(first.type, right.fields()[i].type, widening, is_ansi);
    if (!child || !absl::EqualsIgnoreCase(first.name, right.fields()[i].name)) return std::nullopt;
    children.push_back(*child);
  }
  return left.WithChildren(children);
}

std::optional<Type> CommonType(const std::vector<Type>& types, Widening widening, bool is_ansi) {
  // Text goes first, since a date and a number have a common type only beside it.
  const auto is_text = [](const Type* type) {
    while (type->is(kArray)) type = &type->element();
    return type->is(kString);
  };
  std::optional<Type> common = kVoid;
  for (const bool wants_text : {true, false}) {
    for (const Type& type : types) {
      if (common && wants_text == (!is_ansi && is_text(&type)))
        common = CommonType(*common, type, widening, is_ansi);
    }
  }
  return common;
}

Type TypeNamed(std::string_view name) {
  static const std::map<std::string_view, Type> known = {{"any", kVoid},
                                                         {"numeric", kDouble},
                                                         {"integral", kInt},
                                                         {"decimal", Type::Decimal(38, 18)},
                                                         {"boolean", kBoolean},
                                                         {"int", kInt},
                                                         {"bigint", kLong},
                                                         {"double", kDouble},
                                                         {"string", kString},
                                                         {"binary", kBinary},
                                                         {"date", kDate},
                                                         {"timestamp", kTimestamp},
                                                         {"timestamp_ntz", kTimestampNtz},
                                                         {"ym", kYearMonth},
                                                         {"dt", kDayTime},
                                                         {"array", Type::Array(kVoid)},
                                                         {"map", Type::Map(kVoid, kVoid)},
                                                         {"struct", Type::Struct({})}};
  const auto found = known.find(name);
  return found != known.end() ? found->second : ParseSchemaText(name);
}

std::optional<Type> ImplicitType(const Type& given, std::string_view choices) {
  const bool is_exact = absl::ConsumePrefix(&choices, "!");
  const std::vector<std::string_view> names = absl::StrSplit(choices, '|');
  if (std::ranges::any_of(names, [&](std::string_view name) { return Accepts(name, given); }))
    return given;
  if (is_exact && !given.is(kVoid)) return std::nullopt;
  for (const std::string_view name : names) {
    if (name == "integral" && !given.is(kVoid)) continue;
    Type wanted = name == "decimal" ? DecimalTypeFor(given) : TypeNamed(name);
    if (ConvertsImplicitly(given, wanted)) return wanted;
  }
  return std::nullopt;
}

}  // namespace parka::sql
