#include "connectors/files/file_options.h"

#include <algorithm>

#include "common/text.h"

namespace parka {

void SetFileOption(const std::string& name, const std::string& value, FileOptions& options) {
  const auto is_first_of = [&](const std::vector<std::string>& choices) {
    if (std::ranges::count(choices, value) == 0) {
      Fail(ErrorKind::kUsage, "the ", name, " can't be ", Quoted(value), ": give one of ",
           JoinList(choices, " "));
    }
    return value == choices[0];
  };
  if (name == "input-format") {
    is_first_of({"parquet", "csv", "jsonl", "json", "avro"});
    options.format = value;
  } else if (name == "encoding") {
    options.encoding = value;
  } else if (name == "delimiter") {
    if (value.size() != 1 && value != "tab" && value != "\\t")
      Fail(ErrorKind::kUsage, "the delimiter can't be ", Quoted(value), ": give one character");
    options.delimiter = value.size() == 1 ? value[0] : '\t';
  } else if (name == "escape") {
    options.escape = is_first_of({"quote", "backslash"}) ? '"' : '\\';
  } else if (name == "decimal-mark") {
    options.decimal_mark = is_first_of({".", ","}) ? '.' : ',';
  } else if (name == "date-order") {
    options.date_order =
        is_first_of({"dmy", "mdy"}) ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  } else if (name == "empty-rows") {
    options.empty_rows = is_first_of({"keep", "skip"}) ? "keep" : "skip";
  } else if (name == "null") {
    options.null_text = value;
  } else {
    Fail(ErrorKind::kUsage, "files have no option ", Quoted(name));
  }
}

}  // namespace parka
