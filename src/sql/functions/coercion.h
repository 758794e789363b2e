// Spark's rules for the type that values of different types are brought to.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sql/types/data_type.h"

namespace parka::sql {

// Each allows what the one before it does.
enum class Widening {
  kTightest,  // No decimal changes, and no number becomes text.
  kNumbers,
  kText,  // Anything beside text becomes text; or in ANSI mode, the text becomes the other type.
};

std::optional<Type> CommonType(const Type& left, const Type& right, Widening widening,
                               bool is_ansi);
// kVoid for none.
std::optional<Type> CommonType(const std::vector<Type>& types, Widening widening, bool is_ansi);

// The type that an argument is converted to, for a parameter that takes these `choices`: type names
// with | between. Besides those of SQL there are any, numeric, integral, decimal, ym and dt (the
// two kinds of interval), array, map and struct. After a leading ! nothing is converted but NULL.
std::optional<Type> ImplicitType(const Type& given, std::string_view choices);

// Whether a function's argument may be converted to the type without a CAST.
bool ConvertsImplicitly(const Type& from, const Type& to);

// A name of those that stands for one type.
Type TypeNamed(std::string_view name);

}  // namespace parka::sql
