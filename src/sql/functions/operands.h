// What several families of functions share.
#pragma once

#include <string>
#include <string_view>

#include "sql/functions/call_site.h"
#include "sql/types/java_regex.h"
#include "sql/types/time_pattern.h"

namespace parka::sql {

// Where one of two operands is a decimal, the other becomes one, or both become doubles. An integer
// that is written out takes only the digits that it needs.
void MatchDecimals(CallSite& call);

// The sum, difference, product or quotient where an operand is a date, a time or an interval.
// Otherwise null.
ExprPtr BindTimeArithmetic(CallSite& call, Operator operation);

// An interval of months or microseconds, rounded half up. Throws unless it fits the type.
Value RoundedInterval(double length, const Type& type);

// SQL's SUBSTRING, of text or of bytes: `position` counts from 1, or if negative from the end.
std::string_view Substring(std::string_view text, int64_t position, int64_t length, bool is_binary);

// From keys and values in turn. It fails on a null key, and on a repeated one unless the settings
// say that the last wins.
Value MakeMap(Values entries, const Type& type, const SessionSettings& settings);

// Splits as Java's String.split does, with a limit of 0 or less for none.
Values SplitByPattern(JavaRegex& regex, const Value& whole, int64_t limit);

// Nullopt if the text doesn't fit. As in Spark, it is an error if it would have fitted in Spark 2.
std::optional<ParsedTimestamp> ParseByPattern(const TimePattern& pattern, std::string_view text,
                                              const SessionSettings& settings);

// xxhash64 of one value.
int64_t XxHash(const Value& value, const Type& type, int64_t seed);

}  // namespace parka::sql
