// The arithmetic and bitwise operators on numbers.
#include <bit>
#include <cmath>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"
#include "sql/types/interval.h"

namespace parka::sql {
namespace {

using enum Operator;

// Past 38 digits Spark gives up digits after the point, but keeps six.
Type DecimalResult(int precision, int scale, const SessionSettings& settings) {
  if (precision > kMaxDecimalDigits && settings.allows_precision_loss)
    scale = std::max(kMaxDecimalDigits - (precision - scale), std::min(scale, 6));
  return Type::Decimal(precision, scale);
}

Type DecimalResult(Operator operation, const Type& left, const Type& right,
                   const SessionSettings& settings) {
  const int left_whole = left.precision() - left.scale();
  const int right_whole = right.precision() - right.scale();
  int scale = std::max(left.scale(), right.scale());
  if (operation == kMultiply)
    return DecimalResult(left.precision() + right.precision() + 1, left.scale() + right.scale(),
                         settings);
  if (operation == kRemainder)
    return DecimalResult(std::min(left_whole, right_whole) + scale, scale, settings);
  if (operation != kDivide)
    return DecimalResult(std::max(left_whole, right_whole) + scale + 1, scale, settings);
  int whole = left_whole + right.scale();
  scale = std::max(6, left.scale() + right.precision() + 1);
  if (!settings.allows_precision_loss) {
    whole = std::min(whole, kMaxDecimalDigits);
    scale = std::min(scale, kMaxDecimalDigits);
    if (const int excess = whole + scale - kMaxDecimalDigits; excess > 0) {
      scale -= excess / 2 + 1;
      whole = kMaxDecimalDigits - scale;
    }
  }
  return DecimalResult(whole + scale, scale, settings);
}

// Brings two operands to one kind of type, though decimals keep their digits.
void MatchOperands(CallSite& call) {
  for (const size_t i : {0, 1}) {
    const Type& other = call.type(1 - i);
    if (!call.type(i).is(kString)) continue;
    if (call.is_ansi() && (other.is(kString) || other.is(kVoid))) call.FailOnTypes();
    call.Convert(i, call.is_ansi() && other.is_integral() ? kLong : kDouble);
  }
  MatchDecimals(call);
  if (!call.type(0).is(kDecimal) || !call.type(1).is(kDecimal)) call.Unify(Widening::kTightest);
}

Value Overflow(const Arguments& a) {
  return a.Invalid("the result of ", a.name(), " is out of the range of ", a.result_type().ToSql());
}

// An integer wraps around, unless in ANSI mode. An interval never does.
Value IntegerResult(const Arguments& a, Int128 exact) {
  const Type& type = a.result_type();
  if (type.is_ansi_interval()) return Value::Integer(Exact(exact, type.bits()));
  if (!Fits(exact, type.bits())) Overflow(a);
  return Value::Integer(Wrap(exact, type.bits()));
}

bool IsZero(const Arguments& a, size_t index) {
  return a.type(index).is_floating() ? a.real(index) == 0 : a[index].unscaled() == 0;
}

Value Operate(Operator operation, const Arguments& a) {
  const Type& type = a.result_type();
  if (operation >= kDivide && IsZero(a, 1))
    return a.Invalid("division by zero. try_divide gives null for it");
  if (a.type(0).is(kDecimal)) {
    const bool is_whole = operation == kQuotient;
    const std::optional<Int128> result =
        Calculate(operation, a.decimal(0), a.decimal(1), is_whole ? Type::Decimal(38, 0) : type);
    if (!result) return Overflow(a);
    return is_whole ? Value::Integer(Wrap(*result, 64)) : Value::Unscaled(*result);
  }
  if (type.is_floating()) {
    const double x = a.real(0);
    const double y = a.real(1);
    if (operation >= kDivide)
      return RealOfType(operation == kDivide ? x / y : std::fmod(x, y), type);
    return RealOfType(operation == kAdd ? x + y : operation == kSubtract ? x - y : x * y, type);
  }
  const Int128 x = a[0].unscaled();
  const Int128 y = a[1].unscaled();
  if (operation == kQuotient && a.type(0).is(kYearMonth)) return Value::Integer(Wrap(x / y, 32));
  if (operation >= kDivide) return IntegerResult(a, operation == kQuotient ? x / y : x % y);
  return IntegerResult(a, operation == kAdd ? x + y : operation == kSubtract ? x - y : x * y);
}

ExprPtr BindOperator(CallSite& call, Operator operation) {
  if (operation <= kDivide) {
    if (ExprPtr result = BindTimeArithmetic(call, operation)) return result;
  }
  for (const size_t i : {0, 1}) {
    if (operation == kQuotient && call.type(i).is_integral() && !call.type(1 - i).is(kDecimal))
      call.Convert(i, kLong);
  }
  if (operation == kDivide && call.type(0).is(kVoid)) call.Convert(0, kDouble);
  MatchOperands(call);
  const Type given = call.type(0);
  const bool takes_intervals = operation <= kSubtract || operation == kQuotient;
  if (!given.is_numeric() && !given.is(kVoid) && !(given.is_ansi_interval() && takes_intervals))
    call.FailOnTypes();
  if (operation == kQuotient && given.is_floating()) call.FailOnTypes();
  for (const size_t i : {0, 1}) {
    if (given.is(kVoid) || (operation == kDivide && !given.is(kDecimal)))
      call.Convert(i, operation == kQuotient ? kLong : kDouble);
  }
  Expression node{.kind = Expression::Kind::kCall,
                  .type = operation == kQuotient ? kLong : call.type(0),
                  .name = call.name,
                  .arguments = call.arguments,
                  .id = int{call.is_ansi()},
                  .body = std::bind_front(Operate, operation),
                  .settings = call.settings,
                  .offset = call.offset};
  if (node.type.is(kDecimal))
    node.type = DecimalResult(operation, call.type(0), call.type(1), *call.settings);
  if (node.type.is(kDouble)
          ? operation <= kDivide
          : operation <= kMultiply && (node.type.is_integral() || node.type.is(kDecimal)))
    node.arithmetic = operation;
  return Finish(std::move(node));
}

ExprPtr BindPositiveModulo(CallSite& call) {
  const Type type = BindOperator(call, kRemainder)->type;
  return call.Returns(type, [](const Arguments& a) {
    const Type& result = a.result_type();
    Value rest = Operate(kRemainder, a);
    if (rest.is_null() || (result.is_floating() ? !(rest.real() < 0) : rest.unscaled() >= 0))
      return rest;
    if (result.is_floating())
      return RealOfType(std::fmod(RealOfType(rest.real() + a.real(1), result).real(), a.real(1)),
                        result);
    if (result.is_integral())
      return Value::Unscaled(Wrap(rest.unscaled() + a.integer(1), std::max(result.bits(), 32)) %
                             a[1].unscaled());
    if (a[1].unscaled() < 0) return rest;
    const auto sum = Calculate(kAdd, {rest.unscaled(), result.scale()}, a.decimal(1), result);
    return sum ? Value::Unscaled(*sum) : Overflow(a);
  });
}

Value Negate(const Arguments& a) {
  const Type& type = a.result_type();
  if (type.is_floating()) return Value::Real(-a.real(0));
  if (type.is(kDecimal)) return Value::Unscaled(-a[0].unscaled());
  if (!type.is(kInterval)) return IntegerResult(a, -a[0].unscaled());
  const CalendarInterval interval = CalendarInterval::Of(a[0], type);
  return CalendarInterval{-interval.months, -interval.days, Exact(-Int128{interval.micros})}
      .ToValue();
}

ExprPtr BindBitwise(CallSite& call) {
  MatchOperands(call);
  for (const size_t i : {0, 1}) call.Require(i, "!integral");
  return call.Returns(call.type(0), [symbol = call.name[0]](const Arguments& a) {
    const int64_t x = a.integer(0);
    const int64_t y = a.integer(1);
    return Value::Integer(symbol == '&' ? x & y : symbol == '|' ? x | y : x ^ y);
  });
}

Value Shift(const Arguments& a) {
  const int bits = a.result_type().bits();
  const int64_t distance = a.integer(1) & (bits - 1);
  const uint64_t pattern = static_cast<uint64_t>(a.integer(0)) & (UINT64_MAX >> (64 - bits));
  if (a.name() == "shiftright") return Value::Integer(a.integer(0) >> distance);
  return Value::Integer(
      Wrap(a.name() == "shiftleft" ? pattern << distance : pattern >> distance, bits));
}

// The arguments are coerced in the session's mode, and only the operation itself is checked.
ExprPtr BindTry(CallSite& call, std::string_view symbol) {
  const auto is_plain = [](const Type& type) {
    return type.is_numeric() || type.is(kString) || type.is(kVoid);
  };
  if (!call.type(0).is(kVoid) && is_plain(call.type(0)) && is_plain(call.type(1)))
    MatchOperands(call);
  return call.Try(symbol);
}

}  // namespace

void MatchDecimals(CallSite& call) {
  for (const size_t i : {0, 1}) {
    const Expression& other = *call[1 - i];
    if (!call.type(i).is(kDecimal)) continue;
    if (other.type.is_floating()) {
      call.Convert(i, kDouble);
    } else if (other.type.is_integral() && other.is_written && !other.type.is(kByte)) {
      call.Convert(1 - i,
                   Type::Decimal(
                       std::max<int>(
                           static_cast<int>(Digits::Of({other.value.unscaled()}).digits.size()), 1),
                       0));
    } else if (other.type.is_integral()) {
      call.Convert(1 - i, DecimalTypeFor(other.type));
    }
  }
}

void AddArithmetic(Registry& registry) {
  registry.Add("+", "any, any", [](CallSite& call) { return BindOperator(call, kAdd); });
  registry.Add("-", "any, any", [](CallSite& call) { return BindOperator(call, kSubtract); });
  registry.Add("*", "any, any", [](CallSite& call) { return BindOperator(call, kMultiply); });
  registry.Add("/", "any, any", [](CallSite& call) { return BindOperator(call, kDivide); });
  registry.Add("div", "any, any", [](CallSite& call) { return BindOperator(call, kQuotient); });
  registry.Add("%,mod", "any, any", [](CallSite& call) { return BindOperator(call, kRemainder); });
  registry.Add("pmod", "any, any", BindPositiveModulo);
  registry.Add("try_add", "any, any", [](CallSite& call) { return BindTry(call, "+"); });
  registry.Add("try_subtract", "any, any", [](CallSite& call) { return BindTry(call, "-"); });
  registry.Add("try_multiply", "any, any", [](CallSite& call) { return BindTry(call, "*"); });
  registry.Add("try_divide", "any, any", [](CallSite& call) { return BindTry(call, "/"); });
  registry.Add("negative", "numeric|ym|dt|interval -> first", Negate);
  registry.Add("positive", "numeric|ym|dt|interval -> first",
               [](const Arguments& a) { return a[0]; });
  registry.Add("abs", "numeric|ym|dt -> first", [](const Arguments& a) {
    if (a.type(0).is_floating()) return Value::Real(std::abs(a.real(0)));
    return a[0].unscaled() < 0 ? Negate(a) : a[0];
  });

  registry.Add("&,|,^", "any, any", BindBitwise);
  registry.Add("~", "!integral -> first",
               [](const Arguments& a) { return Value::Integer(~a.integer(0)); });
  registry.Add("shiftleft,shiftright,shiftrightunsigned", "int|bigint, int -> first", Shift);
  registry.Add("bit_count", "!integral|boolean -> int", [](const Arguments& a) {
    return Value::Integer(std::popcount(static_cast<uint64_t>(a.integer(0))));
  });
  registry.Add("bit_get,getbit", "integral, int -> tinyint", [](const Arguments& a) {
    if (a.integer(1) < 0 || a.integer(1) >= a.type(0).bits())
      FailOnValue("a ", a.type(0).ToSql(), " has no bit ", a.integer(1));
    return Value::Integer(a.integer(0) >> a.integer(1) & 1);
  });
}

}  // namespace parka::sql
