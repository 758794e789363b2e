// Views, temporary and stored: each use analyzes the view's query again.
#include <algorithm>

#include <absl/cleanup/cleanup.h>

#include "common/text.h"
#include "sql/analyzer/analyzer.h"
#include "sql/functions/call_site.h"
#include "sql/parser/composed_sql.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/query_parser.h"
#include "sql/spark_settings.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

// Whether every value of one type is the same in the other.
bool IsLossless(const Type& from, const Type& to) {
  return CommonType(from, to, Widening::kTightest, /*is_ansi=*/true) == to;
}

}  // namespace

View MakeView(syntax::RelationPtr query, const AnalyzedQuery& analyzed,
              const std::vector<std::string>& columns, const SessionSettings& settings) {
  if (!columns.empty() && columns.size() != analyzed.columns.size())
    Fail(ErrorKind::kInvalidInput, "the view names ", Counted(columns.size(), "column"),
         ", and its query has ", analyzed.columns.size());
  View view{std::move(query), settings, analyzed.columns, {}, analyzed.temporary_views};
  for (size_t i = 0; i < view.columns.size(); ++i) {
    view.query_names.push_back(view.columns[i].name);
    if (!columns.empty()) view.columns[i].name = columns[i];
  }
  return view;
}

StoredView StoredFormOf(const View& view, std::string query) {
  StoredView stored{std::move(query), {}, view.settings.database, SparkSettingsOf(view.settings)};
  for (size_t i = 0; i < view.columns.size(); ++i)
    stored.columns.push_back(
        {view.columns[i].name, view.columns[i].type.ToString(), view.query_names[i]});
  return stored;
}

View ViewOfStored(const StoredView& stored, const SessionSettings& session) {
  View view;
  view.settings.zone = session.zone;
  view.settings.zone_name = session.zone_name;
  view.settings.database = stored.database;
  for (const auto& [key, value] : stored.settings) {
    if (key.starts_with("spark.sql.")) ApplySparkSetting(key, value, view.settings);
  }
  const auto tokens_of = [](std::string_view text) {
    const std::vector<Token> tokens = ScriptReader(text, Dialect::kSpark).NextStatement();
    return ComposedSql(Tokens(tokens));
  };
  view.query = ParseQuery(tokens_of(stored.query).tokens(), Dialect::kSpark);
  for (const auto& [name, type, query_name] : stored.columns) {
    const ComposedSql spelled = tokens_of(type);
    TokenCursor cursor(spelled.tokens());
    view.columns.push_back({name, ParseDataType(cursor, Dialect::kSpark)});
    view.query_names.push_back(query_name);
  }
  return view;
}

Plan Analyzer::ExpandView(const View& view, const std::string& name, size_t offset) {
  auto settings = std::make_shared<SessionSettings>(view.settings);
  settings->session_database = settings_->session_database;
  settings->session_zone_name = settings_->session_zone_name;
  settings->now_micros = settings_->now_micros;
  const absl::Cleanup restore = [this, tables = std::exchange(common_tables_, {}),
                                 outer_settings = std::exchange(settings_, settings),
                                 use = std::exchange(view_use_, ViewUse{&view, offset})]() mutable {
    common_tables_ = std::move(tables);
    settings_ = outer_settings;
    view_use_ = use;
  };
  Plan plan = Analyze(*view.query, nullptr);
  // A table may have changed since. The view keeps its columns, by their names.
  std::vector<Column> found = plan.visible();
  plan.columns.clear();
  Exprs casts;
  Exprs cast_columns;
  for (size_t i = 0; i < view.columns.size(); ++i) {
    const auto column = std::ranges::find_if(
        found, [&](const Column& each) { return IsSameName(each.name, view.query_names[i]); });
    const Type& type = view.columns[i].type;
    if (column == found.end() || !IsLossless(column->value->type, type))
      FailAt(offset, "the view ", name, " no longer has its column ", view.columns[i].name, " ",
             type.ToString(), ". Create the view again");
    plan.columns.push_back({view.columns[i].name, column->value});
    if (column->value->type != type) {
      casts.push_back(MakeCast(column->value, type, CastMode::kAnsi, settings_));
      plan.columns.back().value = cast_columns.emplace_back(NewColumn(column->name, type));
    }
    found.erase(column);
  }
  AddColumns(plan, casts, cast_columns);
  return plan;
}

std::optional<Plan> Analyzer::FindTemporary(const std::string& name, size_t offset) {
  const auto view = environment_.temporary_views.find(name);
  if (view == environment_.temporary_views.end() ||
      (view_use_ && !view_use_->view->temporary_views.contains(name)))
    return std::nullopt;
  used_views_.insert(name);
  return ExpandView(view->second, name, offset);
}

std::optional<Plan> Analyzer::FindStored(const TableName& name, size_t offset) {
  const std::optional<StoredView> stored = environment_.catalog->external().FindView(name);
  if (!stored) return std::nullopt;
  View view;
  try {
    view = ViewOfStored(*stored, *settings_);
  } catch (const Error& error) {
    FailAt(Place(offset), "in the view ", name.ToString(), ": ", error.what());
  }
  used_stored_views_.insert(name.ToString());
  return ExpandView(view, name.name, Place(offset));
}

}  // namespace parka::sql
