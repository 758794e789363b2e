// Respells Java's regular expressions for ICU.
#include <map>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "common/text.h"
#include "sql/types/java_regex.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

// For \b, Java 17's words are of letters, digits and underscores, and the marks on the first two.
constexpr std::string_view kWordEnd = R"([\p{L}\p{Nd}_]|[\p{L}\p{Nd}]\p{Mn}{1,8})";
constexpr std::string_view kWordStart = R"([\p{L}\p{Nd}_]|(?<=[\p{L}\p{Nd}]\p{Mn}{0,8})\p{Mn})";

constexpr std::string_view kInputEnd = R"((?:(?!(?<=\r)\n)(?=(?:\r\n|[\n\r\x85\u2028\u2029])?\z)))";
constexpr std::string_view kLineEnd = R"((?:(?=[\r\x85\u2028\u2029]|\z)|(?<!\r)(?=\n)))";
constexpr std::string_view kLineStart =
    R"((?:(?!\z)(?:\A|(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n))))";

class RegexTranslator {
 public:
  explicit RegexTranslator(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  std::string Run() {
    while (SkipComments(), !rest_.empty()) TranslateNext();
    return out_;
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool is_multiline = false;
    bool dot_matches_all = false;
    bool has_comments = false;
  };

  [[noreturn]] void Refuse(std::string_view what) const {
    Fail(ErrorKind::kInvalidInput, "the regular expression ", Quoted(pattern_), " has ", what);
  }

  bool Take(std::string_view text) { return absl::ConsumePrefix(&rest_, text); }

  std::string_view TakeUpTo(std::string_view end) {
    const size_t size = rest_.find(end);
    if (size == std::string_view::npos) Refuse(absl::StrCat("no closing ", end));
    return std::exchange(rest_, rest_.substr(size + end.size())).substr(0, size);
  }

  char32_t TakeCharacter() {
    if (rest_.empty()) Refuse("an end that comes too early");
    const size_t size = FirstCharacterSize(rest_);
    return CodePoints(std::exchange(rest_, rest_.substr(size)).substr(0, size))[0];
  }

  void SkipComments() {
    while (flags_.back().has_comments && !rest_.empty() &&
           (absl::ascii_isspace(rest_[0]) || rest_[0] == '#'))
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1);
  }

  static std::string Escaped(char32_t code) {
    return absl::StrCat("\\x{", absl::Hex(static_cast<uint32_t>(code)), "}");
  }

  // Java ignores the case of ASCII letters only.
  std::string Range(char32_t first, char32_t last) const {
    std::string text = Escaped(first) + "-" + Escaped(last);
    for (const char32_t a : {U'a', U'A'}) {
      const char32_t low = std::max(first, a);
      const char32_t high = std::min<char32_t>(last, a + 25);
      if (flags_.back().ignores_case && low <= high)
        absl::StrAppend(&text, Escaped(low ^ 0x20), "-", Escaped(high ^ 0x20));
    }
    return text;
  }

  void AddLiteral(char32_t code) {
    out_ += flags_.back().ignores_case ? "[" + Range(code, code) + "]" : Escaped(code);
  }

  std::u32string TakeQuoted() {
    return CodePoints(absl::StrContains(rest_, "\\E") ? TakeUpTo("\\E") : std::exchange(rest_, ""));
  }

  char32_t HexNumber(std::string_view digits, size_t size) const {
    uint32_t code = 0;
    if (digits.size() != size || !std::ranges::all_of(digits, absl::ascii_isxdigit) ||
        !absl::SimpleHexAtoi(digits, &code) || code > 0x10FFFF)
      Refuse("a malformed hexadecimal escape");
    return code;
  }

  char32_t TakeHex(size_t size) {
    const char32_t code = HexNumber(rest_.substr(0, size), size);
    rest_.remove_prefix(size);
    return code;
  }

