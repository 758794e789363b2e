#include "sql/parser/scan_sql.h"

#include <absl/strings/match.h>

#include "common/error.h"
#include "common/text.h"
#include "sql/parser/quoting.h"

namespace parka {

std::string OptionsArgument(const KeyValues& options) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : options)
    texts.push_back(QuoteText(absl::StrCat(key, "=", value)));
  return texts.empty() ? "" : absl::StrCat(", options := [", JoinList(texts, ", "), "]");
}

bool IsFileFormat(std::string_view name) {
  return name == "parquet" || name == "json" || name == "csv" || name == "avro";
}

std::string SpellFiles(const std::string& format, KeyValues options) {
  const std::optional<std::string> path = TakeOption(options, "path");
  if (!path) Fail(ErrorKind::kInvalidInput, "the files need a path among their OPTIONS");
  if (format == "hudi")
    return absl::StrCat("hudi_scan(", QuoteText(*path), OptionsArgument(options), ")");
  if (!IsFileFormat(format))
    Refuse("The format " + Quoted(format), "Use hudi, parquet, avro, csv or json");
  const auto is_on = [&](std::string_view key) {
    return absl::EqualsIgnoreCase(TakeOption(options, key).value_or(""), "true");
  };
  const bool has_header = is_on("header");
  const bool infers_types = format != "csv" || is_on("inferSchema");
  const std::string delimiter =
      format == "csv"
          ? TakeOption(options, "sep").value_or(TakeOption(options, "delimiter").value_or(","))
          : "";
  if (!options.empty())
    Refuse("The option " + Quoted(options[0].first),
           format == "avro" ? "Leave it out"
                            : absl::StrCat("Query read_", format, ", with DuckDB's options"));
  if (format != "csv" || (has_header && infers_types)) {
    return absl::StrCat("plain_files(", QuoteText(*path), ", ", QuoteText(format), ", ",
                        QuoteText(delimiter), ")");
  }
  const std::string files = absl::StrCat(
      "read_csv(", QuoteText(*path), ", header := ", int{has_header},
      ", all_varchar := ", int{!infers_types}, ", delim := ", QuoteText(delimiter), ")");
  return has_header
             ? files
             : absl::StrCat(R"((SELECT COLUMNS('column0*(\d+)') AS '_c\1' FROM )", files, ")");
}

}  // namespace parka
