// Functions of arrays. They count from 1, though a subscript counts from 0.
#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

// Gives an array's elements and a single value one type.
Type MatchElement(CallSite& call, size_t index, Widening widening) {
  Type element = call.CommonTypeOf({call.type(0).element(), call.type(index)}, widening);
  call.Convert(0, Type::Array(element));
  call.Convert(index, element);
  return element;
}

// From 1, or 0 if it has none.
int64_t PositionOf(const Value& array, const Value& sought, const Type& type) {
  const auto found = std::ranges::find_if(
      array.items(), [&](const Value& item) { return Compare(item, sought, type) == 0; });
  return found == array.items().end() ? 0 : found - array.items().begin() + 1;
}

bool HasNull(const Value& array) { return std::ranges::any_of(array.items(), &Value::is_null); }

ExprPtr BindArraySearch(CallSite& call) {
  if (call.name == "array_contains" && call.type(1).is(kVoid)) call.FailOnTypes();
  call.RequireOrderable(MatchElement(
      call, 1, call.name == "array_contains" ? Widening::kNumbers : Widening::kTightest));
  if (call.name == "array_position")
    return call.Returns(kLong, [](const Arguments& a) {
      return Value::Integer(PositionOf(a[0], a[1], a.type(1)));
    });
  if (call.name == "array_contains") {
    return call.Returns(kBoolean, [](const Arguments& a) {
      const bool has = PositionOf(a[0], a[1], a.type(1)) > 0;
      return has || !HasNull(a[0]) ? Value::Boolean(has) : Value();
    });
  }
  return call.Returns(call.type(0), [](const Arguments& a) {
    Values items = a[0].CopyItems();
    std::erase_if(items, [&](const Value& item) { return Compare(item, a[1], a.type(1)) == 0; });
    return Value::Items(std::move(items));
  });
}

// In Spark's sets of plain numbers, -0.0 is not 0.0.
std::string SetKey(const Value& value, const Type& type) {
  const bool is_negative_zero =
      type.is_floating() && !value.is_null() && value.real() == 0 && std::signbit(value.real());
  return is_negative_zero ? "-0" : SortKey(value, type);
}

Value SetOperation(const Arguments& a) {
  const Type& element = a.type(0).element();
  const bool filters = a.name() == "array_except" || a.name() == "array_intersect";
  std::unordered_set<std::string> others;
  for (const Value& item : filters ? a[1].items() : std::span<const Value>())
    others.insert(SetKey(item, element));
  std::unordered_set<std::string> seen;
  Values items;
  for (const Value& array : a.all().first(filters ? 1 : a.size())) {
    for (const Value& item : array.items()) {
      std::string key = SetKey(item, element);
      if (others.contains(key) == (a.name() == "array_intersect") &&
          seen.insert(std::move(key)).second)
        items.push_back(item);
    }
  }
  return Value::Items(std::move(items));
}

Value Overlap(const Arguments& a) {
  const Type& element = a.type(0).element();
  std::unordered_set<std::string> keys;
  for (const Value& item : a[0].items()) keys.insert(SetKey(item, element));
  for (const Value& item : a[1].items()) {
    if (!item.is_null() && keys.contains(SetKey(item, element))) return Value::Boolean(true);
  }
  const bool is_unknown = a[0].size() > 0 && a[1].size() > 0 && (HasNull(a[0]) || HasNull(a[1]));
  return is_unknown ? Value() : Value::Boolean(false);
}

ExprPtr BindSetOperation(CallSite& call) {
  const Type type = call.Unify(Widening::kTightest);
  call.RequireOrderable(type);
  return call.name == "arrays_overlap" ? call.Returns(kBoolean, Overlap)
                                       : call.Returns(type, SetOperation);
}

// The arguments are the array, the position and the value.
Value InsertAt(const Arguments& a) {
  if (a[0].is_null() || a[1].is_null()) return {};
  const int64_t position = a.integer(1);
  if (position == 0) FailOnValue("array_insert counts from 1, or from -1 at the end");
  CheckItemCount(std::abs(position));
  Values items = a[0].CopyItems();
  const int64_t missing = std::max<int64_t>(std::abs(position) - 1 - a[0].size(), 0);
  items.insert(position > 0 ? items.end() : items.begin(), missing, Value());
  items.insert(position > 0 ? items.begin() + (position - 1) : items.end() + (position + 1), a[2]);
  return Value::Items(std::move(items));
}

