// Functions of text. Several also take bytes, and then count in those.
#include <unicode/uchar.h>

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

int64_t LengthOf(const Arguments& a, size_t index) {
  return a.type(index).is(kBinary) ? a[index].size() : CharacterCount(a.text(index));
}

// Binary only if all the arguments are. Otherwise they become text.
Type UnifyAsText(CallSite& call, size_t first = 0) {
  const bool is_binary =
      call.size() > first &&
      std::all_of(call.arguments.begin() + static_cast<int64_t>(first), call.arguments.end(),
                  [](const ExprPtr& each) { return each->type.is(kBinary); });
  for (size_t i = first; i < call.size() && !is_binary; ++i) call.Require(i, "string");
  return is_binary ? kBinary : kString;
}

ExprPtr BindConcat(CallSite& call) {
  if (std::ranges::any_of(call.arguments,
                          [](const ExprPtr& each) { return each->type.is(kArray); }))
    return call.Invoke("concat arrays", call.arguments);
  const Type type = UnifyAsText(call);
  return call.Returns(type, [](const Arguments& a) {
    std::string text;
    for (const Value& part : a.all()) text += part.text();
    return Value::Text(std::move(text));
  });
}

Value JoinWithSeparator(const Arguments& a) {
  if (a[0].is_null()) return {};
  std::string text;
  std::string_view separator;
  for (size_t i = 1; i < a.size(); ++i) {
    for (const Value& part : a.type(i).is(kArray) ? a[i].items() : a.all().subspan(i, 1)) {
      if (!part.is_null()) absl::StrAppend(&text, std::exchange(separator, a.text(0)), part.text());
    }
  }
  return Value::Text(std::move(text));
}

ExprPtr BindSearch(CallSite& call) {
  const bool is_text = UnifyAsText(call).is(kString);
  const auto test =
      call.name == "contains"
          ? static_cast<bool (*)(std::string_view, std::string_view)>(absl::StrContains)
      : call.name == "startswith" ? absl::StartsWith
                                  : absl::EndsWith;
  const char* native = call.name == "contains"     ? "contains(?, ?)"
                       : call.name == "startswith" ? "prefix(?, ?)"
                                                   : "suffix(?, ?)";
  return call.Returns(
      kBoolean, [test](const Arguments& a) { return Value::Boolean(test(a.text(0), a.text(1))); },
      Passing::kNotNull, is_text ? native : "");
}

ExprPtr BindSubstring(CallSite& call) {
  const auto is_at_least = [&](size_t index, int64_t min) {
    return call[index]->is(Expression::Kind::kLiteral) && !call[index]->value.is_null() &&
           call[index]->value.integer() >= min;
  };
  const bool is_plain = call.type(0).is(kString) && is_at_least(1, 1) && is_at_least(2, 0);
  return call.Returns(
      call.type(0),
      [](const Arguments& a) {
        return a[0].Part(Substring(a.text(0), a.integer(1), a.integer(2), a.type(0).is(kBinary)));
      },
      Passing::kNotNull, is_plain ? "substring(?, ?, ?)" : "");
}

// Counts from 1, with 0 for none.
int64_t Locate(std::string_view sought, std::string_view text, int64_t start) {
  if (start < 1) return 0;
  if (sought.empty()) return 1;
  const size_t found = text.find(sought, CharacterRange(text, 0, start - 1).size());
  return found == kNotFound ? 0 : CharacterCount(text.substr(0, found)) + 1;
}

Value Trim(const Arguments& a) {
  // Only btrim has the text first.
  const size_t index = a.name() == "btrim" ? 0 : a.size() - 1;
  const std::vector<std::string_view> unwanted =
      Characters(a.size() == 1 ? " " : a.text(1 - index));
  std::string_view text = a.text(index);
  for (bool has_cut = true; has_cut;) {
    const size_t before = text.size();
    for (const std::string_view character : unwanted) {
      if (a.name() != "rtrim" && text.starts_with(character)) text.remove_prefix(character.size());
      if (a.name() != "ltrim" && text.ends_with(character)) text.remove_suffix(character.size());
    }
    has_cut = text.size() < before;
  }
  return a[index].Part(text);
}

