// The parts of dates and timestamps, and moving them.
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "common/text.h"
#include "sql/functions/operands.h"
#include "sql/functions/registry.h"
#include "sql/types/java_numbers.h"
#include "sql/types/time_pattern.h"

namespace parka::sql {
namespace {

// The name is looked up only when it changes.
struct NamedZone {
  explicit NamedZone(std::string_view name) : zone(ZoneNamed(name)) {}
  Zone zone;
};

int64_t TimeOfDay(const Arguments& a) {
  return FloorModulo(ToLocal(a.integer(0), a.zone(0)), kMicrosPerDay);
}

// Nullopt for another unit than a week, month, quarter or year.
std::optional<int64_t> TruncateDate(int64_t days, const std::string& unit) {
  const Date date = Date::Of(days);
  if (unit == "week") return days - Weekday(days);
  if (unit == "month" || unit == "mon" || unit == "mm") return days - date.day + 1;
  if (unit == "quarter") return Date{date.year, (date.month - 1) / 3 * 3 + 1}.days();
  if (unit == "year" || unit == "yyyy" || unit == "yy") return Date{date.year}.days();
  return std::nullopt;
}

// Of a unit of fixed length, or else 0.
int64_t MicrosIn(std::string_view unit) {
  for (const auto& [name, micros] :
       std::initializer_list<std::pair<std::string_view, int64_t>>{{"microsecond", 1},
                                                                   {"millisecond", 1000},
                                                                   {"second", kMicrosPerSecond},
                                                                   {"minute", kMicrosPerMinute},
                                                                   {"hour", kMicrosPerHour},
                                                                   {"day", kMicrosPerDay},
                                                                   {"dayofyear", kMicrosPerDay},
                                                                   {"week", 7 * kMicrosPerDay}}) {
    if (unit == name) return micros;
  }
  return 0;
}

int64_t MonthsIn(const std::string& unit) {
  if (unit != "year" && unit != "quarter" && unit != "month")
    FailOnValue("there is no unit of time ", Quoted(unit));
  return unit == "year" ? 12 : unit == "quarter" ? 3 : 1;
}

Value TruncateTimestamp(const Arguments& a) {
  const std::string unit = absl::AsciiStrToLower(a.text(0));
  const Zone zone = a.zone(1);
  const int64_t local = ToLocal(a.integer(1), zone);
  if (const auto days = TruncateDate(FloorDivide(local, kMicrosPerDay), unit))
    return Value::Integer(StartOfDay(*days, zone));
  const int64_t length = unit == "dayofyear" ? 0 : MicrosIn(unit == "dd" ? "day" : unit);
  return length == 0 ? Value()
                     : Value::Integer(FromLocal(Int128{local} - FloorModulo(local, length), zone,
                                                a.integer(1)));
}

Value TimestampAdd(const Arguments& a) {
  const std::string unit = absl::AsciiStrToLower(a.text(0));
  const int64_t micros = Exact(Int128{MicrosIn(unit)} * a.integer(1));
  const int64_t months = MicrosIn(unit) > 0 ? 0 : Exact(Int128{MonthsIn(unit)} * a.integer(1), 32);
  const int64_t days = MicrosIn(unit) >= kMicrosPerDay ? micros / kMicrosPerDay : 0;
  return Value::Integer(
      AddToTimestamp(a.integer(2), months, days, days == 0 ? micros : 0, a.zone(2)));
}

// The whole units between two times on the clock.
Value TimestampDiff(const Arguments& a) {
  const std::string unit = absl::AsciiStrToLower(a.text(0));
  const int64_t start = ToLocal(a.integer(1), a.zone(1));
  const int64_t end = ToLocal(a.integer(2), a.zone(2));
  if (MicrosIn(unit) > 0 && unit != "dayofyear")
    return Value::Integer(Exact((Int128{end} - start) / MicrosIn(unit)));
  const int64_t first_day = FloorDivide(start, kMicrosPerDay);
  const auto packed = [](const Date& date) {
    return (date.year * 12 + date.month) * 32 + date.day;
  };
  const int64_t last_day = first_day + static_cast<int64_t>((Int128{end} - start) / kMicrosPerDay);
  return Value::Integer((packed(Date::Of(last_day)) - packed(Date::Of(first_day))) / 32 /
                        MonthsIn(unit));
}

// What isn't whole counts in months of 31 days.
Value MonthsBetween(const Arguments& a) {
  const Zone zone = a.zone(0);
  const Date end = Date::Of(DateOf(a.integer(0), zone));
  const Date start = Date::Of(DateOf(a.integer(1), zone));
  const auto months = static_cast<double>((end.year - start.year) * 12 + end.month - start.month);
  if (end.day == start.day || (end.day == end.month_length() && start.day == start.month_length()))
    return Value::Real(months);
  const auto seconds = [&](size_t index, const Date& date) {
    return date.day * int64_t{86'400} +
           (a.integer(index) - StartOfDay(date.days(), zone)) / kMicrosPerSecond;
  };
  const double exact =
      months + static_cast<double>(seconds(0, end) - seconds(1, start)) / (31 * 86'400.0);
  return Value::Real(a[2].is_true() ? std::floor(exact * 1e8 + 0.5) / 1e8 : exact);
}

Value NextDay(const Arguments& a) {
  for (int weekday = 0; weekday < 7; ++weekday) {
    for (const size_t size : {2, 3, 9}) {
      if (absl::EqualsIgnoreCase(a.text(1), WeekdayName(weekday).substr(0, size)))
        return Value::Integer(
            Wrap(a.integer(0) + 1 + FloorModulo(weekday - 1 - Weekday(a.integer(0)), 7), 32));
    }
  }
  return a.Invalid(Quoted(a.text(1)), " is not a day of the week");
}

std::optional<int64_t> DaysOfParts(const Arguments& a) {
  const Date date{a.integer(0), static_cast<int>(a.integer(1)), static_cast<int>(a.integer(2))};
  return date.is_valid() ? std::optional(date.days()) : std::nullopt;
}

ExprPtr BindMakeTimestamp(CallSite& call) {
  const TypeId type = call.name.ends_with("ntz") ? kTimestampNtz : kTimestamp;
  return call.Returns(type, [type](const Arguments& a) {
    const std::optional<int64_t> days = DaysOfParts(a);
    const std::optional<Zone> zone = a.size() == 7 ? FindZone(a.text(6)) : a.settings().zone;
    if (!zone) ZoneNamed(a.text(6));
    const auto is_within = [&](size_t index, int64_t max) {
      return a.integer(index) >= 0 && a.integer(index) <= max;
    };
    if (!days || !is_within(3, 23) || !is_within(4, 59) || !is_within(5, kMicrosPerMinute))
      return a.Invalid("the parts given to ", a.name(), " are not those of a time");
    const Int128 local = Int128{*days} * kMicrosPerDay + a.integer(3) * kMicrosPerHour +
                         a.integer(4) * kMicrosPerMinute + a.integer(5);
    return Value::Integer(FromLocal(local, type == kTimestamp ? zone.value_or(Zone()) : Zone()));
  });
}

Value FromSeconds(const Arguments& a) {
  if (a.type(0).is_floating())
    return std::isfinite(a.real(0)) ? Value::Integer(Saturate(a.real(0) * kMicrosPerSecond, 64))
                                    : Value();
  const Type micros = Type::Decimal(kMaxDecimalDigits, 6);
  const std::optional<Int128> result = a.decimal(0).In(micros, Rounding::kFloor);
  if (!result || result != a.decimal(0).In(micros, Rounding::kCeiling))
    FailOnValue("the seconds are not a whole number of microseconds");
  return Value::Integer(Exact(*result));
}

ExprPtr BindDateAdd(CallSite& call) {
  if (call.type(1).is(kString) && (call[1]->is_constant() || call.is_ansi())) {
    call.arguments[1] = MakeCast(call[1], kInt, CastMode::kAnsi, call.settings);
  }
  call.Require(1, "!int|smallint|tinyint");
  return call.Returns(kDate, [sign = call.name == "date_sub" ? -1 : 1](const Arguments& a) {
    return Value::Integer(Wrap(a.integer(0) + sign * a.integer(1), 32));
  });
}

ExprPtr BindExtract(CallSite& call) {
  if (call.Constant(0).is_null()) return MakeNull(kDouble);
  const std::string field = absl::AsciiStrToLower(call.Constant(0).text());
  // Each begins with the function that gives it.
  for (const std::string_view names :
       {"year y years yr yrs", "quarter qtr", "month mon mons months", "weekofyear week w weeks",
        "day d days", "dayofweek dow", "dayofyear doy", "hour h hours hr hrs",
        "minute m min mins minutes", "second s sec seconds secs", "yearofweek",
        "dayofweek_iso dow_iso"}) {
    if (!absl::StrContains(absl::StrCat(" ", names, " "), " " + field + " ") ||
        absl::StrContains(field, ' ') || field == "weekofyear" || field == "dayofyear")
      continue;
    const std::string function(names.substr(0, names.find(' ')));
    if (call.type(1).is_interval())
      return call.Invoke("interval part", {call[1], MakeText(function)});
    if (function == "dayofweek_iso")
      return call.Invoke("+", {call.Invoke("weekday", {call[1]}), MakeInteger(1)});
    return call.Invoke(function == "second"       ? "second with fraction"
                       : function == "yearofweek" ? "year of week"
                                                  : function,
                       {call[1]});
  }
  call.Fail("has no field ", Quoted(field),
            ". Use YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, DOW_ISO, DOY, HOUR, MINUTE or "
            "SECOND");
}

// A time window of GROUP BY. A row falls in several where they overlap.
ExprPtr BindTimeWindow(CallSite& call) {
  std::vector<int64_t> lengths;
  for (size_t i = 1; i < call.size(); ++i) {
    const Value interval =
        Cast(call.NotNullConstant(i), kString, kInterval, CastMode::kAnsi, *call.settings);
    if (interval.is_null() || interval[0].integer() != 0)
      call.Fail("needs a duration in weeks or less as argument ", i + 1);
    lengths.push_back(Exact(Int128{interval[1].integer()} * kMicrosPerDay + interval[2].integer()));
  }
  const int64_t length = lengths[0];
  const int64_t slide = lengths.size() > 1 ? lengths[1] : length;
  const int64_t phase = lengths.size() > 2 ? lengths[2] : 0;
  if (slide <= 0 || slide > length || Abs(phase) >= slide)
    call.Fail("needs a slide above zero and within the duration, and a start within the slide");
  CheckItemCount(length / slide);
  const Type window = Type::Struct({{"start", call.type(0)}, {"end", call.type(0)}});
  return call.Generator(call.Compute(
      {call[0]}, Type::Array(Type::Struct({{"window", window}})), [=](const Arguments& a) {
        Values windows;
        const Int128 time = a.integer(0);
        for (Int128 start = time - FloorModulo(Exact(time - phase), slide); start + length > time;
             start -= slide)
          windows.push_back(Value::Items({Value::Items(
              {Value::Integer(Exact(start)), Value::Integer(Exact(start + length))})}));
        return Value::Items(std::move(windows));
      }));
}

void AddDateParts(Registry& registry) {
  registry.Add("year", "date -> int",
               [](const Arguments& a) { return Value::Integer(Date::Of(a.integer(0)).year); });
  registry.Add("quarter", "date -> int", [](const Arguments& a) {
    return Value::Integer((Date::Of(a.integer(0)).month + 2) / 3);
  });
  registry.Add("month", "date -> int",
               [](const Arguments& a) { return Value::Integer(Date::Of(a.integer(0)).month); });
  registry.Add("day,dayofmonth", "date -> int",
               [](const Arguments& a) { return Value::Integer(Date::Of(a.integer(0)).day); });
  registry.Add("dayofyear", "date -> int",
               [](const Arguments& a) { return Value::Integer(DayOfYear(a.integer(0))); });
  registry.Add("weekday", "date -> int",
               [](const Arguments& a) { return Value::Integer(Weekday(a.integer(0))); });
  registry.Add("dayofweek", "date -> int",
               [](const Arguments& a) { return Value::Integer(Weekday(a.integer(0) + 1) + 1); });
  registry.Add("weekofyear", "date -> int", [](const Arguments& a) {
    return Value::Integer((DayOfYear(IsoThursday(a.integer(0))) + 6) / 7);
  });
  registry.Add("year of week", "date -> int", [](const Arguments& a) {
    return Value::Integer(Date::Of(IsoThursday(a.integer(0))).year);
  });
  registry.Add("hour", "timestamp|timestamp_ntz -> int",
               [](const Arguments& a) { return Value::Integer(TimeOfDay(a) / kMicrosPerHour); });
  registry.Add("minute", "timestamp|timestamp_ntz -> int", [](const Arguments& a) {
    return Value::Integer(TimeOfDay(a) / kMicrosPerMinute % 60);
  });
  registry.Add("second", "timestamp|timestamp_ntz -> int", [](const Arguments& a) {
    return Value::Integer(TimeOfDay(a) / kMicrosPerSecond % 60);
  });
  registry.Add("second with fraction", "timestamp|timestamp_ntz -> decimal(8,6)",
               [](const Arguments& a) { return Value::Integer(TimeOfDay(a) % kMicrosPerMinute); });
  registry.Add("extract,date_part,datepart", "string, any", BindExtract);
}

void AddEpochFunctions(Registry& registry) {
  registry.Add("unix_date", "!date -> int", [](const Arguments& a) { return a[0]; });
  registry.Add("date_from_unix_date", "int -> date", [](const Arguments& a) { return a[0]; });
  registry.Add("unix_micros", "!timestamp -> bigint", [](const Arguments& a) { return a[0]; });
  registry.Add("unix_millis", "!timestamp -> bigint",
               [](const Arguments& a) { return Value::Integer(FloorDivide(a.integer(0), 1000)); });
  registry.Add("unix_seconds", "!timestamp -> bigint", [](const Arguments& a) {
    return Value::Integer(FloorDivide(a.integer(0), kMicrosPerSecond));
  });
  registry.Add("timestamp_micros", "integral -> timestamp",
               [](const Arguments& a) { return a[0]; });
  registry.Add("timestamp_millis", "integral -> timestamp",
               [](const Arguments& a) { return Value::Integer(Exact(a[0].unscaled() * 1000)); });
  registry.Add("timestamp_seconds", "!numeric -> timestamp", FromSeconds);
}

}  // namespace

void AddDateFunctions(Registry& registry) {
  AddDateParts(registry);
  AddEpochFunctions(registry);
  registry.Add("date_add,dateadd,date_sub", "date, any", BindDateAdd);
  registry.Add("datediff,date_diff", "date, date -> int", [](const Arguments& a) {
    return Value::Integer(Wrap(a.integer(0) - a.integer(1), 32));
  });
  registry.Add("add_months", "date, int -> date", [](const Arguments& a) {
    return Value::Integer(Exact(AddMonths(a.integer(0), a.integer(1)), 32));
  });
  registry.Add("last_day", "date -> date", [](const Arguments& a) {
    const Date date = Date::Of(a.integer(0));
    return Value::Integer(Wrap(a.integer(0) - date.day + date.month_length(), 32));
  });
  registry.Add("next_day", "date, string -> date", NextDay);
  registry.Add("trunc", "date, string -> date", [](const Arguments& a) {
    return Value::Integer(TruncateDate(a.integer(0), absl::AsciiStrToLower(a.text(1))));
  });
  registry.Add("date_trunc", "string, timestamp -> timestamp", TruncateTimestamp);
  registry.Add("timestampadd", "!string, int, timestamp|timestamp_ntz",
               [](CallSite& call) { return call.Returns(call.type(2), TimestampAdd); });
  registry.Add("timestampdiff", "!string, timestamp, timestamp -> bigint", TimestampDiff);
  registry.Add("months_between", "timestamp, timestamp, boolean=true -> double", MonthsBetween);
  registry.Add("window", "timestamp|timestamp_ntz, !string, !string?, !string?", BindTimeWindow,
               Function::Kind::kGenerator);
  registry.Add("window_time", "!struct", [](CallSite& call) {
    const std::vector<Field>& fields = call.type(0).fields();
    if (fields.size() != 2 || fields[1].name != "end" || !fields[1].type.is_timestamp())
      call.FailOnTypes();
    return call.Compute({MakeField(call[0], 1)}, fields[1].type, [](const Arguments& a) {
      return Value::Integer(Exact(a[0].unscaled() - 1));
    });
  });

  registry.Add("make_date", "int, int, int -> date", [](const Arguments& a) {
    const std::optional<int64_t> days = DaysOfParts(a);
    return days ? Value::Integer(Exact(*days, 32))
                : a.Invalid("the parts given to make_date are not those of a date");
  });
  registry.Add("make_timestamp,make_timestamp_ltz",
               "int, int, int, int, int, decimal(16,6), string?", BindMakeTimestamp);
  registry.Add("make_timestamp_ntz", "int, int, int, int, int, decimal(16,6)", BindMakeTimestamp);
  registry.Add("from_utc_timestamp", "timestamp, string -> timestamp", [](const Arguments& a) {
    return Value::Integer(ToLocal(a.integer(0), a.Cached<NamedZone>(a.text(1)).zone));
  });
  registry.Add("to_utc_timestamp", "timestamp, string -> timestamp", [](const Arguments& a) {
    return Value::Integer(FromLocal(a.integer(0), a.Cached<NamedZone>(a.text(1)).zone));
  });
  registry.Add("convert_timezone", "any, any, any?", [](CallSite& call) {
    if (call.size() == 2)
      call.arguments.insert(call.arguments.begin(), MakeText(call.settings->zone_name));
    for (const size_t i : {0, 1, 2}) call.Require(i, i < 2 ? "string" : "timestamp_ntz");
    return call.Returns(kTimestampNtz, [](const Arguments& a) {
      return Value::Integer(ToLocal(FromLocal(a.integer(2), ZoneNamed(a.text(0))),
                                    a.Cached<NamedZone>(a.text(1)).zone));
    });
  });
}

}  // namespace parka::sql
