// to_number and to_char, with formats such as '$99,999.00MI'.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

// Its parts are kept as one letter each: S a sign, M a minus, < and > the brackets of PR, $, the
// point, and W and F for the digits before and after that.
class NumberFormat {
 public:
  explicit NumberFormat(std::string_view given) {
    const std::string text = absl::StrReplaceAll(
        absl::AsciiStrToUpper(given), {{"G", ","}, {"D", "."}, {"MI", "m"}, {"PR", "p"}});
    for (const char letter : text) {
      const bool is_digit = absl::StrContains("09,", letter);
      const char part = !is_digit                        ? absl::ascii_toupper(letter)
                        : absl::StrContains(parts_, '.') ? 'F'
                                                         : 'W';
      if (is_digit) (part == 'W' ? whole_ : fraction_) += letter;
      if (!is_digit || !parts_.ends_with(part)) parts_ += part;
    }
    std::string_view rest = parts_;
    for (const std::string_view choices : {"SM", "$", "W", ".", "F", "SMP"}) {
      if (!rest.empty() && absl::StrContains(choices, rest[0])) rest.remove_prefix(1);
    }
    const int precision = DigitsIn(whole_) + DigitsIn(fraction_);
    const bool has_stray_comma = whole_.starts_with(',') || whole_.ends_with(',') ||
                                 absl::StrContains(whole_, ",,") ||
                                 absl::StrContains(fraction_, ',');
    if (!rest.empty() || precision == 0 || precision > kMaxDecimalDigits || has_stray_comma ||
        text.find_first_not_of("09,.$Smp") != std::string::npos ||
        std::ranges::count(parts_, 'S') > 1 || std::ranges::count(parts_, 'M') > 1)
      FailOnValue("the number format ", Quoted(given),
                  " is malformed. Its form is [S|MI] [$] digits [. digits] [S|MI|PR], where a "
                  "digit is 0 or 9");
    if (parts_.ends_with('P')) parts_ = "<" + parts_.substr(0, parts_.size() - 1) + ">";
    type_ = Type::Decimal(precision, DigitsIn(fraction_));
  }

  const Type& type() const { return type_; }

  std::optional<Int128> Parse(std::string_view rest) const {
    if (rest.empty() && parts_.starts_with('W')) return std::nullopt;
    std::string digits = "0";
    bool is_negative = false;
    bool has_point = false;
    for (const char part : parts_) {
      rest = absl::StripLeadingAsciiWhitespace(rest);
      const auto take = [&](const char* symbol) { return absl::ConsumePrefix(&rest, symbol); };
      if (part == 'W' || part == 'F') {
        std::string found(rest.substr(0, rest.find_first_not_of("0123456789, \t\n\r")));
        rest.remove_prefix(found.size());
        std::erase_if(found, absl::ascii_isspace);
        if (!FitsGroups(found, part == 'W' ? whole_ : fraction_, part == 'W') ||
            (part == 'F' && !has_point && !found.empty()))
          return std::nullopt;
        digits += absl::StrReplaceAll(found, {{",", ""}});
      } else if (part == '.') {
        has_point = take(".");
        digits += '.';
      } else if (part == '$' || part == '>') {
        if ((part == '$' || is_negative) && !take(part == '$' ? "$" : ">")) return std::nullopt;
      } else if (part != 'S' || !take("+")) {
        is_negative = is_negative != take(part == '<' ? "<" : "-");
      }
    }
    const std::optional<Digits> number = Digits::Parse((is_negative ? "-" : "") + digits);
    return absl::StripAsciiWhitespace(rest).empty() && number ? number->In(type_) : std::nullopt;
  }

