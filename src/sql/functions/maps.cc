// Functions of maps, and making structs.
#include <unordered_map>

#include "common/text.h"
#include "sql/functions/operands.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

Type MapType(const CallSite& call, const Type& key, const Type& value) {
  if (key.Contains(kMap)) call.Fail("can't have a map within the key of a map");
  return Type::Map(key, value);
}

Value AllAsItems(const Arguments& a) { return Value::Items({a.all().begin(), a.all().end()}); }

// The keys from 0, or the values from 1.
Value EverySecond(const Value& map, int64_t first) {
  Values items;
  for (int64_t i = first; i < map.size(); i += 2) items.push_back(map[i]);
  return Value::Items(std::move(items));
}

// From arrays or maps whose items are keys and values in turn.
Value MapOfAll(std::span<const Value> parts, const Arguments& a) {
  Values entries;
  for (const Value& part : parts) {
    if (part.is_null()) return {};
    entries.insert(entries.end(), part.items().begin(), part.items().end());
  }
  return MakeMap(std::move(entries), a.result_type(), a.settings());
}

ExprPtr BindNamedStruct(CallSite& call) {
  if (call.size() % 2 != 0) call.Fail("needs a name and a value for each field");
  std::vector<Field> fields;
  Exprs values;
  for (size_t i = 0; i < call.size(); i += 2) {
    call.Require(i, "!string");
    fields.push_back({std::string(call.NotNullConstant(i).text()), call.type(i + 1)});
    values.push_back(call[i + 1]);
  }
  return call.Compute(std::move(values), Type::Struct(std::move(fields)), AllAsItems,
                      Passing::kAll);
}

Value TextToMap(const Arguments& a) {
  const Values pairs = SplitByPattern(a.Cached<JavaRegex>(a.text(1)), a[0], -1);
  JavaRegex separator(a.text(2));
  Values entries;
  for (const Value& pair : pairs) {
    const Values parts = SplitByPattern(separator, pair, 2);
    entries.insert(entries.end(), {parts[0], parts.size() > 1 ? parts[1] : Value()});
  }
  return MakeMap(std::move(entries), a.result_type(), a.settings());
}

}  // namespace

Value MakeMap(Values entries, const Type& type, const SessionSettings& settings) {
  std::unordered_map<std::string, size_t> positions;
  Values kept;
  for (size_t i = 0; i < entries.size(); i += 2) {
    if (entries[i].is_null()) FailOnValue("a map can't have a null key");
    const auto [entry, is_new] = positions.emplace(SortKey(entries[i], type.key()), kept.size());
    if (!is_new && !settings.last_map_key_wins) {
      FailOnValue("a map has the key ", Quoted(ToText(entries[i], type.key(), settings)),
                  " twice. SET spark.sql.mapKeyDedupPolicy = LAST_WIN to keep the last");
    }
    if (is_new) kept.insert(kept.end(), {std::move(entries[i]), Value()});
    kept[entry->second + 1] = std::move(entries[i + 1]);
  }
  return Value::Items(std::move(kept));
}

void AddMapFunctions(Registry& registry) {
  registry.Add("named_struct", "any...", BindNamedStruct);
  registry.Add("struct", "any...", [](CallSite& call) {
    std::vector<Field> fields;
    for (size_t i = 0; i < call.size(); ++i) {
      const bool has_name = i < call.field_names.size() && !call.field_names[i].empty();
      fields.push_back({has_name ? call.field_names[i] : absl::StrCat("col", i + 1), call.type(i)});
    }
    call.name = "named_struct";
    return call.Returns(Type::Struct(std::move(fields)), AllAsItems, Passing::kAll);
  });
  registry.Add("map", "any...", [](CallSite& call) {
    if (call.size() % 2 != 0) call.Fail("needs a value for each key");
    const Type key = call.Unify(Widening::kText, 0, 2);
    const Type type = MapType(call, key, call.Unify(Widening::kText, 1, 2));
    return call.Returns(
        type,
        [](const Arguments& a) {
          return MakeMap({a.all().begin(), a.all().end()}, a.result_type(), a.settings());
        },
        Passing::kAll);
  });
  registry.Add("map_from_arrays", "!array, !array", [](CallSite& call) {
    return call.Returns(
        MapType(call, call.type(0).element(), call.type(1).element()), [](const Arguments& a) {
          if (a[0].size() != a[1].size())
            FailOnValue("map_from_arrays has ", a[0].size(), " keys and ", a[1].size(), " values");
          Values entries;
          for (int64_t i = 0; i < a[0].size(); ++i)
            entries.insert(entries.end(), {a[0][i], a[1][i]});
          return MakeMap(std::move(entries), a.result_type(), a.settings());
        });
  });
  registry.Add("map_from_entries", "!array", [](CallSite& call) {
    const Type entry = call.type(0).element();
    if (!entry.is(kStruct) || entry.fields().size() != 2) call.FailOnTypes();
    return call.Returns(MapType(call, entry.item(0), entry.item(1)),
                        [](const Arguments& a) { return MapOfAll(a[0].items(), a); });
  });
  registry.Add("map_concat", "!map...", [](CallSite& call) {
    const Type type = call.size() == 0 ? Type::Map(kString, kString) : call.Unify(Widening::kText);
    return call.Returns(type, [](const Arguments& a) { return MapOfAll(a.all(), a); });
  });
  registry.Add("str_to_map", "!string, !string=',', !string=':' -> map<string,string>", TextToMap);

  registry.Add("map_keys,map_values", "!map", [](CallSite& call) {
    const int first = call.name == "map_keys" ? 0 : 1;
    return call.Returns(Type::Array(call.type(0).item(first)),
                        [first](const Arguments& a) { return EverySecond(a[0], first); });
  });
  registry.Add("map_entries", "!map", [](CallSite& call) {
    const Type entry = Type::Struct({{"key", call.type(0).key()}, {"value", call.type(0).value()}});
    return call.Returns(Type::Array(entry), [](const Arguments& a) {
      Values entries;
      for (int64_t i = 0; i < a[0].size(); i += 2)
        entries.push_back(Value::Items({a[0][i], a[0][i + 1]}));
      return Value::Items(std::move(entries));
    });
  });
  registry.Add("map_contains_key", "!map, any", [](CallSite& call) {
    return call.Invoke("array_contains", {call.Invoke("map_keys", {call[0]}), call[1]});
  });
}

}  // namespace parka::sql
