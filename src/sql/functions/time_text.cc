// Dates and times to and from text, by a pattern.
#include "common/text.h"
#include "sql/functions/operands.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

Value FormatByPattern(const Arguments& a, int64_t micros) {
  return Value::Text(
      a.Cached<TimePattern>(a.text(1)).Format(micros, a.settings().zone, a.settings().zone_name));
}

// The pattern is only for text.
ExprPtr BindTimeByPattern(CallSite& call, const Type& type) {
  call.Require(0, "string|date|timestamp|timestamp_ntz");
  if (!call.type(0).is(kString)) call.arguments.pop_back();
  return call.Returns(type, [is_try = call.name.starts_with("try_")](const Arguments& a) {
    const bool has_zone = a.result_type().is(kTimestamp);
    if (a.type(0).is(kDate)) return Value::Integer(StartOfDay(a.integer(0), a.settings().zone));
    if (!a.type(0).is(kString)) return a[0];
    const auto& pattern = a.Cached<TimePattern>(a.text(1));
    const std::optional<ParsedTimestamp> time = ParseByPattern(pattern, a.text(0), a.settings());
    if (time)
      return Value::Integer(
          FromLocal(time->local(), has_zone ? time->zone.value_or(a.settings().zone) : Zone()));
    return is_try ? Value()
                  : a.Invalid(Quoted(a.text(0)), " doesn't fit the pattern ", Quoted(a.text(1)),
                              ". try_to_timestamp gives null for it");
  });
}

ExprPtr BindToTimestamp(CallSite& call) {
  const Type type = call.name.ends_with("ntz") ? kTimestampNtz : kTimestamp;
  call.Require(0, type.is(kTimestamp) ? "string|date|timestamp|timestamp_ntz|numeric"
                                      : "string|date|timestamp|timestamp_ntz");
  if (call.size() == 2) return BindTimeByPattern(call, type);
  return MakeCast(call[0], type,
                  call.name.starts_with("try_") ? CastMode::kLegacy : CastModeOf(*call.settings),
                  call.settings);
}

ExprPtr BindUnixTimestamp(CallSite& call) {
  const ExprPtr time =
      call.size() == 0 ? call.Invoke("now", {}) : BindTimeByPattern(call, kTimestamp);
  return call.Compute({time}, kLong, [](const Arguments& a) {
    return Value::Integer(a.integer(0) / kMicrosPerSecond);
  });
}

}  // namespace

std::optional<ParsedTimestamp> ParseByPattern(const TimePattern& pattern, std::string_view text,
                                              const SessionSettings& settings) {
  pattern.CheckParses();
  std::optional<ParsedTimestamp> time = pattern.Parse(text);
  if (!time && settings.fails_on_legacy_times && pattern.ParsesInSpark2(text)) {
    // It isn't kInvalidInput, which the try_ functions would turn into null.
    Fail(ErrorKind::kUnsupported, Quoted(text),
         " fits its pattern only by the looser rules of Spark 2. Make the pattern fit all of it, "
         "or SET spark.sql.legacy.timeParserPolicy = CORRECTED to take it as malformed");
  }
  return time;
}

void AddTimeTextFunctions(Registry& registry) {
  registry.Add("date_format", "timestamp, string -> string",
               [](const Arguments& a) { return FormatByPattern(a, a.integer(0)); });
  registry.Add("from_unixtime", "bigint, string='yyyy-MM-dd HH:mm:ss' -> string",
               [](const Arguments& a) {
                 return FormatByPattern(a, Wrap(a[0].unscaled() * kMicrosPerSecond, 64));
               });
  registry.Add("to_date", "string|date|timestamp|timestamp_ntz, string?", [](CallSite& call) {
    return call.CastTo(call.size() == 2 ? BindTimeByPattern(call, kTimestamp) : call[0], kDate);
  });
  registry.Add("to_timestamp,to_timestamp_ltz,to_timestamp_ntz,try_to_timestamp", "any, string?",
               BindToTimestamp);
  registry.Add("to_unix_timestamp",
               "!string|date|timestamp|timestamp_ntz, string='yyyy-MM-dd HH:mm:ss'",
               BindUnixTimestamp);
  registry.Add("unix_timestamp",
               "!string|date|timestamp|timestamp_ntz?, string='yyyy-MM-dd HH:mm:ss'",
               BindUnixTimestamp);
}

}  // namespace parka::sql