  std::string Format(Decimal value) const {
    const Digits digits = Digits::Of(value);
    std::string whole = digits.Whole();
    std::string fraction = digits.Fraction(value.scale);
    fraction.erase(fraction.find_last_not_of('0') + 1);
    const auto whole_count = static_cast<size_t>(DigitsIn(whole_));
    if (whole.size() > whole_count || fraction.size() > fraction_.size()) {
      whole.assign(whole_count, '#');
      fraction.assign(fraction_.size(), '#');
    }
    whole.insert(0, whole_count - whole.size(), ' ');
    fraction.resize(fraction_.size(), '0');
    std::string text;
    const auto drop_lone_point = [&] {
      if (const size_t last = text.find_last_not_of(' '); last < text.size() && text[last] == '.')
        text[last] = ' ';
    };
    const auto add_mark = [&](char mark) {
      drop_lone_point();
      text += ' ';
      text[text.find_last_not_of(' ') + 1] = mark;
    };
    for (const char part : parts_) {
      if (part == 'W') AppendWhole(whole, text);
      if (part == '.' && text.ends_with(' ')) text.back() = '0';
      if (part == '.' || part == '$' || (part == '<' && digits.is_negative)) text += part;
      if (part == 'F') text += fraction;
      if (part == 'S' || (digits.is_negative && (part == 'M' || part == '>')))
        add_mark(part == '>' ? '>' : digits.is_negative ? '-' : '+');
      if (!digits.is_negative && part == '>') drop_lone_point();
      if (!digits.is_negative && (part == 'M' || part == '>')) text += part == 'M' ? " " : "  ";
    }
    drop_lone_point();
    return text;
  }

 private:
  static int DigitsIn(std::string_view groups) {
    return static_cast<int>(std::ssize(groups) - std::ranges::count(groups, ','));
  }

  // A group that begins with 0 needs all its digits.
  static bool FitsGroups(std::string_view text, std::string_view format, bool is_whole) {
    std::vector<std::string_view> found = absl::StrSplit(text, ',');
    const std::vector<std::string_view> wanted = absl::StrSplit(format, ',');
    if (found.size() > wanted.size()) return false;
    found.insert(found.begin(), wanted.size() - found.size(), "");
    return std::ranges::equal(found, wanted, [&](std::string_view digits, std::string_view group) {
      return is_whole && group.starts_with('0') ? digits.size() == group.size()
                                                : digits.size() <= group.size();
    });
  }

  void AppendWhole(std::string_view digits, std::string& text) const {
    bool fills = whole_.starts_with('0');
    // A sign in front moves along, to stay beside the digits.
    const auto add = [&](char letter) {
      const bool follows_sign = !text.empty() && absl::StrContains("+-<", text.back());
      text.insert(text.size() - int{letter == ' ' && follows_sign}, 1, letter);
    };
    for (size_t i = 0; i < whole_.size(); ++i) {
      if (whole_[i] == ',') {
        add(!text.empty() && absl::ascii_isdigit(text.back()) ? ',' : ' ');
        fills = whole_[i + 1] == '0';
      } else {
        add(digits[0] == ' ' && fills ? '0' : digits[0]);
        digits.remove_prefix(1);
      }
    }
  }

  std::string parts_;
  std::string whole_;
  std::string fraction_;
  Type type_;
};

}  // namespace

void AddNumberFormatFunctions(Registry& registry) {
  registry.Add("to_number,try_to_number", "string, string", [](CallSite& call) {
    if (call.Constant(1).is_null()) return MakeNull(Type::Decimal(10, 0));
    const NumberFormat format(call.Constant(1).text());
    return call.Returns(format.type(), [format](const Arguments& a) {
      const std::optional<Int128> number = format.Parse(a.text(0));
      if (!number && a.name() == "to_number")
        FailOnValue(Quoted(a.text(0)), " doesn't fit the format ", Quoted(a.text(1)),
                    ". try_to_number gives null for it");
      return number ? Value::Unscaled(*number) : Value();
    });
  });
  registry.Add("to_char,to_varchar", "decimal, string", [](CallSite& call) {
    if (call.Constant(1).is_null()) return MakeNull(kString);
    return call.Returns(kString,
                        [format = NumberFormat(call.Constant(1).text())](const Arguments& a) {
                          return Value::Text(format.Format(a.decimal(0)));
                        });
  });
}

}  // namespace parka::sql
