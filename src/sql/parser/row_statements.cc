// INSERT, UPDATE, DELETE and MERGE.
#include <absl/strings/match.h>

#include "common/error.h"
#include "sql/parser/statement.h"

namespace parka {
namespace {

// The table, its hint, and an alias unless one of `followers` comes first.
RowStatement ParseTarget(TokenCursor& cursor, Tokens with,
                         std::initializer_list<std::string_view> followers) {
  RowStatement target{ParseTableName(cursor), ParseHint(cursor), "", with};
  const bool has_alias = cursor.Accept("AS") || (!cursor.at_end() && !cursor.SeesAny(followers));
  target.alias = has_alias ? cursor.Name("an alias") : target.table.name;
  return target;
}

// Up to one of `stops` that is outside brackets and CASE.
Tokens ParseExpression(TokenCursor& cursor, std::initializer_list<std::string_view> stops,
                       std::string_view expected) {
  const Tokens start = cursor.rest();
  for (int cases = 0; !cursor.at_end() && (cases > 0 || !cursor.SeesAny(stops));) {
    if (cursor.rest()[0].opens()) {
      cursor.Bracketed();
      continue;
    }
    const Token& token = cursor.Next("");
    cases += int{token.Is("CASE")} - int{token.Is("END") && cases > 0};
    if (token.Is(".") && !cursor.at_end() && cursor.rest()[0].is_name()) cursor.Name();
  }
  if (start.size() == cursor.rest().size()) cursor.FailExpecting(expected);
  return start.first(start.size() - cursor.rest().size());
}

std::vector<std::string> ParseAssignedPath(TokenCursor& cursor, const std::string& alias) {
  std::vector<std::string> path = {cursor.Name("a column")};
  while (cursor.Accept(".")) path.push_back(cursor.Name("a column"));
  if (path.size() > 1 && absl::EqualsIgnoreCase(path[0], alias)) path.erase(path.begin());
  return path;
}

Assignments ParseAssignments(TokenCursor& cursor, const std::string& alias) {
  Assignments assignments;
  do {
    const std::vector<std::string> path = ParseAssignedPath(cursor, alias);
    cursor.Expect("=");
    assignments.push_back({path, ParseExpression(cursor, {",", "WHERE", "WHEN"}, "a value")});
  } while (cursor.Accept(","));
  return assignments;
}

Insert ParseInsert(TokenCursor& cursor, Tokens with) {
  const bool overwrites = cursor.Accept("OVERWRITE");
  if (!cursor.Accept("INTO") && !overwrites) cursor.FailExpecting("INTO or OVERWRITE");
  cursor.Accept("TABLE");
  Insert insert{{ParseTableName(cursor), ParseHint(cursor), "", with}, overwrites};
  insert.partition = ParsePartitionSpec(cursor);
  insert.is_by_name = cursor.Accept("BY NAME");
  if (cursor.Sees("(") && !cursor.SeesAny({"( SELECT", "( WITH", "( VALUES", "( FROM", "( ("}))
    insert.columns = ParseNames(cursor.Bracketed());
  if (cursor.at_end()) cursor.FailExpecting("VALUES or a query");
  insert.query = cursor.Until({});
  return insert;
}

InsertDirectory ParseInsertDirectory(TokenCursor& cursor, Tokens with) {
  const std::string path = cursor.String();
  if (path.empty()) Fail(ErrorKind::kInvalidInput, "the directory needs a path");
  if (!cursor.Accept("USING PARQUET") || cursor.Sees("OPTIONS"))
    Refuse("INSERT OVERWRITE DIRECTORY, other than USING parquet with no options,",
           "Use COPY (query) TO 'file'");
  if (cursor.at_end()) cursor.FailExpecting("a query");
  return {path, with, cursor.Until({})};
}

ChangeRows ParseChange(TokenCursor& cursor, Tokens with, bool is_update) {
  ChangeRows change{ParseTarget(cursor, with, {"SET", "WHERE"})};
  if (is_update) {
    cursor.Expect("SET");
    change.assignments = ParseAssignments(cursor, change.alias);
  }
  if (cursor.Accept("WHERE")) change.where = ParseExpression(cursor, {}, "a condition");
  return change;
}

Assignments ParseInsertedValues(TokenCursor& cursor, const std::string& alias) {
  const std::vector<Tokens> columns =
      TokenCursor(cursor.Sees("(") ? cursor.Bracketed() : Tokens()).Items();
  cursor.Expect("VALUES");
  const std::vector<Tokens> values = TokenCursor(cursor.Bracketed()).Items();
  if (values.empty() || (!columns.empty() && columns.size() != values.size())) {
    Fail(ErrorKind::kInvalidInput, "the INSERT names ", columns.size(), " columns, and has ",
         values.size(), " values");
  }
  Assignments assignments;
  for (size_t i = 0; i < values.size(); ++i) {
    TokenCursor column(columns.empty() ? Tokens() : columns[i]);
    assignments.push_back({{}, values[i]});
    if (!columns.empty()) assignments.back().path = ParseAssignedPath(column, alias);
    if (assignments.back().path.size() > 1)
      Fail(ErrorKind::kInvalidInput, "an INSERT gives whole columns, and not fields of ",
           assignments.back().path[0]);
    column.ExpectEnd();
  }
  return assignments;
}

MergeClause ParseMergeClause(TokenCursor& cursor, const std::string& alias) {
  using enum MergeClause::When;
  MergeClause clause{kMatched};
  if (cursor.Accept("NOT MATCHED BY SOURCE")) {
    clause.when = kNotMatchedBySource;
  } else if (cursor.AcceptAny({"NOT MATCHED BY TARGET", "NOT MATCHED"})) {
    clause.when = kNotMatched;
  } else {
    cursor.Expect("MATCHED");
  }
  if (cursor.Accept("AND")) clause.condition = ParseExpression(cursor, {"THEN"}, "a condition");
  cursor.Expect("THEN");
  clause.deletes = clause.when != kNotMatched && cursor.Accept("DELETE");
  if (clause.deletes) return clause;
  cursor.Expect(clause.when == kNotMatched ? "INSERT" : "UPDATE SET");
  clause.assigns_all = clause.when != kNotMatchedBySource && cursor.Accept("*");
  if (!clause.assigns_all)
    clause.assignments = clause.when == kNotMatched ? ParseInsertedValues(cursor, alias)
                                                    : ParseAssignments(cursor, alias);
  return clause;
}

// Its alias, or else the table's own name.
std::string NameOfSource(Tokens source) {
  TokenCursor cursor(source);
  std::string name;
  while (!cursor.at_end()) {
    if (cursor.rest()[0].opens()) {
      cursor.Bracketed();
    } else if (cursor.Accept("AS OF")) {
      cursor.Next("a time");
    } else if (const Token& token = cursor.Next("");
               token.is_name() && !cursor.Sees("AS OF") && !token.Is("FOR")) {
      name = token.value;
    }
  }
  return name.empty() ? "source" : name;
}

Merge ParseMerge(TokenCursor& cursor, Tokens with) {
  Merge merge{ParseTarget(cursor, with, {"USING"})};
  cursor.Expect("USING");
  merge.source = ParseExpression(cursor, {"ON"}, "a table or a query");
  merge.source_alias = NameOfSource(merge.source);
  cursor.Expect("ON");
  merge.on = ParseExpression(cursor, {"WHEN"}, "a condition");
  do {
    cursor.Expect("WHEN");
    const MergeClause clause = ParseMergeClause(cursor, merge.alias);
    for (const MergeClause& earlier : merge.clauses) {
      if (earlier.when == clause.when && earlier.condition.empty()) {
        Fail(ErrorKind::kInvalidInput,
             "a clause of the MERGE can never apply, since the one before it has no condition. Put "
             "that one last");
      }
    }
    merge.clauses.push_back(clause);
  } while (!cursor.at_end());
  return merge;
}

}  // namespace

std::optional<Statement> ParseRowStatement(TokenCursor& cursor) {
  TokenCursor rest = cursor;
  const Tokens with = rest.Sees("WITH")
                          ? rest.Until({"INSERT", "UPDATE", "DELETE FROM", "MERGE INTO", "SELECT"})
                          : Tokens();
  if (!rest.SeesAny({"INSERT", "UPDATE", "DELETE", "MERGE"})) return std::nullopt;
  cursor = rest;
  if (cursor.AcceptAny({"INSERT OVERWRITE DIRECTORY", "INSERT OVERWRITE LOCAL DIRECTORY"}))
    return ParseInsertDirectory(cursor, with);
  if (cursor.Accept("INSERT")) return ParseInsert(cursor, with);
  if (cursor.Accept("UPDATE")) return ParseChange(cursor, with, /*is_update=*/true);
  if (cursor.Accept("DELETE")) {
    cursor.Expect("FROM");
    return ParseChange(cursor, with, /*is_update=*/false);
  }
  cursor.Expect("MERGE INTO");
  return ParseMerge(cursor, with);
}

}  // namespace parka
