// SHOW and DESCRIBE.
#include "sql/dialect/statement.h"

namespace parka {
namespace {

ShowNames ParseNamesShown(TokenCursor& cursor, ShowNames::Kind kind) {
  ShowNames show{kind};
  if (cursor.AcceptAny({"FROM", "IN"})) show.database = ParseDatabaseName(cursor);
  if (cursor.Accept("LIKE") || !cursor.at_end()) show.pattern = cursor.String();
  return show;
}

std::optional<Statement> ParseDescribe(TokenCursor& cursor) {
  using enum ShowTable::Kind;
  if (cursor.rest().size() > 1 && cursor.AcceptAny({"DATABASE", "SCHEMA", "NAMESPACE"})) {
    cursor.Accept("EXTENDED");
    return ShowNames{ShowNames::Kind::kDatabase, ParseDatabaseName(cursor)};
  }
  cursor.Accept("TABLE");
  const bool is_formatted = cursor.AcceptAny({"FORMATTED", "EXTENDED"});
  const Tokens rest = cursor.rest();
  const bool is_name = !rest.empty() && rest[0].is_name() && (rest.size() == 1 || rest[1].Is("."));
  if (!is_name && !is_formatted) return std::nullopt;
  return ShowTable{ParseTableName(cursor), is_formatted ? kDetails : kDescription};
}

std::optional<Statement> ParseShown(TokenCursor& cursor) {
  using enum ShowTable::Kind;
  if (cursor.AcceptAny({"DATABASES", "SCHEMAS", "NAMESPACES"}))
    return ParseNamesShown(cursor, ShowNames::Kind::kDatabases);
  if (cursor.Accept("TABLES")) return ParseNamesShown(cursor, ShowNames::Kind::kTables);
  if (cursor.Accept("VIEWS")) return ParseNamesShown(cursor, ShowNames::Kind::kViews);
  if (cursor.Accept("CREATE TABLE")) return ShowTable{ParseTableName(cursor), kDefinition};
  if (cursor.AcceptAny({"COLUMNS FROM", "COLUMNS IN"}))
    return ShowTable{ParseTableName(cursor), kColumns};
  if (cursor.AcceptAny({"INDEXES FROM", "INDEXES IN"})) {
    cursor.Accept("TABLE");
    return ShowTable{ParseTableName(cursor), kIndexes};
  }
  if (cursor.Accept("PARTITIONS"))
    return ShowTable{ParseTableName(cursor), kPartitions, {}, ParsePartitionSpec(cursor)};
  if (!cursor.Accept("TBLPROPERTIES")) return std::nullopt;
  ShowTable show{ParseTableName(cursor), kProperties};
  if (cursor.Sees("(")) show.property = ParseSettingText(cursor.Bracketed());
  return show;
}

}  // namespace

std::optional<Statement> ParseShow(TokenCursor& cursor) {
  TokenCursor rest = cursor;
  std::optional<Statement> statement;
  if (rest.Accept("SHOW")) {
    statement = ParseShown(rest);
  } else if (rest.AcceptAny({"DESCRIBE", "DESC"})) {
    statement = ParseDescribe(rest);
  }
  if (statement) cursor = rest;
  return statement;
}

}  // namespace parka
