#include "catalog/view_entries.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/error.h"
#include "common/options/secrets.h"

namespace parka {
namespace {

constexpr const char* kViewType = "VIRTUAL_VIEW";
constexpr const char* kColumnCountKey = "view.query.out.numCols";
constexpr std::string_view kQueryNamePrefix = "view.query.out.col.";
constexpr std::string_view kViewSettingPrefix = "view.sqlConfig.";
constexpr const char* kViewDatabaseKey = "view.catalogAndNamespace.part.1";

}  // namespace

bool IsSparkViewEntry(const HiveTable& entry) {
  return entry.type == kViewType && entry.parameters.contains(kColumnCountKey);
}

StoredView ViewOfEntry(const HiveTable& entry) {
  if (absl::StrCat(entry.columns.size()) != entry.Parameter(kColumnCountKey))
    Fail(ErrorKind::kUnsupported, "the view ", entry.name.ToString(),
         " has a column of a type that Hive lacks. Cast that in the view");
  StoredView view{.query = entry.view_text,
                  .database = entry.Parameter(kViewDatabaseKey),
                  .comment = WithoutUrlSecrets(entry.Parameter("comment"))};
  // Spark 2's key.
  if (view.database.empty()) view.database = entry.Parameter("view.default.database");
  for (const HiveColumn& column : entry.columns) {
    const std::string query_name =
        entry.Parameter(absl::StrCat(kQueryNamePrefix, view.columns.size()));
    // The catalog has put the name in lower case.
    view.columns.push_back(
        {absl::EqualsIgnoreCase(column.name, query_name) ? query_name : column.name, column.type,
         query_name});
  }
  for (const auto& [key, value] : entry.parameters) {
    if (key.starts_with(kViewSettingPrefix))
      view.settings[key.substr(kViewSettingPrefix.size())] = value;
  }
  return view;
}

HiveTable EntryOfView(const StoredView& view, HiveTable entry) {
  entry.type = kViewType;
  entry.view_text = view.query;
  entry.input_format = "org.apache.hadoop.mapred.SequenceFileInputFormat";
  entry.output_format = "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat";
  entry.serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
  entry.parameters = {{"view.catalogAndNamespace.numParts", "2"},
                      {"view.catalogAndNamespace.part.0", "spark_catalog"},
                      {kViewDatabaseKey, view.database},
                      {kColumnCountKey, absl::StrCat(view.columns.size())}};
  if (!view.comment.empty()) entry.parameters["comment"] = WithoutUrlSecrets(view.comment);
  entry.columns.clear();
  for (const auto& [name, type, query_name] : view.columns) {
    entry.parameters[absl::StrCat(kQueryNamePrefix, entry.columns.size())] = query_name;
    entry.columns.push_back({name, type});
  }
  for (const auto& [key, value] : view.settings)
    entry.parameters[absl::StrCat(kViewSettingPrefix, key)] = value;
  return entry;
}

}  // namespace parka
