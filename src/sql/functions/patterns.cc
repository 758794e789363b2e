// LIKE, and the functions of regular expressions.
#include <absl/strings/match.h>

#include "common/text.h"
#include "sql/functions/operands.h"
#include "sql/functions/registry.h"
#include "sql/types/java_regex.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

class LikePattern {
 public:
  // The first character of `text` is the escape, and the rest the pattern.
  explicit LikePattern(std::string_view text) {
    const std::vector<std::string_view> characters = Characters(text);
    for (size_t i = 1; i < characters.size(); ++i) {
      const bool is_escaped = characters[i] == characters[0];
      if (is_escaped &&
          (++i == characters.size() ||
           (characters[i] != "%" && characters[i] != "_" && characters[i] != characters[0]))) {
        FailOnValue("in the pattern ", Quoted(text.substr(characters[0].size())), ", the escape ",
                    characters[0], " must come before %, _ or itself");
      }
      const bool is_wildcard = !is_escaped && (characters[i] == "%" || characters[i] == "_");
      parts_.push_back({is_wildcard ? characters[i][0] : '\0', std::string(characters[i])});
    }
  }

  bool Matches(std::string_view text) const {
    // On a mismatch, only the last % needs to take one more character.
    std::optional<std::pair<size_t, std::string_view>> retry;
    for (size_t next = 0; next < parts_.size() || !text.empty();) {
      const Part* part = next < parts_.size() ? &parts_[next++] : nullptr;
      if (part != nullptr && part->wildcard == '%') {
        retry = {next, text};
      } else if (part != nullptr && !text.empty() &&
                 (part->wildcard == '_' || text.starts_with(part->text))) {
        text.remove_prefix(FirstCharacterSize(text));
      } else {
        if (!retry || retry->second.empty()) return false;
        retry->second.remove_prefix(FirstCharacterSize(retry->second));
        std::tie(next, text) = *retry;
      }
    }
    return true;
  }

 private:
  struct Part {
    char wildcard;
    std::string text;
  };

  std::vector<Part> parts_;
};

ExprPtr BindLike(CallSite& call) {
  const std::string escape(call.size() == 3 ? call.NotNullConstant(2).text() : "\\");
  if (CharacterCount(escape) != 1) call.Fail("needs one character to ESCAPE with");
  if (call.name == "ilike") {
    return call.Invoke("like", {call.Invoke("lower", {call[0]}), call.Invoke("lower", {call[1]}),
                                MakeText(escape)});
  }
  const bool is_plain =
      call[1]->is(Expression::Kind::kLiteral) && !absl::StrContains(call[1]->value.text(), escape);
  if (is_plain) call.arguments.resize(2);
  return call.Returns(
      kBoolean,
      [escape](const Arguments& a) {
        return Value::Boolean(
            a.Cached<LikePattern>(absl::StrCat(escape, a.text(1))).Matches(a.text(0)));
      },
      Passing::kNotNull, is_plain ? "(? LIKE ?)" : "");
}

// The pattern in the second argument, about to search the first.
JavaRegex& Search(const Arguments& a) {
  auto& regex = a.Cached<JavaRegex>(a.text(1));
  regex.Reset(a.text(0));
  return regex;
}

Value GroupOf(const Arguments& a, const JavaRegex& regex) {
  return a[0].Part(regex.Group(static_cast<int>(a.integer(2))).value_or(""));
}

ExprPtr BindReplace(CallSite& call) {
  if (const Value start = call.Constant(3); !start.is_null() && start.integer() <= 0)
    call.Fail("counts its position from 1");
  return call.Returns(kString, [](const Arguments& a) {
    std::string text(Utf16Prefix(a.text(0), a.integer(3) - 1));
    const std::string_view searched = a.text(0).substr(text.size());
    auto& regex = a.Cached<JavaRegex>(a.text(1));
    if (searched.empty() && a.integer(3) > 1) return a[0];
    regex.Reset(searched);
    size_t done = 0;
    while (regex.Find()) {
      const size_t start = searched.empty() ? 0 : regex.match().data() - searched.data();
      text += searched.substr(done, start - done);
      regex.Expand(a.text(2), text);
      CheckByteCount(text.size());
      done = start + regex.match().size();
    }
    return Value::Text(absl::StrCat(text, searched.substr(done)));
  });
}

}  // namespace

Values SplitByPattern(JavaRegex& regex, const Value& whole, int64_t limit) {
  const std::string_view text = whole.text();
  Values parts;
  size_t done = 0;
  regex.Reset(text);
  while (!text.empty() && (limit <= 0 || std::ssize(parts) < limit - 1) && regex.Find()) {
    const size_t start = regex.match().data() - text.data();
    if (start + regex.match().size() == 0) continue;
    parts.push_back(whole.Part(text.substr(done, start - done)));
    done = start + regex.match().size();
  }
  parts.push_back(whole.Part(text.substr(done)));
  return parts;
}

void AddPatternFunctions(Registry& registry) {
  registry.Add("like,ilike", "string, string, string?", BindLike);
  registry.Add("rlike,regexp,regexp_like", "string, string -> boolean",
               [](const Arguments& a) { return Value::Boolean(Search(a).Find()); });
  registry.Add("regexp_extract", "string, string, int=1 -> string", [](const Arguments& a) {
    JavaRegex& regex = Search(a);
    return regex.Find() ? GroupOf(a, regex) : Value::Text("");
  });
  registry.Add("regexp_extract_all", "string, string, int=1 -> array<string>",
               [](const Arguments& a) {
                 Values found;
                 for (JavaRegex& regex = Search(a); regex.Find();)
                   found.push_back(GroupOf(a, regex));
                 return Value::Items(std::move(found));
               });
  registry.Add("regexp_count", "string, string -> int", [](const Arguments& a) {
    int64_t count = 0;
    for (JavaRegex& regex = Search(a); regex.Find();) ++count;
    return Value::Integer(count);
  });
  registry.Add("regexp_substr", "string, string -> string", [](const Arguments& a) {
    JavaRegex& regex = Search(a);
    return regex.Find() && !regex.match().empty() ? a[0].Part(regex.match()) : Value();
  });
  registry.Add("regexp_instr", "string, string, int=0 -> int", [](const Arguments& a) {
    JavaRegex& regex = Search(a);
    if (!regex.Find()) return Value::Integer(0);
    int64_t position = 1;  // In UTF-16 units.
    for (const char32_t code :
         CodePoints(a.text(0).substr(0, regex.match().data() - a.text(0).data())))
      position += code < 0x10000 ? 1 : 2;
    return Value::Integer(position);
  });
  registry.Add("regexp_replace", "string, string, string, int=1", BindReplace);
  registry.Add("split", "string, string, int=-1 -> array<string>", [](const Arguments& a) {
    if (!a.text(1).empty() || a.text(0).empty())
      return Value::Items(SplitByPattern(a.Cached<JavaRegex>(a.text(1)), a[0], a.integer(2)));
    Values characters;
    for (const std::string_view character : Characters(a.text(0))) {
      if (a.integer(2) <= 0 || std::ssize(characters) < a.integer(2))
        characters.push_back(a[0].Part(character));
    }
    return Value::Items(std::move(characters));
  });
}

}  // namespace parka::sql
