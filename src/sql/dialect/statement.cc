#include "sql/dialect/statement.h"

#include <algorithm>

#include <absl/strings/match.h>

#include "base/error.h"

namespace parka {
namespace {

[[noreturn]] void Refuse(std::string_view statement, std::string_view remedy) {
  Fail(ErrorKind::kUnsupported, statement, " isn't supported. ", remedy);
}

bool SeesAny(const TokenCursor& cursor, std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices, [&](std::string_view words) { return cursor.Sees(words); });
}

Insert ParseInsert(TokenCursor& cursor) {
  if (cursor.Sees("OVERWRITE")) Refuse("INSERT OVERWRITE", "Use DELETE, then INSERT INTO");
  cursor.Expect("INTO");
  cursor.Accept("TABLE");
  Insert insert{ParseTableName(cursor)};
  for (TokenCursor clause(cursor.Accept("PARTITION") ? cursor.Bracketed() : Tokens());
       !clause.at_end(); clause.Accept(",")) {
    const std::string column = clause.Name("a partition column");
    if (clause.Accept("=")) insert.constants.emplace_back(column, clause.Until({","}));
  }
  if (cursor.Sees("BY NAME")) Refuse("BY NAME", "List the columns");
  if (cursor.Sees("(") && !SeesAny(cursor, {"( SELECT", "( WITH", "( VALUES", "( FROM", "( ("})) {
    insert.columns = ParseNames(cursor.Bracketed());
  }
  if (cursor.at_end()) cursor.FailExpecting("VALUES or a query");
  insert.query = cursor.rest();
  return insert;
}

ChangeRows ParseChange(TokenCursor& cursor, bool is_update) {
  ChangeRows change{ParseTableName(cursor)};
  const bool has_alias =
      cursor.Accept("AS") || (!cursor.at_end() && !SeesAny(cursor, {"SET", "WHERE"}));
  change.alias = has_alias ? cursor.Name("an alias") : change.table;
  if (is_update) {
    cursor.Expect("SET");
    do {
      std::string column = cursor.Name("a column");
      if (absl::EqualsIgnoreCase(column, change.alias) && cursor.Accept("."))
        column = cursor.Name("a column");
      if (cursor.Sees("."))
        Refuse("Setting one field of a struct", "Set the whole column, with named_struct");
      cursor.Expect("=");
      const Tokens value = cursor.Until({",", "WHERE"});
      if (value.empty()) cursor.FailExpecting("a value");
      change.assignments.emplace_back(column, value);
    } while (cursor.Accept(","));
  }
  if (cursor.Accept("WHERE")) {
    if (cursor.at_end()) cursor.FailExpecting("a condition");
    change.where = cursor.Until({});
  }
  cursor.ExpectEnd();
  return change;
}

Statement ParseSet(TokenCursor& cursor) {
  const Tokens all = cursor.rest();
  const std::string key = ParseSettingText(cursor.Until({"="}));
  if (absl::StrContainsIgnoreCase(key, "time zone") || absl::EndsWithIgnoreCase(key, "timezone") ||
      absl::StrContainsIgnoreCase(key, "timezone to")) {
    return SetOption{kTimeZoneKey, all.back().value};
  }
  // DuckDB's own settings and variables have no dot in their names.
  if (!absl::StrContains(key, '.')) return ForDuckDb{};
  cursor.Expect("=");
  return SetOption{key, ParseSettingText(cursor.rest())};
}

Statement ParseDescribe(TokenCursor& cursor) {
  cursor.Accept("TABLE");
  const bool formatted = cursor.Accept("FORMATTED") || cursor.Accept("EXTENDED");
  if (cursor.rest().size() != 1 && !formatted) return ForDuckDb{};
  DescribeTable describe{ParseTableName(cursor), formatted};
  cursor.ExpectEnd();
  return describe;
}

void RefuseIfUnsupported(const TokenCursor& cursor) {
  if (cursor.Sees("MERGE")) Refuse("MERGE", "INSERT INTO upserts by key");
  if (cursor.Sees("TRUNCATE")) Refuse("TRUNCATE", "Use DELETE");
  if (cursor.Sees("CALL")) Refuse("CALL", "`parka timeline`, `files` and `info` describe a table");
  if (SeesAny(cursor, {"BEGIN", "START", "COMMIT", "ROLLBACK", "ABORT"})) {
    Refuse("A transaction", "Each statement is one commit");
  }
  if (SeesAny(cursor, {"USE", "CREATE DATABASE", "CREATE SCHEMA", "CREATE CATALOG"})) {
    Refuse("A second database", "Use another --warehouse");
  }
  if (SeesAny(cursor, {"CREATE VIEW", "CREATE OR REPLACE VIEW"}))
    Refuse("A stored view", "Use CREATE TEMPORARY VIEW");
  if (cursor.Sees("CREATE OR REPLACE TABLE"))
    Refuse("CREATE OR REPLACE TABLE", "Use DROP TABLE, then CREATE TABLE");
  if (cursor.Sees("CREATE TEMPORARY TABLE") &&
      std::ranges::count(cursor.rest(), "connector", &Token::value) > 0) {
    Refuse("A temporary Hudi table", "Use CREATE TABLE, and DROP TABLE when done: its files stay");
  }
  if (cursor.Sees("CREATE INDEX")) Refuse("CREATE INDEX", "Use `parka index`");
}

}  // namespace