Value Concatenated(std::span<const Value> arrays) {
  Values items;
  for (const Value& array : arrays) {
    if (array.is_null()) return {};
    CheckItemCount(items.size() + array.size());
    items.insert(items.end(), array.items().begin(), array.items().end());
  }
  return Value::Items(std::move(items));
}

Value Slice(const Arguments& a) {
  if (a.integer(1) == 0 || a.integer(2) < 0)
    FailOnValue("slice needs a start other than 0, and a length that isn't negative");
  const int64_t start = a.integer(1) > 0 ? a.integer(1) - 1 : a[0].size() + a.integer(1);
  if (start < 0 || start >= a[0].size()) return Value::Items({});
  const std::span<const Value> items =
      a[0].items().subspan(start, std::min(a.integer(2), a[0].size() - start));
  return Value::Items({items.begin(), items.end()});
}

ExprPtr BindZip(CallSite& call) {
  std::vector<Field> fields;
  for (size_t i = 0; i < call.size(); ++i) {
    const bool has_name = i < call.field_names.size() && !call.field_names[i].empty();
    fields.push_back({has_name ? call.field_names[i] : std::to_string(i), call.type(i).element()});
  }
  return call.Returns(Type::Array(Type::Struct(fields)), [](const Arguments& a) {
    Values rows;
    for (int64_t row = 0;
         std::ranges::any_of(a.all(), [&](const Value& array) { return row < array.size(); });
         ++row) {
      Values cells;
      for (const Value& array : a.all()) cells.push_back(row < array.size() ? array[row] : Value());
      rows.push_back(Value::Items(std::move(cells)));
    }
    return Value::Items(std::move(rows));
  });
}

Value LookUp(const Arguments& a) {
  for (int64_t i = 0; i < a[0].size(); i += 2) {
    if (Compare(a[0][i], a[1], a.type(1)) == 0) return a[0][i + 1];
  }
  return {};
}

// For element_at and for a subscript.
ExprPtr BindElement(CallSite& call) {
  const bool is_subscript = call.name == "[]";
  if (call.type(0).is(kMap)) {
    const Type given = call.type(0).key();
    const Type key =
        is_subscript ? given : call.CommonTypeOf({given, call.type(1)}, Widening::kNumbers);
    call.Convert(0, Type::Map(key, call.type(0).value()));
    if (!ConvertsImplicitly(call.type(1), key)) call.FailOnTypes();
    call.Convert(1, key);
    return call.Returns(call.type(0).value(), LookUp);
  }
  call.Require(0, "!array");
  call.Require(1, is_subscript ? "integral" : "!int|smallint|tinyint");
  return call.Returns(call.type(0).element(), [is_subscript](const Arguments& a) {
    const int64_t given = Wrap(a.integer(1), 32);
    if (given == 0 && !is_subscript) FailOnValue(a.name(), " counts from 1, or from -1 at the end");
    const int64_t index = is_subscript ? given : given > 0 ? given - 1 : a[0].size() + given;
    if (index >= 0 && index < a[0].size()) return a[0][index];
    return a.Invalid("an array of ", a[0].size(), " has no element ", given,
                     ". try_element_at and get give null for it");
  });
}

ExprPtr BindSize(CallSite& call) {
  const bool gives_minus_one =
      call.name != "array_size" && call.settings->size_of_null_is_negative && !call.is_ansi();
  return call.Returns(
      kInt,
      [gives_minus_one](const Arguments& a) {
        if (a[0].is_null()) return gives_minus_one ? Value::Integer(-1) : Value();
        return Value::Integer(a[0].size() / (a.type(0).is(kMap) ? 2 : 1));
      },
      Passing::kAll);
}

Value Reverse(const Arguments& a) {
  if (a.type(0).is(kArray)) return Value::Items({a[0].items().rbegin(), a[0].items().rend()});
  std::string text;
  const std::vector<std::string_view> characters = Characters(a.text(0));
  for (const std::string_view each : std::views::reverse(characters)) text += each;
  return Value::Text(std::move(text));
}

