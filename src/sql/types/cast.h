// CAST: which types Spark converts to which, and what becomes of each value.
#pragma once

#include <string>

#include "sql/types/session_settings.h"
#include "sql/types/value.h"

namespace parka::sql {

// What becomes of a value that is malformed or out of range.
enum class CastMode {
  kLegacy,  // Null, or for an integer what Java's cast gives.
  kAnsi,    // An error.
  kTry,     // Null.
};

inline CastMode CastModeOf(const SessionSettings& settings) {
  return settings.is_ansi ? CastMode::kAnsi : CastMode::kLegacy;
}

bool CanCast(const Type& from, const Type& to, CastMode mode);

// The types must pass CanCast.
Value Cast(const Value& value, const Type& from, const Type& to, CastMode mode,
           const SessionSettings& settings);

// A cast to STRING, with "null" for null.
std::string ToText(const Value& value, const Type& type, const SessionSettings& settings);

// The time that a word such as "today" or "epoch" stands for, in a literal. Otherwise null.
Value SpecialTime(std::string_view text, const Type& type, const SessionSettings& settings);

}  // namespace parka::sql
