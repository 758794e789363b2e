// Arithmetic on dates, times and intervals, and making intervals and taking them apart.
#include <cmath>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"
#include "sql/types/interval.h"
#include "sql/types/java_numbers.h"

namespace parka::sql {
namespace {

// `value` is a date or a timestamp.
Value AddInterval(int64_t value, const Type& type, const CalendarInterval& step,
                  const SessionSettings& settings) {
  const Zone zone = type.is(kTimestampNtz) ? Zone() : settings.zone;
  if (!type.is(kDate))
    return Value::Integer(AddToTimestamp(value, step.months, step.days, step.micros, zone));
  if (step.micros == 0) return Value::Integer(Exact(AddMonths(value, step.months) + step.days, 32));
  return Value::Integer(DateOf(
      AddToTimestamp(StartOfDay(value, zone), step.months, step.days, step.micros, zone), zone));
}

// The second operand is an interval.
ExprPtr BindMove(CallSite& call, bool subtracts) {
  const Type given = call.type(0);
  if (subtracts) call.arguments[1] = call.Invoke("negative", {call[1]});
  const Type step = call.type(1);
  if (step.is(kYearMonth) && !given.is_datetime()) call.FailOnTypes();
  const bool stays_date =
      given.is(kDate) && !(step.is(kDayTime) && step.last_unit() != IntervalUnit::kDay);
  if (!stays_date) call.Require(0, "timestamp|timestamp_ntz");
  const ExprPtr moved = call.Returns(call.type(0), [](const Arguments& a) {
    const CalendarInterval interval = CalendarInterval::Of(a[1], a.type(1));
    if (a.type(0).is(kDate) && interval.micros != 0)
      a.Invalid("hours, minutes and seconds can't be added to a date");
    return AddInterval(a.integer(0), a.type(0), interval, a.settings());
  });
  return given.is(kString) ? call.CastTo(moved, kString) : moved;
}

ExprPtr BindDifference(CallSite& call) {
  if (!call.type(0).is_timestamp() && !call.type(1).is_timestamp()) {
    for (const size_t i : {0, 1}) call.Require(i, "date");
    return call.Returns(
        Type::Interval(IntervalUnit::kDay, IntervalUnit::kDay), [](const Arguments& a) {
          return Value::Integer(Exact((a[0].unscaled() - a[1].unscaled()) * kMicrosPerDay));
        });
  }
  const bool is_local = call.type(0).is(kTimestampNtz) || call.type(1).is(kTimestampNtz);
  for (const size_t i : {0, 1}) call.Require(i, is_local ? "timestamp_ntz" : "timestamp");
  return call.Returns(kDayTime, [](const Arguments& a) {
    return Value::Integer(
        Exact(Int128{ToLocal(a.integer(0), a.zone(0))} - ToLocal(a.integer(1), a.zone(1))));
  });
}

Value ScaleCalendarInterval(const Arguments& a, bool divides) {
  if (divides && a.real(1) == 0) return a.Invalid("division by zero");
  const auto scaled = [&](size_t part) {
    const auto number = static_cast<double>(a[0][part].integer());
    return divides ? number / a.real(1) : number * a.real(1);
  };
  const int64_t days = Saturate(scaled(1), a.is_ansi() ? 64 : 32);
  const double micros = scaled(2) + kMicrosPerDay * (scaled(1) - static_cast<double>(days));
  return CalendarInterval{Saturate(scaled(0), a.is_ansi() ? 64 : 32), days,
                          Saturate(std::floor(micros + 0.5), 64)}
      .ToValue();
}

ExprPtr BindScale(CallSite& call, Operator operation) {
  const bool divides = operation == Operator::kDivide;
  if (call.type(0).is(kInterval)) {
    call.Require(1, "double");
    return call.Returns(
        kInterval, [divides](const Arguments& a) { return ScaleCalendarInterval(a, divides); });
  }
  call.Require(1, "numeric");
  return call.Returns(call.type(0).id(), [=](const Arguments& a) {
    const bool is_real = a.type(1).is_floating();
    if (divides && (is_real ? a.real(1) == 0 : a[1].unscaled() == 0))
      FailOnValue("division of an interval by zero. try_divide gives null for it");
    const auto length = static_cast<double>(a.integer(0));
    if (is_real)
      return RoundedInterval(divides ? length / a.real(1) : length * a.real(1), a.result_type());
    const std::optional<Int128> result =
        Calculate(operation, {a.integer(0)}, a.decimal(1), Type::Decimal(kMaxDecimalDigits, 0));
    return Value::Integer(
        Exact(result.value_or(PowerOfTen(kMaxDecimalDigits)), a.result_type().bits()));
  });
}

ExprPtr BindIntervalPart(CallSite& call) {
  const std::optional<IntervalUnit> unit = FindIntervalUnit(call.Constant(1).text());
  const Type type = call.type(0);
  if (!unit ||
      (type.is_ansi_interval() && (*unit < type.first_unit() || *unit > type.last_unit()))) {
    call.name = "extract";
    call.Fail("can't take that field from ", type.ToSql());
  }
  const bool is_whole = unit == IntervalUnit::kYear || unit == IntervalUnit::kDay;
  return call.Returns(
      unit == IntervalUnit::kSecond ? Type::Decimal(8, 6) : Type(is_whole ? kInt : kByte),
      [unit = *unit](const Arguments& a) {
        const CalendarInterval interval = CalendarInterval::Of(a[0], a.type(0));
        if (unit <= IntervalUnit::kMonth)
          return Value::Integer(unit == IntervalUnit::kYear ? interval.months / 12
                                                            : interval.months % 12);
        if (unit == IntervalUnit::kDay)
          return Value::Integer(Wrap(interval.days + interval.micros / kMicrosPerDay, 32));
        if (unit == IntervalUnit::kSecond)
          return Value::Integer(interval.micros % kMicrosPerMinute);
        return Value::Integer(interval.micros / LengthOf(unit) %
                              (unit == IntervalUnit::kHour ? 24 : 60));
      });
}

Value Sequence(const Arguments& a) {
  const Type& type = a.type(0);
  const bool rises = a.integer(0) <= a.integer(1);
  CalendarInterval step{.days = rises ? 1 : -1};
  if (a.size() == 3)
    step = type.is_integral() ? CalendarInterval{.days = a.integer(2)}
                              : CalendarInterval::Of(a[2], a.type(2));
  const bool counts =
      type.is_integral() || (type.is(kDate) && step.months == 0 && step.micros == 0);
  const Int128 rough =
      counts ? step.days : (Int128{step.months} * 28 + step.days) * kMicrosPerDay + step.micros;
  if (a.integer(0) == a.integer(1)) return Value::Items({a[0]});
  if (rough == 0 || (rough > 0) != rises)
    FailOnValue("the step of a sequence doesn't lead from its start to its end");
  if (type.is(kDate) && !counts && step.months == 0 && step.days == 0)
    FailOnValue("a sequence of dates needs a step of at least a day");
  const Zone zone = a.zone(0);
  const auto micros_of = [&](size_t i) {
    return type.is(kDate) && !counts ? StartOfDay(a.integer(i), zone) : a.integer(i);
  };
  const int64_t start = micros_of(0);
  const int64_t end = micros_of(1);
  CheckItemCount((Int128{end} - start) / rough);
  Values items;
  for (Int128 i = 0;; ++i) {
    const Int128 next = counts ? start + i * step.days
                               : AddToTimestamp(start, Exact(i * step.months), Exact(i * step.days),
                                                Exact(i * step.micros), zone);
    if (rises ? next > end : next < end) return Value::Items(std::move(items));
    items.push_back(
        Value::Integer(type.is(kDate) && !counts ? DateOf(Exact(next), zone) : Exact(next)));
    CheckItemCount(items.size());
  }
}

ExprPtr BindSequence(CallSite& call) {
  const bool has_interval = call.size() == 3 && call.type(2).is_interval();
  const Type type = has_interval ? call.Unify(Widening::kText, std::vector<size_t>{0, 1})
                                 : call.Unify(Widening::kText);
  if (type.is_integral() ? has_interval
                         : !type.is_datetime() || (call.size() == 3 && !has_interval))
    call.FailOnTypes();
  return call.Returns(Type::Array(type), Sequence);
}

}  // namespace

Value RoundedInterval(double length, const Type& type) {
  const double rounded = std::round(length);
  if (!(rounded >= -0x1p63 && rounded < 0x1p63)) FailOnValue("the interval is out of range");
  return Value::Integer(Exact(static_cast<int64_t>(rounded), type.bits()));
}

ExprPtr BindTimeArithmetic(CallSite& call, Operator operation) {
  const auto any = [&](bool (Type::*test)() const) {
    return (call.type(0).*test)() || (call.type(1).*test)();
  };
  if (!any(&Type::is_interval) && !any(&Type::is_datetime)) return nullptr;
  const bool subtracts = operation == Operator::kSubtract;
  if (operation != Operator::kAdd && !subtracts) {
    if (operation == Operator::kMultiply && !call.type(0).is_interval())
      std::swap(call.arguments[0], call.arguments[1]);
    if (!call.type(0).is_interval()) call.FailOnTypes();
    return BindScale(call, operation);
  }
  for (const size_t i : {0, 1}) {
    if (call.type(i).is(kVoid) && call.type(1 - i).is_ansi_interval())
      call.Convert(i, call.type(1 - i));
  }
  if (call.type(0).is_ansi_interval() && call.type(1).is_ansi_interval()) return nullptr;
  if (call.type(0).is(kInterval) && call.type(1).is(kInterval)) {
    return call.Returns(kInterval, [sign = subtracts ? -1 : 1](const Arguments& a) {
      const auto part = [&](size_t i) {
        return Exact(a[0][i].unscaled() + sign * a[1][i].unscaled());
      };
      return CalendarInterval{part(0), part(1), part(2)}.ToValue();
    });
  }
  if (!subtracts &&
      (call.type(0).is_interval() || (call.type(1).is(kDate) && !call.type(0).is_datetime())))
    std::swap(call.arguments[0], call.arguments[1]);
  if (call.type(1).is_interval()) return BindMove(call, subtracts);
  if (subtracts && (any(&Type::is_timestamp) || call.type(1).is(kDate) ||
                    (call.is_ansi() && call.type(1).is(kString))))
    return BindDifference(call);
  if (!call.type(0).is(kDate) || call.type(1).is(kString)) call.FailOnTypes();
  return call.Invoke(subtracts ? "date_sub" : "date_add", call.arguments);
}

void AddIntervalFunctions(Registry& registry) {
  registry.Add("make_ym_interval", "int=0, int=0 -> ym", [](const Arguments& a) {
    return Value::Integer(Exact(Exact(a[0].unscaled() * 12, 32) + a.integer(1), 32));
  });
  registry.Add("make_dt_interval", "int=0, int=0, int=0, decimal(18,6)=0.000000 -> dt",
               [](const Arguments& a) {
                 return Value::Integer(Exact(a[0].unscaled() * kMicrosPerDay +
                                             a[1].unscaled() * kMicrosPerHour +
                                             a[2].unscaled() * kMicrosPerMinute + a[3].unscaled()));
               });
  registry.Add("make_interval",
               "int=0, int=0, int=0, int=0, int=0, int=0, decimal(18,6)=0.000000 -> interval",
               [](const Arguments& a) {
                 const int64_t months = a.integer(0) * 12 + a.integer(1);
                 const int64_t days = a.integer(2) * 7 + a.integer(3);
                 const Int128 micros = a[4].unscaled() * kMicrosPerHour +
                                       a[5].unscaled() * kMicrosPerMinute + a[6].unscaled();
                 if (!Fits(a[0].unscaled() * 12, 32) || !Fits(a[2].unscaled() * 7, 32) ||
                     !Fits(months, 32) || !Fits(days, 32) || !Fits(micros, 64))
                   return a.Invalid("the interval is out of range");
                 return CalendarInterval{months, days, Exact(micros)}.ToValue();
               });
  registry.Add("interval part", "any, any", BindIntervalPart);
  registry.Add("sequence", "any, any, any?", BindSequence);
}

}  // namespace parka::sql
