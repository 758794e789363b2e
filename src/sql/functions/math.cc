// Rounding, the functions of real numbers, and bases.
#include <cmath>
#include <numbers>

#include <absl/strings/ascii.h>

#include "sql/functions/registry.h"
#include "sql/types/java_numbers.h"

namespace parka::sql {
namespace {

Value RoundTo(const Arguments& a, int64_t scale, Rounding rounding) {
  const Type& type = a.result_type();
  if (type.is_floating()) {
    if (!std::isfinite(a.real(0))) return a[0];
    const Digits rounded = JavaDigits(a.real(0)).Rounded(scale, rounding);
    return Value::Real((type.is(kFloat) ? rounded.ToFloat() : rounded.ToDouble()) + 0.0);
  }
  if (scale >= 0 && type.is_integral()) return a[0];
  const Type exact = type.is(kDecimal) ? type : Type::Decimal(kMaxDecimalDigits, 0);
  const std::optional<Int128> result =
      scale >= 0 ? a.decimal(0).In(exact, rounding)
                 : Digits::Of(a.decimal(0)).Rounded(scale, rounding).In(exact);
  if (!result || (type.is_integral() && a.is_ansi() && !Fits(*result, type.bits())))
    FailOnValue("the rounded number is out of the range of ", type.ToSql());
  return Value::Unscaled(type.is(kDecimal) ? *result : Wrap(*result, type.bits()));
}

ExprPtr BindRounding(CallSite& call, Rounding rounding) {
  const Value given = call.Constant(1);
  const int64_t scale = given.integer();
  Type type = call.type(0);
  if (type.is(kDecimal)) {
    const int64_t whole = type.precision() - type.scale() + 1;
    const int64_t kept = std::clamp<int64_t>(scale, 0, type.scale());
    const int64_t precision = scale < 0 ? std::max(whole, 1 - scale) : whole + kept;
    type = Type::Decimal(static_cast<int>(std::min<int64_t>(precision, kMaxDecimalDigits)),
                         static_cast<int>(kept));
  }
  return call.Returns(type, [=](const Arguments& a) { return RoundTo(a, scale, rounding); });
}

ExprPtr BindFloorOrCeiling(CallSite& call) {
  const Rounding rounding = call.name == "floor" ? Rounding::kFloor : Rounding::kCeiling;
  if (call.size() == 2) {
    call.Require(0, "decimal");
    call.NotNullConstant(1);
    return BindRounding(call, rounding);
  }
  const Type given = call.Require(0, "double|decimal|bigint");
  if (given.scale() > 0) {
    return call.Returns(Type::Decimal(given.precision() - given.scale() + 1, 0),
                        [rounding](const Arguments& a) { return RoundTo(a, 0, rounding); });
  }
  if (!given.is(kDouble)) return call[0];
  return call.Returns(kLong, [rounding](const Arguments& a) {
    return Value::Integer(
        Saturate(rounding == Rounding::kFloor ? std::floor(a.real(0)) : std::ceil(a.real(0)), 64));
  });
}

using RealFunction = double (*)(double);

template <RealFunction function>
Value OfReal(const Arguments& a) {
  return Value::Real(function(a.real(0)));
}

template <RealFunction function>
Value OfPositive(const Arguments& a) {
  return a.real(0) <= 0 ? Value() : Value::Real(function(a.real(0)));
}

Value ConvertBase(const Arguments& a) {
  std::string_view text = a.text(0);
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const int64_t from = a.integer(1);
  const int64_t to = std::abs(a.integer(2));
  if (text.empty() || from < 2 || from > 36 || to < 2 || to > 36) return {};
  constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  bool is_negative = text.starts_with('-');
  uint64_t number = 0;
  for (const char letter : text.substr(int{is_negative})) {
    const size_t digit = kDigits.substr(0, from).find(absl::ascii_toupper(letter));
    if (digit == std::string_view::npos) break;
    const Int128 longer = Int128{number} * from + digit;
    if (longer > UINT64_MAX) a.Invalid("the number for conv has more than 64 bits");
    number = static_cast<uint64_t>(std::min<Int128>(longer, UINT64_MAX));
  }
  const bool is_signed = a.integer(2) < 0;
  if (is_negative && !is_signed) number = number > INT64_MAX ? UINT64_MAX : -number;
  if (is_signed && number > INT64_MAX) {
    number = -number;
    is_negative = true;
  }
  std::string result;
  for (; number > 0 || result.empty(); number /= to) result.insert(0, 1, kDigits[number % to]);
  return Value::Text(is_negative && is_signed ? "-" + result : result);
}

ExprPtr BindWidthBucket(CallSite& call) {
  if (call.type(0).id() != call.type(1).id() || call.type(0).id() != call.type(2).id())
    call.FailOnTypes();
  return call.Returns(kLong, [](const Arguments& a) {
    const auto real = [&](size_t i) {
      return a.type(i).is(kDouble) ? a.real(i) : static_cast<double>(a.integer(i));
    };
    const double value = real(0);
    const double first = real(1);
    const double last = real(2);
    const int64_t count = a.integer(3);
    if (count <= 0 || count == INT64_MAX || std::isnan(value) || first == last ||
        !std::isfinite(first) || !std::isfinite(last))
      return Value();
    if (first < last ? value < first : value > first) return Value::Integer(0);
    if (first < last ? value >= last : value <= last) return Value::Integer(count + 1);
    return Value::Integer(Wrap(
        Int128{Saturate(static_cast<double>(count) * (value - first) / (last - first), 64)} + 1,
        64));
  });
}

}  // namespace

void AddMathFunctions(Registry& registry) {
  registry.Add("round", "numeric, int=0",
               [](CallSite& call) { return BindRounding(call, Rounding::kHalfUp); });
  registry.Add("bround", "numeric, int=0",
               [](CallSite& call) { return BindRounding(call, Rounding::kHalfEven); });
  registry.Add("floor,ceil,ceiling", "any, !int?", BindFloorOrCeiling);
  registry.Add("sign,signum", "double|ym|dt -> double", [](const Arguments& a) {
    const double x = a.type(0).is(kDouble) ? a.real(0) : static_cast<double>(a.integer(0));
    return Value::Real(x > 0 ? 1 : x < 0 ? -1 : x);
  });

  // The inverse hyperbolic functions have Spark's formulas, which overflow earlier than the C
  // library's.
  using Entry = std::pair<const char*, Function::PlainBody>;
  for (const auto& [name, body] : std::initializer_list<Entry>{
           {"acos", OfReal<acos>},
           {"asin", OfReal<asin>},
           {"atan", OfReal<atan>},
           {"cbrt", OfReal<+[](double x) { return static_cast<double>(cbrtl(x)); }>},
           {"cos", OfReal<cos>},
           {"cosh", OfReal<cosh>},
           {"exp", OfReal<exp>},
           {"expm1", OfReal<expm1>},
           {"rint", OfReal<rint>},
           {"sin", OfReal<sin>},
           {"sinh", OfReal<sinh>},
           {"sqrt", OfReal<sqrt>},
           {"tan", OfReal<tan>},
           {"tanh", OfReal<tanh>},
           {"ln", OfPositive<log>},
           {"log10", OfPositive<log10>},
           {"log2", OfPositive<+[](double x) { return std::log(x) / std::numbers::ln2; }>},
           {"acosh", OfReal<+[](double x) { return std::log(x + std::sqrt(x * x - 1)); }>},
           {"asinh", OfReal<+[](double x) {
              return x == -INFINITY ? x : std::log(x + std::sqrt(x * x + 1));
            }>},
           {"atanh", OfReal<+[](double x) { return 0.5 * (std::log1p(x) - std::log1p(-x)); }>},
           {"cot", OfReal<+[](double x) { return 1 / std::tan(x); }>},
           {"csc", OfReal<+[](double x) { return 1 / std::sin(x); }>},
           {"sec", OfReal<+[](double x) { return 1 / std::cos(x); }>},
           {"degrees", OfReal<+[](double x) { return x * (180 / std::numbers::pi); }>},
           {"radians", OfReal<+[](double x) { return x * (std::numbers::pi / 180); }>}})
    registry.Add(name, "double -> double", body);
  registry.Add("log1p", "double -> double", [](const Arguments& a) {
    return a.real(0) <= -1 ? Value() : Value::Real(std::log1p(a.real(0)));
  });
  registry.Add("log", "double, double? -> double", [](const Arguments& a) {
    const double base = a.size() == 2 ? a.real(0) : std::numbers::e;
    const double x = a.real(a.size() - 1);
    return base <= 0 || x <= 0 ? Value() : Value::Real(std::log(x) / std::log(base));
  });
  registry.Add("pow,power", "double, double -> double", [](const Arguments& a) {
    // C has 1 for these, and Java NaN.
    const bool is_undefined = std::abs(a.real(0)) == 1 && !std::isfinite(a.real(1));
    return Value::Real(is_undefined ? NAN : std::pow(a.real(0), a.real(1)));
  });
  registry.Add("atan2", "double, double -> double", [](const Arguments& a) {
    return Value::Real(std::atan2(a.real(0) + 0.0, a.real(1) + 0.0));
  });
  registry.Add("hypot", "double, double -> double",
               [](const Arguments& a) { return Value::Real(std::hypot(a.real(0), a.real(1))); });
  registry.Add("e", "-> double", [](const Arguments&) { return Value::Real(std::numbers::e); });
  registry.Add("pi", "-> double", [](const Arguments&) { return Value::Real(std::numbers::pi); });
  registry.Add("factorial", "int -> bigint", [](const Arguments& a) {
    if (a.integer(0) < 0 || a.integer(0) > 20) return Value();
    int64_t product = 1;
    for (int64_t i = 2; i <= a.integer(0); ++i) product *= i;
    return Value::Integer(product);
  });

  registry.Add("conv", "string, int, int -> string", ConvertBase);
  registry.Add("bin", "bigint -> string", [](const Arguments& a) {
    std::string bits;
    for (auto rest = static_cast<uint64_t>(a.integer(0)); rest > 0 || bits.empty(); rest /= 2)
      bits.insert(0, rest % 2 == 0 ? "0" : "1");
    return Value::Text(bits);
  });
  registry.Add("width_bucket", "double|ym|dt, double|ym|dt, double|ym|dt, bigint", BindWidthBucket);
}

}  // namespace parka::sql
