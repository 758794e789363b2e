#include "sql/session.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/error.h"
#include "base/text.h"
#include "input/convert.h"
#include "sql/changes.h"
#include "sql/definition.h"
#include "sql/dialect/translate.h"

namespace parka {
namespace {

template <typename... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};

StatementResult Summary(std::string text) { return {.summary = std::move(text)}; }
StatementResult RowsOf(const BatchPtr& batch) { return {{batch->schema(), StreamOf({batch})}}; }

// The existing table that a statement is about, or "".
std::string SubjectOf(const Statement& statement) {
  return std::visit(Overloaded{[](const Insert& insert) { return insert.table; },
                               [](const ChangeRows& change) { return change.table; },
                               [](const DropTable& drop) { return drop.name; },
                               [](const AlterColumns& alter) { return alter.table; },
                               [](const DescribeTable& describe) { return describe.name; },
                               [](const auto&) { return std::string(); }},
                    statement);
}

}  // namespace

Session::Session(const Runtime& runtime, const std::string& warehouse, Dialect dialect,
                 Options options)
    : runtime_(runtime),
      catalog_(runtime, warehouse),
      dialect_(dialect),
      options_(std::move(options)) {}

Engine& Session::engine() {
  if (!engine_) engine_ = std::make_unique<Engine>(runtime_, &catalog_, dialect_);
  engine_->UseMetadata(MetadataUse::From(options_));
  return *engine_;
}

void Session::Set(const SetOption& statement) {
  const std::string& key = statement.key;
  if (key == kTimeZoneKey || key == "table.local-time-zone") {
    if (statement.value == "UTC" || statement.value == "Etc/UTC" || statement.value == "GMT")
      return;
    Fail(ErrorKind::kUnsupported,
         "a session time zone other than UTC isn't supported. Give timestamps an offset");
  }
  const auto tunes_engine = [&](const char* prefix) { return key.starts_with(prefix); };
  if (std::ranges::none_of(
          std::array{"spark.", "execution.", "sql-client.", "table.exec.", "parallelism."},
          tunes_engine)) {
    options_.Set(key, statement.value, runtime_.warn);
  }
}

StatementResult Session::RunStatement(Tokens tokens) {
  Statement statement = ParseStatement(tokens);
  // Temporary tables and views live in DuckDB, and hide a stored table of the same name.
  if (engine_ && engine_->HasTemporary(SubjectOf(statement))) statement = ForDuckDb{};
  const auto context_for = [&](const std::string& name) {
    const CatalogEntry entry = catalog_.Get(name);
    Options declared;
    for (const auto& [key, value] : entry.options) declared.Set(key, value, runtime_.warn);
    return ChangeContext{runtime_, engine(), dialect_, Table::Open(runtime_, entry.path),
                         declared.With(options_)};
  };
  return std::visit(
      Overloaded{
          [&](const CreateTable& create) {
            return Summary(RunCreateTable(create, options_, catalog_, runtime_));
          },
          [&](const DropTable& drop) { return Summary(RunDropTable(drop, catalog_)); },
          [&](const RenameTable& rename) { return Summary(RunRenameTable(rename, catalog_)); },
          [&](const AlterColumns& alter) {
            const ChangeContext context = context_for(alter.table);
            const WriteSummary summary = context.table.AlterColumns(alter.changes, context.options);
            return Summary(
                absl::StrCat("Committed ", summary.instant, "\n", JoinList(summary.upkeep, "\n")));
          },
          [&](const DescribeTable& describe) {
            return RowsOf(RunDescribeTable(describe, catalog_, runtime_));
          },
          [&](const ShowTables&) { return RowsOf(RunShowTables(catalog_)); },
          [&](const Insert& insert) {
            return Summary(RunInsert(insert, context_for(insert.table)).ToString());
          },
          [&](const ChangeRows& change) {
            return Summary(RunChangeRows(change, context_for(change.table)).ToString());
          },
          [&](const SetOption& set) {
            Set(set);
            return StatementResult();
          },
          [&](const ForDuckDb&) {
            return StatementResult{engine().Query(Translate(tokens, dialect_))};
          }},
      statement);
}

void Session::Run(std::string_view script,
                  const std::function<void(const StatementResult&)>& take) {
  ScriptReader reader(script, dialect_);
  try {
    for (auto tokens = reader.NextStatement(); !tokens.empty(); tokens = reader.NextStatement()) {
      runtime_.CheckCancelled();
      take(RunStatement(tokens));
    }
  } catch (const Error& error) {
    if (!absl::StrContains(absl::StripAsciiWhitespace(script), '\n')) throw;
    Fail(error.kind(), "line ", reader.line(), ": ", error.what());
  }
}

void ReadWhere(const Runtime& runtime, const Table& table, const Query& query,
               const SchemaPtr& columns, std::string_view where,
               const std::function<void(const BatchPtr&)>& take) {
  ScriptReader reader(where, Dialect::kSpark);
  const std::vector<Token> condition = reader.NextStatement();
  if (condition.empty() || !reader.NextStatement().empty()) {
    Fail(ErrorKind::kInvalidInput, "the filter must be one condition, such as \"fare > 10\"");
  }
  std::string scan = absl::StrCat("hudi_scan(", QuoteText(table.path()),
                                  query.read_optimized ? ", read_optimized := true" : "",
                                  query.changes ? ", changes := true" : "");
  for (const auto& [name, time] :
       {std::pair("as_of", query.as_of), {"since", query.since}, {"until", query.until}}) {
    if (time) absl::StrAppend(&scan, ", ", name, " := ", QuoteText(*time));
  }
  std::vector<std::string> names;
  for (const FieldPtr& column : columns->fields()) names.push_back(QuoteName(column->name()));
  Engine engine(runtime, nullptr, Dialect::kSpark);
  engine.UseMetadata(query.metadata);
  const Rows rows =
      engine.Query(absl::StrCat("SELECT ", JoinList(names), " FROM ", scan, ") WHERE (",
                                Translate(condition, Dialect::kSpark), ")"),
                   &table);
  while (const BatchPtr batch = rows.batches()) {
    std::vector<ArrayPtr> values;
    for (int i = 0; i < columns->num_fields(); ++i)
      values.push_back(ConvertColumn(batch->column(i), *columns->field(i), {}));
    take(MakeBatch(columns, batch->num_rows(), std::move(values)));
  }
}

}  // namespace parka
