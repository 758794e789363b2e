// Numbers to and from text, as the JVMs that Spark 3.5 runs on have them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/types/decimal.h"

namespace parka::sql {

// The digits that Double.toString or Float.toString prints for a finite number. Before Java 19
// these aren't always the fewest that would do: 2e23 has 1.9999999999999998E23.
Digits JavaDigits(double number, bool is_float = false);
std::string JavaString(double number, bool is_float = false);

// Double.parseDouble, or Float.parseFloat.
std::optional<double> ParseJavaReal(std::string_view text, bool is_float);

// Without the spaces and control characters at its ends, as String.trim gives it.
std::string_view JavaTrim(std::string_view text);

// Java's cast of a double to a long or an int, which stops at the ends of its range.
int64_t Saturate(double number, int bits);

}  // namespace parka::sql
