// The forms of ALTER TABLE that change columns, in Spark's words and in Flink's.
#include "base/error.h"
#include "sql/dialect/statement.h"
#include "sql/dialect/types.h"

namespace parka {
namespace {

using Kind = ColumnChange::Kind;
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
  ColumnChange change{Kind::kAdd, ParsePath(cursor)};
  change.type = ParseType(cursor);
  if (cursor.Sees("NOT NULL"))
    Fail(ErrorKind::kInvalidInput, "a new column can't be NOT NULL, since stored rows lack it");
  if (cursor.Accept("COMMENT")) change.text = cursor.String();
  change.after = ParsePlace(cursor);
  changes.push_back(std::move(change));
}

void ParseDrop(TokenCursor& cursor, Changes& changes) {
  changes.push_back({Kind::kDrop, ParsePath(cursor)});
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
    changes.push_back({.kind = Kind::kRetype, .path = path, .type = ParseType(cursor)});
  }
  if (cursor.Accept("COMMENT")) changes.push_back({Kind::kComment, path, cursor.String()});
  if (const auto place = ParsePlace(cursor))
    changes.push_back({.kind = Kind::kMove, .path = path, .after = place});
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

}  // namespace

std::vector<ColumnChange> ParseColumnChanges(TokenCursor& cursor) {
  const bool is_of_partitions = cursor.Sees("ADD PARTITION") || cursor.Sees("DROP PARTITION") ||
                                cursor.Sees("ADD IF") || cursor.Sees("DROP IF");
  if (!is_of_partitions && cursor.Accept("ADD")) return ParseList(cursor, ParseAdd);
  if (!is_of_partitions && cursor.Accept("DROP")) return ParseList(cursor, ParseDrop);
  if (cursor.Accept("ALTER") || cursor.Accept("CHANGE") || cursor.Accept("MODIFY"))
    return ParseList(cursor, ParseAlter);
  if (!cursor.Accept("RENAME"))
    Fail(ErrorKind::kUnsupported,
         "this ALTER TABLE isn't supported. It can rename the table, and add, drop, rename and "
         "retype columns");
  cursor.Accept("COLUMN");
  const std::vector<std::string> path = ParsePath(cursor);
  cursor.Expect("TO");
  return {{Kind::kRename, path, cursor.Name("the new name")}};
}

}  // namespace parka
