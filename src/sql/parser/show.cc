// SHOW and DESCRIBE.
#include "sql/parser/statement.h"

namespace parka {
namespace {

ShowNames ParseNamesShown(TokenCursor& cursor, ShowNames::Kind kind) {
  ShowNames show{kind};
  if (cursor.AcceptAny({"FROM", "IN"})) show.database = ParseDatabaseName(cursor);
  if (cursor.Accept("LIKE") || !cursor.at_end()) show.pattern = cursor.String();
  return show;
}

std::optional<Statement> ParseDescribe(TokenCursor& cursor, Dialect dialect) {
  using enum ShowTable::Kind;
  if (cursor.rest().size() > 1 && cursor.AcceptAny({"DATABASE", "SCHEMA", "NAMESPACE"})) {
    cursor.Accept("EXTENDED");
    return ShowNames{ShowNames::Kind::kDatabase, ParseDatabaseName(cursor)};
  }
  if (dialect != Dialect::kDuckDb && cursor.rest().size() > 1 &&
      (cursor.Accept("QUERY") || cursor.SeesAny({"SELECT", "WITH", "VALUES", "FROM", "("})))
    return DescribeQuery{cursor.Until({})};
  cursor.Accept("TABLE");
  const bool is_formatted = cursor.AcceptAny({"FORMATTED", "EXTENDED"});
  const Tokens rest = cursor.rest();
  const bool is_name = !rest.empty() && rest[0].is_name() &&
                       (rest.size() == 1 || rest[1].Is(".") || dialect != Dialect::kDuckDb);
  if (!is_name && !is_formatted) return std::nullopt;
  ShowTable show{ParseTableName(cursor), is_formatted ? kDetails : kDescription};
  if (cursor.Sees("PARTITION (")) Refuse("DESCRIBE of a partition", "Use SHOW PARTITIONS");
  if (!cursor.at_end()) show.column = {cursor.Name("a column")};
  while (cursor.Accept(".")) show.column.push_back(cursor.Name("a field"));
  return show;
}

std::optional<Statement> ParseShown(TokenCursor& cursor) {
  using enum ShowTable::Kind;
  if (cursor.AcceptAny({"DATABASES", "SCHEMAS", "NAMESPACES"}))
    return ParseNamesShown(cursor, ShowNames::Kind::kDatabases);
  if (cursor.Accept("TABLES")) return ParseNamesShown(cursor, ShowNames::Kind::kTables);
  if (cursor.Accept("TABLE EXTENDED"))
    return ParseNamesShown(cursor, ShowNames::Kind::kTableDetails);
  if (cursor.Accept("VIEWS")) return ParseNamesShown(cursor, ShowNames::Kind::kViews);
  if (cursor.AcceptAny({"FUNCTIONS", "SYSTEM FUNCTIONS", "ALL FUNCTIONS"}))
    return ParseNamesShown(cursor, ShowNames::Kind::kFunctions);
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

std::optional<Statement> ParseShow(TokenCursor& cursor, Dialect dialect) {
  TokenCursor rest = cursor;
  std::optional<Statement> statement;
  if (rest.Accept("SHOW")) {
    statement = ParseShown(rest);
  } else if (rest.AcceptAny({"DESCRIBE", "DESC"})) {
    statement = ParseDescribe(rest, dialect);
  }
  if (statement) cursor = rest;
  return statement;
}

}  // namespace parka