ExprPtr BindPad(CallSite& call) {
  const bool is_binary = call.type(0).is(kBinary) && (call.size() == 2 || call.type(2).is(kBinary));
  if (call.size() == 2)
    call.arguments.push_back(is_binary ? MakeLiteral(kBinary, Value::Text({'\0'})) : MakeText(" "));
  for (const size_t i : {0, 2}) call.Require(i, is_binary ? "binary" : "string");
  return call.Returns(call.type(0), [is_binary](const Arguments& a) {
    const int64_t missing = a.integer(1) - LengthOf(a, 0);
    if (missing <= 0 || a.text(2).empty())
      return a[0].Part(Substring(a.text(0), 1, a.integer(1), is_binary));
    const int64_t unit = LengthOf(a, 2);
    CheckByteCount(Int128{missing / unit} * a[2].size());
    std::string padding;
    for (int64_t i = 0; i < missing / unit; ++i) padding += a.text(2);
    padding += Substring(a.text(2), 1, missing % unit, is_binary);
    return Value::Text(a.name() == "lpad" ? absl::StrCat(padding, a.text(0))
                                          : absl::StrCat(a.text(0), padding));
  });
}

Value SubstringIndex(const Arguments& a) {
  const std::string_view text = a.text(0);
  const std::string_view delimiter = a.text(1);
  const int64_t count = a.integer(2);
  if (delimiter.empty() || count == 0) return Value::Text("");
  size_t at = count > 0 ? text.find(delimiter) : text.rfind(delimiter);
  for (int64_t i = 1; i < std::abs(count) && at != kNotFound; ++i)
    at = count > 0 ? text.find(delimiter, at + 1)
         : at == 0 ? kNotFound
                   : text.rfind(delimiter, at - 1);
  if (at == kNotFound) return a[0];
  return a[0].Part(count > 0 ? text.substr(0, at) : text.substr(at + delimiter.size()));
}

Value SplitPart(const Arguments& a) {
  if (a.integer(2) == 0) FailOnValue("split_part counts its parts from 1, or from -1 at the end");
  std::vector<std::string_view> parts = {a.text(0)};
  if (!a.text(1).empty()) parts = absl::StrSplit(a.text(0), a.text(1));
  const int64_t index = a.integer(2) > 0 ? a.integer(2) - 1 : std::ssize(parts) + a.integer(2);
  return index >= 0 && index < std::ssize(parts) ? a[0].Part(parts[index]) : Value::Text("");
}

Value TranslateCharacters(const Arguments& a) {
  const std::vector<std::string_view> from = Characters(a.text(1));
  const std::vector<std::string_view> to = Characters(a.text(2));
  std::string text;
  for (const std::string_view character : Characters(a.text(0))) {
    const auto index = static_cast<size_t>(std::ranges::find(from, character) - from.begin());
    if (index == from.size()) text += character;
    if (index < std::min(from.size(), to.size()) && to[index][0] != '\0') text += to[index];
  }
  return Value::Text(std::move(text));
}

Value Capitalize(const Arguments& a) {
  std::string text;
  for (const char32_t code : CodePoints(ToLower(a.text(0)))) {
    // Java changes only what fits one UTF-16 unit.
    const bool begins_word = (text.empty() || text.back() == ' ') && code < 0x10000;
    AppendCodePoint(begins_word ? u_totitle(static_cast<UChar32>(code)) : code, text);
  }
  return Value::Text(std::move(text));
}

Value Levenshtein(const Arguments& a) {
  if (a[0].is_null() || a[1].is_null()) return {};
  if (a.size() == 3 && a[2].is_null()) FailOnValue("the threshold of levenshtein is null");
  const std::u32string from = CodePoints(a.text(0));
  const std::u32string to = CodePoints(a.text(1));
  std::vector<int64_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char32_t code : from) {
    int64_t diagonal = costs[0]++;
    for (size_t i = 1; i < costs.size(); ++i) {
      diagonal = std::exchange(
          costs[i], std::min({costs[i] + 1, costs[i - 1] + 1, diagonal + int{code != to[i - 1]}}));
    }
  }
  return Value::Integer(a.size() == 3 && costs.back() > a.integer(2) ? -1 : costs.back());
}

