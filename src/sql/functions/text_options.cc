#include "sql/functions/text_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/text.h"
#include "sql/functions/operands.h"
#include "sql/parser/query_parser.h"

namespace parka::sql {
namespace {

const char* PatternKeyOf(TypeId type) {
  return type == kDate        ? "dateformat"
         : type == kTimestamp ? "timestampformat"
                              : "timestampntzformat";
}

}  // namespace

TextOptions::TextOptions(const CallSite& call, size_t index, std::string_view others)
    : settings_(*call.settings) {
  const Value map = index < call.size() ? call.NotNullConstant(index) : Value::Items({});
  const std::string known =
      absl::StrCat(" ", others, " dateformat timestampformat timestampntzformat timezone mode ");
  for (int64_t i = 0; i < map.size(); i += 2) {
    if (call.type(index) != Type::Map(kString, kString) || map[i + 1].is_null())
      call.Fail("takes its options as a map of strings");
    const std::string key = absl::AsciiStrToLower(map[i].text());
    if (!absl::StrContains(known, " " + key + " "))
      call.Fail("doesn't support the option ", Quoted(map[i].text()), ". It takes:", known);
    given_[key] = map[i + 1].text();
  }
  const std::string mode = absl::AsciiStrToUpper(Get("mode", "PERMISSIVE"));
  fails_fast_ = mode == "FAILFAST";
  if (!fails_fast_ && mode != "PERMISSIVE") call.Fail("has the modes PERMISSIVE and FAILFAST");
  settings_.zone_name = Get("timezone", settings_.zone_name);
  settings_.zone = ZoneNamed(settings_.zone_name);
  for (const auto& [type, pattern] : {std::pair(kDate, "yyyy-MM-dd"),
                                      {kTimestamp, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"},
                                      {kTimestampNtz, "yyyy-MM-dd'T'HH:mm:ss.SSS"}})
    patterns_.emplace(type, Get(PatternKeyOf(type), pattern));
}

std::string TextOptions::Get(const std::string& key, std::string_view otherwise) const {
  const auto found = given_.find(key);
  return found == given_.end() ? std::string(otherwise) : found->second;
}

bool TextOptions::Flag(const std::string& key, bool otherwise) const {
  const std::string text = absl::AsciiStrToLower(Get(key, otherwise ? "true" : "false"));
  if (text != "true" && text != "false")
    FailOnValue("the option ", key, " is true or false, not ", Quoted(text));
  return text == "true";
}

std::string TextOptions::FormatTime(const Value& value, const Type& type) const {
  const int64_t micros = type.is(kDate) ? StartOfDay(value.integer(), Zone()) : value.integer();
  return patterns_.at(type.id()).Format(micros, type.is(kTimestamp) ? settings_.zone : Zone(),
                                        settings_.zone_name);
}

Value TextOptions::ParseTime(std::string_view text, const Type& type) const {
  if (!given_.contains(PatternKeyOf(type.id()))) {
    const std::optional<ParsedTimestamp> time =
        type.is(kTimestampNtz) ? ParseTimestamp(text) : std::nullopt;
    return time && time->zone
               ? Value()
               : Cast(Value::BorrowedText(text), kString, type, CastMode::kTry, settings_);
  }
  const std::optional<ParsedTimestamp> time =
      ParseByPattern(patterns_.at(type.id()), text, settings_);
  if (!time || (type.is(kTimestampNtz) && time->zone)) return {};
  if (type.is(kDate)) return Value::Integer(Exact(time->days, 32));
  return Value::Integer(
      FromLocal(time->local(), type.is(kTimestamp) ? time->zone.value_or(settings_.zone) : Zone()));
}

Type SchemaArgument(const CallSite& call, size_t index) {
  return ParseSchemaText(call.NotNullConstant(index).text());
}

std::string SchemaText(const Type& type) {
  if (type.is(kArray)) return "ARRAY<" + SchemaText(type.element()) + ">";
  if (!type.is(kStruct)) return type.is(kVoid) ? "STRING" : type.ToSql();
  std::vector<std::string> fields;
  for (const auto& [name, field_type] : type.fields()) {
    const bool is_plain =
        !IsDigits(name) && !name.empty() && std::ranges::all_of(name, [](char letter) {
          return absl::ascii_isalnum(letter) || letter == '_';
        });
    fields.push_back(
        absl::StrCat(is_plain ? name : "`" + absl::StrReplaceAll(name, {{"`", "``"}}) + "`", ": ",
                     SchemaText(field_type)));
  }
  return "STRUCT<" + JoinList(fields, ", ") + ">";
}

}  // namespace parka::sql
