// The names that Spark gives to columns without an alias, such as "(a + 1)" and "round(x, 0)".
#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/text.h"
#include "sql/analyzer/resolver.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

using Texts = std::vector<std::string>;

// Some functions show in capitals, or under another of their names.
std::string ShownNameOf(const std::string& name) {
  constexpr std::string_view kCapitals =
      " acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees e exp expm1 "
      "floor hypot log10 log1p log2 pi power radians rlike regexp regexp_like sec signum sin sinh "
      "sqrt tan tanh dense_rank percent_rank rank ";
  for (const auto& [alias, shown] : {std::pair("array_agg", "collect_list"),
                                     {"to_varchar", "to_char"},
                                     {"dateadd", "date_add"},
                                     {"current_schema", "current_database"}}) {
    if (name == alias) return shown;
  }
  return absl::StrContains(kCapitals, " " + name + " ") ? absl::AsciiStrToUpper(name) : name;
}

std::string ShownLiteral(const Value& value, const Type& type) {
  if (value.is_null()) return "NULL";
  if (type.is(kBinary))
    return "X'" + absl::AsciiStrToUpper(absl::BytesToHexString(value.text())) + "'";
  return ToText(value, type, {});
}

// Spark makes a balanced tree of a run of ANDs or ORs.
std::string Balanced(std::span<const std::string> operands, const std::string& word) {
  if (operands.size() == 1) return operands[0];
  const size_t half = (operands.size() + 1) / 2;
  return absl::StrCat("(", Balanced(operands.first(half), word), " ", word, " ",
                      Balanced(operands.subspan(half), word), ")");
}

std::string ShownCase(const Texts& parts, bool has_subject) {
  std::string text = "CASE";
  size_t i = has_subject ? 1 : 0;
  for (; i + 1 < parts.size(); i += 2)
    absl::StrAppend(&text, " WHEN ",
                    has_subject ? absl::StrCat("(", parts[0], " = ", parts[i], ")") : parts[i],
                    " THEN ", parts[i + 1]);
  return absl::StrCat(text, i < parts.size() ? " ELSE " + parts[i] : "", " END");
}

// Each ? is an argument, in order.
std::string FromForm(std::string_view form, const Texts& arguments) {
  std::string text;
  size_t next = 0;
  for (const char letter : form)
    text += letter == '?' && next < arguments.size() ? arguments[next++] : std::string(1, letter);
  return text;
}

// "" if the call is shown as name(arguments).
std::string ShownSpecially(const syntax::Expression& node, const Texts& arguments) {
  static const std::map<std::string, std::string_view> forms = {
      {"not", "(NOT ?)"},
      {"!", "(NOT ?)"},
      {"isnull", "(? IS NULL)"},
      {"isnotnull", "(? IS NOT NULL)"},
      {"is unknown", "(? IS NULL)"},
      {"is not unknown", "(? IS NOT NULL)"},
      {"~", "~?"},
      {"[]", "?[?]"},
      {"if", "(IF(?, ?, ?))"},
      {"positive", "(+ ?)"},
      {"extract", "extract(? FROM ?)"},
      {"datepart", "datepart(? FROM ?)"},
      {"div", "(? div ?)"},
      {"like", "? LIKE ?"},
      {"from_json", "from_json(?)"},
      {"from_csv", "from_csv(?)"}};
  const std::string& name = node.name;
  if (const auto form = forms.find(name); form != forms.end())
    return FromForm(form->second, arguments);
  if (name == "and" || name == "or") return Balanced(arguments, absl::AsciiStrToUpper(name));
  if (name == "case" || name == "when" || name == "case of")
    return ShownCase(arguments, name == "case of");
  if (name == "between")
    return FromForm("((? >= ?) AND (? <= ?))",
                    {arguments[0], arguments[1], arguments[0], arguments[2]});
  if (name == "in")
    return absl::StrCat("(", arguments[0], " IN (",
                        JoinList({arguments.begin() + 1, arguments.end()}, ", "), "))");
  // By the number of their arguments.
  static const std::map<std::pair<std::string, size_t>, std::string_view> short_forms = {
      {{"log", 1}, "LOG(E(), ?)"},
      {{"lpad", 2}, "lpad(?, ?,  )"},
      {{"rpad", 2}, "rpad(?, ?,  )"},
      {{"ceil", 2}, "ceil(?, ?)"},
      {{"floor", 2}, "floor(?, ?)"},
      {{"convert_timezone", 2}, "convert_timezone(current_timezone(), ?, ?)"},
      {{"aggregate", 3},
       "aggregate(?, ?, ?, lambdafunction(namedlambdavariable(), namedlambdavariable()))"},
      {{"reduce", 3},
       "reduce(?, ?, ?, lambdafunction(namedlambdavariable(), namedlambdavariable()))"}};
  if (const auto form = short_forms.find({name, arguments.size()}); form != short_forms.end())
    return FromForm(form->second, arguments);
  if (name.starts_with("first") || name.starts_with("last_v") || name == "last" ||
      name == "any_value")
    return FromForm(name + "(?)", arguments);
  if (name == "negative" && node.is_operator) return FromForm("(- ?)", arguments);
  if (name.starts_with("percentile_") && node.is_operator)
    return FromForm(name + "(?) WITHIN GROUP (ORDER BY ?)",
                    {arguments[1], arguments[0] + (arguments[2] == "true" ? " DESC" : "")});
  if ((name == "trim" || name == "ltrim" || name == "rtrim") && arguments.size() == 2)
    return absl::StrCat("TRIM(",
                        name == "trim"    ? "BOTH "
                        : name == "ltrim" ? "LEADING "
                                          : "TRAILING ",
                        arguments[0], " FROM ", arguments[1], ")");
  if (!absl::ascii_isalpha(name[0])) return FromForm("(? " + name + " ?)", arguments);
  return "";
}