Value Soundex(const Arguments& a) {
  constexpr std::string_view kCodes = "01230127022455012623017202";  // For A to Z. H and W are 7.
  const std::string text = absl::AsciiStrToUpper(a.text(0));
  if (text.empty() || !absl::ascii_isalpha(text[0])) return a[0];
  std::string result = text.substr(0, 1);
  char last = kCodes[text[0] - 'A'];
  for (const char letter : text.substr(1)) {
    const char code = absl::ascii_isalpha(letter) ? kCodes[letter - 'A'] : '0';
    if (code == '7') continue;
    if (code != '0' && code != last) result += code;
    last = code;
  }
  result.resize(4, '0');
  return Value::Text(result);
}

ExprPtr BindMask(CallSite& call) {
  for (size_t i = 1; i < call.size(); ++i) {
    if (const Value mark = call.Constant(i);
        !mark.is_null() && (CharacterCount(mark.text()) != 1 || mark.size() > 3))
      call.Fail("needs one character as argument ", i + 1);
  }
  return call.Returns(
      kString,
      [](const Arguments& a) {
        if (a[0].is_null()) return Value();
        std::string text;
        for (const char32_t code : CodePoints(a.text(0))) {
          // To Java, a character past U+FFFF is two of no category.
          const auto category =
              code < 0x10000 ? u_charType(static_cast<UChar32>(code)) : int8_t{U_SURROGATE};
          const Value& mark = a[category == U_UPPERCASE_LETTER       ? 1
                                : category == U_LOWERCASE_LETTER     ? 2
                                : category == U_DECIMAL_DIGIT_NUMBER ? 3
                                                                     : 4];
          if (mark.is_null()) AppendCodePoint(code, text);
          if (!mark.is_null())
            absl::StrAppend(&text, mark.text(), code < 0x10000 ? "" : mark.text());
        }
        return Value::Text(std::move(text));
      },
      Passing::kAll);
}

Value Repeat(std::string_view text, int64_t count) {
  CheckByteCount(Int128{std::ssize(text)} * count);
  std::string result;
  for (int64_t i = 0; i < count && !text.empty(); ++i) result += text;
  return Value::Text(std::move(result));
}

}  // namespace

std::string_view Substring(std::string_view text, int64_t position, int64_t length,
                           bool is_binary) {
  int64_t start = std::max<int64_t>(position - 1, 0);
  if (position < 0) start = (is_binary ? std::ssize(text) : CharacterCount(text)) + position;
  const int64_t end = start + length;
  start = std::max<int64_t>(start, 0);
  if (end <= start || start >= std::ssize(text)) return "";
  return is_binary ? text.substr(start, end - start) : CharacterRange(text, start, end);
}

