// The page that `parka options` prints.
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "common/options/option_classes.h"
#include "common/options/option_registry.h"
#include "common/options/options.h"
#include "common/text.h"

namespace parka {
namespace {

constexpr std::string_view kIntroduction = R"(# Options

Give an option as `-o KEY=VALUE`, in SQL's `TBLPROPERTIES`, `OPTIONS` or `WITH`, or with `SET`.
`parka options` prints this page.

Each option of Hudi's Spark and Flink connectors, and of Hudi Streamer, is honoured,
[refused](#refused) when its value asks for what Parka lacks, or [harmless](#harmless). Only a key
that Hudi doesn't know either gives a warning. Every default of Hudi's is accepted.

- An empty value sets nothing. For the key, the partition fields, the sort columns and the times of
  a read, it means none.
- An older `hoodie.` key yields to its newer one, and an index's or key generator's type to its class.
- `spark.` or `properties.` may come before `hoodie.`.
- A write also follows the options in a table's `hoodie.properties`, or is refused by them.
- Only [the jar](spark.md) reads `hudi-defaults.conf`. Give its options to the command.
)";

std::string Code(const std::vector<std::string>& items) {
  return items.empty() ? "" : absl::StrCat("`", JoinList(items, "`, `"), "`");
}

// From a list as option_classes.h describes it.
std::string KeyList(std::string_view keys) {
  std::vector<std::string> items;
  for (const std::string_view entry : absl::StrSplit(keys, ' ', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(entry, '=');
    items.push_back(Code({absl::StrReplaceAll(parts.first, {{",", ", "}})}));
    const std::vector<std::string> values = absl::StrSplit(parts.second, '|', absl::SkipEmpty());
    if (!values.empty()) absl::StrAppend(&items.back(), " (", Code(values), ")");
  }
  return JoinList(items, ", ");
}

void AppendSpecs(OptionScope scope, std::string_view heading, std::string& page) {
  absl::StrAppend(&page, "\n", heading, "\n\n| Key | Default | Meaning | Aliases |\n",
                  "|---|---|---|---|\n");
  for (const OptionSpec& spec : OptionSpecs()) {
    if (spec.scope != scope) continue;
    const std::string values =
        spec.choices.empty() ? "" : absl::StrCat(" Values: ", Code(ChoicesOf(spec)), ".");
    absl::StrAppend(&page, "| `", spec.key, "` | ", Code(SplitList(spec.fallback)), " | ",
                    spec.description, values, " | ", Code(SplitList(spec.aliases)), " |\n");
  }
}

void AppendRefused(std::string& page) {
  page +=
      "\n## Refused\n\nThese are accepted only when empty, or with a value in the brackets. "
      "`a.{b, c}` stands for `a.b`\nand `a.c`, and `a.*` for the keys that are listed nowhere "
      "else. `hoodie.streamer.` may be spelled\n`hoodie.deltastreamer.`.\n\n"
      "| Asks for | Keys | What to do |\n|---|---|---|\n";
  for (const RefusedOptions& group : RefusedOptionGroups())
    absl::StrAppend(&page, "| ", group.feature, " | ", KeyList(group.keys), " | ", group.remedy,
                    " |\n");
}

void AppendHarmless(std::string& page) {
  page +=
      "\n## Harmless\n\nThese change no row. They are accepted with any value, and have no "
      "effect.\n\n| What they are | Keys |\n|---|---|\n";
  for (const HarmlessOptions& group : HarmlessOptionGroups())
    absl::StrAppend(&page, "| ", group.reason, " | ", KeyList(group.keys), " |\n");
}

}  // namespace

std::string OptionReference() {
  std::string page(kIntroduction);
  AppendSpecs(OptionScope::kTable,
              "## Defining a table\n\nOn an existing table these may be repeated but not "
              "contradicted.",
              page);
  AppendSpecs(OptionScope::kWriter,
              "## Writes and services\n\nGiven when a table is created, these are kept in its "
              "`hoodie.properties`, behind `parka.`, as\nParka's defaults. An alias marked "
              "`[MB]` counts megabytes.",
              page);
  AppendSpecs(OptionScope::kShared,
              "## Shared with Java's writers\n\nGiven when a table is created, these are kept "
              "under their own keys. Spark then follows them,\nand refuses other values.",
              page);
  AppendSpecs(OptionScope::kCall, "## One command", page);
  page +=
      "\n## For clients\n\nNo table stores these.\n\n| Keys that begin with | Go to |\n|---|---|\n"
      "| `fs.`, `dfs.`, `hadoop.` | [S3 and HDFS](storage.md) |\n"
      "| `hive.metastore.`, `metastore.` | The [Hive Metastore](catalogs.md#reaching-a-catalog) |\n"
      "| `hoodie.aws.` | [Glue and DynamoDB](storage.md#aws-credentials) |\n"
      "| `spark.kerberos.`, `security.kerberos.login.` | [Kerberos](storage.md#kerberos) |\n"
      "| `kafka.` | librdkafka, for [streams](streams.md) |\n";
  AppendRefused(page);
  AppendHarmless(page);
  return page;
}

}  // namespace parka
