// ALTER TABLE, in Spark's words and in Flink's.
#include "common/error.h"
#include "sql/parser/statement.h"
#include "sql/parser/types.h"

namespace parka {
namespace {

using Changes = std::vector<ColumnChange>;

std::vector<std::string> ParsePath(TokenCursor& cursor) {
  std::vector<std::string> path = {cursor.Name("a column")};
  while (cursor.Accept(".")) path.push_back(cursor.Name("a field"));
  return path;
}

std::optional<std::string> ParsePlace(TokenCursor& cursor) {
  if (cursor.Accept("FIRST")) return "";
  return cursor.Accept("AFTER") ? std::optional(cursor.Name("a column")) : std::nullopt;
}

void ParseAdd(TokenCursor& cursor, Changes& changes) {
  ColumnChange change{ColumnChange::Kind::kAdd, ParsePath(cursor)};
  change.type = ParseType(cursor);
  if (cursor.Sees("NOT NULL"))
    Fail(ErrorKind::kInvalidInput, "a new column can't be NOT NULL, since stored rows lack it");
  if (cursor.Accept("COMMENT")) change.text = cursor.String();
  change.after = ParsePlace(cursor);
  changes.push_back(std::move(change));
}

void ParseDroppedColumn(TokenCursor& cursor, Changes& changes) {
  changes.push_back({ColumnChange::Kind::kDrop, ParsePath(cursor)});
}

void ParseAlter(TokenCursor& cursor, Changes& changes) {
  const std::vector<std::string> path = ParsePath(cursor);
  if (cursor.Sees("SET NOT NULL") || cursor.Sees("DROP NOT NULL"))
    Fail(ErrorKind::kUnsupported,
         "changing NOT NULL isn't supported. Write the rows to a new table");
  if (!cursor.Sees("COMMENT") && !cursor.Sees("FIRST") && !cursor.Sees("AFTER")) {
    // Hive's form repeats the name.
    if (!cursor.Accept("TYPE") && !cursor.Accept("SET DATA TYPE") && cursor.rest().size() > 1 &&
        cursor.rest()[1].is_name())
      cursor.Accept(path.back());
    changes.push_back(
        {.kind = ColumnChange::Kind::kRetype, .path = path, .type = ParseType(cursor)});
  }
  if (cursor.Accept("COMMENT"))
    changes.push_back({ColumnChange::Kind::kComment, path, cursor.String()});
  if (const auto place = ParsePlace(cursor))
    changes.push_back({.kind = ColumnChange::Kind::kMove, .path = path, .after = place});
}

// One or several, in brackets or not.
Changes ParseList(TokenCursor& cursor, void (*parse)(TokenCursor&, Changes&)) {
  if (!cursor.Accept("COLUMNS")) cursor.Accept("COLUMN");
  TokenCursor list(cursor.Sees("(") ? cursor.Bracketed() : cursor.Until({}));
  Changes changes;
  do {
    parse(list, changes);
  } while (list.Accept(","));
  list.ExpectEnd();
  return changes;
}

Changes ParseColumnChanges(TokenCursor& cursor) {
  if (cursor.Accept("ADD")) return ParseList(cursor, ParseAdd);
  if (cursor.Accept("DROP")) return ParseList(cursor, ParseDroppedColumn);
  if (cursor.AcceptAny({"ALTER", "CHANGE", "MODIFY"})) return ParseList(cursor, ParseAlter);
  if (!cursor.Accept("RENAME"))
    Refuse("This ALTER TABLE", "It can change the name, columns, properties and partitions");
  cursor.Accept("COLUMN");
  const std::vector<std::string> path = ParsePath(cursor);
  cursor.Expect("TO");
  return {{ColumnChange::Kind::kRename, path, cursor.Name("the new name")}};
}

AlterPartitions ParsePartitionChanges(TokenCursor& cursor, const TableName& table) {
  const bool adds = cursor.Next("").Is("ADD");
  AlterPartitions alter{table, adds ? AlterPartitions::Kind::kAdd : AlterPartitions::Kind::kDrop};
  alter.is_conditional = cursor.Accept(adds ? "IF NOT EXISTS" : "IF EXISTS");
  do {
    if (!cursor.Sees("PARTITION")) cursor.FailExpecting("PARTITION");
    alter.partitions.push_back(ParsePartitionSpec(cursor));
    if (cursor.Sees("LOCATION"))
      Refuse("A partition's own LOCATION", "Hudi keeps them within the table");
  } while (cursor.Accept(",") || cursor.Sees("PARTITION"));
  if (!adds) cursor.Accept("PURGE");
  return alter;
}

}  // namespace

Statement ParseAlterTable(TokenCursor& cursor) {
  const TableName table = ParseTableName(cursor);
  if (cursor.Accept("RENAME TO")) return RenameTable{table, ParseTableName(cursor)};
  if (cursor.SeesAny({"ADD PARTITION", "DROP PARTITION", "ADD IF", "DROP IF"}))
    return ParsePartitionChanges(cursor, table);
  if (cursor.Accept("SET TBLPROPERTIES") || (cursor.Sees("SET (") && cursor.Accept("SET")))
    return AlterProperties{table, ParseOptions(cursor.Bracketed())};
  if (!cursor.AcceptAny({"UNSET TBLPROPERTIES", "RESET"}))
    return AlterColumns{table, ParseColumnChanges(cursor)};
  cursor.Accept("IF EXISTS");
  AlterProperties alter{table};
  for (const Tokens key : TokenCursor(cursor.Bracketed()).Items("a key"))
    alter.unset.push_back(ParseSettingText(key));
  return alter;
}

}  // namespace parka
