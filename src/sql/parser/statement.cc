#include "sql/parser/statement.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "common/error.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/literals.h"

namespace parka {
namespace {

std::string ParseTimeZone(TokenCursor& cursor) {
  if (!cursor.Sees("INTERVAL"))
    return cursor.Sees("LOCAL") ? (Refuse("The LOCAL time zone", "Name the zone"), "")
                                : cursor.String();
  const std::optional<sql::syntax::Expression> interval =
      sql::ParseLiteral(cursor, Dialect::kSpark);
  if (!interval || !interval->type.is(sql::kDayTime))
    cursor.FailExpecting("an interval of hours and minutes");
  const int64_t seconds = interval->value.integer() / 1'000'000;
  const std::string text =
      absl::StrFormat("%c%02d:%02d:%02d", seconds < 0 ? '-' : '+', std::abs(seconds) / 3600,
                      std::abs(seconds) / 60 % 60, std::abs(seconds) % 60);
  return std::string(absl::StripSuffix(text, ":00"));
}

Statement ParseSet(TokenCursor& cursor, Dialect dialect) {
  if (cursor.AcceptAny({"TIME ZONE", "TIMEZONE =", "TIMEZONE TO"})) {
    const std::string zone = ParseTimeZone(cursor);
    return SetOption{kTimeZoneKey, zone, zone};
  }
  const Tokens all = cursor.rest();
  const std::string key = ParseSettingText(cursor.Until({"="}));
  // DuckDB's own settings and variables have no dot in their names.
  const bool is_duckdbs = dialect != Dialect::kSpark || (!all.empty() && all[0].Is("VARIABLE") &&
                                                         all.size() > 1 && all[1].is_name());
  if (is_duckdbs && !all.empty() && !absl::StrContains(key, '.') &&
      all[0].kind != Token::Kind::kString)
    return QueryStatement{};
  // What follows the key might be a secret, which must not be shown as part of it.
  if (absl::StrContains(key, ' '))
    Fail(ErrorKind::kInvalidInput, "an option's key is one word. Write SET key = value");
  if (!cursor.Accept("=")) return SetOption{key};
  const Tokens value = cursor.Until({});
  return SetOption{key, ParseSettingText(value), std::string(TextOf(value))};
}

Statement ParseReset(TokenCursor& cursor, Dialect dialect) {
  const std::string key = ParseSettingText(cursor.Until({}));
  if (dialect != Dialect::kSpark && !key.empty() && !absl::StrContains(key, '.'))
    return QueryStatement{};
  return SetOption{.key = key, .resets = true};
}

CreateDatabase ParseCreateDatabase(TokenCursor& cursor) {
  CreateDatabase database{.if_not_exists = cursor.Accept("IF NOT EXISTS")};
  database.name = ParseDatabaseName(cursor);
  while (!cursor.at_end()) {
    if (cursor.Accept("COMMENT")) {
      database.comment = cursor.String();
    } else if (cursor.Accept("LOCATION")) {
      database.location = cursor.String();
    } else {
      if (!cursor.AcceptAny({"WITH DBPROPERTIES", "WITH PROPERTIES", "WITH"}))
        cursor.FailExpecting("COMMENT or LOCATION");
      ParseOptions(cursor.Bracketed());
    }
  }
  return database;
}

CreateIndex ParseCreateIndex(TokenCursor& cursor) {
  CreateIndex index{.if_not_exists = cursor.Accept("IF NOT EXISTS")};
  index.name = cursor.Name("the index's name");
  cursor.Expect("ON");
  cursor.Accept("TABLE");
  index.table = ParseTableName(cursor);
  if (cursor.Accept("USING")) index.type = absl::AsciiStrToLower(cursor.Name("a type of index"));
  for (const Tokens column : TokenCursor(cursor.Bracketed()).Items("a column"))
    index.columns.push_back(ParseSettingText(column));
  if (cursor.Accept("OPTIONS")) index.options = ParseOptions(cursor.Bracketed());
  return index;
}

// Nullopt for another CREATE.
std::optional<CreateView> ParseCreateView(TokenCursor& cursor) {
  TokenCursor head = cursor;
  CreateView view{.replaces = head.Accept("OR REPLACE")};
  head.Accept("GLOBAL");
  const bool is_temporary = head.AcceptAny({"TEMPORARY", "TEMP"});
  if (!head.Accept("VIEW")) return std::nullopt;
  cursor = head;
  view.is_stored = !is_temporary;
  view.if_not_exists = cursor.Accept("IF NOT EXISTS");
  view.name = is_temporary ? TableName{"", cursor.Name("the view's name")} : ParseTableName(cursor);
  if (cursor.Sees("(")) view.columns = ParseNames(cursor.Bracketed());
  if (cursor.Accept("COMMENT")) view.comment = cursor.String();
  if (is_temporary && cursor.Accept("USING")) {
    view.format = absl::AsciiStrToLower(cursor.Name("a format"));
    cursor.Expect("OPTIONS");
    view.options = ParseOptions(cursor.Bracketed());
  } else {
    cursor.Expect("AS");
    view.query = cursor.Until({});
  }
  return view;
}

CreateView ParseAlterView(TokenCursor& cursor) {
  CreateView view{.name = ParseTableName(cursor), .replaces = true, .must_exist = true};
  if (!cursor.Accept("AS"))
    Refuse("ALTER VIEW, other than with AS and a query,", "Create it again");
  view.query = cursor.Until({});
  return view;
}

Statement ParseCreate(TokenCursor& cursor) {
  if (cursor.AcceptAny({"TABLE", "EXTERNAL TABLE"})) return ParseCreateTable(cursor);
  if (cursor.AcceptAny({"DATABASE", "SCHEMA", "NAMESPACE"})) return ParseCreateDatabase(cursor);
  if (cursor.Accept("INDEX")) return ParseCreateIndex(cursor);
  if (auto view = ParseCreateView(cursor)) return *std::move(view);
  if (cursor.Sees("CATALOG")) Refuse("A second catalog", "Use another --warehouse");
  if (cursor.SeesAny({"PERSISTENT SECRET", "OR REPLACE PERSISTENT SECRET"}))
    Refuse("Storing a secret", "Give it with SET, -o or the environment");
  if (cursor.Accept("OR REPLACE TABLE")) {
    if (cursor.Sees("IF NOT EXISTS")) cursor.FailExpecting("the table's name");
    CreateTable table = ParseCreateTable(cursor);
    table.replaces = true;
    return table;
  }
  if (cursor.Sees("TEMPORARY TABLE") &&
      std::ranges::count(cursor.rest(), "connector", &Token::value) > 0)
    Refuse("A temporary Hudi table", "Use CREATE TABLE, and DROP TABLE when done: its files stay");
  return QueryStatement{};
}

Statement ParseDrop(TokenCursor& cursor) {
  if (cursor.Accept("TABLE")) {
    const bool if_exists = cursor.Accept("IF EXISTS");
    return DropTable{ParseTableName(cursor), if_exists, cursor.Accept("PURGE")};
  }
  if (cursor.AcceptAny({"DATABASE", "SCHEMA", "NAMESPACE"})) {
    const bool if_exists = cursor.Accept("IF EXISTS");
    DropDatabase drop{ParseDatabaseName(cursor), if_exists, cursor.Accept("CASCADE")};
    cursor.Accept("RESTRICT");
    return drop;
  }
  if (cursor.AcceptAny({"VIEW", "TEMPORARY VIEW"})) {
    const bool if_exists = cursor.Accept("IF EXISTS");
    return DropView{ParseTableName(cursor), if_exists};
  }
  if (!cursor.Accept("INDEX")) return QueryStatement{};
  DropIndexNamed drop{.if_exists = cursor.Accept("IF EXISTS")};
  drop.name = cursor.Name("the index's name");
  cursor.Expect("ON");
  cursor.Accept("TABLE");
  drop.table = ParseTableName(cursor);
  return drop;
}

AlterPartitions ParseTruncate(TokenCursor& cursor) {
  cursor.Accept("TABLE");
  AlterPartitions truncate{ParseTableName(cursor), AlterPartitions::Kind::kTruncate};
  if (cursor.Sees("PARTITION")) truncate.partitions = {ParsePartitionSpec(cursor)};
  return truncate;
}

Call ParseCall(TokenCursor& cursor) {
  Call call{cursor.Name("a procedure")};
  while (cursor.Accept(".")) call.procedure = cursor.Name("a procedure");
  absl::AsciiStrToLower(&call.procedure);
  if (cursor.at_end()) return call;
  for (const Tokens item : TokenCursor(cursor.Bracketed()).Items()) {
    TokenCursor argument(item);
    std::string name;
    if (TokenCursor(item.subspan(1)).Sees("= >")) {
      name = absl::AsciiStrToLower(argument.Name());
      argument.Expect("= >");
    }
    const bool is_null = argument.Accept("NULL");
    call.arguments.emplace_back(
        name, is_null ? std::nullopt : std::optional(argument.Next("a value").value));
    argument.ExpectEnd();
  }
  return call;
}

// Hudi's older words for three procedures.
Call ParseCompaction(TokenCursor& cursor) {
  const Token& verb = cursor.Next("");
  cursor.Expect("COMPACTION ON");
  Call call{verb.Is("SHOW") ? "show_compaction" : "run_compaction"};
  if (!verb.Is("SHOW")) call.arguments.emplace_back("op", verb.value);
  const bool is_path = !cursor.at_end() && cursor.rest()[0].kind == Token::Kind::kString;
  call.arguments.emplace_back(is_path ? "path" : "table",
                              is_path ? cursor.String() : ParseTableName(cursor).ToString());
  if (cursor.Accept("AT"))
    call.arguments.emplace_back("timestamp", cursor.Next("an instant").value);
  if (cursor.Accept("LIMIT")) call.arguments.emplace_back("limit", cursor.Next("a number").value);
  return call;
}

Explain ParseExplain(TokenCursor& cursor) {
  const bool analyzes = cursor.Accept("ANALYZE");
  cursor.AcceptAny({"EXTENDED", "FORMATTED", "COST", "PLAN FOR"});
  if (cursor.SeesAny({"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE"}))
    Refuse("EXPLAIN of a change", "Explain a SELECT of the same rows");
  return {analyzes, cursor.Until({})};
}

Statement Parse(TokenCursor& cursor, Dialect dialect) {
  if (auto statement = ParseRowStatement(cursor)) return *std::move(statement);
  if (cursor.SeesAny({"RUN COMPACTION", "SCHEDULE COMPACTION", "SHOW COMPACTION"}))
    return ParseCompaction(cursor);
  if (auto statement = ParseShow(cursor, dialect)) return *std::move(statement);
  if (cursor.Accept("CREATE")) return ParseCreate(cursor);
  if (cursor.Accept("DROP")) return ParseDrop(cursor);
  if (cursor.Accept("ALTER TABLE")) return ParseAlterTable(cursor);
  if (cursor.Accept("ALTER VIEW")) return ParseAlterView(cursor);
  if (cursor.Accept("TRUNCATE")) return ParseTruncate(cursor);
  if (cursor.Accept("SET")) return ParseSet(cursor, dialect);
  if (cursor.Accept("RESET")) return ParseReset(cursor, dialect);
  if (cursor.Accept("CALL")) return ParseCall(cursor);
  if (cursor.Accept("EXPLAIN")) return ParseExplain(cursor);
  if (cursor.Sees("USE CATALOG")) Refuse("A second catalog", "Use another --warehouse");
  if (cursor.Accept("USE")) {
    if (cursor.rest().size() > 1) cursor.AcceptAny({"DATABASE", "SCHEMA", "NAMESPACE"});
    return UseDatabase{ParseDatabaseName(cursor)};
  }
  if (cursor.AcceptAny({"REFRESH TABLE", "REFRESH", "MSCK REPAIR TABLE", "ANALYZE TABLE",
                        "CACHE TABLE", "UNCACHE TABLE"})) {
    ParseTableName(cursor);
    if (cursor.Accept("COMPUTE STATISTICS")) cursor.Until({});
    return NoEffect{};
  }
  if (cursor.SeesAny({"EXECUTE STATEMENT SET", "BEGIN STATEMENT SET"}))
    Refuse("A statement set", "Run its statements one by one");
  if (cursor.SeesAny({"BEGIN", "START", "COMMIT", "ROLLBACK", "ABORT"}))
    Refuse("A transaction", "Each statement is one commit");
  return QueryStatement{};
}

}  // namespace

PartitionSpec ParsePartitionSpec(TokenCursor& cursor) {
  PartitionSpec spec;
  if (!cursor.Accept("PARTITION")) return spec;
  for (const Tokens item : TokenCursor(cursor.Bracketed()).Items("a partition column")) {
    TokenCursor entry(item);
    const std::string column = entry.Name("a partition column");
    if (!entry.at_end()) {
      entry.Expect("=");
      if (entry.at_end()) entry.FailExpecting("a value");
    }
    spec.emplace_back(column, entry.rest());
  }
  if (spec.empty()) Fail(ErrorKind::kInvalidInput, "PARTITION () names no column");
  return spec;
}

Statement ParseStatement(Tokens tokens, Dialect dialect) {
  TokenCursor cursor(tokens);
  Statement statement = Parse(cursor, dialect);
  if (!std::holds_alternative<QueryStatement>(statement)) {
    cursor.ExpectEnd();
  } else if (dialect != Dialect::kDuckDb &&
             !TokenCursor(tokens).SeesAny(
                 {"SELECT", "WITH", "VALUES", "TABLE", "FROM", "(", "COPY"})) {
    FailAt(tokens[0].offset,
           "Parka has no such statement in this dialect. For one of DuckDB's own, use --dialect "
           "duckdb");
  }
  return statement;
}

}  // namespace parka