std::string ParseTableName(TokenCursor& cursor) {
  cursor.Accept("DEFAULT .");
  std::string name = cursor.Name("a table's name");
  if (cursor.Sees(".")) Refuse("A database's name before a table's", "Give the table's name alone");
  return name;
}

std::vector<std::string> ParseNames(Tokens list) {
  std::vector<std::string> names;
  TokenCursor cursor(list);
  do {
    names.push_back(cursor.Name("a column"));
  } while (cursor.Accept(","));
  cursor.ExpectEnd();
  return names;
}

std::string ParseSettingText(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens)
    absl::StrAppend(&text, token.follows_space && !text.empty() ? " " : "", token.value);
  return text;
}

Statement ParseStatement(Tokens tokens) {
  TokenCursor cursor(tokens);
  RefuseIfUnsupported(cursor);
  if (cursor.Accept("CREATE TABLE") || cursor.Accept("CREATE EXTERNAL TABLE"))
    return ParseCreateTable(cursor);
  const Tokens with = cursor.Sees("WITH") ? cursor.Until({"INSERT", "UPDATE", "DELETE"}) : Tokens();
  if (cursor.Accept("INSERT")) {
    Insert insert = ParseInsert(cursor);
    insert.with = with;
    return insert;
  }
  if (!with.empty() && !cursor.at_end())
    Refuse("WITH before UPDATE or DELETE", "Move it into the subquery");
  if (cursor.Accept("UPDATE")) return ParseChange(cursor, /*is_update=*/true);
  if (cursor.Accept("DELETE FROM")) return ParseChange(cursor, /*is_update=*/false);
  if (cursor.Accept("SET")) return ParseSet(cursor);
  if (cursor.Accept("DESCRIBE") || cursor.Accept("DESC")) return ParseDescribe(cursor);
  Statement statement;
  if (cursor.Accept("SHOW TABLES")) {
    statement = ShowTables{};
  } else if (cursor.Accept("DROP TABLE")) {
    const bool if_exists = cursor.Accept("IF EXISTS");
    statement = DropTable{ParseTableName(cursor), if_exists};
    if (cursor.Sees("PURGE")) Refuse("PURGE", "Drop the table, then delete its folder");
  } else if (cursor.Accept("ALTER TABLE")) {
    const std::string name = ParseTableName(cursor);
    statement = cursor.Accept("RENAME TO") ? Statement(RenameTable{name, ParseTableName(cursor)})
                                           : AlterColumns{name, ParseColumnChanges(cursor)};
  } else {
    return ForDuckDb{};
  }
  cursor.ExpectEnd();
  return statement;
}

}  // namespace parka
