// The functions that take lambdas.
#include <unordered_map>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

void BindPredicate(CallSite& call, std::vector<Type> parameters, size_t optional = 0) {
  const Type result = call.BindLambda(1, std::move(parameters), optional);
  if (!result.is(kBoolean) && !result.is(kVoid))
    call.Fail("needs a lambda that gives a boolean, not ", result.ToString());
}

// Whether it holds for any element, or for all. A null counts unless another element decides.
ExprPtr BindQuantifier(CallSite& call) {
  BindPredicate(call, {call.type(0).element()});
  return call.Returns(kBoolean, [deciding = call.name == "exists"](const Arguments& a) {
    Value result = Value::Boolean(!deciding);
    for (const Value& item : a[0].items()) {
      Value outcome = a.Apply(1, {item});
      if (!outcome.is_null() && outcome.is_true() == deciding) return outcome;
      if (outcome.is_null()) result = Value();
    }
    return result;
  });
}

ExprPtr BindFold(CallSite& call) {
  const Type state = call.type(1);
  const Type merged = call.BindLambda(2, {state, call.type(0).element()});
  if (!merged.HasShapeOf(state))
    call.Fail("starts from ", state.ToString(), ", but its lambda gives ", merged.ToString(),
              ". CAST the start");
  const Type result = call.size() == 4 ? call.BindLambda(3, {state}) : state;
  return call.Returns(
      result,
      [](const Arguments& a) {
        if (a[0].is_null()) return Value();
        Value folded = a[1];
        for (const Value& item : a[0].items()) folded = a.Apply(2, {folded, item});
        return a.size() == 4 ? a.Apply(3, {folded}) : folded;
      },
      Passing::kAll);
}

ExprPtr BindArraySort(CallSite& call) {
  const Type element = call.type(0).element();
  if (call.size() == 1) call.RequireOrderable(element);
  if (call.size() == 2 && !call.BindLambda(1, {element, element}).is(kInt))
    call.Fail("needs a lambda that gives an int");
  return call.Returns(call.type(0), [](const Arguments& a) {
    Values items = a[0].CopyItems();
    SortValues(items, [&](const Value& x, const Value& y) {
      if (a.size() == 1)
        return !x.is_null() && (y.is_null() || Compare(x, y, a.type(0).element()) < 0);
      const Value order = a.Apply(1, {x, y});
      if (order.is_null())
        FailOnValue(
            "the lambda of array_sort gives null. It must give an int for every two elements");
      return order.integer() < 0;
    });
    return Value::Items(std::move(items));
  });
}

ExprPtr BindMapTransform(CallSite& call) {
  std::vector<Type> types = {call.type(0).key(), call.type(0).value()};
  const size_t changed = call.name == "transform_keys" ? 0 : 1;
  types[changed] = call.BindLambda(1, types);
  if (types[0].Contains(kMap)) call.FailOnTypes();
  return call.Returns(Type::Map(types[0], types[1]), [changed](const Arguments& a) {
    Values entries = a[0].CopyItems();
    for (size_t i = 0; i < entries.size(); i += 2)
      entries[i + changed] = a.Apply(1, {a[0][i], a[0][i + 1]});
    return changed == 0 ? MakeMap(std::move(entries), a.result_type(), a.settings())
                        : Value::Items(std::move(entries));
  });
}

ExprPtr BindMapZip(CallSite& call) {
  const Type key = call.CommonTypeOf({call.type(0).key(), call.type(1).key()}, Widening::kText);
  for (const size_t i : {0, 1}) call.Convert(i, Type::Map(key, call.type(i).value()));
  const Type result = call.BindLambda(2, {key, call.type(0).value(), call.type(1).value()});
  return call.Returns(Type::Map(key, result), [](const Arguments& a) {
    std::unordered_map<std::string, size_t> positions;
    std::vector<Values> rows;  // The key, and its value in each map.
    for (const size_t side : {0, 1}) {
      for (int64_t i = 0; i < a[side].size(); i += 2) {
        const auto [entry, is_new] =
            positions.emplace(SortKey(a[side][i], a.result_type().key()), rows.size());
        if (is_new) rows.push_back({a[side][i], Value(), Value()});
        rows[entry->second][side + 1] = a[side][i + 1];
      }
    }
    Values entries;
    for (const Values& row : rows)
      entries.insert(entries.end(), {row[0], a.Apply(2, {row[0], row[1], row[2]})});
    return Value::Items(std::move(entries));
  });
}

}  // namespace

void AddHigherOrderFunctions(Registry& registry) {
  registry.Add("transform", "!array, lambda", [](CallSite& call) {
    const Type type = Type::Array(call.BindLambda(1, {call.type(0).element(), kInt}, 1));
    return call.Returns(type, [](const Arguments& a) {
      Values items;
      for (int64_t i = 0; i < a[0].size(); ++i)
        items.push_back(a.Apply(1, {a[0][i], Value::Integer(i)}));
      return Value::Items(std::move(items));
    });
  });
  registry.Add("filter", "!array, lambda", [](CallSite& call) {
    BindPredicate(call, {call.type(0).element(), kInt}, 1);
    return call.Returns(call.type(0), [](const Arguments& a) {
      Values items;
      for (int64_t i = 0; i < a[0].size(); ++i) {
        if (a.Apply(1, {a[0][i], Value::Integer(i)}).is_true()) items.push_back(a[0][i]);
      }
      return Value::Items(std::move(items));
    });
  });
  registry.Add("exists,forall", "!array, lambda", BindQuantifier);
  registry.Add("aggregate,reduce", "!array, any, lambda, lambda?", BindFold);
  registry.Add("array_sort", "!array, lambda?", BindArraySort);
  registry.Add("zip_with", "!array, !array, lambda", [](CallSite& call) {
    const Type type =
        Type::Array(call.BindLambda(2, {call.type(0).element(), call.type(1).element()}));
    return call.Returns(type, [](const Arguments& a) {
      Values items;
      for (int64_t i = 0; i < std::max(a[0].size(), a[1].size()); ++i)
        items.push_back(
            a.Apply(2, {i < a[0].size() ? a[0][i] : Value(), i < a[1].size() ? a[1][i] : Value()}));
      return Value::Items(std::move(items));
    });
  });
  registry.Add("map_filter", "!map, lambda", [](CallSite& call) {
    BindPredicate(call, {call.type(0).key(), call.type(0).value()});
    return call.Returns(call.type(0), [](const Arguments& a) {
      Values entries;
      for (int64_t i = 0; i < a[0].size(); i += 2) {
        if (a.Apply(1, {a[0][i], a[0][i + 1]}).is_true())
          entries.insert(entries.end(), {a[0][i], a[0][i + 1]});
      }
      return Value::Items(std::move(entries));
    });
  });
  registry.Add("transform_keys,transform_values", "!map, lambda", BindMapTransform);
  registry.Add("map_zip_with", "!map, !map, lambda", BindMapZip);
}

}  // namespace parka::sql
