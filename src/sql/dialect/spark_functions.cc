#include "sql/dialect/spark_functions.h"

#include <map>

#include <absl/strings/str_replace.h>

#include "base/error.h"
#include "base/text.h"

namespace parka {
namespace {

// By name, then by the number of arguments. @1 is the first.
const std::map<std::string, std::map<size_t, std::string>>& Spellings() {
  static const std::map<size_t, std::string> substring = {
      {3, "substring(@1, CASE @2 WHEN 0 THEN 1 ELSE @2 END, CASE WHEN @3 < 0 THEN 0 ELSE @3 END)"}};
  static const std::map<std::string, std::map<size_t, std::string>> spellings = {
      {"current_date", {{0, "current_date"}}},
      {"current_timestamp", {{0, "current_timestamp"}}},
      {"date_add", {{2, "(CAST(@1 AS DATE) + CAST(@2 AS INT))"}}},
      {"date_sub", {{2, "(CAST(@1 AS DATE) - CAST(@2 AS INT))"}}},
      {"datediff", {{2, "(CAST(@1 AS DATE) - CAST(@2 AS DATE))"}}},
      {"dayofweek", {{1, "(dayofweek(CAST(@1 AS DATE)) + 1)"}}},
      {"log", {{1, "ln(@1)"}}},
      {"nvl", {{2, "coalesce(@1, @2)"}}},
      {"regexp_extract", {{2, "regexp_extract(@1, @2, 1)"}}},
      {"regexp_replace",
       {{3, R"(regexp_replace(@1, @2, regexp_replace(@3, '\$(\d)', '\\\1', 'g'), 'g'))"}}},
      {"split", {{2, "regexp_split_to_array(@1, @2)"}}},
      {"substr", substring},
      {"substring", substring},
      {"to_date", {{1, "TRY_CAST(@1 AS DATE)"}}},
      {"weekday", {{1, "(isodow(CAST(@1 AS DATE)) - 1)"}}},
  };
  return spellings;
}

}  // namespace

bool HasSparkMeaning(const std::string& name) { return Spellings().contains(name); }

std::string SpellSparkCall(const std::string& name, const std::vector<std::string>& arguments) {
  const auto& forms = Spellings().at(name);
  const auto form = forms.find(arguments.size());
  if (form == forms.end()) return absl::StrCat(name, "(", JoinList(arguments, ", "), ")");
  // An argument may be used twice, so nested calls could grow without bound.
  constexpr size_t kLongestArgument = 16 << 20;
  std::map<std::string, std::string> values;
  for (const std::string& argument : arguments) {
    if (argument.size() > kLongestArgument)
      Fail(ErrorKind::kUnsupported, "the calls of ", name, " nest too deep");
    values.emplace(absl::StrCat("@", values.size() + 1), "(" + argument + ")");
  }
  return absl::StrReplaceAll(form->second, values);
}

}  // namespace parka
