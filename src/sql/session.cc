#include "sql/session.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "catalog/file/file_catalog.h"
#include "catalog/metastore_catalog.h"
#include "common/text.h"
#include "connectors/files/convert.h"
#include "core/schema/columns.h"
#include "engine/services/output_path.h"
#include "sql/parser/copy.h"
#include "sql/parser/duckdb_text.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/quoting.h"
#include "sql/secrets.h"
#include "sql/statements/result_table.h"
#include "sql/statements/statements.h"
#include "sql/statements/streaming.h"

namespace parka {
namespace {

// The name of the existing table that a statement is about, unless it gives a database.
std::string SubjectOf(const Statement& statement) {
  return std::visit(
      [](const auto& some) {
        if constexpr (requires { some.table.database; })
          return some.table.database.empty() ? some.table.name : "";
        return std::string();
      },
      statement);
}

}  // namespace

Session::Session(const OperationContext& ctx, const std::string& warehouse,
                 const std::string& catalog, Dialect dialect, Options options)
    : ctx_(ctx),
      catalog_(catalog.empty() ? OpenFileCatalog(ctx, warehouse)
                               : OpenMetastoreCatalog(ctx, CatalogUri::Parse(catalog))),
      dialect_(dialect),
      settings_(ctx, dialect, std::move(options)) {}

QueryRunner& Session::queries() {
  if (!queries_) queries_ = std::make_unique<QueryRunner>(ctx_, &catalog_, dialect_);
  queries_->Configure(settings_.options(), settings_.for_queries());
  return *queries_;
}

void Session::Set(const std::string& key, const std::string& value) {
  settings_.SetInitial({key, value, value});
}

void Session::AddTable(const std::string& name, const SuppliedRows& rows) {
  // Not a name that supplied_rows() is otherwise given.
  const std::string key = "table " + absl::AsciiStrToLower(name);
  queries().engine().scans().added_tables.insert_or_assign(key, rows);
  queries().CreateViewOfScan(name, absl::StrCat("supplied_rows(", QuoteText(key), ")"));
}

void Session::CheckOutputOf(Tokens statement) const {
  const std::optional<std::string> path = OutputPathOf(statement);
  if (!path) return;
  const Location output = Locate(ctx_, *path, settings_.options());
  if (output.storage->is_remote()) return;  // DuckDB can't write there at all.
  CheckOutsideTables(output);
  CheckHoldsNoTable(*output.storage, output.path);
}

StatementResult Session::RunQuery(Tokens tokens) {
  CheckOutputOf(tokens);
  if (dialect_ != Dialect::kDuckDb && tokens[0].Is("COPY")) return RunCopy(tokens);
  try {
    return {queries().Query(tokens, {.shows_local_times = shows_local_times_})};
  } catch (const Error&) {
    const std::optional<Rows> stream =
        queries_ ? FollowQuery(*queries_, tokens, ctx_) : std::nullopt;
    if (!stream) throw;
    return {.rows = *stream, .is_endless = true};
  }
}

// What follows the query is DuckDB's.
StatementResult Session::RunCopy(Tokens tokens) {
  TokenCursor cursor(tokens.subspan(1));
  const ComposedSql query = cursor.Sees("(")
                                ? ComposedSql(cursor.Bracketed())
                                : ComposedSql("SELECT * FROM", cursor.Until({"TO", "FROM"}));
  cursor.Expect("TO");
  return {queries().Query(query.tokens(), {}, [&](const std::string& sql) {
    return absl::StrCat("COPY (", sql, ") TO ", DuckDbText(cursor.rest()));
  })};
}

StatementResult Session::RunExplain(const Explain& statement) {
  CheckOutputOf(statement.query);
  const Rows rows = queries().Query(statement.query, {}, [&](const std::string& sql) {
    return (statement.analyzes ? "EXPLAIN ANALYZE " : "EXPLAIN ") + sql;
  });
  ResultTable plan("plan STRING");
  while (const BatchPtr batch = rows.batches()) {
    for (const std::string_view text : TextViews(*batch->column(1))) plan.Add({std::string(text)});
  }
  return {.rows = StatementResult::Of(plan.Finish()).rows, .is_text = true};
}

StatementResult Session::RunStatement(Tokens tokens) {
  catalog_.external().Configure(settings_.options());
  const Statement statement = ParseStatement(tokens, dialect_);
  if (!std::holds_alternative<SetOption>(statement)) settings_.WarnOfUnknownKeys();
  // A temporary view or table hides a stored table of the same name.
  if (const std::string subject = SubjectOf(statement);
      queries_ && !subject.empty() && queries_->HasTemporary(subject)) {
    const auto* show = std::get_if<ShowTable>(&statement);
    if (dialect_ == Dialect::kDuckDb && !std::holds_alternative<Merge>(statement))
      return RunQuery(tokens);
    if (show == nullptr && !std::holds_alternative<DropTable>(statement))
      Fail(ErrorKind::kInvalidInput, subject,
           " is temporary, and this statement needs a Hudi table");
  }
  const Context context{ctx_,
                        catalog_,
                        dialect_,
                        settings_.options(),
                        settings_.HasHudiExtension(),
                        std::bind_front(&Session::queries, this),
                        [this](const TableName& name) {
                          return queries_ &&
                                 (name.database.empty() || name.database == "global_temp") &&
                                 queries_->HasTemporary(name.name);
                        }};
  return std::visit(
      [&]<typename Kind>(const Kind& some) {
        if constexpr (std::same_as<Kind, SetOption>) {
          return settings_.Apply(some);
        } else if constexpr (std::same_as<Kind, Explain>) {
          return RunExplain(some);
        } else if constexpr (std::same_as<Kind, QueryStatement>) {
          return RunQuery(tokens);
        } else if constexpr (std::same_as<Kind, NoEffect>) {
          return StatementResult();
        } else {
          return Execute(some, context);
        }
      },
      statement);
}

StatementResult Session::RunSubstituted(Tokens tokens) {
  const auto [text, masked, secrets] = settings_.Substituted(tokens);
  std::vector<Token> substituted;
  try {
    ScriptReader reader(text, dialect_);
    substituted = reader.NextStatement();
    if (substituted.empty() || !reader.NextStatement().empty())
      Fail(ErrorKind::kInvalidInput, "it is no longer one statement");
  } catch (const Error& error) {
    Fail(error.kind(), "with its variables in place, ", error.what());
  }
  // Its places are no longer those of the script.
  for (Token& token : substituted) token.offset = kNoOffset;
  if (secrets.empty()) return RunStatement(substituted);
  const Statement statement = ParseStatement(substituted, dialect_);
  CheckStoresNoSecret(statement, masked, secrets);
  StatementResult result = RunStatement(substituted);
  if (const auto* setting = std::get_if<SetOption>(&statement)) settings_.MarkSecret(*setting);
  return result;
}

void Session::Run(std::string_view script,
                  const std::function<void(const StatementResult&)>& take) {
  constexpr int64_t kBytesPerToken = 512;  // Once DuckDB has parsed and bound it.
  const auto max_tokens = static_cast<size_t>(ctx_.memory_limit() / kBytesPerToken);
  ScriptReader reader(script, dialect_, max_tokens);
  try {
    for (auto tokens = reader.NextStatement(); !tokens.empty(); tokens = reader.NextStatement()) {
      ctx_.CheckCancelled();
      take(dialect_ == Dialect::kSpark && settings_.Substitutes(tokens) ? RunSubstituted(tokens)
                                                                        : RunStatement(tokens));
    }
    settings_.WarnOfUnknownKeys();
  } catch (const Error& error) {
    const auto* in_script = dynamic_cast<const ErrorInScript*>(&error);
    if (in_script != nullptr && in_script->offset > script.size()) in_script = nullptr;
    const auto line = in_script == nullptr
                          ? reader.line()
                          : std::ranges::count(script.substr(0, in_script->offset), '\n') + 1;
    const bool has_lines = absl::StrContains(absl::StripAsciiWhitespace(script), '\n');
    const std::string where = has_lines ? absl::StrCat("line ", line, ": ") : "";
    const ScriptSecrets secrets(script, dialect_, max_tokens);
    if (in_script == nullptr) Fail(error.kind(), where, secrets.Redact(error.what()));
    Fail(error.kind(), where, secrets.Redact(error.what(), in_script->offset),
         secrets.AreOnLineOf(in_script->offset) ? "" : "\n" + PointAt(script, in_script->offset));
  }
}

bool Session::EndsStatement(std::string_view script) const { return IsComplete(script, dialect_); }

bool Session::MayHaveSecrets(std::string_view script) const {
  return !ScriptSecrets(script, dialect_).empty();
}

int Session::CountStatements(std::string_view script) const {
  int count = 0;
  try {
    for (ScriptReader reader(script, dialect_); !reader.NextStatement().empty();) ++count;
  } catch (const Error&) {
    ++count;
  }
  return count;
}

std::set<std::string> Session::NamesFor(std::string_view script) {
  std::set<std::string> names = queries_ ? queries_->TemporaryNames() : std::set<std::string>();
  catalog_.external().Configure(settings_.options());
  for (const std::string& database : catalog_.external().ListDatabases()) {
    names.insert(database);
    // A shared catalog may have far too many.
    if (database != catalog_.current_database() && !absl::StrContainsIgnoreCase(script, database))
      continue;
    for (const auto& [name, entry] : catalog_.external().ListTables(database)) {
      names.insert(name);
      const std::optional<Table> table =
          absl::StrContainsIgnoreCase(script, name)
              ? Table::OpenIfExists(ctx_,
                                    Locate(ctx_, entry.path,
                                           entry.properties.AsOptions().With(settings_.options())))
              : std::nullopt;
      for (const std::string& column :
           table ? table->Read().schema()->field_names() : std::vector<std::string>())
        names.insert(column);
    }
  }
  return names;
}

void ReadWhere(const OperationContext& ctx, const Table& table, const Query& query,
               const SchemaPtr& columns, std::string_view where,
               const std::function<void(const BatchPtr&)>& take) {
  std::string scan = absl::StrCat("hudi_scan(", QuoteText(table.path()),
                                  query.read_optimized ? ", read_optimized := true" : "",
                                  query.changes ? ", changes := true" : "");
  for (const auto& [name, time] : {std::pair("as_of", query.as_of),
                                   {query.includes_since ? "first" : "since", query.since},
                                   {"until", query.until}}) {
    if (time) absl::StrAppend(&scan, ", ", name, " := ", QuoteText(*time));
  }
  QueryRunner queries(ctx, nullptr, Dialect::kSpark);
  queries.engine().scans().metadata = query.metadata;
  const Rows rows = queries.Query(
      ComposedSql(
          absl::StrCat("SELECT ", QuoteNames(columns->field_names()), " FROM ", scan, ") WHERE"),
          ComposedSql::Condition(where, Dialect::kSpark)),
      {&table});
  while (const BatchPtr batch = rows.batches()) {
    std::vector<ArrayPtr> values;
    for (int i = 0; i < columns->num_fields(); ++i)
      values.push_back(ConvertColumn(batch->column(i), *columns->field(i), {}));
    take(MakeBatch(columns, batch->num_rows(), std::move(values)));
  }
}

}  // namespace parka