void AddArrayBuilders(Registry& registry) {
  registry.Add("array", "any...", [](CallSite& call) {
    const Type type = Type::Array(call.Unify(Widening::kText));
    return call.Returns(
        type, [](const Arguments& a) { return Value::Items({a.all().begin(), a.all().end()}); },
        Passing::kAll);
  });
  registry.Add("array_repeat", "any, int", [](CallSite& call) {
    return call.Returns(
        Type::Array(call.type(0)),
        [](const Arguments& a) {
          CheckItemCount(a.integer(1));
          return a[1].is_null() ? Value()
                                : Value::Items(Values(std::max<int64_t>(a.integer(1), 0), a[0]));
        },
        Passing::kAll);
  });
  registry.Add("concat arrays", "!array...", [](CallSite& call) {
    const Type type = call.Unify(Widening::kText);
    return call.Returns(type, [](const Arguments& a) { return Concatenated(a.all()); });
  });
  registry.Add("flatten", "!array", [](CallSite& call) {
    if (!call.type(0).element().is(kArray)) call.FailOnTypes();
    return call.Returns(call.type(0).element(),
                        [](const Arguments& a) { return Concatenated(a[0].items()); });
  });
  registry.Add("array_insert", "!array, !int|smallint|tinyint, any", [](CallSite& call) {
    MatchElement(call, 2, Widening::kTightest);
    return call.Returns(call.type(0), InsertAt, Passing::kAll);
  });
  registry.Add("array_append,array_prepend", "!array, any", [](CallSite& call) {
    return call.Invoke("array_insert",
                       {call[0], MakeInteger(call.name == "array_append" ? -1 : 1), call[1]});
  });
  registry.Add("arrays_zip", "!array...", BindZip);
}

}  // namespace

void AddArrayFunctions(Registry& registry) {
  AddArrayBuilders(registry);
  registry.Add("[],element_at", "any, any", BindElement);
  registry.Add("try_element_at", "any, any", [](CallSite& call) {
    return call.WithAnsi(false).Invoke("element_at", call.arguments);
  });
  registry.Add("get", "!array, int",
               [](CallSite& call) { return call.WithAnsi(false).Invoke("[]", call.arguments); });
  registry.Add("size,cardinality", "!array|map", BindSize);
  registry.Add("array_size", "!array", BindSize);
  registry.Add("slice", "!array, int, int -> first", Slice);
  registry.Add("reverse", "string|array -> first", Reverse);
  registry.Add("array_contains,array_position,array_remove", "!array, any", BindArraySearch);
  registry.Add("array_distinct", "!array", BindSetOperation);
  registry.Add("array_union,array_intersect,array_except,arrays_overlap", "!array, !array",
               BindSetOperation);
  registry.Add("array_compact", "!array -> first", [](const Arguments& a) {
    Values items = a[0].CopyItems();
    std::erase_if(items, std::mem_fn(&Value::is_null));
    return Value::Items(std::move(items));
  });
  registry.Add("array_join", "array<string>, string, string? -> string", [](const Arguments& a) {
    std::string text;
    std::string_view separator;
    for (const Value& item : a[0].items()) {
      if (!item.is_null() || a.size() == 3)
        absl::StrAppend(&text, std::exchange(separator, a.text(1)),
                        item.is_null() ? a.text(2) : item.text());
    }
    return Value::Text(std::move(text));
  });
  registry.Add("array_min,array_max", "!array", [](CallSite& call) {
    call.RequireOrderable(call.type(0));
    return call.Returns(call.type(0).element(),
                        [sign = call.name == "array_min" ? -1 : 1](const Arguments& a) {
                          return Extreme(a[0].items(), a.result_type(), sign);
                        });
  });
  registry.Add("sort_array", "!array, !boolean=true", [](CallSite& call) {
    call.RequireOrderable(call.type(0));
    return call.Returns(call.type(0),
                        [sign = call.Constant(1).is_true() ? 1 : -1](const Arguments& a) {
                          Values items = a[0].CopyItems();
                          SortValues(items, [&](const Value& x, const Value& y) {
                            return sign * Compare(x, y, a.type(0).element()) < 0;
                          });
                          return Value::Items(std::move(items));
                        });
  });
}

}  // namespace parka::sql