bool IsCastFunction(const std::string& name) {
  constexpr std::array kNames = {"boolean", "tinyint", "smallint", "int",    "bigint", "float",
                                 "double",  "decimal", "string",   "binary", "date",   "timestamp"};
  return std::ranges::count(kNames, name) > 0;
}

}  // namespace

std::string Resolver::ColumnName(const syntax::Expression& node) const {
  using enum syntax::Expression::Kind;
  std::string shown = Shown(node);
  if (node.kind == kName) return shown.ends_with("()") ? shown : node.names.back();
  // A cast of a column keeps its name.
  const bool is_of_column = node.kind == kCast && node.arguments[0]->kind == kName &&
                            Shown(*node.arguments[0]) == node.arguments[0]->names.back();
  if (is_of_column) return ColumnName(*node.arguments[0]);
  return shown;
}

std::string Resolver::Shown(const syntax::Expression& node) const {
  using enum syntax::Expression::Kind;
  if (const auto found = shown_.find(&node); found != shown_.end()) return found->second;
  switch (node.kind) {
    case kLiteral:
      return ShownLiteral(node.value, node.type);
    case kParameter:
      return Shown(*analyzer_.settings()->parameters.at(node.name));
    case kCast:
      if (node.type.is_nested()) return Shown(*node.arguments[0]);
      return absl::StrCat(absl::AsciiStrToUpper(node.name), "(", Shown(*node.arguments[0]), " AS ",
                          node.type.ToSql(), ")");
    case kField:
      return Shown(*node.arguments[0]) + "." + node.name;
    case kLambda:
      return absl::StrCat("lambdafunction(", Shown(*node.arguments[0]), ", ",
                          JoinList(Texts(node.names.size(), "namedlambdavariable()"), ", "), ")");
    case kSubquery:
      return "scalarsubquery()";
    case kExists:
      return "exists()";
    case kInSubquery:
      return absl::StrCat("(", Shown(*node.arguments[0]), " IN (listquery()))");
    case kCall:
      return ShownCall(node) +
             (node.ignores_nulls && node.name == "nth_value" ? " ignore nulls" : "") +
             (node.filter ? " FILTER (WHERE " + Shown(*node.filter) + ")" : "") + ShownWindow(node);
    default:
      return node.name;
  }
}

void Resolver::NoteForm(const syntax::Expression& node, const CallSite& call) {
  if (call.size() != 2 || node.arguments.size() != 2 || !call[0] || !call[1]) return;
  const bool adds = node.name == "+";
  const bool is_swapped = adds && (call.type(1).is_datetime() ||
                                   (call.type(0).is_interval() && call.type(1).is(kString)));
  const Type& start = call.type(is_swapped ? 1 : 0);
  const Type& step = call.type(is_swapped ? 0 : 1);
  const char* form = nullptr;
  if (node.name == "[]" && step.is(kString) && !start.is(kMap)) form = "$0.$1";
  if (node.name == "*" && step.is_interval()) form = "($1 * $0)";
  if ((adds || node.name == "-") && !start.is_interval() && !start.is(kVoid)) {
    if (step.is_interval()) form = !adds ? "$0 - $1" : is_swapped ? "$1 + $0" : "$0 + $1";
    if (start.is(kDate) && (step.is_integral() || step.is(kVoid)))
      form = !adds ? "date_sub($0, $1)" : is_swapped ? "date_add($1, $0)" : "date_add($0, $1)";
    if (start.is(kDate) && step.is(kDayTime) && step.last_unit() == IntervalUnit::kDay)
      form = !adds        ? "date_add($0, (- extractansiintervaldays($1)))"
             : is_swapped ? "date_add($1, extractansiintervaldays($0))"
                          : "date_add($0, extractansiintervaldays($1))";
  }
  if (form != nullptr) forms_[&node] = form;
}

