#include "sql/query_runner.h"

#include <absl/cleanup/cleanup.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/text.h"
#include "sql/parser/duckdb_text.h"
#include "sql/parser/query_parser.h"
#include "sql/parser/quoting.h"
#include "sql/parser/types.h"
#include "sql/secrets.h"
#include "sql/types/unicode.h"

namespace parka {

QueryRunner::QueryRunner(const OperationContext& ctx, const SessionCatalog* catalog,
                         Dialect dialect)
    : ctx_(ctx),
      catalog_(catalog),
      dialect_(dialect),
      engine_(ctx, catalog, dialect == Dialect::kDuckDb) {}

void QueryRunner::Configure(const Options& options, const sql::SessionSettings& settings) {
  engine_.scans().options = options;
  engine_.scans().metadata = MetadataUse::From(options);
  settings_ = settings;
}

void QueryRunner::Begin(const Table* pinned) {
  engine_.Begin(pinned);
  settings_.now_micros = ctx_.clock().NowMillis() * 1000;
  settings_.is_flink = dialect_ == Dialect::kFlink;
  settings_.is_ansi = settings_.is_ansi || settings_.is_flink;
  if (catalog_ != nullptr) settings_.database = catalog_->current_database();
  settings_.session_database = settings_.database;
  settings_.session_zone_name = settings_.zone_name;
}

sql::AnalyzedQuery QueryRunner::Analyze(const sql::syntax::Relation& query,
                                        const QueryOptions& options) {
  sql::Environment environment{engine_,
                               catalog_,
                               views_,
                               std::make_shared<sql::SessionSettings>(settings_),
                               options.outer_tables,
                               options.changed_table};
  environment.shows_local_times = options.shows_local_times;
  if (options.targets) {
    environment.targets = [&](const std::vector<std::string>& names) {
      std::vector<std::optional<sql::Type>> types;
      for (const TypePtr& type : options.targets(names))
        types.push_back(type ? std::optional(SparkTypeOfColumn(*type)) : std::nullopt);
      return types;
    };
  }
  return sql::Analyze(query, environment);
}

sql::AnalyzedQuery QueryRunner::Compile(Tokens query, const QueryOptions& options, bool describes) {
  if (dialect_ != Dialect::kDuckDb) return Analyze(*sql::ParseQuery(query, dialect_), options);
  sql::AnalyzedQuery compiled{DuckDbText(query)};
  for (const sql::BoundColumn& column :
       describes ? engine_.Describe(compiled.sql) : std::vector<sql::BoundColumn>()) {
    if (!column.is_hidden) compiled.columns.push_back({column.name, column.type});
  }
  return compiled;
}

Rows QueryRunner::Query(Tokens query, const QueryOptions& options,
                        const std::function<std::string(const std::string&)>& wrap) {
  Begin(options.pinned);
  const sql::AnalyzedQuery compiled = Compile(query, options);
  Rows rows = engine_.Run(wrap ? wrap(compiled.sql) : compiled.sql);
  if (wrap || compiled.columns.empty()) return rows;
  // DuckDB has changed the names that repeat.
  std::vector<std::string> names;
  for (const sql::Field& column : compiled.columns) names.push_back(column.name);
  const SchemaPtr schema = Unwrap(rows.schema->WithNames(names));
  return {schema, [schema, batches = rows.batches] {
            const BatchPtr batch = batches();
            return batch ? MakeBatch(schema, batch->num_rows(), batch->columns()) : nullptr;
          }};
}

void QueryRunner::AddView(const std::string& name, const std::vector<std::string>& columns,
                          sql::syntax::RelationPtr query) {
  Begin(nullptr);
  const sql::AnalyzedQuery analyzed = Analyze(*query, {});
  const std::string key = sql::ToLower(name);
  if (analyzed.temporary_views.contains(key))
    Fail(ErrorKind::kInvalidInput, "the view ", name,
         " would be made of itself. Give it another name");
  if (views_.contains(key)) sql::CheckSpelling(settings_, name, views_.at(key).name);
  (views_[key] = sql::MakeView(std::move(query), analyzed, columns, settings_)).name = name;
}

void QueryRunner::CreateView(const std::string& name, const std::vector<std::string>& columns,
                             Tokens query) {
  if (dialect_ != Dialect::kDuckDb) return AddView(name, columns, sql::ParseQuery(query, dialect_));
  Query(ComposedSql("CREATE OR REPLACE TEMPORARY VIEW " + QuoteName(name),
                    columns.empty() ? "" : "(" + QuoteNames(columns) + ")", "AS", query));
}

StoredView QueryRunner::DefineStoredView(const TableName& name,
                                         const std::vector<std::string>& columns, Tokens query) {
  if (dialect_ != Dialect::kSpark)
    Refuse("A stored view in this dialect", "Use CREATE TEMPORARY VIEW, or Spark's dialect");
  std::string text(TextOf(query));
  if (ScriptSecrets(text, dialect_).has_credentials())
    Fail(ErrorKind::kInvalidInput,
         "the view's query may hold a secret, which Parka doesn't store. Make it temporary");
  Begin(nullptr);
  const sql::syntax::RelationPtr parsed = sql::ParseQuery(query, dialect_);
  const sql::AnalyzedQuery analyzed = Analyze(*parsed, {});
  if (!settings_.parameters.empty()) {
    const absl::Cleanup restore = [this, parameters = std::exchange(settings_.parameters, {})] {
      settings_.parameters = parameters;
    };
    try {
      Analyze(*parsed, {});
    } catch (const Error&) {
      Fail(ErrorKind::kInvalidInput, "a stored view can't use a parameter. Write its value");
    }
  }
  if (!analyzed.temporary_views.empty())
    Fail(ErrorKind::kInvalidInput, "a stored view can't use the temporary view ",
         *analyzed.temporary_views.begin(), ". Make both temporary, or both stored");
  if (analyzed.stored_views.contains(name.ToString()))
    Fail(ErrorKind::kInvalidInput, "the view ", name.name,
         " would be made of itself. Give it another name");
  const sql::View view = sql::MakeView(parsed, analyzed, columns, settings_);
  std::set<std::string> seen;
  for (const sql::Field& column : view.columns) {
    if (!seen.insert(sql::ToLower(column.name)).second)
      Fail(ErrorKind::kInvalidInput, "the view has two columns called ", column.name,
           ". Give one another name");
  }
  StoredView stored = sql::StoredFormOf(view, std::move(text));
  try {
    sql::ViewOfStored(stored, settings_);
  } catch (const Error& error) {
    Fail(ErrorKind::kUnsupported, "the type of one of the view's columns can't be stored (",
         error.what(), "). Give its fields plain names");
  }
  return stored;
}

void QueryRunner::CreateViewOfScan(const std::string& name, const std::string& scan) {
  if (dialect_ == Dialect::kDuckDb)
    return CreateView(name, {}, ComposedSql("SELECT * FROM " + scan).tokens());
  AddView(name, {},
          std::make_shared<sql::syntax::Relation>(SIZE_MAX, 1, sql::syntax::DuckDbTable{scan}));
}

void QueryRunner::DropView(const std::string& name) {
  if (dialect_ == Dialect::kDuckDb) Query(ComposedSql("DROP VIEW " + QuoteName(name)));
  views_.erase(sql::ToLower(name));
}

bool QueryRunner::HasTemporary(const std::string& name) {
  return dialect_ == Dialect::kDuckDb ? engine_.HasTemporary(name)
                                      : views_.contains(sql::ToLower(name));
}

std::set<std::string> QueryRunner::TemporaryNames() {
  std::set<std::string> names =
      dialect_ == Dialect::kDuckDb ? engine_.TemporaryNames() : std::set<std::string>();
  for (const auto& entry : views_) names.insert(entry.first);
  return names;
}

}  // namespace parka
