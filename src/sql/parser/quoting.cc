#include "sql/parser/quoting.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/error.h"
#include "common/text.h"

namespace parka {

std::string QuoteName(std::string_view name) {
  if (absl::StrContains(name, '\0'))
    Fail(ErrorKind::kInvalidInput, "a name can't hold a NUL character");
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

std::string QuoteField(std::string_view path) {
  return absl::StrReplaceAll(QuoteName(path), {{".", "\".\""}});
}

std::string QuoteNames(std::vector<std::string> names) {
  for (std::string& name : names) name = QuoteName(name);
  return JoinList(names, ", ");
}

std::string QuoteText(std::string_view text) {
  // DuckDB's parser stops at a NUL.
  constexpr std::string_view kNul("\0", 1);
  const std::string quoted =
      absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "''"}, {kNul, "' || chr(0) || '"}}), "'");
  return absl::StrContains(text, '\0') ? "(" + quoted + ")" : quoted;
}

}  // namespace parka