  // One character, which may be escaped.
  char32_t TakeLiteral() {
    if (!Take("\\")) return TakeCharacter();
    if (Take("x{")) {
      const std::string_view digits = TakeUpTo("}");
      return HexNumber(digits, digits.size());
    }
    if (Take("x")) return TakeHex(2);
    if (Take("c")) return TakeCharacter() ^ 64;
    if (Take("u")) {
      const char32_t unit = TakeHex(4);
      const bool has_partner = unit >= 0xD800 && unit < 0xDC00 && Take("\\u");
      return has_partner ? 0x10000 + ((unit - 0xD800) << 10) + (TakeHex(4) & 0x3FF) : unit;
    }
    if (Take("0")) {
      const size_t max_digits = !rest_.empty() && rest_[0] <= '3' ? 3 : 2;
      const size_t size = std::min({rest_.find_first_not_of("01234567"), rest_.size(), max_digits});
      if (size == 0) Refuse("a malformed octal escape");
      return std::stoi(std::string(std::exchange(rest_, rest_.substr(size)).substr(0, size)),
                       nullptr, 8);
    }
    const char32_t code = TakeCharacter();
    if (code >= 128 || !absl::ascii_isalnum(code)) return code;
    const size_t control = std::string_view("tnrfae").find(static_cast<char>(code));
    if (control == std::string_view::npos)
      Refuse(absl::StrCat("the unknown escape \\", std::string(1, static_cast<char>(code))));
    return std::string_view("\t\n\r\f\a\x1B")[control];
  }

  // An escape that stands for a class, or else "".
  std::string TakeNamedClass() {
    static const std::map<std::string_view, std::string_view> ascii = {
        {"d", "0-9"},
        {"w", "a-zA-Z_0-9"},
        {"s", R"(\t-\r\x20)"},
        {"Space", R"(\t-\r\x20)"},
        {"Lower", "a-z"},
        {"Upper", "A-Z"},
        {"Alpha", "a-zA-Z"},
        {"Digit", "0-9"},
        {"Alnum", "a-zA-Z0-9"},
        {"XDigit", "0-9a-fA-F"},
        {"ASCII", R"(\x00-\x7F)"},
        {"Graph", R"(\x21-\x7E)"},
        {"Print", R"(\x20-\x7E)"},
        {"Blank", R"(\t\x20)"},
        {"Cntrl", R"(\x00-\x1F\x7F)"},
        {"Punct", R"(\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E)"},
        {"v", R"(\n-\r\x85\u2028\u2029)"},
        {"h", R"(\t\x20\xA0\u1680\u180E\u2000-\u200A\u202F\u205F\u3000)"}};
    if (rest_.size() < 2 || rest_[0] != '\\' || !absl::StrContains("dDwWsShHvVpP", rest_[1]))
      return "";
    const char* open = absl::ascii_isupper(rest_[1]) ? "[^" : "[";
    std::string name(1, absl::ascii_tolower(rest_[1]));
    rest_.remove_prefix(2);
    if (name != "p") return absl::StrCat(open, ascii.at(name), "]");
    name = Take("{") ? TakeUpTo("}") : std::string(1, static_cast<char>(TakeCharacter() & 0x7F));
    if (flags_.back().ignores_case &&
        (name.starts_with("L") ? name.size() > 1
                               : absl::StrContains(name, "per") || absl::StrContains(name, "wer")))
      Refuse("a class of one case while ignoring case, which isn't supported");
    if (const auto found = ascii.find(name); found != ascii.end() && name.size() > 1)
      return absl::StrCat(open, found->second, "]");
    const bool is_category = name.size() <= 2 && !name.empty() && absl::ascii_isupper(name[0]);
    if (!is_category && !name.starts_with("Is") && !name.starts_with("In") &&
        !name.starts_with("java") && !absl::StrContains(name, '='))
      Refuse("the unknown class " + Quoted(name));
    return absl::StrCat(open, "\\p{", WithValidUtf8(name), "}]");
  }

  // After its opening bracket.
  void TranslateClass(int depth) {
    if (depth > 100) Refuse("classes that nest too deep");
    out_ += Take("^") ? "[^" : "[";
    for (bool is_first = true; SkipComments(), is_first || !Take("]"); is_first = false) {
      if (Take("[")) {
        TranslateClass(depth + 1);
      } else if (Take("&&")) {
        out_ += "&&";
      } else if (Take("\\Q")) {
        for (const char32_t code : TakeQuoted()) out_ += Range(code, code);
      } else if (const std::string named = TakeNamedClass(); !named.empty()) {
        out_ += named;
      } else {
        const char32_t first = TakeLiteral();
        const bool is_range = !rest_.starts_with("-]") && !rest_.starts_with("-[") && Take("-");
        out_ += Range(first, is_range ? TakeLiteral() : first);
      }
    }
    out_ += ']';
  }

