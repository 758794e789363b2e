// The functions that look into JSON text, and give text.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "sql/functions/registry.h"
#include "sql/types/json.h"

namespace parka::sql {
namespace {

constexpr JsonSyntax kLenientJson{.allows_control_characters = true};

// $.name, $['name'], $[0] and $[*].
class JsonPath {
 public:
  explicit JsonPath(std::string_view text) : is_valid_(absl::ConsumePrefix(&text, "$")) {
    while (is_valid_ && !absl::StripAsciiWhitespace(text).empty()) {
      Step& step = steps_.emplace_back();
      if (absl::ConsumePrefix(&text, "[*]")) {
        step.is_wildcard = true;
      } else if (const bool is_quoted = absl::ConsumePrefix(&text, "['");
                 is_quoted || absl::ConsumePrefix(&text, ".")) {
        text = absl::StripLeadingAsciiWhitespace(text);
        step.name = text.substr(0, text.find_first_of(is_quoted ? "'?" : ".["));
        text.remove_prefix(step.name.size());
        is_valid_ = !step.name.empty() && step.name != "*" &&
                    (!is_quoted || absl::ConsumePrefix(&text, "']"));
      } else {
        const size_t end = text.find(']');
        const std::string_view index = absl::StripLeadingAsciiWhitespace(text.substr(1, end - 1));
        is_valid_ = text[0] == '[' && end < text.size() && IsDigits(index) &&
                    absl::SimpleAtoi(index, &step.index);
        text.remove_prefix(is_valid_ ? end + 1 : 0);
      }
    }
  }

  Value Find(const Json& json) const {
    std::vector<std::string> found;
    return is_valid_ && Collect(json, steps_, Style::kBare, /*is_buffered=*/false, found)
               ? Value::Text(JoinList(found, " "))
               : Value();
  }

 private:
  struct Step {
    std::string name;  // Empty for a subscript.
    size_t index = 0;
    bool is_wildcard = false;
  };
  using Steps = std::span<const Step>;

  // How what is found is written: a string without its quotes; as JSON; or an array as its items.
  enum class Style { kBare, kQuoted, kFlattened };

  // Under the outermost wildcard, Spark writes to a buffer, which escapes no surrogates.
  static bool Collect(const Json& json, Steps steps, Style style, bool is_buffered,
                      std::vector<std::string>& out) {
    const bool is_array = json.kind == Json::Kind::kArray;
    if (steps.empty() && !(is_array && style == Style::kFlattened)) {
      if (is_buffered) {
        json.AppendTo(out.emplace_back());
      } else {
        out.push_back(style == Style::kBare ? json.ToText() : json.ToEscapedJson());
      }
      return true;
    }
    if (steps.empty()) {
      bool has_found = false;
      for (const Json& item : json.items)
        has_found = Collect(item, steps, style, is_buffered, out) || has_found;
      return has_found;
    }
    if (!steps[0].name.empty()) {
      return json.kind == Json::Kind::kObject &&
             std::ranges::any_of(json.items, [&](const Json& item) {
               return item.name == steps[0].name && item.kind != Json::Kind::kNull &&
                      Collect(item, steps.subspan(1), style, is_buffered, out);
             });
    }
    if (!is_array) return false;
    const bool precedes_wildcard = steps.size() > 1 && steps[1].is_wildcard;
    if (!steps[0].is_wildcard) {
      return steps[0].index < json.items.size() &&
             Collect(json.items[steps[0].index], steps.subspan(1),
                     precedes_wildcard ? Style::kQuoted : style, is_buffered, out);
    }
    // The outermost wildcard makes an array only if it finds several values.
    std::vector<std::string> inner;
    int64_t matches = 0;
    const Style inner_style =
        precedes_wildcard || style == Style::kFlattened ? Style::kFlattened : Style::kQuoted;
    const bool is_outermost = !precedes_wildcard && style != Style::kQuoted;
    for (const Json& item : json.items)
      matches += int{Collect(item, steps.subspan(precedes_wildcard ? 2 : 1), inner_style,
                             is_buffered || is_outermost, inner)};
    if (!is_outermost || matches > 1) {
      out.push_back("[" + JoinList(inner) + "]");
    } else if (matches == 1) {
      out.push_back(JoinList(inner));
    }
    return matches > 0;
  }

  bool is_valid_;
  std::vector<Step> steps_;
};

ExprPtr BindJsonTuple(CallSite& call) {
  std::vector<Field> columns;
  for (size_t i = 1; i < call.size(); ++i) columns.push_back({absl::StrCat("c", i - 1), kString});
  return call.Generator(call.Returns(
      Type::Array(Type::Struct(columns)),
      [](const Arguments& a) {
        Values cells(a.size() - 1);
        const Json json = Json::Parse(a.text(0), kLenientJson).value_or(Json());
        for (const Json& item :
             json.kind == Json::Kind::kObject ? json.items : std::span<const Json>()) {
          for (size_t i = 1; i < a.size(); ++i) {
            if (!a[i].is_null() && a.text(i) == item.name && item.kind != Json::Kind::kNull)
              cells[i - 1] = Value::Text(item.ToText());
          }
        }
        return Value::Items({Value::Items(std::move(cells))});
      },
      Passing::kAll));
}

}  // namespace

void AddJsonPathFunctions(Registry& registry) {
  registry.Add("get_json_object", "!string, !string -> string", [](const Arguments& a) {
    const std::optional<Json> json = Json::Parse(a.text(0), kLenientJson);
    return json ? a.Cached<JsonPath>(a.text(1)).Find(*json) : Value();
  });
  registry.Add("json_tuple", "!string, !string, !string...", BindJsonTuple,
               Function::Kind::kGenerator);
  registry.Add("json_array_length", "!string -> int", [](const Arguments& a) {
    const Json json = Json::Parse(a.text(0), kLenientJson).value_or(Json());
    return json.kind == Json::Kind::kArray ? Value::Integer(std::ssize(json.items)) : Value();
  });
  registry.Add("json_object_keys", "!string -> array<string>", [](const Arguments& a) {
    const Json json = Json::Parse(a.text(0), kLenientJson).value_or(Json());
    Values names;
    for (const Json& item : json.items) names.push_back(Value::Text(item.name));
    return json.kind == Json::Kind::kObject ? Value::Items(std::move(names)) : Value();
  });
}

}  // namespace parka::sql