std::string Resolver::ShownCall(const syntax::Expression& node) const {
  constexpr size_t kMaxName = 1 << 20;  // BETWEEN and CASE repeat a value, at every level.
  Texts arguments;
  for (const syntax::ExpressionPtr& argument : node.arguments) {
    arguments.push_back(Shown(*argument) + (node.name == "struct" && !argument->label.empty()
                                                ? " AS " + argument->label
                                                : ""));
    if (arguments.back().size() > kMaxName)
      Fail(ErrorKind::kUnsupported, "the column's name would be too long. Give it an alias");
  }
  if (const auto form = forms_.find(&node); form != forms_.end())
    return absl::StrReplaceAll(form->second, {{"$0", arguments[0]}, {"$1", arguments[1]}});
  if (node.name == "struct" && node.is_operator) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const syntax::Expression& field = *node.arguments[i];
      arguments[i] =
          absl::StrCat(FirstNotEmpty({field.label, field.names.empty() ? absl::StrCat("col", i + 1)
                                                                       : field.names.back()}),
                       ", ", Shown(field));
    }
    return "named_struct(" + JoinList(arguments, ", ") + ")";
  }
  if (std::string special = ShownSpecially(node, arguments); !special.empty()) return special;
  if (IsCastFunction(node.name)) return arguments[0];
  if (const Function* function = Registry::Get().Find(node.name)) {
    for (const ExprPtr& literal : function->DefaultsAfter(arguments.size()))
      arguments.push_back(ShownLiteral(literal->value, literal->type));
  }
  return absl::StrCat(ShownNameOf(node.name), "(", node.is_distinct ? "DISTINCT " : "",
                      JoinList(arguments, ", "), ")");
}

std::string Resolver::ShownWindow(const syntax::Expression& node) const {
  if (!node.window) return "";
  const syntax::Window& window = Definition(*node.window, node.offset);
  Texts keys;
  for (const syntax::ExpressionPtr& key : window.partition_by) keys.push_back(Shown(*key));
  std::string text = keys.empty() ? "" : "PARTITION BY " + JoinList(keys, ", ") + " ";
  for (const syntax::SortItem& item : window.order_by) {
    absl::StrAppend(&text, &item == window.order_by.data() ? "ORDER BY " : "", Shown(*item.key),
                    item.is_descending ? " DESC" : " ASC",
                    item.nulls_first ? " NULLS FIRST" : " NULLS LAST",
                    &item == &window.order_by.back() ? " " : ", ");
  }
  const auto bound = [&](const syntax::FrameBound& given) {
    constexpr std::array kWords = {"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING",
                                   "UNBOUNDED FOLLOWING"};
    return absl::StrCat(given.distance ? Shown(*given.distance) : "",
                        kWords.at(static_cast<size_t>(given.kind)));
  };
  const std::string& name = node.name;
  if (window.frame) {
    absl::StrAppend(&text, window.frame->is_range ? "RANGE" : "ROWS", " BETWEEN ",
                    bound(window.frame->first), " AND ", bound(window.frame->last));
  } else if (name == "lag" || name == "lead") {
    const std::string given = node.arguments.size() > 1 ? Shown(*node.arguments[1]) : "1";
    const std::string distance = name == "lead" || given == "0" ? given
                                 : given.starts_with('-')       ? given.substr(1)
                                                                : "-" + given;
    absl::StrAppend(&text, "ROWS BETWEEN ", distance, " FOLLOWING AND ", distance, " FOLLOWING");
  } else {
    const bool is_by_rows = name.ends_with("rank") || name == "row_number" || name == "ntile" ||
                            window.order_by.empty();
    absl::StrAppend(&text, is_by_rows ? "ROWS" : "RANGE", " BETWEEN UNBOUNDED PRECEDING AND ",
                    window.order_by.empty() ? "UNBOUNDED FOLLOWING" : "CURRENT ROW");
  }
  return " OVER (" + text + ")";
}

}  // namespace parka::sql