  // After its opening bracket.
  void TranslateGroup() {
    Flags flags = flags_.back();
    std::string opening = "(";
    for (const char* kind : {"?=", "?!", "?<=", "?<!", "?>"}) {
      if (opening.size() == 1 && Take(kind)) opening += kind;
    }
    if (opening.size() == 1 && Take("?<")) opening += "?<" + WithValidUtf8(TakeUpTo(">")) + ">";
    if (opening.size() == 1 && Take("?")) {
      opening += "?:";
      for (bool is_on = true; !Take(":");) {
        if (Take(")")) return void(flags_.back() = flags);
        is_on = is_on && !Take("-");
        bool* flag = Take("i")   ? &flags.ignores_case
                     : Take("m") ? &flags.is_multiline
                     : Take("s") ? &flags.dot_matches_all
                     : Take("x") ? &flags.has_comments
                                 : nullptr;
        if (flag == nullptr) Refuse("a flag other than i, m, s and x, which isn't supported");
        *flag = is_on;
      }
    }
    flags_.push_back(flags);
    out_ += opening;
  }

  void TranslateNext() {
    const Flags flags = flags_.back();
    if (Take("[")) return TranslateClass(0);
    if (Take("(")) return TranslateGroup();
    if (Take(")")) {
      if (flags_.size() == 1) Refuse("a ) that closes nothing");
      flags_.pop_back();
      out_ += ')';
    } else if (Take("{")) {
      const std::string_view counts = TakeUpTo("}");
      if (counts.find_first_not_of("0123456789,") != std::string_view::npos) Refuse("a stray {");
      absl::StrAppend(&out_, "{", counts, "}");
    } else if (absl::StrContains("*+?|", rest_[0])) {
      out_ += static_cast<char>(TakeCharacter());
    } else if (Take(".")) {
      out_ += flags.dot_matches_all ? R"([\x00-\x{10FFFF}])" : R"([^\n\r\x85\u2028\u2029])";
    } else if (Take("^")) {
      out_ += flags.is_multiline ? kLineStart : "(?:\\A)";
    } else if (Take("$")) {
      out_ += flags.is_multiline ? kLineEnd : kInputEnd;
    } else if (Take("\\Z")) {
      out_ += kInputEnd;
    } else if (Take("\\b")) {
      absl::StrAppend(&out_, "(?:(?<=", kWordEnd, ")(?!", kWordStart, ")|(?<!", kWordEnd,
                      ")(?=", kWordStart, "))");
    } else if (Take("\\B")) {
      absl::StrAppend(&out_, "(?:(?<=", kWordEnd, ")(?=", kWordStart, ")|(?<!", kWordEnd, ")(?!",
                      kWordStart, "))");
    } else if (Take("\\Q")) {
      for (const char32_t code : TakeQuoted()) AddLiteral(code);
    } else if (Take("\\k<")) {
      if (flags.ignores_case)
        Refuse("a named reference while ignoring case, which isn't supported");
      out_ += "\\k<" + WithValidUtf8(TakeUpTo(">")) + ">";
    } else if (rest_.size() > 1 && rest_[0] == '\\' &&
               absl::StrContains("AzGR123456789", rest_[1])) {
      const size_t size = absl::ascii_isdigit(rest_[1]) && IsDigits(rest_.substr(2, 1)) ? 3 : 2;
      absl::StrAppend(&out_, flags.ignores_case ? "(?i:" : "(?:", rest_.substr(0, size), ")");
      rest_.remove_prefix(size);
    } else if (const std::string named = TakeNamedClass(); !named.empty()) {
      out_ += named;
    } else {
      AddLiteral(TakeLiteral());
    }
  }

  std::string_view pattern_;
  std::string_view rest_;
  std::vector<Flags> flags_{1};  // One for each open group.
  std::string out_;
};

}  // namespace

std::string IcuPatternOf(std::string_view pattern) { return RegexTranslator(pattern).Run(); }

}  // namespace parka::sql
