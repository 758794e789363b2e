// One line of CSV to and from a struct, with Spark's defaults: a backslash escapes a quote.
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "sql/functions/registry.h"
#include "sql/functions/text_options.h"
#include "sql/types/java_numbers.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

constexpr std::string_view kCsvOptions = "sep delimiter nullvalue";

std::string SeparatorOf(const TextOptions& options) {
  const std::string separator = options.Get("sep", options.Get("delimiter", ","));
  if (separator.empty()) FailOnValue("the separator can't be empty");
  return separator == "\\t" ? "\t" : separator;
}

// An empty cell that isn't in quotes gives `null_text`.
std::vector<std::string> SplitCsvLine(const std::string_view line, const std::string& separator,
                                      const std::string& null_text = "") {
  std::vector<std::string> cells;
  std::string_view rest = line;
  do {
    std::string& cell = cells.emplace_back();
    const bool is_quoted = absl::ConsumePrefix(&rest, "\"");
    for (; !rest.empty() && !rest.starts_with(is_quoted ? "\"" : separator);
         rest.remove_prefix(1)) {
      if (is_quoted && (rest.starts_with("\\\"") || rest.starts_with("\\\\")))
        rest.remove_prefix(1);
      if (!is_quoted && (rest[0] == '\n' || rest[0] == '\r')) break;
      cell += rest[0];
    }
    if ((is_quoted && !absl::ConsumePrefix(&rest, "\"")) ||
        (!rest.empty() && !rest.starts_with(separator))) {
      Fail(ErrorKind::kUnsupported, "the CSV ", Quoted(line),
           " has a stray quote or line break, at which Spark would guess");
    }
    if (cell.empty() && !is_quoted) cell = null_text;
  } while (absl::ConsumePrefix(&rest, separator));
  return cells;
}

// Null if it is malformed.
Value CsvCell(std::string text, const Type& type, const TextOptions& options) {
  if (type.is_bytes()) return Value::Text(std::move(text));
  if (type.is_datetime()) return options.ParseTime(text, type);
  if (type.is_floating()) {
    const auto real =
        ParseJavaReal(text == "Inf" || text == "-Inf" ? text + "inity" : text, type.is(kFloat));
    return real ? Value::Real(*real) : Value();
  }
  if (type.is(kDecimal)) std::erase(text, ',');
  const bool is_truth =
      absl::EqualsIgnoreCase(text, "true") || absl::EqualsIgnoreCase(text, "false");
  if (JavaTrim(text) != text || (type.is(kBoolean) && !is_truth)) return {};
  return Cast(Value::Text(WithAsciiDigits(text)), kString, type, CastMode::kTry, {});
}

void RequireFlatStruct(const CallSite& call, const Type& type) {
  if (!type.is(kStruct) || !std::ranges::all_of(type.fields(), [](const Field& field) {
        return field.type.is_atomic() || field.type.is(kVoid);
      }))
    call.Fail("needs a struct of plain values, not ", type.ToString());
}

ExprPtr BindFromCsv(CallSite& call) {
  const Type type = SchemaArgument(call, 1);
  RequireFlatStruct(call, type);
  return call.Returns(type, [options = TextOptions(call, 2, kCsvOptions)](const Arguments& a) {
    const std::string null_text = options.Get("nullvalue", "");
    const std::vector<std::string> cells = SplitCsvLine(a.text(0), SeparatorOf(options), null_text);
    Values values(a.result_type().fields().size());
    bool fits = cells.size() == values.size();
    for (size_t i = 0; i < std::min(cells.size(), values.size()); ++i) {
      if (cells[i] == null_text) continue;
      values[i] = CsvCell(cells[i], a.result_type().item(i), options);
      fits = fits && !values[i].is_null();
    }
    if (!fits && options.fails_fast())
      FailOnValue(Quoted(a.text(0)), " is not CSV of the type ", a.result_type().ToString());
    return Value::Items(std::move(values));
  });
}

ExprPtr BindToCsv(CallSite& call) {
  RequireFlatStruct(call, call.type(0));
  if (call.type(0).Contains(kBinary)) call.FailOnTypes();
  return call.Returns(kString, [options = TextOptions(call, 1, kCsvOptions)](const Arguments& a) {
    const std::string separator = SeparatorOf(options);
    std::vector<std::string> cells;
    for (int64_t i = 0; i < a[0].size(); ++i) {
      const Type& type = a.type(0).item(i);
      std::string& cell = cells.emplace_back(options.Get("nullvalue", ""));
      if (a[0][i].is_null() && cell.empty()) continue;
      if (!a[0][i].is_null())
        cell = JavaTrim(type.is_datetime() ? options.FormatTime(a[0][i], type)
                                           : ToText(a[0][i], type, {}));
      // A line that begins with # would be a comment.
      if (cell.empty() || absl::StrContains(cell, separator) || (i == 0 && cell[0] == '#') ||
          cell.find_first_of("\"\r\n") != std::string::npos)
        cell = "\"" + absl::StrReplaceAll(cell, {{"\"", "\\\""}, {"\\", "\\\\"}}) + "\"";
    }
    const std::string line = JoinList(cells, separator);
    return line.empty() ? Value() : Value::Text(line);
  });
}

ExprPtr BindSchemaOfCsv(CallSite& call) {
  const TextOptions options(call, 1, kCsvOptions);
  std::vector<Field> fields;
  for (const std::string& cell :
       SplitCsvLine(call.NotNullConstant(0).text(), SeparatorOf(options))) {
    Field& field = fields.emplace_back(absl::StrCat("_c", fields.size()), kString);
    const std::optional<Digits> digits = Digits::Parse(cell);
    const bool is_long_integer =
        digits && digits->exponent == 0 && digits->digits.size() <= kMaxDecimalDigits;
    const Type decimal =
        is_long_integer ? Type::Decimal(static_cast<int>(digits->digits.size()), 0) : Type(kInt);
    const bool is_date = cell.size() == 10 && cell[7] == '-';
    for (const Type& type : {Type(kInt), Type(kLong), decimal, Type(kDouble),
                             Type(is_date ? kDate : kTimestamp), Type(kBoolean)}) {
      if (field.type.is(kString) && !CsvCell(cell, type, options).is_null()) field.type = type;
    }
  }
  return MakeText(SchemaText(Type::Struct(std::move(fields))));
}

}  // namespace

void AddCsvFunctions(Registry& registry) {
  registry.Add("from_csv", "!string, !string, !map?", BindFromCsv);
  registry.Add("to_csv", "!struct, !map?", BindToCsv);
  registry.Add("schema_of_csv", "!string, !map?", BindSchemaOfCsv);
}

}  // namespace parka::sql