void AddStringFunctions(Registry& registry) {
  registry.Add("length,len,char_length,character_length", "string|binary -> int",
               [](const Arguments& a) { return Value::Integer(LengthOf(a, 0)); });
  registry.Add("octet_length", "string|binary -> int",
               [](const Arguments& a) { return Value::Integer(a[0].size()); });
  registry.Add("bit_length", "string|binary -> int", [](const Arguments& a) {
    return Value::Integer(Wrap(Int128{a[0].size()} * 8, 32));
  });
  registry.Add("upper,ucase", "string -> string",
               [](const Arguments& a) { return Value::Text(ToUpper(a.text(0))); });
  registry.Add("lower,lcase", "string -> string",
               [](const Arguments& a) { return Value::Text(ToLower(a.text(0))); });
  registry.Add("initcap", "string -> string", Capitalize);
  registry.Add("ascii", "string -> int", [](const Arguments& a) {
    return Value::Integer(a.text(0).empty() ? 0 : CodePoints(CharacterRange(a.text(0), 0, 1))[0]);
  });
  registry.Add("chr,char", "bigint -> string", [](const Arguments& a) {
    std::string text;
    if (a.integer(0) >= 0) AppendCodePoint(a.integer(0) & 0xFF, text);
    return Value::Text(text);
  });

  registry.Add("concat", "any...", BindConcat);
  registry.Add("concat_ws", "string, array<string>|string...", [](CallSite& call) {
    return call.Returns(kString, JoinWithSeparator, Passing::kAll);
  });
  registry.Add("elt", "int, any, any...", [](CallSite& call) {
    const Type type = UnifyAsText(call, 1);
    return call.Returns(
        type,
        [](const Arguments& a) {
          const Value index = a.Evaluate(0);
          if (index.is_null()) return Value();
          const bool exists = index.integer() > 0 && std::cmp_less(index.integer(), a.size());
          return exists ? a.Evaluate(index.integer())
                        : a.Invalid("elt has no value number ", index.integer());
        },
        Passing::kLazily);
  });
  registry.Add("repeat", "string, int -> string",
               [](const Arguments& a) { return Repeat(a.text(0), a.integer(1)); });
  registry.Add("space", "int -> string",
               [](const Arguments& a) { return Repeat(" ", a.integer(0)); });
  registry.Add("lpad,rpad", "any, int, any?", BindPad);
  registry.Add("trim,ltrim,rtrim,btrim", "string, string? -> string", Trim);

  registry.Add("substring,substr", "string|binary, int, int=2147483647", BindSubstring);
  registry.Add("left", "string|binary, int", [](CallSite& call) {
    return call.Invoke("substring", {call[0], MakeInteger(1), call[1]});
  });
  registry.Add("right", "string, int", [](CallSite& call) {
    return call.Returns(kString, [](const Arguments& a) {
      return a.integer(1) <= 0 ? Value::Text("")
                               : a[0].Part(Substring(a.text(0), -a.integer(1), INT32_MAX, false));
    });
  });
  registry.Add("substring_index", "string, string, int -> string", SubstringIndex);
  registry.Add("split_part", "string, string, int -> string", SplitPart);
  registry.Add("overlay", "string|binary, string|binary, int, int=-1", [](CallSite& call) {
    if (call.type(0) != call.type(1)) call.FailOnTypes();
    return call.Returns(call.type(0), [](const Arguments& a) {
      const bool is_binary = a.type(0).is(kBinary);
      const int64_t after =
          Wrap(a.integer(2) + (a.integer(3) >= 0 ? a.integer(3) : LengthOf(a, 1)), 32);
      return Value::Text(
          absl::StrCat(Substring(a.text(0), 1, Wrap(a.integer(2) - 1, 32), is_binary), a.text(1),
                       Substring(a.text(0), after, INT32_MAX, is_binary)));
    });
  });
  registry.Add("replace", "string, string, string='' -> string", [](const Arguments& a) {
    return a.text(1).empty()
               ? a[0]
               : Value::Text(absl::StrReplaceAll(a.text(0), {{a.text(1), a.text(2)}}));
  });
  registry.Add("translate", "string, string, string -> string", TranslateCharacters);
  registry.Add("mask", "!string, !string='X', !string='x', !string='n', !string=NULL", BindMask);

  registry.Add("contains,startswith,endswith", "any, any", BindSearch);
  registry.Add("instr", "string, string -> int",
               [](const Arguments& a) { return Value::Integer(Locate(a.text(1), a.text(0), 1)); });
  registry.Add("locate,position", "string, string, int=1", [](CallSite& call) {
    return call.Returns(
        kInt,
        [](const Arguments& a) {
          if (a[2].is_null()) return Value::Integer(0);
          return a[0].is_null() || a[1].is_null()
                     ? Value()
                     : Value::Integer(Locate(a.text(0), a.text(1), a.integer(2)));
        },
        Passing::kAll);
  });
  registry.Add("find_in_set", "string, string -> int", [](const Arguments& a) {
    const std::vector<std::string_view> items = absl::StrSplit(a.text(1), ',');
    const auto found = std::ranges::find(items, a.text(0));
    return Value::Integer(found == items.end() ? 0 : found - items.begin() + 1);
  });
  registry.Add("levenshtein", "string, string, int?",
               [](CallSite& call) { return call.Returns(kInt, Levenshtein, Passing::kAll); });
  registry.Add("soundex", "string -> string", Soundex);
  registry.Add("luhn_check", "string -> boolean", [](const Arguments& a) {
    const std::string_view text = a.text(0);
    if (text.empty() || !std::ranges::all_of(text, absl::ascii_isdigit))
      return Value::Boolean(false);
    int64_t sum = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      const int weighted = (text[i] - '0') * ((text.size() - i) % 2 == 0 ? 2 : 1);
      sum += weighted / 10 + weighted % 10;
    }
    return Value::Boolean(sum % 10 == 0);
  });
}

}  // namespace parka::sql
